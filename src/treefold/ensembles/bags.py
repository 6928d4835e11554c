"""The rows that each of a forest's trees is grown on."""

import math
import zlib
from collections.abc import Iterable
from itertools import chain

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._basics.chance import Keys, branched, drawn, key_of, lot, scrambled
from treefold._native.kernel import kernel, signed
from treefold.data.dataset import Dataset
from treefold.data.matrices import Sparse
from treefold.data.schema import Value
from treefold.model.ensembles import Bag, ListedBag, LittleBag

_MOST_CELLS = 2**24
ROW_LOTS, _HALF_LOTS = 2**41, 2**45  # branches of a tree's key that no node uses


def tree_seeds(seed: int, trees: int) -> list[int]:
    """A seed for each tree, which does not depend on how many there are. JSON holds it exactly."""
    seeds: list[int] = (branched(key_of(seed), np.arange(trees)) >> np.uint64(11)).tolist()
    return seeds


def times_drawn(seed: int, draws: int, rows: int, *, bootstrap: bool = True) -> Ints:
    """How often each row comes up in a tree's sample, drawn with replacement or without."""
    key = branched(key_of(seed), ROW_LOTS)
    if not bootstrap:
        return np.bincount(drawn(key, draws, rows), minlength=rows)
    times = np.zeros(rows, np.intp)
    draw_rows(key, draws, rows, 0, times)
    return times


def times_in(bag: Bag, rows: int) -> Ints:
    """How often each row is in a bag."""
    if isinstance(bag, ListedBag):
        return bag.counts(rows)
    if not isinstance(bag, LittleBag):
        return times_drawn(bag.seed, bag.draws, rows)
    times = np.zeros(rows, np.intp)
    half = drawn(branched(key_of(bag.half), _HALF_LOTS), (rows + 1) // 2, rows)
    times[half] = times_drawn(bag.seed, bag.draws, len(half), bootstrap=False)
    return times


@kernel
def draw_rows(key: Keys, draws: int, rows: int, first: int, times: Ints) -> None:
    """Count the draws of as many of the `rows` as `times` holds, from the `first` on."""
    for draw in range(draws):
        row = signed(lot(scrambled(key[0], np.uint64(draw))) * rows) - first
        if 0 <= row < len(times):
            times[row] += 1


def checksum(data: Dataset[Value]) -> int:
    """Tells the rows that a forest was grown on from others, and from the same in another order."""

    def plain(column: Floats) -> Floats:  # a NaN has many bit patterns
        return np.where(np.isnan(column), np.inf, column).astype("<f8", copy=False)

    total = 0
    x: Iterable[Array] = data.matrix
    if isinstance(x, Sparse) and math.prod(x.shape) > _MOST_CELLS:  # its zeros would take too long
        x = (x.array.indptr, x.array.indices, x.array.data)
    for column in chain(np.atleast_2d(data.y.T).astype(np.float64), x):
        total = zlib.crc32(plain(column).data, total)
    return total
