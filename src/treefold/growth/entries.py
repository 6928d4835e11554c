"""The rows at each node, and what each adds to a tally.

A *tally* is the vector (rows, weight, statistic 0, statistic 1, …) of some rows, padded with zeros
to a multiple of four.
"""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._native.kernel import kernel
from treefold._native.vectors import add_to, load
from treefold.criteria.layout import WEIGHT

NO_LABELS: Ints = np.zeros(0, np.int32)
NO_NUMBERS: Floats = np.zeros(0)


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
    """Each entry's own tally, and its class if the statistics are class weights.

    With more than two classes the values are just (1, weight, 0, 0), and the label says which
    class gets the weight.
    """

    values: Floats
    labels: Ints  # int32


NO_ENTRIES = Entries(np.zeros(0, np.uint32), NO_NUMBERS, np.zeros(1, np.int64))
NO_TERMS = Terms(np.zeros((0, 4)), NO_LABELS)


@kernel
def add_terms(terms: Terms, entries: Ints, owners: Ints, tallies: Floats) -> None:
    """Add each of `entries` to the tally of its owner. One of -1 is left out."""
    values, labels = terms
    for position in range(len(entries)):
        entry, owner = entries[position], owners[position]
        if owner >= 0:
            for part in range(0, values.shape[1], 4):
                add_to(tallies, owner, part, load(values, entry, part))
            if values.shape[1] < tallies.shape[1]:
                tallies[owner, 2 + labels[entry]] += values[entry, WEIGHT]
