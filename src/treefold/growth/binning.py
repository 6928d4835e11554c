"""Cutting each numeric feature into bins of about equal weight."""

from typing import NamedTuple

import numpy as np

from treefold._arrays import Array, Floats, Ints, offsets
from treefold._kernel import at, kernel, signed
from treefold._threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label
from treefold.growth.batches import batches
from treefold.growth.routing import Cells
from treefold.growth.search import category_codes, plain_cells

_LANES = 256  # values that are searched for together, so that their loads overlap


class Bins(NamedTuple):
    """The data as bin numbers, and the least and greatest training value in every bin.

    A categorical feature has a bin per category. Each feature ends with a bin for missing values.
    """

    cells: Cells
    first: Ints  # where each feature's bins start in the next two arrays, then their length
    low: Floats
    high: Floats


def binned(data: Dataset[Label], most: int, threads: Threads) -> Bins:
    """A feature with no more than `most` distinct values has a bin for each."""
    categories = plain_cells(data).widths
    codes = category_codes(data, categories, most)
    weights = None if data.weights.min() == data.weights.max() else data.weights

    def cut(feature: int) -> tuple[Floats, Floats]:
        if isinstance(data.schema.features[feature], Categorical):
            low = high = np.arange(categories[feature], dtype=np.float64)
        else:
            low, high = _quantile_bins(data.x[feature], weights, most)
            padded = np.full(1 << len(high).bit_length(), np.inf)
            padded[: len(high)] = high
            _find_bins(data.x[feature], padded, len(high), codes[feature])
        return np.append(low, np.nan), np.append(high, np.nan)

    parts = batches(np.full(len(codes), len(data)), 50_000)
    found = threads.map(lambda part: list(map(cut, range(part.start, part.stop))), parts)
    lows, highs = ([pair[side] for part in found for pair in part] for side in (0, 1))
    widths = np.array([len(low) - 1 for low in lows], np.int64)
    low, high = (np.concatenate([*edges, []]) for edges in (lows, highs))
    return Bins(Cells(codes, widths, widths.astype(np.float64)), offsets(widths + 1), low, high)


def _quantile_bins(column: Floats, weights: Floats | None, most: int) -> tuple[Floats, Floats]:
    if weights is None:
        values, below = np.sort(column), np.zeros(0)
    else:
        order = column.argsort()
        values, below = column[order], weights[order].cumsum()
    values = values[: values.searchsorted(np.nan)]
    ends = np.empty(most + 1, np.int64)
    ends = ends[: _choose_ends(values, below, ends)]
    return values[ends[:-1]], values[ends[1:] - 1]


@kernel
def _choose_ends(values: Floats, below: Floats, ends: Ints) -> int:
    """Write 0, then where each bin of sorted `values` ends; return how many numbers that is.

    A bin closes once it has its share of the weight still unplaced, so that a very common value
    costs one bin only. `below` is the cumulative weight, or empty for equal weights.
    """
    size, distinct = len(values), min(len(values), 1)
    for position in range(1, size):
        distinct += values[at(position)] != values[at(position - 1)]
    total = below[size - 1] if len(below) and size else float(size)
    ends[0], made, placed, start = 0, 1, 0.0, 0
    for end in range(1, size + 1):
        if end < size and values[at(end)] == values[at(end - 1)]:
            continue
        distinct -= 1
        reached = below[at(end - 1)] if len(below) else float(end)
        before = (
            placed
            if start == ends[made - 1]
            else below[at(start - 1)]
            if len(below)
            else float(start)
        )
        spare = len(ends) - made
        if before > placed and spare > 1 and (reached - before) * spare >= total - placed:
            ends[made], made, placed, spare = start, made + 1, before, spare - 1  # a bin of its own
        full = (reached - placed) * spare >= total - placed
        if end == size or (spare > 1 and (full or distinct < spare)):
            ends[made], made, placed = end, made + 1, reached
        start = end
    return made


@kernel
def _find_bins(column: Floats, highs: Floats, missing: int, codes: Array) -> None:
    """A binary search with no branches, in `highs` padded to a power of two. Codes start at 0."""
    for first in range(0, len(column), _LANES):
        values, found = column[first : first + _LANES], codes[first : first + _LANES]
        step = len(highs) >> 1
        while step:
            for row in range(len(values)):
                code = signed(found[at(row)])
                found[at(row)] = code + step * (highs[at(code + step - 1)] < values[at(row)])
            step >>= 1
        for row in range(len(values)):
            found[at(row)] = found[at(row)] if values[at(row)] == values[at(row)] else missing
