"""Single cells: from any library's scalar to a plain value, and from that to a column's terms."""

import math
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Literal, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold._display.text import exact_time
from treefold.data.advice import listed
from treefold.data.schema import Categorical, Column, Label, Time

Unseen: TypeAlias = Literal["missing", "error"]
"""What a category that training never saw does: count as missing, or raise a `DataError`."""

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_MICROSECOND = timedelta(microseconds=1)
_YEAR_10000 = 253_402_300_800


class Misfit(Exception):
    """A value does not suit its column. The text finishes "Column 'a' has 1 in row 2"."""


@attrs.frozen(repr=False)
class Instant:
    """A date or time, as POSIX seconds."""

    seconds: float

    def __repr__(self) -> str:
        return f"the time {exact_time(self.seconds)}"


Plain: TypeAlias = Label | Instant


def seconds(times: Array) -> Floats:
    """NumPy times or durations as seconds. The same instant gives the same float in any unit."""
    kind = times.dtype.kind
    micro = times.astype(f"{kind}8[us]")
    result: Floats = micro.astype(np.int64) / 1e6
    if np.datetime_data(times.dtype)[0] == "ns":
        result += (times - micro).astype(np.int64) / 1e9
    return np.where(np.isnat(times), np.nan, result)


def instant(time: date) -> Instant:
    """A date or time as an instant; with no zone, it counts as UTC."""
    if not isinstance(time, datetime):
        time = datetime(time.year, time.month, time.day)
    if time.utcoffset() is None:
        time = time.replace(tzinfo=UTC)
    return Instant((time - _EPOCH) // _MICROSECOND / 1e6 + getattr(time, "nanosecond", 0) / 1e9)


def plain(value: object) -> Plain | None:
    """A cell as a built-in value or an instant, or None if it is missing."""
    if type(value) is float:
        return None if math.isnan(value) else value
    if type(value) is str or type(value) is int or type(value) is bool or value is None:
        return value
    pandas = sys.modules.get("pandas")
    if value is np.ma.masked or (pandas and (value is pandas.NA or value is pandas.NaT)):
        return None
    match value:
        case Instant():
            return value
        case np.datetime64() | np.timedelta64():
            number = float(seconds(np.asarray(value)))
            is_time = isinstance(value, np.datetime64) and not math.isnan(number)
            return Instant(number) if is_time else plain(number)
        case date():
            return instant(value)
        case timedelta():
            return value.total_seconds()
        case Enum():
            return plain(value.value)
        case np.bool_():
            return bool(value)
        case str():
            return str(value)
        case int() | np.integer():
            return int(value)
        case Decimal() if value.is_nan():
            return None
        case Real() | Decimal():
            return plain(float(value))
    raise Misfit(
        f", a {type(value).__name__}. Each argument must be a string, a number, a boolean or a "
        "time: convert the column, or leave it out."
    )


def as_label(value: Plain) -> Label:
    """A plain value as a category or class; a time goes by its text."""
    return exact_time(value.seconds) if isinstance(value, Instant) else value


def fitted(column: Column, value: Plain | None, unseen: Unseen) -> Label | None:
    """A plain value in a column's terms: a float, or one of its categories; None if missing."""
    if value is None:
        return None
    if isinstance(column, Categorical):
        return _category(column, value, unseen)
    if isinstance(column, Time):
        return _time(value)
    if isinstance(value, str | Instant):
        raise Misfit(", but it is a column of numbers. Give a number, or None if it is missing.")
    return _number(value)


def _number(value: float) -> float:
    try:
        return float(value)
    except OverflowError:
        raise Misfit(", which is too large for a float. Scale the column down.") from None


def is_posix(number: float) -> bool:
    """Whether a number could be POSIX seconds, unlike most counts of smaller units."""
    return abs(number) <= _YEAR_10000 or abs(number) == math.inf


def _time(value: Plain) -> float:
    if isinstance(value, Instant):
        return value.seconds
    if isinstance(value, str):
        try:
            return instant(datetime.fromisoformat(value)).seconds
        except ValueError:
            pass
    elif is_posix(value):
        return float(value)
    raise Misfit(
        ", but it is a column of times. Give a date or time, text such as '2024-01-31 09:30', "
        "or seconds since 1970."
    )


def _category(column: Categorical, value: Plain, unseen: Unseen) -> Label | None:
    label = as_label(value)
    if (code := column.codes.get(label)) is not None:
        return column.values[code]
    is_text = isinstance(label, str)
    if column.values and not any(isinstance(known, str) == is_text for known in column.values):
        raise Misfit(
            f", but its categories are {'not ' if is_text else ''}text "
            f"({listed(column.values, 4)}). Convert the column to their type."
        )
    if unseen == "error":
        raise Misfit(
            f", which is not among its categories ({listed(column.values, 6)}). "
            "Correct the value, or make it missing."
        )
    return None
