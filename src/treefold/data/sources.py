"""Every kind of table behind one interface: labelled columns that are read only when asked for."""

import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import cache, cached_property
from operator import itemgetter
from typing import Any

import attrs
import numpy as np
from toolz import concat

from treefold._basics.arrays import Array
from treefold._checks.limits import MAX_COLUMNS, MAX_ROWS
from treefold.data.advice import Origin, Place, listed, row_number, shown
from treefold.data.cells import Cells, Coded, Numbers, Times, from_array, from_objects
from treefold.data.dataset import Dataset
from treefold.data.frames import from_arrow, from_narwhals, from_pandas
from treefold.data.matrices import Sparse
from treefold.data.schema import Categorical, Column, Time, Value
from treefold.data.spread import OnWorkers, is_dask_frame
from treefold.errors import DataError


@attrs.frozen(eq=False)
class Source:
    """A table's columns.

    Attributes:
        labels: What the table calls its columns; their positions, if it is `bare`.
        rows: The number of rows.
        fetch: The column at a position, in any form that `column_cells` takes.
        bare: Whether the columns have no names.
        matrix: The whole table as (row, column) numbers, where it is stored that way.
        place: Words for where a row is.
        sparse: The whole table, where it is sparse.
    """

    labels: Sequence[object]
    rows: int
    fetch: Callable[[int], object]
    bare: bool = False
    matrix: Array | None = None
    place: Place = row_number
    sparse: Sparse | None = None

    def __attrs_post_init__(self) -> None:
        require_within_limits(self.rows, len(self.labels))

    @property
    def shape(self) -> tuple[int, int]:
        return self.rows, len(self.labels)

    @cached_property
    def names(self) -> list[str]:
        return [f"x{label}" if self.bare else str(label) for label in self.labels]

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {name: position for position, name in enumerate(self.names)}

    def origin(self, position: int) -> Origin:
        return Origin(self.names[position], self.place)

    def cells(self, position: int) -> Cells:
        return column_cells(self.fetch(position), self.origin(position))

    def find(self, name: str) -> int | None:
        """Where the one column of exactly this name is."""
        if len(self._positions) < len(self.names) and self.names.count(name) > 1:
            raise DataError(f"The table has two columns named {name!r}. Rename one of them.")
        return self._positions.get(name)

    def search(self, name: str) -> int | None:
        """Like `find`, but a name in another letter case will do if it fits only one column."""
        if (position := self.find(name)) is not None:
            return position
        wanted = name.strip().casefold()
        alike = [i for i, known in enumerate(self.names) if known.strip().casefold() == wanted]
        return alike[0] if len(alike) == 1 else None

    def position(self, key: object) -> int:
        """Where the column is that an option names. An integer is a label, or else a position."""
        width = len(self.labels)
        if isinstance(key, int | np.integer) and key not in self.labels:
            if -width <= key < width:
                return int(key) % width
            raise DataError(f"There is no column {key}: the table has {width}, counted from 0.")
        position = self.search(str(key)) if isinstance(key, str) else None
        if position is None and isinstance(key, int | float | tuple | np.generic):
            position = self.labels.index(key) if key in self.labels else None
        if position is None:
            raise DataError(f"There is no column {shown(key)}. Use one of {listed(self.names)}.")
        return position


def require_within_limits(rows: int, columns: int) -> None:
    for count, limit, kind in ((rows, MAX_ROWS, "rows"), (columns, MAX_COLUMNS, "columns")):
        if count > limit:
            raise DataError(f"The table has {count:,} {kind}; the limit is {limit:,}. Use fewer.")


def source_of(table: object) -> Source:
    """The columns of any table that treefold takes."""
    if isinstance(table, Source):
        return table
    if isinstance(table, np.ndarray):
        return _of_array(table)
    if isinstance(table, Dataset):
        return _of_dataset(table)
    if hasattr(table, "tocsc"):  # which may be a mapping too
        return _of_sparse(table)
    if isinstance(table, Mapping):
        return _of_columns(table)
    if _is_from(table, "pandas", "DataFrame"):
        return _of_pandas(table)
    if _is_from(table, "pyarrow", "Table", "RecordBatch"):
        return _of_arrow(table)
    if _is_sequence(table):
        return _of_rows(list(table))  # type: ignore[call-overload]
    return _of_other(table)


def column_cells(column: Any, origin: Origin) -> Cells:
    """The cells of a series, array or list."""
    if isinstance(column, Numbers | Times | Coded):
        return column
    if isinstance(column, np.ndarray):
        if column.ndim == 0 or column.shape[1:] not in ((), (1,)):
            raise DataError(
                f"Column {origin.name!r} has shape {column.shape}. Give one value for each row."
            )
        return from_array(column.reshape(len(column)), origin)
    if _is_sequence(column):
        return from_objects(column, origin)
    if _is_from(column, "pandas", "Series", "Index") or _is_from(
        column, "pandas.api.extensions", "ExtensionArray"
    ):
        return from_pandas(column, origin)
    if _is_from(column, "pyarrow", "Array", "ChunkedArray"):
        return from_arrow(column, origin)
    import narwhals.stable.v2 as nw

    series = nw.from_native(column, series_only=True, pass_through=True)
    if isinstance(series, nw.Series):
        return from_narwhals(series, origin)
    if hasattr(column, "__array__"):
        return column_cells(np.asarray(column), origin)
    raise _not_a_column(origin.name, column)


