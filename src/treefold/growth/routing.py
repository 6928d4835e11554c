"""Sending each entry of a level down its branch."""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._native.kernel import at, inline, kernel, signed
from treefold._parallel.threads import Threads
from treefold.growth.batches import joined, shares
from treefold.growth.entries import Entries
from treefold.model.flat import BLEND, Rules

HEAVIEST = -2
"""As `Rules.missing`: no row here was missing, so the branch is settled once weights are known."""

_SHARE = 60_000  # entries worth another thread's while


class Cells(NamedTuple):
    """The features as a search holds them: the values themselves, or their bins."""

    matrix: Array  # (feature, row)
    widths: Ints  # the number of codes of each feature; 0 for plain numbers
    missing: Floats  # each feature's mark for a missing cell: NaN, or its width


class Routing(NamedTuple):
    """The entries of a level's children, and where each of the parents' entries went."""

    entries: Entries
    parents: Ints
    branches: Ints
    moved: Ints  # uint32 new entries, in the order of the parents' entries; empty if not tracked
    copies: Ints  # where each old entry's new ones start in `moved`; empty if each has just one


def branches_taken(cells: Cells, entries: Entries, nodes: Ints, rules: Rules) -> Ints:
    """The branch of each entry of `nodes`, end to end; negative where it is to be blended."""
    taken = np.empty(entries.sizes[nodes].sum(), np.int32)
    _find_branches(*kernel_rules(cells, rules), entries.rows, entries.starts, nodes, taken)
    return taken


def route(
    cells: Cells, entries: Entries, nodes: Ints, rules: Rules, threads: Threads, *, track: bool
) -> Routing:
    """Divide the entries of `nodes` by their `rules`, whose thresholds are in the cells' units."""
    if (rules.branches == 2).all() and BLEND not in rules.missing:
        return _route_pairs(cells, entries, nodes, rules, threads, track)
    taken = branches_taken(cells, entries, nodes, rules)
    first = offsets(rules.branches)
    sizes, parts = np.zeros(first[-1], np.int64), np.zeros(first[-1])
    source = (entries.weights, entries.starts, nodes, taken, first)
    _count_branches(*source, sizes, parts)
    starts = offsets(sizes)
    rows, moved = np.empty((2, starts[-1]), np.uint32)
    weights = np.empty(len(rows) if len(entries.weights) else 0)
    copies = np.empty(len(taken) + 1, np.int64)
    _deal(entries.rows, *source, parts, starts[:-1].copy(), rows, weights, moved, copies)
    return Routing(Entries(rows, weights, starts), nodes, rules.branches, moved, copies)


def _route_pairs(
    cells: Cells, entries: Entries, nodes: Ints, rules: Rules, threads: Threads, track: bool
) -> Routing:
    """The common case in one pass: a parent's two children share a stretch of its own length."""
    sizes = entries.sizes[nodes]
    starts = offsets(sizes).repeat(2)[1:]
    total = starts[-1]
    rows, moved = np.empty(total, np.uint32), np.empty(total if track else 0, np.uint32)
    routed = Entries(rows, np.empty(total if len(entries.weights) else 0), starts)

    def halve(part: slice) -> None:
        splits, seconds = (nodes, part.start, part.stop), np.empty(512, np.uint8)
        _halve(*kernel_rules(cells, rules), *entries, *splits, *routed, moved, seconds)

    threads.map(halve, joined(shares(sizes, _SHARE), threads.count))
    return Routing(routed, nodes, rules.branches, moved, nodes[:0])


def kernel_rules(
    cells: Cells, rules: Rules
) -> tuple[Array, Floats, Ints, Floats, Ints, Ints, Ints, Ints, Ints]:
    """The rules as the kernels take them, with a table from code to branch to work in."""
    table = np.full(cells.widths.max() + 1 if np.isnan(rules.threshold).any() else 1, -1, np.int32)
    missing = np.where(rules.missing == HEAVIEST, 0, rules.missing)
    listed = (offsets(rules.listed), rules.codes, rules.code_branch)
    return cells.matrix, cells.missing, rules.feature, rules.threshold, missing, *listed, table


@inline
def list_codes(table: Ints, codes: Ints, branch: Ints, start: int, end: int, on: bool) -> None:
    for listed in range(start, end):
        table[codes[listed]] = branch[listed] if on else -1


