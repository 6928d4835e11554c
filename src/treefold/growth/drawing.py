"""The order in which each node draws the features, which is also the order that wins ties."""

import numpy as np

from treefold._basics.arrays import Ints
from treefold._basics.chance import Keys, branched, scrambled
from treefold._native.kernel import at, kernel, signed

_FEATURE_LOTS = 2**40  # a branch of a node's key that no child uses


def first_drawn(features: Ints, keys: Keys, nodes: Ints, count: int) -> Ints:
    """(node, rank) features: the first `count` of an order that does not depend on `count`.

    With no keys, one row serves all the nodes.
    """
    if not keys.size:
        return features[None, :count]
    drawn = np.empty((nodes.size, min(count, features.size)), np.int64)
    shuffle(branched(keys[nodes], _FEATURE_LOTS), features.copy(), drawn)
    return drawn


@kernel
def shuffle(keys: Keys, pack: Ints, drawn: Ints) -> None:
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
