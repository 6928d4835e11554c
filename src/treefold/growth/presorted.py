"""Exact search: sort each numeric feature once, then keep it sorted within every node."""

from typing import Self

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets
from treefold._native.kernel import at, inline, kernel, signed
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.growth.batches import joined, shares
from treefold.growth.entries import Slots
from treefold.growth.gathering import ABSENT, FRESH, INDEX, Source
from treefold.growth.listed import ListSearch, sorted_lists
from treefold.growth.routing import Routing
from treefold.growth.search import Frontier, category_codes, plain_cells

_SHARE = 100_000  # items worth another thread's while


@attrs.frozen(eq=False)
class PresortedSearch(ListSearch):
    """Tries every cut between two distinct values more than `min_gap` apart."""

    min_gap: float
    features: Ints  # the numeric ones, ascending
    order: Ints  # uint32 (numeric feature, item), with one spare item at the end
    untied: Bools  # of each of them: whether every row has a value, and a value of its own
    places: Ints  # where each open node's items start

    @classmethod
    def of(cls, data: Dataset[Label], min_gap: float) -> Self:
        """Not sorted yet, so that a lone tree need not hold the root's lists to its end."""
        cells = plain_cells(data)
        codes, features = category_codes(data, cells.widths), (cells.widths == 0).nonzero()[0]
        unsorted = np.zeros((0, 0), np.uint32), np.zeros(0, bool)
        return cls(cells, codes, min_gap, features, *unsorted, np.zeros(1, np.int64))

    def shared(self, threads: Threads) -> Self:
        if self.order.shape[1]:
            return self
        order = sorted_lists(self.cells.matrix, self.features, threads)
        untied = (order[:, :-1].min(axis=1) >= FRESH) & (order[:, -2] < FRESH + ABSENT)
        return attrs.evolve(self, order=order, untied=untied)

    @property
    def tracks_entries(self) -> bool:
        return len(self.features) > 0

    def source(self, frontier: Frontier, slots: Slots) -> Source:
        if not len(self.features):
            return super().source(frontier, slots)
        lists = np.zeros(len(self.codes), np.int64)
        lists[self.features] = np.arange(len(self.order)) * self.order.shape[1]
        places = lists[slots.feature] + self.places[slots.node]
        return Source(self.codes, self.cells.widths, self.order.ravel(), places)

    def at_roots(self, frontier: Frontier, threads: Threads) -> Self:
        """Each root keeps the items of its own rows: a split whose second child is dropped."""
        entries, count = frontier.entries, self.codes.shape[1]
        whole = self.shared(threads)
        if len(frontier.features) < len(self.codes):
            used = np.isin(self.features, frontier.features, assume_unique=True)
            features, order, untied = whole.features[used], whole.order[used], whole.untied[used]
            whole = attrs.evolve(self, features=features, order=order, untied=untied)
        if len(entries.starts) == 2 and len(entries.rows) == count:
            return whole._spaced(frontier)
        roots = np.arange(len(entries.starts) - 1)
        moved = np.full((len(roots), count), INDEX, np.uint32)
        moved[roots.repeat(entries.sizes), entries.rows] = np.arange(len(entries.rows))
        places = _places(frontier)
        parents = [
            0 * roots,
            0 * roots + count,
            roots * count,
            entries.starts[1:],
            places,
            0 * roots - 1,
        ]
        return whole._halved(frontier, np.stack(parents, axis=1), moved.ravel(), places, threads)

    def below(
        self, above: Frontier, routing: Routing, frontier: Frontier, threads: Threads
    ) -> Self:
        if not len(self.features):
            return self
        sizes = above.entries.sizes[routing.parents]
        shifts = offsets(sizes)[:-1] - above.entries.starts[routing.parents]
        sizes *= self.places[routing.parents] >= 0  # a pure node split by hand has no items
        sources, places = (self.places[routing.parents], sizes, shifts), _places(frontier)
        if len(routing.copies):
            return self._dealt(frontier, np.stack(sources, axis=1), routing, places, threads)
        targets = frontier.entries.starts[1::2], places[::2], places[1::2]
        parents = np.stack([*sources, *targets], axis=1)
        return self._halved(frontier, parents, routing.moved, places, threads)

    def _halved(
        self, frontier: Frontier, parents: Ints, moved: Ints, places: Ints, threads: Threads
    ) -> Self:
        order = self._room(frontier)
        threads.map(
            lambda part: _halve(self.order[part], self.untied[part], parents, moved, order[part]),
            self._shares(threads),
        )
        return attrs.evolve(self, order=order, places=places)._spaced(frontier)

    def _dealt(
        self, frontier: Frontier, parents: Ints, routing: Routing, places: Ints, threads: Threads
    ) -> Self:
        order = self._room(frontier)
        child_of = np.arange(len(places), dtype=np.int32).repeat(frontier.entries.sizes)

        def deal(part: slice) -> None:
            cursors = np.empty((len(places), 2), np.int64)
            moves = (routing.moved, routing.copies, child_of, places)
            _deal(self.order[part], parents, *moves, cursors, order[part])

        threads.map(deal, self._shares(threads))
        return attrs.evolve(self, order=order, places=places)._spaced(frontier)

    def _room(self, frontier: Frontier) -> Ints:
        items = frontier.entries.sizes[frontier.open].sum()
        return np.empty((len(self.features), items + 1), np.uint32)

    def _shares(self, threads: Threads) -> list[slice]:
        sizes = np.full(len(self.features), self.order.shape[1])
        return joined(shares(sizes, _SHARE), threads.count)

    def _spaced(self, frontier: Frontier) -> Self:
        """With FRESH only where a value is more than `min_gap` above its node's previous one."""
        if not self.min_gap:
            return self
        order = self.order.copy()
        _flag_gaps(self.cells.matrix, self.features, frontier.entries.rows, self.min_gap, order)
        return attrs.evolve(self, order=order, untied=self.untied & False)


