"""Weights for classes, and a warning when the rows' weights are too small for a setting."""

from collections.abc import Mapping

import numpy as np

from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.schema import Label, Value
from treefold.errors import StrategyError

_SMALL_MEAN = 0.5  # weights of a higher mean are on the scale of row counts
_LARGE_SHARE = 0.02  # of the whole weight; a limit below it leaves room to learn


def balanced_weights(data: Dataset[Value]) -> dict[Label, float]:
    """The factor for each class that makes them all weigh the same, and keeps the total."""
    if not data.classes:
        raise StrategyError(
            f"'balanced' weighs classes, but target {data.schema.target!r} is a number. Leave it "
            "out, or read the data with task='classification'."
        )
    totals = np.bincount(data.y, data.weights, len(data.classes))
    even = totals.sum() / np.count_nonzero(totals)
    factors = even / np.where(totals > 0, totals, even)
    return dict(zip(data.classes, factors.tolist(), strict=True))


def has_small_weights(data: Dataset[Value]) -> bool:
    return bool(data.weights.sum() < _SMALL_MEAN * len(data))


def warn_of_scale(
    data: Dataset[Value],
    total: float,
    *,
    for_counts: Mapping[str, float],
    stated: Mapping[str, float],
) -> None:
    """Warn of limits that are large beside `total` because the weights are small.

    A limit `for_counts` suits weights of about 1 unless it was set below 1. One that the user
    `stated` in weight is taken as meant, until it leaves no room for any split.
    """
    harmful = [name for name, limit in for_counts.items() if limit >= max(1, _LARGE_SHARE * total)]
    harmful += [name for name, limit in {**for_counts, **stated}.items() if 2 * limit > total]
    if harmful and has_small_weights(data):
        warn(
            f"The rows' weights average {data.weights.sum() / len(data):.2g}, which is small "
            f"beside {' and '.join(dict.fromkeys(harmful))}, so the model will learn little or "
            "nothing. Divide the weights by their mean, or set limits on their scale."
        )
