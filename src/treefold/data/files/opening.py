"""From a path and the user's options to a table whose header is known."""

from collections.abc import Iterable
from pathlib import Path

import attrs
from toolz import concat

from treefold.data.advice import option, shown
from treefold.data.files.excel import sheet_as_csv
from treefold.data.files.foreign import PARQUET, WORKBOOK, refuse_binary, refuse_other_text
from treefold.data.files.layout import find_layout
from treefold.data.files.parquet import parquet_source
from treefold.data.files.sheet import Sheet
from treefold.data.files.stored import FilePath, as_path, extension, read_bytes
from treefold.data.files.text import Bytes, cell_text, in_utf8
from treefold.data.numerals import Notation, decimal_mark
from treefold.data.roles import one_or_many
from treefold.data.sources import Source
from treefold.errors import DataError

_PARQUET = (".parquet", ".parq", ".pq")
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")


def _texts(values: object) -> tuple[str, ...]:
    return tuple(cell_text(str(value)) for value in one_or_many(values))


def _names(columns: Iterable[str] | None) -> tuple[str, ...] | None:
    names = None if columns is None else _texts(columns)
    if names is not None and not (names and all(names)):
        raise DataError(f"columns must give each column a name, not {shown(columns)}.")
    return names


@attrs.frozen
class Dialect:
    """The options of `read_table` that say how a file is written."""

    encoding: str = "utf-8"
    separator: str | None = None
    decimal: str | None = None
    thousands: str | None = None
    date_format: str | None = None
    missing: tuple[str, ...] = attrs.field(default=(), converter=_texts)
    columns: tuple[str, ...] | None = attrs.field(default=None, converter=_names)
    sheet: str | int | None = None

    def refuse(self, kind: str, *options: str) -> None:
        """An option that a kind of file has no use for is a mistake, and is not passed over."""
        for name in options:
            if (value := getattr(self, name)) != getattr(Dialect(), name):
                given = option(name, *map(str, one_or_many(value)))
                raise DataError(f"{given} does not apply to {kind}. Leave it out.")


def open_table(path: FilePath, dialect: Dialect) -> Sheet | Source:
    """A file in the format that its extension names. Text is text under any name."""
    path = as_path(path)
    kind = extension(path)
    if kind in _PARQUET and path.is_dir():
        return _parquet(path, dialect)
    data = read_bytes(path)
    if kind in _PARQUET and data[:4] == PARQUET[:4]:
        return _parquet(data, dialect)
    if kind in _WORKBOOKS and data[:4] in WORKBOOK:
        dialect.refuse("a workbook", "encoding", "separator")
        decimal = dialect.decimal or decimal_mark((), ",", dialect.thousands)
        Notation(decimal)  # refuses any other mark
        text = sheet_as_csv(data[:], dialect.sheet, decimal)
        sheet = _sheet(text, attrs.evolve(dialect, separator=",", decimal=decimal))
        return attrs.evolve(sheet, is_workbook=True)
    return open_text(data, dialect)


def open_text(data: Bytes, dialect: Dialect) -> Sheet:
    refuse_binary(data)
    dialect.refuse("a text file", "sheet")
    text = in_utf8(data, dialect.encoding)
    if dialect.separator is None:
        refuse_other_text(text)
    return _sheet(text, dialect)


def _parquet(stored: Bytes | Path, dialect: Dialect) -> Source:
    dialect.refuse("Parquet, whose columns have names and types", *attrs.fields_dict(Dialect))
    return parquet_source(stored)


def _sheet(text: Bytes, dialect: Dialect) -> Sheet:
    layout = find_layout(text, dialect.separator, dialect.columns)
    decimal = dialect.decimal
    if decimal is None:
        decimal = decimal_mark(concat(layout.sample), layout.separator, dialect.thousands)
    notation = Notation(decimal, dialect.thousands, dialect.date_format, frozenset(dialect.missing))
    return Sheet(text, layout, notation)
