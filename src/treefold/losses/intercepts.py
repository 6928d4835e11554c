"""The scores that boosting starts from, where a loss leaves that to its link."""

from typing import assert_never

import numpy as np

from treefold._basics.arrays import Floats
from treefold.model.ensembles import Link

_LEAST_MEAN = 1e-15  # keeps the first score finite where a class or a count is absent
_HALVINGS = 45  # of the range of the offsets, in the search for a logistic intercept


def intercept_beside(link: Link, mean: float, offsets: Floats, weights: Floats) -> float:
    """The constant to add to the offsets, so that the mean prediction is `mean`."""
    alone = float(score_of_mean(link, np.array([mean]))[0])
    if link == "identity":
        return alone - float(np.average(offsets, weights=weights))
    if link == "log":
        top = offsets.max()
        return float(alone - top - np.log(np.average(np.exp(offsets - top), weights=weights)))
    low, high = alone - offsets.max(), alone - offsets.min()
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        chance = np.average((1 + np.tanh((offsets + middle) / 2)) / 2, weights=weights)
        low, high = (middle, high) if chance < mean else (low, middle)
    return float(low)


def score_of_mean(link: Link, mean: Floats) -> Floats:
    """The scores that predict the mean of `y`."""
    logarithm = np.log(np.maximum(mean, _LEAST_MEAN))
    match link:
        case "identity":
            return mean
        case "log":
            return np.log(mean) if mean.all() else logarithm
        case "logit":
            return logarithm - np.log(np.maximum(1 - mean, _LEAST_MEAN))
        case "softmax":
            centred: Floats = logarithm - logarithm.mean()
            return centred
        case _:
            assert_never(link)
