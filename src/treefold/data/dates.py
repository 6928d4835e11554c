"""Dates as people write them. A column is read in one format, which only its values can choose."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime, time
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.matching import posix_seconds
from treefold.data.values import seconds

MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?"
    r"|sep(?:t|tember)?|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_DAYS = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?",
    r"\d\d?[-/.]\d\d?[-/.]\d{4}",
    r"\d\d?[-/]\d\d?[-/]\d\d",
    r"\d\d\.\d\d\.\d\d",
    r"\d{4}年\d\d?月\d\d?日",
    r"\d{4}-(?:0[1-9]|1[0-2])",
    rf"\d\d?[- ]{MONTH}[- ]\d\d(?:\d\d)?",
    rf"{MONTH} (?:\d\d?,? )?\d{{4}}",
)
_DATE = re.compile(rf"({'|'.join(_DAYS)})(?:(?:T|,? +)(\d\d?:\d\d.*))?", re.IGNORECASE)
_CLOCK = re.compile(r"(\d\d?)(:[\d:.]+)\s*(?:([ap])m)?\s*(Z|UTC|[-+][\d:]+)?", re.IGNORECASE)
_ISO = re.compile(r"[1-9]\d{3}-\d\d-\d\d(?:[ T]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?)?", re.ASCII)

_ORDERS = ("%Y %m %d", "%d %m %Y", "%m %d %Y", "%d %m %y", "%m %d %y", "%y %m %d")
_FORMATS = (
    *(order.replace(" ", mark) for order in _ORDERS for mark in "-/"),
    *("%Y.%m.%d", "%d.%m.%Y", "%d.%m.%y", "%Y年%m月%d日", "%Y-%m"),
    *(
        pattern.replace("%b", month)
        for pattern in ("%d %b %Y", "%d-%b-%Y", "%d-%b-%y", "%b %d, %Y", "%b %d %Y", "%b %Y")
        for month in ("%b", "%B")
    ),
)


class Reading(NamedTuple):
    """Texts as POSIX seconds in one format; NaN where it does not fit."""

    format: str
    seconds: Floats


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def in_format(text: str, date_format: str) -> float:
    """POSIX seconds by `strptime`, or NaN."""
    with suppress(ValueError, re.error):
        parsed = datetime.strptime(text, date_format)
        # `strptime` would take a plain number such as 120011 for "%Y%m%d".
        if not text.isdigit() or len(parsed.strftime(date_format)) == len(text):
            return posix_seconds(parsed)
    return math.nan


def iso_seconds(texts: Sequence[str]) -> Floats | None:
    """The quick way for a column in which every value is an ISO time with no zone."""
    if all(map(_ISO.fullmatch, texts)):
        with suppress(ValueError):
            return seconds(np.array(texts, "datetime64[us]"))
    return None


def best_readings(texts: Sequence[str], date_format: str | None) -> list[Reading]:
    """The readings that fit the most texts, without those that repeat another's answer."""
    parts = [match.groups() if (match := _DATE.fullmatch(t)) else ("", None) for t in texts]
    days = {day for day, _ in parts}
    clocks = np.array([_clock_seconds(clock) if clock else 0.0 for _, clock in parts])

    def read(day_format: str) -> Reading:
        midnight = {day: in_format(day, day_format) for day in days}
        return Reading(day_format, np.array([midnight[day] for day, _ in parts]) + clocks)

    if date_format is not None:
        whole = np.array([in_format(text, date_format) for text in texts])
        chosen = np.where(np.isnan(whole), read(date_format).seconds, whole)
        if not np.isnan(chosen).all():
            return [Reading(date_format, chosen)]
    probes = [day for day, _ in parts[:20]] + sorted(days)[-20:]
    formats = [f for f in _FORMATS if any(not math.isnan(in_format(d, f)) for d in probes)]
    readings = [read(day_format) for day_format in formats or _FORMATS[:1]]
    fewest = min(np.isnan(reading.seconds).sum() for reading in readings)
    best = [reading for reading in readings if np.isnan(reading.seconds).sum() == fewest]
    return list({reading.seconds.tobytes(): reading for reading in best}.values())


def _clock_seconds(clock: str) -> float:
    """Seconds from midnight UTC to a time of day such as `9:30`, `2:05 PM` or `14:05+01:00`."""
    if not (match := _CLOCK.fullmatch(clock)):
        return math.nan
    hour, rest, half, zone = int(match[1]), match[2], match[3], (match[4] or "").upper()
    if half:
        hour = hour % 12 + (12 if half in "pP" else 0) if 1 <= hour <= 12 else 99
    try:
        parsed = time.fromisoformat(f"{hour:02}{rest}{zone.replace('UTC', 'Z')}")
    except ValueError:
        return math.nan
    return posix_seconds(datetime.combine(datetime(1970, 1, 1), parsed))
