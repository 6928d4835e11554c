"""A causal forest's confidence intervals, by the bootstrap of little bags.

Trees of one little bag share a half of the rows. So the variance between bags, less what chance
among their trees explains, is the variance over half-samples, which estimates the forest's own.
"""

import math
from numbers import Real
from statistics import NormalDist
from typing import Any

import numpy as np
from toolz import groupby

from treefold import DataError, Dataset, Forest, StrategyError, Table, out_of_bag
from treefold.estimators import Floats, LittleBag, predict_estimates
from treefold.methods.effect import effect_of

_FEWEST = 5  # little bags


def effect_intervals(
    forest: Forest[Any], training: Dataset[Any], table: Table, level: float = 0.95
) -> Floats:
    """(row, 2): the low and high ends of a confidence interval for each row's effect.

    The forest must be from `causal_forest`, and `training` the data that it was grown on.

    >>> from treefold import causal_forest, dataset, fit
    >>> from treefold.targets import Effect
    >>> age, noise = np.random.default_rng(0).normal(size=(2, 200))
    >>> table = {"age": age, "mailed": [0, 1] * 100, "spent": [0, 3] * 100 + noise}
    >>> data = dataset(table, Effect("spent", "mailed"))
    >>> ((low, high),) = effect_intervals(fit(causal_forest(trees=40), data), data, {"age": [0]})
    >>> bool(1 < low < 3 < high < 5)
    True
    """
    if not (isinstance(level, Real) and 0 < level < 1):
        raise StrategyError(f"level must be above 0 and below 1, such as 0.95, not {level!r}.")
    effect, bags = effect_of(forest), _little_bags(forest)
    out_of_bag(bags[0], training)  # which refuses other rows
    estimates = predict_estimates(forest, table).T
    (w, y, ww, _), centre = estimates, effect.predictions(estimates)
    # How far each tree's moments would move the forest's effect, to first order.
    slopes = np.array([2 * centre * w - y, -w, -centre, np.ones_like(w)]) / (ww - w * w)
    between, within = np.zeros((2, len(centre)))
    for bag in bags:
        pulls = [((predict_estimates(t, table).T - estimates) * slopes).sum(0) for t in bag.trees]
        between += np.mean(pulls, axis=0) ** 2 / (len(bags) - 1)
        within += np.var(pulls, axis=0, ddof=1) / len(pulls) / len(bags)
    # The last term is the chance in which trees were grown.
    variance = _above_zero(between - within, np.maximum(between, within) * (2 / len(bags)) ** 0.5)
    margin = NormalDist().inv_cdf((1 + level) / 2) * np.sqrt(variance + between / len(bags))
    return np.column_stack([centre - margin, centre + margin])


def _little_bags(forest: Forest[Any]) -> list[Forest[Any]]:
    """Those of two or more trees, each as a forest."""
    pairs = zip(forest.trees, forest.bags, strict=False) if isinstance(forest, Forest) else ()
    little = [(tree, bag) for tree, bag in pairs if isinstance(bag, LittleBag)]
    is_whole = little and len(little) == len(forest.trees)
    if not is_whole or little[0][0].root.summary.rows >= little[0][1].draws:
        raise DataError(
            f"{forest!r} is not a forest of honest trees in little bags, so it has no intervals. "
            "Fit causal_forest()."
        )
    groups = [own for own in groupby(lambda pair: pair[1].half, little).values() if own[1:]]
    if len(groups) < _FEWEST:
        raise DataError(
            f"{forest!r} has {len(groups)} little bags, and intervals need {_FEWEST} or more. Fit "
            "causal_forest(trees=200)."
        )
    return [Forest(tuple(t for t, _ in own), bags=tuple(b for _, b in own)) for own in groups]


def _above_zero(estimate: Floats, error: Floats) -> Floats:
    """The mean of a variance, given a normal estimate that may be negative, under a flat prior."""
    z = np.divide(estimate, error, out=np.zeros_like(error), where=error > 0).clip(-30)
    tail = np.array([math.erfc(-own / math.sqrt(2)) for own in z.tolist()])
    return np.asarray(error * (z + np.exp(-z * z / 2) * math.sqrt(2 / math.pi) / tail))
