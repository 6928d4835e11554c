"""Sifting changes no tree: its twin is the same learner with every candidate scored."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.growth.tables import WEIGHTS, random_table, splits
from treefold import cart, dataset, fit, gradient_boosting, random_forest, threshold_scores
from treefold._parallel.threads import Threads
from treefold.criteria import (
    NewtonGain,
    entropy,
    gini,
    hellinger,
    impurity,
    misclassification,
    split_score,
    twoing,
    variance,
)
from treefold.growth.plan import plan_for
from treefold.stopping import MaxDepth

KINDS = ["real", "real", 3, 40, 400, "abc", "abcdefghijklmnopqrst"]


def every_cut(candidates, min_leaf):
    """The default rule, but as a hook of one's own, which turns every shortcut off."""
    return candidates.rows.min(axis=0) >= min_leaf


def sifts(learner, data):
    return plan_for(learner, data, Threads()).sifts


def long_tables(classes):
    return st.builds(
        random_table,
        seed=st.integers(0, 10**6),
        rows=st.sampled_from([70, 300, 1500, 7000]),
        kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
        classes=st.just(classes),
        absent=st.sampled_from([0.0, 0.0, 0.1, 0.6]),
        weights=st.sampled_from(tuple(WEIGHTS)),
        noise=st.sampled_from([0.0, 0.2, 3.0]),
    )


@pytest.mark.parametrize(
    "criterion", [gini, entropy, misclassification, hellinger, variance], ids=str
)
@settings(max_examples=40)
@given(drawn=st.data())
def test_a_sifted_tree_is_the_tree_of_all_the_candidates(criterion, drawn):
    data = drawn.draw(long_tables(0 if criterion is variance else 2))
    learner = cart(
        criterion=criterion,
        stop=MaxDepth(6),
        min_leaf=drawn.draw(st.sampled_from([1, 1, 3, 30])),
        min_weight=drawn.draw(st.sampled_from([0.0, 0.0, 2.5])),
        bins=drawn.draw(st.sampled_from([None, None, 255])),
    )
    twin = attrs.evolve(learner, allow=every_cut)
    assert sifts(learner, data) and not sifts(twin, data)
    assert splits(fit(learner, data)) == splits(fit(twin, data))


@impurity(concave=True)
def thrice_gini(counts):
    return 3 - 3 * ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


@impurity(concave=True)
def gini_but_for_one_class(counts):
    shares = counts / counts.sum(axis=0)
    return gini.formula(counts) + 1e-3 * shares[-1] * (1 - shares[-1])


@pytest.mark.parametrize(
    ("criterion", "running_sum"),
    [(thrice_gini, "squares"), (entropy, "logs"), (gini_but_for_one_class, None), (twoing, None)],
    ids=str,
)
@settings(max_examples=25)
@given(drawn=st.data())
def test_a_tree_of_many_classes_is_the_tree_of_all_the_candidates(criterion, running_sum, drawn):
    data = drawn.draw(long_tables(drawn.draw(st.sampled_from([3, 7]))))[:1500]
    learner = cart(
        criterion=criterion,
        stop=MaxDepth(7),
        categories="one_hot",
        min_leaf=drawn.draw(st.sampled_from([1, 1, 3, 30])),
        min_weight=drawn.draw(st.sampled_from([0.0, 0.0, 2.5])),
    )
    assert plan_for(learner, data, Threads()).running_sum == running_sum
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_wide_tolerance_reads_every_candidate_in_order(classes):
    data, learner = (
        random_table(1, 2000, KINDS[:4], classes),
        cart(stop=MaxDepth(3), tolerance=0.01),
    )
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


class Undeclared(NewtonGain):
    concave = False


@settings(max_examples=30)
@given(
    data=long_tables(2).filter(lambda data: len(set(data.y)) == 2),
    penalties=st.fixed_dictionaries(
        {"l2": st.sampled_from([0, 5]), "l1": st.sampled_from([0, 0.5])}
    ),
    bins=st.sampled_from([None, 255]),
)
def test_sifted_boosting_is_the_boosting_of_all_the_candidates(data, penalties, bins):
    numbers = dataset(data.x.T, data.y, weights=data.weights)
    fast, slow = (
        fit(gradient_boosting(rounds=2, depth=3, bins=bins, criterion=own, **penalties), numbers)
        for own in (None, Undeclared(**penalties))
    )
    assert list(map(splits, fast.trees)) == list(map(splits, slow.trees))


@pytest.mark.parametrize("run", [1, 5, 12, 33])
@pytest.mark.parametrize("criterion", [gini, misclassification], ids=str)
def test_the_first_of_many_equal_cuts_wins(criterion, run):
    x = np.arange(run * 40)
    data, learner = dataset({"up": x, "down": -x}, x // run % 2), cart(criterion=criterion)
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


def test_there_is_room_even_if_every_cut_survives():
    x = np.arange(20_000.0)
    assert fit(cart(stop=MaxDepth(1)), dataset({"x": x, "y": x})).root.threshold == 9999.5


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_keep_the_splits(scale, classes):
    data, learner = random_table(5, 3000, KINDS[:6], classes, 0.1, "real"), cart(stop=MaxDepth(4))
    scaled = attrs.evolve(data, weights=data.weights * scale)
    assert splits(fit(learner, scaled)) == splits(fit(learner, data))


@impurity(task="regression", concave=True)
def deviation(sums):
    return np.sqrt(variance.formula(sums).clip(0))


@split_score(classes=2, concave=True)
def rising(children, *, parent):
    """Convex, but it minds which branch is which."""
    return children[0, 0] / parent[0] - children[0, 1] / parent[1]


@pytest.mark.parametrize(("criterion", "classes"), [(deviation, 0), (rising, 2)], ids=str)
def test_a_criterion_that_heeds_more_than_two_sums_sees_every_cut(criterion, classes):
    data, learner = random_table(1, 900, ["real"], classes), cart(criterion=criterion)
    assert not sifts(learner, data)
    tree = fit(attrs.evolve(learner, stop=MaxDepth(1)), data)
    assert tree.root.gain == pytest.approx(max(threshold_scores(tree, learner, data, "x0").scores))


class Balanced(NewtonGain):
    """It inherits the claim to be concave, and then vetoes."""

    def score(self, candidates):
        even = candidates.rows.min(axis=0) > 0.3 * candidates.rows.sum(axis=0)
        return np.where(even, super().score(candidates), -np.inf)


class Capped(NewtonGain):
    def score(self, candidates):
        gain = super().score(candidates)
        return np.where(gain < 20, gain, -np.inf)


@pytest.mark.parametrize("kind", [Balanced, Capped])
def test_a_vetoed_candidate_hides_no_other(kind):
    data = random_table(1, 2000, ["real", "real"], 0)
    twin = type("Twin", (kind,), {"concave": False})
    fast, slow = (fit(gradient_boosting(rounds=2, criterion=own()), data) for own in (kind, twin))
    assert list(map(splits, fast.trees)) == list(map(splits, slow.trees)) != [[], []]


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_sorting_at_each_node_grows_the_forest_that_one_sort_does(classes, monkeypatch):
    data = random_table(4, 2000, KINDS, classes, 0.1, "real")
    learner = random_forest(trees=3, max_features=2)
    ranked = fit(learner, data)
    monkeypatch.setattr("treefold.growth.plan.MOST_ROWS", 0)
    assert list(map(splits, ranked.trees)) == list(map(splits, fit(learner, data).trees))
