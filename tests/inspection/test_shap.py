import math
from datetime import datetime
from itertools import combinations

import attrs
import numpy as np
import pandas as pd
import pytest
import xgboost
from hypothesis import given
from hypothesis import strategies as st

from tests.prediction import obvious
from tests.prediction.fitted import boosted_twins, fitted, fitted_models
from tests.prediction.generated import (
    KINDS,
    both_ways,  # noqa: F401
    random_model,
    random_rows,
)
from treefold import (
    Boosted,
    Categorical,
    DataError,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Summary,
    ThresholdSplit,
    Time,
    Tree,
    children,
    predict,
    predict_proba,
    predict_scores,
    shap_values,
)
from treefold.inspection import shap_sums
from treefold.prediction import batch
from treefold.testing.generated_trees import rows, trees

ROWS = random_rows(12, 3)


def expectation(node, row, known, classes):
    if isinstance(node, Leaf):
        return obvious.leaf_output(node, classes)
    below = [expectation(child, row, known, classes) for child in children(node)]
    if node.feature in known and (branch := obvious.branch(node, row)) != "blend":
        return below[branch]
    weights = [child.summary.weight for child in children(node)]
    return np.average(below, axis=0, weights=weights if any(weights) else None)


def brute_force(tree, row):
    """(feature, output) Shapley values from their definition."""
    names = tree.schema.names
    subsets = [frozenset(s) for size in range(len(names) + 1) for s in combinations(names, size)]
    worth = {known: expectation(tree.root, row, known, tree.classes) for known in subsets}
    return [
        sum(
            (worth[known | {name}] - worth[known])
            / len(names)
            / math.comb(len(names) - 1, len(known))
            for known in subsets
            if name not in known
        )
        for name in names
    ]


def explained(model, table):
    if isinstance(model, Boosted):
        scores = predict_scores(model, table)
        return scores[:, 0] if len(model.intercept) == 1 else scores
    return (predict_proba if model.classes else predict)(model, table)


def assert_adds_up(model, table):
    result, expected = shap_values(model, table), explained(model, table)
    assert result.base_values.shape == expected.shape
    total = result.base_values + result.values.sum(axis=1)
    np.testing.assert_allclose(total, expected, atol=1e-9 * (1 + abs(result.values).max()))


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("kind", ["tree", "regression"])
def test_values_equal_brute_force_shapley_values(kind):
    for seed in range(8):
        tree = random_model(kind, seed)
        expected = np.array([brute_force(tree, row) for row in ROWS[:4]])
        found = shap_values(tree, ROWS[:4]).values.reshape(expected.shape)
        np.testing.assert_allclose(found, expected, atol=1e-12)


@pytest.mark.parametrize("kind", KINDS)
def test_values_add_up_to_the_output(kind):
    for seed in (0, 1) if kind == "majority" else (0, 1, 2, 3):
        assert_adds_up(random_model(kind, seed), ROWS)


@given(trees(), st.data())
def test_values_add_up_on_any_tree(tree, data):
    assert_adds_up(tree, [data.draw(rows(tree))])


@fitted_models
def test_values_add_up_on_fitted_models(name):
    model, data, table = fitted(name)
    assert_adds_up(model, table)
    if name in ("cart", "regression", "boosting"):  # every tree saw every row once
        base = shap_values(model, table[:1]).base_values[0]
        np.testing.assert_allclose(base, explained(model, data).mean(axis=0))


def test_a_fitted_trees_values_equal_brute_force_shapley_values():
    tree, _, table = fitted("c45")
    expected = [brute_force(tree, row) for row in table[:3]]
    np.testing.assert_allclose(shap_values(tree, table[:3]).values, expected, atol=1e-12)


def test_values_equal_xgboosts():
    ours, theirs, x = boosted_twins()
    expected = theirs.predict(xgboost.DMatrix(x[:20]), pred_contribs=True)
    result = shap_values(ours, x[:20])
    np.testing.assert_allclose(np.c_[result.values, result.base_values], expected, atol=1e-4)


