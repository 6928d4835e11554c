"""A tree's nodes in a row, for formats that cannot nest."""

from collections.abc import Iterator

from treefold.data.schema import L
from treefold.model.nodes import Node, children


def numbered(root: Node[L]) -> Iterator[tuple[Node[L], range]]:
    """Every node, breadth first, with the positions that its children have in that order."""
    nodes = [root]
    for node in nodes:
        first = len(nodes)
        nodes += children(node)
        yield node, range(first, len(nodes))
