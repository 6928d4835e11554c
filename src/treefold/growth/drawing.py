"""The order in which each node draws the features, which is also the order that wins ties."""

import numpy as np

from treefold._basics.arrays import Ints
from treefold._basics.chance import Keys, branched, scrambled
from treefold._native.kernel import at, kernel, signed
from treefold.growth.search import Frontier

_FEATURE_LOTS = 2**40  # a branch of a node's key that no child uses


def first_drawn(frontier: Frontier, nodes: Ints, count: int) -> Ints:
    """(node, rank) features: the first `count` of an order that does not depend on `count`."""
    if not len(frontier.keys):
        return frontier.features[None, :count].repeat(len(nodes), axis=0)
    drawn, keys = np.empty((len(nodes), count), np.int64), frontier.keys[nodes]
    _shuffle(branched(keys, _FEATURE_LOTS), frontier.features.astype(np.int64), drawn)
    return drawn


@kernel
def _shuffle(keys: Keys, pack: Ints, drawn: Ints) -> None:
    """The start of a Fisher–Yates shuffle for each key, undone again to serve the next."""
    for node in range(len(keys)):
        own = drawn[node]
        for rank in range(len(own)):
            lot = signed(scrambled(keys[node], np.uint64(rank)) >> np.uint64(32))
            other = own[rank] = rank + (lot * (len(pack) - rank) >> 32)
            pack[rank], pack[at(other)] = pack[at(other)], pack[rank]
        for rank in range(len(own) - 1, -1, -1):
            other, own[rank] = own[rank], pack[rank]
            pack[rank], pack[at(other)] = pack[at(other)], pack[rank]
