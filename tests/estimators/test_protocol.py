import pickle
import warnings

import attrs
import numpy as np
import pytest

from tests.estimators.own import Remembering, Sample, columns, remembered
from treefold import (
    DataError,
    DataWarning,
    Leaf,
    StrategyError,
    ThresholdSplit,
    Tree,
    bagging,
    cart,
    dataset,
    fit,
    gradient_boosting,
    id3,
    leaf_numbers,
    leaves,
    load_sample,
    out_of_bag,
    predict,
    predict_one,
    predict_proba,
    random_forest,
    refit,
    walk,
)
from treefold.criteria import (
    absolute_error,
    partition_score,
    poisson_deviance,
    predicts_target,
    split_score,
    variance,
)
from treefold.estimators import Classes, Numbers, estimating, leaf_means, predict_estimates
from treefold.pruning import CostComplexity, ReducedError, pruning_path
from treefold.stopping import MaxDepth

LEARNERS = [
    cart(min_leaf=3),
    cart(min_leaf=3, missing="blend", categories="multiway"),
    cart(min_leaf=3, prune=CostComplexity(0.02)),
    cart(max_leaves=5, bins=8),
    random_forest(cart(min_leaf=4), trees=3, max_features=2),
]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("task", ["regression", "classification"])
def test_the_kernels_of_plain_targets_agree_with_their_estimators(learner, task):
    table = columns()
    table["y"] = table["y"] if task == "regression" else np.digitize(table["y"], [-1, 1])
    plain = dataset(table, "y", weights=np.arange(60) % 3 + 0.5)
    asked = estimating(plain, (Numbers if task == "regression" else Classes)("y"))
    fast, slow, new = fit(learner, plain), fit(learner, asked), columns(seed=1)
    assert np.array_equal(leaf_numbers(fast, new), leaf_numbers(slow, new))
    assert np.allclose(predict_estimates(fast, new), predict_estimates(slow, new))
    assert np.allclose(predict(fast, new), predict(slow, new))


def test_pruning_asks_the_estimator_for_its_risk():
    plain, own = dataset(columns(), "y"), remembered()
    paths = [
        pruning_path(fit(cart(min_leaf=3, categories="one_hot"), data)) for data in (plain, own)
    ]
    assert paths[0].leaves == paths[1].leaves
    assert np.allclose(paths[0].risks, paths[1].risks)
    held = dataset(columns(seed=2), "y")
    pruned = [fit(cart(min_leaf=3, prune=ReducedError(held)), data) for data in (plain, own)]
    assert 1 < len(leaves(pruned[0])) == len(leaves(pruned[1])) < paths[0].leaves[0]


def test_a_leaf_holds_its_value_and_details():
    data = remembered()
    tree = fit(cart(stop=MaxDepth(2)), data)
    numbers = leaf_numbers(tree, data)
    for number, leaf in enumerate(leaves(tree)):
        own = np.sort(data.target[numbers == number])
        assert leaf.value == Sample(pytest.approx(own.mean()), tuple(own))
        assert leaf.summary.risk == pytest.approx(own.var())
    assert (
        predict_one(tree, {name: own[0] for name, own in columns().items()})
        == predict(tree, data)[0]
    )
    assert np.array_equal(
        leaf_means(tree, data, lambda v: len(v.values)), np.bincount(numbers)[numbers]
    )
    assert Tree(tree.root, tree.schema) == tree == pickle.loads(pickle.dumps(tree))


def test_a_node_with_no_estimate_takes_its_parents():
    for tree in (
        grown := fit(cart(), remembered(least=5)),
        refit(grown, cart(), remembered(20, 3, 5)),
    ):
        nodes = dict(walk(tree))
        small = [address for address, node in nodes.items() if node.summary.rows < 5]
        assert small
        assert all(nodes[a].summary.estimates == nodes[a[:-1]].summary.estimates for a in small)
    with pytest.raises(DataError, match=r"no estimate.*'y'"):
        fit(cart(), remembered(least=100))


def test_a_forest_is_scored_out_of_bag_by_its_risk():
    data = remembered()
    found = out_of_bag(fit(random_forest(trees=6), data), data)
    assert found.score == pytest.approx(np.mean((found.predictions - data.target[found.rows]) ** 2))


def test_many_categories_are_ordered_by_the_first_statistic():
    random = np.random.default_rng(0)
    codes = random.integers(40, size=1200)
    table = {"c": [f"c{code}" for code in codes], "y": codes % 2 + random.normal(0, 0.1, 1200)}
    tree = fit(cart(categories="auto", stop=MaxDepth(1)), dataset(table, Remembering("y")))
    assert np.abs(predict(tree, table) - codes % 2).max() < 0.05


def test_leaves_may_be_written_by_hand_if_they_tell_their_estimates():
    data = dataset({"x": [0, 1], "a": [1.0, 2.0], "b": [3.0, 4.0]}, ["a", "b"])
    tree = Tree(ThresholdSplit("x", 0.5, Leaf((1.0, 5.0)), Leaf((3.0, 7.0))), data.schema)
    assert predict(tree, data).tolist() == [[1.0, 5.0], [3.0, 7.0]]
    assert tree.root.summary.value == (2.0, 6.0)
    for value in ("a", (1.0,), 2.0):
        with pytest.raises(DataError, match="does not tell the estimates"):
            Tree(Leaf(value), data.schema)


