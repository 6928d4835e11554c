"""Choosing each node's split from among its features' best."""

import numpy as np

from treefold._arrays import Floats, Ints, offsets, read_only, spans
from treefold._chance import branched
from treefold._parts import blaming, name_of, shaped
from treefold.errors import StrategyError
from treefold.growth.batches import batches
from treefold.growth.entries import WEIGHT, Slots
from treefold.growth.level import Level
from treefold.growth.proposals import Found
from treefold.growth.rules import provisional_rules
from treefold.growth.settings import feature_count
from treefold.growth.survey import first_best, survey, tolerances
from treefold.hooks import Offers

_MOST_NUMBERS = 2**22  # in the padded arrays of one `Offers`


def best_splits(level: Level) -> Found:
    """The winning candidate of each open node that has one, in the order of the nodes."""
    nodes = level.frontier.open
    if not len(nodes) or not len(level.plan.features):
        return Found.joined([])
    ranking = _ranking(level)
    count = feature_count(level.plan.settings.max_features, ranking.shape[1])
    found = _searched(level, nodes, ranking[:, :count])
    if count < ranking.shape[1]:
        found = _with_second_chances(level, found, ranking[:, count:])
    table = _table(level, found, nodes, ranking)
    merit = np.append(merits(level, found), -np.inf)[table]
    slack = merit_tolerances(level, nodes)
    index, _, allowed = first_best(merit.ravel(), np.full(len(nodes), table.shape[1]), slack)
    splitting = allowed.nonzero()[0]
    return found.take(table[splitting, index[splitting]])


def merits(level: Level, found: Found) -> Floats:
    """What decides among features: their scores, unless a `choose` hook says otherwise."""
    choose = level.plan.settings.choose
    if choose is None or not len(found.node):
        return found.rules.gain
    merit, nodes = np.empty(len(found.node)), np.unique(found.node)
    each = int(found.rules.branches.max()) * level.frontier.terms.width * len(level.plan.data.x)
    for part in batches(np.full(len(nodes), each), _MOST_NUMBERS):
        own = np.isin(found.node, nodes[part]).nonzero()[0]
        some = found.take(own)
        offers = _offers(level, some, nodes[part])
        with np.errstate(all="ignore"):
            answer = blaming(choose, choose, offers)
        table = shaped(choose, answer, offers.score.shape, "a merit for each (feature, node)")
        merit[own] = table[some.rules.feature, nodes[part].searchsorted(some.node)]
    if not merit.max() < np.inf:
        raise StrategyError(
            f"{name_of(choose)} gave {merit.max()}. Give a number, or -inf to veto."
        )
    return merit


def merit_tolerances(level: Level, nodes: Ints) -> Floats:
    """A hook's merits need not be on the scale of the impurity."""
    settings, slack = level.plan.settings, tolerances(level, nodes)
    return slack if settings.choose is None or settings.tolerance is not None else slack * np.nan


def _ranking(level: Level) -> Ints:
    """(open node, rank): the features in the order in which they are drawn, and win ties."""
    frontier = level.frontier
    if not len(frontier.keys):
        return frontier.features[None].repeat(len(frontier.open), axis=0)
    lots = branched(branched(frontier.keys[frontier.open], 2**40)[:, None], frontier.features)
    return frontier.features[lots.argsort(axis=1)]


def _searched(level: Level, nodes: Ints, features: Ints) -> Found:
    return survey(level, Slots(nodes.repeat(features.shape[1]), features.ravel()))


def _with_second_chances(level: Level, found: Found, undrawn: Ints) -> Found:
    """A node that none of its drawn features can split draws on until one can."""
    unlucky = ~np.isin(level.frontier.open, found.node, kind="table")
    if not unlucky.any():
        return found
    nodes = level.frontier.open[unlucky]
    more = _searched(level, nodes, undrawn[unlucky])
    table = _table(level, more, nodes, undrawn[unlucky])
    first = table[np.arange(len(nodes)), (table >= 0).argmax(axis=1)]
    return Found.joined([found, more.take(first[first >= 0])])


def _table(level: Level, found: Found, nodes: Ints, features: Ints) -> Ints:
    """Where in `found` each of (node, rank) `features` is; -1 if it has no split."""
    by_feature = np.full((len(nodes), len(level.plan.data.x)), -1)
    by_feature[nodes.searchsorted(found.node), found.rules.feature] = np.arange(len(found.node))
    return by_feature[np.arange(len(nodes))[:, None], features]


def _offers(level: Level, found: Found, nodes: Ints) -> Offers:
    data, branches = level.plan.data, found.rules.branches
    cell = found.rules.feature, nodes.searchsorted(found.node)
    shape = len(data.x), len(nodes)
    score, cuts, left_out = np.full(shape, -np.inf), np.zeros(shape, np.int64), np.zeros(shape)
    score[cell], cuts[cell] = found.rules.gain, found.cuts
    tallies = level.search.branch_tallies(
        level.frontier, found.node, provisional_rules(level, found)
    )
    padded = np.zeros((branches.max(), tallies.shape[1], *shape))
    padded[spans(0 * branches, branches), :, cell[0].repeat(branches), cell[1].repeat(branches)] = (
        tallies
    )
    rest = level.seen.tallies[found.node, :2] - np.add.reduceat(
        tallies[:, :2], offsets(branches)[:-1]
    )
    left_out[cell] = np.where(rest[:, 0] > 0, np.maximum(rest[:, WEIGHT], 0.0), 0.0)
    children = read_only(padded)[:, level.plan.objective.first_statistic :]
    return Offers(
        data.schema.features, score, cuts, children, padded[:, WEIGHT], left_out, len(data)
    )
