"""Summaries for hand-written splits, once the schema says what the leaves' values are.

A node does not know its schema, so a split pools `Leaf(1)` and `Leaf(2)` as classes and `Leaf(1.0)`
and `Leaf(2.0)` as numbers. The schema may say otherwise.
"""

from collections.abc import Sequence

import attrs

from treefold.data.schema import L, Label, Task
from treefold.model.nodes import Leaf, Node, children, own_summary, with_children
from treefold.model.summary import Summary, pooled


def is_mispooled(node: Node[Label], task: Task) -> bool:
    """Whether a split's summary was pooled for the other task."""
    if isinstance(node, Leaf) or not isinstance(node.summary, Summary):
        return False
    return bool(node.summary.classes) if task == "regression" else node.summary.mean is not None


def repooled(nodes: Sequence[Node[L]], task: Task) -> Node[L]:
    """The root of these breadth-first nodes, with such splits and all above them pooled afresh."""
    fresh: dict[int, Node[L]] = {}
    for node in reversed(nodes):
        below = [fresh[id(child)] for child in children(node)]
        new = with_children(node, below)
        if new is not node or is_mispooled(node, task):
            new = attrs.evolve(new, summary=pooled(list(map(own_summary, below)), task))
        fresh[id(node)] = new
    return fresh[id(nodes[0])]
