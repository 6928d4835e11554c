"""Reading a slot's scores in order, and writing down the candidate that leads."""

from typing import Any

import numpy as np

from treefold._basics.arrays import Ints
from treefold._native.kernel import inline, signed
from treefold._native.vectors import all_within, load, store
from treefold.criteria.criterion import TOLERANCE
from treefold.criteria.layout import ROWS
from treefold.data.stored import cell_at
from treefold.growth.columns import Columns
from treefold.growth.scan.arrays import CUTS, MULTIWAY, ONE_HOT, PREFIXES, Block, Job, Options
from treefold.growth.scan.feeding import code_of, row_at
from treefold.growth.splits import HEAVIEST, Found
from treefold.model.flat import BLEND

NOT_A_SCORE = -2


@inline
def bar_for(score: float, options: Options, impurity: float) -> float:
    """What beats a score: more by the tolerance, or by a share of the impurity or of itself."""
    if options.tolerance == options.tolerance:
        return score + options.tolerance
    return score + TOLERANCE * abs(impurity if impurity == impurity else score)


@inline
def leader(
    columns: Columns, options: Options, job: Job, block: Block, slot: Any, split: Any
) -> int:
    """The slot's last allowed candidate to clear the split's bar; -1 if none does."""
    best, bar, cuts = -1, split["bar"], 0
    impurity = job.impurity[slot["node"]] if len(job.impurity) else np.nan
    floor = np.inf if options.counts_cuts else -np.inf
    scores, count = block.scores[slot["candidate"] :], slot["candidates"] if bar < np.inf else 0
    for first in range(0, count, 4):
        if all_within(scores, first, floor, bar):
            continue
        for index in range(first, min(first + 4, count)):
            score = scores[index]
            if floor < score <= bar:
                continue
            if not score < np.inf:
                return NOT_A_SCORE
            if score == -np.inf:
                block.cursor[0]["vetoed"] = 1
            elif is_allowed(columns, options, job, block, slot, index):
                cuts += 1
                if score > bar:
                    best, bar = index, bar_for(score, options, impurity)
    if best >= 0:
        split["bar"], split["cuts"] = np.inf if job.first_wins else bar, cuts
    return best


@inline
def is_allowed(
    columns: Columns, options: Options, job: Job, block: Block, slot: Any, index: int
) -> bool:
    own, below, above = slot["candidate"] + index, block.below, block.above
    if min(below[own, ROWS], above[own, ROWS]) < options.min_rows:
        return False
    if min(below[own, options.mass], above[own, options.mass]) < options.min_mass:
        return False
    cut = index >> (0 if options.blend else slot["missing"])
    column = columns.info[slot["feature"]]
    if options.min_gap and column["measured"] and cut < slot["groups"] - 1:
        values = columns.low[column["first"] :]
        low = values[code_of(columns, job, block.keys, slot, cut, 0)]
        return bool(low + options.min_gap < values[code_of(columns, job, block.keys, slot, cut, 1)])
    return True


@inline
def describe(
    columns: Columns, options: Options, job: Job, block: Block, which: int, index: int,
    found: Found, result: int,
) -> None:  # fmt: skip
    """Write candidate `index` of the block's slot `which` as the split at `result`."""
    slot, split = block.slots[which], found.splits[result]
    own, width = slot["candidate"] + index, block.below.shape[1]
    split["node"], split["feature"], split["score"] = (
        slot["node"],
        slot["feature"],
        block.scores[own],
    )
    split["branches"], split["listed"], split["swapped"], split["code"] = 2, 0, 0, -1
    split["missing"] = BLEND if options.blend else HEAVIEST
    split["low"] = split["high"] = np.nan
    if slot["kind"] == CUTS:
        _describe_cut(columns, job, block.keys, slot, index, options.blend, split)
    else:
        listed, codes = found.listed[split["start"] :], columns.info[slot["feature"]]["width"]
        _describe_sets(options, block, slot, index, codes, split, listed)
    first = width * signed(split["swapped"])
    for part in range(0, width, 4):
        store(found.sums, result, first + part, load(block.below, own, part))
        store(found.sums, result, width - first + part, load(block.above, own, part))
    for part in range(0, block.shared.shape[1], 4):
        store(found.sums, result, 2 * width + part, load(block.shared, which, part))


@inline
def _describe_cut(
    columns: Columns, job: Job, keys: Ints, slot: Any, index: int, blend: bool, split: Any
) -> None:
    column, placing = columns.info[slot["feature"]], 0 if blend else slot["missing"]
    cut = index >> placing
    if placing:
        split["missing"] = index & 1
    if cut == slot["groups"] - 1:
        split["low"], split["missing"], split["code"] = np.inf, 1, column["width"] - 1
    elif column["start"] >= 0:
        split["code"] = code_of(columns, job, keys, slot, cut, 0)
        split["low"] = columns.high[column["first"] + split["code"]]
        split["high"] = columns.low[column["first"] + code_of(columns, job, keys, slot, cut, 1)]
    elif slot["listed"]:
        key, feature = keys[slot["group"] + cut], slot["feature"]
        split["low"] = cell_at(columns.x, feature, row_at(job, key, 0))
        split["high"] = cell_at(columns.x, feature, row_at(job, key, 1))
    else:
        split["low"], split["high"] = slot["drawn"], np.nextafter(slot["drawn"], np.inf)


@inline
def _describe_sets(
    options: Options, block: Block, slot: Any, index: int, width: int, split: Any, listed: Ints
) -> None:
    """Two sets are numbered in a way that no ordering affects: the first category's comes first."""
    codes, kind, count = block.keys[slot["group"] :], slot["kind"], slot["groups"]
    last_below = slot["drawn"] if options.random_cuts else index
    swapped = signed(kind == ONE_HOT and codes[index] == width)
    for group in range(count):
        if kind == MULTIWAY:
            side = codes[group] if options.empty_branches else group
        elif kind == ONE_HOT:
            side = group != index
        elif kind == PREFIXES:
            side = block.order[slot["group"] + group] > last_below
        else:
            side = 1 - ((index + 1) >> group & 1)
        if group == 0 and kind < ONE_HOT:
            swapped = signed(side)
        listed[group, 0], listed[group, 1] = codes[group], signed(side) ^ swapped
    placed = signed(codes[count - 1] == width)
    split["listed"], split["swapped"] = count - placed, swapped
    if placed:
        split["missing"] = listed[count - 1, 1]
    if kind == MULTIWAY:
        split["branches"] = width + placed if options.empty_branches else count
