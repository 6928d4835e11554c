"""The fast way to each node's best split: a kernel sifts, and the criterion scores what is left."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._native.kernel import kernel, signed
from treefold.criteria import Candidates
from treefold.growth.batches import batches, joined, shares
from treefold.growth.entries import NO_KEY, Slots
from treefold.growth.gathering import Desk
from treefold.growth.level import Level
from treefold.growth.proposals import Found, where_none_is_missing
from treefold.growth.scoring import least_mass, probed
from treefold.growth.sieve.probing import no_partitions
from treefold.growth.sieve.ranking import NO_CODE
from treefold.growth.sieve.sifting import AFTER, BEFORE, SIDE, SLOT, Scratch, Sieve, Survivors, sift
from treefold.growth.survey import first_best, tolerances
from treefold.model.flat import Rules

_LEAST, _MOST = 60_000, 1_000_000  # effort in a heat: worth another thread, but with small arrays
_BLOCK = 8000  # candidates scored at once


def shortlisted(level: Level, slots: Slots) -> Found | None:
    """The best candidate of each node that has one. The slots are in the order that wins ties.

    None if the criterion vetoes a candidate, since that one may have hidden others.
    """
    tallies, marks, ranks = _survivors(level, slots)
    if not len(marks):
        return Found.joined([])
    counts = np.bincount(slots.node[marks[:, SLOT]])
    nodes = counts.nonzero()[0]
    counts = counts[nodes]
    with np.errstate(all="ignore"):
        scores = np.concatenate([probed(level, c) for c in _blocks(level, nodes, counts, tallies)])
    index, best, allowed = first_best(scores, counts, tolerances(level, nodes))
    if allowed.sum() < len(scores):
        return None
    winners = marks[counts.cumsum() - counts + index]
    features = slots.feature[winners[:, SLOT]]
    return _described(level, nodes, features, best, winners, ranks)


def _survivors(level: Level, slots: Slots) -> Survivors:
    """Slots are sifted in heats that depend on the data alone, so threads can change no result."""
    plan, settings = level.plan, level.plan.settings
    assert plan.plane is not None
    least = int(settings.min_leaf), least_mass(settings)
    sieve = Sieve(plan.plane, level.seen.tallies, plan.categorical, *least)
    most, effort = level.search.extent(level.frontier, slots)
    total, anew = int(effort.sum()), np.zeros(len(most), bool)
    heats = shares(effort, min(max(total // 8, _LEAST), _MOST))
    anew[[heat.start for heat in heats]] = True
    units = joined(heats, max(plan.threads.count, total // _MOST))

    def sifted(unit: slice) -> Survivors:
        return _sifted(level, slots.take(unit), anew[unit], most[unit], sieve)

    return _joined(plan.threads.map(sifted, units), units, plan.categorical[slots.feature])


def _sifted(level: Level, slots: Slots, anew: Bools, most: Ints, sieve: Sieve) -> Survivors:
    (rows, _, starts), terms = level.frontier.entries, level.frontier.terms
    source, groups = level.search.source(level.frontier, slots), int(most.max()) + 1
    desk, scratch = Desk.of(2 * groups, level.search.most_codes, 4), Scratch.of(groups)
    room = 2 * len(most) + int(most.sum()) // 24 + 1000
    while True:
        out = Survivors.room_for(room, level.plan.most_categories)
        made, listed = sift(source, rows, starts, terms, slots, anew, sieve, desk, scratch, out)
        if made >= 0:
            return Survivors(out.tallies[: 2 * made], out.marks[:made], out.ranks[:listed])
        room *= 8


def _joined(parts: list[Survivors], units: list[slice], categorical: Bools) -> Survivors:
    if len(parts) == 1:
        return parts[0]
    listed = 0
    for (_, marks, ranks), unit in zip(parts, units, strict=True):
        marks[:, SLOT] += unit.start
        if listed and len(ranks):
            marks[:, AFTER] += listed * categorical[marks[:, SLOT]]
        listed += len(ranks)
    return Survivors._make(map(np.concatenate, zip(*parts, strict=True)))


def _blocks(level: Level, nodes: Ints, counts: Ints, tallies: Floats) -> Iterator[Candidates]:
    sums, start = level.plan.objective.sums, 0
    for part in batches(counts, _BLOCK):
        end = start + 2 * int(counts[part].sum())
        branches = tallies[start:end].reshape(-1, 2, 4).transpose(1, 2, 0).copy()
        parents = level.seen.tallies[nodes[part]].T
        yield Candidates(
            sums(branches), counts[part], sums(parents), None, None, no_partitions, True
        )
        start = end


def _described(
    level: Level, nodes: Ints, features: Ints, gain: Floats, marks: Ints, ranks: Ints
) -> Found:
    threshold = np.where(level.plan.categorical[features], np.nan, np.inf)
    branches, missing, listed = np.empty((3, len(nodes)), np.int32)
    codes, code_branch = np.empty((2, len(ranks)), np.int32)
    rules = Rules(
        features.astype(np.int32), threshold, branches, missing, gain, listed, codes, code_branch
    )
    otherwise = where_none_is_missing(level.plan.settings.missing == "blend")
    count = _describe(marks, ranks, otherwise, rules)
    rules = Rules(*rules[:6], codes[:count], code_branch[:count])
    return Found(nodes, marks[:, BEFORE], marks[:, AFTER], marks[:, SLOT], rules)


@kernel
def _describe(marks: Ints, ranks: Ints, otherwise: int, rules: Rules) -> int:
    """The first category's branch comes first. Returns how many codes were listed."""
    count = 0
    for split in range(len(marks)):
        mark, start = marks[split], count
        rules.branches[split] = 2
        rules.missing[split] = mark[SIDE] if mark[SIDE] >= 0 else otherwise
        if rules.threshold[split] != np.inf:
            own = ranks[mark[AFTER] + 1 : mark[AFTER] + 1 + ranks[mark[AFTER]]]
            for rank in own:
                branch = signed((rank > mark[BEFORE]) != (own[0] > mark[BEFORE]))
                if rank & NO_CODE == NO_CODE:
                    rules.missing[split] = branch
                else:
                    rules.codes[count], rules.code_branch[count] = rank & NO_CODE, branch
                    count += 1
            mark[AFTER] = NO_KEY
        rules.listed[split] = count - start
    return count
