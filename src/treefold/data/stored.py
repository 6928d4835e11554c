"""A data set's cells as kernels read them."""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import inline, signed

KINDS = (np.float64, np.float32, np.int16, np.uint8)
DOUBLE, SINGLE, SHORT, OCTET, SPARSE = range(5)

PLACE = np.dtype(
    [
        ("kind", "i8"),
        ("start", "i8"),  # of the feature's cells, in the array of its kind
        ("end", "i8"),  # of a sparse feature's, which are doubles
        ("absent", "f8"),  # the integer that stands for a missing value, or NaN
    ],
    align=True,
)


class Stored(NamedTuple):
    """The columns of each kind, end to end."""

    places: Array  # a PLACE for each feature
    size: int  # how many rows there are
    rows: Ints  # of each sparse cell, ascending within a feature
    doubles: Floats
    singles: Array
    shorts: Array
    octets: Array


@inline
def cell_at(x: Stored, feature: int, row: int) -> float:
    place = x.places[feature]
    kind, index = place["kind"], place["start"] + signed(row)
    if kind == DOUBLE:
        return float(x.doubles[index])
    if kind == SINGLE:
        return float(np.float64(x.singles[index]))
    if kind == SPARSE:
        index = first_from(x.rows, place["start"], place["end"], signed(row))
        return float(x.doubles[index]) if index < place["end"] and x.rows[index] == row else 0.0
    value = float(x.shorts[index]) if kind == SHORT else float(x.octets[index])
    return np.nan if value == place["absent"] else value


@inline
def first_from(ascending: Array, low: int, high: int, wanted: float) -> int:
    """The first place from `low` to `high` that holds at least `wanted`, or else `high`."""
    while low < high:
        middle = (low + high) >> 1
        low, high = (middle + 1, high) if ascending[middle] < wanted else (low, middle)
    return low
