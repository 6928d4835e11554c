"""The two feeders, which tally a slot's groups from a table of sums or from a sorted list."""

from typing import Any

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import lot, scrambled
from treefold._native.kernel import inline, signed
from treefold._native.vectors import add_to, load, plus, store, unless, zeros
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.data.stored import cell_at
from treefold.growth.columns import ABSENT, FRESH, INDEX, Columns, code_at
from treefold.growth.scan.arrays import CLASS_RUNS, LOGS, Block, Job, Options
from treefold.growth.scan.skipping import skip_beaten_cuts, skip_class_runs
from treefold.growth.scan.sorting import sort_packed

_LARGEST = np.finfo(np.float64).max
_FEW_VALUES = 32  # not worth a running sum


@inline
def feed_slot(columns: Columns, options: Options, job: Job, block: Block, slot: Any) -> None:
    """Write a slot's groups, then the tally of any missing rows, and fill in its counts.

    A table costs a step for each code in the node's range, and a sort a few for each entry.
    """
    column, start = columns.info[slot["feature"]], job.starts[slot["node"]]
    size, width = job.starts[slot["node"] + 1] - start, column["width"]
    rows, packed = job.rows[start : start + size], block.packed[0]
    table, items, low, high = block.table, block.items[0], signed(0), width
    skips = job.skip and not column["categorical"]
    slot["listed"] = slot["missing"] = slot["groups"] = 0
    if len(job.histograms):
        table = job.histograms[slot["node"] * job.bins[-1] + job.bins[slot["feature"]] :]
    elif column["list"] >= 0:
        slot["listed"], items = 1, job.lists[column["list"]][start:]
    else:
        if column["start"] < 0:
            for step in range(size):
                block.shares[step] = cell_at(columns.x, slot["feature"], rows[step])
            cut_at_random(job, slot, block.shares[:size], packed)
            width = high = 2
        else:
            codes, shift, low, high = column["start"], column["shift"], width, signed(0)
            for step in range(size):
                code = code_at(columns.codes, codes, shift, rows[step])
                packed[step], low, high = code << 32 | step, min(low, code), max(high, code)
        if low == high:
            return
        summed = skips and job.skip > CLASS_RUNS and high - low > _FEW_VALUES
        if high - low < min(len(table), 2 * size + 16) and not summed:
            _fill_table(packed, size, low, high, job.terms[start:], job.labels[start:], table)
        else:
            slot["listed"], side = 1, sort_packed(block.packed, size, low, high, block.counts)
            _flag(block.packed[side], start, size, width, items)
    first = slot["group"]
    if not slot["listed"]:
        slot["missing"] = high == width and table[high - low, ROWS] > 0
        end = _from_table(
            table, low, high, not len(job.histograms), block.groups, block.keys, first
        )
    else:
        slot["missing"] = items[size - 1] >> 30 & 1
        if skips and size > 2:
            _thin(options, job, block, slot["node"], items, size)
            items = block.items[1]
        end = _from_list(items, size, job.terms, job.labels, block.groups, block.keys, first)
    slot["groups"] = end - first - slot["missing"]


@inline
def cut_at_random(job: Job, slot: Any, values: Floats, packed: Ints) -> None:
    """Draw a threshold, and code each value 0 below it, 1 above it, or 2 for missing."""
    share = lot(scrambled(job.keys[slot["node"]], ~np.uint64(slot["feature"])))
    low, high = np.inf, -np.inf
    for step in range(len(values)):
        value = values[step]
        low, high = value if value < low else low, value if value > high else high
    cut = min(max(low, -_LARGEST), _LARGEST) * (1 - share)
    cut += min(max(high, -_LARGEST), _LARGEST) * share
    cut = slot["drawn"] = cut if low <= cut < high else low
    for step in range(len(values)):
        value = values[step]
        packed[step] = (signed(value > cut) + 2 * signed(value != value)) << 32


