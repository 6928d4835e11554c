"""Turning a column of a file into numbers, times or categories."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import cast

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats
from treefold._checks.limits import MAX_CATEGORIES
from treefold.data.advice import Origin, option, shown, warn
from treefold.data.cells import Cells, Coded, Numbers, Times, coded
from treefold.data.dates import (
    Reading,
    best_readings,
    in_format,
    iso_seconds,
    looks_like_date,
)
from treefold.data.files.scanning import RawColumn
from treefold.data.files.text import cell_text
from treefold.data.forms import fitting_format
from treefold.data.matching import GAPS, TRUTHS, Matcher, Misfit
from treefold.data.numerals import (
    Notation,
    looks_numeric,
    plain_numbers,
    standardised,
    why_unreadable,
)
from treefold.data.schema import Categorical, Column, Label, Time
from treefold.errors import DataError


@attrs.frozen
class _Texts:
    """A column's cleaned text, without what counts as missing."""

    cells: Coded
    values: list[str]
    origin: Origin

    def fault(self, code: int, problem: str) -> DataError:
        return self.origin.fault(self.cells.first_row(code), self.values[code], problem)

    def mostly(self, holds: Callable[[str], bool]) -> bool:
        """Whether most of the rows pass a test, or most of the distinct values."""
        passed: Bools = np.fromiter(map(holds, self.values), bool, len(self.values))
        return bool(max(passed.mean(), np.average(passed, weights=self.cells.counts())) > 0.5)

    def without(self, gaps: frozenset[str]) -> "_Texts":
        if gaps.isdisjoint(self.values):
            return self
        cells = coded(self.cells.codes, [None if text in gaps else text for text in self.values])
        return _Texts(cells, [text for text in self.values if text not in gaps], self.origin)


def is_numeric(sample: Sequence[str], notation: Notation) -> bool:
    """Whether a column that starts with these cells is worth trying to read as plain numbers."""
    present = [cell for cell in sample if cell not in GAPS]
    if not present or _fits_date_format(present, notation):
        return False
    return plain_numbers(present, notation.decimal) is not None


def guessed_cells(raw: RawColumn, origin: Origin, notation: Notation) -> Cells:
    """A column as what most of its cells are. The rest are then errors, never categories."""
    if not isinstance(raw, Coded):
        return Numbers(_without_sentinels(raw, notation))
    texts = _cleaned(raw, origin, notation)
    present = texts.without(GAPS)
    if not present.values:
        return texts.cells
    try:
        if (measured := _numbers_or_times(present, notation)) is not None:
            return measured
    except DataError as error:
        way_out = f"If the values are categories, pass {option('categorical', origin.name)}."
        raise DataError(f"{error} {way_out}") from None
    return texts.cells


def text_cells(raw: RawColumn, origin: Origin, notation: Notation) -> Coded:
    """A column as text, whatever it looks like."""
    assert isinstance(raw, Coded)
    return _cleaned(raw, origin, notation).cells


def known_cells(raw: RawColumn, column: Column, origin: Origin, notation: Notation) -> Cells:
    """A column as the type that it is known to have."""
    if not isinstance(raw, Coded):
        return Numbers(_without_sentinels(raw, notation))
    texts = _cleaned(raw, origin, notation)
    if isinstance(column, Categorical):
        return _categories(texts, column, notation)
    return (_times if isinstance(column, Time) else _numbers)(texts.without(GAPS), notation)


def _numbers_or_times(texts: _Texts, notation: Notation) -> Cells | None:
    if _fits_date_format(texts.values, notation):
        return _times(texts, notation)
    if (numbers := plain_numbers(texts.values, notation.decimal)) is not None:
        return _number_cells(texts, texts.values, numbers, notation)
    first = texts.values[:1000]
    if len(texts.values) > MAX_CATEGORIES and not any(
        looks_like_date(text) or looks_numeric(text) for text in first
    ):
        return None  # an error either way, and the limit's comes sooner
    if texts.mostly(looks_like_date):
        return _times(texts, notation)
    return _numbers(texts, notation) if texts.mostly(looks_numeric) else None


def _cleaned(raw: Coded, origin: Origin, notation: Notation) -> _Texts:
    values = [cell_text(text) for text in raw.values if isinstance(text, str)]
    return _Texts(Coded(raw.codes, values), values, origin).without(notation.missing | {""})


