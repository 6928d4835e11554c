"""The candidate splits of categorical features.

Where missing values follow a learned branch, they count as one more category, with code -1.
"""

from abc import abstractmethod
from collections.abc import Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._basics.chance import branched, uniform
from treefold._native.kernel import at, kernel
from treefold.growth.entries import NO_KEY, ROWS, WEIGHT, Groups
from treefold.growth.level import Level
from treefold.growth.proposals import Found, Proposal, cut_tallies, where_none_is_missing
from treefold.model.flat import Rules

MOST_FOR_EVERY_SUBSET = 12
"""With more categories than this at a node, only the prefixes of one ordering are tried."""


def category_proposals(level: Level, groups: Groups) -> Sequence[Proposal]:
    settings = level.plan.settings
    blend = settings.missing == "blend"
    groups = groups if blend else _with_missing(groups)
    groups = groups.take((groups.sizes > 1).nonzero()[0])
    if not len(groups.sizes):
        return []
    if settings.categories == "multiway":
        sizes = np.unique(groups.sizes).tolist()
        return [_Multiway(groups.take((groups.sizes == n).nonzero()[0]), blend) for n in sizes]
    if settings.categories == "one_hot":
        return [_OneHot(groups, blend)]
    if settings.random_cuts:
        return [_random_prefix(level, _packed(groups), blend)]
    return _subsets(level, _packed(groups), blend)


def _subsets(level: Level, groups: Groups, blend: bool) -> list[Proposal]:
    objective = level.plan.objective
    key = objective.category_order(groups.tallies, groups.known.repeat(groups.sizes, axis=0))
    ordered = objective.criterion.concave if objective.criterion.statistics else level.plan.plane
    if key is not None and ordered:
        return [_Prefixes(_sorted(groups, key), blend)]
    few = groups.sizes <= MOST_FOR_EVERY_SUBSET
    proposals: list[Proposal] = (
        [_EverySubset(groups.take(few.nonzero()[0]), blend)] if few.any() else []
    )
    if not few.all():
        many = _packed(groups.take((~few).nonzero()[0]))
        key = _main_direction(many) if key is None else key[(~few).repeat(groups.sizes)]
        proposals.append(_Prefixes(_sorted(many, key), blend))
    return proposals


@attrs.frozen(eq=False)
class _Categories(Proposal):
    @abstractmethod
    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        """The branch of a slot's group at `position`, under its candidate `index`."""

    def described(self, slots: Ints, index: Ints, score: Floats, cuts: Ints) -> Found:
        sizes = self.groups.sizes[slots]
        owner, position = np.arange(len(slots)).repeat(sizes), spans(0 * sizes, sizes)
        codes = self.groups.keys[self.groups.first[slots][owner] + position].astype(np.int32)
        branch: Ints = self.branch_at(position, index[owner], slots[owner]).astype(np.int32)
        order = np.lexsort((codes.view(np.uint32), owner))  # as unsigned, -1 comes last
        starts = offsets(sizes)
        codes, branch = codes[order], self.renumbered(branch[order], starts[:-1][owner])
        last = starts[1:] - 1
        placed = codes[last] < 0
        rules = Rules(
            feature=self.groups.slots.feature[slots].astype(np.int32),
            threshold=score * np.nan,
            branches=np.maximum.reduceat(branch, starts[:-1]) + np.int32(1),
            missing=np.where(placed, branch[last], np.int32(where_none_is_missing(self.blend))),
            gain=score,
            listed=(sizes - placed).astype(np.int32),
            codes=codes[codes >= 0],
            code_branch=branch[codes >= 0],
        )
        no_keys = np.full(len(slots), NO_KEY)
        return Found(self.groups.slots.node[slots], no_keys, no_keys, cuts, rules)

    def renumbered(self, branch: Ints, lowest: Ints) -> Ints:
        """Branches in a form that no ordering affects: the first category's comes first."""
        return branch ^ branch[lowest]


class _Multiway(_Categories):
    """One candidate, with a branch for each group."""

    @property
    def counts(self) -> Ints:
        return np.ones_like(self.groups.sizes)

    def tallies(self, slots: slice, candidates: int) -> Floats:
        members = np.arange(self.groups.sizes[0])[:, None] + self.groups.first[slots]
        return self.groups.tallies[members].swapaxes(1, 2).copy()

    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        return position

    def renumbered(self, branch: Ints, lowest: Ints) -> Ints:
        return branch


class _OneHot(_Categories):
    """Each group against the rest."""

    @property
    def counts(self) -> Ints:
        return np.where(self.groups.sizes == 2, 1, self.groups.sizes)

    def tallies(self, slots: slice, candidates: int) -> Floats:
        block = np.empty((2, self.groups.tallies.shape[1], candidates))
        _one_against_rest(*self.groups[1:4], slots.start, slots.stop, block)
        return block

    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        is_missing = self.groups.keys[self.groups.first[slots] + index] < 0
        return np.where((position != index) ^ is_missing, 1, 0)

    def renumbered(self, branch: Ints, lowest: Ints) -> Ints:
        return branch


class _EverySubset(_Categories):
    """Bit i of a candidate's number plus one says whether group i parts from the last group."""

    @property
    def counts(self) -> Ints:
        return (1 << (self.groups.sizes - 1)) - 1

    def tallies(self, slots: slice, candidates: int) -> Floats:
        block = np.empty((2, self.groups.tallies.shape[1], candidates))
        _every_subset(*self.groups[1:4], slots.start, slots.stop, block)
        return block

    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        return ((index + 1) >> position) & 1


