"""Putting candidates to the criterion, a cache-sized block at a time."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, plain
from treefold._checks.parts import blaming, decided, shaped
from treefold.criteria import Candidates, Criterion, Rows
from treefold.criteria.candidates import some_of
from treefold.errors import StrategyError
from treefold.growth.batches import batches
from treefold.growth.entries import ROWS
from treefold.growth.level import Level
from treefold.growth.proposals import Proposal, Thresholds
from treefold.growth.routing import branches_taken
from treefold.growth.rules import provisional_rules
from treefold.growth.settings import Growth
from treefold.hooks import every_branch

_BLOCK = 110_000  # numbers in one branch of a block


def scores_of(level: Level, proposal: Proposal) -> Floats:
    """The score of every candidate, slot after slot; `-inf` for one that is not allowed."""
    scores = [_judged(level, candidates) for candidates in _blocks(level, proposal)]
    return scores[0] if len(scores) == 1 else np.concatenate(scores)


def _blocks(level: Level, proposal: Proposal) -> Iterator[Candidates]:
    groups, counts, sums = proposal.groups, proposal.counts, level.plan.objective.sums
    bounds, size = offsets(counts), max(_BLOCK // groups.known.shape[1], 1000)
    known = (groups.known if proposal.blend else groups.known + groups.missing).T.copy()
    left_out = groups.missing.T.copy() if proposal.blend and groups.missing[:, ROWS].any() else None
    by_feature = level.plan.objective.criterion.by_feature
    column = level.plan.data.schema.features[groups.slots.feature[0]] if by_feature else None
    for slots in batches(counts, size):
        first, total = bounds[slots.start], int(bounds[slots.stop] - bounds[slots.start])
        tallies = proposal.tallies(slots, total)
        step = -(-total // max(total // size, 1))
        for start in range(0, total, step):
            owners, runs = slots, counts[slots]
            if step < total:  # a slot too large for one block
                runs = np.diff(
                    (bounds[slots.start : slots.stop + 1] - first).clip(start, start + step)
                )
            yield Candidates(
                sums(tallies[..., start : start + step]),
                runs,
                sums(known[:, owners]),
                None if left_out is None else sums(left_out[:, owners]),
                column,
                partial(_partitions, level, proposal, first + start),
                isinstance(proposal, Thresholds),
            )


def _judged(level: Level, candidates: Candidates) -> Floats:
    settings, scores = level.plan.settings, probed(level, candidates)
    if settings.allow is not every_branch or settings.min_leaf > 1:
        answer = blaming(settings.allow, settings.allow, candidates, settings.min_leaf)
        allowed = decided(settings.allow, answer, scores.shape, "True or False for each candidate")
        scores = np.where(allowed, scores, -np.inf)
    if settings.min_weight:
        heavy = level.plan.objective.masses(candidates).min(axis=0) >= least_mass(settings)
        scores = np.where(heavy, scores, -np.inf)
    return scores


def least_mass(settings: Growth) -> float:
    """`min_weight`, allowing for rounding."""
    return settings.min_weight * (1 - 1e-11) or -np.inf


def probed(level: Level, candidates: Candidates) -> Floats:
    """The criterion's scores. At the root it is also tested for a forgotten `axis=`."""
    scores = scored(level.plan.objective.criterion, candidates)
    if level.plan.probes and level.depth == 0:
        _probe(level.plan.objective.criterion, candidates, scores)
    return scores


def scored(criterion: Criterion, candidates: Candidates) -> Floats:
    """The criterion's scores, once they are found to be scores."""
    scores = _scored(criterion, candidates)
    if not scores.max() < np.inf:
        raise _not_a_score(criterion, candidates, scores)
    return scores


def _scored(criterion: Criterion, candidates: Candidates) -> Floats:
    scores = blaming(criterion, criterion.score, candidates)
    return plain(shaped(criterion, scores, (len(candidates),), "one number for each candidate"))


def _not_a_score(criterion: Criterion, candidates: Candidates, scores: Floats) -> StrategyError:
    culprit = int(np.argmin(scores < np.inf))
    return StrategyError(
        f"{criterion!r} gave {scores[culprit]} for a split whose branches have the statistics "
        f"{candidates.children[..., culprit].tolist()}. A class may weigh 0 in a branch: use "
        "treefold.criteria.divide for 0/0 and xlog2 for 0 log 0, or return -inf to veto a split."
    )


def _probe(criterion: Criterion, candidates: Candidates, scores: Floats) -> None:
    """A sum with no `axis=` may still have the right shape, but it makes company matter."""
    for chosen in (np.array([0, 0]), np.array([len(scores) // 2]), np.array([len(scores) - 1])):
        few, together = some_of(candidates, chosen), scores[chosen[0]]
        alone = _scored(criterion, few)[0]
        scale = 1e-6 * abs(np.nan_to_num(scores, neginf=0.0)).max() + 1e-12
        agrees = alone == together or abs(alone - together) <= scale
        if not agrees and np.array_equal(_scored(criterion, few)[0], alone, equal_nan=True):
            raise StrategyError(
                f"{criterion!r} gave {together:.6g} for the statistics "
                f"{few.children[..., 0].tolist()} in one batch and {alone:.6g} in another. "
                "Candidates lie along the last axis and must not mix: check that every sum, mean "
                "and max has its axis=."
            )


def _partitions(
    level: Level, proposal: Proposal, first: int, positions: Ints
) -> Iterator[tuple[Rows, ...]]:
    """The raw rows of each branch of some candidates."""
    bounds, search, entries = offsets(proposal.counts), level.search, level.frontier.entries
    slots = bounds.searchsorted(first + positions, side="right") - 1
    found = proposal.described(
        slots, first + positions - bounds[slots], np.zeros(len(slots)), slots
    )
    rules = search.in_cell_units(provisional_rules(level, found))
    for part in batches(entries.sizes[found.node], 1_000_000):
        nodes, some = found.node[part], rules.take(np.arange(part.start, part.stop))
        taken = np.split(
            branches_taken(search.cells, entries, nodes, some), entries.sizes[nodes].cumsum()
        )
        for node, count, branch in zip(nodes.tolist(), some.branches.tolist(), taken, strict=False):
            rows, weights = entries.at(node)
            masks = (branch == each for each in range(count))
            yield tuple(Rows(level.plan.data, rows[mask], weights[mask]) for mask in masks)
