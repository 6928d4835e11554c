"""Showing users' values as text."""

import math
from datetime import UTC, datetime, timedelta
from decimal import Context, Decimal

_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def one_line(text: str) -> str:
    """`text` with line breaks and other control characters written as escapes."""
    if text.isprintable():
        return text
    return "".join(
        c if c.isprintable() or c in "\u00a0\u3000\u200d" else repr(c)[1:-1] for c in text
    )


def text_width(text: str) -> int:
    """The terminal cells that one line takes; a Chinese character takes two."""
    if text.isascii():
        return len(text)
    from wcwidth import wcswidth

    width: int = wcswidth(text)
    return width if width >= 0 else len(text)


def counted(count: int, one: str, many: str = "") -> str:
    """`1 row`, `2,000 rows`."""
    return f"{count:,} {one if count == 1 else many or one + 's'}"


def percent(share: float) -> str:
    """A whole percentage that reads 0% or 100% only when that is so."""
    text, is_part = f"{share:.0%}", 0 < share < 1 - 1e-12
    return {"0%": "<1%", "100%": ">99%"}.get(text, text) if is_part else text


def exact_number(number: float) -> str:
    """The shortest text that reads back as exactly this number."""
    return repr(float(number)).removesuffix(".0")


def short_number(number: float, digits: int = 4) -> str:
    """A figure for people, to `digits` significant digits but with all of its whole part."""
    if 10 ** (digits - 1) <= abs(number) < 1e15:
        return f"{number:,.0f}"
    return f"{number:.{digits}g}"


def exact_time(seconds: float) -> str:
    """POSIX seconds as a UTC date and time, with nothing rounded away."""
    if not -62_135_596_800 <= seconds < 253_402_300_800:  # years 1 to 9999
        return f"{exact_number(seconds)} s after 1970"
    whole = math.floor(seconds)
    rest = Context(prec=400).subtract(Decimal(repr(float(seconds))), whole)
    fraction = f"{rest:f}".strip("0").rstrip(".")
    stamp = (_EPOCH + timedelta(seconds=whole)).replace(tzinfo=None).isoformat(" ")
    return stamp + fraction if fraction else stamp.removesuffix(" 00:00:00")
