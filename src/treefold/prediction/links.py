"""From a boosted model's scores to its predictions."""

from typing import assert_never

import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.schema import Value
from treefold.errors import FormatError
from treefold.model.ensembles import Boosted, Link, Model


def linked(model: Boosted[Value], scores: Floats) -> Floats:
    """(row, score) sums as (row, class) probabilities, or as (row, output) numbers."""
    if not model.outputs:
        return apply_link(model.link, scores)
    links = (link for _, link in model.outputs)
    return np.column_stack(list(map(apply_link, links, scores.T)))


def require_one_output(model: Model[Value], verb: str) -> None:
    """Refuse a model with several outputs, on behalf of what can handle only one."""
    if isinstance(model, Boosted) and model.outputs:
        names = list(dict(model.outputs))
        raise FormatError(
            f"{verb} takes a model of one output, and this one has {names}. Give it each in turn, "
            f"as treefold.losses.one_output(model, {names[0]!r})."
        )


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
