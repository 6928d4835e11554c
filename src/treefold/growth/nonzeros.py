"""A sparse table as the search holds it: the codes of its cells, by feature and by row.

Codes are those that the dense table would have. A cell that shares its code with 0 is left out.
"""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, offsets, read_only
from treefold.data.matrices import Sparse
from treefold.growth.columns import COLUMN, FRESH, Columns, flag_values


class Nonzeros(NamedTuple):
    """Each cell is (code << 32 | row) or (feature << 32 | code)."""

    zero: Ints  # each feature's code for 0; -1 if every row has a cell
    by_feature: Ints  # in order of code, and then of row
    feature_starts: Ints
    by_row: Ints
    row_starts: Ints


def nonzeros_of(
    x: Sparse, weights: Floats, bins: int | None, ranked: bool
) -> tuple[Columns, Nonzeros]:
    """Even features that are not `ranked` get codes, but the scan is told that they have none."""
    count, size = x.shape
    rows, values, features = _ascending(x)
    starts = offsets(np.bincount(features, minlength=count))
    absent = np.isnan(values)
    fresh = np.append(True, (values[1:] != values[:-1]) | (features[1:] != features[:-1])) & ~absent
    distinct = np.add.reduceat(fresh, starts[:-1], dtype=np.int64)
    weights = weights if np.ptp(weights) else np.ones(size)
    whole = float(weights.sum())
    for feature in np.flatnonzero(distinct > bins).tolist() if bins and ranked else ():
        own = slice(starts[feature], starts[feature + 1])
        fresh[own] = _binned(values[own], rows[own], weights, whole, bins or size) & ~absent[own]

    info = np.zeros(count, COLUMN)
    info["start"], info["list"], info["measured"] = 0 if ranked else -1, -1, 1
    info["width"] = np.add.reduceat(fresh, starts[:-1], dtype=np.int64)
    info["first"] = offsets(info["width"])[:-1]
    codes = fresh.cumsum() - 1 - info["first"][features] + absent
    closes = ~absent & np.append(fresh[1:] | absent[1:], True)
    columns = Columns(x.stored, info, np.zeros(3, np.uint8), values[fresh], values[closes])

    zero = np.full(count, -1)
    zero[features[rows == size]] = codes[rows == size]
    kept = codes != zero[features]
    rows, features, codes = rows[kept], features[kept], codes[kept]
    starts = offsets(np.bincount(features, minlength=count))
    by_row = type(x.array)(
        (features.astype(np.int64) << 32 | codes, rows, starts), (size, count)
    ).tocsr()
    return columns, Nonzeros(
        zero, codes << 32 | rows, starts, by_row.data, by_row.indptr.astype(np.int64)
    )


def _ascending(x: Sparse) -> tuple[Ints, Floats, Ints]:
    """Each feature's cells in order, the missing last. One in a row past the end is its zeros."""
    (count, size), array = x.shape, x.array
    sizes = np.diff(array.indptr)
    ends = array.indptr[1:][sizes < size]
    rows, values = np.insert(array.indices, ends, size), np.insert(array.data, ends, 0.0)
    features = np.arange(count, dtype=np.int32).repeat(sizes + (sizes < size))
    keys, absent = np.empty(len(values), complex), np.isnan(values)  # sorted by one part, then both
    keys.real, keys.imag = features + 0.5 * absent, np.where(absent, 0.0, values)
    order = keys.argsort(kind="stable")
    return rows[order], values[order], features


def _binned(values: Floats, rows: Ints, weights: Floats, whole: float, bins: int) -> Bools:
    """Which of a feature's cells start a bin, as in the dense table."""
    is_zeros = rows == len(weights)
    own = weights.take(rows, mode="clip")
    own[is_zeros] = whole - own[~is_zeros].sum()
    items, order = np.empty((1, len(values) + 1), np.uint32), np.arange(len(values))[None]
    flag_values(read_only(values[None]), order, read_only(own), bins, items, np.empty(1, np.int64))
    return items[0, :-1] >= FRESH
