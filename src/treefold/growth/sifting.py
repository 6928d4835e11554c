"""The kernel that drops the candidates which no concave impurity could prefer.

Where a branch is told by two sums, a candidate is a point in a plane: the *mass* of its first
branch, and that branch's *excess* over its share of the other sum. A concave impurity's gain is
convex there, is least along the axis of no excess, and is the same if the branches swap:

    excess │      Q                  Nothing inside the parallelogram beats Q, and
           │    ╱    ╲ ╲ ╲           nothing between the axis and the chord of two
         0 ┼──╳───────────╳── mass   other candidates beats both of them.
           │    ╲ ╲ ╲    ╱
           │           Q swapped

Only the criterion says which of the rest is best. A dropped candidate can at most tie with an
earlier one, so ties fall as they would have.
"""

import math
from typing import NamedTuple

import numpy as np

from treefold._arrays import Bools, Floats, Ints
from treefold._kernel import at, inline, kernel, signed
from treefold._vectors import add_four, clear_four, copy_four
from treefold.growth.entries import ROWS, WEIGHT, Plane, Slots, Terms
from treefold.growth.gathering import Desk, Source, gather

SLOT, BEFORE, AFTER, SIDE = range(4)
CODE_BITS = 21
NO_CODE = (1 << CODE_BITS) - 1  # the missing rows, as a category

_GAPS = np.array([44842, 19930, 8858, 3937, 1750, 701, 301, 132, 57, 23, 10, 4, 1])  # Shell sort's
_ROUNDING = 1 + 1e-13  # so that a copy of the leader is inside


class Sieve(NamedTuple):
    """What a candidate is measured by."""

    plane: Plane
    totals: Floats  # (node, tally)
    categorical: Bools
    least_rows: int
    least_mass: float


class Survivors(NamedTuple):
    """The candidates that are left, in the order that wins ties.

    For a threshold, BEFORE and AFTER are the keys either side, and SIDE is the branch of the
    missing rows, or -1 if there are none. For categories, AFTER is a place in `ranks`, which has
    their number and then a rank for each, with its code in the low bits. Those whose rank is at
    most BEFORE are one branch.
    """

    tallies: Floats  # (candidate and branch, tally)
    marks: Ints  # (candidate, [SLOT, BEFORE, AFTER, SIDE])
    ranks: Ints


class Points(NamedTuple):
    """Room for one slot's candidates."""

    cuts: Ints  # twice the groups in the first branch, plus the branch of the missing rows
    places: Floats  # (candidate, [mass, excess])
    order: Ints  # of categories


@kernel
def sift(
    source: Source, rows: Ints, starts: Ints, terms: Terms, slots: Slots, sieve: Sieve,
    desk: Desk, points: Points, out: Survivors,
) -> tuple[int, int]:  # fmt: skip
    """Return how many candidates and ranks were written; or -1 for want of room."""
    made = listed = 0
    node, tallies, leader = -1, desk.tallies, (-1.0, np.nan, np.nan)
    for slot in range(len(slots.node)):
        if slots.node[slot] != node:
            node, leader = signed(slots.node[slot]), (-1.0, np.nan, np.nan)
        elif leader[0] >= 0 and sieve.totals[node, ROWS] == 2:  # two rows part in one way only
            continue
        feature, own = slots.feature[slot], (rows, starts[node], starts[node + 1])
        base, end = 0, gather(source, slot, node, feature, own, terms, desk, 0, True)
        sides = 1 + (tallies[end, ROWS] > 0)
        count = end + sides - 1
        if count < 2:
            continue
        if sieve.categorical[feature]:
            if listed + count >= len(out.ranks):
                return -1, -1
            _rank(desk, count, sieve, node, points.order, out.ranks[listed:])
            base, end, sides = count, 2 * count, 1
        kept, earlier = 0, leader
        for side in range(sides):
            outside = _outside(tallies, base, end, side, sieve, node, earlier, points, kept)
            first, kept = kept, _thinned(points, kept, outside)
            leader = _leading(leader, points, first, kept, sieve.totals[node, sieve.plane.mass])
        if not kept:
            continue
        if made + kept > len(out.marks):
            return -1, -1
        if sides > 1:
            _sort(points.cuts, kept)
        for branch in range(2):
            _sum_branch(tallies, base, end, points.cuts[:kept], branch, out.tallies, made)
        for index in range(kept):
            cut, mark = points.cuts[at(index)], out.marks[at(made + index)]
            mark[SLOT], mark[SIDE] = slot, cut & 1 if sides > 1 else -1
            mark[BEFORE] = desk.keys[at(base + (cut >> 1) - 1)]
            mark[AFTER] = listed if base else desk.keys[at(cut >> 1)]
        made, listed = made + kept, listed + (count + 1 if base else 0)
    return made, listed


@inline
def _rank(desk: Desk, count: int, sieve: Sieve, node: int, order: Ints, ranks: Ints) -> None:
    """Copy the groups, by ascending rate, to just after themselves. Their ranks are their keys.

    Rates are rounded first, so that the order of equal categories does not hang on noise.
    """
    tallies, plane, total = desk.tallies, sieve.plane, sieve.totals[node]
    rates = tallies[count : 2 * count, 0]
    size = math.sqrt(total[3] / total[WEIGHT]) if plane.mass == WEIGHT else 0.0
    for group in range(count):
        rate = tallies[at(group), plane.rise] / (tallies[at(group), plane.mass] + plane.prior)
        rates[at(group)] = rate if abs(rate) < np.inf else 0.0
        size = max(size, abs(rates[at(group)]))
    ranks[0] = count
    for group in range(count):
        rank = signed(rates[at(group)] / size * 1e9 + 1_000_000_000.5 if size else 0.0) << CODE_BITS
        order[at(group)], ranks[at(group + 1)] = rank | group, rank | desk.keys[at(group)] & NO_CODE
    _sort(order, count)
    for place in range(count):
        group = order[at(place)] & NO_CODE
        copy_four(tallies, count + place, tallies, group)
        desk.keys[at(count + place)] = ranks[at(group + 1)]
    clear_four(tallies, 2 * count)


