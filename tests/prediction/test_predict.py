import copy
import math
import pickle
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.prediction import obvious
from tests.prediction.generated import FEATURES, KINDS, as_dataset, random_model, random_rows
from treefold import (
    Boosted,
    Branch,
    Categorical,
    Costs,
    DataError,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    StrategyError,
    Summary,
    ThresholdSplit,
    Tree,
    predict,
    predict_by_round,
    predict_one,
    predict_proba,
    predict_scores,
)
from treefold.model.tree import flat_form, packed_tree
from treefold.prediction import batch, kernels, one_row, walker
from treefold.testing.generated_trees import rows, trees

ROWS = random_rows(70, 1)
AB = Schema([Numeric("x")], "y", ["a", "b"])
kinds = pytest.mark.parametrize("kind", KINDS)


def counted(a, b):
    value = "a" if a >= b else "b"
    return Leaf(
        value, summary=Summary(value, weight=a + b, classes=("a", "b"), class_weights=(a, b))
    )


def outputs(model, table, **options):
    return (predict_proba if model.classes else predict)(model, table, **options)


@kinds
@pytest.mark.usefixtures("both_ways")
def test_every_model_follows_the_rules(kind):
    for seed in range(8):
        model = random_model(kind, seed)
        expected = np.array([obvious.output(model, row) for row in ROWS])
        np.testing.assert_allclose(
            outputs(model, ROWS).reshape(expected.shape), expected, atol=1e-12
        )
        predicted = predict(model, ROWS).tolist()
        assert predicted == [predict_one(model, row) for row in ROWS]
        if model.classes:
            assert predicted == [obvious.prediction(model, row) for row in ROWS]


@given(trees(), st.data())
def test_predict_equals_predict_one(tree, data):
    table = data.draw(st.lists(rows(tree), min_size=1, max_size=5))
    assert predict(tree, table).tolist() == [predict_one(tree, row) for row in table]


@kinds
def test_threads_and_block_sizes_change_no_bit(kind, monkeypatch):
    model, data = random_model(kind, 2), as_dataset(random_rows(150, 2))
    alone = outputs(model, data, threads=1)
    monkeypatch.setattr(batch, "THREADED_WALKS", 0)
    monkeypatch.setattr(batch, "BLOCK_CELLS", 200)
    monkeypatch.setattr(kernels, "LANES", 16)
    np.testing.assert_array_equal(outputs(model, data, threads=3), alone)


@pytest.mark.parametrize("kind", KINDS[2:])
def test_one_row_through_a_large_ensemble_builds_no_nodes(kind, monkeypatch):
    model = random_model(kind, 2)
    expected = [predict_one(model, row) for row in ROWS[:20]]
    packed = [packed_tree(flat_form(tree), tree.schema, tree.costs) for tree in model.trees]
    model = attrs.evolve(model, trees=packed)
    monkeypatch.setattr(one_row, "MANY_NODES", 0)
    assert [predict_one(model, row) for row in ROWS[:20]] == expected
    assert not any("root" in vars(tree) for tree in packed)


def test_one_model_serves_many_threads():
    model, expected = random_model("softmax", 3), predict_proba(random_model("softmax", 3), ROWS)
    with ThreadPoolExecutor(4) as pool:
        for found in pool.map(lambda _: predict_proba(model, ROWS), range(8)):
            np.testing.assert_array_equal(found, expected)


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(
    "layout", [np.ascontiguousarray, np.asfortranarray, lambda x: x[::-1].copy()[::-1]]
)
def test_any_memory_layout_gives_the_same_answers(layout):
    model = random_model("mean", 0)
    matrix = layout(as_dataset(ROWS).x.T)
    before = matrix.copy()
    np.testing.assert_array_equal(predict(model, matrix), predict(model, ROWS))
    np.testing.assert_array_equal(matrix, before)


def test_a_threshold_goes_below_and_its_upper_neighbour_above():
    tree = Tree(ThresholdSplit("x", 0.15, Leaf("a"), Leaf("b")), AB)
    values = [math.nextafter(0.15, 0), 0.15, math.nextafter(0.15, 1), -math.inf, math.inf]
    assert predict(tree, {"x": values}).tolist() == ["a", "a", "b", "a", "b"]


def test_a_blend_weighs_the_leaves():
    tree = Tree(ThresholdSplit("x", 0, counted(3, 2), counted(0, 4), missing="blend"), AB)
    assert predict_one(tree, [None]) == "b"
    np.testing.assert_allclose(predict_proba(tree, [[None]]), [[3 / 9, 6 / 9]])


def test_costs_decide_a_blend_but_leave_its_probabilities():
    root = ThresholdSplit("x", 0, counted(3, 2), counted(0, 4), missing="blend")
    tree = Tree(root, AB, costs=Costs([[0, 5], [1, 0]], actual="ab", predicted="ab"))
    assert predict(tree, [[None], [1]]).tolist() == ["a", "b"]
    np.testing.assert_allclose(predict_proba(tree, [[None]]), [[3 / 9, 6 / 9]])


def test_a_tied_vote_goes_to_the_first_class():
    forest = Forest([Tree(Leaf("b"), AB), Tree(Leaf("a"), AB)], voting="majority")
    assert predict(forest, [[0]]).tolist() == [predict_one(forest, [0])] == ["a"]


