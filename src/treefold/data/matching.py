"""When two cells are the same category or time, however a file, frame or database spelled them.

Only the standard library is used, because `to_python` copies this code into every module.
"""

from __future__ import annotations

import re
import struct
import unicodedata
from collections.abc import Hashable, Iterable
from contextlib import suppress
from datetime import date, datetime, timedelta, timezone
from functools import cached_property
from itertools import islice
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

TEXT_TYPES = ("Interval", "Period", "time", "UUID")
"""The names of the types whose values go by their text."""

NUMERAL = re.compile(r"[-+]?(\d+(\.\d*)?|\.\d+)([eE][-+]?\d+)?", re.ASCII)
# Not 12E4, which is more often a code.
SPELLED_NUMBER = re.compile(r"[-+]?(\d+\.?|\d*\.\d+|[1-9](\.\d*)?[eE][-+]?\d+)", re.ASCII)
_CLOCK = re.compile(r"(\d\d?):(\d\d)(?::(\d\d(?:\.\d+)?))?", re.ASCII)
_INVISIBLE = re.compile(r"[\s\0-\x1f\u00ad\u200b\u200e\u200f\u2060\ufeff]")
_TYPED = str.maketrans("‘’“”‐–—−", "''\"\"----")
_ISO_TIME = re.compile(r"\d{4}-\d\d-\d\d([T ]\d\d.*)?", re.ASCII)
_INTERVAL = re.compile(r"([(\[])([^,]+), ?([^,]+)([)\]])")
_COMPACT_DATE = re.compile(r"(1[89]|2[01])\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])(\d{4})?")
_EPOCH = datetime(1970, 1, 1, tzinfo=timezone.utc)  # noqa: UP017
_MICROSECOND = timedelta(microseconds=1)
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
    """What all spellings of a value share: a number, a `Moment`, a tuple of parts, or text.

    >>> meaning(" 01") == meaning("1.0") == meaning("TRUE") == meaning(1)
    True
    >>> meaning("2024-06-01") == meaning("2024-06-01T02:00+02:00")
    True
    """
    if not isinstance(value, str):
        return _as_written(value)
    text = clean(value)
    if text[:1].isalpha():
        return TRUTHS.get(text.lower(), text)
    if SPELLED_NUMBER.fullmatch(text) and abs(float(text)) < inf:
        whole, _, fraction = text.partition(".")
        with suppress(ValueError):
            if not fraction.strip("0"):
                return int(whole)
        return _as_written(float(text))
    if _ISO_TIME.fullmatch(text) and (seconds := iso_seconds(text)) is not None:
        return Moment(seconds)
    if clock := _CLOCK.fullmatch(text):
        return tuple(map(float, clock.groups("0")))
    if ends := _INTERVAL.fullmatch(text):
        return ends[1], meaning(ends[2]), meaning(ends[3]), ends[4]
    return text


def _as_written(number: float) -> float:
    """A fraction that has been through a 32-bit float, as the short decimal that it was."""
    if isinstance(number, float) and abs(number) < 2**23 and _single(number) == number:
        shorter = (float(f"{number:.{digits}g}") for digits in (6, 7, 8))
        return next((short for short in shorter if _single(short) == number), number)
    return number


def _single(number: float) -> float:
    rounded: float = struct.unpack("f", struct.pack("f", number))[0]
    return rounded


def folded(text: str) -> str:
    """What look-alikes share: no case, spaces, invisible or typeset marks, or final full stop."""
    letters = _INVISIBLE.sub("", unicodedata.normalize("NFKC", text).casefold())
    return letters.translate(_TYPED).rstrip(".") or text