@inline
def branch_of(cell: float, mark: float, threshold: float, missing: int, table: Ints) -> int:
    absent = (cell != cell) | (cell == mark)
    if threshold == threshold:
        return signed(cell > threshold) + absent * (missing - signed(cell > threshold))
    branch = signed(table[at(0 if absent else cell)])
    return missing if absent | (branch < 0) else branch


@kernel
def _find_branches(
    matrix: Array, marks: Floats, feature: Ints, threshold: Floats, missing: Ints,
    listed: Ints, codes: Ints, code_branch: Ints, table: Ints,
    rows: Ints, starts: Ints, nodes: Ints, taken: Ints,
) -> None:  # fmt: skip
    position = 0
    for split in range(len(nodes)):
        column, mark = matrix[feature[split]], marks[feature[split]]
        cut, otherwise = threshold[split], signed(missing[split])
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], True)
        for entry in range(starts[nodes[split]], starts[nodes[split] + 1]):
            taken[at(position)] = branch_of(column[rows[at(entry)]], mark, cut, otherwise, table)
            position += 1
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], False)


@kernel
def _halve(
    matrix: Array, marks: Floats, feature: Ints, threshold: Floats, missing: Ints,
    listed: Ints, codes: Ints, code_branch: Ints, table: Ints,
    rows: Ints, weights: Floats, starts: Ints, nodes: Ints, first_split: int, last_split: int,
    new_rows: Ints, new_weights: Floats, new_starts: Ints, moved: Ints, seconds: Ints,
) -> None:  # fmt: skip
    """The first child fills the stretch from its front and the second from its back.

    Branches are found a few hundred at a time first, so that slow loads overlap.
    """
    for split in range(first_split, last_split):
        column, mark = matrix[feature[split]], marks[feature[split]]
        cut, otherwise = threshold[split], signed(missing[split])
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], True)
        front, back = new_starts[2 * split], new_starts[2 * split + 2] - 1
        shift = front - starts[nodes[split]]
        for first in range(starts[nodes[split]], starts[nodes[split] + 1], len(seconds)):
            own = rows[first : min(first + len(seconds), starts[nodes[split] + 1])]
            for step in range(len(own)):
                seconds[at(step)] = branch_of(column[own[at(step)]], mark, cut, otherwise, table)
            for step in range(len(own)):
                second, entry = signed(seconds[at(step)]), first + step
                place = at(front + second * (back - front))
                new_rows[place] = own[at(step)]
                if len(weights):
                    new_weights[place] = weights[at(entry)]
                if len(moved):
                    moved[at(entry + shift)] = place
                front += 1 - second
                back -= second
        new_starts[2 * split + 1] = front
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], False)


@kernel
def _count_branches(
    weights: Floats,
    starts: Ints,
    nodes: Ints,
    taken: Ints,
    first: Ints,
    sizes: Ints,
    shares: Floats,
) -> None:
    """Each child's number of entries, and its share of the weight that took a branch."""
    position = 0
    for split in range(len(nodes)):
        blended, total = 0, 0.0
        for entry in range(starts[nodes[split]], starts[nodes[split] + 1]):
            if taken[position] < 0:
                blended += 1
            else:
                weight = weights[entry] if len(weights) else 1.0
                sizes[first[split] + taken[position]] += 1
                shares[first[split] + taken[position]] += weight
                total += weight
            position += 1
        for child in range(first[split], first[split + 1]):
            if sizes[child]:
                sizes[child] += blended
                shares[child] = max(shares[child] / total, 1e-300)


@kernel
def _deal(
    rows: Ints, weights: Floats, starts: Ints, nodes: Ints, taken: Ints, first: Ints,
    shares: Floats, cursor: Ints, new_rows: Ints, new_weights: Floats, moved: Ints, copies: Ints,
) -> None:  # fmt: skip
    position = made = 0
    for split in range(len(nodes)):
        for entry in range(starts[nodes[split]], starts[nodes[split] + 1]):
            copies[position] = made
            blended = taken[position] < 0
            own = first[split] + taken[position]
            for child in range(
                first[split] if blended else own, first[split + 1] if blended else own + 1
            ):
                if shares[child] > 0 or not blended:
                    new_rows[cursor[child]] = rows[entry]
                    if len(weights):
                        new_weights[cursor[child]] = weights[entry] * (
                            shares[child] if blended else 1.0
                        )
                    moved[made] = cursor[child]
                    cursor[child] += 1
                    made += 1
            position += 1
    copies[position] = made
