"""The rows at each node, and the sums that the engine takes over them.

A *tally* is the vector (rows, weight, statistic 0, statistic 1, …) of some set of rows.
"""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets

ROWS, WEIGHT = 0, 1

NO_KEY = -1
NO_LABELS: Ints = np.zeros(0, np.int32)
NO_WEIGHTS: Floats = np.zeros(0)


class Entries(NamedTuple):
    """(row, weight) pairs grouped by node. A row divided among branches is in several nodes."""

    rows: Ints  # uint32 positions in the data
    weights: Floats  # empty where the terms already hold them, as in boosting
    starts: Ints  # where each node's entries start, then where the last one's end

    @classmethod
    def of(cls, *nodes: tuple[Ints, Floats]) -> "Entries":
        rows, weights = map(np.concatenate, zip(*nodes, strict=True))
        sizes = np.array([len(node_rows) for node_rows, _ in nodes])
        return cls(rows.astype(np.uint32, copy=False), weights, offsets(sizes))

    @property
    def sizes(self) -> Ints:
        return self.starts[1:] - self.starts[:-1]

    def at(self, node: int) -> tuple[Ints, Floats]:
        span = slice(self.starts[node], self.starts[node + 1])
        return self.rows[span], self.weights[span]


class Terms(NamedTuple):
    """What each entry adds to a tally.

    With `labels`, an entry has one value, its weight, which goes to its own class. Without, its
    values are a whole tally.
    """

    values: Floats  # (entry, value), or (row, value) if `by_row`
    labels: Ints  # int32
    by_row: bool
    width: int  # of a tally


NO_TERMS = Terms(np.zeros((0, 0)), NO_LABELS, False, 0)


class Plane(NamedTuple):
    """Where in a tally of four are the sums that tell a branch, if two are enough."""

    mass: int  # what a branch weighs
    rise: int  # with `run`, the two sums
    run: int
    prior: float = 0.0  # categories are ordered by rise / (mass + prior)


class Slots(NamedTuple):
    """(node, feature) pairs to search."""

    node: Ints
    feature: Ints

    def take(self, slots: Ints | slice) -> "Slots":
        return Slots(self.node[slots], self.feature[slots])


class Groups(NamedTuple):
    """Each slot's rows, tallied in groups that no candidate divides.

    A group is a run of values, a bin or a category. Every kind of search ends in this form:

        feature values   1  1  2  5  5  7  ?  ?
        groups          [0   ][1][2   ][3] missing
        cuts                  0  1     2
    """

    slots: Slots
    first: Ints  # each slot's first group
    sizes: Ints  # and how many it has
    tallies: Floats  # (group, tally)
    keys: Ints  # what the search needs to know each group again: entries, a bin, a code
    known: Floats  # (slot, tally): its groups together
    missing: Floats  # (slot, tally): its rows with no value

    @classmethod
    def room_for(cls, slots: Slots, tallies: Floats, keys: Ints) -> "Groups":
        """Buffers for a kernel to fill."""
        first, sizes = np.empty((2, len(slots.node)), np.int64)
        known, missing = np.zeros((2, len(slots.node), tallies.shape[1]))
        return cls(slots, first, sizes, tallies, keys, known, missing)

    def take(self, slots: Ints | slice) -> "Groups":
        return self._replace(
            slots=self.slots.take(slots),
            first=self.first[slots],
            sizes=self.sizes[slots],
            known=self.known[slots],
            missing=self.missing[slots],
        )
