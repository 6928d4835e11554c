"""Bringing a tree's summaries into line with the rows that now reach its nodes."""

from collections.abc import Sequence

import attrs
import numpy as np

from treefold._arrays import Bools
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Label
from treefold.model.flat import Flat
from treefold.model.nodes import Leaf, Node, with_children
from treefold.model.summary import Summary, empty_below
from treefold.model.tree import Tree, flat_form
from treefold.pruning.cutting import assembled, breadth_first, with_root
from treefold.pruning.flow import Flow, flows
from treefold.pruning.training import Training


def resummarised(tree: Tree[L], training: Training[L], *, everywhere: bool) -> Tree[L]:
    """The same splits over the training rows: every node anew, or those whose classes changed."""
    flat, data = flat_form(tree), training.data
    parents = np.arange(len(flat)).repeat(flat.rules.branches)  # of nodes 1, 2, …
    redone: dict[int, Summary[L]] = {}
    nodes = breadth_first(tree.root)
    for flow in flows(flat, data.x, data.weights, relearn=True):
        stale = np.ones(len(flow.nodes), np.bool_) if everywhere else _stale(flat, flow, data)
        if not stale.any():
            continue
        flow = flow.only(stale)
        for node, entries in zip(flow.nodes.tolist(), flow.entries_by_node(), strict=True):
            if len(entries):
                redone[node] = training.summarise(flow.rows[entries], flow.weights[entries])
            elif (parent := parents[node - 1]) in redone or flat.summaries.weight[node] > 0:
                redone[node] = empty_below(redone.get(parent, nodes[parent].summary))

    def rebuild(position: int, below: Sequence[Node[L]]) -> Node[L]:
        node = with_children(nodes[position], below)
        return with_summary(node, redone[position]) if position in redone else node

    return with_root(tree, assembled(flat, rebuild))


def with_summary(node: Node[L], summary: Summary[L]) -> Node[L]:
    """A node over other rows. A split that no row reaches has no weights to blend by."""
    if isinstance(node, Leaf):
        return Leaf(summary.value, summary=summary)
    missing = 0 if node.missing == "blend" and summary.weight == 0 else node.missing
    return attrs.evolve(node, summary=summary, missing=missing)


def _stale(flat: Flat, flow: Flow, data: Dataset[Label]) -> Bools:
    """Nodes whose class weights differ from their rows', and empty ones, whose parent's may."""
    summaries = flat.summaries.take(flow.nodes)
    same = np.isclose(flow.class_totals(data), summaries.target, rtol=1e-9, atol=0).all(axis=1)
    stale: Bools = ~same | (summaries.weight == 0)
    return stale
