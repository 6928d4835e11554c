"""New rows in the terms of a schema that training fixed."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from typing import Any, Protocol, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.advice import Origin, listed, shown
from treefold.data.cells import Cells, Coded, Numbers, Times, as_coded, each_value, magnitude
from treefold.data.dataset import Dataset
from treefold.data.doubts import warn_of_column, warn_of_value
from treefold.data.matching import EXACT_INTEGERS, Misfit, is_posix, spells_date, time_doubt
from treefold.data.matrices import Matrix, Sparse
from treefold.data.schema import Categorical, Column, L, Label, Numeric, Schema, Time, Value
from treefold.data.sources import Source, column_cells, source_of
from treefold.data.values import Instant, Plain, fitted, plain
from treefold.data.values import Unseen as Unseen
from treefold.errors import DataError, StrategyError

_FLOAT64 = np.float64
_EXACT = frozenset({str, int, bool})
_EARLY, _LATE = 1e8, 1e11  # seconds between these are unlike both 20240601 and 202406010930


class Frame(Protocol):
    """A data frame or array of any library."""

    @property
    def shape(self) -> tuple[int, ...]: ...


Table: TypeAlias = Frame | Mapping[str, object] | Iterable[object] | Dataset[Value]
"""A data frame, an array, a mapping of columns, rows as mappings or lists, or a `Dataset`."""

Row: TypeAlias = Mapping[str, object] | Sequence[object] | Frame
"""One row: values by column name, or in the order of the features."""


def encode(
    table: Table,
    schema: Schema[Value],
    *,
    needed: Collection[str] | None = None,
    unseen: Unseen = "missing",
) -> Floats:
    """A table as (feature, row) floats, like `Dataset.x`; possibly a view of the table itself.

    Only the `needed` columns are read, and only their part of the result has a meaning.
    """
    x = encode_as_held(table, schema, needed=needed, unseen=unseen)
    return x.floats(np.arange(len(x))) if isinstance(x, Matrix) else x


def encode_as_held(
    table: Table,
    schema: Schema[Value],
    *,
    needed: Collection[str] | None = None,
    unseen: Unseen = "missing",
) -> Floats | Matrix:
    """As `encode`, but a data set's own matrix stays as it is, and a sparse table sparse."""
    _require_policy(unseen)
    if isinstance(table, Dataset) and table.schema.features == schema.features:
        return table.matrix
    if isinstance(table, tuple | Iterator) and not hasattr(table, "__arrow_c_stream__"):
        table = list(table)  # such as a database's cursor
    if isinstance(table, list) and table and _is_record(table[0], schema):
        table = [row_by_name(row, schema) for row in table]
    source = source_of(table)
    if not source.labels and not source.rows:
        return np.empty((len(schema.features), 0))
    if source.bare:
        _require_width(len(source.labels), schema)
    wanted = {
        row: column
        for row, column in enumerate(schema.features)
        if needed is None or column.name in needed
    }
    in_order = source.bare or tuple(source.names) == schema.names
    is_numeric = set(map(type, wanted.values())) <= {Numeric}
    if source.matrix is not None and in_order and is_numeric:
        return source.matrix.astype(np.float64, copy=False).T
    if source.sparse is not None and is_numeric:
        if in_order:
            return source.sparse
        places = [
            _find(source, wanted[at]) if at in wanted else 0 for at in range(len(schema.names))
        ]
        return Sparse(source.sparse.array[:, places])
    x = np.empty((len(schema.features), source.rows))
    x[[row not in wanted for row in range(len(x))]] = np.nan
    for row, column in wanted.items():
        origin = Origin(column.name, source.place)
        cells = column_cells(source.fetch(row if in_order else _find(source, column)), origin)
        x[row] = encode_cells(cells, column, origin, unseen, warns=True)
    return x


def encode_cells(
    cells: Cells, column: Column, origin: Origin, unseen: Unseen, *, warns: bool = False
) -> Array:
    """One column's cells as numbers, POSIX seconds or category codes."""
    match column, cells:
        case (Numeric(), Numbers(values)) | (Time(), Times(values)):
            return values
        case Time(), Numbers(values) if _are_seconds(values):
            return values
        case Categorical(), Coded() if tuple(cells.values) == column.values:
            return np.append(np.arange(len(cells.values)), np.nan).take(cells.codes)

    def number(value: Plain) -> Label | None:
        label = fitted(column, value, unseen)
        if label is not None and isinstance(column, Categorical):
            return column.codes[label]
        return label

    distinct = as_coded(cells)
    numbers = np.array([*each_value(number, distinct.codes, distinct.values, origin), None], float)
    if warns:
        warn_of_column(column, distinct, numbers[:-1])
    return numbers.take(distinct.codes)


