"""Whether and how each node of a level splits: the search, then the stopping rules."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Bools, offsets
from treefold.growth.choosing import best_splits
from treefold.growth.level import Decisions, Level, facts_of
from treefold.growth.proposals import Found
from treefold.growth.rules import final_rules, provisional_rules
from treefold.growth.survey import tolerances
from treefold.model.flat import leaf_rules
from treefold.stopping import SplitFacts, Splits, StoppingRule, alternatives, verdicts


def decide(level: Level) -> Decisions:
    if not len(level.frontier.open):
        return Decisions(level.seen.summaries, level.frontier.open, leaf_rules(0))
    best = without_specks(level, best_splits(level))
    if level.plan.settings.require_gain:
        best = best.where(best.rules.gain > 0)
    for rule in alternatives(level.plan.settings.stop):
        if rule.uses_split and len(best.node):
            best = best.where(~stopped_by(rule, level, best))
    return Decisions(level.seen.summaries, best.node, final_rules(level, best))


def without_specks(level: Level, found: Found) -> Found:
    """A gain within tolerance of 0 is 0."""
    gain = np.where(abs(found.rules.gain) <= tolerances(level, found.node), 0.0, found.rules.gain)
    return found._replace(rules=found.rules._replace(gain=gain))


def stopped_by(rule: StoppingRule, level: Level, best: Found) -> Bools:
    nodes = facts_of(level.plan, level.depth, level.seen, best.node)
    return verdicts(rule, nodes, Splits(best.rules.gain.copy(), lambda: split_facts(level, best)))


def split_facts(level: Level, found: Found) -> Iterator[SplitFacts]:
    rules, names = provisional_rules(level, found), level.plan.data.schema.names
    tallies = level.search.branch_tallies(level.frontier, found.node, rules)
    parts = np.split(tallies, offsets(rules.branches)[1:-1])
    for feature, gain, part in zip(
        rules.feature.tolist(), rules.gain.tolist(), parts, strict=False
    ):
        sums = level.plan.objective.sums(part.T)
        yield SplitFacts(names[feature], gain, sums.statistics.T, sums.weight, sums.rows)
