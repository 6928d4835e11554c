"""Reading a table from a file: delimited text, Parquet or a workbook."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias, TypedDict, Unpack, overload

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.advice import option, shown, warn
from treefold.data.building import build
from treefold.data.cells import raw_values
from treefold.data.dataset import Dataset
from treefold.data.encoding import absent_column
from treefold.data.estimator import Estimator
from treefold.data.files.opening import Dialect, open_table, open_text
from treefold.data.files.parsing import guessed_cells, text_cells
from treefold.data.files.sheet import Parser, Sheet, as_known, following, header_of
from treefold.data.files.stored import FilePath, as_path, read_bytes
from treefold.data.numerals import plain_numbers
from treefold.data.roles import Categories, Key, Keys, Roles, Values, assign_roles, one_or_many
from treefold.data.schema import AnyLabel, Categorical, L, Label, Schema, Task, Value
from treefold.data.sources import Source
from treefold.data.targets import MOST_INTEGER_CLASSES
from treefold.errors import DataError

Missing: TypeAlias = str | Iterable[str | float]
FileTarget: TypeAlias = Key | Sequence[str] | None


class _Options(TypedDict, total=False):
    """What the overloads below have in common."""

    encoding: str
    separator: str | None
    decimal: str | None
    thousands: str | None
    date_format: str | None
    missing: Missing
    columns: Iterable[str] | None
    weights: Key | Values | None
    offset: Key | Values | None
    categorical: Categories
    ignore: Keys
    extra: Keys
    task: Task | None


@overload
def read_csv(path: FilePath, target: Estimator[L], **options: Unpack[_Options]) -> Dataset[L]: ...
@overload
def read_csv(
    path: FilePath, target: FileTarget = None, *, labels: None = None, **options: Unpack[_Options]
) -> Dataset[Label]: ...
@overload
def read_csv(
    path: FilePath,
    target: FileTarget = None,
    *,
    labels: type[AnyLabel],
    **options: Unpack[_Options],
) -> Dataset[AnyLabel]: ...
def read_csv(
    path: FilePath,
    target: FileTarget | Estimator[Value] = None,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    missing: Missing = (),
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: type | None = None,
) -> Dataset[Value]:
    r"""Read a delimited text file as a `Dataset`.

    The options after `columns` are those of `dataset`. A column named in `categorical` keeps
    its text, so its 1 is "1", unless values of another type are listed for it.

    Args:
        path: The file. It is unpacked if its name ends in .gz, .bz2, .xz, .zst or .zip.
        target: As in `dataset`; the last column by default.
        encoding: The file's encoding, such as "gbk" or "cp1252". It is never guessed.
        separator: By default whichever of comma, semicolon and tab cuts the rows evenly.
        decimal: "." or ",". By default a point, unless the separator is not a comma and the
            numbers show decimal commas.
        thousands: The mark between thousands, for numbers such as 1,234 that could be either.
        date_format: A `strptime` format, for dates such as 01/02/2024 that could be either.
        missing: More texts that mean a missing value, in every column. An empty cell always
            does; NA, n/a, ? and the like do among numbers and dates.
        columns: Names for a file that has no header.

    >>> from pathlib import Path
    >>> _ = Path("sales.csv").write_text("day;price;sold\n31.01.2024;1,5;yes\n01.02.2024;NA;no\n")
    >>> read_csv("sales.csv").schema.features
    (Time(name='day'), Numeric(name='price'))
    """
    dialect = Dialect(encoding, separator, decimal, thousands, date_format, missing, columns)
    file = open_text(read_bytes(as_path(path)), dialect)
    return _dataset(file, target, weights, offset, categorical, ignore, extra, task, labels)


@overload
def read_table(
    path: FilePath,
    target: Estimator[L],
    *,
    sheet: str | int | None = None,
    **options: Unpack[_Options],
) -> Dataset[L]: ...
@overload
def read_table(
    path: FilePath,
    target: FileTarget = None,
    *,
    sheet: str | int | None = None,
    labels: None = None,
    **options: Unpack[_Options],
) -> Dataset[Label]: ...
@overload
def read_table(
    path: FilePath,
    target: FileTarget = None,
    *,
    sheet: str | int | None = None,
    labels: type[AnyLabel],
    **options: Unpack[_Options],
) -> Dataset[AnyLabel]: ...
def read_table(
    path: FilePath,
    target: FileTarget | Estimator[Value] = None,
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    missing: Missing = (),
    columns: Iterable[str] | None = None,
    weights: Key | Values | None = None,
    offset: Key | Values | None = None,
    categorical: Categories = (),
    ignore: Keys = (),
    extra: Keys = (),
    task: Task | None = None,
    labels: type | None = None,
) -> Dataset[Value]:
    """Read a file as a `Dataset`, in the format that its extension names.

    A `.parquet` file keeps its columns' types. A workbook (`.xlsx`, `.xlsm`, `.xlsb`, `.xls` or
    `.ods`) needs the `excel` extra. Any other file is delimited text. The options are those of
    `read_csv`, and one that the format has no use for is refused.

    Args:
        path: The file.
        target: As in `dataset`; the last column by default.
        sheet: A workbook's sheet, by name or by position from 0. By default it is the first
            visible one that is not empty, with a warning if there is another.

    >>> import pyarrow as pa, pyarrow.parquet as pq
    >>> pq.write_table(pa.table({"paid": [True, False], "debt": [1.5, 9.0]}), "loans.parquet")
    >>> read_table("loans.parquet", "paid").schema
    Schema(features=(Numeric(name='debt'),), target='paid', classes=(False, True))
    """
    dialect = Dialect(encoding, separator, decimal, thousands, date_format, missing, columns, sheet)
    file = open_table(path, dialect)
    return _dataset(file, target, weights, offset, categorical, ignore, extra, task, labels)


def read_columns(
    path: FilePath,
    schema: Schema[Value],
    *,
    sheet: str | int | None = None,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    missing: Missing = (),
    columns: Iterable[str] | None = None,
) -> dict[str, Array]:
    r"""Read a file of rows to predict: the schema's features that it has, with the schema's types.

    Nothing is guessed from the cells, and no target is needed. Times come as POSIX seconds.
    The formats and options are those of `read_table`.

    >>> from pathlib import Path
    >>> from treefold import Categorical, Numeric, Schema
    >>> _ = Path("new.csv").write_text("Grade,age,note\n1,30,late\n")
    >>> read_columns("new.csv", Schema([Numeric("age"), Categorical("grade", ["1", "2+"])]))
    {'age': array([30.]), 'grade': array(['1'], dtype=object)}
    """
    dialect = Dialect(encoding, separator, decimal, thousands, date_format, missing, columns, sheet)
    source = following(file := open_table(path, dialect), schema, set(schema.names))
    found = {name: at for name in schema.names if (at := source.find(name)) is not None}
    if not found:
        raise absent_column(schema.names[0], "file", source.names)
    if isinstance(file, Sheet):
        file.warn_of_totals()
        if (line := file.first_inner_blank()) is not None:
            warn(
                f"Line {line} has no value and is left out, so the rows do not line up with the "
                "file. Remove it, or add a column that is never empty if it is a row to predict."
            )
    return {name: raw_values(source.cells(at)) for name, at in found.items()}


def _dataset(
    file: Sheet | Source,
    target: FileTarget | Estimator[Value],
    weights: Key | Values | None,
    offset: Key | Values | None,
    categorical: Categories,
    ignore: Keys,
    extra: Keys,
    task: Task | None,
    labels: type | None,
) -> Dataset[Label]:
    header = header_of(file)
    if isinstance(file, Sheet) and not file.is_workbook and len(header.names) == 1:
        raise DataError(
            f"The file has only one column, {shown(header.names[0])}. Name the character "
            f"between its cells, such as {option('separator', '|')}."
        )
    roles = assign_roles(header, target, weights, offset, categorical, ignore, extra)
    if isinstance(file, Source):
        return build(file, roles, target, weights, offset, task, labels)
    numeric = [at for at in roles.features if at not in roles.categorical]
    if roles.target is not None and _is_clearly_regression(file, roles, task, labels):
        numeric.append(roles.target)
    source = file.read(_parsers(header, roles, ignore, labels), numeric)
    data = build(source, roles, target, weights, offset, task, labels)
    file.warn_of_totals()
    return data


def _parsers(header: Source, roles: Roles, ignore: Keys, labels: type | None) -> dict[int, Parser]:
    ignored = set(map(header.position, one_or_many(ignore))) - {roles.target}
    used = (at for at in range(len(header.names)) if at not in ignored)
    parsers: dict[int, Parser] = dict.fromkeys(used, guessed_cells)
    if roles.target is not None and labels is str:
        parsers[roles.target] = text_cells
    for at, order in roles.categorical.items():
        if order is not None:
            parsers[at] = as_known(Categorical(header.names[at], order))
        elif at != roles.target or labels is None:
            parsers[at] = text_cells
    if roles.target is not None and labels is bool:
        parsers[roles.target] = as_known(Categorical(header.names[roles.target], [False, True]))
    return parsers


def _is_clearly_regression(
    sheet: Sheet, roles: Roles, task: Task | None, labels: type | None
) -> bool:
    """Whether the target can be read straight to floats, losing how its numbers were written."""
    if roles.target is None or roles.target_is_categorical or labels not in (None, float):
        return False
    numbers = plain_numbers(sheet.first_cells(roles.target), sheet.notation.decimal)
    is_varied = numbers is not None and len(np.unique(numbers)) > MOST_INTEGER_CLASSES
    return is_varied and task != "classification"
