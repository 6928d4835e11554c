"""Rows by pyarrow's CSV reader. It is given only those that it reads as the csv module does."""

import re
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.data.files.layout import Layout
from treefold.data.matching import GAPS
from treefold.data.numerals import plain_numbers

_NULLS = [pad + gap for gap in sorted(GAPS) for pad in ("", " ")]
_MAY_BE_SPACE = rb"\t\x0b-\r\x1c- \x80-\xbf\xc2\xe1-\xe3"  # the bytes of Unicode's spaces


class Wanted(NamedTuple):
    """The cells of a row to read as numbers with this decimal mark, and those to read as text."""

    numeric: Sequence[int]
    textual: Sequence[int]
    decimal: str


class Block(NamedTuple):
    """The wanted columns of some rows.

    Attributes:
        rows: How many rows there are.
        numbers: Floats, or None for a column that is not all plain numbers and gaps.
        texts: Codes, and the distinct texts.
    """

    rows: int
    numbers: list[Floats | None]
    texts: list[tuple[Ints, list[str]]]


def regular_block(lines: memoryview, layout: Layout, wanted: Wanted) -> Block | None:
    """Lines as a block, or None unless each is one full row that is not blank."""
    # An empty row on each side: the first keeps a byte-order mark in its cell, and the last is
    # swallowed if a quotation mark is left open.
    text = b"".join([b"\n", lines, b"\n"])
    if _is_unusual(text, layout.separator):
        return None
    table = _read(text, layout, wanted) or _read(text, layout, _as_text(wanted))
    if table is None or (b'"' in text and table.num_rows != text.count(b"\n")):
        return None
    numbers = [_numbers(table[str(at)].chunk(0), wanted.decimal) for at in wanted.numeric]
    texts = [_texts(table[str(at)].chunk(0)) for at in wanted.textual]
    is_full = any(part is not None and not np.isnan(part).any() for part in numbers)
    if not is_full and may_be_blank(layout.separator).search(text, 0, len(text) - 1):
        return None
    return Block(table.num_rows - 2, numbers, texts)


def may_be_blank(separator: str) -> re.Pattern[bytes]:
    """Matches every line that has no value, and few others."""
    return re.compile(rb'\n[%b"%b]*+\n' % (_MAY_BE_SPACE, re.escape(separator.encode())))


def _is_unusual(text: bytes, separator: str) -> bool:
    """Whether there may be a space before an opening quotation mark, or a byte that Arrow minds."""
    if not "\0" < separator < "\x7f" or b"\0" in text:
        return True
    mark = re.escape(separator.encode())
    return b'"' in text and b' "' in text and bool(re.search(rb'[\n%b] ++"' % mark, text))


def _as_text(wanted: Wanted) -> Wanted:
    return Wanted((), [*wanted.numeric, *wanted.textual], wanted.decimal)


def _read(text: bytes, layout: Layout, wanted: Wanted) -> Any:
    import pyarrow as pa
    from pyarrow import csv

    names = list(map(str, range(len(layout.names))))
    types = {names[at]: pa.float64() for at in wanted.numeric}
    types |= {names[at]: pa.dictionary(pa.int32(), pa.string()) for at in wanted.textual}
    types = types or {names[0]: pa.string()}  # to name no column would be to ask for all
    try:
        return csv.read_csv(
            pa.py_buffer(text),
            csv.ReadOptions(column_names=names, use_threads=False, block_size=len(text) + 1),
            csv.ParseOptions(
                delimiter=layout.separator, newlines_in_values=True, ignore_empty_lines=False
            ),
            csv.ConvertOptions(
                column_types=types,
                include_columns=list(types),
                null_values=_NULLS,
                decimal_point=wanted.decimal,
            ),
        ).combine_chunks()
    except (pa.ArrowInvalid, OverflowError):
        return None


# The buffers are read directly because pyarrow's own `to_numpy` imports pandas.
def _texts(array: Any) -> tuple[Ints, list[str]]:
    codes = np.frombuffer(array.indices.buffers()[1], np.int32, len(array))
    return codes[1:-1].copy(), array.dictionary.to_pylist()


def _numbers(array: Any, decimal: str) -> Floats | None:
    if hasattr(array, "dictionary"):
        codes, texts = _texts(array)
        distinct = plain_numbers(texts, decimal)
        return None if distinct is None else distinct.take(codes)
    bits, values = array.buffers()
    numbers = np.frombuffer(values, np.float64, len(array))[1:-1]
    if gaps := array.null_count - 2:
        is_present = np.unpackbits(np.frombuffer(bits, np.uint8), bitorder="little")
        numbers = np.where(is_present[1 : len(array) - 1], numbers, np.nan)
    # Arrow takes words such as "nan(1)" for a number.
    return numbers if np.count_nonzero(np.isnan(numbers)) == gaps else None
