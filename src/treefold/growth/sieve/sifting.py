"""The kernel that takes slot after slot from its rows to its surviving candidates."""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold._native.vectors import add_four
from treefold.growth.entries import NO_KEY, ROWS, Plane, Slots, Terms
from treefold.growth.gathering import Desk, Source, gather
from treefold.growth.sieve.blocks import bin_blocks, list_blocks, mark_near, opened
from treefold.growth.sieve.outline import NO_LEADER, Frame, allowed, leading, outside, thinned
from treefold.growth.sieve.ranking import rank_categories, sort

SLOT, BEFORE, AFTER, SIDE = range(4)

_LONG = 64  # items or bins, above which a slot is first looked at in blocks
_STEPS = np.arange(8, dtype=np.uint32)  # the bins of one block


class Sieve(NamedTuple):
    """What a level's candidates are measured by."""

    plane: Plane
    totals: Floats  # (node, tally)
    categorical: Bools
    least_rows: int
    least_mass: float


class Survivors(NamedTuple):
    """The candidates that are left, in the order that wins ties.

    For a threshold, BEFORE and AFTER are the keys either side, and SIDE is the branch of the
    missing rows, or -1 if there are none. For categories, AFTER is where theirs start in `ranks`,
    and those that rank at most BEFORE are one branch.
    """

    tallies: Floats  # (candidate and branch, tally)
    marks: Ints  # (candidate, [SLOT, BEFORE, AFTER, SIDE])
    ranks: Ints

    @classmethod
    def room_for(cls, count: int, categories: int) -> "Survivors":
        marks, ranks = np.empty((count, 4), np.int64), np.empty(4 * count + categories, np.int64)
        return cls(np.empty((2 * count, 4)), marks, ranks)


class Scratch(NamedTuple):
    """Room to work on one slot."""

    cuts: Ints
    points: Floats
    blocks: Ints
    swings: Floats

    @classmethod
    def of(cls, groups: int) -> "Scratch":
        whole, real = np.empty(5 * groups, np.int64), np.empty(5 * groups)
        points, blocks = real[groups:].reshape(-1, 2), whole[2 * groups :].reshape(-1, 3)
        return cls(whole[: 2 * groups], points, blocks, real[:groups])


@kernel
def sift(
    source: Source, rows: Ints, starts: Ints, terms: Terms, slots: Slots, anew: Bools,
    sieve: Sieve, desk: Desk, scratch: Scratch, out: Survivors,
) -> tuple[int, int]:  # fmt: skip
    """Return how many candidates and ranks were written; or -1 for want of room.

    A leader is carried from slot to slot of a node, but not into those that start `anew`.
    """
    plane, totals, categorical, least_rows, least_mass = sieve
    (tallies, keys, _, _), (cuts, points, blocks, swings) = desk, scratch
    made = listed = zero = signed(0)  # a literal 0 would have each helper compiled twice
    node, leader = zero - 1, NO_LEADER
    for slot in range(len(anew)):
        if slots.node[slot] != node or anew[slot]:
            node, leader = signed(slots.node[slot]), NO_LEADER
        elif leader[0] >= 0 and totals[node, ROWS] == 2:  # two rows part in one way only
            continue
        total, feature = totals[node], slots.feature[slot]
        whole = total[plane.mass]
        frame = Frame(plane, whole, total[plane.run] / whole, total[plane.rise] / whole)

        # Tally the slot in rows `base` to `end` of the desk, its missing rows last.
        size, width = starts[node + 1] - starts[node], source.widths[feature]
        items, values, coarse = source.items[:0], terms.values, True
        if len(source.histograms) and width > _LONG and not categorical[feature]:
            first = node * source.first_bin[-1] + source.first_bin[feature]
            values = source.histograms[first : first + width + 1]
            end = bin_blocks(values, _STEPS, plane.rise, tallies, keys, blocks, swings)
        elif len(source.places) and size > _LONG and not (width or terms.by_row):
            items = source.items[source.places[slot] :]
            end = list_blocks(items, size, values, plane.rise, tallies, keys, blocks, swings)
        else:
            own, coarse = (rows, starts[node], starts[node + 1]), False
            end = gather(source, slot, node, feature, own, terms, desk, zero, True)
        base, sides = zero, 1 + (tallies[end, ROWS] > 0)
        if not end or end + sides < 3 - coarse:
            continue
        if categorical[feature]:
            base, end, sides = end + sides - 1, 2 * (end + sides - 1), 1
            if listed + base >= len(out.ranks):
                return -1, -1
            rank_categories(tallies, keys, base, plane, total, cuts, out.ranks[listed:])

        # Keep the cuts on the outline: of the blocks first, if it is in blocks.
        while True:
            kept, best, groups = zero, leader, tallies[base : end + 1]
            for side in range(sides):
                fewest, most = allowed(groups, side, plane.mass, least_rows, least_mass)
                first = kept
                kept = outside(groups, side, fewest, most, frame, leader, cuts, points, kept)
                kept = thinned(cuts, points, first, kept)
                best = leading(best, points, first, kept, whole)
                if coarse:
                    outline = (best, cuts, points, first, kept)
                    mark_near(groups, side, fewest, most, frame, *outline, blocks, swings)
            if not coarse:
                break
            base, end, coarse = end + 1, opened(items, values, end, tallies, keys, blocks), False

        # Write them out.
        if not kept:
            continue
        if made + kept > len(out.marks):
            return -1, -1
        leader, keys[end] = best, NO_KEY
        sort(cuts, signed(kept * (sides - 1)))
        for branch in range(2):
            _sum_branch(groups, cuts[:kept], branch, out.tallies, made)
        for index in range(kept):
            mark, after = out.marks[at(made + index)], at(base + (cuts[at(index)] >> 1))
            mark[SLOT], mark[SIDE] = slot, cuts[at(index)] & 1 if sides > 1 else -1
            mark[BEFORE] = keys[after - at(1)]
            mark[AFTER] = listed if categorical[feature] else keys[after]
        made, listed = made + kept, listed + (base + 1) * categorical[feature]
    return made, listed


@inline
def _sum_branch(groups: Floats, cuts: Ints, branch: int, block: Floats, made: int) -> None:
    """Each side is summed from its own end. A total less a prefix would leave specks of weight."""
    group, step = (len(groups) - 2, -1) if branch else (0, 1)
    a = b = c = d = 0.0
    for turn in range(len(cuts)):
        index = len(cuts) - 1 - turn if branch else turn
        while group != (cuts[at(index)] >> 1) - branch:
            a, b = a + groups[at(group), 0], b + groups[at(group), 1]
            c, d = c + groups[at(group), 2], d + groups[at(group), 3]
            group += step
        row = 2 * (made + index) + branch
        block[at(row), 0], block[at(row), 1], block[at(row), 2], block[at(row), 3] = a, b, c, d
        if cuts[at(index)] & 1 == branch:
            add_four(block, row, groups, len(groups) - 1)
