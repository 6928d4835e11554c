"""A file's text, and its records."""

import csv
from collections.abc import Iterator
from mmap import mmap
from typing import NamedTuple, TypeAlias

import numpy as np

from treefold.data.advice import option
from treefold.data.matching import clean
from treefold.errors import DataError

Bytes: TypeAlias = bytes | mmap
"""A file's contents. A slice of either kind is `bytes`."""


class Record(NamedTuple):
    """One row of a file: its raw cells, its first line's number, and the offset of the next."""

    cells: list[str]
    line: int
    end: int


def cell_text(cell: str) -> str:
    """A raw cell as the text that it holds."""
    return clean(cell).replace("\r", "\n")


def in_utf8(data: Bytes, encoding: str) -> Bytes:
    """A file's text in UTF-8, with no byte-order mark and every line ended by a line feed."""
    is_ascii = encoding == "utf-8" and np.frombuffer(data, np.uint8).max(initial=0) < 128
    text = data if is_ascii else _recoded(data, encoding).removeprefix("\ufeff".encode())
    if text.find(b"\r") >= 0:
        text = text[:].replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text if text[-1:] == b"\n" else b"".join([text, b"\n"])


def _recoded(data: Bytes, encoding: str) -> bytes:
    try:
        return str(data, encoding).encode()
    except UnicodeDecodeError as error:
        line = len((data[: error.start] + b".").splitlines())
        raise DataError(
            f"The file is not {encoding} text: line {line} has the byte "
            f"0x{error.object[error.start]:02x}. Save it as CSV in UTF-8, or name its encoding, "
            f"such as {option('encoding', 'gbk')} (Chinese), {option('encoding', 'cp1252')} "
            f"(Western) or {option('encoding', 'utf-16')}."
        ) from None
    except (LookupError, ValueError, TypeError):
        raise DataError(
            f"Cannot read text in the encoding {encoding!r}. Name another, such as "
            f"{option('encoding', 'utf-8')}."
        ) from None


def records(text: Bytes, separator: str, start: int = 0, line: int = 1) -> Iterator[Record]:
    """The records from an offset on, blank ones too. `line` is the number of the line there."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        while end < len(text):
            begin, end = end, text.find(b"\n", end) + 1
            yield text[begin:end].decode()

    # With spaces as the separator, skipping them would swallow empty cells.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=separator != " ")
    before = 0
    try:
        for cells in reader:
            if reader.line_num > before + 1:
                _require_closed_quotes(text[start:end].decode(), separator)
            yield Record(cells, line + before, end)
            before, start = reader.line_num, end
    except csv.Error:
        raise DataError(
            f"Line {line + before} has a quotation mark that is not closed, or a cell of over "
            f"{csv.field_size_limit():,} characters. Close the quotes, and double any inside them."
        ) from None


def _require_closed_quotes(record: str, separator: str) -> None:
    """A lenient reader lets one stray quotation mark swallow the rows that follow it."""
    next(csv.reader([record], delimiter=separator, skipinitialspace=True, strict=True))