def _without_sentinels(numbers: Floats, notation: Notation) -> Floats:
    """Blank the numbers, such as -999, that the user says mean missing."""
    for text in notation.missing:
        if (sentinel := plain_numbers([text.replace(",", ".")], ".")) is not None:
            numbers = np.where(numbers == sentinel[0], np.nan, numbers)
    return numbers


def _numbers(texts: _Texts, notation: Notation) -> Cells:
    numerals = standardised(texts.values, notation)
    numbers = plain_numbers(numerals, notation.decimal)
    if numbers is None:
        code = next(
            i for i, n in enumerate(numerals) if plain_numbers([n], notation.decimal) is None
        )
        raise texts.fault(code, why_unreadable(texts.values[code], notation.decimal))
    return _number_cells(texts, numerals, numbers, notation)


def _number_cells(texts: _Texts, numerals: list[str], numbers: Floats, notation: Notation) -> Cells:
    """Integers stay integers: they may be classes, or too large for a float."""
    numbers = _without_sentinels(numbers, notation)
    with suppress(ValueError):
        gaps = np.isnan(numbers).tolist()
        integers = [None if gap else int(text) for text, gap in zip(numerals, gaps, strict=True)]
        return coded(texts.cells.codes, integers)
    return Numbers(np.append(numbers, np.nan).take(texts.cells.codes))


def _fits_date_format(texts: Sequence[str], notation: Notation) -> bool:
    if notation.date_format is None:
        return False
    seconds = [in_format(text, notation.date_format) for text in texts[:20]]
    return sum(map(math.isfinite, seconds)) > len(seconds) / 2


def _times(texts: _Texts, notation: Notation) -> Times:
    if not texts.values:
        return Times(np.full(len(texts.cells.codes), np.nan))
    is_users = _fits_date_format(texts.values, notation)
    seconds = None if is_users else iso_seconds(texts.values)
    if seconds is None:
        seconds = _only_reading(texts, notation.date_format)
    return Times(np.append(seconds, np.nan).take(texts.cells.codes))


def _only_reading(texts: _Texts, date_format: str | None) -> Floats:
    best, *rivals = best_readings(texts.values, date_format)
    if (unread := np.isnan(best.seconds)).any():
        code = int(np.argmax(unread))
        text = texts.values[code]
        if unread.all():
            way_out = f". Pass its strptime format as {option('date_format', fitting_format(text))}"
        else:
            way_out = (
                f", {option('date_format', best.format)}. Correct it, or pass "
                f"{option('missing', text[:60])} if it means that the value is missing"
            )
        raise texts.fault(code, f", which is not a date in the column's format{way_out}.")
    if rivals:
        choices = " or ".join(option("date_format", reading.format) for reading in (best, *rivals))
        raise texts.fault(
            int(np.argmax(best.seconds != rivals[0].seconds)),
            f", an ambiguous date: nothing shows which part is the day. Pass {choices}.",
        )
    _warn_of_century(texts, best)
    return best.seconds


def _warn_of_century(texts: _Texts, reading: Reading) -> None:
    """Two digits mean a year from 1969 to 2068, which is doubtful if it is still to come."""
    code = int(np.argmax(reading.seconds))
    if "%y" not in reading.format:
        return
    if (year := datetime.fromtimestamp(reading.seconds[code], UTC).year) > datetime.now().year:
        warn(
            f"Column {texts.origin.name!r} has {shown(texts.values[code])} in "
            f"{texts.origin.place(texts.cells.first_row(code))}, which is read as {year}, not "
            f"{year - 100}. Write years with four digits to say which is meant."
        )


def _categories(texts: _Texts, column: Categorical, notation: Notation) -> Coded:
    """Each text as the category that it spells; text that spells none stays as it is."""
    matcher = Matcher(column.values)
    is_text = all(isinstance(value, str) for value in column.values)

    def category(text: str) -> Label | None:
        number = plain_numbers([text], notation.decimal)
        for spelling in (text,) if number is None else (text, text.replace(",", ".")):
            with suppress(Misfit):  # it is raised again, with its line, if the column is used
                if (own := matcher.category(spelling)) is not None:
                    return cast(Label, own)
        if is_text:
            return text
        if text.lower() in TRUTHS:
            return TRUTHS[text.lower()]
        if number is None:
            return text
        with suppress(ValueError):
            return int(text)
        return None if math.isnan(number[0]) else float(number[0])

    return coded(texts.cells.codes, list(map(category, texts.values)))
