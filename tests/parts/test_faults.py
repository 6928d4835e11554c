"""A faulty part gives a `StrategyError` that names it."""

import traceback

import numpy as np
import pytest

from tests.growth.tables import random_table
from treefold import DataError, StrategyError, cart, dataset, fit, id3, random_forest
from treefold.criteria import (
    FeatureCost,
    GainRatio,
    gini,
    hellinger,
    impurity,
    partition_score,
    poisson_deviance,
    split_score,
    statistics,
    twoing,
    variance,
)
from treefold.stopping import stopping_rule

DATA = random_table(0, 40, ["real", "abc"], 3)

PLACES = {
    "impurity": lambda part: cart(criterion=impurity(part)),
    "split_score": lambda part: cart(criterion=split_score(part)),
    "partition_score": lambda part: cart(criterion=partition_score(part)),
    "in a sum": lambda part: cart(criterion=gini + split_score(part)),
    "in a gain ratio": lambda part: cart(criterion=GainRatio(impurity(part))),
    "in a forest": lambda part: random_forest(cart(criterion=split_score(part)), trees=4),
    "statistics": lambda part: cart(criterion=impurity(gini.formula, statistics=part)),
    "order": lambda part: cart(
        criterion=impurity(
            gini.formula, concave=True, statistics=statistics(order=part)(lambda r: r.class_weights)
        )
    ),
    "stop": lambda part: cart(stop=stopping_rule(part)),
    "leaf_value": lambda part: cart(leaf_value=part),
    "threshold": lambda part: cart(threshold=part),
    "allow": lambda part: cart(allow=part),
    "choose": lambda part: cart(choose=part),
}
everywhere = pytest.mark.parametrize("place", PLACES)


@everywhere
def test_an_exception_keeps_the_users_traceback(place):
    def culprit(*arguments):
        return {}["my own line"]

    with pytest.raises(StrategyError, match="culprit raised KeyError") as caught:
        fit(PLACES[place](culprit), DATA, threads=2)
    assert 'return {}["my own line"]' in "".join(traceback.format_exception(caught.value))


@everywhere
@pytest.mark.parametrize(
    "answer",
    [None, "text", np.zeros((2, 3, 5, 7)), [[1], [1, 2]], np.nan],
    ids=lambda a: str(a)[:6],
)
def test_a_wrong_answer_is_refused(place, answer):
    def culprit(*arguments):
        return answer

    with pytest.raises(StrategyError, match="culprit"):
        fit(PLACES[place](culprit), DATA)


@pytest.mark.parametrize(
    ("place", "shaped_like"),
    [
        ("impurity", lambda counts: counts[0]),
        ("split_score", lambda children: children[0, 0]),
        ("statistics", lambda rows: rows.class_weights),
        ("order", lambda sums: sums[0]),
        ("threshold", lambda low, high: low),
        ("allow", lambda candidates, min_leaf: candidates.rows[0]),
        ("choose", lambda offers: offers.score),
    ],
)
def test_nan_in_the_right_shape_is_refused(place, shaped_like):
    def culprit(*arguments):
        return shaped_like(*arguments) * np.nan

    with pytest.raises(StrategyError, match="culprit"):
        fit(PLACES[place](culprit), DATA)


def test_nan_shows_the_statistics_and_points_to_the_helpers():
    @impurity
    def naive_entropy(counts):
        shares = counts / counts.sum(axis=0)
        return -(shares * np.log2(shares)).sum(axis=0)

    with pytest.raises(StrategyError, match=r"naive_entropy gave nan.*\[\[1.0, 0.0\].*xlog2"):
        fit(cart(criterion=naive_entropy), dataset({"x": [1, 2]}, ["a", "b"]))


@pytest.mark.parametrize(
    "criterion",
    [
        impurity(lambda counts: 1 - ((counts / counts.sum(axis=0)) ** 2).sum()),
        impurity(lambda counts: 1 - ((counts / counts.sum()) ** 2).sum(axis=0)),
        impurity(lambda counts: 1 - counts.max() / counts.sum(axis=0)),
        split_score(lambda children: abs(children[0] - children[1]).sum(axis=0) / children.sum()),
    ],
)
@pytest.mark.parametrize(
    "recipe",
    [
        cart,
        id3,
        lambda **own: cart(bins=8, **own),
        lambda **own: random_forest(cart(**own), trees=3),
    ],
)
def test_a_forgotten_axis_is_found(criterion, recipe):
    with pytest.raises(StrategyError, match="axis="):
        fit(recipe(criterion=criterion), DATA)


def test_a_criterion_cannot_change_the_engines_sums():
    @impurity
    def in_place(counts):
        counts /= counts.sum(axis=0)
        return 1 - counts.max(axis=0)

    with pytest.raises(StrategyError, match=r"in_place.*read-only"):
        fit(cart(criterion=in_place), DATA)


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (cart(criterion=variance), "variance is for regression"),
        (cart(criterion=hellinger), "for 2 classes.*has 3"),
        (id3(criterion=twoing), "twoing.*two branches"),
        (cart(threshold=lambda low, high: high), "low <= cut < high"),
        (cart(leaf_value=lambda rows: "z"), "one of"),
        (cart(stop=stopping_rule(lambda node: node.depth)), "True or False"),
    ],
)
def test_a_part_that_does_not_suit_is_refused(learner, message):
    with pytest.raises(StrategyError, match=message):
        fit(learner, DATA)


def test_data_that_does_not_suit_a_part_is_refused():
    with pytest.raises(DataError, match="colour"):
        fit(cart(criterion=FeatureCost(gini, {"colour": 2})), DATA)
    with pytest.raises(DataError, match=r"extra=\['group'\]"):
        fit(cart(leaf_value=lambda rows: rows.extra["group"]), DATA)
    with pytest.raises(DataError, match="0 or more, not -1"):
        fit(cart(criterion=poisson_deviance), dataset({"x": [1, 2]}, [-1.0, 1.0]))
