from datetime import UTC, datetime

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.pruning.support import chain, trees_with_data
from tests.support import table
from treefold import (
    Costs,
    DataError,
    Leaf,
    Numeric,
    Schema,
    StrategyError,
    ThresholdSplit,
    Tree,
    as_leaf,
    c45,
    cart,
    changed_rows,
    children,
    collapse,
    dataset,
    depth,
    diff,
    fit,
    force_split,
    id3,
    leaf_addresses,
    leaves,
    predict,
    predict_one,
    predict_proba,
    random_forest,
    refit,
    replace,
    subtree,
    walk,
)
from treefold.pruning import CostComplexity, ReducedError
from treefold.stopping import MaxDepth
from treefold.testing import datasets, trees


def amounts(tree, node):
    summary = node.summary
    if tree.classes:
        return summary.weight * np.array([1, *(summary.shares.get(c, 0) for c in tree.classes)])
    mean = summary.value if summary.mean is None else summary.mean
    return summary.weight * np.array([1, mean, mean**2 + (summary.spread or 0) ** 2])


def assert_adds_up(tree):
    for _, node in walk(tree):
        if below := children(node):
            total = sum(amounts(tree, child) for child in below)
            assert total == pytest.approx(amounts(tree, node), abs=1e-9)


def assert_shares_the_rest(before, after, at):
    for address, node in walk(before):
        if address[: len(at)] != at[: len(address)]:
            assert subtree(after, address) is node


def addresses(tree):
    return st.sampled_from([address for address, _ in walk(tree)])


@given(trees(), st.data())
def test_collapsing_changes_one_node_and_no_summary(tree, data):
    at = data.draw(addresses(tree))
    smaller = collapse(tree, at)
    assert subtree(smaller, at) == as_leaf(subtree(tree, at))
    assert all(node.summary == subtree(tree, address).summary for address, node in walk(smaller))
    assert_shares_the_rest(tree, smaller, at)
    changed = [change.address for change in diff(tree, smaller).changes]
    assert changed == ([at] if children(subtree(tree, at)) else [])


@given(trees_with_data(), st.data())
def test_replacing_keeps_the_tree_consistent_and_the_weights_above(case, data):
    (tree, rows), draw = case, data.draw
    at = draw(addresses(tree))
    by_hand = st.sampled_from(tree.classes or (3, 2.5)).map(Leaf)
    node = draw(by_hand | trees(schema=tree.schema, max_depth=2).map(lambda other: other.root))
    edited = replace(tree, at, node)
    assert_adds_up(edited)
    assert_shares_the_rest(tree, edited, at)
    assert edited.costs == tree.costs
    assert [leaf.value for leaf in leaves(subtree(edited, at))] == [n.value for n in leaves(node)]
    for step in range(len(at) + 1) if at else ():
        weights = (subtree(one, at[:step]).summary.weight for one in (tree, edited))
        assert next(weights) == pytest.approx(next(weights))
    reached = leaf_addresses(tree, rows)
    for row in changed_rows(tree, edited, rows).rows:
        assert reached[row] is None or reached[row][: len(at)] == at


def test_a_hand_written_leaf_takes_its_places_share_of_a_blend():
    tree = replace(fit(id3(), table("weather")), (0,), Leaf("no"))  # overcast: 4 of 14 rows
    row = {
        "outlook": None,
        "humidity": "normal",
        "windy": table("weather").schema["windy"].values[0],
    }
    assert predict_proba(tree, [row])[0] == pytest.approx([4 / 14, 10 / 14])
    assert tree.root.summary.class_weights == pytest.approx((9, 5))
    assert (tree.root.summary.value, tree.root.summary.rows) == ("no", 14)


def test_whole_numbers_in_a_hand_written_regression_are_not_classes():
    tree = Tree(ThresholdSplit("x", 0, Leaf(1.0), Leaf(2.0)), Schema([Numeric("x")]))
    assert replace(replace(tree, (0,), Leaf(4)), (1,), Leaf(6)).root.summary.value == 5


@given(datasets(), st.sampled_from(["learn", "blend"]), st.data())
def test_forcing_the_split_that_a_node_has_changes_nothing(data, missing, more):
    learner = cart(missing=missing, stop=MaxDepth(3))
    tree = fit(learner, data)
    at = more.draw(addresses(tree))
    if children(node := subtree(tree, at)):
        again = force_split(tree, learner, data, node.feature, at=at)
        assert [a for a, _ in walk(again)] == [a for a, _ in walk(tree)]
        assert predict(again, data).tolist() == pytest.approx(predict(tree, data).tolist())
        assert_adds_up(again)
        assert_shares_the_rest(tree, again, at)


