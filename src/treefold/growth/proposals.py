"""The candidate splits of some slots, and the plainest kind: cuts in an ordered run of groups."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from typing import NamedTuple

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._native.kernel import at, kernel
from treefold.growth.entries import NO_KEY, ROWS, Groups
from treefold.growth.routing import HEAVIEST
from treefold.model.flat import BLEND, Rules, leaf_rules


class Found(NamedTuple):
    """Some candidates, each a rule at a node, with its score as the rule's gain.

    A threshold is not placed yet: it is inf, and `before` and `after` are the keys of the groups
    either side. Where `after` is NO_KEY, the split is on presence alone, or on categories, of which
    only those present are listed.
    """

    node: Ints
    before: Ints
    after: Ints
    cuts: Ints  # how many allowed candidates its slot had; meaningless in a shortlist
    rules: Rules

    def take(self, chosen: Ints) -> "Found":
        node, before, after, cuts, rules = self
        return Found(node[chosen], before[chosen], after[chosen], cuts[chosen], rules.take(chosen))

    def where(self, kept: Bools) -> "Found":
        return self if kept.all() else self.take(kept.nonzero()[0])

    @classmethod
    def joined(cls, parts: Sequence["Found"]) -> "Found":
        if len(parts) == 1:
            return parts[0]
        none = np.zeros(0, np.int64)
        *own, rules = zip(Found(none, none, none, none, leaf_rules(0)), *parts, strict=True)
        node, before, after, cuts = map(np.concatenate, own)
        joined = Rules._make(map(np.concatenate, zip(*rules, strict=True)))
        return cls(node, before, after, cuts, joined)


def where_none_is_missing(blend: bool) -> int:
    """A rule's `missing` where no candidate had missing rows to place."""
    return BLEND if blend else HEAVIEST


@attrs.frozen(eq=False)
class Proposal(ABC):
    """Candidates that all have the same number of branches. Every slot has at least one."""

    groups: Groups
    blend: bool
    """Whether the missing rows are in no branch. If not, the candidates place them."""

    @property
    @abstractmethod
    def counts(self) -> Ints:
        """How many candidates each slot has."""

    @abstractmethod
    def tallies(self, slots: slice, candidates: int) -> Floats:
        """(branch, tally, candidate) for a run of slots."""

    @abstractmethod
    def described(self, slots: Ints, index: Ints, score: Floats, cuts: Ints) -> Found:
        """Candidate number `index` of each of `slots`."""


@attrs.frozen(eq=False)
class Thresholds(Proposal):
    """A cut after every group but the last.

    If there are missing rows to place, each cut is tried with them below and then above, and a
    last candidate parts them from the rest.
    """

    placing: Ints  # 1 for a slot with missing rows to place, else 0

    @classmethod
    def of(cls, groups: Groups, blend: bool) -> list["Thresholds"]:
        placing = (groups.missing[:, ROWS] > (np.inf if blend else 0)).astype(np.int64)
        divisible = groups.sizes + placing > 1
        if not divisible.all():
            groups, placing = groups.take(slots := divisible.nonzero()[0]), placing[slots]
        return [cls(groups, blend, placing)] if len(placing) else []

    @property
    def counts(self) -> Ints:
        return self.groups.sizes - 1 + self.placing * self.groups.sizes

    def tallies(self, slots: slice, candidates: int) -> Floats:
        return cut_tallies(self.groups, self.placing, slots, candidates)

    def described(self, slots: Ints, index: Ints, score: Floats, cuts: Ints) -> Found:
        groups, otherwise = self.groups, where_none_is_missing(self.blend)
        before, after = np.empty((2, len(slots)), np.int64)
        sides = np.empty((3, len(slots)), np.int32)
        places = (groups.first, groups.sizes, groups.keys, self.placing)
        _locate(*places, otherwise, slots, index, before, after, sides)
        feature, none = groups.slots.feature[slots].astype(np.int32), sides[0, :0]
        unplaced = np.full(len(slots), np.inf)
        rules = Rules(feature, unplaced, sides[0], sides[1], score, sides[2], none, none)
        return Found(groups.slots.node[slots], before, after, cuts, rules)


def cut_tallies(groups: Groups, placing: Ints, slots: slice, candidates: int) -> Floats:
    block = np.empty((2, groups.tallies.shape[1], candidates))
    _cut(*groups[1:4], groups.missing, placing, slots.start, slots.stop, block)
    return block


@kernel
def _cut(
    first: Ints, count: Ints, tallies: Floats, missing: Floats, placing: Ints,
    first_slot: int, last_slot: int, block: Floats,
) -> None:  # fmt: skip
    """Each side is summed from its own end. A total less a prefix would leave specks of weight."""
    start, width = 0, tallies.shape[1]
    for slot in range(first_slot, last_slot):
        own, cuts = tallies[first[at(slot)] :], count[at(slot)] - 1
        for part in range(0, width if not placing[at(slot)] else 0, 2):
            one, two = at(part), at(min(part + 1, width - 1))  # two at a time, for speed
            below, also_below = block[0, one, start:], block[0, two, start:]
            above, also_above = block[1, one, start:], block[1, two, start:]
            left = also_left = right = also_right = 0.0
            for step in range(cuts):
                up, down, last = at(step), at(cuts - 1 - step), at(cuts - step)
                left, also_left = left + own[up, one], also_left + own[up, two]
                right, also_right = right + own[last, one], also_right + own[last, two]
                below[up], also_below[up] = left, also_left
                above[down], also_above[down] = right, also_right
        for part in range(width if placing[at(slot)] else 0):
            below, above = block[0, part, start:], block[1, part, start:]
            left, right, absent = 0.0, 0.0, missing[slot, part]
            for step in range(cuts):
                left += own[at(step), at(part)]
                right += own[at(cuts - step), at(part)]
                down = at(2 * (cuts - 1 - step))
                below[at(2 * step)], below[at(2 * step + 1)] = left + absent, left
                above[down], above[down + at(1)] = right, right + absent
            below[2 * cuts], above[2 * cuts] = left + own[cuts, part], absent
        start += cuts + placing[at(slot)] * (cuts + 1)


@kernel
def _locate(
    first: Ints, count: Ints, keys: Ints, placing: Ints, no_missing: int,
    slots: Ints, index: Ints, before: Ints, after: Ints, sides: Ints,
) -> None:  # fmt: skip
    """The rows of `sides` are a rule's branches, missing and listed."""
    for found in range(len(slots)):
        slot = slots[found]
        cut = index[found] >> placing[slot]
        on_presence = cut == count[slot] - 1
        before[found] = keys[first[slot] + cut]
        after[found] = NO_KEY if on_presence else keys[first[slot] + cut + 1]
        side = 1 if on_presence else index[found] & 1
        sides[0, found], sides[2, found] = 2, 0
        sides[1, found] = side if placing[slot] else no_missing
