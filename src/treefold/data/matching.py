"""When two cells are the same category or time, however a file, frame or database spelled them.

Only the standard library is used, because `to_python` copies this code into every module.
"""

from __future__ import annotations

import re
import struct
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import UTC, date, datetime, timedelta
from functools import cached_property
from math import inf
from typing import Any, NamedTuple

EXACT_INTEGERS = 2**53
"""Up to this size, a float holds every integer exactly."""

_GAP_WORDS = ("na", "n/a", "n.a.", "#n/a", "<na>", "nan", "null", "none", "nil", "missing")
_GAP_SIGNS = ("", "?", "-", "--", "–", "—", ".", "\\N", "NaN", "NaT", "N/a")
GAPS = frozenset(_GAP_SIGNS).union(*((w, w.upper(), w.title()) for w in _GAP_WORDS))
"""What stands for a missing value among numbers or dates."""

TRUTHS = {"true": True, "false": False}
ANSWERS = {"yes": True, "no": False, "t": True, "f": False, "y": True, "n": False}
"""Words that some readers turn into booleans. They match booleans, but no other spelling."""

NUMERAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d.*)?", re.ASCII)
_INTERVAL = re.compile(r"([(\[])([^,]+), ([^,]+)([)\]])")
_COMPACT_DATE = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_YEAR_10000 = 253_402_300_800


class Misfit(Exception):
    """A value does not suit its column. The text finishes "Column 'a' has 1 in row 2"."""


class Moment(NamedTuple):
    """What the text of a date or time means."""

    seconds: float


def clean(text: str) -> str:
    """Text without the spaces round it, and with accents stored one way."""
    return unicodedata.normalize("NFC", text.strip())


def meaning(value: str | float) -> Hashable:
    """What all spellings of a value share: a number, a `Moment`, an interval's parts, or text.

    >>> meaning(" 01") == meaning("1.0") == meaning("TRUE") == meaning(1)
    True
    >>> meaning("2024-06-01") == meaning("2024-06-01T02:00+02:00")
    True
    """
    if not isinstance(value, str):
        return _as_written(value)
    text = clean(value)
    if NUMERAL.fullmatch(text) and abs(float(text)) < inf:
        whole, _, fraction = text.partition(".")
        with suppress(ValueError):
            if not fraction.strip("0"):
                return int(whole)
        return _as_written(float(text))
    if _ISO_TIME.fullmatch(text) and (seconds := iso_seconds(text)) is not None:
        return Moment(seconds)
    if ends := _INTERVAL.fullmatch(text):
        return ends[1], meaning(ends[2]), meaning(ends[3]), ends[4]
    return TRUTHS.get(text.lower(), text)


def _as_written(number: float) -> float:
    """A fraction that has been through a 32-bit float, as the short decimal that it was."""
    if isinstance(number, float) and abs(number) < 2**23 and _single(number) == number:
        shorter = (float(f"{number:.{digits}g}") for digits in (6, 7, 8))
        return next((short for short in shorter if _single(short) == number), number)
    return number


