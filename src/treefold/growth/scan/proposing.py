"""From a slot's groups to the tallies of its candidates' two branches.

Each branch is summed from its own end. A total less a prefix would leave specks of weight in a
class that is absent, and lose a light branch beside a heavy one.
"""

import math
from typing import Any

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import lot, scrambled
from treefold._native.kernel import inline, signed
from treefold._native.vectors import add_to, load, plus, store, zeros
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.growth.scan.arrays import (
    CUTS,
    MOST_FOR_EVERY_SUBSET,
    ONE_HOT,
    PREFIXES,
    SUBSETS,
    Block,
    Job,
    Options,
)
from treefold.growth.scan.sorting import sort_packed

_DIGITS = 10**9  # keys are rounded, so that the order of equal categories does not hang on noise


@inline
def count_candidates(options: Options, slot: Any, categorical: int) -> int:
    """Settle a slot's kind. Missing values that follow a learned branch are one more category."""
    placing = signed(0 if options.blend else slot["missing"])
    if not categorical:
        slot["kind"] = CUTS
        return signed(max(slot["groups"] - 1 + placing * slot["groups"], 0))
    groups = slot["groups"] = slot["groups"] + placing
    many = options.categories == SUBSETS and groups > MOST_FOR_EVERY_SUBSET
    kind = slot["kind"] = PREFIXES if many else options.categories
    if groups < 2:
        return 0
    if kind == PREFIXES:
        return 1 if options.random_cuts else signed(groups - 1)
    if kind == SUBSETS:
        return signed((1 << (groups - 1)) - 1)
    return signed(groups if kind == ONE_HOT and groups > 2 else 1)


@inline
def propose(options: Options, job: Job, block: Block, index: int, width: int) -> None:
    """Write the candidates of the block's slot at `index`, and what they share."""
    slot, groups, below, above = block.slots[index], block.groups, block.below, block.above
    first, count, start, kind = slot["group"], slot["groups"], slot["candidate"], slot["kind"]
    _share(job, slot, options.blend and slot["missing"] > 0, groups, block.shared, index)
    if kind == PREFIXES:
        first = _sort_categories(options, job, block, slot, width)
    if kind <= PREFIXES and not (kind == CUTS and slot["missing"] and not options.blend):
        _cuts(groups, first, count, below, above, start)
    elif kind == CUTS:
        _cuts_placing_missing(groups, first, count, below, above, start)
    elif kind == SUBSETS:
        _every_subset(groups, first, count, below, above, start)
    elif kind == ONE_HOT:
        _one_against_rest(groups, first, count, below, above, start)
    else:  # NumPy scores the groups themselves; the limits need only the smallest
        rows = mass = np.inf
        for group in range(first, first + count):
            rows, mass = min(rows, groups[group, ROWS]), min(mass, groups[group, options.mass])
        below[start, ROWS] = above[start, ROWS] = rows
        below[start, options.mass] = above[start, options.mass] = mass
    if kind == PREFIXES and options.random_cuts:
        for part in range(0, groups.shape[1], 4):
            store(below, start, part, load(below, start + signed(slot["drawn"]), part))
            store(above, start, part, load(above, start + signed(slot["drawn"]), part))


@inline
def _share(job: Job, slot: Any, blended: bool, groups: Floats, shared: Floats, index: int) -> None:
    width, end = groups.shape[1], slot["group"] + slot["groups"]
    for part in range(0, width, 4):
        known, left_out = load(job.tallies, slot["node"], part), zeros()
        if blended:
            known, left_out = zeros(), load(groups, end, part)
            for group in range(slot["group"], end):
                known = plus(known, load(groups, group, part))
        store(shared, index, part, known)
        store(shared, index, width + part, left_out)
    for number in range(job.state.shape[1]):
        shared[index, 2 * width + number] = job.state[slot["node"], number]


@inline
def _cuts(groups: Floats, first: int, count: int, below: Floats, above: Floats, start: int) -> None:
    """A cut after every group but the last."""
    for part in range(0, groups.shape[1], 4):
        lower = upper = zeros()
        for step in range(count - 1):
            lower = plus(lower, load(groups, first + step, part))
            upper = plus(upper, load(groups, first + count - 1 - step, part))
            store(below, start + step, part, lower)
            store(above, start + count - 2 - step, part, upper)


