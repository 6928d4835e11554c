"""The loops that walk a block of rows down the trees of a `Walker`.

`cells` is the block, (row, slot). `ends` is (tree, row): the node at which each row stands.
"""

import math

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold.model.flat import BLEND

LANES = 128


@kernel
def load_rows(x: Floats, starts: Ints, stride: int, for_missing: Floats, cells: Floats) -> None:
    """Fill the block. A slot's values lie `stride` apart in `x`, from its place in `starts`."""
    for row in range(len(cells)):
        for slot in range(len(starts)):
            value, stand_in = x[at(starts[slot] + row * stride)], for_missing[slot]
            cells[row, slot] = stand_in if math.isnan(value) else value


@inline
def _compare(steps: Array, cells: Floats, row: np.uint64, node: np.uint64) -> np.uint64:
    """The next node, where every step has a threshold."""
    step = steps[node]
    return at(step["second"]) - at(cells[row, step["slot"]] <= step["threshold"])


@inline
def _step(
    steps: Array, sets: Array, bits: Ints, cells: Floats, row: np.uint64, node: np.uint64
) -> np.uint64:
    """The next node. A step has a threshold or a set; the one that it lacks is never met."""
    step, members = steps[node], sets[node]
    cell = cells[row, step["slot"]]
    code = cell if cell < members["size"] else members["size"]
    place = at(members["start"]) + at(signed(code if code > 0 else 0.0))
    is_member = at(bits[place >> at(6)]) >> (place & at(63)) & at(1)
    return at(step["second"]) - at(cell <= step["threshold"]) - is_member


@kernel
def step_down(
    steps: Array,
    sets: Array,
    bits: Ints,
    roots: Ints,
    passes: Ints,
    cells: Floats,
    lanes: Ints,
    ends: Ints,
) -> None:
    """Move every row down every tree until it meets a node that leads to itself.

    Rows advance together, `len(lanes)` at a time, one level in each pass and with no jump that
    depends on the data, so the processor overlaps their waits for memory. `passes` is (tree,
    [those that all rows make, those left]); for the latter, `lanes` lists the rows still moving.
    """
    for tree in range(len(roots)):
        for first in range(0, len(cells), len(lanes)):
            block = cells[first : first + len(lanes)]
            nodes = ends[tree, first : first + len(lanes)]
            for row in range(len(nodes)):
                nodes[row] = roots[tree]
            for _ in range(passes[tree, 0]):
                if len(sets):
                    for row in range(len(nodes)):
                        nodes[row] = _step(steps, sets, bits, block, at(row), at(nodes[row]))
                else:
                    for row in range(len(nodes)):
                        nodes[row] = _compare(steps, block, at(row), at(nodes[row]))
            active = len(nodes) if passes[tree, 1] else 0
            for lane in range(active):
                lanes[lane] = lane
            while active:
                kept = 0
                for lane in range(active):
                    here = lanes[at(kept)] = lanes[lane]
                    kept += steps[nodes[here]]["second"] != nodes[here]
                active = kept
                for _ in range(3):
                    if len(sets):
                        for lane in range(active):
                            here = at(lanes[lane])
                            nodes[here] = _step(steps, sets, bits, block, here, at(nodes[here]))
                    else:
                        for lane in range(active):
                            here = at(lanes[lane])
                            nodes[here] = _compare(steps, block, here, at(nodes[here]))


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
    sets: Array,
    bits: Ints,
    forks: Array,
    listed: Ints,
    cells: Floats,
    row: np.uint64,
    node: np.uint64,
) -> np.uint64:
    """The leaf, or the split that blends, which a row reaches from `node`."""
    while forks[node]["branches"]:
        if steps[node]["second"] == node:
            branch = _branch(forks, listed, node, cells[row, steps[node]["slot"]])
            if branch == BLEND:
                break
            node = at(forks[node]["first"] + branch)
        elif len(sets):
            node = _step(steps, sets, bits, cells, row, node)
        else:
            node = _compare(steps, cells, row, node)
    return node


@kernel
def pass_forks(
    steps: Array, sets: Array, bits: Ints, forks: Array, listed: Ints, cells: Floats, ends: Ints
) -> None:
    """Carry on from where `step_down` stopped, a row at a time, to a leaf or a blend."""
    for tree in range(len(ends)):
        for row in range(len(cells)):
            node = at(ends[tree, row])
            ends[tree, row] = _descend(steps, sets, bits, forks, listed, cells, at(row), node)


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
    sets: Array,
    bits: Ints,
    forks: Array,
    listed: Ints,
    cells: Floats,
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
                node = _descend(steps, sets, bits, forks, listed, cells, at(row), node)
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
