"""A block of a file's rows, cut into cells in one of two ways that give the same result."""

from collections.abc import Callable, Iterator, Sequence
from itertools import pairwise
from typing import TypeAlias, TypeVar

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._parallel.threads import started, thread_count
from treefold.data.advice import listed, option
from treefold.data.cells import factorised
from treefold.data.files import kernels
from treefold.data.files.layout import Layout
from treefold.data.files.text import Record, records
from treefold.data.numerals import plain_numbers
from treefold.errors import DataError

T = TypeVar("T")

_MOST_THREADS = 4
_WORTH_COMPILING = 2**23  # characters; a smaller file is read before numba could be loaded
_BLOCK_CHARACTERS = 2**20
_CHARACTERS_PER_COLUMN = 2_000  # so that a very wide file's blocks still have many rows


@attrs.frozen(eq=False)
class CarefulBlock:
    """Rows by the csv module, which takes any shape and defines the result."""

    rows: list[list[str]]

    def texts(self, column: int) -> tuple[Ints, list[str]]:
        """A column's codes and distinct texts."""
        return factorised([row[column] for row in self.rows])

    def numbers(self, columns: Sequence[int], decimal: str) -> list[Floats | None]:
        """Each column as floats, or None if it is not all plain numbers and gaps."""
        return [plain_numbers([row[at] for row in self.rows], decimal) for at in columns]


@attrs.frozen(eq=False)
class RegularBlock:
    """Rows that are one full line each, as (row, column) bounds in their bytes."""

    data: bytes
    starts: Ints
    ends: Ints

    def texts(self, column: int, rows: Ints | slice = slice(None)) -> tuple[Ints, list[str]]:
        starts, ends = self.starts[rows, column].copy(), self.ends[rows, column].copy()
        slots = np.full(2 << len(starts).bit_length(), -1, np.int32)
        codes, firsts = np.empty((2, len(starts)), np.int32)
        count = kernels.code_cells(_array(self.data), starts, ends, slots, codes, firsts)
        bounds = zip(starts[firsts[:count]].tolist(), ends[firsts[:count]].tolist(), strict=True)
        cells = [self.data[start:end].decode(errors="surrogatepass") for start, end in bounds]
        return codes.copy(), [c[1:-1].replace('""', '"') if c[:1] == '"' else c for c in cells]

    def numbers(self, columns: Sequence[int], decimal: str) -> list[Floats | None]:
        out = np.empty((len(columns), len(self.starts)))
        cells = (_array(self.data), self.starts, self.ends, np.array(columns, np.intp))
        kernels.parse_numbers(*cells, ord(decimal), kernels.powers_of_ten(), out)
        numbers: list[Floats | None] = list(out)
        for k in np.flatnonzero((out == kernels.DECLINED).any(axis=1)).tolist():
            rows = np.flatnonzero(out[k] == kernels.DECLINED)
            codes, texts = self.texts(columns[k], rows)
            if (others := plain_numbers(texts, decimal)) is None:
                numbers[k] = None
            else:
                out[k, rows] = others[codes]
        return numbers


Block: TypeAlias = CarefulBlock | RegularBlock


def read_blocks(text: str, layout: Layout, read: Callable[[Block], T]) -> Iterator[tuple[Ints, T]]:
    """Each block's line numbers and what `read` makes of it, in order.

    Threads try every span of a large file as a regular block. A result counts only if the
    rows before it end where it starts, as they do unless a quoted cell runs across.
    """
    spans = list(pairwise(_bounds(text, layout)))

    def attempt(span: tuple[int, int]) -> tuple[int, T] | None:
        block = _regular(text[span[0] : span[1]], layout)
        return None if block is None else (len(block.starts), read(block))

    is_large = len(text) >= _WORTH_COMPILING and layout.separator.isascii()
    with started(min(thread_count(None), _MOST_THREADS)) as threads:
        attempts = threads.map(attempt, spans) if is_large else [None] * len(spans)
    start, line = layout.start, layout.line
    for (begin, end), attempted in zip(spans, attempts, strict=True):
        if attempted is not None and begin == start:
            rows, result = attempted
            yield np.arange(line, line + rows), result
            start, line = end, line + rows
        elif start < end:
            block, lines, reached = _careful(text, layout, start, line, end)
            yield lines, read(block)
            start, line = reached, line + text.count("\n", start, reached)


def _bounds(text: str, layout: Layout) -> Iterator[int]:
    """Offsets at the starts of lines, a block apart."""
    size = max(_BLOCK_CHARACTERS, _CHARACTERS_PER_COLUMN * len(layout.names))
    bound = layout.start
    yield bound
    while bound < len(text):
        bound = text.index("\n", min(bound + size, len(text) - 1)) + 1
        yield bound


def _array(data: bytes) -> Ints:
    return np.frombuffer(data, np.uint8)


def _regular(text: str, layout: Layout) -> RegularBlock | None:
    data = text.encode(errors="surrogatepass")
    rows, width = np.count_nonzero(_array(data) == ord("\n")), len(layout.names)
    if rows * width > len(data):
        return None
    starts, ends = np.empty((2, rows, width), np.int64)
    if not kernels.cut_cells(_array(data), ord(layout.separator), starts, ends):
        return None
    return RegularBlock(data, starts, ends)


def _careful(text: str, layout: Layout, start: int, line: int, end: int) -> tuple[Block, Ints, int]:
    """A block, its rows' lines, and its end: past `end` if a row of several lines lies across."""
    width = len(layout.names)
    rows, lines = [], []
    for record in records(text, layout.separator, start, line):
        if any(map(str.strip, record.cells)):
            rows.append(record.cells if len(record.cells) == width else _evened(record, layout))
            lines.append(record.line)
        if record.end >= end:
            break
    return CarefulBlock(rows), np.array(lines, np.intp), record.end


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
