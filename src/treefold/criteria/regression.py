"""The built-in criteria for numbers. Each is written as a user would write it."""

import math
from collections.abc import Sequence
from typing import overload

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold.criteria.arithmetic import divide, xlog2
from treefold.criteria.decorators import cut_score, impurity, split_score
from treefold.criteria.deviations import ROUNDING, deviation_drops, medians
from treefold.criteria.rows import Rows, predicts_target, statistics
from treefold.errors import DataError


@impurity(task="regression", concave=True, by_mean=True)
def variance(sums: Array) -> object:
    """The weighted variance, from (Σw, Σwd, Σwd²). Its gain is the drop in mean squared error.

    >>> variance([2, 4, 10])  # of 1 and 3
    1.0
    """
    mean, mean_square = sums[1:] / sums[0]
    return np.maximum(mean_square - mean * mean, 0.0)


@impurity(task="regression")
def sample_variance(sums: Array) -> object:
    """The variance over n − 1 that courses teach, and 0 for one row. Its gain can be negative.

    >>> sample_variance([2, 4, 10])  # of 1 and 3
    2.0
    """
    return variance.formula(sums) * divide(sums[0], (sums[0] - 1) * (sums[0] > 1 + 1e-9))


@split_score
def mean_shift(children: Array, *, parent: Array, weights: Array) -> object:
    """How far the branches' mean statistics lie from their parent's: the mean squared distance.

    On weight × some number for each row, it is that number's drop in variance. So it grows a tree
    on any residuals or pseudo-outcomes that an estimator gives as its statistics.

    >>> from treefold import dataset, gain
    >>> from treefold.criteria import split_score
    >>> shift = split_score(mean_shift.formula, statistics=lambda rows: [rows.weight * rows.target])
    >>> gain(shift, dataset({"x": [1, 2], "y": [1.0, 3.0]}), "x").score
    1.0
    """
    whole = weights.sum(axis=0)
    gaps = children / weights[:, None] - parent / whole
    return (weights * (gaps * gaps).sum(axis=1)).sum(axis=0) / whole


def _rate(sums: Floats) -> Floats:
    rate: Floats = sums[1] / sums[0]
    return rate


@statistics(order=_rate)
def _poisson_sums(rows: Rows) -> object:
    if (y := rows.target).min() < 0:
        raise DataError(
            f"Poisson deviance needs targets of 0 or more, not {y.min()}. Use variance."
        )
    return rows.weight * [np.ones_like(y), y, xlog2(y)]


@impurity(task="regression", concave=True, statistics=_poisson_sums)
def poisson_deviance(sums: Array) -> object:
    """The mean Poisson deviance of counts about their mean μ, 2 × mean(y ln(y / μ)).

    >>> poisson_deviance([2, 4, 4])  # of 2 and 2, as (Σw, Σwy, Σwy log₂ y)
    0.0
    """
    return np.maximum(sums[2] / sums[0] - xlog2(sums[1] / sums[0]), 0.0) * (2 * math.log(2))


def weighted_quantile(values: Floats, weights: Floats, level: float) -> float:
    """The value with `level` of the weight below it; midway, if that falls between two."""
    order = values.argsort()
    below = weights[order].cumsum()
    near = level * below[-1] * np.array([1 - 1e-12, 1 + 1e-12])
    low, high = values[order[np.minimum(below.searchsorted(near), len(values) - 1)]]
    return float(low + (high - low) / 2)


@overload
def median(rows: Rows) -> float: ...
@overload
def median(rows: Rows, starts: Ints) -> Floats: ...
@predicts_target
def median(rows: Rows, starts: Ints | None = None) -> float | Floats:
    """The weighted median of the target, as a `leaf_value`; with `starts`, that of each run.

    >>> from treefold import cart, dataset, fit
    >>> fit(cart(leaf_value=median), dataset({"x": [0, 0, 0], "y": [1.0, 2.0, 9.0]})).root
    Leaf(2.0)
    """
    if starts is None:
        return weighted_quantile(rows.target, rows.weight, 0.5)
    return medians(rows.target, rows.weight, starts)


def _deviation_drop(branches: Sequence[Rows]) -> float:
    def deviation(y: Floats, weight: Floats) -> float:
        return float((weight * abs(y - weighted_quantile(y, weight, 0.5))).sum())

    ys, weights = [rows.target for rows in branches], [rows.weight for rows in branches]
    before = deviation(np.concatenate(ys), whole := np.concatenate(weights))
    drop = before - sum(map(deviation, ys, weights))
    return drop / float(whole.sum()) if drop > ROUNDING * before else 0.0


@cut_score(task="regression", leaf_value=median, partition=_deviation_drop)
def absolute_error(rows: Rows, starts: Ints) -> Floats:
    """The drop in mean absolute deviation from the median. Leaves predict the median.

    >>> from treefold import dataset, gain
    >>> gain(absolute_error, dataset({"x": [1, 2, 3, 4], "y": [0.0, 0.0, 6.0, 6.0]}), "x").score
    3.0
    """
    return deviation_drops(rows.target, rows.weight, starts)
