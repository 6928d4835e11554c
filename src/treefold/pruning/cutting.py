"""A smaller tree from decisions made on the flat form.

A fitted tree builds its nodes only when asked for them. One that has not is cut as arrays alone;
one that has shares its untouched subtrees with the result.
"""

from collections.abc import Callable, Sequence
from typing import TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Ints, spans
from treefold.data.schema import L, Value
from treefold.model.flat import Flat
from treefold.model.flattening import breadth_first
from treefold.model.nodes import Leaf, Node, as_leaf, with_children
from treefold.model.tree import Tree, flat_form, is_packed, packed_tree

Rebuild: TypeAlias = Callable[[int, Sequence[Node[L]]], Node[L]]


def any_leaf(flat: Flat) -> int:
    """The position of a leaf: breadth-first order ends with one."""
    return len(flat) - 1


def cut(tree: Tree[L], at: Bools) -> Tree[L]:
    """The tree with a leaf in place of each marked node."""
    flat = flat_form(tree)
    marked = at & (flat.rules.branches > 0)
    return grafted(tree, np.where(marked, any_leaf(flat), np.arange(len(flat))))


def grafted(tree: Tree[L], sources: Ints) -> Tree[L]:
    """The tree with the test and children of `sources[i]` at node `i`, which keeps its summary."""
    flat = flat_form(tree)
    kept = _reachable(flat, sources)
    if (sources[kept] == kept).all():
        return tree
    smaller = Flat(flat.rules.take(sources[kept]), flat.summaries.take(kept))
    if not has_nodes(tree):
        return packed_tree(smaller, tree.schema, tree.costs)
    nodes, places, donors = breadth_first(tree.root), kept.tolist(), sources[kept].tolist()

    def rebuild(position: int, below: Sequence[Node[L]]) -> Node[L]:
        node, donor = nodes[places[position]], nodes[donors[position]]
        if isinstance(donor, Leaf):
            return as_leaf(node)
        split = with_children(donor, below)
        return split if donor is node else attrs.evolve(split, summary=node.summary)

    return with_nodes(tree, smaller, assembled(smaller, rebuild))


def has_nodes(tree: Tree[Value]) -> bool:
    """Whether the nodes have been built, so that there are any to share."""
    return "root" in vars(tree)


def with_nodes(tree: Tree[L], flat: Flat, root: Node[L]) -> Tree[L]:
    """`with_root`, for nodes that were made from the tree's own and match `flat`."""
    return (
        packed_tree(flat, tree.schema, tree.costs, root)
        if is_packed(tree)
        else with_root(tree, root)
    )


def with_root(tree: Tree[L], root: Node[L]) -> Tree[L]:
    """Other nodes under a tree's schema and costs."""
    return tree if root is tree.root else Tree(root, tree.schema, costs=tree.costs)


def assembled(flat: Flat, rebuild: Rebuild[L]) -> Node[L]:
    """The root of nodes shaped like `flat`, each built from its position and its children."""
    first = flat.first_child.tolist()
    built: dict[int, Node[L]] = {}
    for position in reversed(range(len(flat))):
        below = [built.pop(child) for child in range(first[position], first[position + 1])]
        built[position] = rebuild(position, below)
    return built[0]


def _reachable(flat: Flat, sources: Ints) -> Ints:
    levels: list[Ints] = [np.zeros(1, np.int64)]
    while len(level := sources[levels[-1]]):
        levels.append(spans(flat.first_child[level], flat.rules.branches[level]))
    return np.concatenate(levels)