@pytest.mark.parametrize("recipe", [cart, id3, c45])
def test_a_forced_threshold_stays_and_each_side_is_regrown(recipe):
    data, learner = table("credit_g"), recipe(stop=MaxDepth(3))
    tree = force_split(fit(learner, data), learner, data, "age", threshold=25)
    young = data.x[data.schema.position("age")] <= 25
    assert (tree.root.feature, tree.root.threshold, depth(tree)) == ("age", 25, 3)
    assert tree.root.below == fit(recipe(stop=MaxDepth(2)), data[young]).root
    assert_adds_up(tree)


def test_forced_groups_get_a_branch_for_the_rest_and_a_gain():
    data = table("weather")
    root = force_split(fit(id3(), data), id3(), data, "outlook", groups=[["overcast"]]).root
    assert [branch.values for branch in root.branches] == [{"overcast"}, {"rainy", "sunny"}]
    assert root.gain == pytest.approx(root.summary.impurity - 10 / 14)


def test_missing_values_of_a_forced_split_follow_the_learner_unless_told():
    data = dataset({"x": [1, 2, 3, 9, None], "y": list("aaabb")})

    def forced(learner, **options):
        return force_split(fit(learner, data), learner, data, "x", threshold=5, **options).root

    assert (forced(cart()).missing, forced(cart(), missing=0).below.summary.rows) == (1, 4)
    assert [child.summary.weight for child in children(forced(id3()))] == [3.75, 1.25]


def test_a_forced_time_may_leave_a_branch_empty():
    data = dataset({"t": [datetime(2024, 1, day) for day in (1, 2, 3)], "y": list("abb")})
    cut = datetime(2030, 1, 1, tzinfo=UTC)
    tree = force_split(fit(cart(), data), cart(), data, "t", threshold=cut)
    assert (tree.root.threshold, tree.root.above.summary.weight) == (cut.timestamp(), 0)
    assert predict_one(tree, {"t": datetime(2031, 1, 1)}) == "b"


@pytest.mark.parametrize("pruner", [CostComplexity(0.004), ReducedError(table("diabetes")[1::2])])
def test_beneath_a_forced_split_pruners_act_as_on_the_whole_tree(pruner):
    data, learner = table("diabetes")[::2], cart(prune=pruner)
    tree = fit(learner, data)
    assert len(leaves(tree)) > 4
    assert not diff(tree, force_split(tree, learner, data, tree.root.feature))


@pytest.mark.parametrize(
    ("feature", "options", "message"),
    [
        ("Age", {}, "no feature 'Age'"),
        ("age", {"groups": [[1]]}, "Give threshold="),
        ("age", {"threshold": "old"}, "'old'"),
        ("age", {"threshold": np.nan}, "Give a number"),
        ("age", {"missing": 2}, "missing=2"),
        ("housing", {"threshold": 1}, "Give groups="),
        ("housing", {"groups": [["castle"]]}, "no category 'castle'"),
        ("housing", {"groups": ["own", "rent"]}, "takes a set"),
        ("housing", {"groups": [["own"], ["own"]]}, "Two branches"),
        ("housing", {"groups": []}, "two or more"),
        ("age", {"at": (0, 0)}, "no node at"),
        ("age", {"at": 0}, "An address is a tuple"),
    ],
)
def test_a_split_that_cannot_be_forced_is_refused(feature, options, message):
    data, learner = table("credit_g"), cart(stop=MaxDepth(1))
    with pytest.raises(DataError, match=message):
        force_split(fit(learner, data), learner, data, feature, **options)


def test_edits_keep_the_trees_costs():
    data, costs = table("credit_g"), Costs.from_class_weights({"bad": 5, "good": 1})
    plain, priced = cart(stop=MaxDepth(2)), cart(stop=MaxDepth(2), costs=costs)
    tree = fit(priced, data)
    assert force_split(tree, plain, data, "age") == force_split(tree, priced, data, "age")
    assert refit(tree, plain, data).root.summary.value == "bad"
    assert refit(fit(plain, data), priced, data).costs == costs
    with pytest.raises(StrategyError, match="not the tree's"):
        force_split(fit(plain, data), priced, data, "age")


