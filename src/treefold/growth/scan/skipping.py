"""The two declared shortcuts. Each copies a sorted list with FRESH off the cuts that cannot win."""

import math

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import inline, signed
from treefold.criteria.layout import WEIGHT
from treefold.growth.columns import FRESH, INDEX
from treefold.growth.scan.arrays import Block

_MARGIN = 1e-9  # of the node's weight: far above both rounding and the tolerance of ties
_TINY = 1e-300


@inline
def skip_class_runs(items: Ints, known: int, labels: Ints, min_rows: int, kept: Ints) -> None:
    """A concave impurity is never best between two cuts that only rows of one class lie between.

    That is Fayyad and Irani's (1992) theorem. Both of those cuts must be allowed.
    """
    before = labels[items[min(min_rows, known)] & INDEX] if min_rows < known else 0
    for cut in range(min_rows + 1, known - min_rows):
        item = items[cut]
        label = labels[item & INDEX]
        lone = items[cut - 1] & items[cut + 1] & FRESH
        kept[cut] = item & ~(lone * (label == before))
        before = label


@inline
def skip_beaten_cuts(
    items: Ints, known: int, size: int, terms: Floats, labels: Ints, weight: float,
    logs: bool, min_rows: int, block: Block, kept: Ints,
) -> None:  # fmt: skip
    """Keep the cuts that are about the best by Gini's Σc²/W, or by entropy's Σc log c − W log W.

    Moving an entry changes one class's term, so the cost does not grow with the classes. Items
    from `known` to `size` are missing: they are tried last, and then first.
    """
    own_labels, shares, merits, classes = block.packed[0], block.shares, block.scores, block.classes
    for position in range(1, known):
        kept[position] = items[position] & INDEX
    for side in range(1 + (known < size)):
        turn, scale = known * side, 1.0 / weight
        for place in range(size):
            entry = items[_turned(place, turn, size)] & INDEX
            own_labels[place], shares[place] = labels[entry], terms[entry, WEIGHT] * scale + _TINY
            merits[place] = 0.0
        if logs:  # as a constant, so that the other loop holds no logarithm
            _add_merits(own_labels, shares, size, True, classes, merits)
        else:
            _add_merits(own_labels, shares, size, False, classes, merits)
        best = -np.inf
        for cut in range(min_rows, size - min_rows + 1):
            if merits[cut] > best and items[_turned(cut, turn, size)] & FRESH:
                best = merits[cut]
        for cut in range(min_rows, size - min_rows + 1):
            if not merits[cut] < best - _MARGIN:
                position = _turned(cut, turn, size)
                kept[position] = items[position]


@inline
def _add_merits(
    labels: Ints, shares: Floats, size: int, logs: bool, classes: Floats, merits: Floats
) -> None:
    """Add to each cut what lies either side of it. The two sweeps run together, for speed."""
    lower = upper = below = above = 0.0
    for step in range(size - 1):
        last = size - 1 - step
        below, above = below + shares[step], above + shares[last]
        lower += _moved(classes[0], labels[step], shares[step], logs)
        upper += _moved(classes[1], labels[last], shares[last], logs)
        merits[step + 1] += lower - below * math.log(below) if logs else lower / below
        merits[last] += upper - above * math.log(above) if logs else upper / above
    for place in range(classes.shape[1]):
        classes[0, place] = classes[1, place] = 0.0


@inline
def _moved(classes: Floats, label: int, share: float, logs: bool) -> float:
    """Add to a class's weight, and return the change in its term. They lie side by side."""
    before, weight = classes[2 * label + 1], classes[2 * label] + share
    term = weight * (math.log(weight) if logs else weight)
    classes[2 * label], classes[2 * label + 1] = weight, term
    return float(term - before)


@inline
def _turned(place: int, turn: int, size: int) -> int:
    return signed(place + turn - size * (place + turn >= size))
