"""Ways through a tree that no depth can overflow."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeAlias, TypeVar

from treefold._checks.settings import is_whole
from treefold.data.schema import L, Value
from treefold.errors import DataError
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit, children
from treefold.model.tree import Tree, flat_form

R = TypeVar("R")

Address: TypeAlias = tuple[int, ...]
"""The positions of the branches from the root to a node; `()` is the root, and below is 0."""


def root_node(tree: Tree[L] | Node[L]) -> Node[L]:
    """The root of a tree, or a bare node as it is."""
    if isinstance(tree, Tree):
        return tree.root
    if not isinstance(tree, Leaf | ThresholdSplit | Split):
        raise DataError(
            f"Expected one tree, not a {type(tree).__name__}. "
            "Fit a learner first, or take one of an ensemble's `trees`."
        )
    return tree


def fold(tree: Tree[L] | Node[L], combine: Callable[[Node[L], Sequence[R]], R]) -> R:
    """Reduce a tree from the leaves up: `combine` gets each node and its children's results.

    >>> tree = ThresholdSplit("x", 0, Leaf("a"), Leaf("b"))
    >>> fold(tree, lambda node, sizes: 1 + sum(sizes))
    3
    """
    waiting = [root_node(tree)]
    order: list[tuple[Node[L], int]] = []
    while waiting:
        below = children(node := waiting.pop())
        order.append((node, len(below)))
        waiting += below
    results: list[R] = []
    for node, count in reversed(order):
        first = len(results) - count
        results[first:] = [combine(node, results[first:])]
    return results[0]


def walk(tree: Tree[L] | Node[L]) -> Iterator[tuple[Address, Node[L]]]:
    """Every node with its address, each before its children.

    >>> [address for address, _ in walk(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")))]
    [(), (0,), (1,)]
    """
    waiting: list[tuple[Address, Node[L]]] = [((), root_node(tree))]
    while waiting:
        address, node = waiting.pop()
        yield address, node
        waiting += reversed([((*address, i), child) for i, child in enumerate(children(node))])


def subtree(tree: Tree[L] | Node[L], address: Sequence[int]) -> Node[L]:
    """The node at an address.

    >>> subtree(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")), (1,))
    Leaf('b')
    """
    node = root_node(tree)
    if not isinstance(address, Iterable):
        raise DataError(f"An address is a tuple of branches, such as (0, 1), not {address!r}.")
    for step, branch in enumerate(address):
        below = children(node)
        if not is_whole(branch, 0, len(below) - 1):
            raise DataError(
                f"There is no node at {tuple(address)}: the one at {tuple(address[:step])} has "
                f"{len(below)} branches. `to_text(tree, addresses=True)` shows the addresses."
            )
        node = below[branch]
    return node


def leaves(tree: Tree[L] | Node[L]) -> tuple[Leaf[L], ...]:
    """The leaves, from the first branch to the last.

    >>> leaves(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")))
    (Leaf('a'), Leaf('b'))
    """
    found: list[Leaf[L]] = []
    fold(tree, lambda node, _: found.append(node) if isinstance(node, Leaf) else None)
    return tuple(found)


def depth(tree: Tree[Value] | Node[Value]) -> int:
    """The number of splits on the longest path.

    >>> depth(Leaf("a")), depth(ThresholdSplit("x", 0, Leaf("a"), Leaf("b")))
    (0, 1)
    """
    if isinstance(tree, Tree):
        return flat_form(tree).depth
    return fold(tree, lambda _, depths: 1 + max(depths, default=-1))
