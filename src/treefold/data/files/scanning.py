"""A file's rows as whole columns, read in blocks so that one untidy line slows only its own."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple, TypeAlias

import numpy as np
from toolz import concat

from treefold._basics.arrays import Array, Floats, Ints
from treefold._parallel.threads import Threads, started
from treefold.data.advice import listed, option
from treefold.data.cells import Coded, factorised, may_be_rounded
from treefold.data.files.arrow import Block, Wanted, regular_block
from treefold.data.files.layout import Layout
from treefold.data.files.text import Bytes, Record, records
from treefold.data.numerals import plain_numbers
from treefold.errors import DataError

RawColumn: TypeAlias = Floats | Coded
"""Numbers, or raw text."""

_BLOCK_BYTES = 2**21
_BYTES_PER_COLUMN = 2_000  # so that a very wide file's blocks still have many rows


class Scan(NamedTuple):
    """Columns by position, and the line on which each row starts.

    Numbers stay in their blocks, so that a whole column lives no longer than its reader needs it.
    """

    numbers: Mapping[int, Sequence[Floats]]
    texts: Mapping[int, Coded]
    lines: Ints

    def column(self, at: int) -> RawColumn:
        return self.texts[at] if at in self.texts else _chained(self.numbers[at], np.float64)


def scan(text: Bytes, layout: Layout, wanted: Wanted) -> Scan:
    """Read some columns. A numeric one comes back as text if it has words or huge integers."""
    with started(None) as threads:
        found = list(_blocks(text, layout, wanted, threads))
    numbers = {}
    for k, at in enumerate(wanted.numeric):
        parts = [part for block, _ in found if (part := block.numbers[k]) is not None]
        if len(parts) == len(found) and not may_be_rounded(_chained(parts, np.float64)):
            numbers[at] = parts
    texts = {at: _joined([b.texts[k] for b, _ in found]) for k, at in enumerate(wanted.textual)}
    if others := [at for at in wanted.numeric if at not in numbers]:
        texts |= scan(text, layout, Wanted((), others, wanted.decimal)).texts
    return Scan(numbers, texts, _chained([lines for _, lines in found], np.intp))


def _blocks(
    text: Bytes, layout: Layout, wanted: Wanted, threads: Threads
) -> Iterator[tuple[Block, Ints]]:
    """Each block and its rows' line numbers, in order.

    Threads try every span as a regular block. A result counts only if the rows before it end
    where it starts, as they do unless a quoted cell runs across.
    """
    spans = list(pairwise(_bounds(text, layout)))
    pieces = [memoryview(text)[begin:end] for begin, end in spans]
    attempts = threads.map(lambda lines: regular_block(lines, layout, wanted), pieces)
    start, line = layout.start, layout.line
    for (begin, end), block in zip(spans, attempts, strict=True):
        if block is not None and begin == start:
            yield block, np.arange(line, line + block.rows)
            start, line = end, line + block.rows
        elif start < end:
            rows, lines, reached = _untidy_rows(text, layout, start, line, end)
            numbers = [
                plain_numbers([r[at] for r in rows], wanted.decimal) for at in wanted.numeric
            ]
            texts = [factorised([row[at] for row in rows]) for at in wanted.textual]
            yield Block(len(rows), numbers, texts), np.array(lines, np.intp)
            start, line = reached, line + text[start:reached].count(b"\n")


def _bounds(text: Bytes, layout: Layout) -> Iterator[int]:
    """Offsets at the starts of lines, a block apart."""
    size = max(_BLOCK_BYTES, _BYTES_PER_COLUMN * len(layout.names))
    bound = layout.start
    yield bound
    while bound < len(text):
        bound = text.find(b"\n", min(bound + size, len(text) - 1)) + 1
        yield bound


def _untidy_rows(
    text: Bytes, layout: Layout, start: int, line: int, end: int
) -> tuple[list[list[str]], list[int], int]:
    """Rows by the csv module, their lines, and their end: past `end` if a row lies across it."""
    width = len(layout.names)
    rows, lines = [], []
    for record in records(text, layout.separator, start, line):
        if any(map(str.strip, record.cells)):
            rows.append(record.cells if len(record.cells) == width else _evened(record, layout))
            lines.append(record.line)
        if record.end >= end:
            break
    return rows, lines, record.end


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


def _joined(parts: list[tuple[Ints, list[str]]]) -> Coded:
    """Blocks that each have their own codes, as one column."""
    recoded, texts = factorised(list(concat(texts for _, texts in parts)))
    starts = accumulate((len(texts) for _, texts in parts), initial=0)
    codes = [recoded[start:].take(codes) for start, (codes, _) in zip(starts, parts, strict=False)]
    return Coded(_chained(codes, np.int32), texts)


def _chained(parts: Sequence[Array], dtype: type) -> Array:
    return np.concatenate([np.empty(0, dtype), *parts])
