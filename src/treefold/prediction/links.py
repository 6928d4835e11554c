"""From a boosted model's scores to its predictions."""

from typing import assert_never

import numpy as np

from treefold._basics.arrays import Floats
from treefold.model.ensembles import Link


def apply_link(link: Link, scores: Floats) -> Floats:
    """(row, score) sums as (row, class) probabilities, or as (row, 1) numbers."""
    match link:
        case "identity":
            return scores
        case "log":
            with np.errstate(over="ignore"):
                return np.exp(scores)
        case "logit":
            # Each class has its own quotient: 1 - p would round a small probability to zero.
            with np.errstate(over="ignore"):
                against: Floats = np.exp(np.hstack([scores, -scores]))
            return 1 / (1 + against)
        case "softmax":
            odds = np.exp(scores - scores.max(axis=1, keepdims=True))
            shares: Floats = odds / odds.sum(axis=1, keepdims=True)
            return shares
        case _:
            assert_never(link)
