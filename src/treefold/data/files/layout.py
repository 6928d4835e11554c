"""Where the table is in a file: its separator, its header and its first row."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from itertools import dropwhile

import attrs

from treefold.data.advice import listed, option, warn
from treefold.data.dates import looks_like_date
from treefold.data.files.text import Bytes, Record, cell_text, records
from treefold.data.matching import GAPS
from treefold.data.numerals import looks_numeric
from treefold.data.sources import require_within_limits
from treefold.errors import DataError

_SEPARATORS = "\t;,"  # on a tie the rarer character is the less likely to be part of the text
_SAMPLE_ROWS = 200
_SAMPLE_BYTES = 2**18
_NOTE_LINES = 30


@attrs.frozen
class Layout:
    """The shape of a file's table.

    Attributes:
        separator: The character between cells.
        names: One per cell of a row; empty where the header gives none.
        start: The offset of the first row of data.
        line: The number of that row's line.
        sample: The cleaned cells of the first rows of data.
        is_doubted: Whether a warning has said that the first row may be, or not be, a header.
    """

    separator: str
    names: Sequence[str]
    start: int
    line: int
    sample: Sequence[Sequence[str]]
    is_doubted: bool = False


def find_layout(text: Bytes, separator: str | None, columns: Sequence[str] | None) -> Layout:
    """Look at a file's first rows. With `columns`, the file has no header."""
    if separator is None:
        samples = {mark: _sample(text, mark) for mark in _SEPARATORS}
        separator = max(samples, key=lambda mark: _evenness(samples[mark]))
        sample = samples[separator]
        _warn_of_bars(sample, separator)
    elif isinstance(separator, str) and len(separator) == 1 and separator not in '"\r\n':
        sample = _sample(text, separator)
    else:
        raise DataError(f"The separator must be one character, such as ';', not {separator!r}.")
    filled = [record for record in sample if any(record.cells)]
    if not filled:
        next((r for r in records(text, separator) if r.cells), None)  # raises if the quotes are bad
        raise DataError("The file is empty. It needs a header and at least one row.")
    if columns is None:
        header = _header(sample, filled)
        names, start = header.cells, header.end
        filled = filled[filled.index(header) + 1 :]
        is_doubted = _check_header(header, filled) or _warn_of_later_header(header, sample)
    else:
        names, start = list(columns), 0
        is_doubted = _looks_like_header(filled[0].cells, names, [row.cells for row in filled[1:]])
        if is_doubted:
            warn(
                f"Line {filled[0].line} is read as data but looks like a header "
                f"({listed(filled[0].cells, 4)}). If it is one, remove it or leave out "
                f"{option('columns', *names[:3], *['...'] * (len(names) > 3))}."
            )
    if filled and _extent(filled[0]) <= len(names):  # the rows may end in more separators
        names = names + [""] * (len(filled[0].cells) - len(names))
    line = text[:start].count(b"\n") + 1
    return Layout(separator, names, start, line, [record.cells for record in filled], is_doubted)


def _sample(text: Bytes, separator: str) -> list[Record]:
    sample: list[Record] = []
    filled = 0
    with suppress(DataError):  # bad quotes may only show that this is not the separator
        for cells, line, end in records(text, separator):
            record = Record(list(map(cell_text, cells)), line, end)
            if any(record.cells) or (sample and any(sample[-1].cells)):
                sample.append(record)
            filled += any(record.cells)
            if filled >= _SAMPLE_ROWS or (filled >= 5 and end > _SAMPLE_BYTES):
                break
    return sample


def _evenness(sample: list[Record]) -> int:
    """How many rows a separator cuts into the same number of cells."""
    widths = Counter(len(record.cells) for record in sample if len(record.cells) > 1)
    return max(widths.values(), default=0)


def _warn_of_bars(sample: list[Record], separator: str) -> None:
    """Bars are never guessed, but they may cut the rows as evenly as the guess does."""
    rows = [record.cells for record in sample if any(record.cells)]
    bars = {sum(cell.count("|") for cell in cells) for cells in rows}
    if len(bars) == 1 and bars != {0} and len(rows[0]) > 1:
        warn(
            f"The file is cut at {separator!r}, but every line also has the same number of '|'. "
            f"Pass {option('separator', '|')}, or {option('separator', separator)} to confirm."
        )


