"""Choosing each node's split from among the features that it draws."""

from collections.abc import Callable
from functools import partial
from itertools import filterfalse

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets, read_only, spans
from treefold._checks.parts import blaming, name_of, shaped
from treefold.criteria import Rows
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.errors import StrategyError
from treefold.growth.drawing import first_drawn
from treefold.growth.entries import NO_NUMBERS
from treefold.growth.level import Level
from treefold.growth.routing import branch_tallies
from treefold.growth.scan.driver import keep_winners
from treefold.growth.search import searched
from treefold.growth.splits import NO_CATEGORIES, NO_SPLITS, Found
from treefold.hooks import Offers

_MOST_NUMBERS = 2**22  # in the features drawn for some nodes, or the arrays of one `Offers`
_RESERVE = 20  # more features drawn for a node, in case its own are all constant
_MOST_WASTED = 64  # results that lost
_UNWATCHED: Bools = np.zeros(0, bool)


def best_splits(level: Level) -> Found:
    """The winning candidate of each open node that has one, in the order of the nodes."""
    plan, nodes = level.plan, level.open
    if not nodes.size or not plan.features.size:
        return NO_SPLITS
    width = plan.features.size if plan.heritage else plan.draws
    if level.keys.size or plan.heritage:  # each node then has its own list of features
        return _in_batches(partial(_best_at, level), nodes, width)
    return _best_at(level, nodes)


