"""The loops that walk a block of rows down the trees of a `Walker`.

`cells` is the block, (row, slot); `bits` is the same memory read as integers. `ends` is
(tree, row): the node at which each row stands.
"""

import math

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel
from treefold.model.flat import BLEND

AS_IS, MISSING_LOWEST, ONE_BIT = range(3)  # the forms in which a slot holds its feature
MISSING_BIT = 63
LANES = 64


@kernel
def load_rows(x: Floats, start: int, slots: Ints, cells: Floats, bits: Ints) -> None:
    """Fill the block with the rows of `x` from `start` on. `slots` is (slot, [feature, form])."""
    for first in range(0, len(cells), LANES):
        rows = range(first, min(first + LANES, len(cells)))
        for slot in range(len(slots)):
            feature, form = at(slots[slot, 0]), slots[slot, 1]
            if form == ONE_BIT:
                for row in rows:
                    code = x[feature, at(start + row)]
                    bits[at(row), slot] = at(1) << at(code if code >= 0 else MISSING_BIT)
            else:
                missing = math.nan if form == AS_IS else -math.inf
                for row in rows:
                    value = x[feature, at(start + row)]
                    cells[at(row), slot] = missing if math.isnan(value) else value


@inline
def _step(
    steps: Array, masks: Ints, cells: Floats, bits: Ints, row: np.uint64, node: np.uint64
) -> np.uint64:
    slot = steps[node]["slot"]
    takes_first = cells[row, slot] <= steps[node]["threshold"]
    if len(masks):
        takes_first |= (bits[row, slot] & masks[node]) != 0
    return at(steps[node]["second"]) - at(takes_first)


@kernel
def step_down(
    steps: Array,
    masks: Ints,
    roots: Ints,
    passes: Ints,
    cells: Floats,
    bits: Ints,
    lanes: Ints,
    ends: Ints,
) -> None:
    """Move every row down every tree until it meets a node that leads to itself.

    Rows advance together, `len(lanes)` at a time, one level in each pass and with no jump that
    depends on the data, so the processor overlaps their waits for memory. `passes` is (tree,
    [those that all rows make, those left]); for the latter, `lanes` lists the rows still moving.
    """
    for first in range(0, len(cells), len(lanes)):
        start, stop = at(first), at(min(first + len(lanes), len(cells)))
        for tree in range(len(roots)):
            for row in range(start, stop):
                ends[tree, row] = roots[tree]
            for _ in range(passes[tree, 0]):
                for row in range(start, stop):
                    ends[tree, row] = _step(steps, masks, cells, bits, at(row), at(ends[tree, row]))
            active = stop - start if passes[tree, 1] else at(0)
            for lane in range(active):
                lanes[lane] = start + at(lane)
            while active:
                kept = at(0)
                for lane in range(active):
                    here = lanes[kept] = lanes[lane]
                    kept += at(steps[ends[tree, here]]["second"] != ends[tree, here])
                active = kept
                for _ in range(3):
                    for lane in range(active):
                        here = at(lanes[lane])
                        ends[tree, here] = _step(
                            steps, masks, cells, bits, here, at(ends[tree, here])
                        )


@inline
def _branch(forks: Array, listed: Ints, node: np.uint64, value: float) -> int:
    """The branch that an encoded value takes at any split, or BLEND."""
    fork = forks[node]
    branch = int(fork["missing"])
    if math.isnan(value):
        return branch
    if not math.isnan(fork["threshold"]):
        return int(value > fork["threshold"])
    low, size = int(fork["start"]), int(fork["size"])
    while size > 1:
        half = size // 2
        low += half * int(listed[at(low + half), 0] <= value)
        size -= half
    return int(listed[low, 1]) if size and listed[low, 0] == value else branch


@inline
def _descend(
    steps: Array,
    masks: Ints,
    forks: Array,
    listed: Ints,
    cells: Floats,
    bits: Ints,
    row: np.uint64,
    node: np.uint64,
) -> np.uint64:
    """The leaf, or the split that blends, which a row reaches from `node`."""
    while forks[node]["branches"]:
        if steps[node]["second"] != node:
            node = _step(steps, masks, cells, bits, row, node)
            continue
        branch = _branch(forks, listed, node, cells[row, steps[node]["slot"]])
        if branch == BLEND:
            break
        node = at(forks[node]["first"] + branch)
    return node


@kernel
def pass_forks(
    steps: Array, masks: Ints, forks: Array, listed: Ints, cells: Floats, bits: Ints, ends: Ints
) -> None:
    """Carry on from where `step_down` stopped, a row at a time, to a leaf or a blend."""
    for tree in range(len(ends)):
        for row in range(len(cells)):
            node = at(ends[tree, row])
            ends[tree, row] = _descend(steps, masks, forks, listed, cells, bits, at(row), node)


@kernel
def add_leaves(outputs: Floats, ends: Ints, cells: Floats, totals: Floats) -> None:
    """Add each tree's (node, width) output to the (row, column) totals.

    The trees take the totals' columns in turn, `width` at a time. `cells` only gives the size.
    """
    width = outputs.shape[1]
    for tree in range(len(ends)):
        column = at(tree * width % totals.shape[1])
        if width <= 4:  # the longer loop goes inside
            for k in range(width):
                for row in range(len(cells)):
                    totals[row, column + at(k)] += outputs[at(ends[tree, row]), k]
        else:
            for row in range(len(cells)):
                leaf = at(ends[tree, row])
                for k in range(width):
                    totals[row, k] += outputs[leaf, k]


@kernel
def add_blends(
    steps: Array,
    masks: Ints,
    forks: Array,
    listed: Ints,
    cells: Floats,
    bits: Ints,
    outputs: Floats,
    ends: Ints,
    waiting: Floats,
    blend: Floats,
    totals: Floats,
) -> None:
    """As `add_leaves`, where a row may stand at a split that blends.

    `waiting` is a stack of (node, share of the row), and `blend` one tree's output for one row.
    """
    width = outputs.shape[1]
    for tree in range(len(ends)):
        column = tree * width % totals.shape[1]
        for row in range(len(cells)):
            for k in range(width):
                blend[k] = 0.0
            waiting[0, 0], waiting[0, 1], top = ends[tree, row], 1.0, 1
            while top:
                top -= 1
                node, share = at(waiting[top, 0]), waiting[top, 1]
                node = _descend(steps, masks, forks, listed, cells, bits, at(row), node)
                first, branches = int(forks[node]["first"]), int(forks[node]["branches"])
                for k in range(0 if branches else width):
                    blend[k] += share * outputs[node, k]
                total = 0.0
                for child in range(first, first + branches):
                    total += forks[child]["weight"]
                for child in range(first + branches - 1, first - 1, -1):
                    if forks[child]["weight"] > 0:
                        waiting[top, 0] = child
                        waiting[top, 1] = share * (forks[child]["weight"] / total)
                        top += 1
            for k in range(width):
                totals[row, column + k] += blend[k]


@kernel
def note_branches(
    forks: Array, listed: Ints, features: Ints, x: Floats, start: int, taken: Ints
) -> None:
    """Fill (node, row) `taken` with the branch that each row would take at every split."""
    for node in range(len(forks)):
        if forks[node]["branches"]:
            feature = at(features[node])
            for row in range(taken.shape[1]):
                taken[node, row] = _branch(forks, listed, at(node), x[feature, at(start + row)])