def _extent(record: Record) -> int:
    """The number of cells up to the last one that is not empty."""
    return max((i + 1 for i, cell in enumerate(record.cells) if cell), default=0)


def _header(sample: list[Record], filled: list[Record]) -> Record:
    """The first row that is not a title or a note: those are much shorter, or stand apart."""
    counts = Counter(len(record.cells) for record in filled)
    usual = max(counts, key=lambda length: (counts[length], length))
    width = max(_extent(record) for record in filled if len(record.cells) == usual)
    is_gap = [not any(record.cells) for record in sample] + [False]
    first_full = next(
        i
        for i, record in enumerate(sample)
        if _extent(record) == width or (_extent(record) > width and not is_gap[i + 1])
    )
    gaps = [i for i in range(first_full) if is_gap[i]]
    for record in sample[max(gaps, default=0) : first_full + 1]:
        if sum(map(bool, record.cells)) > width / 2:
            return record
    return sample[first_full]


def _check_header(header: Record, rows: list[Record]) -> bool:
    """Whether the header is in doubt."""
    require_within_limits(0, _extent(header))
    if any("\0" in name for name in header.cells):
        raise DataError(
            f"Line {header.line} has zero bytes, so the file is not text in this encoding. Save "
            f"it as CSV in UTF-8, or pass for example {option('encoding', 'utf-16-le')}."
        )
    if is_doubted := _looks_like_data(header.cells, [row.cells for row in rows]):
        warn(
            f"Line {header.line} is taken as the header but looks like data "
            f"({listed(header.cells, 4)}). If the file has no header, add one, or name the "
            f"columns with {option('columns', 'a', 'b', '...')}. If a later line repeats the "
            "header, remove that line."
        )
    return is_doubted


def _warn_of_later_header(header: Record, sample: list[Record]) -> bool:
    """Notes as wide as the table pass for its start. Then a gap, and words found nowhere else."""
    table = sample[sample.index(header) :]
    later = [record for record in dropwhile(lambda r: any(r.cells), table) if any(record.cells)]
    if len(later) < 4 or later[0].line - header.line > _NOTE_LINES or _extent(later[0]) < 2:
        return False
    rows = [record.cells for record in table if any(record.cells) and record is not later[0]]
    columns = _under_lone_words(later[0].cells, rows)
    repeats = any(max(counts.values()) > 1 for _, counts in columns)
    if is_doubted := repeats and not any(word in GAPS for word, _ in columns):
        warn(
            f"Line {later[0].line} is read as data but looks like a header "
            f"({listed(later[0].cells, 4)}). If it is one, remove the lines above it, and if not, "
            "the blank line before it."
        )
    return is_doubted


def _looks_like_data(names: list[str], rows: list[list[str]]) -> bool:
    columns = [(name, cells) for name, *cells in zip(names, *rows, strict=False) if name and cells]
    measured = [
        (name, looks(name))
        for name, cells in columns
        for looks in (looks_numeric, looks_like_date)
        if looks(cells[0]) and name not in GAPS
    ]
    if not measured:
        return sum(name in cells for name, cells in columns) > len(columns) / 2
    is_numbered = all(name == str(number) for number, (name, _) in enumerate(measured))
    return all(is_alike for _, is_alike in measured) and not is_numbered


def _looks_like_header(first: list[str], names: list[str], rows: list[list[str]]) -> bool:
    """Whether a row has the given names, or words that stand alone where the rest repeat."""
    if 2 * sum(a.casefold() == b.casefold() for a, b in zip(first, names, strict=False)) >= len(
        names
    ):
        return True
    return sum(min(counts.values()) > 1 for _, counts in _under_lone_words(first, rows)) >= 2


def _under_lone_words(row: list[str], rows: list[list[str]]) -> list[tuple[str, Counter[str]]]:
    """Each cell of a row with its column's other cells, if all are words that occur only there."""
    columns = [(cell, Counter(cells)) for cell, *cells in zip(row, *rows, strict=False) if cell]
    if not rows or any(cell in counts or looks_numeric(cell) for cell, counts in columns):
        return []
    return columns
