"""Sending each entry of a level down its branch."""

from functools import partial
from typing import Any

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets, spans
from treefold._native.kernel import inline, kernel, kernel_of_fixed_types, signed
from treefold._parallel.threads import Threads
from treefold.criteria.layout import ROWS
from treefold.data.stored import SPARSE, Stored, cell_at, first_from
from treefold.growth.columns import ABSENT, FRESH, INDEX, UNTIED, Columns, code_at
from treefold.growth.entries import NO_NUMBERS, Entries, Terms, add_terms
from treefold.growth.plan import Plan
from treefold.growth.splits import HEAVIEST, Found

_SHARE = 25_000  # entries, or items of lists, that are worth another thread's while
_LIGHTEST = np.finfo(np.float64).tiny  # so that no part of a row weighs 0
_NO_TABLES = np.zeros((1, 0), np.int32)


def branches_taken(columns: Columns, entries: Entries, found: Found) -> Ints:
    """The branch of each entry of each split's node, end to end; -1 where it is to be blended."""
    taken = np.empty(entries.sizes[found.splits["node"]].sum(), np.int32)
    table = np.full(columns.info["width"][found.splits["feature"]].max(initial=0) + 1, -1, np.int32)
    find_branches(columns, found.splits, found.listed, entries.rows, entries.starts, table, taken)
    return taken


def branch_tallies(plan: Plan, entries: Entries, terms: Terms, found: Found) -> tuple[Floats, Ints]:
    """(branch, tally) for the branches that have rows, end to end, and how many each split has."""
    positions, owner, taken = _routed(plan.columns, entries, found)
    first = offsets(found.splits["branches"])
    tallies = np.zeros((first[-1], plan.objective.layout.width))
    add_terms(terms, positions, np.where(taken < 0, -1, first[owner] + taken), tallies)
    filled = tallies[:, ROWS] > 0
    return tallies[filled], np.add.reduceat(filled, first[:-1], dtype=np.int64)


def dealt(columns: Columns, entries: Entries, found: Found) -> Entries:
    """The children's entries, under any splits. A blended row goes to each child that has rows."""
    positions, owner, taken = _routed(columns, entries, found)
    first, known = offsets(found.splits["branches"]), taken >= 0
    child, weights = first[owner] + taken, entries.weights[positions]
    if not known.all():
        placed = np.bincount(child[known], weights[known], first[-1])
        filled = np.bincount(child[known], minlength=first[-1]).nonzero()[0]
        own = filled.searchsorted(first)
        copies = np.diff(own)[owner[~known]]
        into, source = (
            filled[spans(own[owner[~known]], copies)],
            (~known).nonzero()[0].repeat(copies),
        )
        share = placed[into] / np.add.reduceat(placed, first[:-1])[owner[source]]
        child = np.concatenate([child[known], into])
        weights = np.concatenate([weights[known], np.maximum(weights[source] * share, _LIGHTEST)])
        positions = np.concatenate([positions[known], positions[source]])
    order = child.astype(np.min_scalar_type(first[-1])).argsort(kind="stable")
    starts = offsets(np.bincount(child, minlength=first[-1]))
    return Entries(entries.rows[positions[order]], weights[order], starts)


