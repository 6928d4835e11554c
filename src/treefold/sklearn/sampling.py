"""The samples of scikit-learn's forests, in which a row's weight is its chance of being drawn."""

from collections.abc import Iterable
from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._basics.chance import branched, key_of, uniform
from treefold.data.dataset import Dataset
from treefold.ensembles.bags import checksum, times_drawn
from treefold.model.ensembles import Bag, ListedBag

_WEIGHTED_LOTS = 2**45  # a branch of a tree's key that nothing else uses


@attrs.frozen(eq=False, repr=False)
class Sampling:
    """A `sampler` for `Bagging`.

    Attributes:
        weights: Of all the rows. The forest is given those that weigh anything.
        draws: The size of a sample.
        bootstrap: If not, rows are drawn evenly with no repeats, and keep their weights.
        balanced: Whether the classes are then made to weigh the same in each sample.
    """

    weights: Floats
    draws: int
    bootstrap: bool
    balanced: bool

    @property
    def rows(self) -> int:
        """How many can be drawn."""
        return int(np.count_nonzero(self.weights))

    @property
    def is_even(self) -> bool:
        """Whether each of those has the same chance."""
        return not self.bootstrap or bool(np.ptp(self.weights[self.weights > 0]) == 0)

    @property
    def total(self) -> float:
        """What a sample weighs; without bootstrap, on average."""
        return self.draws * (1.0 if self.bootstrap else float(self.weights.sum()) / self.rows)

    def times(self, seed: int) -> Ints:
        """How often each of all the rows is drawn for a tree."""
        kept, times = self.weights > 0, np.zeros(len(self.weights), np.intp)
        if self.is_even:
            times[kept] = times_drawn(seed, self.draws, self.rows, bootstrap=self.bootstrap)
            return times
        lots = uniform(branched(branched(key_of(seed), _WEIGHTED_LOTS), np.arange(self.draws)))
        ends = self.weights[kept].cumsum()
        rows = ends[:-1].searchsorted(np.sort(lots) * ends[-1], side="right")
        times[kept] = np.bincount(rows, minlength=len(ends))
        return times

    def bags(self, data: Dataset[Any], seeds: Iterable[int]) -> tuple[Bag, ...]:
        """The record of these trees' bootstrap samples, for `out_of_bag`."""
        kept = self.weights > 0
        mark = checksum(data[kept])
        if self.is_even:
            return tuple(Bag(seed, self.draws, mark) for seed in seeds)
        return tuple(ListedBag.of(seed, self.times(seed)[kept], mark) for seed in seeds)

    def __call__(self, data: Dataset[Any], seed: int) -> Floats:
        times = self.times(seed)[self.weights > 0].astype(np.float64)
        if not self.balanced:
            return times
        weights = balanced(data.y, times)
        return weights * (self.draws / float(weights.sum()))  # so that `total` holds


def balanced(y: Array, weights: Floats) -> Floats:
    """The weights, times the factors that would make each target's classes weigh the same."""
    scaled = weights.copy()
    for codes in np.atleast_2d(y.T).astype(np.intp):
        totals = np.bincount(codes, weights)
        scaled *= totals[totals > 0].mean() / np.where(totals > 0, totals, 1)[codes]
    return scaled