def _in_batches(work: Callable[[Ints], Found], nodes: Ints, width: int) -> Found:
    if (step := max(_MOST_NUMBERS // width, 1)) >= nodes.size:
        return work(nodes)
    return Found.joined([work(nodes[at : at + step]) for at in range(0, nodes.size, step)])


def _best_at(level: Level, nodes: Ints) -> Found:
    plan = level.plan
    if plan.settings.select is not None:
        return _winners(level, nodes, _selected(level, nodes), plan.draws, _UNWATCHED)
    has_reserve = plan.settings.choose is None and plan.nonzeros is None
    drawn = drawn_at(level, nodes, plan.draws + _RESERVE * has_reserve)
    unsplit = np.empty(nodes.size, bool) if plan.draws < plan.features.size else _UNWATCHED
    best = _winners(level, nodes, drawn, plan.draws, unsplit)
    if not (unsplit.size and unsplit.any()):
        return best
    late = _drawn_on(level, plan.draws, nodes[unsplit])
    if plan.settings.choose is not None:
        late = late.where(merits(level, late) > -np.inf)
    both = Found.joined([best, late])
    return both.take(both.splits["node"].argsort(kind="stable"))


def _drawn_on(level: Level, tried: int, nodes: Ints) -> Found:
    """A node that none of its drawn features can split draws on until one can."""
    count = min(max(4 * tried, 256), level.plan.features.size)

    def further(some: Ints) -> Found:
        unsplit, drawn = np.empty(some.size, bool), drawn_at(level, some, count)[:, tried:].copy()
        found = _winners(level, some, drawn, None, unsplit)
        if count == level.plan.features.size or not unsplit.any():
            return found
        return Found.joined([found, _drawn_on(level, count, some[unsplit])])

    return _in_batches(further, nodes, count)


def every_best(level: Level) -> Found:
    """Each feature's best split at each open node, drawn there or not."""
    if not level.open.size or not level.plan.features.size:
        return NO_SPLITS
    _, found = searched(
        level, level.open, level.plan.features[None], level.plan.features.size, True
    )
    return found.take((found.splits["feature"] >= 0).nonzero()[0])


def merits(level: Level, found: Found) -> Floats:
    """What decides among features: their scores, unless a `choose` hook says otherwise."""
    choose, splits = level.plan.settings.choose, found.splits
    if choose is None or not splits.size:
        return splits["score"]
    merit, nodes = np.empty(splits.size), np.unique(splits["node"])
    each = int(splits["branches"].max()) * level.plan.objective.layout.width
    step = max(_MOST_NUMBERS // (each * len(level.plan.data.matrix)), 1)
    for first in range(0, len(nodes), step):
        part = nodes[first : first + step]
        own = ((splits["node"] >= part[0]) & (splits["node"] <= part[-1])).nonzero()[0]
        cell = splits["feature"][own], part.searchsorted(splits["node"][own])
        offers = _offers(level, found.take(own), cell, len(part))
        with np.errstate(all="ignore"):
            answer = blaming(choose, choose, offers)
        table = shaped(choose, answer, offers.score.shape, "a merit for each (feature, node)")
        merit[own] = table[cell]
    if not merit.max() < np.inf:
        raise StrategyError(
            f"{name_of(choose)} gave {merit.max()}. Give a number, or -inf to veto."
        )
    return merit


def drawn_at(level: Level, nodes: Ints, count: int) -> Ints:
    """(node, rank) features, from among those that any constraints allow; then -1."""
    plan = level.plan
    if not plan.heritage:
        return first_drawn(plan.features, level.keys, nodes, count)
    drawn = first_drawn(plan.features, level.keys, nodes, plan.features.size)
    allowed = np.take_along_axis(plan.heritage.features(level.state[nodes]), drawn, axis=1)
    order = (~allowed).argsort(axis=1, kind="stable")[:, :count]
    return np.ascontiguousarray(np.take_along_axis(np.where(allowed, drawn, -1), order, axis=1))


def _selected(level: Level, nodes: Ints) -> Ints:
    """(node, rank): of the features drawn, those that the `select` hook keeps; then -1."""
    plan, hook, schema = level.plan, level.plan.settings.select, level.plan.data.schema
    assert hook is not None
    drawn = np.broadcast_to(own := drawn_at(level, nodes, plan.draws), (nodes.size, own.shape[1]))
    kept = np.full(drawn.shape, -1)
    for node, offered, row in zip(nodes.tolist(), drawn.tolist(), kept, strict=True):
        names = tuple(schema.names[feature] for feature in offered if feature >= 0)
        answer = blaming(hook, hook, Rows(plan.data, *level.entries.at(node)), names)
        chosen = blaming(hook, dict.fromkeys, [answer] if isinstance(answer, str) else answer)
        for name in filterfalse(frozenset(names).__contains__, chosen):
            raise StrategyError(
                f"{name_of(hook)} selected {name!r}. It must give some of the names that it gets."
            )
        row[: len(chosen)] = list(map(schema.position, chosen))
    return kept


def _winners(level: Level, nodes: Ints, drawn: Ints, count: int | None, unsplit: Bools) -> Found:
    """The best of the first `count` features drawn; or with None, the first that has a split."""
    plan, merit, first_wins = level.plan, NO_NUMBERS, count is None
    count = count if count and count < drawn.shape[1] else drawn.shape[1]
    job, found = searched(
        level, nodes, drawn, count, plan.each_feature and not first_wins, first_wins
    )
    if plan.settings.choose is not None and not first_wins:
        offered, merit = (found.splits["feature"] >= 0).nonzero()[0], np.zeros(found.splits.size)
        merit[offered] = merits(level, found.take(offered))
    count, categories = keep_winners(plan.options, job, found, merit, unsplit)
    splits, sums, listed = found.splits[:count], found.sums[:count], found.listed[:categories]
    if found.splits.size > _MOST_WASTED + 2 * count:  # they are kept until the tree is finished
        splits, sums = splits.copy(), sums.copy()
    return Found(splits, sums, listed.copy() if categories else NO_CATEGORIES)


def _offers(level: Level, found: Found, cell: tuple[Ints, Ints], nodes: int) -> Offers:
    plan, data, splits = level.plan, level.plan.data, found.splits
    shape = len(data.matrix), nodes
    score, cuts, left_out = np.full(shape, -np.inf), np.zeros(shape, np.int64), np.zeros(shape)
    score[cell], cuts[cell] = splits["score"], splits["cuts"]
    tallies, branches = branch_tallies(plan, level.entries, level.seen.terms, found)
    padded = np.zeros((branches.max(), tallies.shape[1], *shape))
    features, columns = (index.repeat(branches) for index in cell)
    padded[spans(0 * branches, branches), :, features, columns] = tallies
    placed = np.add.reduceat(tallies[:, :2], offsets(branches)[:-1])
    rest = level.seen.tallies[splits["node"], :2] - placed
    left_out[cell] = np.where(rest[:, ROWS] > 0, np.maximum(rest[:, WEIGHT], 0.0), 0.0)
    layout = plan.objective.layout
    children = read_only(padded)[:, layout.first : layout.first + layout.count]
    return Offers(
        data.schema.features, score, cuts, children, padded[:, WEIGHT], left_out, len(plan.table)
    )