def _places(frontier: Frontier) -> Ints:
    """Where each open node's items will start; -1 for the others."""
    places = np.full(len(frontier.entries.starts) - 1, -1)
    places[frontier.open] = offsets(frontier.entries.sizes[frontier.open])[:-1]
    return places


@kernel
def _flag_gaps(matrix: Floats, features: Ints, rows: Ints, gap: float, order: Ints) -> None:
    for index in range(len(order)):
        column, items, previous = matrix[features[index]], order[index], 0.0
        for position in range(len(items) - 1):
            item = signed(items[position])
            value = column[rows[at(item & INDEX)]]
            items[position] = item & ~FRESH | FRESH * (previous + gap < value)
            previous = value


@inline
def _cursor(place: int, spare: int) -> tuple[int, int]:
    """A dropped child's items all land on the spare one, so that no step needs a test."""
    return (place, 1) if place >= 0 else (spare, 0)


@kernel
def _halve(order: Ints, untied: Bools, parents: Ints, moved: Ints, new_order: Ints) -> None:
    """A row of `parents` is: place, size, shift into `moved`, the second child's first entry, and
    the two children's places. A FRESH flag is owed to each child until it gets its next item."""
    for index in range(len(order)):
        items, new_items = order[index], new_order[index]
        for parent in range(len(parents)):
            place, size, shift = parents[parent, 0], parents[parent, 1], parents[parent, 2]
            middle = parents[parent, 3]
            first, first_step = _cursor(parents[parent, 4], len(new_items) - 1)
            second, second_step = _cursor(parents[parent, 5], len(new_items) - 1)
            if not first_step + second_step:
                continue
            if untied[index]:
                for position in range(place, place + size):
                    entry = signed(moved[at(signed(items[at(position)]) - FRESH + shift)])
                    to_second = (middle - 1 - entry) >> 63  # all ones, or none
                    new_items[at(first ^ (first ^ second) & to_second)] = entry + FRESH
                    first += first_step & ~to_second
                    second += second_step & to_second
                continue
            owed_first = owed_second = 0
            for position in range(place, place + size):
                item = signed(items[at(position)])
                entry = signed(moved[at((item & INDEX) + shift)])
                to_second = (middle - 1 - entry) >> 63
                owed_first |= item
                owed_second |= item
                flags = (owed_first & ~to_second | owed_second & to_second) & (FRESH | ABSENT)
                new_items[at(first ^ (first ^ second) & to_second)] = entry | flags
                owed_first &= to_second
                owed_second &= ~to_second
                first += first_step & ~to_second
                second += second_step & to_second


@kernel
def _deal(
    order: Ints, parents: Ints, moved: Ints, copies: Ints, child_of: Ints, places: Ints,
    cursors: Ints, new_order: Ints,
) -> None:  # fmt: skip
    """Any number of children. `cursors` holds each one's next place and its last item's rank."""
    for index in range(len(order)):
        for child in range(len(places)):
            cursors[child, 0], cursors[child, 1] = places[child], -1
        rank = 0
        for parent in range(len(parents)):
            for position in range(parents[parent, 0], parents[parent, 0] + parents[parent, 1]):
                item = signed(order[index, at(position)])
                rank += item >> 31
                old = (item & INDEX) + parents[parent, 2]
                for copy in range(copies[at(old)], copies[at(old + 1)]):
                    entry = signed(moved[at(copy)])
                    child = child_of[at(entry)]
                    if cursors[at(child), 0] >= 0:
                        flags = item & ABSENT | FRESH * (cursors[at(child), 1] != rank)
                        new_order[index, at(cursors[at(child), 0])] = entry | flags
                        cursors[at(child), 0] += 1
                        cursors[at(child), 1] = rank
