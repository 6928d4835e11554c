"""Kernels that add entries into tallies: by node and by branch."""

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._native.kernel import at, inline, kernel, signed
from treefold._native.vectors import add_four
from treefold.growth.entries import ROWS, WEIGHT, Entries, Terms


def node_tallies(entries: Entries, terms: Terms) -> Floats:
    """(node, tally)."""
    tallies = np.zeros((len(entries.starts) - 1, terms.width))
    _tally_nodes(entries.rows, entries.starts, *terms[:3], tallies)
    return tallies


def branch_tallies(
    entries: Entries, terms: Terms, nodes: Ints, taken: Ints, branches: Ints
) -> Floats:
    """(branch, tally) for the splits of `nodes`, end to end. `taken` is -1 for no branch."""
    first = offsets(branches)
    tallies = np.zeros((first[-1], terms.width))
    _tally_branches(entries.rows, entries.starts, *terms[:3], nodes, taken, first, tallies)
    return tallies


@inline
def add_term(tallies: Floats, target: int, values: Floats, labels: Ints, source: int) -> None:
    to, term = at(target), at(source)
    if values.shape[1] == 4:
        add_four(tallies, target, values, source)
    elif len(labels):
        tallies[to, ROWS] += 1.0
        tallies[to, WEIGHT] += values[term, 0]
        tallies[to, at(2 + labels[term])] += values[term, 0]
    else:
        for part in range(values.shape[1]):
            tallies[to, at(part)] += values[term, at(part)]


@kernel
def _tally_nodes(
    rows: Ints, starts: Ints, values: Floats, labels: Ints, by_row: bool, tallies: Floats
) -> None:
    for node in range(len(tallies)):
        for entry in range(starts[node], starts[node + 1]):
            add_term(tallies, node, values, labels, signed(rows[at(entry)]) if by_row else entry)


@kernel
def _tally_branches(
    rows: Ints, starts: Ints, values: Floats, labels: Ints, by_row: bool,
    nodes: Ints, taken: Ints, first: Ints, tallies: Floats,
) -> None:  # fmt: skip
    position = 0
    for split in range(len(nodes)):
        for entry in range(starts[nodes[split]], starts[nodes[split] + 1]):
            branch = taken[at(position)]
            if branch >= 0:
                source = signed(rows[at(entry)]) if by_row else entry
                add_term(tallies, first[split] + branch, values, labels, source)
            position += 1
