"""A file whose header has been read, and whose columns can be read next."""

from collections.abc import Callable, Collection, Mapping
from functools import cached_property
from typing import NoReturn, TypeAlias

import attrs
import numpy as np

from treefold.data.advice import Origin, option, shown, warn
from treefold.data.cells import Cells, Coded, Numbers, Times, as_coded, is_missing
from treefold.data.encoding import encode_cells
from treefold.data.files.arrow import Wanted, may_be_blank
from treefold.data.files.layout import Layout
from treefold.data.files.parsing import guessed_cells, is_numeric, known_cells, text_cells
from treefold.data.files.scanning import RawColumn, Scan, scan
from treefold.data.files.text import Bytes, cell_text, records
from treefold.data.numerals import Notation
from treefold.data.schema import Categorical, Column, Numeric, Schema, Value
from treefold.data.sources import Source
from treefold.data.values import as_label
from treefold.errors import DataError

Parser: TypeAlias = Callable[[RawColumn, Origin, Notation], Cells]

_TAIL_BYTES = 2**16
_TOTALS = {"total", "totals", "grand total", "sum", "average", "mean", "合计", "总计"}


def as_known(column: Column) -> Parser:
    return lambda raw, origin, notation: known_cells(raw, column, origin, notation)


@attrs.frozen
class Sheet:
    """Positions count only the columns that have names."""

    text: Bytes = attrs.field(repr=False)
    layout: Layout
    notation: Notation
    is_workbook: bool = False

    @cached_property
    def _named(self) -> list[int]:
        return [cell for cell, name in enumerate(self.layout.names) if name]

    @cached_property
    def header(self) -> Source:
        """The names alone, to look columns up in."""
        return Source([self.layout.names[cell] for cell in self._named], 0, _unread)

    def read(self, parsers: Mapping[int, Parser], numeric: Collection[int]) -> Source:
        """The table. Columns with a parser are read at once, and any other if it is asked for.

        The `numeric` ones may reach their parser as floats.
        """
        unnamed = [cell for cell, name in enumerate(self.layout.names) if cell and not name]
        quick = {
            self._named[at] for at in numeric if is_numeric(self.first_cells(at), self.notation)
        }
        textual = {self._named[at] for at in parsers} - quick
        wanted = Wanted(sorted(quick), [*textual, *unnamed], self.notation.decimal)
        found = scan(self.text, self.layout, wanted)
        self._warn_of_second_header(found)
        notation, named, names = self.notation, self._named, self.header.names

        def place(row: int) -> str:
            return f"line {found.lines[row]}"

        def fetch(at: int) -> Cells:
            if at not in parsers:
                return self.read({at: guessed_cells}, ()).cells(at)
            return parsers[at](found.column(named[at]), Origin(names[at], place), notation)

        for cell in unnamed:
            _require_empty(found, cell)
        return Source(names, len(found.lines), fetch, place=place)

    def _warn_of_second_header(self, found: Scan) -> None:
        """Files that were joined end to end repeat their header, which would pass for a row."""
        names = self.layout.names
        texts = [(names[cell], raw) for cell, raw in found.texts.items() if names[cell]]
        if found.numbers or len(texts) < 2 or self.layout.is_doubted:
            return
        repeats = np.ones(len(found.lines), bool)
        for name, raw in sorted(texts, key=lambda pair: len(pair[1].values)):
            is_name = [cell_text(str(text).lstrip("\ufeff")) == name for text in raw.values]
            repeats &= raw.spread(is_name, False, bool)
            if not repeats.any():
                return
        line = found.lines[np.argmax(repeats)]
        warn(
            f"Line {line} repeats the header, and is read as data. Remove it, or name the "
            f"columns with {option('columns', 'a', 'b', '...')} if the file has no header."
        )

    def warn_of_totals(self) -> None:
        """A row of totals can look like any other, and would be learned or predicted."""
        tail = self.text[-_TAIL_BYTES:].decode(errors="ignore")
        rows = tail.rstrip(blank := f'\n" {self.layout.separator}')
        word = rows.rpartition("\n")[2].lstrip(blank).split(self.layout.separator)[0].strip('": ')
        if word.lower() not in _TOTALS:
            return
        if self.text.find(word.encode(), self.layout.start) == self.text.rfind(word.encode()) >= 0:
            line = self.text[:].count(b"\n") - tail.count("\n", len(rows)) + 1
            warn(f"Line {line} starts with {word!r}. Remove it if it is a row of totals.")

    def first_inner_blank(self) -> int | None:
        """The number of the first line with no value that has rows of data after it."""
        separator, start = self.layout.separator, self.layout.start
        if not may_be_blank(separator).search(self.text, max(start - 1, 0)):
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


def following(file: Sheet | Source, schema: Schema[Value], needed: Collection[str]) -> Source:
    """Those of a schema's `needed` features that a file has, with the schema's names and types."""
    header = header_of(file)
    found = {name: header.search(name) for name in schema.names if name in needed}
    claimed = {header.find(name) for name in (*schema.names, schema.target)}
    columns = {
        at: schema[name]
        for name, at in found.items()
        if at is not None and (at not in claimed or header.names[at] == name)
    }
    if isinstance(file, Sheet):
        numeric = [at for at, column in columns.items() if isinstance(column, Numeric)]
        source = file.read({at: as_known(column) for at, column in columns.items()}, numeric)
    else:
        source = attrs.evolve(file, fetch=lambda at: _typed(file, at, columns[at]))
    names = [columns[at].name if at in columns else name for at, name in enumerate(header.names)]
    return attrs.evolve(source, labels=names)


def header_of(file: Sheet | Source) -> Source:
    return file.header if isinstance(file, Sheet) else file


def as_labels(cells: Cells) -> Coded:
    distinct = as_coded(cells)
    return Coded(distinct.codes, list(map(as_label, distinct.values)))


def _typed(source: Source, at: int, column: Column) -> Cells:
    if isinstance(column, Categorical):
        return as_labels(source.cells(at))
    values = encode_cells(source.cells(at), column, source.origin(at), "missing")
    return Numbers(values) if isinstance(column, Numeric) else Times(values)


def _unread(position: int) -> NoReturn:
    raise LookupError(f"column {position} has not been read")


def _require_empty(found: Scan, cell: int) -> None:
    cells = text_cells(found.texts[cell], Origin(""), Notation())
    if cells.values:
        row = int(np.argmin(is_missing(cells)))
        raise DataError(
            f"Line {found.lines[row]} has {shown(cells.values[0])} in cell {cell + 1}, which has "
            "no name in the header. Name the column, or remove it."
        )