def test_an_unseen_category_counts_as_missing_or_is_refused():
    root = Split("c", (Branch({"p"}, Leaf("a")), Branch({"q"}, Leaf("b"))), missing=1)
    tree = Tree(root, Schema([Categorical("c", "pqr")], "y", "ab"))
    assert predict(tree, {"c": ["p", "r", "new", None]}).tolist() == ["a", "b", "b", "b"]
    with pytest.raises(DataError, match=r"'c'.*'new'"):
        predict(tree, {"c": ["new"]}, unseen="error")
    with pytest.raises(DataError, match=r"'c'.*'new'"):
        predict_one(tree, {"c": "new"}, unseen="error")


def test_columns_match_by_name_and_only_used_ones_are_needed():
    model = random_model("average", 0)
    frame = pd.DataFrame(ROWS)[["b", "a"]].assign(other="text")
    np.testing.assert_array_equal(predict_proba(model, frame), predict_proba(model, ROWS))
    with pytest.raises(DataError, match="no column 'a'"):
        predict(model, frame[["b"]])


@kinds
def test_no_rows_give_an_empty_result(kind):
    model = random_model(kind, 2)
    assert predict(model, as_dataset(ROWS)[:0]).shape == predict(model, []).shape == (0,)
    assert outputs(model, []).shape[1:] == ((len(model.classes),) if model.classes else ())


@pytest.mark.parametrize("classes", [(False, True), (2, 7), (0.5, 1.5), ("1", 1)])
def test_labels_keep_their_type(classes):
    tree = Tree(ThresholdSplit("x", 0, *map(Leaf, classes)), attrs.evolve(AB, classes=classes))
    found = [*predict(tree, [[0], [1]]).tolist(), predict_one(tree, [0]), predict_one(tree, [1])]
    assert list(map(repr, found)) == list(map(repr, classes * 2))


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize("missing", [1, "blend"])
def test_a_tree_5000_levels_deep(missing):
    node = Leaf(5000.0)
    for level in reversed(range(5000)):
        node = ThresholdSplit("x", level, Leaf(float(level)), node, missing=missing)
    tree, table = Tree(node, Schema([Numeric("x")])), [[0], [4321], [1e9], [None]]
    expected = [0, 4321, 5000, 5000 if missing == 1 else pytest.approx(2500)]
    assert predict(tree, table).tolist() == [predict_one(tree, row) for row in table] == expected


def test_sets_of_many_categories_keep_to_their_room(monkeypatch):
    monkeypatch.setattr(walker, "SET_BITS", 100_000)
    column = Categorical("c", range(100_000))
    node = Leaf(-1.0)
    for code in range(0, 100_000, 500):
        node = Split("c", (Branch({code}, Leaf(float(code))), Branch(set(), node)), missing=1)
    tree = Tree(node, Schema([column]))
    assert predict(tree, {"c": [0, 1, 99_500]}).tolist() == [0, -1, 99_500]
    made = batch.tree_walker(tree)
    assert made.listed.shape == (200, 2)
    assert 1 < len(made.bits) <= 1 + 100_000 // 64


@pytest.mark.parametrize("kind", ["identity", "log", "logit", "softmax"])
def test_each_round_predicts_as_the_model_cut_there(kind):
    model = random_model(kind, 2)
    np.testing.assert_allclose(
        predict_scores(model, ROWS), [obvious.scores(model, r) for r in ROWS]
    )
    cuts = [attrs.evolve(model, trees=model.trees[: n * len(model.intercept)]) for n in (1, 2)]
    for found, cut in zip(predict_by_round(model, ROWS), cuts, strict=True):
        np.testing.assert_array_equal(found, predict(cut, ROWS))
    if model.classes:
        *_, last = predict_by_round(model, ROWS, probabilities=True)
        np.testing.assert_array_equal(last, predict_proba(model, ROWS))


def test_a_boosted_model_with_no_trees_predicts_its_intercept():
    schema = Schema(FEATURES, "y", "xyz")
    model = Boosted((), schema, intercept=(0, 2, 1), link="softmax")
    assert predict_scores(model, ROWS[:1]).tolist() == [[0, 2, 1]]
    assert predict(model, ROWS[:1]).tolist() == [predict_one(model, ROWS[0])] == ["y"]


def test_extreme_scores_keep_small_probabilities_and_do_not_overflow():
    def shares(*intercept, link="logit"):
        return predict_proba(Boosted((), AB, intercept=intercept, link=link), [[0]])[0].tolist()

    assert shares(50) == [pytest.approx(math.exp(-50), rel=1e-12, abs=0), 1]
    assert shares(-1e4) == shares(1e4, 0, link="softmax") == [1, 0]


def test_predicting_changes_neither_a_models_value_nor_its_pickle():
    model = random_model("average", 2)
    before = pickle.dumps(model)
    predict(model, ROWS)
    assert pickle.dumps(model) == before
    assert copy.deepcopy(model) == random_model("average", 2)


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda: predict(Leaf("a"), ROWS), DataError, "not a Leaf"),
        (lambda: predict_one(ROWS, ROWS[0]), DataError, "not a list"),
        (lambda: predict_proba(random_model("mean", 0), ROWS), DataError, "no probabilities"),
        (lambda: predict_scores(random_model("tree", 0), ROWS), DataError, "not a Tree"),
        (lambda: predict_by_round(random_model("mean", 0), ROWS), DataError, "not a Forest"),
        (lambda: predict(random_model("tree", 0), ROWS, threads=0), StrategyError, "threads"),
    ],
)
def test_a_wrong_argument_is_named(call, error, words):
    with pytest.raises(error, match=words):
        call()
