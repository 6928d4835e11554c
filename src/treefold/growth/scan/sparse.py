"""The feeder of a sparse table, which tallies a slot's cells and gives the rest of the node to 0.

It finds the cells in one of two ways, whichever reads fewer:

    by feature   go through the feature's cells, and keep those whose rows are at the node
    by row       go through the node's rows, keep the cells of the features drawn, and sort them

It fills a block and returns. The scan then proposes, scores and picks as for any table.
"""

from typing import Any, NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import inline, kernel_of_fixed_types, signed
from treefold._native.vectors import load, plus, prefetch, store, unless, zeros
from treefold.criteria.layout import WEIGHT
from treefold.data.stored import first_from
from treefold.growth.columns import Columns
from treefold.growth.nonzeros import Nonzeros
from treefold.growth.scan.arrays import Block, Job, Options, Task
from treefold.growth.scan.feeding import cut_at_random
from treefold.growth.scan.proposing import count_candidates
from treefold.growth.scan.sorting import sort_packed
from treefold.growth.splits import UNSPLIT, Found

_LOW = 2**32 - 1
_SORTING = 8  # what sorting a cell costs, in cells read
_SPECK = 1e-13  # of the sums that a difference came from: no more than their rounding

PLACE = np.dtype(
    [
        ("index", "i8"),  # of the node being fed
        ("next", "i8"),  # rank, or place among the node's sorted cells; -1 before it is begun
        ("cells", "i8"),  # how many of those there are; -1 if it is fed by feature
        ("side", "i8"),  # the row of `packed` that they are in
        ("marked", "i8"),  # the row of `drawn` whose features are marked
        ("stamp", "i8"),  # marks below this are stale, so that none is ever rubbed out
        ("draw", "i8"),  # the stamp of the marked features
    ],
    align=True,
)


class Room(NamedTuple):
    """One thread's buffers."""

    place: Array
    entries: Ints  # by row: the stamp plus its step at the node
    marks: Ints  # (feature, [stamp, rank, what its codes are raised by in the sort])
    packed: Ints  # two rows to sort in
    found: Ints  # (cell, [feature << 32 | code, entry]) of a node
    run: Ints  # one slot's (code << 32 | entry)

    @classmethod
    def of(cls, cells: Nonzeros) -> "Room":
        """Pages that are never written cost nothing."""
        rows, size = len(cells.row_starts) - 1, len(cells.by_row)
        return cls(
            np.ones(1, PLACE),
            np.zeros(rows, np.int32),
            np.zeros((len(cells.zero), 3), np.int64),
            np.empty((2, size), np.int64),
            np.empty((size, 2), np.int64),
            np.empty(rows + 1, np.int64),
        )


@kernel_of_fixed_types
def feed_nonzeros(
    columns: Columns, cells: Nonzeros, options: Options, job: Job, task: Task, block: Block,
    room: Room, found: Found,
) -> int:  # fmt: skip
    """Fill the block with the task's next slots that have candidates, and say how many."""
    place, lanes, (_, end_node, _, end_rank) = room.place[0], job.lanes[-1] + 1, task
    slots = groups = candidates = 0
    while place["index"] < end_node and candidates < block.target and groups < 4 * block.target:
        index = place["index"]
        node, drawn = job.nodes[index], job.drawn[min(index, len(job.drawn) - 1)]
        if place["next"] < 0:
            _begin(columns, cells, job, task, block, room)
        if place["next"] >= (end_rank if place["cells"] < 0 else place["cells"]):
            place["index"], place["next"] = index + 1, -1
            place["stamp"] += job.starts[node + 1] - job.starts[node]
            continue
        if place["cells"] < 0:
            rank, count = (
                place["next"],
                _by_feature(cells, drawn, job.terms, job.starts[node], room),
            )
        else:
            rank, count = _by_row(room)
        slot, result = block.slots[slots], index * lanes + job.lanes[rank]
        split = found.splits[result]
        # One side of any cut has only these cells, so too few of them allow none.
        if count < options.min_rows or split["bar"] == np.inf:
            continue
        slot["node"], slot["feature"], slot["result"] = node, drawn[rank], result
        slot["group"], slot["candidate"], slot["listed"] = groups, candidates, 0
        _tally(columns, cells.zero[drawn[rank]], job, block, slot, room.run, count)
        count = count_candidates(options, slot, 0)
        if count:
            slot["candidates"], split["feature"] = count, max(split["feature"], UNSPLIT)
            slots, candidates, groups = slots + 1, candidates + count, groups + slot["groups"] + 1
    block.cursor[0]["slots"] = slots
    return slots


@inline
def _begin(
    columns: Columns, cells: Nonzeros, job: Job, task: Task, block: Block, room: Room
) -> None:
    """The way is chosen for all of the node's features, so that threads can change no sum."""
    place, (_, _, first_rank, end_rank) = room.place[0], task
    node, own = job.nodes[place["index"]], min(place["index"], len(job.drawn) - 1)
    start, end, stamp = job.starts[node], job.starts[node + 1], place["stamp"]
    share, total = len(job.lanes) / len(cells.zero), len(cells.by_row)
    by_row = (end - start) * total / columns.x.size * (1 + _SORTING * share)
    if share * total + len(job.lanes) < by_row:
        place["cells"], place["next"] = -1, first_rank
        for entry in range(start, end):
            room.entries[job.rows[entry]] = stamp + entry - start
        return
    if place["marked"] != own:
        place["marked"], place["draw"], raised = own, stamp, signed(0)
        for rank in range(first_rank, end_rank):
            feature = job.drawn[own, rank]
            if feature >= 0:
                room.marks[feature, 0], room.marks[feature, 1] = stamp, rank
                room.marks[feature, 2], raised = raised, raised + columns.info[feature]["width"] + 1
    count = highest = signed(0)
    for entry in range(start, end):
        row = signed(job.rows[entry])
        for cell in cells.by_row[cells.row_starts[row] : cells.row_starts[row + 1]]:
            if room.marks[cell >> 32, 0] == place["draw"]:
                key = room.marks[cell >> 32, 2] + (cell & _LOW)
                room.found[count, 0], room.found[count, 1] = cell, entry
                room.packed[0, count], count, highest = (
                    key << 32 | count,
                    count + 1,
                    max(highest, key),
                )
    place["side"] = sort_packed(room.packed, count, signed(0), highest, block.counts)
    place["cells"], place["next"] = count, 0


