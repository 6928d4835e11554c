"""A file whose header has been read, and whose columns can be read next."""

import re
from collections.abc import Callable, Collection, Iterable, Mapping
from functools import cached_property
from typing import NoReturn, TypeAlias

import attrs
import numpy as np
from toolz import concat

from treefold.data.advice import Origin, shown, warn
from treefold.data.cells import Cells, is_missing
from treefold.data.files.layout import Layout, find_layout
from treefold.data.files.parsing import is_numeric, known_cells, text_cells
from treefold.data.files.scanning import RawColumn, Scan, scan
from treefold.data.files.text import FilePath, clean, read_text, records
from treefold.data.numerals import Notation, decimal_mark
from treefold.data.roles import one_or_many
from treefold.data.schema import Column, Label, Numeric, Schema
from treefold.data.sources import Source
from treefold.errors import DataError

Parser: TypeAlias = Callable[[RawColumn, Origin, Notation], Cells]
Missing: TypeAlias = str | Iterable[str | float]

_TAIL_CHARACTERS = 2**16
_TOTALS = {"total", "totals", "grand total", "sum", "合计", "总计"}


def as_known(column: Column) -> Parser:
    return lambda raw, origin, notation: known_cells(raw, column, origin, notation)


@attrs.frozen
class Sheet:
    """Positions count only the columns that have names."""

    text: str = attrs.field(repr=False)
    layout: Layout
    notation: Notation

    @cached_property
    def _named(self) -> list[int]:
        return [cell for cell, name in enumerate(self.layout.names) if name]

    @cached_property
    def header(self) -> Source:
        """The names alone, to look columns up in."""
        return Source([self.layout.names[cell] for cell in self._named], 0, _unread)

    def read(self, parsers: Mapping[int, Parser], numeric: Collection[int]) -> Source:
        """The columns that have a parser. The `numeric` ones may reach theirs as floats."""
        unnamed = [cell for cell, name in enumerate(self.layout.names) if cell and not name]
        quick = {
            self._named[at] for at in numeric if is_numeric(self.first_cells(at), self.notation)
        }
        textual = {self._named[at] for at in parsers} - quick
        found = scan(
            self.text, self.layout, self.notation.decimal, sorted(quick), [*textual, *unnamed]
        )
        notation, named, names = self.notation, self._named, self.header.names

        def place(row: int) -> str:
            return f"line {found.lines[row]}"

        def fetch(at: int) -> Cells:
            return parsers[at](found.columns[named[at]], Origin(names[at], place), notation)

        for cell in unnamed:
            _require_empty(found, cell)
        return Source(names, len(found.lines), fetch, place=place)

    def following(self, schema: Schema[Label], needed: Collection[str]) -> Source:
        """Those of a schema's `needed` features that the file has, with the schema's types."""
        found = {name: self.header.search(name) for name in schema.names if name in needed}
        claimed = {self.header.find(name) for name in (*schema.names, schema.target)}
        columns = {
            at: schema[name]
            for name, at in found.items()
            if at is not None and (at not in claimed or self.header.names[at] == name)
        }
        numeric = [at for at, column in columns.items() if isinstance(column, Numeric)]
        source = self.read({at: as_known(column) for at, column in columns.items()}, numeric)
        names = [columns[i].name if i in columns else name for i, name in enumerate(source.names)]
        return attrs.evolve(source, labels=names)

    def warn_of_totals(self) -> None:
        """A row of totals can look like any other, and would be learned or predicted."""
        tail = self.text[-_TAIL_CHARACTERS:]
        end = len(self.text) - len(tail) + len(tail.rstrip(f"\n {self.layout.separator}"))
        start = self.text.rfind("\n", 0, end) + 1
        word = self.text[start:end].split(self.layout.separator)[0].strip('": ')
        if word.lower() in _TOTALS and self.text.count(word) == 1:
            line = self.text.count("\n", 0, start) + 1
            warn(f"Line {line} starts with {word!r}. Remove it if it is a row of totals.")

    def first_inner_blank(self) -> int | None:
        """The number of the first line with no value that has rows of data after it."""
        separator, start = self.layout.separator, self.layout.start
        blank_line = re.compile(rf'\n[\s"{re.escape(separator)}]*\n')
        if not blank_line.search(self.text, max(start - 1, 0)):
            return None
        blank = None
        for cells, line, _ in records(self.text, separator, start, self.layout.line):
            if not any(map(str.strip, cells)):
                blank = blank or line
            elif blank:
                return blank
        return None

    def first_cells(self, position: int) -> list[str]:
        cell = self._named[position]
        return [row[cell] for row in self.layout.sample if cell < len(row)]


def open_sheet(
    path: FilePath,
    *,
    encoding: str = "utf-8",
    separator: str | None = None,
    decimal: str | None = None,
    thousands: str | None = None,
    date_format: str | None = None,
    missing: Missing = (),
    columns: Iterable[str] | None = None,
) -> Sheet:
    text = read_text(path, encoding)
    names = None if columns is None else _texts(columns)
    if names is not None and not (names and all(names)):
        raise DataError(f"columns must give each column a name, not {shown(columns)}.")
    layout = find_layout(text, separator, names)
    if decimal is None:
        decimal = decimal_mark(concat(layout.sample), layout.separator, thousands)
    return Sheet(
        text, layout, Notation(decimal, thousands, date_format, frozenset(_texts(missing)))
    )


def _texts(values: object) -> list[str]:
    return [clean(str(value)) for value in one_or_many(values)]


def _unread(position: int) -> NoReturn:
    raise LookupError(f"column {position} has not been read")


def _require_empty(found: Scan, cell: int) -> None:
    cells = text_cells(found.columns[cell], Origin(""), Notation())
    if cells.values:
        row = int(np.argmin(is_missing(cells)))
        raise DataError(
            f"Line {found.lines[row]} has {shown(cells.values[0])} in cell {cell + 1}, which has "
            "no name in the header. Name the column, or remove it."
        )
