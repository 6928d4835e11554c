"""Numbers as people write them."""

import math
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.advice import option
from treefold.data.matching import GAPS
from treefold.errors import DataError

_NAN_FOR_GAPS = {pad + gap: math.nan for gap in GAPS for pad in ("", " ")}
_SPACES = " \u00a0\u202f\u2009"
_MARKS = f"{_SPACES}'’"
_IN_ASCII = str.maketrans("−－＋．，０１２３４５６７８９", "--+.,0123456789")
_MONEY = "$€£¥￥₹"
DIGITS = rf"(\d+([.,{_MARKS}]\d{{3}})*([.,]\d*)?|[.,]\d+)([eE][-+]?\d+)?"
_LOOSE = re.compile(rf"[-+({_MONEY}\s]{{0,4}}({DIGITS}|[Ii]nf(inity)?)[-%){_MONEY}\s]{{0,3}}")
_EITHER_WAY = re.compile(r"[-+−]?[1-9]\d{0,2}([.,])\d{3}")
_FRACTION = re.compile(rf"[-+−]?\d*(?:[.,{_MARKS}]\d{{3}})*?([.,])\d+(?:[eE][-+]?\d+)?")


@attrs.frozen
class Notation:
    """How a file writes its values.

    Attributes:
        decimal: The decimal mark.
        thousands: The mark between thousands, if the user named it.
        date_format: A `strptime` format, if the user named one.
        missing: The user's own texts for a missing value, in any column.
    """

    decimal: str = "."
    thousands: str | None = None
    date_format: str | None = None
    missing: frozenset[str] = frozenset()

    def __attrs_post_init__(self) -> None:
        if self.decimal not in (".", ","):
            raise DataError(f"The decimal mark must be '.' or ',', not {self.decimal!r}.")
        if self.thousands not in (None, *".,_", *_MARKS) or self.thousands == self.decimal:
            raise DataError(
                "The thousands mark must be a comma, point, space, apostrophe or underscore, and "
                f"differ from the decimal mark; it cannot be {self.thousands!r}."
            )
        if not isinstance(self.date_format, str | None):
            raise DataError(f"date_format must be text like '%d/%m/%Y', not {self.date_format!r}.")


def decimal_mark(cells: Iterable[str], separator: str, thousands: str | None) -> str:
    """The decimal mark of a file whose first rows hold these cells."""
    if thousands in (".", ","):
        return "," if thousands == "." else "."
    if separator == ",":
        return "."
    proven, doubtful = set(), set()
    for cell in cells:
        if match := _EITHER_WAY.fullmatch(cell):
            doubtful.add(match[1])
        elif (match := _FRACTION.fullmatch(cell)) and cell.count(match[1]) == 1:
            proven.add(match[1])
    if proven:
        return "," if "," in proven else "."
    # Where only cells like 1,234 have a mark, taking the other one makes their column ask.
    return "," if separator == ";" and "," not in doubtful else "."


def looks_numeric(text: str) -> bool:
    """Whether a person would call this a number, be it `1.5`, `1 234,5`, `$5` or `(12)`."""
    return _LOOSE.fullmatch(text.translate(_IN_ASCII)) is not None


def plain_numbers(cells: list[str], decimal: str) -> Floats | None:
    """Cells as floats, if each is a gap or a number with no mark but the decimal one."""
    joined = "\0".join(cells)
    if "_" in joined or (decimal == "," and "." in joined):  # Python would read 1_2 as twelve
        return None
    numerals = joined.replace(",", ".").split("\0") if decimal == "," and cells else cells
    if len(numerals) == len(cells):
        with suppress(ValueError):
            filled = map(_NAN_FOR_GAPS.get, numerals, numerals)
            return np.fromiter(map(float, filled), np.float64, len(cells))
    return None


def standardised(texts: Sequence[str], notation: Notation) -> list[str]:
    """Numerals without their thousands marks, wherever those cannot be decimal marks."""
    texts = [text.translate(_IN_ASCII) for text in texts]
    other = "," if notation.decimal == "." else "."
    marks = _MARKS + (notation.thousands or "")
    either = _grouped(other, notation.decimal)
    if any(either.fullmatch(text) and not _EITHER_WAY.fullmatch(text) for text in texts):
        marks += other
    grouped, drop = _grouped(marks, notation.decimal), str.maketrans("", "", marks)
    return [text.translate(drop) if grouped.fullmatch(text) else text for text in texts]


def _grouped(marks: str, decimal: str) -> re.Pattern[str]:
    return re.compile(rf"[-+]?[1-9]\d{{0,2}}([{marks}]\d{{3}})+([{decimal}]\d*)?")


def why_unreadable(text: str, decimal: str) -> str:
    """The cause and the way out, for a cell of a number column that is not a number."""
    if match := _EITHER_WAY.fullmatch(text):
        return (
            f", where {match[1]!r} may mark thousands or decimals. Pass "
            f"{option('thousands', match[1])} or {option('decimal', match[1])}."
        )
    if (match := _FRACTION.fullmatch(text)) and match[1] != decimal:
        return (
            f", but the file's decimal mark is taken to be {decimal!r}. Use one mark throughout, "
            f"and pass {option('decimal', match[1])} if it is this one."
        )
    if looks_numeric(text):
        return ", a number with extra signs. Save the column as plain numbers, like -1234.5."
    return (
        f", among numbers. Correct it, or pass {option('missing', text[:60])} if it means that "
        "the value is missing."
    )
