"""The nodes of one depth, and the step from one depth to the next."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import Keys, key_of
from treefold._parallel.progress import ignore
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.growth.best_first import NOTHING_KNOWN, Known
from treefold.growth.columns import NO_LISTS
from treefold.growth.drawing import branch_keys
from treefold.growth.entries import NO_ENTRIES, Entries
from treefold.growth.histograms import NO_HISTOGRAMS, histograms_for
from treefold.growth.inheriting import NO_STATE
from treefold.growth.objectives import Observation
from treefold.growth.plan import Plan
from treefold.growth.rescoring import BATCH, rescored
from treefold.growth.routing import dealt, halve_each_list, halved
from treefold.growth.ruling import rules_of
from treefold.growth.splits import NO_SPLITS, Found
from treefold.model.flat import Rules
from treefold.stopping import Nodes, verdicts

NO_KEYS: Keys = np.zeros(0, np.uint64)
_NO_NODES: Ints = np.zeros(0, np.int64)


class Level(NamedTuple):
    """All the nodes at one depth, of one tree or of several grown together."""

    plan: Plan
    depth: int
    entries: Entries
    seen: Observation
    open: Ints  # the nodes worth a search
    keys: Keys  # each node's source of randomness; empty if nothing is random
    lists: Ints  # a lone tree's sorted lists, (list, item), divided among nodes as entries are
    histograms: Floats
    state: Floats  # (node, number) inherited under constraints
    known: Known  # the levels above, if there is a limit on leaves
    remote: "Remote | None" = None  # in place of the entries


class Remote(ABC):
    """A level's rows where they are held elsewhere, as on a cluster. Every split is in two."""

    @abstractmethod
    def observe(self, plan: Plan, above: Found | None) -> Observation:
        """As `Objective.observe`, but with no terms."""

    @abstractmethod
    def descend(self, plan: Plan, found: Found) -> "Remote": ...

    @abstractmethod
    def best_splits(self, level: Level) -> Found:
        """What the scan finds in the rows' tables."""

    def histograms(self, plan: Plan, seen: Observation, found: Found, above: Floats) -> Floats:
        """The whole level's, if they are worth keeping for the next."""
        return NO_HISTOGRAMS


class Layer(NamedTuple):
    """What a finished tree needs of a level."""

    plain: Floats
    impurity: Floats
    values: Floats
    found: Found
    rules: Rules | None  # of a large level, made while it is in the cache; its sums are dropped
    entries: Entries | None  # kept for boosting, which adds each leaf's value to its rows


def roots(
    plan: Plan, rows: Entries | Remote, keys: Keys | None = None, depth: int = 0,
    lists: Ints = NO_LISTS,
) -> Level:  # fmt: skip
    """A first level. Each root's rows are in ascending order."""
    if keys is None:
        settings = plan.settings
        is_random = settings.seed is not None or settings.max_features or settings.random_cuts
        keys = key_of(settings.seed or 0) if is_random else NO_KEYS
    if isinstance(rows, Entries):
        entries, remote, seen = rows, None, plan.objective.observe(rows, None, plan.threads)
    else:
        entries, remote, seen = NO_ENTRIES, rows, rows.observe(plan, None)
    nodes, histograms = _open(plan, depth, seen), NO_HISTOGRAMS
    if nodes.size and remote:
        histograms = remote.histograms(plan, seen, NO_SPLITS, histograms)
    elif nodes.size and plan.binned:
        histograms = histograms_for(plan, entries, seen.terms.values, NO_SPLITS, histograms)
    state = plan.heritage.root.repeat(len(seen.mixed), axis=0) if plan.heritage else NO_STATE
    return Level(
        plan, depth, entries, seen, nodes, keys, lists, histograms, state, NOTHING_KNOWN, remote
    )


