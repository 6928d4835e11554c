"""A block's rows in each slot's order, for a criterion that scores every cut in one pass.

A slot is one *run* of rows. If its missing values are tried on either side, it is two:

    values     2  ?  1  5
    runs      [1  2  5  ?][?  1  2  5]
    cuts         1  3  4        0  2        as the slot numbers its candidates
"""

from typing import Any

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import inline, kernel, signed
from treefold.criteria import Rows
from treefold.criteria.candidates import OfRuns
from treefold.criteria.layout import ROWS
from treefold.data.stored import cell_at, first_from
from treefold.growth.columns import INDEX, Columns, code_at
from treefold.growth.level import Level
from treefold.growth.scan.arrays import CUTS, PREFIXES, Block, Job
from treefold.growth.scan.sorting import sort_packed

_BATCH = 2**14  # entries that are lined up at a time, unless one slot has more


def cut_scores(level: Level, job: Job, block: Block, chosen: Ints, of_runs: OfRuns) -> Floats:
    """The scores of all the candidates of the chosen slots, which are cuts or prefixes."""
    plan, entries = level.plan, level.entries
    sizes = entries.sizes[block.slots["node"][chosen]]
    fill = line_up if plan.is_compiled else line_up.interpreted  # a block's size would compile it
    batches = np.flatnonzero(np.diff(sizes.cumsum() // _BATCH)) + 1
    scores = []
    for slots, own in zip(np.split(chosen, batches), np.split(sizes, batches), strict=True):
        lined, starts = np.empty(2 * own.sum(), np.int64), np.zeros(2 * len(own) + 1, np.int64)
        places = np.empty(block.slots["candidates"][slots].sum(), np.int64)
        runs = fill(plan.columns, job, block, plan.options.blend, slots, lined, starts, places)
        lined = lined[: starts[runs]]
        rows = Rows(plan.data, entries.rows.take(lined), entries.weights.take(lined))
        scores.append(of_runs(rows, starts[: runs + 1]).take(places))
    return np.concatenate(scores)


@kernel
def line_up(
    columns: Columns, job: Job, block: Block, blend: bool, chosen: Ints, lined: Ints, starts: Ints,
    places: Ints,
) -> int:  # fmt: skip
    """Write the runs' entries, and the last one below each candidate. Returns how many runs."""
    runs = done = signed(0)
    for index in chosen:
        slot, first = block.slots[index], starts[runs]
        size, count = _sort_entries(columns, job, block, slot, lined[first:]), slot["candidates"]
        apart = slot["missing"] and (blend or slot["kind"] == CUTS)
        absent = signed(block.groups[slot["group"] + slot["groups"], ROWS]) if apart else signed(0)
        starts[runs + 1], runs = first + size - absent * blend, runs + 1
        for cut in range(count):
            places[done + cut] = first + signed(block.below[slot["candidate"] + cut, ROWS]) - 1
        if absent and not blend:
            for step in range(size):
                lined[first + size + (step + absent) % size] = lined[first + step]
            for cut in range(0, count - 1, 2):
                places[done + cut] += size
            starts[runs + 1], runs = first + 2 * size, runs + 1
        done += count
    return runs


@inline
def _sort_entries(columns: Columns, job: Job, block: Block, slot: Any, lined: Ints) -> int:
    """Write a slot's entries in the order of its groups, the missing last, and count them."""
    column, start = columns.info[slot["feature"]], job.starts[slot["node"]]
    size, packed = signed(job.starts[slot["node"] + 1] - start), block.packed
    if column["list"] >= 0:
        for step in range(size):
            lined[step] = job.lists[column["list"], start + step] & INDEX
        return size
    for step in range(size):
        row = job.rows[start + step]
        if column["start"] < 0:  # a random cut
            value = cell_at(columns.x, slot["feature"], row)
            code = signed(value > slot["drawn"]) + 2 * signed(value != value)
        elif len(columns.x.rows):  # a sparse table's zeros have no codes
            value, tops = cell_at(columns.x, slot["feature"], row), columns.high[column["first"] :]
            code = (
                first_from(tops, signed(0), column["width"], value)
                if value == value
                else column["width"]
            )
        else:
            code = code_at(columns.codes, column["start"], column["shift"], row)
        packed[0, step] = code << 32 | step
    side = sort_packed(packed, size, signed(0), max(column["width"], 2), block.counts)
    if slot["kind"] == PREFIXES:  # each category's code gives way to its place in their order
        group = code = signed(-1)
        for step in range(size):
            group, code = group + (packed[side, step] >> 32 != code), packed[side, step] >> 32
            place = signed(block.order[slot["group"] + group]) if group < slot["groups"] else group
            packed[0, step] = place << 32 | packed[side, step] & INDEX
        side = sort_packed(packed, size, signed(0), slot["groups"], block.counts)
    for step in range(size):
        lined[step] = start + (packed[side, step] & INDEX)
    return size
