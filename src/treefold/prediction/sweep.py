"""A faster way down many small trees: each split in turn is put to all the rows of a block.

    for each split, from the root down:
        nodes = where(nodes == split, second - (values <= threshold), nodes)

That is more work than following each row's own path, but vector instructions do it for dozens of
rows at once if every number is a byte. So a value is replaced by its *rank*, the number of its
feature's thresholds that lie below it, and a threshold by its position among them:

    thresholds  0.5   2.0   7.0            value  0.1   2.0   2.5   9.0   NaN
    position     0     1     2             rank    0     1     2     3    255

A split that sends missing values down its first branch adds 1 to both, which wraps 255 to 0. A
feature takes one slot of the block for every 254 of its thresholds.
"""

import math

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._native.kernel import at, inline, kernel
from treefold.model.flat import Rules

SPLIT = np.dtype(
    [("slot", "u4"), ("node", "u1"), ("onward", "u1"), ("position", "u1"), ("shift", "u1")],
    align=True,
)
MOST_NODES, MOST_THRESHOLDS, MISSING_RANK = 256, 254, 255
# The time for one row, in steps along a path. They decide the way down, never the answer.
SPLIT_COST, HALVING_COST = 1 / 24, 0.7


@attrs.frozen(eq=False)
class Sweep:
    """The threshold splits of some trees.

    Attributes:
        features: The feature in each slot.
        heaps: (slot, 256): each slot's thresholds as a search tree.
        depths: The levels of each of those.
        splits: A SPLIT for each. `node` counts from the root, and `onward` from there to the
            second child.
        starts: Where each tree's splits start, then their number.
    """

    features: Ints
    heaps: Floats
    depths: Ints
    splits: Array
    starts: Ints


def is_worth_sweeping(rules: Rules, roots: Ints, steps: int) -> bool:
    """Whether trees of threshold splits can be swept, and in less time than so many `steps`."""
    if np.diff(roots, append=len(rules.feature)).max() > MOST_NODES:
        return False
    counts = np.bincount(rules.feature + 1)[1:]
    halvings = np.log2(4 * counts[counts > 0]).sum()
    return bool(SPLIT_COST * counts.sum() + HALVING_COST * halvings < steps)


def sweep_of(rules: Rules, roots: Ints, first: Ints) -> Sweep:
    """The sweep of trees laid end to end, given each node's first child."""
    nodes = np.flatnonzero(rules.branches)
    starts = np.append(nodes.searchsorted(roots), len(nodes))
    splits = np.zeros(len(nodes), SPLIT)
    splits["node"] = nodes - roots.repeat(np.diff(starts))
    splits["onward"], splits["shift"] = first[nodes] + 1 - nodes, rules.missing[nodes] == 0
    slots: list[tuple[int, Floats]] = []
    split_on = rules.feature[nodes]
    for own in filter(len, np.split(split_on.argsort(), offsets(np.bincount(split_on)))):
        distinct, places = np.unique(rules.threshold[nodes[own]], return_inverse=True)
        splits["slot"][own] = len(slots) + places // MOST_THRESHOLDS
        splits["position"][own] = places % MOST_THRESHOLDS + splits["shift"][own]
        parts = np.split(distinct, range(MOST_THRESHOLDS, len(distinct), MOST_THRESHOLDS))
        slots += [(split_on[own[0]], part) for part in parts]
    features = np.array([feature for feature, _ in slots], np.int64)
    depths = np.array([len(part).bit_length() for _, part in slots], np.int64)
    return Sweep(features, np.array([_heap(part) for _, part in slots]), depths, splits, starts)


def _heap(ordered: Floats) -> Floats:
    """A full search tree, padded with inf: its root is at 1, and 2i and 2i + 1 are below i."""
    heap, depth = np.full(256, np.inf), len(ordered).bit_length()
    for level in range(depth):
        apart = 2 ** (depth - level)
        middles = ordered[apart // 2 - 1 :: apart]
        heap[2**level :][: len(middles)] = middles
    return heap


def swept(sweep: Sweep, roots: Ints, cells: Floats) -> Ints:
    """(tree, row): the leaves that the (row, slot) `cells` reach."""
    count, slots = cells.shape
    width = -(-count // 128) * 128  # so that each run is whole vectors, and starts on a cache line
    room = np.zeros((slots + 1) * width + 64, np.uint8)
    runs = room[-room.ctypes.data % 64 :][: (slots + 1) * width].reshape(-1, width)
    ranks, nodes, ends = runs[1:], runs[0], np.empty((len(roots), count), np.uint32)
    sweep_down(
        sweep.heaps, sweep.depths, sweep.splits, sweep.starts, roots, cells, ranks, nodes, ends
    )
    return ends


@inline
def _rank(heaps: Floats, depths: Ints, cells: Floats, ranks: Ints) -> None:
    """Turn the zeros in (slot, row) `ranks` into ranks. Each level of a heap gives one more bit."""
    for slot in range(len(ranks)):
        own, values = ranks[slot], cells[:, slot]
        for level in range(depths[slot]):
            middles = heaps[slot, 1 << level :]
            for row in range(len(values)):
                known = own[row]
                own[row] = known + known + (middles[known] < values[row])
        for row in range(len(values)):
            own[row] |= np.uint8(MISSING_RANK * math.isnan(values[row]))


@kernel
def sweep_down(
    heaps: Floats,
    depths: Ints,
    splits: Array,
    starts: Ints,
    roots: Ints,
    cells: Floats,
    ranks: Ints,
    nodes: Ints,
    ends: Ints,
) -> None:
    """Fill `ends`. The casts keep every number in the inner loop to a byte."""
    _rank(heaps, depths, cells, ranks)
    for tree in range(len(roots)):
        for row in range(len(nodes)):
            nodes[row] = 0
        for index in range(starts[tree], starts[tree + 1]):
            split = splits[at(index)]
            slot, node, onward = split["slot"], split["node"], split["onward"]
            position, shift = split["position"], split["shift"]
            for row in range(len(nodes)):
                takes_first = np.uint8(np.uint8(ranks[slot, row] + shift) <= position)
                nodes[row] += np.uint8(nodes[row] == node) * np.uint8(onward - takes_first)
        root = roots[tree]
        for row in range(len(cells)):
            ends[tree, row] = root + nodes[row]