@inline
def _fill_table(
    packed: Ints, size: int, low: int, high: int, terms: Floats, labels: Ints, table: Floats
) -> None:
    """Many entries of few codes take turns among four tables, so that no sum waits for the last."""
    span = high - low + 1
    turns = 3 if size > 16 * span and 4 * span <= len(table) else 0
    for part in range(0, terms.shape[1], 4):
        for step in range(size):
            row = (packed[step] >> 32) - low + (step & turns) * span
            add_to(table, row, part, load(terms, step, part))
        for row in range(turns * span - 1, -1, -1):
            add_to(table, row, part, load(table, row + span, part))
            store(table, row + span, part, zeros())
    for step in range(size if terms.shape[1] < table.shape[1] else 0):
        table[(packed[step] >> 32) - low, 2 + labels[step]] += terms[step, WEIGHT]


@inline
def _from_table(
    table: Floats, low: int, high: int, clear: bool, groups: Floats, keys: Ints, first: int
) -> int:
    """Row counts subtract exactly, so they tell an empty bin from rounding left in its sums."""
    end = first
    for part in range(table.shape[1] - 4, -1, -4):  # the row counts are cleared last
        end = first
        for row in range(high - low + 1):
            store(groups, end, part, load(table, row, part))
            keys[end] = low + row
            end += table[row, ROWS] > 0
            if clear:
                store(table, row, part, zeros())
    return end


@inline
def _flag(packed: Ints, start: int, size: int, width: int, items: Ints) -> None:
    """A sorted list, from sorted (code << 32 | step) numbers."""
    previous = -1
    for step in range(size):
        code, entry = packed[step] >> 32, start + (packed[step] & INDEX)
        items[step], previous = entry | FRESH * (code != previous) | ABSENT * (code == width), code
    items[size] = FRESH


@inline
def _thin(options: Options, job: Job, block: Block, node: int, items: Ints, size: int) -> None:
    """Copy a list to the block's second, without the cuts that may be skipped."""
    known, kept, min_rows = size, block.items[1], signed(options.min_rows)
    for step in range(size + 1):
        kept[step] = items[step]
    while known and items[known - 1] & ABSENT:
        known -= 1
    if job.skip == CLASS_RUNS:
        skip_class_runs(items, known, job.labels, min_rows, kept)
    else:
        weight = job.tallies[node, WEIGHT]
        skip_beaten_cuts(
            items, known, known if options.blend else size, job.terms, job.labels, weight,
            job.skip == LOGS, min_rows, block, kept,
        )  # fmt: skip


@inline
def _from_list(
    items: Ints, size: int, terms: Floats, labels: Ints, groups: Floats, keys: Ints, first: int
) -> int:
    """Every step writes its group's sum so far, and moves on if the next item is FRESH."""
    end = first
    for part in range(0, terms.shape[1], 4):
        end, running, following = first, zeros(), signed(items[0])
        for step in range(size):
            item, following = following, signed(items[step + 1])
            running = plus(running, load(terms, item & INDEX, part))
            store(groups, end, part, running)
            keys[end] = following << 32 | item
            end, running = end + (following >> 31), unless(following >> 31, running)
    if terms.shape[1] < groups.shape[1]:
        for group in range(first, end):
            for part in range(4, groups.shape[1], 4):
                store(groups, group, part, zeros())
        group = first
        for step in range(size):
            entry = items[step] & INDEX
            groups[group, 2 + labels[entry]] += terms[entry, WEIGHT]
            group += signed(items[step + 1]) >> 31
    return end


@inline
def row_at(job: Job, key: int, after: int) -> int:
    """For a group from a list: its last row, or with `after` the next group's first."""
    return signed(job.rows[key >> 32 * after & INDEX])


@inline
def code_of(columns: Columns, job: Job, keys: Ints, slot: Any, group: int, after: int) -> int:
    """The last code in one of a slot's groups, or with `after` the first in the next."""
    if not slot["listed"]:
        return signed(keys[slot["group"] + group + after])
    column, row = columns.info[slot["feature"]], row_at(job, keys[slot["group"] + group], after)
    return code_at(columns.codes, column["start"], column["shift"], row)
