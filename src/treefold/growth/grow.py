"""The textbook's recursion, taken a level at a time so that Python is entered once per depth.

grow(rows) = a leaf, if no split is worth making;
             otherwise the best split, over grow(the rows of each branch)
"""

from typing import TypeVar

from treefold._basics.recursion import Recursion
from treefold.growth.assembling import Assemble, Subtrees
from treefold.growth.deciding import decide
from treefold.growth.level import Level, descend

N = TypeVar("N")


def grow(level: Level | None, assemble: Assemble[N]) -> Recursion[Subtrees[N]]:
    """The subtrees that hang from each node of a level."""
    if level is None:
        return Subtrees((), ())
    decisions = decide(level)
    deeper = grow(descend(level, decisions), assemble)
    del level  # or its arrays would be held all the way down
    children = yield deeper  # a recursive call, made on the heap so that depth is no limit
    return assemble(decisions, children)
