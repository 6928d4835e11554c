"""Native code changes no model, and NumPy has the last word."""

import sys
import warnings

import attrs
import numpy as np
import pytest

from tests.growth.tables import random_table, splits
from treefold import (
    DataWarning,
    StrategyError,
    c45,
    cart,
    depth,
    fit,
    gradient_boosting,
    random_forest,
)
from treefold._native.kernel import forced
from treefold._parallel.threads import Threads
from treefold.criteria import (
    FeatureCost,
    NewtonGain,
    chi_square,
    entropy,
    gain_ratio,
    gini,
    impurity,
    poisson_deviance,
    split_score,
    variance,
)
from treefold.growth.planning import plan_for
from treefold.stopping import MaxDepth

KINDS = ["real", 7, "abcd", "real", "abcdefghijklmnop"]


@pytest.fixture(autouse=True)
def compiled():
    with forced(compiled=True):
        yield


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (cart(criterion=gini), 2),
        (cart(criterion=entropy, missing="blend"), 3),
        (cart(criterion=gain_ratio, missing="blend", categories="one_hot"), 5),
        (cart(criterion=chi_square, min_leaf=5), 3),
        (cart(criterion=FeatureCost(0.5 * gini + entropy, {"x0": 2, "x2": 3})), 2),
        (cart(criterion=variance, bins=40), 0),
        (cart(criterion=poisson_deviance), 0),
        (c45(), 3),
    ],
    ids=str,
)
def test_native_and_numpy_scores_grow_one_tree(learner, classes, monkeypatch):
    data = random_table(1, 3000, KINDS, classes, 0.1, "real")
    data, learner = attrs.evolve(data, y=abs(data.y)), attrs.evolve(learner, stop=MaxDepth(6))
    monkeypatch.setattr("treefold.growth.planning._ALWAYS", 10**6)
    assert plan_for(learner, data, Threads()).options.formulas[0]
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        native = fit(learner, data)
    monkeypatch.setattr("treefold.growth.planning._prepared", lambda *_: False)
    assert not plan_for(learner, data, Threads()).options.formulas.any()
    assert fit(learner, data) == native


def two_faced(children):
    """Stand-in arrays get another answer than real ones."""
    apart = abs(children[0, 1] / children[0, 0].clip(1) - children[1, 1] / children[1, 0].clip(1))
    return apart if type(children) is np.ndarray else 1 / (1 + apart)


@pytest.mark.parametrize(
    "recipe",
    [
        lambda **own: cart(criterion=split_score(two_faced, **own), stop=MaxDepth(3)),
        lambda **own: random_forest(cart(criterion=split_score(two_faced, **own)), trees=2),
        lambda **own: gradient_boosting(
            rounds=3, criterion=split_score(two_faced, task="boosting", **own)
        ),
    ],
)
def test_if_numpy_disagrees_the_trees_are_grown_again(recipe):
    data = random_table(2, 300, ["real", 5], 2)
    with pytest.warns(DataWarning, match="two_faced.*native=False"):
        model = fit(recipe(), data)
    assert model == fit(recipe(native=False), data)


@pytest.mark.parametrize("score", [np.nan, np.inf])
def test_a_native_score_that_means_nothing_is_refused(score):
    @split_score
    def culprit(children, *, rows):
        return np.where(rows[0] == 17, score, 1.0)

    with pytest.raises(StrategyError, match=f"culprit gave {score}"):
        fit(cart(criterion=culprit), random_table(1, 200, ["real"], 2))


def test_a_closure_is_read_afresh_at_each_fit():
    data, power = random_table(3, 500, KINDS, 3), [2.0]
    criterion = impurity(lambda c: 1 - ((c / c.sum(axis=0)) ** power[0]).sum(axis=0))
    first = fit(cart(criterion=criterion), data)
    power[0] = 5.0
    assert (
        splits(first) == splits(fit(cart(), data)) != splits(fit(cart(criterion=criterion), data))
    )


@pytest.mark.parametrize("rows", [1000, 20_000])
@pytest.mark.parametrize("criterion", [None, NewtonGain(l2=3)])
def test_a_level_of_boosting_takes_at_most_100_calls(rows, criterion):
    data = random_table(1, rows, [*KINDS, "real", "real", 30], 2)
    learner = gradient_boosting(rounds=100, criterion=criterion, categories="subsets")
    levels = sum(map(depth, fit(learner, data).trees))
    calls = []
    sys.setprofile(lambda frame, event, _: event in ("call", "c_call") and calls.append(event))
    try:
        fit(learner, data, threads=2)
    finally:
        sys.setprofile(None)
    assert len(calls) <= 100 * levels
