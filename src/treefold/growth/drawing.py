"""Each node's key, and the order in which it draws features, which is the order that wins ties."""

import numpy as np

from treefold._basics.arrays import Array, Ints
from treefold._basics.chance import Keys, scrambled
from treefold._native.kernel import kernel, signed

_FEATURE_LOTS = 2**40  # a branch of a node's key that no child uses


def first_drawn(features: Ints, keys: Keys, nodes: Ints, count: int) -> Ints:
    """(node, rank) features: the first `count` of an order that does not depend on `count`.

    With no keys, one row serves all the nodes.
    """
    if not keys.size:
        return features[None, :count]
    drawn = np.empty((nodes.size, min(count, features.size)), np.int64)
    shuffle(keys, nodes, features.copy(), drawn)
    return drawn


@kernel
def shuffle(keys: Keys, nodes: Ints, pack: Ints, drawn: Ints) -> None:
    """The start of a Fisher–Yates shuffle for each key, undone again to serve the next."""
    for index in range(len(nodes)):
        own, key = drawn[index], scrambled(keys[nodes[index]], np.uint64(_FEATURE_LOTS))
        for rank in range(len(own)):
            lot = signed(scrambled(key, np.uint64(rank)) >> np.uint64(32))
            other = own[rank] = rank + (lot * (len(pack) - rank) >> 32)
            pack[rank], pack[other] = pack[other], pack[rank]
        for rank in range(len(own) - 1, -1, -1):
            other, own[rank] = own[rank], pack[rank]
            pack[rank], pack[other] = pack[other], pack[rank]


@kernel
def branch_keys(keys: Keys, splits: Array, children: Keys) -> None:
    """A child's key follows from its parent's and its branch."""
    child = 0
    for split in splits:
        for branch in range(split["branches"]):
            children[child] = scrambled(keys[split["node"]], np.uint64(branch))
            child += 1
