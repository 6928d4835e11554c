"""The two declared shortcuts. Each copies a sorted list with FRESH off the cuts that cannot win."""

import math

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline, signed
from treefold.criteria.layout import WEIGHT
from treefold.growth.columns import FRESH, INDEX

_MARGIN = 1e-9  # of the node's weight: far above both rounding and the tolerance of ties
_TINY = 1e-300


@inline
def skip_class_runs(items: Ints, known: int, labels: Ints, min_rows: int, kept: Ints) -> None:
    """A concave impurity is never best between two cuts that only rows of one class lie between.

    That is Fayyad and Irani's (1992) theorem. Both of those cuts must be allowed.
    """
    before = labels[at(items[min(min_rows, known)] & INDEX)] if min_rows < known else 0
    for cut in range(min_rows + 1, known - min_rows):
        item = items[at(cut)]
        label = labels[at(item & INDEX)]
        lone = items[at(cut - 1)] & items[at(cut + 1)] & FRESH
        kept[at(cut)] = item & ~(lone * (label == before))
        before = label


@inline
def skip_beaten_cuts(
    items: Ints, known: int, size: int, terms: Floats, labels: Ints, weight: float,
    logs: bool, min_rows: int, classes: Floats, merits: Floats, kept: Ints,
) -> None:  # fmt: skip
    """Keep the cuts that are about the best by Gini's Σc²/W, or by entropy's Σc log c − W log W.

    Moving an entry changes one class's term, so the cost does not grow with the classes. Items
    from `known` to `size` are missing: they are tried last, and then first.
    """
    for position in range(1, known):
        kept[position] = items[position] & INDEX
    scale = 1.0 / weight
    for side in range(1 + (known < size)):
        turn = known * side
        for backward in range(2):
            total = mass = 0.0
            for step in range(size - 1):
                place = size - 1 - step if backward else step
                entry = at(items[at(_turned(place, turn, size))] & INDEX)
                label, share = at(labels[entry]), terms[entry, WEIGHT] * scale + _TINY
                own, mass = classes[0, label] + share, mass + share
                term = own * (math.log(own) if logs else own)
                total += term - classes[1, label]
                classes[0, label], classes[1, label] = own, term
                merit = total - mass * math.log(mass) if logs else total / mass
                if backward:
                    merits[at(place)] += merit
                else:
                    merits[at(place + 1)] = merit
            for label_ in range(classes.shape[1]):
                classes[0, label_] = classes[1, label_] = 0.0
        best = -np.inf
        for cut in range(min_rows, size - min_rows + 1):
            if merits[at(cut)] > best and items[at(_turned(cut, turn, size))] & FRESH:
                best = merits[at(cut)]
        for cut in range(min_rows, size - min_rows + 1):
            if not merits[at(cut)] < best - _MARGIN:
                position = _turned(cut, turn, size)
                kept[position] = items[position]


@inline
def _turned(place: int, turn: int, size: int) -> int:
    return signed(place + turn - size * (place + turn >= size))
