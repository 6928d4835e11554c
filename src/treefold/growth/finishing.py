"""From grown layers to trees in flat form: all that no level needed is worked out here, once."""

from collections.abc import Sequence

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, keywords_wanted, name_of, shaped
from treefold.criteria.criterion import TOLERANCE
from treefold.criteria.layout import WEIGHT
from treefold.data.schema import Schema, Value
from treefold.errors import StrategyError
from treefold.growth.level import Layer
from treefold.growth.plan import Plan
from treefold.growth.rescoring import rescored
from treefold.growth.splits import HEAVIEST, NO_SPLITS, Found
from treefold.hooks import midpoint
from treefold.model.flat import Flat, Rules, inherit_estimates, leaf_rules, require_estimates

_NEARLY = 1 - 1e-11


def finished(plan: Plan, growths: Sequence[Sequence[Layer]]) -> list[Flat]:
    """The flat form of each tree that was grown.

    A *growth* is the layers that one call of `grow` gave. There is either one growth, which may
    have several roots as in a forest, or several with one root each, as in boosting.
    """
    layers = [layer for growth in growths for layer in growth]
    plain, impurity, values, found, _, _ = zip(*layers, strict=True)
    starts, counts = (
        offsets(np.array([own.shape[0] for own in plain])),
        [f.splits.size for f in found],
    )
    nodes = np.concatenate([own.splits["node"] for own in found]) + starts[:-1].repeat(counts)
    firsts = offsets(np.array([len(growth) for growth in growths]))
    roots, bounds = spans(starts[firsts[:-1]], np.diff(starts)[firsts[:-1]]), starts[firsts]
    estimator = plan.data.schema.estimator
    if estimator is not None and len({own.shape[1] for own in plain}) > 1:
        raise StrategyError(f"{estimator!r} must give every node equally many estimates.")
    observed = [np.concatenate(part) for part in (plain, impurity, values)]
    chosen = _chosen(plan, layers, observed[1][nodes] if observed[1].size else nodes * np.nan)
    heaviest = _heaviest(np.delete(observed[0][:, WEIGHT], roots), chosen.branches)
    chosen = chosen._replace(missing=np.where(chosen.missing == HEAVIEST, heaviest, chosen.missing))

    if roots.size > len(growths):  # each tree's nodes are brought together
        owner = _owners(layers)
        order, bounds = owner.argsort(kind="stable"), offsets(np.bincount(owner))
        observed = [part.take(order, axis=0) if part.size else part for part in observed]
        places = np.empty_like(order)
        places[order] = np.arange(order.size)
        if chosen.codes.size:
            in_order = owner[nodes].argsort(kind="stable")
            chosen, nodes = chosen.take(in_order), nodes[in_order]
        nodes = places[nodes]
    rules = leaf_rules(starts[-1])._replace(codes=chosen.codes, code_branch=chosen.code_branch)
    for every_node, splitting in zip(rules[:6], chosen[:6], strict=True):
        every_node[nodes] = splitting
    whole = Flat(rules, plan.objective.summaries(*observed))
    if not plan.halves or plan.data.schema.estimator is not None:
        _inherit(whole, bounds[:-1], plan.data.schema)
    return list(whole.parts(bounds.tolist()))


def rules_of(plan: Plan, found: Found, gains: Floats, impurity: Floats) -> Rules:
    """Rules with thresholds placed by the hook, and with the categories that no row here has."""
    splits, tolerance = found.splits, plan.settings.tolerance
    slack = TOLERANCE * abs(impurity) if tolerance is None else tolerance
    feature, branches, missing, listed, threshold, high = (
        splits[name].copy() for name in ("feature", "branches", "missing", "listed", "low", "high")
    )
    if (between := (high == high).nonzero()[0]).size:
        threshold[between] = _placed(plan, feature[between], threshold[between], high[between])
    gains = np.where(abs(gains) <= slack, 0.0, gains)
    rules = Rules(feature, threshold, branches, missing, gains, listed, *found.listed.T.copy())
    return _with_absent_categories(plan, rules) if found.listed.size else rules


