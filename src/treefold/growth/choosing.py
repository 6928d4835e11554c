"""Choosing each node's split from among its features' best."""

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, read_only, spans
from treefold._checks.parts import blaming, name_of, shaped
from treefold.errors import StrategyError
from treefold.growth.batches import batches
from treefold.growth.drawing import first_drawn
from treefold.growth.entries import WEIGHT, Slots
from treefold.growth.level import Level
from treefold.growth.proposals import Found
from treefold.growth.rules import provisional_rules
from treefold.growth.settings import feature_count
from treefold.growth.sieve.shortlist import shortlisted
from treefold.growth.survey import first_best, survey, tolerances
from treefold.hooks import Offers

_MOST_NUMBERS = 2**22  # in the padded arrays of one `Offers`


def best_splits(level: Level) -> Found:
    """The winning candidate of each open node that has one, in the order of the nodes."""
    nodes = level.frontier.open
    if not len(nodes) or not len(level.plan.features):
        return Found.joined([])
    count = feature_count(level.plan.settings.max_features, len(level.plan.features))
    drawn = first_drawn(level.frontier, nodes, count)
    found = shortlisted(level, _slots(nodes, drawn)) if level.plan.sifts else None
    if found is None:
        found = _contest(level, survey(level, _slots(nodes, drawn), contest=True), nodes, drawn)
    if count < len(level.plan.features) and len(found.node) < len(nodes):
        unlucky = nodes[~np.isin(nodes, found.node, kind="table")]
        found = Found.joined([found, _second_chances(level, unlucky, count)])
        return found.take(found.node.argsort())
    return found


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


def _slots(nodes: Ints, features: Ints) -> Slots:
    return Slots(nodes.repeat(features.shape[1]), features.ravel())


def _contest(level: Level, found: Found, nodes: Ints, features: Ints) -> Found:
    """Each node's best among the best of its (node, rank) `features`."""
    table = _table(level, found, nodes, features)
    merit = np.append(merits(level, found), -np.inf)[table]
    slack = merit_tolerances(level, nodes)
    index, _, allowed = first_best(merit.ravel(), np.full(len(nodes), table.shape[1]), slack)
    splitting = allowed.nonzero()[0]
    return found.take(table[splitting, index[splitting]])


def _second_chances(level: Level, nodes: Ints, tried: int) -> Found:
    """A node that none of its drawn features can split draws on until one can."""
    undrawn = first_drawn(level.frontier, nodes, len(level.plan.features))[:, tried:]
    more = survey(level, _slots(nodes, undrawn))
    table = _table(level, more, nodes, undrawn)
    first = table[np.arange(len(nodes)), (table >= 0).argmax(axis=1)]
    chosen = more.take(first[first >= 0])
    return chosen.where(merits(level, chosen) > -np.inf)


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
