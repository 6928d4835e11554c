"""Single cells: from any library's scalar to a plain value, and from that to a column's terms."""

import math
import sys
from datetime import date, timedelta
from decimal import Decimal
from enum import Enum
from numbers import Real
from typing import Literal, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold._display.text import exact_time
from treefold.data.advice import listed
from treefold.data.matching import EXACT_INTEGERS, TEXT_TYPES, Misfit, posix_seconds, time_of
from treefold.data.schema import Categorical, Column, Label, Time

Unseen: TypeAlias = Literal["missing", "error"]
"""What a category that training never saw does: count as missing, or raise a `DataError`."""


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
            return Instant(posix_seconds(value))
        case timedelta():
            return value.total_seconds() + getattr(value, "nanoseconds", 0) / 1e9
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
        case Decimal() if EXACT_INTEGERS <= abs(float(value)) < 1e308 and value == int(value):
            return int(value)
        case Real() | Decimal():
            return plain(float(value))
        case np.ndarray() if value.ndim == 0 and value.dtype != object:
            return plain(value[()])
    if hasattr(value, "as_py"):  # an Arrow scalar
        return plain(value.as_py())
    if type(value).__name__ in TEXT_TYPES:
        return str(value)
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
        return _category(column, as_label(value), unseen)
    if isinstance(column, Time):
        return value.seconds if isinstance(value, Instant) else time_of(value)
    if isinstance(value, str | Instant):
        raise Misfit(
            ", but it is a column of numbers. Convert it to numbers, with None for a missing value."
        )
    return _number(value)


def _number(value: float) -> float:
    try:
        return float(value)
    except OverflowError:
        raise Misfit(", which is too large for a float. Scale the column down.") from None


def _category(column: Categorical, label: Label, unseen: Unseen) -> Label | None:
    category: Label | None = column._matcher.category(label)
    if category is None and unseen == "error" and not column._matcher.is_gap(label):
        raise Misfit(
            f", which is not among its categories ({listed(column.values, 6)}). "
            "Correct the value, or make it missing."
        )
    return category
