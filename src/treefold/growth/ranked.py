"""Exact search for nodes that draw few of the features: sort just those, afresh at each node."""

from typing import Self

import attrs
import numpy as np

from treefold._basics.arrays import Ints, offsets
from treefold._native.kernel import at, kernel, signed
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.growth.entries import Slots
from treefold.growth.gathering import ABSENT, FRESH, INDEX, Source
from treefold.growth.listed import ListSearch, sorted_lists
from treefold.growth.search import Frontier, category_codes, plain_cells

MOST_ROWS = 2**21 - 1
"""A sort key holds a slot, a rank and an entry in 21 bits each."""

_BITS = 21


@attrs.frozen(eq=False)
class RankedSearch(ListSearch):
    """Tries the cuts that `PresortedSearch` does, and keeps nothing from level to level."""

    ranks: Ints  # uint32 (feature, row): equal for equal values, and MOST_ROWS for none

    @classmethod
    def of(cls, data: Dataset[Label], threads: Threads) -> Self:
        cells, ranks = plain_cells(data), np.empty(data.x.shape, np.uint32)
        features = (cells.widths == 0).nonzero()[0]
        _rank(sorted_lists(data.x, features, threads), features, ranks)
        return cls(cells, category_codes(data, cells.widths), ranks)

    def source(self, frontier: Frontier, slots: Slots) -> Source:
        entries = frontier.entries
        places = offsets(entries.sizes[slots.node] * (self.cells.widths[slots.feature] == 0))
        keys, items = np.empty(places[-1], np.int64), np.empty(places[-1] + 1, np.uint32)
        by_feature = slots.feature.astype(np.uint16).argsort(kind="stable")
        _pack(self.ranks, entries.rows, entries.starts, slots, by_feature, places, keys)
        keys.sort()
        _unpack(keys, entries.starts, slots, places, items)
        return Source(self.codes, self.cells.widths, items, places)


@kernel
def _rank(lists: Ints, features: Ints, ranks: Ints) -> None:
    for index in range(len(lists)):
        rank, own = 0, ranks[features[index]]
        for position in range(len(own)):
            item = signed(lists[index, at(position)])
            own[at(item & INDEX)] = MOST_ROWS if item & ABSENT else rank + (item >> 31) - 1
            rank += item >> 31


@kernel
def _pack(
    ranks: Ints, rows: Ints, starts: Ints, slots: Slots, by_feature: Ints, places: Ints, keys: Ints
) -> None:
    """Slots are taken feature by feature, so that a feature's ranks stay in cache."""
    for slot in by_feature:
        column, own = ranks[slots.feature[slot]], rows[starts[slots.node[slot]] :]
        packed = keys[places[slot] : places[slot + 1]]
        for entry in range(len(packed)):
            packed[at(entry)] = (slot << _BITS | signed(column[own[at(entry)]])) << _BITS | entry


@kernel
def _unpack(keys: Ints, starts: Ints, slots: Slots, places: Ints, items: Ints) -> None:
    for slot in range(len(slots.node)):
        first, own = starts[slots.node[slot]], keys[places[slot] : places[slot + 1]]
        listed, previous = items[places[slot] :], -1
        for position in range(len(own)):
            key = signed(own[at(position)])
            rank = key >> _BITS & MOST_ROWS
            flags = FRESH * (rank != previous) | ABSENT * (rank == MOST_ROWS)
            listed[at(position)], previous = first + (key & MOST_ROWS) | flags, rank
