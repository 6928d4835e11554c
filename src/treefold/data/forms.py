"""Text that a person would read as dates or numbers, and that is about to become categories."""

import math
import re
from collections.abc import Callable, Sequence

import numpy as np

from treefold.data.advice import Origin, option, shown, warn
from treefold.data.cells import Coded
from treefold.data.dates import MONTH, in_format, looks_like_date
from treefold.data.matching import GAPS, NUMERAL
from treefold.data.numerals import DIGITS, looks_numeric

_SAMPLE = 500  # the commonest values, which are enough to tell a column's form

_WORD, _DAY = r"[^\W\d]{3,12}\.?", r"\d\d?(?:st|nd|rd|th|er|\.)?"
_YEAR, _PERIOD = r"(?:19|20)\d\d", r"(?:Q[1-4]|[1-4]Q|H[12]|M\d\d?|W\d\d?)"
# The short names in German, French, Spanish and Dutch that differ from English ones.
_MONTH = (
    rf"(?:{MONTH}|mär|mrz|mai|okt|dez|janv|févr|mars|avr|juin|juil|août|déc"
    r"|ene|abr|ago|dic|mrt|mei)"
)
_HOLDS_TIME = re.compile(
    rf"\d:\d\d\b|\d[年년] ?\d\d?[月월]|\d月\d\d?日"
    rf"|\b(?:{_DAY} (?:de )?{_WORD}|{_WORD} {_DAY}),? (?:de )?[12]\d{{3}}\b"
)
_IS_TIME = re.compile(
    "|".join(
        [
            # Jan-24
            rf"(?:{_WORD},? )?{_MONTH}\.?[-/ ,'’]*(?:{_DAY}|{_YEAR})(?:[-/ ,]+\d{{2,4}})?",
            rf"(?:{_WORD},? )?(?:{_DAY}|{_YEAR})[-/. ]?{_MONTH}\.?(?:[-/. ]?\d{{2,4}})?",  # 5-Mar
            rf"{_DAY}[-/]{_WORD}[-/]\d\d(?:\d\d)?",  # 5-Okt-24
            rf"(?:{_WORD},? )?\d\d?[-/. ] ?\d\d?[-/. ] ?{_YEAR}\.?|\d\d?\.\d\d?\.\d\d",
            rf"(?:0?[1-9]|1[0-2])[-/]{_YEAR}|{_YEAR}[-/](?:0?[1-9]|1[0-2])",  # 01/2024
            r"(?:0[1-9]|1[0-2])/\d\d",  # 01/24
            rf"{_YEAR}[-/ ]?{_PERIOD}(?:-\d)?|{_PERIOD}[-/ ']*(?:FY)?{_YEAR}",  # 2024Q1
            r"(?:Q[1-4][-/ ']+|[1-4]Q|(?:Q[1-4] ?)?FY ?(?:20)?)\d\d",  # Q1-24
            rf"{_YEAR}[01]\d[0-3]\dT\d{{4,6}}Z?",
        ]
    ),
    re.IGNORECASE,
)
_FORMATS = (
    *("%b-%y", "%b %y", "%b-%Y", "%B-%y", "%B-%Y", "%m/%Y", "%m/%y", "%m-%Y", "%Y/%m", "%Y-%b"),
    *("%d%b%Y", "%d %b %y", "%d/%b/%Y", "%Y-%b-%d", "%H:%M", "%H:%M:%S", "%I:%M %p"),
    *("%Y%m%d", "%Y%m%d%H%M", "%Y%m%d%H%M%S"),
)

_CURRENCY = (
    r"[A-Z]{0,2}[$€£¥￥₹₩₽₺₫₱฿₪₦₴]|(?:Rs|Rp|kr|Fr|zł|Kč)\.?"
    r"|USD|EUR|GBP|JPY|CNY|RMB|CHF|CAD|AUD|NZD|INR|IDR|KRW|HKD|SGD|SEK|NOK|DKK|PLN|BRL|MXN|ZAR"
)
_AMOUNT = re.compile(
    rf"[-+−(]?(?P<sign>{_CURRENCY}|'|=\")?\s*[-−(]?(?P<number>\d\d?(,\d\d)+,\d{{3}}(\.\d+)?|{DIGITS})"
    r"\s?(?P<unit>[^\d\s.,][^\d]{0,11}[23]?)?"
)


def warn_if_measured(cells: Coded, origin: Origin) -> None:
    """Speak up about categories that are dates or numbers in a form that was not read."""
    counts = cells.counts()
    commonest = np.argsort(-counts, kind="stable")[:_SAMPLE].tolist()
    rows = {
        value.strip(): counts[code]
        for code in commonest
        if isinstance(value := cells.values[code], str) and counts[code]
    }
    texts = [text for text in rows if text not in GAPS]

    def example(holds: Callable[[str], object]) -> str | None:
        """A value that passes a test, if most of the rows do, or most of the distinct values."""
        passed = [text for text in texts if len(text) <= 40 and holds(text)]
        is_usual = 2 * sum(map(rows.__getitem__, passed)) > sum(map(rows.__getitem__, texts))
        return passed[0] if is_usual or 2 * len(passed) > len(texts) else None

    if text := example(_is_time):
        found, remedy = "dates as text", "Convert them to times"
        if not looks_like_date(text):
            found = "times in an unknown form"
            remedy += f" (in a file, by {option('date_format', fitting_format(text))})"
    elif (text := example(_AMOUNT.fullmatch)) and (unit := _unit(texts)):
        found, remedy = f"the unit {unit!r} in its cells", "Move the unit to the header"
    elif (text := example(_is_formatted_number)) and not example(NUMERAL.fullmatch):
        found, remedy = "formatted numbers as text", "Convert them to plain numbers"
    else:
        return
    warn(
        f"Column {origin.name!r} has {found}, such as {shown(text)}, so they are categories. "
        f"{remedy}, or pass {option('categorical', origin.name)} to confirm."
    )


def fitting_format(text: str) -> str:
    """A `strptime` format to suggest for a time that is not read unless one is named."""
    return next((form for form in _FORMATS if not math.isnan(in_format(text, form))), "FORMAT")


def _is_time(text: str) -> bool:
    day = re.split(r"[T ]\d|Z$", text)[0]  # a clock of any form may follow it
    is_date = looks_like_date(text) or looks_like_date(day)
    return bool(is_date or _IS_TIME.fullmatch(text) or _HOLDS_TIME.search(text))


def _is_formatted_number(text: str) -> bool:
    """Whether text is like `1,234.5`, `5%`, `USD 5`, `1,23,456` or `1 1/2`."""
    amount = _AMOUNT.fullmatch(text)
    is_marked = amount is not None and bool(amount["sign"] or not amount["unit"])
    return is_marked or looks_numeric(text) or re.fullmatch(r"\d+ \d/\d\d?", text) is not None


def _unit(texts: Sequence[str]) -> str | None:
    """A unit among amounts. Codes such as 1A and 2B, or 1st and 2nd, have none."""
    amounts = [amount for text in texts if (amount := _AMOUNT.fullmatch(text))]
    units = [amount["unit"] for amount in amounts if amount["unit"] and not amount["sign"]]
    if len(units) < 3:
        return None
    if len(set(units)) == 1:
        return units[0] if 2 * len(units) > len(texts) else None
    numbers = {amount["number"] for amount in amounts}
    is_measured = len(numbers) > 40 or any(re.search(r"[.,]\d", number) for number in numbers)
    return units[0] if is_measured and len(set(units)) <= 4 else None