def halved(plan: Plan, entries: Entries, found: Found) -> tuple[Entries, Ints]:
    """`dealt`, in one pass, for found splits with two branches; and where each entry went."""
    splits, size = found.splits, entries.rows.size
    rows, moved = np.empty(size, np.uint32), np.empty(size, np.int32)
    weights = np.empty(size) if entries.weights.size else NO_NUMBERS
    starts = np.empty(2 * splits.size + 1, np.int64)
    parts = min(plan.threads.count, splits.size, size // _SHARE) if size >= 2 * _SHARE else 1
    tables = np.empty((parts, plan.most_categories), np.int32) if found.listed.size else _NO_TABLES
    work = partial(
        halve, plan.columns, found, entries, (rows, weights, starts), tables, moved, parts
    )
    plan.threads.map(work, range(parts)) if parts > 1 else work(0)
    return Entries(rows[: starts[-1]], weights[: starts[-1]], starts), moved


def halve_each_list(
    lists: Ints, parents: Entries, found: Found, moved: Ints, children: Entries, threads: Threads
) -> None:
    """Make the parents' sorted lists into the children's. A copy would double a tree's memory."""
    size = children.rows.size
    step = -(-len(lists) // max(min(threads.count, len(lists) * size // _SHARE), 1))

    def some(first: int) -> None:
        own, spare = lists[first : first + step], np.empty(size, np.uint32)
        halve_lists(own, found.splits, parents.starts, moved, children.starts, spare)

    threads.map(some, range(0, len(lists), step))


def _routed(columns: Columns, entries: Entries, found: Found) -> tuple[Ints, Ints, Ints]:
    """For each entry of each split's node: its position, its split and its branch."""
    nodes = found.splits["node"]
    sizes = entries.sizes[nodes]
    owner = np.arange(len(nodes)).repeat(sizes)
    return spans(entries.starts[nodes], sizes), owner, branches_taken(columns, entries, found)


@inline
def _route(
    columns: Columns, split: Any, listed: Ints, rows: Ints, table: Ints, taken: Ints
) -> None:
    """A category that is not listed goes as a missing value does. `table` is -1, and left so."""
    column, low, code = columns.info[split["feature"]], split["low"], split["code"]
    start, shift, width = column["start"], column["shift"], column["width"]
    missing = 0 if split["missing"] == HEAVIEST else split["missing"]
    if low != low:
        own = listed[split["start"] : split["start"] + split["listed"]]
        for place in range(len(own)):
            table[own[place, 0]] = own[place, 1]
        table[width] = missing
        for step in range(len(rows)):
            branch = table[code_at(columns.codes, start, shift, rows[step])]
            taken[step] = missing if branch < 0 else branch
        for place in range(len(own)):
            table[own[place, 0]] = table[width] = -1
    elif columns.x.places[split["feature"]]["kind"] == SPARSE:
        _route_sparse(columns.x, split["feature"], low, missing, rows, taken)
    elif code >= 0:
        for step in range(len(rows)):
            cell = code_at(columns.codes, start, shift, rows[step])
            taken[step] = (cell > code) + (cell == width) * (missing - 1)
    else:
        for step in range(len(rows)):
            value = cell_at(columns.x, split["feature"], rows[step])
            taken[step] = signed(value > low) + (value != value) * missing


@inline
def _route_sparse(
    x: Stored, feature: int, low: float, missing: int, rows: Ints, taken: Ints
) -> None:
    """A node's rows nearly always ascend, so the column is searched only once a cell is passed."""
    start, end = x.places[feature]["start"], x.places[feature]["end"]
    cell, first, last = start, signed(0), signed(-1)  # the rows for which `cell` is the next
    for step in range(len(rows)):
        row = signed(rows[step])
        if not first <= row <= last:
            cell = first_from(x.rows, start, end, row)
            first, last = row, signed(x.rows[cell]) if cell < end else signed(x.size)
        value = x.doubles[cell] if row == last else 0.0
        taken[step] = signed(value > low) + (value != value) * missing


@kernel
def find_branches(
    columns: Columns,
    splits: Array,
    listed: Ints,
    rows: Ints,
    starts: Ints,
    table: Ints,
    taken: Ints,
) -> None:
    done = 0
    for split in splits:
        own = rows[starts[split["node"]] : starts[split["node"] + 1]]
        _route(columns, split, listed, own, table, taken[done:])
        done += len(own)


@kernel_of_fixed_types
def halve(
    columns: Columns, found: Found, parents: Entries, children: tuple[Ints, Floats, Ints],
    tables: Ints, moved: Ints, parts: int, part: int,
) -> None:  # fmt: skip
    """`moved` first holds each entry's branch, so that the slow loads of cells overlap."""
    (new_rows, new_weights, new_starts), table = children, tables[min(part, len(tables) - 1)]
    share, end = len(parents.rows) // parts + 1, 0
    new_starts[0] = 0
    for index in range(len(found.splits)):
        split = found.splits[index]
        start, stop = parents.starts[split["node"]], parents.starts[split["node"] + 1]
        lower, upper, end = end, end + signed(found.sums[index, ROWS]), end + stop - start
        if not part * share <= (start + stop) >> 1 < (part + 1) * share:
            continue
        new_starts[2 * index + 1], new_starts[2 * index + 2] = upper, end
        rows, weights, places = parents.rows[start:stop], parents.weights[start:stop], moved[start:]
        _route(columns, split, found.listed, rows, table, places)
        for step in range(len(rows)):
            second = signed(places[step])
            place = places[step] = lower + ((upper - lower) & -second)
            new_rows[place] = rows[step]
            lower, upper = lower + 1 - second, upper + second
        for step in range(len(weights)):
            new_weights[places[step]] = weights[step]


@kernel
def halve_lists(
    lists: Ints, splits: Array, starts: Ints, moved: Ints, new_starts: Ints, new_items: Ints
) -> None:
    """An item's flags are owed to both children, until each gets its next item."""
    for which in range(len(lists)):
        own = lists[which]
        for index in range(len(splits)):
            items = own[starts[splits[index]["node"]] : starts[splits[index]["node"] + 1]]
            lower, middle = new_starts[2 * index], new_starts[2 * index + 1]
            upper, owed_lower, owed_upper = middle, 0, 0
            if own[-1] & UNTIED:  # every item is FRESH, and none is ABSENT
                for step in range(len(items)):
                    entry = signed(moved[signed(items[step]) - FRESH])
                    first = (entry - middle) >> 63
                    new_items[lower & first | upper & ~first] = entry + FRESH
                    lower, upper = lower - first, upper + 1 + first
                continue
            for step in range(len(items)):
                item = signed(items[step])
                entry = signed(moved[item & INDEX])
                first = (entry - middle) >> 63  # all ones for the first child, or none
                owed_lower, owed_upper = owed_lower | item, owed_upper | item
                flags = (owed_lower & first | owed_upper & ~first) & (FRESH | ABSENT)
                new_items[lower & first | upper & ~first] = entry | flags
                owed_lower, owed_upper = owed_lower & ~first, owed_upper & first
                lower, upper = lower - first, upper + 1 + first
        for step in range(len(new_items)):
            own[step] = new_items[step]
        own[len(new_items)] |= FRESH
