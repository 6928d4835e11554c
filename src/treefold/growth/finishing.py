"""From grown layers to trees in flat form: all that no level needed is worked out here, once."""

from collections.abc import Sequence

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold.criteria.layout import WEIGHT
from treefold.data.schema import Schema, Value
from treefold.errors import StrategyError
from treefold.growth.level import Layer
from treefold.growth.plan import Plan
from treefold.growth.rescoring import rescored
from treefold.growth.ruling import rules_of
from treefold.growth.splits import HEAVIEST, Found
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
        sizes = _sizes(layers)
        order = spans((starts[:-1] + sizes.cumsum(axis=0) - sizes).ravel(), sizes.ravel())
        observed = [part.take(order, axis=0) if part.size else part for part in observed]
        places, bounds = np.empty_like(order), offsets(sizes.sum(axis=1))
        places[order] = np.arange(order.size)
        nodes = places[nodes]
        if chosen.codes.size:
            in_order = nodes.argsort(kind="stable")
            chosen, nodes = chosen.take(in_order), nodes[in_order]
    rules = leaf_rules(starts[-1])._replace(codes=chosen.codes, code_branch=chosen.code_branch)
    for every_node, splitting in zip(rules[:6], chosen[:6], strict=True):
        every_node[nodes] = splitting
    whole = Flat(rules, plan.objective.summaries(*observed))
    if not plan.halves or plan.data.schema.estimator is not None:
        _inherit(whole, bounds[:-1], plan.data.schema)
    return list(whole.parts(bounds.tolist()))


def _chosen(plan: Plan, layers: Sequence[Layer], impurity: Floats) -> Rules:
    """The rules of all the splits. Those of the small layers are still to be made."""
    best = Found.joined([layer.found for layer in layers if layer.rules is None])
    waits, counts = np.array([(e.rules is None, e.found.splits.size) for e in layers]).T
    impurity = impurity[waits.repeat(counts) > 0]
    made = rules_of(plan, best, rescored(plan, best, impurity), impurity)
    if waits.all():
        return made
    parts = made.parts(offsets(counts[waits > 0]).tolist())
    return Rules.joined(next(parts) if layer.rules is None else layer.rules for layer in layers)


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


def _sizes(layers: Sequence[Layer]) -> Ints:
    """(tree, layer): the number of nodes, for trees that were grown together."""
    bounds: list[Ints] = [np.arange(len(layers[0].plain) + 1)]
    for layer in layers[:-1]:
        splits = layer.found.splits
        bounds.append(offsets(splits["branches"])[splits["node"].searchsorted(bounds[-1])])
    return np.diff(bounds).T