@given(datasets(), st.sampled_from(["learn", "blend"]))
def test_refitting_on_the_training_rows_gives_the_same_summaries(data, missing):
    learner = cart(missing=missing, categories="multiway")
    tree = fit(learner, data)
    for (_, old), (_, new) in zip(walk(tree), walk(refit(tree, learner, data)), strict=True):
        assert amounts(tree, new) == pytest.approx(amounts(tree, old), abs=1e-9)


@given(trees_with_data())
def test_refitting_on_other_rows_counts_those_rows(case):
    tree, data = case
    refitted = refit(tree, cart(), data)
    assert_adds_up(refitted)
    assert refitted.root.summary.weight == data.weights.sum()
    for _, node in walk(refitted):
        for child in (child for child in children(node) if child.summary.weight == 0):
            assert child.summary.shares == node.summary.shares


def test_refitting_reads_other_data_by_name_and_value():
    tree = fit(id3(), dataset({"c": list("pqr"), "y": list("abc")}))
    refitted = refit(tree, id3(), dataset({"c": list("qrr"), "y": list("cbb")}))
    assert predict(refitted, {"c": list("pqr")}).tolist() == list("bcb")


def test_diff_finds_a_threshold_a_missing_rule_and_a_value():
    def tree(threshold=1, missing=0, last="b"):
        below = ThresholdSplit("x", threshold, Leaf("a"), Leaf("b"), missing=missing)
        return Tree(ThresholdSplit("x", 5, below, Leaf(last)), Schema([Numeric("x")], "y", "ab"))

    assert diff(tree(), tree(threshold=2, last="a")).columns() == {
        "address": ["(0,)", "(1,)"],
        "where": ["x ≤ 5", "x > 5"],
        "before": ["x ≤ 1 | > 1 (missing: ≤ 1)", "b"],
        "after": ["x ≤ 2 | > 2 (missing: ≤ 2)", "a"],
    }
    assert len(diff(tree(), tree(missing=1))) == 1


@given(trees_with_data())
def test_each_rows_address_leads_to_its_prediction(case):
    tree, data = case
    for address, value in zip(leaf_addresses(tree, data), predict(tree, data), strict=True):
        assert address is None or subtree(tree, address).value == value


def test_a_row_has_changed_if_any_of_its_outputs_has():
    table = {"x": [0, 1, 2], "a": [5.0, 5.0, 5.0], "b": [0.0, 1.0, 2.0]}
    tree = fit(cart(), dataset(table, ["a", "b"]))
    assert changed_rows(tree, collapse(tree, ()), table).rows == (0, 2)
    with pytest.raises(DataError, match="Compare two of a kind"):
        changed_rows(tree, fit(cart(), dataset({"x": [0, 1]}, [0.0, 1.0])), table)


def test_changed_rows_compares_models_of_any_kind():
    iris = table("iris")
    stump, forest = fit(cart(stop=MaxDepth(1)), iris), fit(random_forest(trees=5), iris)
    changed = changed_rows(stump, forest, iris).to_frame()
    differs = predict(stump, iris) != predict(forest, iris)
    assert changed["row"].tolist() == np.flatnonzero(differs).tolist() != []
    assert changed["after"].tolist() == predict(forest, iris)[differs].tolist()
    with pytest.raises(DataError, match="Expected a Tree"):
        diff(stump, forest)


def test_edits_work_5000_levels_down():
    (tree, data), deep = chain(5000), (1,) * 4999
    few = data[[0, 4999, 5000]]
    edited = replace(tree, deep, Leaf("odd"))
    assert [change.address for change in diff(tree, edited).changes] == [deep]
    assert leaf_addresses(edited, few) == [(0,), deep, deep]
    assert depth(force_split(edited, cart(), few, "x", at=deep)) == 5000
    assert refit(tree, cart(), few).root.summary.rows == 3


def test_inputs_that_do_not_fit_are_refused():
    iris = table("iris")
    tree = fit(cart(), iris)
    with pytest.raises(DataError, match="no class 'rose'"):
        replace(tree, (0,), Leaf("rose"))
    with pytest.raises(DataError, match="is not a node"):
        replace(tree, (0,), "Iris-setosa")
    with pytest.raises(DataError, match="No row of the data reaches"):
        force_split(tree, cart(), iris[:50], "petalwidth", at=(1,))
    with pytest.raises(DataError, match="no rows"):
        refit(tree, cart(), attrs.evolve(iris, weights=np.zeros(150)))
    with pytest.raises(StrategyError, match="learner of one tree"):
        refit(tree, random_forest(), iris)
