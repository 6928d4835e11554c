"""Many classes: keeping only the best few cuts, for a criterion that ranks them by a running sum.

Gini and entropy each add up one term for every class, so a row that crosses a cut changes one term,
however many classes there are. The criterion itself still scores the cuts that are kept.
"""

import math

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold.criteria.criterion import TOLERANCE
from treefold.growth.entries import ROWS, WEIGHT, Groups, Slots, Terms
from treefold.growth.gathering import FRESH, INDEX, Source, key_between, known_end
from treefold.growth.search import Frontier, Guide, Shortcut

_NOISE = 1e-15  # that each row may add to a merit


def guided_groups(source: Source, frontier: Frontier, slots: Slots, skip: Shortcut) -> Groups:
    """A group between each two cuts that might win. A slot with no such cut has none."""
    assert skip.guide is not None
    sizes, terms = frontier.entries.sizes[slots.node], frontier.terms
    total, most = int(sizes.sum()), int(sizes.max())
    groups = Groups.room_for(slots, np.empty((total, terms.width)), np.empty(total, np.int64))
    lists, limits = (
        (source.items, source.places, sizes),
        (int(skip.rows), skip.weight * (1 - 1e-11)),
    )
    labels, weights, merits = np.empty(most, np.int32), np.empty(most), np.empty((most + 1, 2))
    by_class = np.empty((terms.width - 2, 2))
    _guided(*lists, terms, skip.guide, *limits, labels, weights, merits, by_class, groups)
    return groups


@inline
def _term(share: float, logs: bool) -> float:
    return (share * math.log(share) if share > 0 else 0.0) if logs else share * share


@kernel
def _guided(
    lists: Ints, places: Ints, sizes: Ints, terms: Terms, guide: Guide,
    least_rows: int, least_weight: float,
    labels: Ints, weights: Floats, merits: Floats, by_class: Floats, groups: Groups,
) -> None:  # fmt: skip
    """`merits` is (rows before the cut, side of the missing rows): the gain, plus a constant."""
    slots, first, count, tallies, keys, known, missing = groups
    base, best, impurity = 0, -np.inf, 0.0
    for slot in range(len(sizes)):
        items, total = lists[places[slot] :], guide.totals[slots.node[slot]]
        end, scale, absent = known_end(items, sizes[slot]), 1 / total[WEIGHT], missing[slot]
        if not (slot and guide.contest and slots.node[slot] == slots.node[slot - 1]):
            best, impurity = -np.inf, 0.0 if guide.logs else 1.0
            for part in range(2, len(total)):
                impurity -= _term(total[part] * scale, guide.logs)
        for position in range(sizes[slot]):
            entry = at(items[at(position)] & INDEX)
            labels[at(position)], weights[at(position)] = (
                terms.labels[entry],
                terms.values[entry, 0],
            )
        for position in range(end, sizes[slot]):
            absent[ROWS] += 1.0
            absent[WEIGHT] += weights[at(position)]
            absent[2 + labels[at(position)]] += weights[at(position)]
        sides, own = 1 + (absent[ROWS] > 0), (labels[: sizes[slot]], weights, scale, guide.logs)
        for side in range(sides):
            merits[0, side] = -np.inf
            for cut in range(1, end + 1):
                merits[at(cut), side] = 0.0 if cut == end or items[at(cut)] >= FRESH else -np.inf
            for branch in range(2):
                limits = least_rows, least_weight
                _add_merits(*own, end, branch, side, *limits, by_class, merits)
        top = -np.inf
        for cut in range(1, end + 1):
            top = max(top, merits[at(cut), 0], merits[at(cut), sides - 1])

        # A cut is kept if it is near the slot's top, and might beat the node's leader.
        noise = _NOISE * sizes[slot]
        margin, near = TOLERANCE / 2 * impurity - noise, top - 100 * TOLERANCE * impurity - noise
        first[slot], count[slot], opens = base, 0, True
        for position in range(end if top > best + margin else 0):
            if opens:
                tallies[base], base, count[slot] = 0.0, base + 1, count[slot] + 1
            group, label = at(base - 1), at(2 + labels[at(position)])
            tallies[group, ROWS] += 1.0
            tallies[group, WEIGHT] += weights[at(position)]
            tallies[group, label] += weights[at(position)]
            keys[group] = key_between(signed(items[at(position)]), signed(items[at(position + 1)]))
            merit = max(merits[at(position + 1), 0], merits[at(position + 1), sides - 1])
            opens = merit >= near and merit > best + margin
            best = max(best, merit) if opens else best
        for row in range(first[slot], base):
            for part in range(len(total)):
                known[at(slot), at(part)] += tallies[at(row), at(part)]


@inline
def _add_merits(
    labels: Ints, weights: Floats, scale: float, logs: bool, end: int, branch: int, side: int,
    least_rows: int, least_weight: float, by_class: Floats, merits: Floats,
) -> None:  # fmt: skip
    """Add one branch's part. It grows from its own end, after the missing rows if it has them."""
    by_class[:] = 0.0
    absent = len(labels) - end if branch == side else 0
    weight = total = 0.0
    if branch and not absent:
        merits[end, side] = -np.inf
    for step in range(-absent, end):
        position = len(labels) + step if step < 0 else end - 1 - step if branch else step
        label, own = at(labels[at(position)]), weights[at(position)]
        share = by_class[label, 0] = by_class[label, 0] + own * scale
        term = _term(share, logs)
        total, by_class[label, 1], weight = total + (term - by_class[label, 1]), term, weight + own
        merit = total - _term(weight * scale, logs) if logs else total / max(weight * scale, 1e-300)
        if absent + step + 1 < least_rows or weight < least_weight:
            merit = -np.inf
        if step >= -1:
            merits[at(end - 1 - step if branch else step + 1), at(side)] += merit
