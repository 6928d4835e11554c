"""The nodes of one depth, and the step from one depth to the next."""

from functools import cached_property
from typing import NamedTuple

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, spans
from treefold._basics.chance import Keys, branched, key_of
from treefold.growth.entries import NO_WEIGHTS, Entries
from treefold.growth.objectives import Observation
from treefold.growth.plan import Plan
from treefold.growth.routing import Routing, route
from treefold.growth.search import Frontier, Search, plain_cells
from treefold.model.flat import Rules, Summaries
from treefold.stopping import Nodes, alternatives, verdicts

_NO_ENTRIES = Entries(np.zeros(0, np.uint32), NO_WEIGHTS, np.zeros(1, np.int64))


@attrs.frozen(eq=False)
class Level:
    """All the nodes at one depth, of one tree or of several grown together."""

    plan: Plan
    depth: int
    seen: Observation
    frontier: Frontier
    search: Search


class Decisions(NamedTuple):
    """What becomes of a level: a summary of every node, and a rule for those that split."""

    summaries: Summaries
    nodes: Ints
    rules: Rules


@attrs.frozen(eq=False)
class Given:
    """Rows placed in nodes by the caller, with their tallies if the objective will ask for them."""

    entries: Entries
    tallies: Floats = NO_WEIGHTS


def roots(plan: Plan, given: Given, keys: Keys | None = None, depth: int = 0) -> Level:
    """A first level. Each root's rows are in ascending order."""
    if keys is None:
        settings = plan.settings
        is_random = settings.seed is not None or settings.max_features or settings.random_cuts
        keys = key_of(settings.seed or 0)[: bool(is_random)]
    seen = plan.objective.observe(given)
    frontier = Frontier(given.entries, seen.terms, _open(plan, depth, seen), keys, plan.features)
    search = plan.search.at_roots(frontier, plan.threads) if len(frontier.open) else plan.search
    return Level(plan, depth, seen, frontier, search)


def descend(level: Level, decisions: Decisions, *, stated: bool = False) -> Level | None:
    """The children of the nodes that split, if any do.

    Rules that are `stated`, not found by the search, may cut through a bin or a pure node.
    """
    plan, (summaries, parents, rules) = level.plan, decisions
    plan.advance(summaries.weight.sum() - summaries.weight[parents].sum())
    if not len(parents):
        return None
    divided = _Divided(level, parents, rules, stated)
    seen = plan.objective.observe(divided)
    if not seen.summaries.rows.all():
        seen = seen._replace(summaries=_inheriting(seen.summaries, summaries, parents, rules))
    keys, open_nodes = level.frontier.keys, _open(plan, level.depth + 1, seen)
    if len(keys):
        keys = branched(keys[parents].repeat(rules.branches), spans(0 * parents, rules.branches))
    entries = divided.entries if len(open_nodes) or stated else _NO_ENTRIES
    frontier = Frontier(entries, seen.terms, open_nodes, keys, plan.features)
    search = plan.search
    if len(open_nodes):
        search = level.search.below(level.frontier, divided.routing, frontier, plan.threads)
    return Level(plan, level.depth + 1, seen, frontier, search)


def facts_of(plan: Plan, depth: int, seen: Observation, nodes: Ints) -> Nodes:
    """Some of a level's nodes, as stopping rules see them."""
    statistics = plan.objective.sums(seen.tallies[nodes].T).statistics
    _, rows, weight, impurity, _ = seen.summaries
    return Nodes(depth, rows[nodes], weight[nodes], impurity[nodes], statistics)


def _open(plan: Plan, depth: int, seen: Observation) -> Ints:
    """The nodes worth a search: not pure, and not stopped by a rule that ignores the split."""
    nodes = seen.mixed.nonzero()[0]
    for rule in alternatives(plan.settings.stop):
        if len(nodes) and not rule.uses_split:
            nodes = nodes[~verdicts(rule, facts_of(plan, depth, seen, nodes))]
    return nodes


def _inheriting(children: Summaries, above: Summaries, parents: Ints, rules: Rules) -> Summaries:
    """An empty child predicts as its parent does."""
    empty, parent = children.rows == 0, parents.repeat(rules.branches)
    return children._replace(
        value=np.where(empty, above.value[parent], children.value),
        target=np.where(empty[:, None], above.target[parent], children.target),
    )


@attrs.frozen(eq=False)
class _Divided:
    """The rows of the nodes that split, on their way to the children."""

    level: Level
    parents: Ints
    rules: Rules
    stated: bool

    @cached_property
    def routing(self) -> Routing:
        search, entries = self.level.search, self.level.frontier.entries
        plan, cells, rules = self.level.plan, search.cells, search.in_cell_units(self.rules)
        if self.stated:
            cells, rules = plain_cells(plan.data), self.rules
        return route(cells, entries, self.parents, rules, plan.threads, track=search.tracks_entries)

    @property
    def entries(self) -> Entries:
        return self.routing.entries

    @property
    def tallies(self) -> Floats:
        return self.level.search.branch_tallies(self.level.frontier, self.parents, self.rules)
