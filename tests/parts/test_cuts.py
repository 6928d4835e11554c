"""Criteria that score every cut of some ordered rows in one pass."""

import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pytest import approx

from tests.growth.tables import random_table, splits, tables
from treefold import StrategyError, cart, dataset, fit, gain, random_forest, walk
from treefold._native.kernel import forced
from treefold.criteria import (
    CutScore,
    FeatureCost,
    Rows,
    absolute_error,
    cut_score,
    how_it_runs,
    median,
    partition_score,
    variance,
)
from treefold.criteria.candidates import Candidates, Sums
from treefold.stopping import MaxDepth
from treefold.testing import check_criterion

by_partitions = partition_score(absolute_error.formula, task="regression", leaf_value=median)


@cut_score(task="regression")
def squares_drop(rows):
    weight, total = rows.weight.cumsum(), (rows.weight * rows.target).cumsum()
    below, above = total[:-1] / weight[:-1], (total[-1] - total[:-1]) / (weight[-1] - weight[:-1])
    return (below - above) ** 2 * weight[:-1] * (weight[-1] - weight[:-1]) / weight[-1] ** 2


def assert_same_tree(found, expected):
    assert splits(found) == splits(expected)
    for (_, node), (_, other) in zip(walk(found), walk(expected), strict=True):
        assert node.summary.value == approx(other.summary.value)
        assert getattr(node, "gain", 0) == approx(getattr(other, "gain", 0))


@settings(max_examples=25)
@given(
    data=tables(classes=(0,), weights=("equal", "whole", "real"), most_rows=20),
    own=st.fixed_dictionaries(
        {
            "categories": st.sampled_from(["subsets", "one_hot", "multiway"]),
            "missing": st.sampled_from(["learn", "blend"]),
            "bins": st.sampled_from([None, 4]),
            "min_leaf": st.sampled_from([1, 3]),
            "random_cuts": st.booleans(),
        }
    ),
)
def test_absolute_error_grows_the_tree_of_its_partitions(data, own):
    own |= {"stop": MaxDepth(3), "require_gain": True}
    own |= {"bins": None} if own["random_cuts"] else {}
    one_pass, slow = (cart(criterion=each, **own) for each in (absolute_error, by_partitions))
    assert_same_tree(fit(one_pass, data), fit(slow, data))


@pytest.mark.parametrize("missing", ["learn", "blend"])
@pytest.mark.parametrize("categories", ["subsets", "multiway"])
def test_a_users_cut_score_grows_the_tree_of_its_sums(missing, categories):
    data = random_table(3, 90, ["real", "abcd", 5], 0, 0.1, "real")
    own = {"missing": missing, "categories": categories, "stop": MaxDepth(3), "min_leaf": 3}
    one_pass, summed = (cart(criterion=each, **own) for each in (squares_drop, variance))
    assert_same_tree(fit(one_pass, data), fit(summed, data))


@pytest.mark.parametrize("missing", ["learn", "blend"])
def test_prefixes_of_many_categories(missing):
    data = random_table(1, 80, ["abcdefghijklmnopq"], 0, 0.1, "real")
    own = {"missing": missing, "stop": MaxDepth(1)}
    one_pass, slow = (cart(criterion=each, **own) for each in (absolute_error, by_partitions))
    assert_same_tree(fit(one_pass, data), fit(slow, data))


def test_compiled_on_several_batches_and_in_a_forest():
    data = random_table(5, 9000, ["real", "real", 50], 0, 0.1, "real")
    with forced(compiled=True):
        for ensemble in (lambda tree: tree), (lambda tree: random_forest(tree, trees=1)):
            found, expected = (
                fit(ensemble(cart(criterion=each, stop=MaxDepth(4))), data)
                for each in (squares_drop, variance)
            )
            assert_same_tree(*(getattr(m, "trees", [m])[0] for m in (found, expected)))
        root = fit(cart(criterion=absolute_error, stop=MaxDepth(1), bins=16), data)
        assert_same_tree(root, fit(cart(criterion=by_partitions, stop=MaxDepth(1), bins=16), data))


def test_a_large_offset_costs_no_precision():
    data = random_table(2, 60, ["real", 8], 0, weights="whole")
    learner = cart(criterion=absolute_error, require_gain=True)
    assert splits(fit(learner, attrs.evolve(data, y=data.y + 1e12))) == splits(fit(learner, data))


def test_the_medians_of_runs_are_those_of_each():
    data, starts = random_table(2, 40, [3], 0, weights="tenths"), np.array([0, 1, 3, 7, 20, 40])
    runs = np.split(np.arange(40), starts[1:-1])
    each = [median(Rows(data, run, data.weights[run])) for run in runs]
    assert median(Rows(data, np.arange(40), data.weights), starts).tolist() == each


def test_composed_it_is_still_one_pass():
    calls = []
    counted = cut_score(lambda rows: calls.append(len(rows)) or squares_drop.cuts(rows))
    data = dataset({"x": np.arange(50), "y": np.arange(50.0) // 10})
    fit(cart(criterion=FeatureCost(2 * counted, {"x": 2}), stop=MaxDepth(1)), data)
    assert calls == [50]
    assert "once for all the cuts" in how_it_runs(2 * counted, data)


def test_a_subclass_prints_and_pickles():
    assert pickle.loads(pickle.dumps(absolute_error)) is absolute_error

    @attrs.frozen
    class Near(CutScore):
        row: int

        def cuts(self, rows):
            return -abs(np.arange(1.0, len(rows)) - self.row)

    assert gain(Near(3), dataset({"x": [1, 2, 3, 4], "y": list("abab")}), "x").threshold == 3.5


def test_a_score_for_each_row_is_one_too_many():
    with pytest.raises(StrategyError, match="one score for each cut between its 3 rows"):
        fit(
            cart(criterion=cut_score(lambda rows: rows.weight)),
            dataset({"x": [1, 2, 3], "y": list("aba")}),
        )


@pytest.mark.parametrize(
    "broken",
    [
        cut_score(lambda rows, starts: squares_drop.cuts(rows), task="regression"),
        cut_score(squares_drop.cuts, task="regression", partition=absolute_error.formula),
    ],
    ids=["runs mix", "another partition"],
)
def test_check_criterion_finds_cuts_that_are_not_their_partitions(broken):
    with pytest.raises(AssertionError, match="must score as its partition does"):
        check_criterion(broken, data=random_table(1, 4, ["real"], 0), examples=3)


def test_candidates_that_are_given_only_partitions_have_divisions():
    data = dataset({"x": [1, 2, 3], "y": [1.0, 2.0, 9.0]})
    sides = tuple(Rows(data, np.array(own), np.ones(len(own))) for own in ([2], [0, 1]))
    sums = Sums(np.zeros((2, 3, 1)), np.ones((2, 1)), np.ones((2, 1)))
    candidates = Candidates(sums, np.ones(1, int), sums, None, None, lambda _: iter([sides]), True)
    assert [[rows.target.tolist() for rows in each] for each in candidates.partitions] == [
        [[9.0], [1.0, 2.0]]
    ]
