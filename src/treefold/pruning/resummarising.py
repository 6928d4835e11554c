"""Bringing a tree's summaries into line with the rows that now reach its nodes."""

from collections.abc import Sequence
from itertools import accumulate

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Value
from treefold.model.assembly import summaries_of
from treefold.model.flat import BLEND, Flat, Summaries, inherit_estimates, require_estimates
from treefold.model.flattening import breadth_first
from treefold.model.nodes import Leaf, Node, with_children
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.pruning.cutting import assembled, has_nodes, with_nodes
from treefold.pruning.flow import Descent, Flow, at_root
from treefold.pruning.training import Training, in_bulk


def resummarised(tree: Tree[L], training: Training[L], *, everywhere: bool) -> Tree[L]:
    """The same splits over the training rows: every node anew, or those whose classes changed."""
    if everywhere:
        return refitted([tree], training, training.data.weights)[0]
    updated, redone = _redone(flat_form(tree), [0], training, training.data.weights, everywhere)
    if not redone.any():
        return tree
    if not has_nodes(tree):
        return packed_tree(updated, tree.schema, tree.costs)
    return with_nodes(tree, updated, _sharing_root(tree, updated, np.flatnonzero(redone)))


def refitted(trees: Sequence[Tree[L]], training: Training[L], weights: Floats) -> list[Tree[L]]:
    """Every node anew, by (tree, row) weights. A level of all the trees is done at once."""
    flats = list(map(flat_form, trees))
    bounds = list(accumulate(map(len, flats), initial=0))
    first = at_root(np.atleast_2d(weights)[0])  # a root shows the shape of any node's summary
    blank = in_bulk(training, first.rows, first.weights, np.array([0, len(first.rows)]))
    whole = Flat(Flat.joined(flats).rules, blank.take(np.zeros(bounds[-1], np.intp)))
    updated, _ = _redone(whole, bounds[:-1], training, weights, everywhere=True)
    pairs = zip(updated.parts(bounds), trees, strict=True)
    return [packed_tree(flat, tree.schema, tree.costs) for flat, tree in pairs]


def _redone(
    flat: Flat, roots: Sequence[int], training: Training[L], weights: Floats, everywhere: bool
) -> tuple[Flat, Bools]:
    """Trees that lie end to end with their new summaries, and which of those are new."""
    summaries, redone = Summaries._make(map(np.copy, flat.summaries)), np.zeros(len(flat), np.bool_)
    data, parents = training.data, np.arange(len(flat))
    parents[np.delete(parents, roots)] = parents.repeat(flat.rules.branches)
    for flow in Descent(flat, data.matrix, relearn=True, roots=roots).flows(weights):
        nodes, filled = flow.nodes, flow.totals(flow.weights) > 0
        stale = np.ones(len(nodes), np.bool_) if everywhere else _stale(flat, flow, data)
        if (stale & filled).any():
            _fill(summaries, flow.only(stale & filled), training)
        empty = nodes[~filled]  # its parent may have changed, or be another node than before
        stale[~filled] |= _empty(summaries, empty, parents[empty])
        if data.schema.estimator is not None:
            inherit_estimates(summaries.target, nodes, parents[nodes])
            require_estimates(summaries.target[list(roots)], data.schema)
        redone[nodes] = stale
    # A split that no row reaches has no weights to blend by.
    missing = flat.rules.missing * ((flat.rules.missing != BLEND) | (summaries.weight > 0))
    return Flat(flat.rules._replace(missing=missing), summaries), redone


def _stale(flat: Flat, flow: Flow, data: Dataset[Value]) -> Bools:
    """The nodes whose class weights differ from their rows'."""
    summaries = flat.summaries.take(flow.nodes)
    own = summaries.target * (summaries.weight > 0)[:, None]  # an empty node's are inherited
    return ~np.asarray(np.isclose(flow.class_totals(data), own, rtol=1e-9, atol=0).all(axis=1))


def _fill(summaries: Summaries, flow: Flow, training: Training[L]) -> None:
    order, starts = flow.by_node()
    found = in_bulk(training, flow.rows[order], flow.weights[order], starts)
    for field, values in zip(summaries, found, strict=True):
        field[flow.nodes] = values


def _empty(summaries: Summaries, nodes: Ints, parents: Ints) -> Bools:
    """Have nodes that no row reaches predict as their parents do. Mark those that did not."""
    value, target = summaries.value, summaries.target
    differed: Bools = (value[nodes] != value[parents]) | (target[nodes] != target[parents]).any(1)
    value[nodes], target[nodes] = value[parents], target[parents]
    summaries.rows[nodes], summaries.weight[nodes], summaries.impurity[nodes] = 0, 0.0, np.nan
    return differed


def _sharing_root(tree: Tree[L], updated: Flat, redone: Ints) -> Node[L]:
    """The nodes of `updated`: the tree's own, wherever a subtree has none that is `redone`."""
    nodes, listed = (
        breadth_first(tree.root),
        summaries_of(updated.summaries.take(redone), tree.schema),
    )
    fresh = dict(zip(redone.tolist(), listed, strict=True))

    def rebuild(position: int, below: Sequence[Node[L]]) -> Node[L]:
        node = with_children(nodes[position], below)
        if (summary := fresh.get(position)) is None:
            return node
        if isinstance(node, Leaf):
            return Leaf(summary.value, summary=summary)
        missing = int(updated.rules.missing[position])
        return attrs.evolve(node, summary=summary, missing="blend" if missing == BLEND else missing)

    return assembled(updated, rebuild)