@pytest.mark.parametrize(
    ("learner", "words"),
    [
        (id3(), "entropy is for classification"),
        (cart(criterion=variance), "variance is for regression"),
        (cart(monotone={"a": 1}), "cannot be grown with Monotone"),
        (cart(class_weights="balanced"), "cannot be grown with costs"),
        (gradient_boosting(), "Boosting learns one column"),
    ],
)
def test_what_cannot_serve_an_estimator_is_refused_by_name(learner, words):
    with pytest.raises(StrategyError, match=f"{words}.*Remembering|Remembering.*{words}"):
        fit(learner, remembered())


@pytest.mark.parametrize(
    ("method", "faulty", "words"),
    [
        ("estimates", lambda self, rows: rows.target, "shape"),
        ("estimates", lambda self, rows: [rows.means(rows.target) * np.inf], "infinity"),
        ("estimates", lambda self, rows: rows.means([rows.target] * len(rows.starts)), "equally"),
        ("risk", lambda self, rows, estimates: 0.0, "risk of each row"),
        ("is_pure", lambda self, rows: False, "is_pure"),
        ("details", lambda self, rows: [], "details for 0 nodes"),
        ("value", lambda self, estimates, details: [1], "unhashable"),
        ("statistics", lambda self, rows: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_estimator_is_blamed(method, faulty, words):
    kind = attrs.frozen(type("Faulty", (Remembering,), {method: faulty}))
    with pytest.raises(StrategyError, match=words):
        leaves(fit(cart(), dataset(columns(), kind("y"))))


@pytest.mark.parametrize(
    ("y", "words"),
    [([1.0, None], "'y' is missing"), (["a", "b"], "'y' holds text, but Remembering")],
)
def test_a_bad_outcome_is_refused_by_name(y, words):
    with pytest.raises(DataError, match=words):
        dataset({"x": [1, 2], "y": y}, Remembering("y"))
    with pytest.raises(DataError, match="no probabilities"):
        predict_proba(fit(cart(), remembered()), columns())


def test_a_leaf_value_of_unknown_meaning_is_not_judged_in_silence():
    data = dataset(columns(), "y")

    def spread(rows):
        return rows.target.std()

    with pytest.warns(DataWarning, match="leaves hold spread"):
        fit(cart(leaf_value=spread, prune=CostComplexity(0.01)), data)
    with pytest.warns(DataWarning, match="leaves hold spread"):
        fit(cart(leaf_value=spread, prune=ReducedError(data)), data)
    with pytest.warns(DataWarning, match="leaves hold spread"):
        out_of_bag(fit(bagging(cart(leaf_value=spread), trees=2), data), data)
    with warnings.catch_warnings(action="error"):
        fit(cart(leaf_value=spread), data)
        fit(cart(leaf_value=predicts_target(spread), prune=CostComplexity(0.01)), data)
        fit(cart(criterion=absolute_error, prune=CostComplexity(0.01)), data)


@split_score(statistics=lambda rows: [rows.weight * rows.extra["z"]])
def by_sums(children, *, weights):
    return abs(children[0, 0] / weights[0] - children[1, 0] / weights[1])


@partition_score
def by_rows(branches):
    return abs(branches[0].extra["z"].mean() - branches[1].extra["z"].mean())


@pytest.mark.parametrize(
    ("criterion", "count"), [(by_sums, 2), (by_rows, 2), (poisson_deviance, 1), (absolute_error, 1)]
)
def test_a_constant_target_is_split_if_the_criterion_finds_a_gain(criterion, count):
    table = {"x": [1, 2, 3, 4], "z": [0, 0, 5, 5], "y": [1e6 / 3] * 4}
    data = dataset(table, "y", extra="z", weights=[0.1, 0.3, 0.7, 1.3])
    assert len(leaves(fit(cart(criterion=criterion), data))) == count


@pytest.mark.parametrize("wrap", [lambda own: own, lambda own: random_forest(own, trees=2)])
def test_rows_know_their_features_and_positions(wrap):
    table = columns(200) | {"kind": [f"k{row % 40}" for row in range(200)]}
    data, seen = dataset(table, "y", weights=np.arange(200) % 7), []

    def note(rows):
        seen.append(np.array_equal(data.x[0, rows.positions], rows.features[0]))
        return 0.0

    fit(wrap(cart(leaf_value=note, stop=MaxDepth(2), categories="auto")), data)
    assert len(seen) > 3 and all(seen)


def test_a_hook_selects_the_features_from_a_nodes_rows():
    data, offered = load_sample("iris"), set()

    def select(rows, features):
        offered.add(len(features))
        return [] if len(rows) < 60 else ["sepalwidth" if len(rows) == 150 else features[0]]

    tree = fit(cart(select=select), data)
    splits = [node for _, node in walk(tree) if not isinstance(node, Leaf)]
    assert [node.feature for node in splits[:2]] == ["sepalwidth", "sepallength"]
    assert min(node.summary.rows for node in splits) >= 60
    fit(
        cart(select=lambda rows, features: offered.add(len(features)) or features, max_features=2),
        data,
    )
    assert offered == {4, 2}
    with pytest.raises(StrategyError, match="selected 'class'"):
        fit(cart(select=lambda rows, features: "class"), data)