def _chosen(plan: Plan, layers: Sequence[Layer], impurity: Floats) -> Rules:
    """The rules of all the splits."""
    waiting = [layer.found for layer in layers if layer.gains is None]
    best = Found.joined(waiting)
    if len(waiting) == len(layers):
        return rules_of(plan, best, rescored(plan, best, impurity), impurity)
    waits = np.repeat(
        [each.gains is None for each in layers], [e.found.splits.size for e in layers]
    )
    gains = np.empty(impurity.size)
    gains[waits] = rescored(plan, best, impurity[waits])
    gains[~waits] = np.concatenate([each.gains for each in layers if each.gains is not None])
    bare = Found.joined([each.found._replace(sums=NO_SPLITS.sums) for each in layers])
    return rules_of(plan, bare, gains, impurity)


def _placed(plan: Plan, features: Ints, low: Floats, high: Floats) -> Floats:
    """A random cut has no gap to be placed in, and one between categories no scale."""
    hook, meaning = plan.settings.threshold, "one cut for each gap"
    if hook is midpoint or plan.settings.random_cuts:
        return midpoint(low, high)
    measured = plan.columns.info["measured"][features] > 0
    cuts, by_feature = midpoint(low, high), keywords_wanted(hook, ("values",))
    for feature in np.unique(features[measured])[: None if by_feature else 1].tolist():
        own, column = features == feature if by_feature else measured, plan.table.matrix[feature]
        values = {"values": np.unique(column[~np.isnan(column)])} if by_feature else {}
        answer = blaming(hook, hook, low[own], high[own], **values)
        cuts[own] = shaped(hook, answer, low[own].shape, meaning)
    if not (inside := (low <= cuts) & (cuts < high)).all():
        bad = inside.argmin()
        raise StrategyError(
            f"{name_of(hook)} put a cut at {cuts[bad]} between {low[bad]} and {high[bad]}. "
            "It must return low <= cut < high."
        )
    return cuts


def _with_absent_categories(plan: Plan, rules: Rules) -> Rules:
    """They get branches of their own, join "the rest", or count as "not missing".

    Under any other split they are left out, and so go the way of missing values.
    """
    settings, nodes = plan.settings, np.arange(len(rules.listed))
    multiway, owner = settings.categories == "multiway", nodes.repeat(rules.listed)
    on_presence = np.bincount(owner, rules.code_branch, len(nodes)) == 0
    everyone = settings.empty_branches if multiway else settings.categories == "one_hot"
    whole = (rules.listed > 0) & (on_presence | everyone)
    if not whole.any():
        return rules
    widths = plan.columns.info["width"][rules.feature]
    listed = np.where(whole, widths, rules.listed).astype(np.int32)
    codes = spans(0 * listed, listed).astype(np.int32)
    branch = (~on_presence).astype(np.int32).repeat(listed)
    place = np.where(whole[owner], rules.codes, spans(0 * listed, rules.listed))
    kept = offsets(listed)[owner] + place
    codes[kept], branch[kept] = rules.codes, rules.code_branch
    branch = codes if multiway and everyone else branch
    return rules._replace(listed=listed, codes=codes, code_branch=branch)


def _heaviest(weights: Floats, branches: Ints) -> Ints:
    """The first heaviest child of each split, allowing for rounding."""
    if weights.size == 2 * branches.size:
        return (weights[::2] < weights[1::2] * _NEARLY).astype(np.int32)
    first = offsets(branches)[:-1]
    heavy = (weights >= np.maximum.reduceat(weights, first).repeat(branches) * _NEARLY).nonzero()[0]
    return (heavy[heavy.searchsorted(first)] - first).astype(np.int32)


def _inherit(trees: Flat, roots: Ints, schema: Schema[Value]) -> None:
    """An empty child predicts as its parent does, and so does one that has no estimate."""
    nodes, summaries = np.arange(len(trees)), trees.summaries
    children, parents = np.delete(nodes, roots), nodes.repeat(trees.rules.branches)
    empty = summaries.rows[children] == 0
    for field in (summaries.value, summaries.target):
        field[children[empty]] = field[parents[empty]]
    if schema.estimator is not None:
        require_estimates(summaries.target[roots], schema)
        while (lacking := np.isnan(summaries.target[children]).any(axis=1)).any():
            children, parents = children[lacking], parents[lacking]
            inherit_estimates(summaries.target, children, parents)


def _owners(layers: Sequence[Layer]) -> Ints:
    """Which of the trees that were grown together each node is in."""
    owners = [np.arange(len(layers[0].plain), dtype=np.min_scalar_type(len(layers[0].plain)))]
    for layer in layers[:-1]:
        splits = layer.found.splits
        owners.append(owners[-1].take(splits["node"]).repeat(splits["branches"]))
    return np.concatenate(owners)
