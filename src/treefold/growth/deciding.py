"""Whether and how each node of a level splits: the search, then the stopping rules."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Bools, Floats, offsets
from treefold.criteria.criterion import TOLERANCE
from treefold.growth.best_first import best_first
from treefold.growth.choosing import best_splits
from treefold.growth.level import Level, facts_of, known_with
from treefold.growth.room import require_room
from treefold.growth.routing import branch_tallies
from treefold.growth.splits import Found
from treefold.stopping import SplitFacts, Splits, StoppingRule, verdicts


def decide(level: Level) -> Found:
    """The split of each node that has one worth making."""
    best = level.remote.best_splits(level) if level.remote else best_splits(level)
    if level.seen.doubtful.size and best.splits.size:  # a constant target splits only for a gain
        best = best.where(
            level.seen.mixed[best.splits["node"]] | (best.splits["score"] > TOLERANCE)
        )
    for rule in level.plan.split_rules:
        if best.splits.size:
            best = best.where(~stopped_by(rule, level, best))
    if (most := level.plan.settings.max_leaves) and best.splits.size:
        made, last = best_first(known := known_with(level, best), most)
        if last >= 0 and known.branches[last] > 2:  # it stays for now, to bar any narrower split
            made[last] = True
        best = best.where(made[len(level.known.worth) + best.splits["node"]])
    require_room(level, best)
    return best


def stopped_by(rule: StoppingRule, level: Level, best: Found) -> Bools:
    nodes = facts_of(level.plan, level.depth, level.seen, best.splits["node"])
    gains = best.splits["score"]
    return verdicts(rule, nodes, Splits(gains.copy(), lambda: _split_facts(level, best, gains)))


def _split_facts(level: Level, found: Found, gains: Floats) -> Iterator[SplitFacts]:
    plan, width = level.plan, level.plan.objective.layout.width
    if level.remote:
        tallies, branches = found.sums[:, : 2 * width].reshape(-1, width), found.splits["branches"]
    else:
        tallies, branches = branch_tallies(plan, level.entries, level.seen.terms, found)
    parts = np.split(tallies, offsets(branches)[1:-1])
    for feature, gain, part in zip(found.splits["feature"], gains.tolist(), parts, strict=True):
        sums = plan.objective.layout.sums(part.T)
        name = plan.data.schema.names[feature]
        yield SplitFacts(name, gain, sums.statistics.T, sums.weight, sums.rows)
