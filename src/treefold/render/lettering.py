"""How wide text is, with no font at hand.

A picture asks for DejaVu Sans or Verdana, and gives each character the most room that it takes in
those or in Arial. They are the widest of the common fonts, so text fits in any renderer. Each line
also states its width in `textLength`, by which a browser fits a font that is wider still.
"""

import json
import unicodedata
from functools import cache, lru_cache
from importlib.resources import files

FONTS = "'DejaVu Sans', Verdana, Helvetica, Arial, 'Noto Sans CJK SC', sans-serif"

# In ems, for characters that were not measured.
_IDEOGRAPH, _EMOJI, _OTHER = 1.0, 1.3, 0.85


@cache
def _measured(weight: str) -> dict[str, float]:
    """Widths in ems. The file lists the characters of each width, in hundredths of an em."""
    groups = json.loads((files(__package__) / "assets/widths.json").read_bytes())[weight]
    return {character: int(width) / 100 for width, group in groups.items() for character in group}


def _ems(character: str, bold: bool) -> float:
    category, wide = unicodedata.category(character), unicodedata.east_asian_width(character)
    if character == "\ufe0f":  # it turns the sign before it into an emoji
        return _EMOJI - _OTHER
    if category in ("Mn", "Me", "Cf"):
        return 0.0
    if wide in ("W", "F"):
        return _EMOJI if category == "So" else _IDEOGRAPH
    unknown = _EMOJI if category == "So" else _OTHER
    return _measured("bold" if bold else "regular").get(character, unknown)


@lru_cache(maxsize=4096)
def _advance(character: str, size: float, bold: bool) -> float:
    """A character's pixels. Some renderers round them to a whole number."""
    exact = size * _ems(character, bold)
    return max(exact, round(exact))


def width_of(text: str, size: float, bold: bool = False) -> float:
    """The pixels that one line takes."""
    return sum(_advance(character, size, bold) for character in text)


def abridged(text: str, kept: int) -> str:
    """`text`, or this many characters from both its ends: long names often differ at the end."""
    if len(text) <= kept:
        return text
    tail = kept // 3
    return f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """`text`, abridged until it fits in `room` pixels."""
    if width_of(text[:200], size, bold) <= room and len(text) <= 200:
        return text
    for kept in range(min(len(text) - 1, 60), 1, -1):
        if width_of(cut := abridged(text, kept), size, bold) <= room:
            return cut
    return text[:1] + "…"
