"""A data set's (feature, row) cells, each column in the type that it needs, or sparse."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Mapping
from copy import copy
from functools import cached_property
from typing import Any, Self, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints, frozen, read_only
from treefold._checks.limits import MAX_UNPACKED_BYTES
from treefold.data.stored import KINDS, OCTET, PLACE, SPARSE, Stored
from treefold.errors import DataError


class Matrix(ABC):
    """Whatever is held, `matrix[feature]` is that column as floats, with NaN for missing."""

    @property
    @abstractmethod
    def shape(self) -> tuple[int, int]:
        """(features, rows)."""

    @property
    @abstractmethod
    def nbytes(self) -> int: ...

    @property
    @abstractmethod
    def stored(self) -> Stored:
        """As kernels read it."""

    @abstractmethod
    def floats(self, features: Ints, rows: slice | Ints = slice(None)) -> Floats:
        """Some (feature, row) cells, which may be a read-only view."""

    @abstractmethod
    def take(self, rows: Ints) -> Self: ...

    @abstractmethod
    def gaps(self) -> Ints:
        """How many values each feature is missing."""

    @abstractmethod
    def replaced(self, columns: Mapping[int, Array]) -> Self:
        """With other values for some features."""

    @cached_property
    def dense(self) -> Floats:
        return read_only(np.ascontiguousarray(self.floats(np.arange(len(self)))))

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, feature: int | np.integer[Any]) -> Floats:
        column: Floats = self.floats(np.array([feature]))[0]
        return column

    def __iter__(self) -> Iterator[Floats]:
        return map(self.__getitem__, range(len(self)))

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Matrix) or self.shape != other.shape:
            return False
        return all(np.array_equal(a, b, equal_nan=True) for a, b in zip(self, other, strict=True))

    def __reduce__(self) -> tuple[object, ...]:
        own: Any = self
        return type(self), attrs.astuple(own, recurse=False)


def _frozen(blocks: Iterable[Array]) -> tuple[Array, ...]:
    return tuple(map(read_only, blocks))


@attrs.frozen(eq=False, slots=False)
class Dense(Matrix):
    """Blocks of columns, one for each of `KINDS`.

    Attributes:
        blocks: Each is (column, row).
        kinds: Each feature's block.
        places: Its place there.
        absent: The integer that stands for a missing value in it; NaN if none does.
    """

    blocks: tuple[Array, ...] = attrs.field(converter=_frozen)
    kinds: Ints = attrs.field(converter=frozen)
    places: Ints = attrs.field(converter=frozen)
    absent: Floats = attrs.field(converter=frozen)

    @classmethod
    def of(cls, x: object) -> Self:
        """Of floats, with no copy if they are laid out so already."""
        doubles = np.ascontiguousarray(x, np.float64)
        if doubles.ndim != 2:
            raise DataError(f"x has shape {doubles.shape}, not (feature, row). Use `dataset`.")
        count, rows = doubles.shape
        blocks: tuple[Array, ...] = doubles, *(np.empty((0, rows), kind) for kind in KINDS[1:])
        return cls(blocks, np.zeros(count, np.intp), np.arange(count), np.full(count, np.nan))

    @property
    def shape(self) -> tuple[int, int]:
        return len(self.kinds), self.blocks[0].shape[1]

    @property
    def nbytes(self) -> int:
        return sum(block.nbytes for block in self.blocks)

    @property
    def stored(self) -> Stored:
        places = np.zeros(len(self), PLACE)
        places["kind"], places["absent"] = self.kinds, self.absent
        places["start"] = self.places * self.shape[1]
        return Stored(places, self.shape[1], _NO_ROWS, *(own.reshape(-1) for own in self.blocks))

    def floats(self, features: Ints, rows: slice | Ints = slice(None)) -> Floats:
        kinds = self.kinds[features]
        if not kinds.any():
            return _part(self.blocks[0], self.places[features], rows)
        found = np.empty((len(features), self.blocks[0][:0, rows].shape[1]))
        for kind in np.unique(kinds).tolist():
            own = features[chosen := kinds == kind]
            found[chosen] = _part(self.blocks[kind], self.places[own], rows)
        for at in np.flatnonzero(~np.isnan(self.absent[features])).tolist():
            np.putmask(found[at], found[at] == self.absent[features[at]], np.nan)
        return found

    def take(self, rows: Ints) -> Self:
        return attrs.evolve(self, blocks=[block.take(rows, axis=1) for block in self.blocks])

    def gaps(self) -> Ints:
        if not self.kinds.any():
            return np.asarray(np.isnan(self.blocks[0]).sum(axis=1)[self.places])
        return np.array([np.count_nonzero(np.isnan(column)) for column in self])

    def replaced(self, columns: Mapping[int, Array]) -> Self:
        """Bytes, with 255 for missing, stay bytes. Blocks that gain no column are shared."""
        blocks, (kinds, places, absent) = list(self.blocks), map(np.copy, attrs.astuple(self)[1:])
        for kind, marker in ((0, np.nan), (OCTET, 255)):
            own = [at for at, new in columns.items() if (new.dtype == np.uint8) == (kind == OCTET)]
            if own:
                kinds[own], absent[own] = kind, marker
                places[own] = len(blocks[kind]) + np.arange(len(own))
                blocks[kind] = np.vstack([blocks[kind], *(columns[at] for at in own)])
        return type(self)(blocks, kinds, places, absent)


def _part(block: Array, places: Ints, rows: slice | Ints) -> Array:
    """A run of columns is not copied."""
    if len(places) and (len(places) == 1 or (np.diff(places) == 1).all()):
        run = block[places[0] : places[-1] + 1]
        return run[:, rows] if isinstance(rows, slice) else run.take(rows, axis=1)
    part: Array = block[places, rows] if isinstance(rows, slice) else block[places[:, None], rows]
    return part


@attrs.frozen(eq=False, slots=False)
class Sparse(Matrix):
    """A SciPy `csc_array` of floats, (row, feature), with its rows in order and no stored zero."""

    _array: Any

    def __attrs_post_init__(self) -> None:
        self._array.sort_indices()
        for name in ("data", "indices", "indptr"):
            setattr(self._array, name, read_only(getattr(self._array, name)))

    @property
    def array(self) -> Any:
        """A new SciPy object over the read-only cells, since one can be resized or assigned to."""
        return copy(self._array)

    @classmethod
    def of(cls, table: Any) -> Self:
        """A copy of any SciPy sparse matrix or array."""
        from scipy.sparse import csc_array

        if table.ndim != 2 or table.dtype.kind not in "biuf":
            raise DataError(
                f"The sparse table has shape {table.shape} and type {table.dtype}. Give real "
                "numbers, as (row, column)."
            )
        array = csc_array(table, copy=True)
        array.sum_duplicates()
        array.eliminate_zeros()
        return cls(array.astype(np.float64, copy=False))

    @property
    def shape(self) -> tuple[int, int]:
        return self._array.shape[1], self._array.shape[0]

    @property
    def nbytes(self) -> int:
        return sum(getattr(self.array, name).nbytes for name in ("data", "indices", "indptr"))

    @property
    def stored(self) -> Stored:
        places, starts = np.zeros(len(self), PLACE), self.array.indptr
        places["kind"], places["start"], places["end"] = SPARSE, starts[:-1], starts[1:]
        rows = read_only(self.array.indices.astype(np.int32, copy=False))
        unused = (read_only(np.zeros(0, kind)) for kind in KINDS[1:])
        return Stored(places, self.shape[1], rows, self.array.data, *unused)

    def floats(self, features: Ints, rows: slice | Ints = slice(None)) -> Floats:
        if len(features) == 1:  # SciPy's indexing is too slow for a loop over many columns
            array, column = self._array, np.zeros(self.shape[1])
            own = slice(*array.indptr[range(len(self))[features[0]] :][:2])
            column[array.indices[own]] = array.data[own]
            return column[None, rows]
        part = self.array[:, features]
        part = part if isinstance(rows, slice) and rows == slice(None) else part[rows]
        if (size := 8 * part.shape[0] * part.shape[1]) > MAX_UNPACKED_BYTES:
            raise DataError(
                f"This needs the sparse table as {size:,} bytes of dense cells, and the limit is "
                f"{MAX_UNPACKED_BYTES:,}. Give it fewer rows or columns at a time."
            )
        cells: Floats = part.toarray().T
        return cells

    def take(self, rows: Ints) -> Self:
        return type(self)(self.array[rows])

    def gaps(self) -> Ints:
        missing = np.flatnonzero(np.isnan(self.array.data))
        return np.bincount(self.array.indptr.searchsorted(missing, "right") - 1, None, len(self))

    def replaced(self, columns: Mapping[int, Array]) -> Self:
        from scipy.sparse import csc_array, hstack

        places = np.arange(len(self))
        places[list(columns)] = len(self) + np.arange(len(columns))
        added = (csc_array(np.asarray(own, np.float64)[:, None]) for own in columns.values())
        return type(self)(hstack([self.array, *added], "csc")[:, places])

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Sparse) or self.shape != other.shape:
            return super().__eq__(other)
        pairs = (
            (getattr(a.array, n) for a in (self, other)) for n in ("indptr", "indices", "data")
        )
        return all(np.array_equal(ours, theirs, equal_nan=True) for ours, theirs in pairs)


_NO_ROWS: Ints = read_only(np.zeros(0, np.int32))


Held: TypeAlias = Floats | Matrix
"""(feature, row) cells in any form."""


def as_matrix(x: object) -> Matrix:
    return x if isinstance(x, Matrix) else Dense.of(x)


def as_table(matrix: Matrix) -> Any:
    """(row, feature), as scikit-learn takes it."""
    return matrix.array if isinstance(matrix, Sparse) else matrix.floats(np.arange(len(matrix))).T


def only(matrix: Matrix, kept: Bools) -> Matrix:
    """With nothing to split on in the other features."""
    if isinstance(matrix, Sparse):
        array = matrix.array.copy()
        array.data[~kept.repeat(np.diff(array.indptr))] = 0.0
        return Sparse.of(array)
    nothing = np.full(matrix.shape[1], 255, np.uint8)
    return matrix.replaced(dict.fromkeys(np.flatnonzero(~kept).tolist(), nothing))
