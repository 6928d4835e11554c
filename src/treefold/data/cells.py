"""One column of any table, in one of three forms that the rest of the package can work on."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from types import NoneType
from typing import Any, TypeAlias, TypeVar, assert_never

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints
from treefold.data.advice import Origin
from treefold.data.dataset import label_array
from treefold.data.matching import EXACT_INTEGERS, Misfit
from treefold.data.values import Instant, Plain, plain, seconds

T = TypeVar("T")
R = TypeVar("R")


@attrs.frozen(eq=False)
class Numbers:
    """Integers, or floats with NaN for missing. The array may be the user's own."""

    values: Array


@attrs.frozen(eq=False)
class Times:
    """POSIX seconds, with NaN for missing."""

    values: Floats


@attrs.frozen(eq=False)
class Coded:
    """Each row's position in `values`, or -1 for missing. Work is done per value, not per row.

    Values may repeat or go unused. `declared` says that the user chose them and their order, and
    `ordered` that they run from least to greatest.
    """

    codes: Ints
    values: Sequence[Plain]
    declared: bool = False
    ordered: bool = False

    def counts(self) -> Ints:
        """How many rows have each value."""
        return np.bincount(self.codes.astype(np.intp) + 1, minlength=len(self.values) + 1)[1:]

    def first_row(self, code: int) -> int:
        return int(np.argmax(self.codes == code))

    def spread(self, per_value: Sequence[object], missing: object, dtype: type) -> Array:
        """One item per value turned into one per row."""
        per_row: Array = np.array([*per_value, missing], dtype).take(self.codes)
        return per_row


Cells: TypeAlias = Numbers | Times | Coded


def row_count(cells: Cells) -> int:
    return len(cells.codes if isinstance(cells, Coded) else cells.values)


def magnitude(numbers: Array) -> float:
    """The largest absolute value, NaN aside. `abs` would overflow on the least integer."""
    low, high = (end.reduce(numbers, axis=None, initial=0).item() for end in (np.fmin, np.fmax))
    largest: float = max(-low, high)
    return largest


def may_be_rounded(numbers: Array) -> bool:
    """Whether these are floats large enough to have lost digits, had they been integers."""
    return numbers.dtype.kind == "f" and magnitude(numbers) >= EXACT_INTEGERS


def has_huge_integers(numbers: Array) -> bool:
    """Whether these are integers that could lose digits as floats."""
    return numbers.dtype.kind != "f" and magnitude(numbers) > EXACT_INTEGERS


def is_missing(cells: Cells) -> Bools:
    missing: Bools = cells.codes < 0 if isinstance(cells, Coded) else np.isnan(cells.values)
    return missing


def raw_values(cells: Cells) -> Array:
    """A copy of a column as it was given, with times as POSIX seconds."""
    if not isinstance(cells, Coded):
        return cells.values.copy()
    values = [value.seconds if isinstance(value, Instant) else value for value in cells.values]
    if not is_missing(cells).any():
        return label_array(values).take(cells.codes)
    if str not in map(type, values):
        with suppress(OverflowError):
            return cells.spread(values, np.nan, np.float64)
    return cells.spread(values, None, object)


def each_value(
    convert: Callable[[T], R], codes: Ints, values: Iterable[T], origin: Origin
) -> list[R | None]:
    """Convert each value. One that misfits is an error at its first row, or None if unused."""
    results: list[R | None] = []
    used: set[int] | None = None
    for code, value in enumerate(values):
        try:
            results.append(convert(value))
        except Misfit as misfit:
            used = used or set(np.unique(codes).tolist())
            if code in used:
                raise origin.fault(int(np.argmax(codes == code)), value, str(misfit)) from None
            results.append(None)
    return results


def coded(codes: Ints, values: Sequence[Plain | None], *, declared: bool = False) -> Coded:
    """Coded cells from values among which None is missing."""
    present = [value for value in values if value is not None]
    if len(present) < len(values):
        kept = np.array([value is not None for value in values] + [False])
        codes = np.where(kept, kept.cumsum() - 1, -1).take(codes)
    return Coded(codes, present, declared)


def factorised(values: Sequence[T]) -> tuple[Ints, list[T]]:
    """Each value's code, and the distinct values in order of appearance. The loops are in C."""
    distinct = list(dict.fromkeys(values))
    code_of = dict(zip(distinct, range(len(distinct)), strict=True))
    return np.fromiter(map(code_of.__getitem__, values), np.int32, len(values)), distinct


def as_coded(cells: Cells) -> Coded:
    match cells:
        case Coded():
            return cells
        case Numbers(values) | Times(values):
            distinct, codes = _distinct(values)
            labels = [plain(value) for value in distinct.tolist()]
            if isinstance(cells, Times):
                labels = [Instant(time) if isinstance(time, float) else None for time in labels]
            return coded(codes, labels)
        case _:
            assert_never(cells)


def _distinct(numbers: Array) -> tuple[Array, Ints]:
    """`np.unique` with its inverse; the small integers of most targets need no sort."""
    if numbers.dtype.kind == "i" and len(numbers) and 0 <= numbers.min() <= numbers.max() < 2**16:
        present = np.bincount(numbers) > 0
        return np.flatnonzero(present), (present.cumsum(dtype=np.int32) - 1).take(numbers)
    return np.unique(numbers, return_inverse=True)


def from_array(array: Array, origin: Origin) -> Cells:
    """The cells of a one-dimensional NumPy array."""
    if isinstance(array, np.ma.MaskedArray):
        return from_objects(list(array), origin)
    match array.dtype.kind:
        case "f" | "i" | "u":
            return Numbers(array)
        case "b":
            return Coded(array.astype(np.int32), [False, True])
        case "M":
            return Times(seconds(array))
        case "m":
            return Numbers(seconds(array))
    return from_objects(array.tolist(), origin)


def from_objects(values: Sequence[Any], origin: Origin) -> Cells:
    """The cells of a list of Python objects."""
    kinds = set(map(type, values))
    if kinds <= {int, float, np.float64, NoneType}:
        with suppress(OverflowError):
            numbers: Array = np.array(values, np.int64 if kinds == {int} else np.float64)
            if int not in kinds or not may_be_rounded(numbers):
                return Numbers(numbers)
    if len(kinds - {str, NoneType}) <= 1:
        with suppress(TypeError):  # an unhashable cell is reported below, with its row
            codes, distinct = factorised(values)
            return coded(codes, each_value(plain, codes, distinct, origin))
    # Across types, equal values are not the same: 1.0 makes a regression where 1 would not.
    rows = np.arange(len(values))
    return coded(rows, each_value(plain, rows, values, origin))
