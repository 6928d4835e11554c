"""The textbook's recursion, taken a level at a time so that Python is entered once per depth.

grow(rows) = a leaf, if no split is worth making;
             otherwise the best split, over grow(the rows of each branch)
"""

from treefold._basics.recursion import Recursion
from treefold.growth.deciding import decide
from treefold.growth.level import Layer, Level, descend, layer_of


def grow(level: Level) -> Recursion[tuple[Layer, ...]]:
    """What becomes of a level, and of each level beneath it."""
    found = decide(level)
    layer = layer_of(level, found)
    if not found.splits.size:
        return (layer,)
    deeper = grow(descend(level, found))
    del level, found  # or their arrays would be held all the way down
    below: tuple[Layer, ...] = yield deeper  # a recursive call, on the heap: depth is no limit
    return layer, *below