def _are_seconds(numbers: Array) -> bool:
    """Whether numbers can pass as POSIX seconds. A few may look like dates by chance."""
    low, high = (end.reduce(numbers, dtype=float, initial=1e9) for end in (np.fmin, np.fmax))
    if low > _EARLY and high < _LATE:
        return True
    finite = numbers[np.isfinite(numbers)]
    sample = finite[:: len(finite) // 200 + 1].tolist()
    doubts = sum(spells_date(number) or bool(time_doubt(number)) for number in sample)
    return is_posix(magnitude(finite)) and 2 * doubts <= len(sample)


def encode_row(
    row: Row,
    schema: Schema[Value],
    *,
    needed: Collection[str] | None = None,
    unseen: Unseen = "missing",
) -> dict[str, Label | None]:
    """The `needed` values of one row: floats, the schema's own categories, or None if missing."""
    return row_reader(schema, needed).read(row, unseen)


_Field: TypeAlias = tuple[Any, str, Column, bool]  # its key in a row, name, column, if numeric


@attrs.frozen(eq=False)
class RowReader:
    """`encode_row`, with all that does not depend on the row worked out once."""

    schema: Schema[Value]
    by_name: tuple[_Field, ...]
    by_position: tuple[_Field, ...]

    def read(self, row: Row, unseen: Unseen) -> dict[str, Label | None]:
        _require_policy(unseen)
        values: Any = row
        if type(row) is np.ndarray and row.ndim == 1 and row.dtype.char in "dfl":
            values = row.tolist()
        if type(values) is list or type(values) is tuple:
            _require_width(len(values), self.schema)
            fields = self.by_position
        else:
            values = row if type(row) is dict else self._as_dict(row)
            fields = self.by_name
        encoded: dict[str, Label | None] = {}
        for key, name, column, is_numeric in fields:
            try:
                value = values[key]
            except KeyError:
                values = {str(label): value for label, value in values.items()}
                if name not in values:
                    raise absent_column(name, "row", list(values)) from None
                value = values[name]
            if is_numeric and type(value) is float and value == value:  # not NaN
                encoded[name] = value
            elif is_numeric and type(value) is _FLOAT64 and value == value:
                encoded[name] = float(value)
            elif value is None:
                encoded[name] = None
            elif is_numeric and type(value) is int and abs(value) < EXACT_INTEGERS:
                encoded[name] = float(value)
            elif (
                type(column) is Categorical
                and (
                    type(value) in _EXACT or (type(value) is float and abs(value) < EXACT_INTEGERS)
                )
                and value in column.codes
            ):
                encoded[name] = column.values[column.codes[value]]
            elif type(value) is float and type(column) is Time and _EARLY < value < _LATE:
                encoded[name] = value
            else:
                try:
                    encoded[name] = _read_cell(column, value, unseen)
                except Misfit as misfit:
                    given = row[key] if type(row) is np.ndarray and key != name else value
                    raise DataError(f"Column {name!r} has {shown(given)}{misfit}") from None
        return encoded

    def _as_dict(self, row: Row) -> dict[str, object]:
        """A plain dict, which makes up no value for a key that it lacks."""
        values = row_by_name(row, self.schema)
        if all(name in values for name, *_ in self.by_name):
            return {name: values[name] for name, *_ in self.by_name}
        return dict(values)


def _read_cell(column: Column, cell: object, unseen: Unseen) -> Label | None:
    try:
        value = plain(cell)
    except Misfit:
        value = str(cell)  # a frame's category with no plain form, such as a tuple, goes by this
        if not isinstance(column, Categorical) or value not in column.codes:
            raise
    if value is None:
        return None
    read = fitted(column, value, unseen)
    if read is None or (type(column) is Time and type(value) is not Instant):
        warn_of_value(column, value, read)
    return read


def row_reader(schema: Schema[Value], needed: Collection[str] | None) -> RowReader:
    """A reader of the `needed` columns, or of all."""
    by_position = tuple(
        (position, column.name, column, isinstance(column, Numeric))
        for position, column in enumerate(schema.features)
        if needed is None or column.name in needed
    )
    return RowReader(schema, tuple((field[1], *field[1:]) for field in by_position), by_position)


def conform(
    data: Dataset[Value], schema: Schema[L], name: str = "data set", owner: str = "training"
) -> Dataset[L]:
    """The same rows in another schema's codes. Errors use `name`, and the schema's `owner`."""
    columns = target_columns(schema)
    try:
        x = encode_as_held(data, schema)
        is_plain = not (schema.outcomes or data.schema.outcomes)  # then any name will do
        cells = [outcome_cells(data, data.schema.target if is_plain else c.name) for c in columns]
        each = [
            encode_cells(own, column, Origin(column.name), "missing")
            for own, column in zip(cells, columns, strict=True)
        ]
    except DataError as error:
        raise DataError(f"The {name} does not match {owner}. {error}") from None
    for column, own, y in zip(columns, cells, each, strict=True):
        if isinstance(column, Categorical) and (is_new := np.isnan(y)).any():
            known = as_coded(own)
            new = [known.values[code] for code in np.unique(known.codes[is_new])]
            raise DataError(
                f"The {name} has the classes {listed(new)}, which {owner} lacks. Leave those rows "
                "out, train on some rows of every class, or make the training set with "
                f"categorical={{{column.name!r}: [{listed([*column.values, *new])}]}}."
            )
    y = np.column_stack(each) if schema.outcomes else each[0]
    return Dataset(schema, x, y, data.weights, data.extra, data.offset)


def target_columns(schema: Schema[Value]) -> Sequence[Numeric | Categorical]:
    """An estimator's outcomes, or the one plain target."""
    own = Categorical(schema.target, schema.classes) if schema.classes else Numeric(schema.target)
    return schema.outcomes or [own]


def outcome_cells(data: Dataset[Value], name: str) -> Cells:
    """A column of a data set that is no feature: one of its target's, or an extra one."""
    for column, y in zip(target_columns(data.schema), np.atleast_2d(data.y.T), strict=True):
        if column.name == name and isinstance(column, Categorical):
            return Coded(y.astype(np.int32, copy=False), column.values)
        if column.name == name:
            return Numbers(y)
    if name in data.extra:
        return column_cells(data.extra[name], Origin(name))
    raise DataError(
        f"The data set has no target or extra column {name!r}; its target is "
        f"{data.schema.target!r}. Read it with that target, or with extra=[{name!r}]."
    )


def row_by_name(row: Any, schema: Schema[Value]) -> Mapping[str, object]:
    """Any kind of row as a mapping from column names to its values, which are left as they are."""
    if hasattr(row, "toarray") and row.shape[:-1] in ((), (1,)):  # a sparse matrix's rows are 2-D
        row = row.toarray().ravel()
    if isinstance(row, Mapping) and not hasattr(row, "toarray"):
        return row
    if hasattr(row, "_asdict"):
        return dict(row._asdict())
    if _is_record(row, schema):
        return dict(row)
    if names := getattr(getattr(row, "dtype", None), "names", None):
        return dict(zip(names, row, strict=True))
    is_flat = getattr(row, "ndim", 1) == 1 and len(getattr(row, "shape", ())) <= 1
    if not isinstance(row, Iterable) or isinstance(row, str | bytes) or not is_flat:
        raise DataError(
            f"A {type(row).__name__} is not one row. Give a dict, a list of values or "
            "frame.iloc[0], or use predict for a table."
        )
    if hasattr(row, "items"):  # a pandas series, labelled by column
        return dict(row.items())
    values = list(row)
    _require_width(len(values), schema)
    return dict(zip(schema.names, values, strict=True))


def _is_record(row: Any, schema: Schema[Value]) -> bool:
    """Whether a row is a sequence that also names the features, as `sqlite3.Row` does."""
    is_keyed = isinstance(row, Sequence) and hasattr(row, "keys")
    return is_keyed and not set(schema.names).isdisjoint(row.keys())


def _find(source: Source, column: Column) -> int:
    position = source.find(column.name)
    if position is None:
        raise absent_column(column.name, "table", source.names)
    return position


def absent_column(name: str, holder: str, present: Sequence[str]) -> DataError:
    return DataError(
        f"The {holder} has no column {name!r}, which the model needs; it has "
        f"{listed(present) or 'none'}. Add the column, even if its values are missing, or rename "
        "the one that holds them."
    )


def _require_width(width: int, schema: Schema[Value]) -> None:
    if width != len(schema.features):
        raise DataError(
            f"The model has {len(schema.features):,} features ({listed(schema.names)}) but got "
            f"{width:,} values with no names. Give exactly those, in order, or name the columns."
        )


def _require_policy(unseen: object) -> None:
    if unseen not in ("missing", "error"):
        raise StrategyError(f"unseen must be 'missing' or 'error', not {unseen!r}.")