class Matcher:
    """Finds a value among a column's categories: the one that it equals, or else that it means.

    >>> Matcher(["1", "2", "3+"]).category("2.0")
    '2'
    """

    def __init__(self, categories: Iterable[Any]) -> None:
        self._own = {category: category for category in categories}
        self._types = {str if isinstance(own, str) else type(own) for own in self._own}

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
    def _by_look(self) -> dict[str, str]:
        return {folded(own): own for own in self._own if isinstance(own, str)}

    @cached_property
    def _numerals_are_codes(self) -> bool:
        """Whether training kept two spellings of a number apart, as with "3.1" and "3.10"."""
        return any(
            len({clean(own) for own in group if isinstance(own, str)}) > 1
            for key, group in self._by_meaning.items()
            if type(key) in (int, float)
        )

    def category(self, value: str | float) -> Any:
        """The category that a value is, or None. One that cannot be compared is a `Misfit`."""
        if value in self._own and not (type(value) is float and abs(value) >= EXACT_INTEGERS):
            return self._own[value]
        return self._of_text(value) if isinstance(value, str) else self._of_number(value)

    def _of_text(self, text: str) -> Any:
        if (trimmed := clean(text)) in self._own:
            return trimmed
        key = meaning(trimmed)
        if isinstance(key, str) and self._types == {bool}:
            key = ANSWERS.get(key.lower(), key)
        found = self._meant(key)
        if len(found) > 1 or (type(key) in (int, float) and self._numerals_are_codes):
            found = [own for own in found if not isinstance(own, str) or clean(own) == trimmed]
        has_no_text = self._own and str not in self._types
        if has_no_text and not isinstance(key, (int, float)) and not self.is_gap(text):
            raise Misfit(
                f", but its categories are not text ({self._some()}). Convert it to their type."
            )
        return found[0] if len(found) == 1 else None

    def _of_number(self, number: float) -> Any:
        found = self._meant(meaning(number))
        if isinstance(number, bool):
            found = found or self._meant(("answer", number))
        if self._types == {str}:
            # A number has lost its spelling, and the "007" that it was is not the category "7".
            found = [text for text in found if not NUMERAL.fullmatch(clean(text))]
            if not found:
                raise Misfit(
                    f", but its categories are text ({self._some()}). Read the column as text, as "
                    "with dtype=str in pandas or categorical= in read_csv."
                )
        if len(found) > 1:
            raise Misfit(
                f", which could be its category {found[0]!r} or {found[1]!r}. Read the column "
                "as text, so that it keeps its spelling and all its digits."
            )
        return found[0] if found else None

    def _meant(self, key: Hashable) -> list[Any]:
        found = self._by_meaning.get(key, [])
        return self._by_meaning.get(("rounded", key), found) if isinstance(key, float) else found

    def _some(self) -> str:
        return ", ".join(f"{category!r:.60}" for category in islice(self._own, 4))

    def is_gap(self, value: str | float) -> bool:
        """Whether a value that is no category stands for a missing one, and so is not unseen."""
        if not isinstance(value, str):
            return False
        return not value.strip() or (str not in self._types and value.strip() in GAPS)

    def doubt(self, value: str | float) -> str | None:
        """Words of warning, if a value that is no category looks like one."""
        if not isinstance(value, str) or self.is_gap(value):
            return None
        alike = (self._meant(meaning(value)) or [self._by_look.get(folded(value))])[0]
        if alike is None:
            return None
        return (
            f", which is not its category {alike!r:.60} and so counts as missing. Spell them "
            "alike if they mean the same."
        )


def posix_seconds(time: date) -> float:
    """Seconds since 1970. A date is its midnight, and a time with no zone counts as UTC."""
    if not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day)
    if time.utcoffset() is None:
        time = time.replace(tzinfo=_EPOCH.tzinfo)
    microseconds = (time - _EPOCH) // _MICROSECOND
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


def time_doubt(number: float) -> str | None:
    """Words of warning, if a number of seconds is more likely a year, or a spreadsheet's day."""
    if not 1_000 <= number < 1_000_000 or number % 86_400 == 0:
        return None
    return (
        ", which counts as seconds since 1970, and so is in January 1970. If it is a year or a "
        "number of days, convert it to a date."
    )
