"""Growth to a number of leaves, the best split first.

Levels still grow whole. After each, best-first growth is replayed on the splits known so far. A
split that it does not reach can only be pushed further back by those found later, so that node
stays a leaf. What was grown and then pushed out is cut off at the end.
"""

import heapq
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets


class Known(NamedTuple):
    """A tree's nodes so far, breadth first."""

    worth: Floats  # what its split gains the whole tree
    branches: Ints  # 0 for a leaf

    def plus(self, count: int, nodes: Ints, worth: Floats, branches: Ints) -> "Known":
        """With one more level of `count` nodes, of which `nodes` split."""
        more = Known._make(np.concatenate([own, np.zeros(count, own.dtype)]) for own in self)
        more.worth[len(self.worth) + nodes] = worth
        more.branches[len(self.worth) + nodes] = branches
        return more


NOTHING_KNOWN = Known(np.zeros(0), np.zeros(0, np.int64))


def best_first(known: Known, most_leaves: int) -> tuple[Bools, int]:
    """The splits that are made before the next would give too many leaves; and that one, or -1."""
    worth, branches = known.worth.tolist(), known.branches.tolist()
    first, made = (offsets(known.branches) + 1).tolist(), np.zeros(len(worth), bool)
    waiting, leaves = [(0.0, 0)] if branches[0] else [], 1
    while waiting and (leaves := leaves + branches[waiting[0][1]] - 1) <= most_leaves:
        _, node = heapq.heappop(waiting)
        made[node] = True
        for child in range(first[node], min(first[node + 1], len(worth))):
            if branches[child]:
                heapq.heappush(waiting, (-worth[child], child))
    return made, waiting[0][1] if waiting else -1