def _not_a_column(name: object, column: object) -> DataError:
    return DataError(
        f"Column {name!r} is {shown(column)}. Give a list, array or series with one value for "
        "each row; for a single row, give a list that holds it."
    )


def _is_sequence(value: object) -> bool:
    return isinstance(value, Sequence) and not isinstance(value, str | bytes)


def _is_from(value: object, library: str, *kinds: str) -> bool:
    """`isinstance`, without importing a library that the user has not."""
    module = sys.modules.get(library)
    return module is not None and isinstance(value, tuple(getattr(module, k) for k in kinds))


def _of_array(array: Array) -> Source:
    if (names := array.dtype.names) and array.ndim == 1:
        return Source(names, len(array), lambda position: array[names[position]])
    if array.shape == (0,):
        return _of_rows([])
    if array.ndim != 2:
        raise DataError(
            f"The array has shape {array.shape}, not (rows, columns). Reshape your data: "
            "array.reshape(-1, 1) for one column, array.reshape(1, -1) for one row."
        )
    is_masked = np.ma.is_masked(array)
    table = array if is_masked else np.asarray(array)
    matrix = table if table.dtype.kind in "fiu" and not is_masked else None
    return Source(range(table.shape[1]), len(table), lambda i: table[:, i], True, matrix)


def _of_sparse(table: Any) -> Source:
    """A column that is fetched keeps its type, which tells a target's classes from numbers."""
    x, own = Sparse.of(table), cache(table.tocsc)
    return Source(range(len(x)), x.shape[1], lambda i: own()[:, [i]].toarray(), True, sparse=x)


def _of_dataset(data: Dataset[Value]) -> Source:
    features, x = data.schema.features, data.matrix
    sparse = x if isinstance(x, Sparse) else None
    return Source(
        data.schema.names, len(data), lambda i: _decoded(features[i], x[i]), sparse=sparse
    )


def _decoded(column: Column, values: Array) -> Cells:
    if isinstance(column, Categorical):
        return Coded(np.nan_to_num(values, nan=-1).astype(np.int32), column.values)
    return Times(values) if isinstance(column, Time) else Numbers(values)


def _of_columns(table: Mapping[object, Any]) -> Source:
    labels, columns = list(table), list(table.values())
    lengths = [_length(label, column) for label, column in table.items()]
    for label, length in zip(labels, lengths, strict=True):
        if length != lengths[0]:
            raise DataError(
                f"Column {label!r} has {length:,} values but {labels[0]!r} has {lengths[0]:,}. "
                "Make them equally long, with None for a missing value."
            )
    return Source(labels, lengths[0] if lengths else 0, columns.__getitem__)


def _length(label: object, column: Any) -> int:
    if isinstance(column, str | bytes) or not hasattr(column, "__len__"):
        raise _not_a_column(label, column)
    return len(column)


def _of_pandas(frame: Any) -> Source:
    is_floats = set(frame.dtypes.tolist()) == {np.dtype(np.float64)}
    matrix = frame.to_numpy() if is_floats else None
    return Source(frame.columns.tolist(), len(frame), lambda i: frame.iloc[:, i], matrix=matrix)


def _of_arrow(table: Any) -> Source:
    return Source(table.column_names, table.num_rows, table.column)


def _of_rows(rows: list[Any]) -> Source:
    kinds = set(map(type, rows))
    if rows and all(issubclass(kind, Mapping) for kind in kinds):
        keys = list(dict.fromkeys(concat(rows)))
        return Source(keys, len(rows), lambda i: [row.get(keys[i]) for row in rows])
    if not kinds <= {list, tuple} or len(set(map(len, rows))) > 1:
        _require_even_rows(rows)
    fields = getattr(rows[0], "_fields", None) if rows else None
    labels = fields or range(len(rows[0]) if rows else 0)
    return Source(labels, len(rows), lambda i: list(map(itemgetter(i), rows)), bare=not fields)


def _require_even_rows(rows: list[Any]) -> None:
    for number, row in enumerate(rows):
        if not (_is_sequence(row) or (isinstance(row, np.ndarray) and row.ndim == 1)):
            raise DataError(
                f"Row {number} is {shown(row)}. Give every row as a list, or every row as a "
                "dict; for a single row, give a list that holds it."
            )
        if len(row) != len(rows[0]):
            raise DataError(
                f"Row {number} has {len(row):,} values but row 0 has {len(rows[0]):,}. "
                "Make them equally long, with None for a missing value."
            )


def _of_other(table: Any) -> Source:
    if is_dask_frame(table):
        raise DataError(OnWorkers.lack)
    import narwhals.stable.v2 as nw

    frame = nw.from_native(table, pass_through=True)
    if isinstance(frame, nw.DataFrame):
        names = frame.columns
        return Source(names, len(frame), lambda position: frame.get_column(names[position]))
    if hasattr(table, "__arrow_c_stream__") and not hasattr(table, "__array__"):
        import pyarrow as pa

        return _of_arrow(pa.table(table))
    if isinstance(frame, nw.LazyFrame):
        raise DataError("The table is a lazy frame. Collect it first, for example with collect().")
    if hasattr(table, "__array__"):
        return _of_array(np.asarray(table))
    if isinstance(table, Iterable) and not isinstance(table, str | bytes):
        return _of_rows(list(table))
    raise DataError(
        f"{shown(table)} is not a table. Give a data frame, an array, a dict of columns or a "
        "list of rows; for a file, use read_csv."
    )
