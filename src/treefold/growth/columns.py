"""The features as the search holds them, worked out once for a fit.

Most are *coded*: each row has the number of its category, its bin or its rank among the distinct
values, in one, two or four bytes. A missing value's code is the feature's *width*.

A lone tree holds a feature of many values as a *sorted list* instead, which it keeps sorted from
level to level. An item of a list is an entry's position with two flags on top:

    values   1    1    2    5    ?            ?
    items    7|F  3    0|F  4|F  2|F|ABSENT   6|ABSENT       F: FRESH, unlike the value before
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets, read_only
from treefold._native.kernel import inline, kernel, signed
from treefold._native.vectors import word_at
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Places, Value
from treefold.data.stored import Stored
from treefold.growth.edges import Edges, edges_in

FRESH, ABSENT, INDEX = 1 << 31, 1 << 30, (1 << 30) - 1
UNTIED = 1
"""A list ends with a spare FRESH item, which has this too if every row has a value of its own."""
NO_LISTS: Ints = np.zeros((0, 0), np.uint32)

COLUMN = np.dtype(
    [
        ("start", "i8"),  # of its codes, in bytes; -1 if it has none
        ("shift", "i8"),  # a code takes 1 << shift bytes
        ("width", "i8"),
        ("first", "i8"),  # of its codes in `low` and `high`
        ("list", "i8"),  # which sorted list is its own; -1 if none is
        ("categorical", "i8"),
        ("measured", "i8"),  # 1 if its values are numbers that `min_gap` and a hook may judge
    ],
    align=True,
)

_PIECE = 50_000  # cells that a thread sorts at a time
_MOST_CODED = 256  # distinct values, where a sorted list may be kept instead


class Columns(NamedTuple):
    """`low` and `high` hold the least and greatest training value of each numeric code."""

    x: Stored
    info: Array  # a COLUMN for each feature
    codes: Ints  # bytes
    low: Floats
    high: Floats


class _Ranked(NamedTuple):
    """Some numeric features, each coded or listed."""

    widths: Ints  # -1 for one that is listed
    low: list[Floats]
    high: list[Floats]


@inline
def code_at(codes: Ints, start: int, shift: int, row: int) -> int:
    return word_at(codes, start + (signed(row) << shift)) & ((1 << (8 << shift)) - 1)


def columns_of(
    data: Dataset[Value], threads: Threads, *, bins: int | Edges | None, ranked: bool, listed: bool
) -> tuple[Columns, Ints]:
    """The columns, and the root's sorted lists. Numbers that are not `ranked` are left raw."""
    features, x = data.schema.features, data.matrix
    edges = edges_in(bins, data.schema) if isinstance(bins, Edges) else {}
    bins = len(data) if isinstance(bins, Edges) else bins
    info = np.zeros(len(features), COLUMN)
    info["categorical"] = [type(column) is Categorical for column in features]
    info["measured"] = [type(column) not in (Categorical, Places) for column in features]
    info["start"] = info["list"] = -1
    categorical = info["categorical"].nonzero()[0]
    numeric = (info["categorical"] == 0).nonzero()[0] if ranked else categorical[:0]
    step = max(_PIECE // len(data), 1)
    lists = np.empty((len(numeric) if listed else 0, len(data) + 1), np.uint32)
    info["width"][categorical] = [len(c.values) for c in features if type(c) is Categorical]
    widest = np.append(np.full(len(numeric), bins or len(data)), info["width"][categorical])
    starts = offsets(len(data) << _shifts(widest))
    packed = np.empty(starts[-1] + 3, np.uint8)  # pages that are never written cost nothing
    room = np.split(packed, starts[1:])
    pieces = [slice(first, first + step) for first in range(0, len(numeric), step)]
    parts = threads.map(
        lambda own: _ranked(data, numeric[own], bins, edges, lists[own], room[own]), pieces
    )
    info["width"][numeric] = np.concatenate([numeric[:0], *(part.widths for part in parts)])
    in_lists, in_codes = numeric[info["width"][numeric] < 0], numeric[info["width"][numeric] >= 0]
    info["list"][in_lists], info["width"][in_lists] = np.arange(len(in_lists)), 0
    info["first"][in_codes] = offsets(info["width"][in_codes])[:-1]

    for feature, own in zip(categorical, room[len(numeric) :], strict=False):
        width = int(info["width"][feature])
        own.view(np.min_scalar_type(width))[:] = np.fmin(x[feature], width)
    info["start"][np.append(numeric, categorical)], info["shift"] = (
        starts[:-1],
        _shifts(info["width"]),
    )
    info["start"][in_lists] = -1
    low = np.concatenate([[], *(own for part in parts for own in part.low)])
    high = np.concatenate([[], *(own for part in parts for own in part.high)]) if bins else low
    if len(in_lists) < len(lists):
        lists = lists[info["list"][numeric] >= 0]
    return Columns(x.stored, info, packed, low, high), lists if lists.size else NO_LISTS


def _shifts(widths: Ints) -> Ints:
    return (widths >= 2**8).astype(np.int64) + (widths >= 2**16)


def packed_codes(codes: Sequence[Array]) -> tuple[Ints, Ints, Ints]:
    """Their bytes end to end, with room to read four at the last; and their starts and shifts."""
    packed = np.concatenate([*(own.view(np.uint8) for own in codes), np.zeros(3, np.uint8)])
    starts = offsets(np.array([own.nbytes for own in codes], np.int64))[:-1]
    return packed, starts, np.array([own.itemsize // 2 for own in codes], np.int64)


def codes_of(columns: Columns, feature: int) -> Array:
    """One coded feature's codes."""
    start, shift = (int(columns.info[feature][name]) for name in ("start", "shift"))
    return columns.codes[start : start + (columns.x.size << shift)].view(f"u{1 << shift}")


def _ranked(
    data: Dataset[Value], features: Ints, bins: int | None, edges: Mapping[int, Floats],
    kept: Ints, room: Sequence[Array],
) -> _Ranked:  # fmt: skip
    """`room` is for their codes, and `kept` for their sorted lists; it is empty if none may be."""
    values = read_only(np.ascontiguousarray(data.matrix.floats(features)))
    lists = kept if kept.size else np.empty((len(features), len(data) + 1), np.uint32)
    widths = np.empty(len(features), np.int64)
    weights = data.weights if bins and np.ptp(data.weights) else data.weights[:0]
    told_apart = _in_bins(values, features, edges) if edges else values
    flag_values(told_apart, ascending(values), weights, bins or len(data), lists, widths)
    if kept.size:
        widths[widths > _MOST_CODED] = -1
    found = _Ranked(widths, [], [])
    for index in (widths >= 0).nonzero()[0].tolist():
        width = int(widths[index])
        codes, low = np.empty(len(data), np.uint32), np.empty(width + 1)
        high = np.empty(width + 1) if bins else low
        encode_values(values[index], lists[index], codes, low, high)
        room[index].view(np.min_scalar_type(width))[: len(data)] = codes
        found.low.append(low[:-1])
        found.high.append(high[:-1])
    return found


def _in_bins(values: Floats, features: Ints, edges: Mapping[int, Floats]) -> Floats:
    """The values, or where there are edges, the numbers of their bins."""
    numbers = values.copy()
    for own, feature in zip(numbers, features.tolist(), strict=True):
        if feature in edges:
            np.copyto(own, edges[feature].searchsorted(own), where=~np.isnan(own))
    return read_only(numbers)


def ascending(values: Floats) -> Ints:
    """Each feature's rows in order, the missing last. Ties and NaN would slow NumPy's argsort.

    Whole numbers and float32s end in zero bits, which have room for the row. They are sorted as
    integers, whose order is that of the floats' magnitudes.
    """
    mask, absent = (1 << values.shape[1].bit_length()) - 1, np.isnan(values)
    has_room = np.bitwise_or.reduce(values.view(np.int64), axis=1) & mask == 0
    if not (has_room.any() or absent.any()):
        return values.argsort(axis=1)
    order = np.abs(values).view(np.int64)
    for own, column, missing, fits in zip(order, values, absent, has_room, strict=True):
        if fits:
            own *= 1 - 2 * (column < 0).view(np.int8)
            own += np.arange(len(own), dtype=np.uint32)
            own.sort()
            own &= mask
        else:
            known = (~missing).nonzero()[0]
            np.concatenate([known[column[known].argsort()], missing.nonzero()[0]], out=own)
    return order


@kernel
def flag_values(
    values: Floats, order: Ints, weights: Floats, most: int, lists: Ints, widths: Ints
) -> None:
    """Make each feature's sorted list, with at most `most` groups of known values."""
    for feature in range(len(values)):
        column, items = values[feature], lists[feature]
        previous, distinct, known = np.nan, 0, 0
        for position in range(len(column)):
            row = order[feature, position]
            value = column[row]
            present = value == value
            fresh = (value != previous) & (present | (position == known))
            items[position] = row | FRESH * fresh | ABSENT * (not present)
            previous, distinct, known = value, distinct + (fresh & present), known + present
        items[len(column)] = FRESH | UNTIED * (distinct == len(column))
        widths[feature] = (
            distinct if distinct <= most else _close_bins(items, known, distinct, weights, most)
        )


@inline
def _close_bins(items: Ints, known: int, distinct: int, weights: Floats, most: int) -> int:
    """Leave FRESH only on the first item of each bin, and return how many there are.

    A bin closes once it has its share of the weight still unplaced, so that a very common value
    costs one bin only. `weights` is empty if they are equal.
    """
    total = 0.0 if len(weights) else float(known)
    for position in range(known if len(weights) else 0):
        total += weights[items[position] & INDEX]
    spare, start, placed, before, reached = most, 0, 0.0, 0.0, 0.0
    for end in range(1, known + 1):
        reached += weights[items[end - 1] & INDEX] if len(weights) else 1.0
        if not items[end] & FRESH:
            continue
        distinct -= 1
        if before > placed and spare > 1 and (reached - before) * spare >= total - placed:
            items[start] |= FRESH  # this value deserves a bin of its own
            placed, spare = before, spare - 1
        full = (reached - placed) * spare >= total - placed
        if end == known or (spare > 1 and (full or distinct < spare)):
            placed, spare = reached, spare - 1
        else:
            items[end] &= INDEX
        start, before = end, reached
    return most - spare


@kernel
def encode_values(column: Floats, items: Ints, codes: Ints, low: Floats, high: Floats) -> None:
    """Number the groups of a sorted list."""
    code = -1
    for position in range(len(column)):
        item = signed(items[position])
        code += item >> 31
        codes[item & INDEX] = code
        if item & FRESH:
            low[code] = column[item & INDEX]
        if items[position + 1] & FRESH:
            high[code] = column[item & INDEX]