@inline
def _sort(numbers: Ints, count: int) -> None:
    for gap in _GAPS[len(_GAPS) - 1 if count < 16 else 0 :]:
        for end in range(gap, count):
            number, place = numbers[at(end)], end
            while place >= gap and numbers[at(place - gap)] > number:
                numbers[at(place)] = numbers[at(place - gap)]
                place -= gap
            numbers[at(place)] = number


@inline
def _needed(tallies: Floats, edge: int, step: int, count: int, absent: int, sieve: Sieve) -> int:
    """The fewest groups from one edge that make a branch. `absent` is a row to add, or -1."""
    part, taken = sieve.plane.mass, 0
    rows, mass = (tallies[at(absent), ROWS], tallies[at(absent), part]) if absent >= 0 else (0, 0)
    while rows < sieve.least_rows or mass < sieve.least_mass:
        if taken == count:
            return count + 1
        group, taken = at(edge + step * taken), taken + 1
        rows, mass = rows + tallies[group, ROWS], mass + tallies[group, part]
    return taken


@inline
def _outside(
    tallies: Floats, base: int, end: int, side: int, sieve: Sieve, node: int,
    leader: tuple[float, float, float], points: Points, made: int,
) -> int:  # fmt: skip
    """Append the allowed cuts outside the leader's parallelogram, with missing rows on `side`."""
    mass_at, rise_at, run_at = at(sieve.plane.mass), at(sieve.plane.rise), at(sieve.plane.run)
    count, total, (_, up, down) = end - base, sieve.totals[node], leader
    fewest = max(_needed(tallies, base, 1, count, -1 if side else end, sieve), 1)
    most = count - _needed(tallies, end - 1, -1, count, end if side else -1, sieve)
    whole, share = total[mass_at], 1.0 - side
    of_rise, of_run = total[run_at] / whole, total[rise_at] / whole
    mass = share * tallies[at(end), mass_at]
    rise, run = share * tallies[at(end), rise_at], share * tallies[at(end), run_at]
    for taken in range(1, most + 1):
        group = at(base + taken - 1)
        mass += tallies[group, mass_at]
        rise += tallies[group, rise_at]
        run += tallies[group, run_at]
        excess, rest = rise * of_rise - run * of_run, whole - mass
        under = (excess <= up * mass) & (excess <= down * rest)
        over = (-excess <= up * rest) & (-excess <= down * mass)
        if not (under & over) and taken >= fewest:
            points.cuts[at(made)] = 2 * taken + side
            points.places[at(made), 0], points.places[at(made), 1] = mass, excess
            made += 1
    return made


@inline
def _thinned(points: Points, first: int, end: int) -> int:
    """Drop each point that lies within its neighbours' chord, for as long as many do."""
    cuts, places = points.cuts, points.places
    while end - first > 2:
        kept, x, y = first + 1, places[at(first + 1), 0], places[at(first + 1), 1]
        run, rise = x - places[at(first), 0], y - places[at(first), 1]
        for index in range(first + 2, end):
            next_x, next_y = places[at(index), 0], places[at(index), 1]
            steeper, flatter = rise * (next_x - x), (next_y - y) * run
            within = (y >= 0) & (steeper < flatter) | (y <= 0) & (steeper > flatter)
            within |= (steeper == flatter) & (1e-290 < abs(steeper) < np.inf)
            cuts[at(kept)], places[at(kept), 0], places[at(kept), 1] = cuts[at(index - 1)], x, y
            kept += 1 - within
            run, rise, x, y = next_x - x, next_y - y, next_x, next_y
        cuts[at(kept)], places[at(kept), 0], places[at(kept), 1] = cuts[at(end - 1)], x, y
        dropped, end = end - kept - 1, kept + 1
        if 16 * dropped < end - first:
            break
    return end


@inline
def _leading(
    leader: tuple[float, float, float], points: Points, first: int, end: int, whole: float
) -> tuple[float, float, float]:
    """A leader is its distance from the axis, as variance would judge, and its sides' slopes."""
    for index in range(first, end):
        mass, excess = points.places[at(index), 0], points.places[at(index), 1]
        near, far = (mass, whole - mass) if excess > 0 else (whole - mass, mass)
        if near > 0 and far > 0:
            up, down = abs(excess) / near, abs(excess) / far
            if up * down > leader[0]:
                leader = (up * down, up * _ROUNDING, down * _ROUNDING)
    return leader


@inline
def _sum_branch(
    tallies: Floats, base: int, end: int, cuts: Ints, branch: int, block: Floats, made: int
) -> None:
    """Each side is summed from its own end. A total less a prefix would leave specks of weight."""
    group, step = (end - 1, -1) if branch else (base, 1)
    a = b = c = d = 0.0
    for turn in range(len(cuts)):
        index = len(cuts) - 1 - turn if branch else turn
        while group != base + (cuts[at(index)] >> 1) - branch:
            a, b = a + tallies[at(group), 0], b + tallies[at(group), 1]
            c, d = c + tallies[at(group), 2], d + tallies[at(group), 3]
            group += step
        row = at(2 * (made + index) + branch)
        block[row, 0], block[row, 1], block[row, 2], block[row, 3] = a, b, c, d
        if cuts[at(index)] & 1 == branch:
            add_four(block, signed(row), tallies, end)
