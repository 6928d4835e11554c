"""Honest trees (Athey and Imbens, 2016): no row has a say in both the splits and the leaves."""

from typing import Any, overload

import attrs
import numpy as np

from treefold import Bagging, DataError, Learner, StrategyError
from treefold.criteria import Rows
from treefold.estimators import Floats, Refitting


@attrs.frozen
class Halves:
    """Deals each row, with all its weight, to the splits or to the leaves.

    An estimator's labels, such as the arms of a trial, are dealt evenly.
    """

    share: float = 0.5

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.share, float) and 0 < self.share < 1):
            raise StrategyError(f"share must be above 0 and below 1, not {self.share!r}.")

    def __call__(self, rows: Rows, seed: int) -> Floats:
        if len(rows) < 2:
            raise DataError("An honest tree needs two or more rows in its sample. Give more rows.")
        size, estimator = len(rows), rows.schema.estimator
        count = min(max(int(self.share * size), 1), size - 1)
        lots, splits = np.random.default_rng(seed).random(size), np.empty(size, bool)
        if estimator is not None and estimator.categorical:
            lots += rows.outcomes[estimator.columns.index(estimator.categorical[0])]
        splits[lots.argsort()] = np.arange(1, size + 1) * count % size < count
        return np.asarray(rows.weight * [splits, ~splits])


@overload
def honest(learner: Bagging, *, share: float = 0.5, seed: int = 0) -> Bagging: ...  # type: ignore[overload-overlap]
@overload
def honest(learner: Learner, *, share: float = 0.5, seed: int = 0) -> Refitting: ...
def honest(learner: Any, *, share: float = 0.5, seed: int = 0) -> Refitting | Bagging:
    """A learner whose splits come from a random `share` of the rows, and its leaves from the rest.

    The search cannot then bias the leaves' values. In a forest, each tree divides its own sample.
    A leaf that gets too few rows for an estimate takes its parent's.

    >>> from treefold import cart, fit, load_sample
    >>> fit(honest(cart()), load_sample("iris")).root.summary.rows
    75
    """
    if isinstance(learner, Bagging):
        return attrs.evolve(learner, learner=honest(learner.learner, share=share, seed=seed))
    return Refitting(learner, Halves(share), seed=seed)