@inline
def _cuts_placing_missing(
    groups: Floats, first: int, count: int, below: Floats, above: Floats, start: int
) -> None:
    """Each cut with the missing rows below and then above; and last, those against the rest."""
    for part in range(0, groups.shape[1], 4):
        lower, upper, absent = zeros(), zeros(), load(groups, first + count, part)
        for step in range(count - 1):
            lower = plus(lower, load(groups, first + step, part))
            upper = plus(upper, load(groups, first + count - 1 - step, part))
            up, down = start + 2 * step, start + 2 * (count - 2 - step)
            store(below, up, part, plus(lower, absent))
            store(above, down, part, upper)
            store(below, up + 1, part, lower)
            store(above, down + 1, part, plus(upper, absent))
        last = start + 2 * (count - 1)
        store(below, last, part, plus(lower, load(groups, first + count - 1, part)))
        store(above, last, part, absent)


@inline
def _every_subset(
    groups: Floats, first: int, count: int, below: Floats, above: Floats, start: int
) -> None:
    """Bit i of a candidate's number plus one says whether group i parts from the last group.

    Each new group doubles the subsets; a subset's complement is its mirror image in the list.
    """
    for part in range(0, groups.shape[1], 4):
        made = 0
        for group in range(first, first + count - 1):
            own = load(groups, group, part)
            store(below, start + made, part, own)
            for subset in range(start, start + made):
                store(below, subset + made + 1, part, plus(load(below, subset, part), own))
            made = 2 * made + 1
        last = load(groups, first + count - 1, part)
        store(above, start + made - 1, part, last)
        for step in range(made - 1):
            store(above, start + step, part, plus(load(below, start + made - 2 - step, part), last))


@inline
def _one_against_rest(
    groups: Floats, first: int, count: int, below: Floats, above: Floats, start: int
) -> None:
    for part in range(0, groups.shape[1], 4):
        before = after = zeros()
        for step in range(count):
            store(below, start + step, part, load(groups, first + step, part))
            store(above, start + step, part, before)
            before = plus(before, load(groups, first + step, part))
        for step in range(count - 1, 0, -1):
            after = plus(after, load(groups, first + step, part))
            add_to(above, start + step - 1, part, after)


@inline
def _sort_categories(options: Options, job: Job, block: Block, slot: Any, width: int) -> int:
    """Copy a slot's groups, in order, to the room that follows them, and say where that starts."""
    groups, first, count, ratio = block.groups, slot["group"], slot["groups"], options.order
    order, scale = block.order[first : first + count], 1e-300
    if options.random_cuts:
        key = scrambled(job.keys[slot["node"]], ~np.uint64(slot["feature"]))
        slot["drawn"] = math.floor(lot(key) * (count - 1))
        _shuffle(key, block.keys[first:], width, order)
    elif ratio.top >= 0:
        for step in range(count):
            bottom = groups[first + step, ratio.bottom] + ratio.prior
            order[step] = groups[first + step, ratio.top] / bottom if bottom else 0.0
        if ratio.squares:
            whole = job.tallies[slot["node"]]
            scale = max(scale, math.sqrt(whole[ratio.squares] / whole[WEIGHT]))
    for step in range(count):
        scale = max(scale, abs(order[step]))
    for step in range(count):
        rounded = np.rint(order[step] / scale * _DIGITS)
        block.packed[0, step] = (
            signed(rounded if rounded == rounded else 0) + _DIGITS
        ) << 32 | step
    side = sort_packed(block.packed, count, 0, 2 * _DIGITS, block.counts)
    for place in range(count):
        step = block.packed[side, place] & 0xFFFFFFFF
        order[step] = place
        for part in range(0, groups.shape[1], 4):
            store(groups, first + count + 1 + place, part, load(groups, first + step, part))
    return signed(first + count + 1)


@inline
def _shuffle(key: np.uint64, codes: Ints, width: int, order: Floats) -> None:
    for step in range(len(order)):
        code = np.uint64(codes[step]) if codes[step] < width else ~np.uint64(0)
        order[step] = lot(scrambled(key, code))
