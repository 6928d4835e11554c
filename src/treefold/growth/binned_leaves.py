"""The leaf of each training row, found from its bins: far less to read than its values."""

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._native.kernel import at, kernel, signed
from treefold._parallel.threads import Threads
from treefold.growth.histogram import HistogramSearch
from treefold.growth.routing import branch_of, kernel_rules, list_codes
from treefold.model.flat import Flat

_LANES = 64  # rows that step together, so that their loads overlap
_SHARE = 20_000  # rows worth another thread's while


def binned_leaves(search: HistogramSearch, flat: Flat, threads: Threads) -> Ints:
    """Positions in a binary tree that was grown on all the rows, so that no bin straddles a cut."""
    assert search.by_row is not None
    rules, codes = search.in_cell_units(flat.rules), search.by_row
    tables = offsets(np.where(rules.branches > 0, search.cells.widths[rules.feature] + 1, 0))
    steps = np.empty((len(flat), 4), np.int32)
    seconds = np.zeros(tables[-1] + search.cells.widths.max(initial=0) + 1, np.uint8)
    _tabulate(*kernel_rules(search.cells, rules)[2:], flat.first_child, tables, steps, seconds)
    steps[:, 1] -= search.bins.first[steps[:, 0]]
    leaves = np.zeros(len(codes), np.uint32)
    size = max(-(-len(codes) // threads.count), _SHARE)

    def walk(start: int) -> None:
        _walk(steps, seconds, flat.depth, codes[start : start + size], leaves[start : start + size])

    threads.map(walk, range(0, len(codes), size))
    return leaves


@kernel
def _tabulate(
    feature: Ints, threshold: Floats, missing: Ints,
    listed: Ints, codes: Ints, code_branch: Ints, table: Ints,
    first_child: Ints, tables: Ints, steps: Ints, seconds: Ints,
) -> None:  # fmt: skip
    """A step is a feature, where its table of branches starts, and a first child.

    A leaf is its own first child, and reads the zeros that follow the last table.
    """
    for node in range(len(steps)):
        size = tables[node + 1] - tables[node]
        steps[node, 0] = feature[node] if size else 0
        steps[node, 1] = tables[node] if size else tables[-1]
        steps[node, 2] = first_child[node] if size else node
        list_codes(table, codes, code_branch, listed[node], listed[node + 1], True)
        for code in range(size):
            branch = branch_of(code, size - 1, threshold[node], signed(missing[node]), table)
            seconds[tables[node] + code] = branch
        list_codes(table, codes, code_branch, listed[node], listed[node + 1], False)


@kernel
def _walk(steps: Ints, seconds: Ints, depth: int, codes: Array, nodes: Ints) -> None:
    for first in range(0, len(nodes), _LANES):
        for _ in range(depth):
            for row in range(at(first), at(min(first + _LANES, len(nodes)))):
                node = nodes[row]
                code = codes[row, at(steps[node, 0])]
                nodes[row] = steps[node, 2] + seconds[at(steps[node, 1] + code)]
