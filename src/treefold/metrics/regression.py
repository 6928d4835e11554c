"""Metrics on predicted numbers."""

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats
from treefold.errors import DataError
from treefold.metrics.inputs import numbers, require_rows, row_weights
from treefold.metrics.undefined import undefined


def rmse(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The root of the mean squared error.

    >>> rmse([1, 2], [4, 5])
    3.0
    """
    _, errors, weight = _read(actual, predicted, weights)
    return _root_mean_square(errors, weight)


def mae(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The mean absolute error.

    >>> mae([1, 2], [2, 5])
    2.0
    """
    _, errors, weight = _read(actual, predicted, weights)
    return float(np.average(abs(errors), weights=weight))


def r2(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The share of the variance that is explained.

    If the actual values are all alike it warns, and is 1 for exact predictions and else 0.

    >>> r2([0, 4], [1, 3])
    0.75
    """
    truth, errors, weight = _read(actual, predicted, weights)
    if len(truth) < 2:
        raise DataError("r2 needs at least two rows. Use more rows, fewer folds, or rmse.")
    shifted = truth - truth[weight.argmax()]  # so that a constant has no spread at all
    spread = _root_mean_square(shifted - np.average(shifted, weights=weight), weight)
    error = _root_mean_square(errors, weight)
    if not spread:
        undefined(f"r2 is undefined, as the actual values are alike. It counts as {error == 0:d}.")
        return float(error == 0)
    return 1 - (error / spread) * (error / spread)


def _root_mean_square(values: Floats, weights: Floats) -> float:
    scale = 2.0 ** (np.frexp(abs(values).max())[1] - 1)  # keeps the squares within range
    return float(scale * np.sqrt(np.average((values / scale) ** 2, weights=weights)))


def _read(
    actual: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None
) -> tuple[Floats, Floats, Floats]:
    truth, guess = numbers("actual", actual), numbers("predicted", predicted)
    require_rows(actual=truth, predicted=guess)
    return truth, guess - truth, row_weights(weights, truth)
