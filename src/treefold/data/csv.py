"""Reading comma-, semicolon- and tab-separated files."""

from collections.abc import Iterable
from typing import overload

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.advice import option, shown
from treefold.data.building import build
from treefold.data.cells import raw_values
from treefold.data.dataset import Dataset
from treefold.data.encoding import absent_column
from treefold.data.files.parsing import guessed_cells, text_cells
from treefold.data.files.sheet import Missing, Parser, Sheet, as_known, open_sheet
from treefold.data.files.text import FilePath
from treefold.data.numerals import plain_numbers
from treefold.data.roles import Categories, Key, Keys, Roles, Values, assign_roles
from treefold.data.schema import Categorical, L, Label, Schema, Task
from treefold.data.sources import Source
from treefold.data.targets import MOST_INTEGER_CLASSES
from treefold.errors import DataError


@overload
def read_csv(
    path: FilePath,
    target: Key | None = None,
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
    labels: None = None,
) -> Dataset[Label]: ...
@overload
def read_csv(
    path: FilePath,
    target: Key | None = None,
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
    labels: type[L],
) -> Dataset[L]: ...
def read_csv(
    path: FilePath,
    target: Key | None = None,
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
) -> Dataset[Label]:
    r"""Read a delimited text file, packed with gzip if its name ends in .gz, as a `Dataset`.

    The options after `columns` are those of `dataset`. A column named in `categorical` keeps
    its text, so its 1 is "1", unless values of another type are listed for it.

    Args:
        path: The file.
        target: A column's name or position; the last one by default.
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
    sheet = open_sheet(
        path,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        thousands=thousands,
        date_format=date_format,
        missing=missing,
        columns=columns,
    )
    if len(sheet.header.names) == 1:
        raise DataError(
            f"The file has only one column, {shown(sheet.header.names[0])}. Name the character "
            f"between its cells, such as {option('separator', '|')}."
        )
    roles = assign_roles(sheet.header, target, weights, offset, categorical, ignore, extra)
    parsers = _parsers(sheet.header, roles, labels)
    numeric = [at for at in roles.features if at not in roles.categorical]
    if roles.target is not None and _is_clearly_regression(sheet, roles, task, labels):
        numeric.append(roles.target)
    data = build(sheet.read(parsers, numeric), roles, target, weights, offset, task, labels)
    sheet.warn_of_totals()
    return data


def read_columns(
    path: FilePath,
    schema: Schema[Label],
    *,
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
    The options are those of `read_csv`.

    >>> from pathlib import Path
    >>> from treefold import Categorical, Numeric, Schema
    >>> _ = Path("new.csv").write_text("Grade,age,note\n1,30,late\n")
    >>> read_columns("new.csv", Schema([Numeric("age"), Categorical("grade", ["1", "2+"])]))
    {'age': array([30.]), 'grade': array(['1'], dtype=object)}
    """
    sheet = open_sheet(
        path,
        encoding=encoding,
        separator=separator,
        decimal=decimal,
        thousands=thousands,
        date_format=date_format,
        missing=missing,
        columns=columns,
    )
    source = sheet.following(schema, set(schema.names))
    found = {name: at for name in schema.names if (at := source.find(name)) is not None}
    if not found:
        raise absent_column(schema.names[0], "file", source.names)
    return {name: raw_values(source.cells(at)) for name, at in found.items()}


def _parsers(header: Source, roles: Roles, labels: type | None) -> dict[int, Parser]:
    used = (*roles.features, *roles.extra, roles.target, roles.weights, roles.offset)
    parsers: dict[int, Parser] = {at: guessed_cells for at in used if at is not None}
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
