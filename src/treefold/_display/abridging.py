"""Shortening what would flood a screen. Text of an ordinary size is left as it is."""

from collections.abc import Iterable, Sequence
from itertools import accumulate, takewhile
from typing import TypeVar

import attrs

LONGEST_NAME = 100  # characters, like the next two
LONGEST_PASSAGE = 300
LONGEST_PARAGRAPH = 2000

T = TypeVar("T")


@attrs.define
class Abridger:
    """Shortens the parts of one view unless it is to be `full`, and remembers whether it did."""

    full: bool = False
    has_cut: bool = attrs.field(default=False, init=False)

    def cuts(self, size: int, most: int) -> bool:
        """Whether something of this size is to be shortened."""
        too_large = size > most and not self.full
        self.has_cut |= too_large
        return too_large

    def name(self, text: str) -> str:
        """A name or value. Both its ends stay, since long ones often begin alike."""
        return self._elided(text, LONGEST_NAME)

    def passage(self, text: str) -> str:
        """A line, or a table's cell."""
        return self._elided(text, LONGEST_PASSAGE)

    def paragraph(self, text: str) -> str:
        """A line of a message, or a `repr`."""
        return self._elided(text, LONGEST_PARAGRAPH)

    def names_in(self, text: str, names: Iterable[str]) -> str:
        """`text`, with each of these names shortened where it occurs."""
        for name in sorted(names, key=len, reverse=True):
            if len(name) > LONGEST_NAME and name in text:
                text = text.replace(name, self.name(name))
        return text

    def listing(self, items: Sequence[str]) -> str:
        """`a, b, c`, or `a, b, … 1,998 more`."""
        whole = ", ".join(items)
        if len(items) < 2 or not self.cuts(len(whole), LONGEST_PASSAGE):
            return whole
        ends = accumulate(len(item) + len(", ") for item in items)
        kept = max(1, len(list(takewhile(lambda end: end <= LONGEST_PASSAGE // 5, ends))))
        return ", ".join([*items[:kept], f"… {len(items) - kept:,} more"])

    def series(self, items: Sequence[str], most: int, noun: str) -> list[str]:
        """All the items, or the first and last few round a count of the others."""
        if not self.cuts(len(items), most):
            return list(items)
        end = most // 5
        return [*items[:end], f"… {len(items) - 2 * end:,} more {noun} …", *items[-end:]]

    def note(self, way: str) -> list[str]:
        """A line that names the way to see everything, if anything was shortened."""
        return [f"Shortened at …; {way} gives everything."] if self.has_cut else []

    def _elided(self, text: str, most: int) -> str:
        if not self.cuts(len(text), most):
            return text
        return f"{text[: 2 * most // 5]}…{text[-(most // 5) :]}"


def short_message(text: str, way: str) -> str:
    """`text` with its very long lines shortened, and then a note of the `way` to see them."""
    lines = list(map((short := Abridger()).paragraph, text.split("\n")))
    return "\n".join([*lines, *short.note(way)])


def short_repr(cls: type[T]) -> type[T]:
    """A class whose `repr` loses its middle when it is very long. Its fields hold everything."""
    whole = cls.__repr__
    setattr(cls, "__repr__", lambda self: Abridger().paragraph(whole(self)))  # noqa: B010
    return cls
