"""Copying a table's columns into the narrowest types that give back every bit of them."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Bools, Ints
from treefold.data.matrices import Dense
from treefold.data.stored import DOUBLE, KINDS, OCTET, SHORT, SINGLE

LARGE = 2**20  # cells; in fewer, the search would cost more time than the memory is worth
_PIECE = 2**15  # cells: a piece and its transpose both stay in the cache
_MARKERS = {SHORT: -(2**15), OCTET: 255}  # for a missing value


class _Part(NamedTuple):
    """Some columns of a (row, column) array, and the features that they become."""

    table: Array
    columns: Ints
    features: Ints
    kinds: Ints
    has_gaps: Bools


def narrowed(parts: Iterable[tuple[Array, Sequence[int], Sequence[int]]], count: int) -> Dense:
    """A matrix of `count` features, from (table, its columns, their features)."""
    found = [_examined(table, np.array(at), np.array(to), count) for table, at, to in parts]
    kinds, absent, rows = np.empty(count, np.intp), np.full(count, np.nan), len(found[0].table)
    for part in found:
        kinds[part.features] = part.kinds
        for kind, marker in _MARKERS.items():
            absent[part.features[part.has_gaps & (part.kinds == kind)]] = marker
    places, blocks = np.empty(count, np.intp), []
    for kind, dtype in enumerate(KINDS):
        places[kinds == kind] = np.arange(size := np.count_nonzero(kinds == kind))
        blocks.append(np.empty((size, rows), dtype))
    while found:  # each is let go once it is copied
        part = found.pop()
        for kind in set(part.kinds.tolist()):
            own = part.kinds == kind
            into = _as_index(places[part.features[own]])
            for run, piece in _pieces(part.table, part.columns[own]):
                blocks[kind][into, run] = _marked(piece, kind, part.has_gaps[own].any()).T
    return Dense(blocks, kinds, places, absent)


def _examined(table: Array, columns: Ints, features: Ints, count: int) -> _Part:
    """Most columns that a kind cannot hold show it in their first rows."""
    kinds, has_gaps = np.full(len(columns), DOUBLE), np.zeros(len(columns), bool)
    for kind in (OCTET, SHORT, SINGLE) if len(table) * count >= LARGE else ():
        left = np.flatnonzero(kinds == DOUBLE)
        for rows in (table[:64], table):
            left = left[_holds(kind, rows, columns, left, has_gaps)]
        kinds[left] = kind
    if len(columns) == 1 and kinds[0] != DOUBLE and table.dtype.itemsize > 4:  # a column's own copy
        table, columns = table[:, columns].astype(np.float32), 0 * columns
    return _Part(table, columns, features, kinds, has_gaps)


def _holds(kind: int, table: Array, columns: Ints, tried: Ints, has_gaps: Bools) -> Bools:
    """Which of the columns tried come back whole from this kind. Their gaps are noted."""
    holds, has_marker = np.ones(len(tried), bool), np.zeros(len(tried), bool)
    if np.can_cast(table.dtype, KINDS[kind]) or not len(tried):
        return holds
    for _, piece in _pieces(table, columns[tried]):
        with np.errstate(all="ignore"):
            back, missing = piece.astype(KINDS[kind]), piece != piece
        holds &= ((back == piece) & (np.signbit(back) == np.signbit(piece)) | missing).all(axis=0)
        if kind in _MARKERS and piece.dtype.kind == "f":
            has_gaps[tried] |= missing.any(axis=0)
            has_marker |= (piece == _MARKERS[kind]).any(axis=0)
    return holds & ~(has_marker & has_gaps[tried])


def _marked(piece: Array, kind: int, has_gaps: bool | np.bool_) -> Array:
    return (
        np.where(piece == piece, piece, _MARKERS[kind]) if has_gaps and kind in _MARKERS else piece
    )


def _pieces(table: Array, columns: Ints) -> Iterator[tuple[slice, Array]]:
    step, index = max(128, _PIECE // len(columns)), _as_index(columns)
    for start in range(0, len(table), step):
        yield slice(start, start + step), table[start : start + step, index]


def _as_index(places: Ints) -> slice | Ints:
    is_run = len(places) == 1 or (np.diff(places) == 1).all()
    return slice(places[0], places[-1] + 1) if is_run else places