def descend(level: Level, found: Found) -> Level:
    """The children of the nodes that split."""
    plan, keys, lists, histograms = level.plan, level.keys, NO_LISTS, NO_HISTOGRAMS
    if remote := level.remote:
        entries, remote = NO_ENTRIES, remote.descend(plan, found)
    elif plan.halves and found.sums.size:
        entries, moved = halved(plan, level.entries, found)
    else:
        entries = dealt(plan.columns, level.entries, found)
    if remote:
        seen = remote.observe(plan, found)
    else:
        seen = plan.objective.observe(entries, found, plan.threads)
    nodes = _open(plan, level.depth + 1, seen)
    if keys.size:
        keys = np.empty(seen.mixed.size, np.uint64)
        branch_keys(level.keys, found.splits, keys)
    if nodes.size and level.lists.size:
        lists = level.lists  # which the children take over
        halve_each_list(lists, level.entries, found, moved, entries, plan.threads)
    if nodes.size and remote:
        histograms = remote.histograms(plan, seen, found, level.histograms)
    elif nodes.size and level.histograms.size:
        histograms = histograms_for(plan, entries, seen.terms.values, found, level.histograms)
    state, known = level.state, level.known
    if plan.heritage:
        splits, centres = found.splits, plan.objective.centres(seen.plain)
        with np.errstate(all="ignore"):
            values = plan.objective.values(seen.tallies.T, centres)
        above = state[splits["node"]], splits["feature"].copy(), splits["branches"]
        state = plan.heritage.below(*above, values)
    if plan.settings.max_leaves:
        known = known_with(level, found)
    depth = level.depth + 1
    return Level(plan, depth, entries, seen, nodes, keys, lists, histograms, state, known, remote)


def known_with(level: Level, found: Found) -> Known:
    """The tree so far, if these splits are made."""
    splits, tallies = found.splits, level.seen.tallies
    worth = level.plan.objective.worth(splits["score"], tallies[splits["node"], WEIGHT])
    return level.known.plus(len(tallies), splits["node"], worth, splits["branches"])


def layer_of(level: Level, found: Found) -> Layer:
    """What to keep of a level whose splits are decided. This also advances the progress bar."""
    plan, seen = level.plan, level.seen
    if plan.advance is not ignore:
        plan.advance(seen.plain[:, WEIGHT].sum() - seen.plain[found.splits["node"], WEIGHT].sum())
    has_leaves = found.splits.size < seen.mixed.size
    entries = level.entries if has_leaves and plan.objective.by_row else None
    if found.sums.size < BATCH:
        return Layer(seen.plain, seen.impurity, seen.values, found, None, entries)
    nodes, bare = found.splits["node"], found._replace(sums=NO_SPLITS.sums)
    impurity = seen.impurity[nodes] if seen.impurity.size else nodes * np.nan
    rules = rules_of(plan, found, rescored(plan, found, impurity), impurity)
    return Layer(seen.plain, seen.impurity, seen.values, bare, rules, entries)


def facts_of(plan: Plan, depth: int, seen: Observation, nodes: Ints) -> Nodes:
    """Some of a level's nodes, as stopping rules see them."""
    statistics = plan.objective.layout.sums(seen.tallies[nodes].T).statistics
    rows, weight = seen.plain[nodes, ROWS].astype(np.int64), seen.plain[nodes, WEIGHT]
    impurity = seen.impurity[nodes] if seen.impurity.size else weight * np.nan
    return Nodes(depth, rows, weight, impurity, statistics)


def _open(plan: Plan, depth: int, seen: Observation) -> Ints:
    """The nodes that are not pure, and not stopped by a rule that ignores the split."""
    if depth >= plan.depth:
        return _NO_NODES
    nodes = (seen.mixed | seen.doubtful if seen.doubtful.size else seen.mixed).nonzero()[0]
    for rule in plan.node_rules:
        if nodes.size:
            nodes = nodes[~verdicts(rule, facts_of(plan, depth, seen, nodes))]
    return nodes