class _Prefixes(_Categories):
    """A cut after every group but the last, in the order they are in."""

    @property
    def counts(self) -> Ints:
        return self.groups.sizes - 1

    def tallies(self, slots: slice, candidates: int) -> Floats:
        return cut_tallies(self.groups, 0 * self.groups.sizes, slots, candidates)

    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        return (position > index).astype(np.int32)


@attrs.frozen(eq=False)
class _OnePrefix(_Categories):
    """One candidate: the first `size` groups against the rest."""

    size: Ints

    @property
    def counts(self) -> Ints:
        return np.ones_like(self.size)

    def tallies(self, slots: slice, candidates: int) -> Floats:
        first = self.groups.first[slots]
        end = first[-1] + self.groups.sizes[slots][-1]
        halves = np.stack([first, first + self.size[slots]], axis=1).ravel()
        sums = np.add.reduceat(self.groups.tallies[:end], halves)
        return sums.reshape(candidates, 2, -1).transpose(1, 2, 0).copy()

    def branch_at(self, position: Ints, index: Ints, slots: Ints) -> Ints:
        return (position >= self.size[slots]).astype(np.int32)


def _random_prefix(level: Level, groups: Groups, blend: bool) -> Proposal:
    keys = branched(level.frontier.keys[groups.slots.node], -1 - groups.slots.feature)
    order = uniform(branched(keys.repeat(groups.sizes), groups.keys))
    size = 1 + (uniform(keys) * (groups.sizes - 1)).astype(np.int64)
    return _OnePrefix(_sorted(groups, order), blend, size)


def _with_missing(groups: Groups) -> Groups:
    has = groups.missing[:, ROWS] > 0
    if not has.any():
        return groups
    count = groups.sizes + has
    starts = offsets(count)
    members, added = spans(groups.first, count), starts[1:][has] - 1
    tallies, keys = np.empty((len(members), groups.known.shape[1])), np.full(len(members), -1)
    own = np.delete(np.arange(len(members)), added)
    tallies[own], keys[own] = groups.tallies[members[own]], groups.keys[members[own]]
    tallies[added] = groups.missing[has]
    known = groups.known + groups.missing
    return Groups(groups.slots, starts[:-1], count, tallies, keys, known, 0 * known)


def _packed(groups: Groups) -> Groups:
    """With only its slots' own groups, end to end."""
    members, first = spans(groups.first, groups.sizes), offsets(groups.sizes)[:-1]
    return groups._replace(first=first, tallies=groups.tallies[members], keys=groups.keys[members])


def _sorted(groups: Groups, key: Floats) -> Groups:
    """Keys are rounded first, so that the order of equal categories does not hang on noise."""
    scale = np.maximum.reduceat(abs(key), groups.first).repeat(groups.sizes)
    rounded = np.round(key / np.where(scale > 0, scale, 1.0), 9)
    order = np.lexsort((rounded, groups.first.repeat(groups.sizes)))
    return groups._replace(tallies=groups.tallies[order], keys=groups.keys[order])


def _main_direction(groups: Groups) -> Floats:
    """Each category's place along the first principal component of its slot's class shares.

    This is the ordering of Coppersmith, Hong and Hosking (1999), found by power iteration.
    """
    weight = groups.tallies[:, WEIGHT, None]
    centre = groups.known[:, 2:] / groups.known[:, WEIGHT, None]
    profiles = np.round(groups.tallies[:, 2:] / weight - centre.repeat(groups.sizes, axis=0), 12)
    place: Floats = (profiles * np.sin(1.0 + np.arange(profiles.shape[1]))).sum(axis=1)
    for _ in range(10):
        direction = np.add.reduceat(profiles * (weight * place[:, None]), groups.first)
        direction /= np.maximum(abs(direction).max(axis=1, keepdims=True), 1e-300)
        place = (profiles * direction.repeat(groups.sizes, axis=0)).sum(axis=1)
    return place


@kernel
def _one_against_rest(
    first: Ints, count: Ints, tallies: Floats, first_slot: int, last_slot: int, block: Floats
) -> None:
    for part in range(tallies.shape[1]):
        one, rest, start = block[0, part], block[1, part], 0
        for slot in range(first_slot, last_slot):
            tried = count[slot] - (count[slot] == 2)
            before = after = 0.0
            for group in range(tried):
                one[start + group], rest[start + group] = tallies[first[slot] + group, part], before
                before += one[start + group]
            for group in range(count[slot] - 1, 0, -1):
                after += tallies[first[slot] + group, part]
                rest[start + group - 1] += after
            start += tried


@kernel
def _every_subset(
    first: Ints, count: Ints, tallies: Floats, first_slot: int, last_slot: int, block: Floats
) -> None:
    """Each new group doubles the subsets; a subset's complement is its mirror image in the list."""
    for part in range(tallies.shape[1]):
        inside, outside, start = block[0, part], block[1, part], 0
        for slot in range(first_slot, last_slot):
            made = 0
            for group in range(first[slot], first[slot] + count[slot] - 1):
                amount = inside[start + made] = tallies[group, part]
                for subset in range(made):
                    inside[at(start + made + 1 + subset)] = inside[at(start + subset)] + amount
                made = 2 * made + 1
            last = outside[start + made - 1] = tallies[first[slot] + count[slot] - 1, part]
            for subset in range(made - 1):
                outside[at(start + subset)] = inside[at(start + made - 2 - subset)] + last
            start += made
