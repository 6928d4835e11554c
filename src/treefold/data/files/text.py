"""A file's text, and its records."""

import csv
import gzip
import io
import os
import unicodedata
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple, TypeAlias

from treefold._checks.limits import MAX_UNPACKED_BYTES
from treefold.data.advice import option, shown
from treefold.errors import DataError

FilePath: TypeAlias = str | os.PathLike[str]

_BEST_GZIP_RATIO = 1032


class Record(NamedTuple):
    """One row of a file: its raw cells, its first line's number, and the offset of the next."""

    cells: list[str]
    line: int
    end: int


def clean(cell: str) -> str:
    """A cell without the spaces round it, and with accents stored one way."""
    return unicodedata.normalize("NFC", cell.strip())


def read_text(path: FilePath, encoding: str) -> str:
    """The whole file, with no byte-order mark and every line ended by a line feed."""
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"{shown(path)} is not a file's path. For a table in memory, use dataset.")
    text = _decoded(_read_bytes(Path(path)), encoding).removeprefix("\ufeff")
    if "\r" in text:
        text = text.replace("\r\n", "\n").replace("\r", "\n")
    return text if text.endswith("\n") else text + "\n"


def _read_bytes(path: Path) -> bytes:
    try:
        stored = path.read_bytes()
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {str(path)!r}: {reason}. Check the path.") from None
    if path.suffix.lower() != ".gz":
        return stored
    try:
        _require_unpacked_size(stored)
        return gzip.decompress(stored)
    except (OSError, EOFError, zlib.error) as error:
        raise DataError(f"Cannot unpack {str(path)!r}: {error}. Get a whole gzip file.") from None


def _require_unpacked_size(packed: bytes) -> None:
    """Measure by unpacking into nothing, since the size that gzip records wraps at 4 GiB."""
    if len(packed) * _BEST_GZIP_RATIO <= MAX_UNPACKED_BYTES:
        return
    with gzip.open(io.BytesIO(packed)) as file:
        while file.read(2**20):
            if file.tell() > MAX_UNPACKED_BYTES:
                raise DataError(
                    f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
                    "Unpack it yourself, or use fewer rows."
                )


def _decoded(data: bytes, encoding: str) -> str:
    try:
        return data.decode(encoding)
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


def records(text: str, separator: str, start: int = 0, line: int = 1) -> Iterator[Record]:
    """The records from an offset on, blank ones too. `line` is the number of the line there."""
    end = start

    def lines() -> Iterator[str]:
        nonlocal end
        while end < len(text):
            begin, end = end, text.index("\n", end) + 1
            yield text[begin:end]

    # With spaces as the separator, skipping them would swallow empty cells.
    reader = csv.reader(lines(), delimiter=separator, skipinitialspace=separator != " ")
    before = 0
    try:
        for cells in reader:
            if reader.line_num > before + 1:
                _require_closed_quotes(text[start:end], separator)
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
