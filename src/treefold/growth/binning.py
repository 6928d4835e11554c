"""Cutting each numeric feature into bins of about equal weight."""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._native.kernel import at, inline, kernel, signed
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label
from treefold.growth.batches import batches
from treefold.growth.routing import Cells
from treefold.growth.search import category_codes, plain_cells

_MARKS = 4096  # in the grid that narrows the search for a bin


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
            _code(data.x[feature], high, codes[feature])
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


def _code(column: Floats, highs: Floats, codes: Array) -> None:
    """Each value's bin. A grid over the bins' range leaves few of them to search among."""
    finite, marks = highs[np.isfinite(highs)], min(_MARKS, len(column))
    with np.errstate(all="ignore"):
        least, scale = (finite[0], marks / (finite[-1] - finite[0])) if len(finite) else (0.0, 0.0)
    grid = (float(least), float(scale)) if 0 < scale < np.inf else (0.0, 1.0)
    _find_bins(column, highs, *grid, np.zeros(marks + 2, np.int64), codes)


@inline
def _mark(value: float, least: float, scale: float, before: Ints) -> int:
    return signed(min(max((value - least) * scale, 0.0), len(before) - 2))


@kernel
def _find_bins(
    column: Floats, highs: Floats, least: float, scale: float, before: Ints, codes: Array
) -> None:
    for high in highs:
        before[_mark(high, least, scale, before) + 1] += 1
    for mark in range(1, len(before)):
        before[mark] += before[mark - 1]
    for row in range(len(column)):
        value, low, high = column[at(row)], len(highs), len(highs)
        if value == value:
            mark = _mark(value, least, scale, before)
            low, high = before[at(mark)], before[at(mark + 1)]
        while low < high:
            middle = (low + high) >> 1
            low, high = (middle + 1, high) if highs[at(middle)] < value else (low, middle)
        codes[at(row)] = low
