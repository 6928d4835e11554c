"""Where the boxes of a tree go. This knows their sizes and nothing of what is in them.

Lengths are "along" the way the tree grows or "across" it, so one layout serves both directions.
Sibling subtrees are pushed together until their outlines nearly touch, and each parent is centred
on its children. The page's script repeats this, to place the boxes again after each fold.
"""

import math
from collections.abc import Sequence
from itertools import accumulate, groupby
from typing import NamedTuple, TypeAlias

GAP = 10  # between neighbouring subtrees
STEM = 7  # between a label and its box
_SHORTEST_FAN, _LONGEST_FAN = 32, 60
_MOST_STEPS = 32  # an outline's far end is squared off, so that depth costs no time


class Size(NamedTuple):
    along: float
    across: float


class Slot(NamedTuple):
    """A box with the label and the ribbon that lead to it. Slots are listed breadth first."""

    parent: int
    box: Size
    label: Size
    ribbon: float


class Place(NamedTuple):
    """Where a box starts and its centre line runs, and the course of the ribbon that reaches it."""

    start: float
    centre: float
    straight: float  # where the ribbon stops curving and the labels begin
    source: float  # where, across, it leaves the parent


# One side of a subtree, as steps: up to this point along, it reaches this far from its centre line.
_Outline: TypeAlias = list[tuple[float, float]]


def lay_out(slots: Sequence[Slot], *, in_levels: bool) -> list[Place]:
    """Places at which nothing overlaps. Siblings line up, or `in_levels` all of one depth do."""
    families: list[list[int]] = [[] for _ in slots]
    for index, slot in enumerate(slots[1:], 1):
        families[slot.parent].append(index)
    starts, straights = _along(slots, families, in_levels)
    offsets, sources = _across(slots, families, starts, straights), _sources(slots, families)
    places = [Place(0, offsets[0], 0, 0)]
    for index, slot in enumerate(slots[1:], 1):
        centre = places[slot.parent].centre
        place = starts[index], centre + offsets[index], straights[index], centre + sources[index]
        places.append(Place(*place))
    return places


def _along(
    slots: Sequence[Slot], families: Sequence[Sequence[int]], in_levels: bool
) -> tuple[list[float], list[float]]:
    """Where each box starts, and where its ribbon runs straight. Thick ribbons turn slowly."""
    depths = [0]
    for slot in slots[1:]:
        depths.append(depths[slot.parent] + 1)
    fans = [min(_SHORTEST_FAN + sum(slots[i].ribbon for i in f), _LONGEST_FAN) for f in families]
    ranks = depths if in_levels else [slot.parent for slot in slots]
    starts, straights = [0.0], [0.0]
    for _, run in groupby(range(1, len(slots)), ranks.__getitem__):
        peers = [slots[index] for index in run]
        parents = {slot.parent for slot in peers}
        straight = max(starts[index] + slots[index].box.along + fans[index] for index in parents)
        straights += [straight] * len(peers)
        starts += [straight + max(slot.label.along for slot in peers) + STEM] * len(peers)
    return starts, straights


def _across(
    slots: Sequence[Slot],
    families: Sequence[Sequence[int]],
    starts: Sequence[float],
    straights: Sequence[float],
) -> list[float]:
    """Each centre line, from its parent's; the root's, from the edge of the picture."""
    offsets = [0.0] * len(slots)
    outlines: dict[int, tuple[_Outline, _Outline]] = {}
    for index, slot in reversed(list(enumerate(slots))):
        own = starts[index] + slot.box.along + GAP, max(slot.box.across, slot.label.across) / 2
        before, after = [own], [own]
        if family := families[index]:
            lines, first, last = _packed([outlines.pop(child) for child in family])
            half = lines[-1] / 2
            for child, line in zip(family, lines, strict=True):
                offsets[child] = line - half
            fan = straights[family[0]], half + max(slots[child].ribbon for child in family) / 2
            before += [fan, *_squared_off(_shifted(first, half))]
            after += [fan, *_squared_off(_shifted(last, -half))]
        outlines[index] = before, after
    return [max(reach for _, reach in outlines[0][0]), *offsets[1:]]


def _packed(
    siblings: Sequence[tuple[_Outline, _Outline]],
) -> tuple[list[float], _Outline, _Outline]:
    """Siblings' centre lines and the two outlines of them all, from the first one's centre line."""
    lines, (before, after) = [0.0], siblings[0]
    for near, far in siblings[1:]:
        lines.append(line := _clearance(after, near) + GAP)
        before = _continued(before, _shifted(near, -line))
        after = _continued(_shifted(far, line), after)
    return lines, before, after


def _clearance(one: _Outline, other: _Outline) -> float:
    """How far apart the centre lines of two facing outlines are when they touch."""
    needed, i, j = -math.inf, 0, 0
    while i < len(one) and j < len(other):
        (until, reach), (other_until, other_reach) = one[i], other[j]
        needed = max(needed, reach + other_reach)
        i, j = i + (until <= other_until), j + (other_until <= until)
    return needed


def _shifted(outline: _Outline, distance: float) -> _Outline:
    return [(until, reach + distance) for until, reach in outline]


def _continued(outer: _Outline, inner: _Outline) -> _Outline:
    """`outer`, then whatever of `inner` shows beyond its end."""
    return outer + [step for step in inner if step[0] > outer[-1][0]]


def _squared_off(outline: _Outline) -> _Outline:
    near, far = outline[:_MOST_STEPS], outline[_MOST_STEPS:]
    return [*near, (far[-1][0], max(reach for _, reach in far))] if far else near


def _sources(slots: Sequence[Slot], families: Sequence[Sequence[int]]) -> list[float]:
    """Where each ribbon starts, from its parent's centre line: side by side, within the box."""
    sources = [0.0] * len(slots)
    for parent, family in zip(slots, families, strict=True):
        widths = [slots[child].ribbon for child in family]
        total = sum(widths)
        for child, end in zip(family, accumulate(widths), strict=True):
            squeeze = min(1, 0.8 * parent.box.across / total)
            sources[child] = (end - slots[child].ribbon / 2 - total / 2) * squeeze
    return sources
