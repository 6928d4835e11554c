"""Where the boxes of a tree go. This knows their sizes and nothing of what is in them.

Lengths are "along" the way the tree grows or "across" it, so one layout serves both directions.
The page's script repeats it, to place the boxes again after each fold.
"""

from collections.abc import Sequence
from itertools import accumulate, groupby, pairwise
from typing import NamedTuple

GAP = 10  # between neighbouring subtrees
STEM = 7  # between a label and its box
_SHORTEST_FAN, _LONGEST_FAN, _FAN_SLOPE = 26, 64, 0.14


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
    straight: float = 0  # where the ribbon stops curving and the labels begin
    source: float = 0  # where, across, it leaves the parent


def lay_out(slots: Sequence[Slot], *, in_levels: bool) -> list[Place]:
    """Places at which nothing overlaps. Siblings line up, or `in_levels` all of one depth do."""
    families: list[list[int]] = [[] for _ in slots]
    depths = [0]
    for index, slot in enumerate(slots[1:], 1):
        families[slot.parent].append(index)
        depths.append(depths[slot.parent] + 1)
    offsets, sources = _offsets(slots, families), _sources(slots, families)
    places = [Place(0, offsets[0])]
    rank = depths if in_levels else [slot.parent for slot in slots]
    for _, run in groupby(range(1, len(slots)), rank.__getitem__):
        peers = [(slots[index], offsets[index], sources[index]) for index in run]
        end = max(places[slot.parent].start + slots[slot.parent].box.along for slot, _, _ in peers)
        sway = max(abs(offset) for _, offset, _ in peers)
        straight = end + min(_SHORTEST_FAN + _FAN_SLOPE * sway, _LONGEST_FAN)
        start = straight + max(slot.label.along for slot, _, _ in peers) + STEM
        for slot, offset, source in peers:
            centre = places[slot.parent].centre
            places.append(Place(start, centre + offset, straight, centre + source))
    return places


def _offsets(slots: Sequence[Slot], families: Sequence[Sequence[int]]) -> list[float]:
    """Each centre line, from its parent's; the root's, from the edge. Subtrees get a band each."""
    offsets = [0.0] * len(slots)
    before = [max(slot.box.across, slot.label.across) / 2 for slot in slots]
    after = before.copy()
    for index in reversed(range(len(slots))):
        if family := families[index]:
            steps = [after[first] + GAP + before[second] for first, second in pairwise(family)]
            half = sum(steps) / 2
            for child, offset in zip(family, accumulate(steps, initial=-half), strict=True):
                offsets[child] = offset
            before[index] = max(before[index], half + before[family[0]])
            after[index] = max(after[index], half + after[family[-1]])
    return [before[0], *offsets[1:]]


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