def _single(number: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


class Matcher:
    """Finds a value among a column's categories: the one that it equals, or else that it means.

    >>> Matcher(["1", "2", "3+"]).category("2.0")
    '2'
    """

    def __init__(self, categories: Iterable[Any]) -> None:
        self._own = {category: category for category in categories}

    @cached_property
    def _by_meaning(self) -> dict[Hashable, list[Any]]:
        groups: dict[Hashable, list[Any]] = {}
        for category in self._own:
            keys = [meaning(category)]
            if isinstance(keys[0], str) and keys[0].lower() in ANSWERS:
                keys.append(("answer", ANSWERS[keys[0].lower()]))
            elif isinstance(keys[0], int) and EXACT_INTEGERS <= abs(keys[0]) < 1e308:
                keys.append(("rounded", float(keys[0])))
            for key in keys:
                groups.setdefault(key, []).append(category)
        return groups

    @cached_property
    def _types(self) -> set[type]:
        return {str if isinstance(category, str) else type(category) for category in self._own}

    def category(self, value: str | float) -> Any:
        """The category that a value is, or None if it is none. A doubt is a `Misfit`."""
        is_rounded = isinstance(value, float) and abs(value) >= EXACT_INTEGERS
        if value in self._own and not is_rounded:
            return self._own[value]
        found = self._candidates(value)
        if not isinstance(value, str) and self._types == {str}:
            # A number has lost its spelling, and the "007" that it was is not the category "7".
            found = [text for text in found if not NUMERAL.fullmatch(clean(text))]
        if len(found) > 1:
            raise Misfit(
                f", which could be its category {found[0]!r} or {found[1]!r}. Give the value "
                "exactly as training had it, or merge the two and train again."
            )
        if not found:
            self._require_type(value)
        return found[0] if found else None

    def _candidates(self, value: str | float) -> list[Any]:
        key, groups = meaning(value), self._by_meaning
        if isinstance(key, str) and self._types == {bool}:
            key = ANSWERS.get(key.lower(), key)
        found = groups.get(key, [])
        if isinstance(key, float):
            return groups.get(("rounded", key), found)
        if isinstance(value, bool):
            return found or groups.get(("answer", value), [])
        if isinstance(value, str) and len(found) > 1:
            text = clean(value)
            return [own for own in found if isinstance(own, str) and clean(own) == text] or found
        return found

    def _require_type(self, value: str | float) -> None:
        some = ", ".join(f"{category!r:.60}" for category, _ in zip(self._own, range(4)))  # noqa: B905
        if not isinstance(value, str) and self._types == {str}:
            raise Misfit(
                f", but its categories are text ({some}). Read the column as text, as with "
                "dtype=str, or convert it."
            )
        is_word = isinstance(value, str) and not isinstance(meaning(value), int | float)
        if is_word and self._own and str not in self._types and not self.is_gap(value):
            raise Misfit(f", but its categories are not text ({some}). Convert it to their type.")

    def is_gap(self, value: str | float) -> bool:
        """Whether a value that is no category stands for a missing one, and so is not unseen."""
        if not isinstance(value, str):
            return False
        return not value.strip() or (str not in self._types and value.strip() in GAPS)


def posix_seconds(time: date) -> float:
    """Seconds since 1970. A date is its midnight, and a time with no zone counts as UTC."""
    if not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day)
    if time.utcoffset() is None:
        time = time.replace(tzinfo=UTC)
    microseconds = (time - _EPOCH) // timedelta(microseconds=1)
    return microseconds / 1e6 + getattr(time, "nanosecond", 0) / 1e9


def iso_seconds(text: str) -> float | None:
    """The time that ISO 8601 text names, or None."""
    try:
        return posix_seconds(datetime.fromisoformat(re.sub(r" ?UTC$", "Z", text.strip())))
    except ValueError:
        return None


def is_posix(number: float) -> bool:
    """Whether a number could be POSIX seconds, unlike most counts of smaller units."""
    return abs(number) <= _YEAR_10000 or abs(number) == inf


def spells_date(number: float) -> bool:
    """Whether a number's digits read as a date, as those of 20240601 and 202406010930 do."""
    return number % 1 == 0 and _COMPACT_DATE.fullmatch(str(int(number))) is not None


def time_of(value: str | float) -> float | None:
    """Text or a number in a column of times, as POSIX seconds; None if it stands for a gap."""
    if isinstance(value, str):
        if (seconds := iso_seconds(value)) is not None or value.strip() in GAPS:
            return seconds
    elif is_posix(value) and not isinstance(value, bool):
        if spells_date(value):
            raise Misfit(
                ", but it is a column of times, where a number counts seconds since 1970. This "
                "one looks like a date: give it as a date, or as text such as '2024-01-31'."
            )
        return float(value)
    raise Misfit(
        ", but it is a column of times. Give a date or time, text such as '2024-01-31 09:30', "
        "or seconds since 1970."
    )
