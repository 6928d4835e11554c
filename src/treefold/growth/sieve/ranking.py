"""Putting a slot's categories in the order whose prefixes are its best subsets."""

import math

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline, signed
from treefold._native.vectors import clear_four, copy_four
from treefold.growth.entries import WEIGHT, Plane

CODE_BITS = 21
NO_CODE = (1 << CODE_BITS) - 1  # the missing rows, as a category

_GAPS = np.array([44842, 19930, 8858, 3937, 1750, 701, 301, 132, 57, 23, 10, 4, 1])  # Shell sort's


@inline
def rank_categories(
    tallies: Floats, keys: Ints, count: int, plane: Plane, total: Floats, order: Ints, ranks: Ints
) -> None:
    """Copy the groups, by ascending rate, to just after themselves, with their ranks as keys.

    `ranks` gets their number, then each one's rank with its code in the low bits. Rates are
    rounded first, so that the order of equal categories does not hang on noise.
    """
    size = math.sqrt(total[3] / total[WEIGHT]) if plane.mass == WEIGHT else 0.0
    for group in range(count):
        rate = tallies[at(group), plane.rise] / (tallies[at(group), plane.mass] + plane.prior)
        rate = tallies[at(count + group), 0] = rate if abs(rate) < np.inf else 0.0
        size = max(size, abs(rate))
    ranks[0] = count
    for group in range(count):
        share = tallies[at(count + group), 0] / size if size else 0.0
        rank = signed(share * 1e9 + 1_000_000_000.5) << CODE_BITS
        order[at(group)], ranks[at(group + 1)] = rank | group, rank | keys[at(group)] & NO_CODE
    sort(order, count)
    for place in range(count):
        group = order[at(place)] & NO_CODE
        copy_four(tallies, count + place, tallies, group)
        keys[at(count + place)] = ranks[at(group + 1)]
    clear_four(tallies, 2 * count)


@inline
def sort(numbers: Ints, count: int) -> None:
    for turn in range(len(_GAPS) - 1 if count < 16 else 0, len(_GAPS)):
        gap = _GAPS[turn]
        for end in range(gap, count):
            number, place = numbers[at(end)], end
            while place >= gap and numbers[at(place - gap)] > number:
                numbers[at(place)] = numbers[at(place - gap)]
                place -= gap
            numbers[at(place)] = number
