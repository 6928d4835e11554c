"""A column's cells as numbers or categories, by the rules of `data.matching`."""

import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from typing import TypeAlias

import attrs
import numpy as np
from toolz import groupby

from treefold._display.abridging import Abridger
from treefold.data.matching import (
    ANSWERS,
    EXACT_INTEGERS,
    TRUTHS,
    Matcher,
    Misfit,
    Moment,
    clean,
    meaning,
)
from treefold.data.schema import Label
from treefold.export.sql.dialects import Dialect
from treefold.export.sql.layers import BREAK, indented

Lookup: TypeAlias = tuple[str, Mapping[str, str]]
"""One reading of a cell, and the result for each literal that it may equal."""


@attrs.frozen
class Cells:
    """One column of the table."""

    name: str
    dialect: Dialect

    def read(self, template: str = "$cell") -> str:
        """The column is qualified, because SQLite takes an unknown quoted name for a string."""
        cell = f"source.{self.dialect.identifier(self.name)}"
        message = f"Cannot read column {Abridger().name(self.name)}: "
        return self.dialect.readers.read(template, cell, self.dialect.text(message))


@attrs.frozen
class CategoryCells(Cells):
    """A column of categories, whose `literals` are all of one `kind`."""

    literals: Mapping[Label, str]
    kind: type

    def category(self) -> str:
        """The literal of the category that a cell equals, or else means, or else NULL."""
        lookups = [*self._as_text(), *self._as_number(), *self._as_truth(), *self._as_time()]
        cases = [self._case(key, results) for key, results in lookups if results] or ["NULL"]
        found = f"COALESCE({indented(f',{BREAK}'.join(cases))}{BREAK})" if cases[1:] else cases[0]
        return self.dialect.readers.exact.format(found) if self.kind is str else found

    def _as_text(self) -> Iterator[Lookup]:
        """Most cells equal their category's text, and so pay for none of the slower readings."""
        if self.kind in (str, int):
            own = {self.dialect.text(str(value)): each for value, each in self.literals.items()}
            yield self._exact("$text"), own
        texts = [str(value) for value in self.literals if self.kind is str]
        spellings = {spelling: spelling for text in texts for spelling in _spellings(text)}
        yield self._exact("$trimmed"), self._matched(spellings)

    def _as_number(self) -> Iterator[Lookup]:
        readers = self.dialect.readers
        if self.kind is float:
            yield self.read(readers.number), {each: each for each in self.literals.values()}
        if Matcher(self.literals)._numerals_are_codes:
            return
        meanings = groupby(meaning, self.literals)
        numbers = {n: own for n, own in meanings.items() if isinstance(n, int | float)}
        small = {n: own for n, own in numbers.items() if abs(n) < EXACT_INTEGERS}
        singles = {s: own for n, own in small.items() if meaning(s := float(np.float32(n))) == n}
        yield (numeral := self.read(readers.numeral)), self._meant(singles | small)
        # Long integers have gone by their digits. Only a cell that is a float may round to one.
        large = [own[0] for n, own in numbers.items() if EXACT_INTEGERS <= abs(n) < 1e308]
        is_float = self.read("replace(replace($text, 'e', ''), '.', '') <> $text")
        yield f"CASE WHEN {is_float} THEN {numeral} END", self._meant(groupby(float, large))

    def _as_truth(self) -> Iterator[Lookup]:
        lowered = self._exact("lower($trimmed)")
        words = TRUTHS | ANSWERS if self.kind is bool else TRUTHS
        yield lowered, self._matched({word: word for word in words})
        if any(clean(str(value)).lower() in ANSWERS for value in self.literals):
            stored = f"CASE WHEN {self.read(self.dialect.readers.is_boolean)} THEN {lowered} END"
            yield stored, self._matched(TRUTHS | {"1": True, "0": False})

    def _as_time(self) -> Iterator[Lookup]:
        meanings = groupby(meaning, self.literals)
        times = {key.seconds: own for key, own in meanings.items() if isinstance(key, Moment)}
        yield self.read(self.dialect.readers.moment), self._meant(times)

    def _exact(self, template: str) -> str:
        return self.read(self.dialect.readers.exact.format(template))

    def _matched(self, values: Mapping[str, Label]) -> dict[str, str]:
        """The result for each text, which stands for a value that `predict` could be given."""
        matcher, results = Matcher(self.literals), {}
        for text, value in values.items():
            try:
                if (category := matcher.category(value)) is not None:
                    results[self.dialect.text(text)] = self.literals[category]
            except Misfit:
                results[self.dialect.text(text)] = self._refusal()
        return results

    def _meant(self, numbers: Mapping[float, Sequence[Label]]) -> dict[str, str]:
        """The result for each number: the category that means it, if only one does."""
        kind = int if self.kind is int else float
        return {
            self.dialect.literal(number, kind): self.literals[own]
            for number, (own, *others) in numbers.items()
            if not others
        }

    def _refusal(self) -> str:
        """An error that has the type of a category."""
        return f"CASE WHEN {self.read('$refusal')} > 0 THEN {min(self.literals.values())} END"

    def _case(self, key: str, results: Mapping[str, str]) -> str:
        if all(value == result for value, result in results.items()):
            return f"CASE WHEN {self.dialect.is_among(key, list(results))} THEN {key} END"
        whens = " ".join(f"WHEN {value} THEN {result}" for value, result in results.items())
        return f"CASE {key} {whens} END"


def _spellings(category: str) -> Iterator[str]:
    """The usual texts that mean a category. Those of numbers and dates are parsed instead."""
    yield (text := clean(category))
    yield unicodedata.normalize("NFD", text)
    match meaning(text):
        case (str(opening), int(low) | float(low), int(high) | float(high), str(closing)):
            for comma in (", ", ","):
                yield f"{opening}{low}{comma}{high}{closing}"
                yield f"{opening}{float(low)}{comma}{float(high)}{closing}"
        case (float(hour), float(minute), float(second)):
            for clock in (f"{hour:.0f}:{minute:02.0f}", f"{hour:02.0f}:{minute:02.0f}"):
                yield from (clock, f"{clock}:{second:02.0f}", f"{clock}:{second:09.6f}")