def test_an_ensembles_values_come_from_its_trees():
    forest, boosted = random_model("average", 2), random_model("softmax", 2)
    each = [shap_values(tree, ROWS).values for tree in forest.trees]
    np.testing.assert_allclose(shap_values(forest, ROWS).values, np.mean(each, axis=0), atol=1e-12)
    each = [shap_values(tree, ROWS).values for tree in boosted.trees]
    by_score = np.stack([each[k] + each[k + 3] for k in range(3)], axis=2)
    np.testing.assert_allclose(shap_values(boosted, ROWS).values, by_score, atol=1e-12)


def test_a_blended_vote_is_refused_with_a_way_out():
    root = ThresholdSplit("x", 0, Leaf("a"), Leaf("b"), missing="blend")
    forest = Forest([Tree(root, Schema([Numeric("x")], "y", "ab"))], voting="majority")
    assert_adds_up(forest, [[1.0]])
    with pytest.raises(DataError, match="voting='average'"):
        shap_values(forest, [[None]])
    assert_adds_up(attrs.evolve(forest, voting="average"), [[None]])


def chain(depth, features):
    node = Leaf(1.0)
    for level in reversed(range(depth)):
        node = ThresholdSplit(f"x{level % features}", level, Leaf(math.sin(level)), node)
    return Tree(node, Schema(Numeric(f"x{i}") for i in range(features)))


@pytest.mark.parametrize(("depth", "features"), [(5000, 3), (200, 200)])
def test_deep_trees_lose_no_accuracy(depth, features):
    assert_adds_up(chain(depth, features), np.full((features, 3), [-1, depth / 2, depth]).T)


def test_a_feature_that_recurs_all_the_way_down():
    tree, row = chain(60, 3), {"x0": 50.0, "x1": 70.0, "x2": 45.0}
    expected = np.ravel(brute_force(tree, row))
    np.testing.assert_allclose(shap_values(tree, [row]).values[0], expected, atol=1e-12)


def test_branches_that_all_weigh_nothing_share_alike():
    empty = [Leaf(value, summary=Summary(value, weight=0.0)) for value in (2.0, 6.0)]
    root = ThresholdSplit("a", 0, Leaf(1.0), ThresholdSplit("b", 0, *empty))
    tree, row = Tree(root, Schema([Numeric("a"), Numeric("b")])), {"a": 1.0, "b": 1.0}
    np.testing.assert_allclose(shap_values(tree, [row]).values, [[4.0, 1.0]])


def test_threads_and_block_sizes_change_no_bit(monkeypatch):
    model = random_model("softmax", 2)
    alone = shap_values(model, ROWS, threads=1).values
    monkeypatch.setattr(batch, "THREADED_WALKS", 0)
    monkeypatch.setattr(shap_sums, "BLOCK_ROWS", 5)
    np.testing.assert_array_equal(shap_values(model, ROWS, threads=3).values, alone)


def test_trees_may_go_to_the_kernel_in_any_groups(monkeypatch):
    together = shap_values(random_model("mean", 2), ROWS).values
    monkeypatch.setattr(shap_sums, "GROUP_NODES", 1)
    np.testing.assert_allclose(
        shap_values(random_model("mean", 2), ROWS).values, together, atol=1e-12
    )


def test_data_is_in_the_users_terms_unused_columns_too():
    schema = Schema([Numeric("n"), Categorical("c", "pq"), Time("t"), Numeric("absent")])
    table = {"t": [datetime(2024, 1, 31), None], "n": [1.5, None], "c": ["q", None]}
    result = shap_values(Tree(ThresholdSplit("n", 0, Leaf(0.0), Leaf(1.0)), schema), table)
    assert result.feature_names == ("n", "c", "t", "absent")
    assert result.data[0, :3].tolist() == [1.5, "q", "2024-01-31"]
    assert pd.isna(result.data).tolist() == [[False, False, False, True], [True] * 4]


def test_no_rows_no_splits_and_no_trees():
    assert shap_values(random_model("average", 2), []).values.shape == (0, 5, 3)
    schema = Schema([Numeric("x")])
    for model in (Tree(Leaf(3.0), schema), Boosted((), schema, intercept=(3.0,))):
        result = shap_values(model, [[1.0]])
        assert (result.values.tolist(), result.base_values.tolist()) == ([[0.0]], [3.0])
