"""The geometry: which of a slot's cuts lie on the outline of all the candidates so far."""

from typing import NamedTuple, TypeAlias

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline
from treefold.growth.entries import ROWS, Plane

Leader: TypeAlias = tuple[float, float, float]
"""A candidate's distance from the axis, as variance would judge, and its parallelogram's slopes."""

NO_LEADER = (-1.0, np.nan, np.nan)

_ROUNDING = 1 + 1e-13  # so that a copy of the leader is inside


class Frame(NamedTuple):
    """A node's plane: excess is `of_rise` × rise − `of_run` × run, and mass ends at `whole`."""

    plane: Plane
    whole: float
    of_rise: float
    of_run: float


@inline
def allowed(
    groups: Floats, side: int, mass_at: int, least_rows: int, least_mass: float
) -> tuple[int, int]:
    """The fewest and the most groups that the first branch may have.

    The last of `groups` is the missing rows, which go to `side`.
    """
    count = fewest = taken = len(groups) - 1
    for branch in range(2):
        fewest, taken, rows, mass = taken, 0, 0.0, 0.0
        if branch == side:
            rows, mass = groups[count, ROWS], groups[count, mass_at]
        while (rows < least_rows or mass < least_mass) and taken <= count:
            group, taken = at(max(count - 1 - taken, 0) if branch else taken), taken + 1
            rows, mass = rows + groups[group, ROWS], mass + groups[group, at(mass_at)]
    return max(fewest, 1), count - taken


@inline
def outside(
    groups: Floats, side: int, fewest: int, most: int, frame: Frame, leader: Leader,
    cuts: Ints, points: Floats, made: int,
) -> int:  # fmt: skip
    """Append the cuts after `fewest` to `most` groups that lie outside the leader's parallelogram.

    One between two others is left out if the path does not bend outwards there. A cut is twice the
    number of groups before it, plus the side; its point is (mass, excess).
    """
    (plane, whole, of_rise, of_run), (_, up, down) = frame, leader
    mass_at, rise_at, run_at = at(plane.mass), at(plane.rise), at(plane.run)
    mass, rise, run, scale = 0.0, 0.0, 0.0, 1 / whole
    if not side:
        mass, rise, run = groups[-1, mass_at], groups[-1, rise_at], groups[-1, run_at]
    for group in range(most):
        mass += groups[at(group), mass_at]
        rise += groups[at(group), rise_at]
        run += groups[at(group), run_at]
        excess, rest = rise * of_rise - run * of_run, whole - mass
        under = (excess <= up * mass) & (excess <= down * rest)
        over = (-excess <= up * rest) & (-excess <= down * mass)
        if not under & over and group + 1 >= fewest:
            own, following = at(group), at(group + 1)
            turn = groups[own, rise_at] * (groups[following, run_at] * scale)
            turn -= groups[following, rise_at] * (groups[own, run_at] * scale)
            inward = (excess >= 0) & (turn <= 0) | (excess <= 0) & (turn >= 0)
            cuts[at(made)] = 2 * (group + 1) + side
            points[at(made), 0], points[at(made), 1] = mass, excess
            made += 1 - (inward & (group >= fewest) & (group + 1 < most))
    return made


@inline
def thinned(cuts: Ints, points: Floats, first: int, end: int) -> int:
    """Drop each point that lies within its neighbours' chord, for as long as many do."""
    while end - first > 2:
        kept, x, y = first + 1, points[at(first + 1), 0], points[at(first + 1), 1]
        run, rise = x - points[at(first), 0], y - points[at(first), 1]
        for index in range(first + 2, end):
            next_x, next_y = points[at(index), 0], points[at(index), 1]
            before, after = rise * (next_x - x), (next_y - y) * run
            within = (y >= 0) & (before < after) | (y <= 0) & (before > after)
            within |= (before == after) & (abs(before) > 1e-290) & (abs(before) < np.inf)
            cuts[at(kept)], points[at(kept), 0], points[at(kept), 1] = cuts[at(index - 1)], x, y
            kept += 1 - within
            run, rise, x, y = next_x - x, next_y - y, next_x, next_y
        cuts[at(kept)], points[at(kept), 0], points[at(kept), 1] = cuts[at(end - 1)], x, y
        dropped, end = end - kept - 1, kept + 1
        if 16 * dropped < end - first:
            break
    return end


@inline
def leading(leader: Leader, points: Floats, first: int, end: int, whole: float) -> Leader:
    for index in range(first, end):
        mass, excess = points[at(index), 0], points[at(index), 1]
        near, far = (mass, whole - mass) if excess > 0 else (whole - mass, mass)
        if near > 0 and far > 0:
            up, down = abs(excess) / near, abs(excess) / far
            if up * down > leader[0]:
                leader = (up * down, up * _ROUNDING, down * _ROUNDING)
    return leader
