"""Finding the best split in each of many slots, with the work shared among threads."""

from collections.abc import Sequence

import numpy as np
from toolz import concat

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, kernel
from treefold.criteria.criterion import TOLERANCE
from treefold.growth.batches import batches
from treefold.growth.entries import Slots
from treefold.growth.level import Level
from treefold.growth.proposals import Found, Proposal, Thresholds
from treefold.growth.scoring import scores_of
from treefold.growth.search import Guide, Shortcut
from treefold.growth.settings import only_scores_decide
from treefold.growth.subsets import category_proposals

_UNIT = 1_000_000  # tallied numbers in one unit of work


def survey(level: Level, slots: Slots, *, contest: bool = False) -> Found:
    """The best candidate of each slot that has one allowed.

    In a `contest`, a slot may be left out if an earlier one of its node does as well.
    """
    skip = _shortcut(level, contest)

    def best(unit: Slots) -> list[Found]:
        with np.errstate(all="ignore"):
            return [_best_of(level, proposal) for proposal in proposals_for(level, unit, skip)]

    return Found.joined(list(concat(level.plan.threads.map(best, _units(level, slots)))))


def proposals_for(level: Level, slots: Slots, skip: Shortcut | None = None) -> Sequence[Proposal]:
    """The candidates of slots that are all numeric or all categorical."""
    if level.plan.categorical[slots.feature[0]]:
        return category_proposals(level, level.search.category_groups(level.frontier, slots))
    groups = level.search.numeric_groups(level.frontier, slots, skip)
    return Thresholds.of(groups, level.plan.settings.missing == "blend")


def tolerances(level: Level, nodes: Ints) -> Floats:
    """By how much a score must beat another at each node; NaN for a share of the score itself."""
    if (fixed := level.plan.settings.tolerance) is not None:
        return np.full(len(nodes), float(fixed))
    return TOLERANCE * abs(level.seen.summaries.impurity[nodes])


def first_best(scores: Floats, counts: Ints, slack: Floats) -> tuple[Ints, Floats, Ints]:
    """For each run of scores: the winner's index, its score, and how many were above `-inf`."""
    (index, allowed), best = np.empty((2, len(counts)), np.int64), np.empty(len(counts))
    _first_best(scores, counts, slack, index, best, allowed)
    return index, best, allowed


def _best_of(level: Level, proposal: Proposal) -> Found:
    slack = tolerances(level, proposal.groups.slots.node)
    index, score, cuts = first_best(scores_of(level, proposal), proposal.counts, slack)
    slots = cuts.nonzero()[0]
    return proposal.described(slots, index[slots], score[slots], cuts[slots])


def _shortcut(level: Level, contest: bool) -> Shortcut | None:
    plan, settings = level.plan, level.plan.settings
    if not (only_scores_decide(settings) and plan.objective.criterion.concave):
        return None
    guide = Guide(plan.running_sum == "logs", level.seen.tallies, contest)
    return Shortcut(settings.min_leaf, settings.min_weight, guide if plan.running_sum else None)


def _units(level: Level, slots: Slots) -> list[Slots]:
    """Units of work. They depend on the data alone, so that threads can change no result."""
    by_feature = level.plan.objective.criterion.by_feature
    kinds = slots.feature if by_feature else level.plan.categorical[slots.feature]
    alike = [slots]
    if len(kinds) and kinds.min() != kinds.max():
        order = kinds.argsort(kind="stable")
        changes = (kinds[order][1:] != kinds[order][:-1]).nonzero()[0] + 1
        alike = [slots.take(part) for part in np.split(order, changes)]
    numbers = _UNIT * (
        4 if level.plan.running_sum else 1
    )  # few of a guided unit's are ever written
    limit = max(numbers // level.frontier.terms.width, 8000)
    return [
        part.take(unit)
        for part in alike
        for unit in batches(level.search.extent(level.frontier, part)[1], limit)
    ]


@kernel
def _first_best(
    scores: Floats, counts: Ints, slack: Floats, index: Ints, best: Floats, allowed: Ints
) -> None:
    start = 0
    for run in range(len(counts)):
        leader, bar, count = 0, -np.inf, 0
        for position in range(counts[run]):
            score = scores[at(start + position)]
            count += score > -np.inf
            if score > bar:
                leader = position
                bar = score + (slack[run] if slack[run] == slack[run] else TOLERANCE * abs(score))
        index[run], best[run], allowed[run] = leader, scores[start + leader], count
        start += counts[run]
