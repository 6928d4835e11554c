"""What the two exact searches share: each slot's entries in a list, sorted by value."""

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, kernel
from treefold._parallel.threads import Threads
from treefold.growth.batches import batches
from treefold.growth.class_runs import class_runs
from treefold.growth.entries import Groups, Slots
from treefold.growth.gathering import ABSENT, FRESH, INDEX
from treefold.growth.search import Frontier, Search, Shortcut
from treefold.growth.sieve.guided import guided_groups

_SHARE = 20_000  # values worth another thread's while


@attrs.frozen(eq=False)
class ListSearch(Search):
    """A group for each distinct value. No scan reads the values themselves."""

    def numeric_groups(self, frontier: Frontier, slots: Slots, skip: Shortcut | None) -> Groups:
        if not len(frontier.terms.labels):
            return super().numeric_groups(frontier, slots, skip)
        if skip and skip.guide:
            return guided_groups(self.source(frontier, slots), frontier, slots, skip)
        edges = skip or Shortcut(len(frontier.entries.rows), 0.0)
        return class_runs(self.source(frontier, slots), frontier, slots, edges)

    def gap(
        self, frontier: Frontier, features: Ints, before: Ints, after: Ints
    ) -> tuple[Floats, Floats]:
        rows, matrix = frontier.entries.rows, self.cells.matrix
        return matrix[features, rows[before >> 32]], matrix[features, rows[before & INDEX]]


def sorted_lists(x: Floats, features: Ints, threads: Threads) -> Ints:
    """(feature, item) lists of all the rows, each with one spare item at its end."""
    lists = np.zeros((len(features), x.shape[1] + 1), np.uint32)

    def sort(part: slice) -> None:
        for feature, items in zip(features[part], lists[part], strict=True):
            _flag(x[feature], _ascending(x[feature]), items)

    threads.map(sort, batches(np.full(len(features), x.shape[1]), _SHARE))
    return lists


def _ascending(values: Floats) -> Ints:
    absent = np.isnan(values)
    if not absent.any():
        return values.argsort()
    known = (~absent).nonzero()[0]  # NaN would put NumPy's sort on its slow path
    return np.concatenate([known[values[known].argsort()], absent.nonzero()[0]])


@kernel
def _flag(values: Floats, ascending: Ints, items: Ints) -> None:
    previous = np.nan
    for position in range(len(values)):
        value = values[at(ascending[position])]
        flags = FRESH * (value != previous) | ABSENT * (value != value)
        items[position], previous = ascending[position] | flags, value