@inline
def _by_feature(cells: Nonzeros, drawn: Ints, terms: Floats, start: int, room: Room) -> int:
    """Write the run of the next feature, and count it."""
    place, count, run, entries = room.place[0], signed(0), room.run, room.entries
    feature, stamp = drawn[place["next"]], place["stamp"]
    place["next"] += 1
    if feature >= 0:
        first, end = cells.feature_starts[feature], cells.feature_starts[feature + 1]
        for cell in cells.by_feature[first:end]:
            step = entries[cell & _LOW] - stamp
            run[count] = cell & ~_LOW | (start + step) & _LOW
            count += step >= 0
            prefetch(terms, start + max(step, 0), 0)
    return count


@inline
def _by_row(room: Room) -> tuple[int, int]:
    """Write the run of the next feature among the sorted cells, and give its rank and count."""
    place, count = room.place[0], signed(0)
    order = room.packed[place["side"]][place["next"] : place["cells"]]
    feature = room.found[order[0] & _LOW, 0] >> 32
    while count < len(order) and room.found[order[count] & _LOW, 0] >> 32 == feature:
        cell, entry = room.found[order[count] & _LOW, 0], room.found[order[count] & _LOW, 1]
        room.run[count], count = (cell & _LOW) << 32 | entry, count + 1
    place["next"] += count
    return signed(room.marks[feature, 1]), count


@inline
def _tally(
    columns: Columns, zero: int, job: Job, block: Block, slot: Any, run: Ints, count: int
) -> None:
    """Write a slot's groups from its run of cells, with that of its zeros in its place."""
    node, column, first = slot["node"], columns.info[slot["feature"]], slot["group"]
    has_zeros, width = count < job.starts[node + 1] - job.starts[node], column["width"]
    if column["start"] < 0:
        zero, width = _recode(columns, job, block, slot, run, count, has_zeros), signed(2)
    below = first_from(run, signed(0), count, zero << 32) if has_zeros else count
    end = zeros_at = _grouped(run[:below], job, block, first)
    if has_zeros:
        above = first_from(run, below, count, (zero + 1) << 32)
        end, block.keys[zeros_at] = _grouped(run[above:count], job, block, end + 1), zero
        _rest(job.tallies[node], block.groups, first, end, zeros_at)
    slot["missing"] = block.keys[end - 1] == width
    slot["groups"] = end - first - slot["missing"]


@inline
def _grouped(run: Ints, job: Job, block: Block, first: int) -> int:
    """As from a sorted list, every step writes its group's sum so far. Returns where they end."""
    terms, groups, keys, end = job.terms, block.groups, block.keys, first
    for part in range(0, terms.shape[1], 4):
        end, running, previous = first - 1, zeros(), signed(-1)
        for cell in run:
            fresh, previous = signed(cell >> 32 != previous), cell >> 32
            end, running = end + fresh, plus(unless(fresh, running), load(terms, cell & _LOW, part))
            store(groups, end, part, running)
            keys[end] = previous
        end += 1
    if terms.shape[1] < groups.shape[1]:
        for group in range(first, end):
            for part in range(4, groups.shape[1], 4):
                store(groups, group, part, zeros())
        group = first
        for cell in run:
            group += keys[group] != cell >> 32
            groups[group, 2 + job.labels[cell & _LOW]] += terms[cell & _LOW, WEIGHT]
    return end


@inline
def _rest(whole: Array, groups: Array, first: int, end: int, own: int) -> None:
    """The node less the other groups. A class that is absent gets no speck of weight."""
    for part in range(0, groups.shape[1], 4):
        others = zeros()
        store(groups, own, part, others)
        for group in range(first, end):
            others = plus(others, load(groups, group, part))
        store(groups, own, part, others)
    for number in range(groups.shape[1]):
        rest = whole[number] - groups[own, number]
        groups[own, number] = rest if abs(rest) > _SPECK * abs(whole[number]) else 0.0
    groups[own, WEIGHT] = max(groups[own, WEIGHT], _SPECK * whole[WEIGHT])


@inline
def _recode(
    columns: Columns, job: Job, block: Block, slot: Any, run: Ints, count: int, has_zeros: bool
) -> int:
    """Give the run the codes of a random cut, and return that of 0."""
    column, values, sides = columns.info[slot["feature"]], block.shares, block.packed[0]
    for step in range(count):
        code = run[step] >> 32
        values[step] = columns.low[column["first"] + code] if code < column["width"] else np.nan
    if has_zeros:
        values[count] = 0.0
    cut_at_random(job, slot, values[: count + has_zeros], sides)
    for step in range(count):
        run[step] = sides[step] | run[step] & _LOW
    return signed(slot["drawn"] < 0)
