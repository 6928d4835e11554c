"""Random numbers as a pure function of a key.

Every node and every bootstrap draw has its own key, so a model depends on the seed alone: not on
threads, batches, executors or NumPy's version. The mixing function is SplitMix64's.
"""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import inline, signed

Keys = NDArray[np.uint64]
K = TypeVar("K", Keys, np.uint64)

_GOLDEN, _FIRST, _SECOND = map(
    np.uint64, (0x9E3779B97F4A7C15, 0xBF58476D1CE4E5B9, 0x94D049BB133111EB)
)


def key_of(seed: int) -> Keys:
    """The key that a user's seed stands for, in an array of one."""
    return branched(np.array([int(seed) % 2**64], np.uint64), 0)


def branched(keys: Keys, steps: Ints | int) -> Keys:
    """A new key, unrelated to any other, for each key and step (broadcast together)."""
    return scrambled(keys, np.atleast_1d(steps).astype(np.uint64))


@inline
def scrambled(key: K, step: K) -> K:
    """`branched`, for arrays of uint64 or, in a kernel, for one key and step."""
    mixed = key + (step + np.uint64(1)) * _GOLDEN
    mixed = (mixed ^ mixed >> np.uint64(30)) * _FIRST
    mixed = (mixed ^ mixed >> np.uint64(27)) * _SECOND
    return mixed ^ mixed >> np.uint64(31)


@inline
def lot(key: np.uint64) -> float:
    """`uniform`, in a kernel, for one key."""
    return float(signed(key >> np.uint64(11)) * 2.0**-53)


def uniform(keys: Keys) -> Floats:
    """A number in [0, 1) for each key."""
    return np.multiply((keys >> np.uint64(11)).view(np.int64), 2.0**-53, dtype=np.float64)


def drawn(key: Keys, count: int, among: int) -> Ints:
    """`count` of the numbers below `among`, with no repeats, ascending."""
    if count >= among:
        return np.arange(among)
    keys = branched(key, np.arange(among))
    return np.flatnonzero(keys <= np.partition(keys, count - 1)[count - 1])
