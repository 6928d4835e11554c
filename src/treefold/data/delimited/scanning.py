"""Cutting a file's rows into columns, a block of text at a time.

NumPy's C parser takes each block that is regular. Any other goes to the csv module, which
defines the result and words the errors.
"""

from collections.abc import Collection, Iterator, Mapping
from itertools import count, repeat
from typing import NamedTuple, TypeAlias

import attrs
import numpy as np

from treefold._arrays import Array, Floats, Ints
from treefold.data.advice import listed, option
from treefold.data.cells import Coded, may_be_rounded
from treefold.data.delimited.layout import Layout
from treefold.data.delimited.numerals import plain_numbers
from treefold.data.delimited.text import Record, records
from treefold.errors import DataError

_BLOCK_CHARACTERS = 2**18
_LEAST_BLOCK_ROWS = 200  # so that a very wide file does not pay Python's overhead for each cell
_BLANKS = '"' + "".join(filter(str.isspace, map(chr, range(0x3001))))

RawColumn: TypeAlias = Floats | Coded
"""Numbers, or raw text."""


class Scan(NamedTuple):
    """Columns by position, and the line on which each row starts."""

    columns: Mapping[int, RawColumn]
    lines: Ints


class _Block(NamedTuple):
    columns: list[Floats | list[str]]
    lines: Ints
    end: int
    next_line: int


@attrs.define
class _TextColumn:
    """Gathers text as codes, so that a value's repeats take no memory."""

    first_rows: dict[str, int] = attrs.field(factory=dict)
    parts: list[Ints] = attrs.field(factory=list)
    rows: int = 0

    def add(self, cells: list[str]) -> None:
        firsts = map(self.first_rows.setdefault, cells, count(self.rows))
        self.parts.append(np.fromiter(firsts, np.int32, len(cells)))
        self.rows += len(cells)

    def coded(self) -> Coded:
        firsts = np.concatenate([np.empty(0, np.int32), *self.parts])
        codes = (firsts == np.arange(self.rows)).cumsum(dtype=np.int32) - 1
        return Coded(codes.take(firsts), list(self.first_rows))


def scan(
    text: str, layout: Layout, decimal: str, numeric: Collection[int], textual: Collection[int]
) -> Scan:
    """Read some columns. One of the `numeric` that is not all plain numbers comes back as text."""
    numbers: dict[int, list[Floats]] = {position: [np.empty(0)] for position in numeric}
    texts = {position: _TextColumn() for position in textual}
    # NumPy parses these columns itself, until one turns out to have gaps.
    direct = set(numeric) if decimal == "." else set()
    lines: list[Ints] = [np.empty(0, np.intp)]
    for block in _blocks(text, layout, direct):
        lines.append(block.lines)
        for position, column in texts.items():
            cells = block.columns[position]
            assert isinstance(cells, list)
            column.add(cells)
        for position in list(numbers):
            cells = block.columns[position]
            part = plain_numbers(cells, decimal) if isinstance(cells, list) else cells
            if part is None or (isinstance(cells, list) and np.isnan(part).any()):
                direct.discard(position)
            if part is None:
                del numbers[position]
            else:
                numbers[position].append(part)
    columns: dict[int, RawColumn] = {at: column.coded() for at, column in texts.items()}
    for position in list(numbers):
        if not may_be_rounded(whole := np.concatenate(numbers.pop(position))):
            columns[position] = whole
    if others := [position for position in numeric if position not in columns]:
        columns |= scan(text, layout, decimal, (), others).columns
    return Scan(columns, np.concatenate(lines))


def _blocks(text: str, layout: Layout, direct: Collection[int]) -> Iterator[_Block]:
    start, line = layout.start, layout.line
    size = max(_BLOCK_CHARACTERS, _LEAST_BLOCK_ROWS * 10 * len(layout.names))
    while start < len(text):
        end = text.index("\n", min(start + size, len(text) - 1)) + 1
        block = _regular_block(text[start : end - 1], layout, direct, line, end)
        block = block or _careful_block(text, layout, start, line, end)
        yield block
        start, line = block.end, block.next_line


def _regular_block(
    text: str, layout: Layout, direct: Collection[int], line: int, end: int
) -> _Block | None:
    """The block by NumPy's parser, if every line is one full row."""
    lines = text.split("\n")
    has_blank_row = not all(map(str.strip, lines, repeat(_BLANKS + layout.separator)))
    if has_blank_row or ('"' in text and ' "' in text):  # NumPy skips no space before a quote
        return None
    fields = [(f"f{at}", float if at in direct else object) for at in range(len(layout.names))]
    try:
        # A quote left open on the last line would swallow the added one, and show in the count.
        rows: Array = np.loadtxt(
            [*lines, lines[0]], fields, comments=None, delimiter=layout.separator, quotechar='"'
        )
    except ValueError:
        return None
    if rows.shape != (len(lines) + 1,):
        return None
    columns = [
        rows[name][:-1].copy() if kind is float else rows[name][:-1].tolist()
        for name, kind in fields
    ]
    return _Block(columns, np.arange(line, line + len(lines)), end, line + len(lines))


def _careful_block(text: str, layout: Layout, start: int, line: int, end: int) -> _Block:
    """The block by the csv module. It runs past `end` to finish a row of several lines."""
    width = len(layout.names)
    rows, lines = [], []
    for record in records(text, layout.separator, start, line):
        if any(map(str.strip, record.cells)):
            rows.append(record.cells if len(record.cells) == width else _evened(record, layout))
            lines.append(record.line)
        if record.end >= end:
            break
    cells = zip(*rows, strict=True) if rows else [()] * width
    next_line = line + text.count("\n", start, record.end)
    return _Block(
        [list(column) for column in cells], np.array(lines, np.intp), record.end, next_line
    )


def _evened(record: Record, layout: Layout) -> list[str]:
    """A row that differs from the header only in its trailing separators, made to match."""
    cells, names = record.cells, layout.names
    if not any(names[len(cells) :]) and not any(map(str.strip, cells[len(names) :])):
        return (cells + [""] * len(names))[: len(names)]
    named = max(position + 1 for position, name in enumerate(names) if name)
    if named == 1:
        advice = f"Name the character between cells, such as {option('separator', '|')}."
    elif len(cells) > named:
        advice = f"Put quotes round a cell that contains {layout.separator!r}, or name each column."
    else:
        advice = "Remove the line if it is not data, or leave an empty cell for each missing value."
    raise DataError(
        f"Line {record.line} has {len(cells):,} cell{'s' * (len(cells) > 1)} ({listed(cells, 4)}) "
        f"but the header has {named:,}. {advice}"
    )
