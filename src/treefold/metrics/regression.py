"""Metrics on predicted numbers. Of (row, target) arrays, each is the mean over the targets."""

from collections.abc import Callable
from typing import SupportsFloat

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_number
from treefold.errors import DataError
from treefold.metrics.inputs import numbers, require_rows, row_weights
from treefold.metrics.undefined import undefined


def rmse(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The root of the mean squared error.

    >>> rmse([1, 2], [4, 5])
    3.0
    """
    return _mean_of(lambda _, e, w: _root_mean_square(e, w), actual, predicted, weights)


def mae(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The mean absolute error.

    >>> mae([1, 2], [2, 5])
    2.0
    """
    return _mean_of(lambda _, e, w: np.average(abs(e), weights=w), actual, predicted, weights)


def r2(actual: ArrayLike, predicted: ArrayLike, *, weights: ArrayLike | None = None) -> float:
    """The share of the variance that is explained.

    If the actual values are all alike it warns, and is 1 for exact predictions and else 0.

    >>> r2([0, 4], [1, 3])
    0.75
    """
    return _mean_of(_explained, actual, predicted, weights)


def pinball_loss(
    actual: ArrayLike,
    predicted: ArrayLike,
    *,
    levels: ArrayLike = 0.5,
    weights: ArrayLike | None = None,
) -> float:
    """The mean error of quantiles: `level` times any shortfall, and 1 − `level` times any excess.

    `predicted` is (row, level), as from `predict_quantiles`, or (row,) for one level.

    >>> pinball_loss([0, 8], [4, 4], levels=0.75)
    2.0
    """
    truth, wanted = numbers("actual", actual), quantile_levels(levels)
    require_rows(actual=truth, predicted=(guess := numbers("predicted", predicted, ndim=(1, 2))))
    gaps = truth[:, None] - guess.reshape(len(truth), -1)
    if gaps.shape[1] != len(wanted):
        raise DataError(
            f"predicted has {gaps.shape[1]} columns, but levels is {wanted.tolist()}. Give the "
            "level of each column."
        )
    losses = (gaps * (wanted - (gaps < 0))).mean(axis=1)
    return float(np.average(losses, weights=row_weights(weights, truth)))


def quantile_levels(levels: ArrayLike) -> Floats:
    """One level or several, as an array."""
    given = np.atleast_1d(np.asarray(levels, object))
    if not given.size or not all(is_number(level, 0, 1) for level in given):
        raise DataError(f"levels must be from 0 to 1, such as [0.05, 0.95], not {levels!r:.60}.")
    return given.astype(np.float64)


def _explained(truth: Floats, errors: Floats, weight: Floats) -> float:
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


def _mean_of(
    figure: Callable[[Floats, Floats, Floats], SupportsFloat],
    actual: ArrayLike,
    predicted: ArrayLike,
    weights: ArrayLike | None,
) -> float:
    """The mean, over the targets, of a figure of each one's values, errors and weights."""
    truth = numbers("actual", actual, ndim=(1, 2))
    guess = numbers("predicted", predicted, ndim=(1, truth.ndim))
    require_rows(actual=truth, predicted=guess)
    if truth.shape != guess.shape:
        raise DataError(
            f"actual has shape {truth.shape}, but predicted has {guess.shape}. Give each target's "
            "predictions, or use a metric that is made for this kind of target, such as mean_risk."
        )
    weight, each = row_weights(weights, truth), np.atleast_2d(truth.T, (guess - truth).T)
    return float(np.mean([float(figure(*own, weight)) for own in zip(*each, strict=True)]))
