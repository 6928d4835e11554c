"""Every row's way down every tree, a level at a time, in ONNX's general operators.

ONNX's own tree operators cannot blend, and the older ones answer in single precision.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold.data.schema import Value
from treefold.export.onnx.graph import Graph
from treefold.model.flat import BLEND, Flat
from treefold.model.tree import Tree, flat_form


class Entries(NamedTuple):
    """Vectors with an item for each row in each tree, or several once a split has blended it."""

    walk: str  # row × the number of trees + tree
    node: str
    share: str
    blended: str


@attrs.frozen(eq=False)
class Nodes:
    """The trees' flat forms end to end. A leaf is its own first child, so that rows stay there."""

    flat: Flat
    roots: Ints
    first_child: Ints
    depth: int

    @classmethod
    def of(cls, trees: Sequence[Tree[Value]]) -> Self:
        flats = list(map(flat_form, trees))
        flat, roots = Flat.joined(flats), offsets(np.array(list(map(len, flats))))[:-1]
        firsts = [each.first_child[:-1] + root for each, root in zip(flats, roots, strict=True)]
        first = np.where(flat.rules.branches > 0, np.concatenate(firsts), np.arange(len(flat)))
        return cls(flat, roots, first, max(each.depth for each in flats))

    @property
    def can_blend(self) -> bool:
        return bool((self.flat.rules.missing == BLEND).any())

    def blend_shares(self) -> Floats:
        """Each node's share of the weight that it and its siblings have."""
        weight, branches = self.flat.summaries.weight, self.flat.rules.branches
        children = np.delete(np.arange(len(weight)), self.roots)
        parents = np.arange(len(weight)).repeat(branches)
        totals = np.bincount(parents, weight[children])[parents]
        shares = np.ones(len(weight))
        shares[children] = weight[children] / np.where(totals > 0, totals, 1.0)
        return shares


def walked(graph: Graph, nodes: Nodes, x: str, features: Sequence[int]) -> Entries:
    """Where the rows of the (row, column) matrix `x` end. Its columns are these `features`."""
    trees, cells = len(nodes.roots), graph("Reshape", x, [-1])
    walk = graph("Range", 0, graph("Mul", graph("Gather", graph("Shape", x), 0), trees), 1)
    start = [
        (walk, int),
        (graph("Gather", nodes.roots, graph("Mod", walk, trees)), int),
        (graph("Expand", 1.0, graph("Shape", walk)), float),
        (graph("Less", walk, 0), bool),
    ]
    column = np.searchsorted(features, nodes.flat.rules.feature)

    def step(body: Graph, state: Sequence[str]) -> Entries:
        entries = Entries._make(state)
        row_start = body("Mul", body("Div", entries.walk, trees), len(features))
        value = body("Gather", cells, body("Add", row_start, body("Gather", column, entries.node)))
        branch = _branch(body, nodes, entries.node, value)
        if nodes.can_blend:
            return _fanned_out(body, nodes, entries, branch)
        first = body("Gather", nodes.first_child, entries.node)
        return entries._replace(node=body("Add", first, branch))

    return Entries._make(graph.repeated(nodes.depth, step, start))


def _branch(graph: Graph, nodes: Nodes, node: str, value: str) -> str:
    """The branch that each value takes at its node, or BLEND."""
    rules = nodes.flat.rules
    by_category = (rules.branches > 0) & np.isnan(rules.threshold)
    known = graph("Equal", value, value)
    # At a leaf the threshold is NaN, which nothing is above.
    above = graph.cast(graph("Greater", value, graph("Gather", rules.threshold, node)), int)
    branch = graph("Where", known, above, -1)
    if by_category.any():
        categorical = graph("Gather", by_category, node)
        code = graph.cast(graph("Where", graph("And", categorical, known), value, -1.0), int)
        branch = graph("Where", categorical, _listed_branch(graph, nodes, node, code), branch)
    return graph("Where", graph("Less", branch, 0), graph("Gather", rules.missing, node), branch)


def _listed_branch(graph: Graph, nodes: Nodes, node: str, code: str) -> str:
    """The branch that lists a code at a node, or -1: looked up by code × nodes + node."""
    rules, size = nodes.flat.rules, len(nodes.flat)
    keys = rules.codes.astype(np.int64) * size + np.arange(size).repeat(rules.listed)
    key = graph("Add", graph("Mul", code, size), node)
    return graph.looked_up(key, keys, rules.code_branch.astype(np.int64), -1)


def _fanned_out(graph: Graph, nodes: Nodes, entries: Entries, branch: str) -> Entries:
    """Move to the children, with an entry for each of them where `branch` is BLEND."""
    branches = graph("Gather", nodes.flat.rules.branches, entries.node)
    copies = graph("Where", graph("Equal", branch, BLEND), branches, 1)
    most = graph("ReduceMax", graph("Concat", copies, [1], axis=0), keepdims=0)
    wanted = graph("Less", graph("Range", 0, most, 1), graph("Unsqueeze", copies, [1]))
    pairs = graph("NonZero", wanted)
    original, copy = graph("Gather", pairs, 0), graph("Gather", pairs, 1)
    walk, node, share, blended, branch = (graph("Gather", v, original) for v in (*entries, branch))
    blends = graph("Equal", branch, BLEND)
    first = graph("Gather", nodes.first_child, node)
    child = graph("Add", first, graph("Where", blends, copy, branch))
    part = graph("Where", blends, graph("Gather", nodes.blend_shares(), child), 1.0)
    return Entries(walk, child, graph("Mul", share, part), graph("Or", blended, blends))
