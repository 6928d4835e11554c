"""How wide text is, with no font at hand.

The widths are those that Arial, Helvetica and Liberation Sans share. Each line of a picture states
its width in `textLength`, so a viewer that has only a wider font fits the line into the same room.
"""

import unicodedata
from functools import lru_cache

FONTS = "Helvetica, Arial, 'Liberation Sans', 'Noto Sans CJK SC', sans-serif"


def _by_character(groups: dict[float, str]) -> dict[str, float]:
    return {character: width for width, group in groups.items() for character in group}


_REGULAR = _by_character(
    {
        0.222: "ijl'",
        0.278: " !,./:;I[\\]ft|\u00a0",
        0.333: '()-`r{}"',
        0.389: "*",
        0.5: "Jcksvxyz^",
        0.556: "#$0123456789?L_abdeghnopqu≤±",
        0.584: "+<=>~−",
        0.611: "FTZ",
        0.667: "&ABEKPSVXY",
        0.722: "CDHNRUw",
        0.778: "GOQ",
        0.833: "Mm",
        0.889: "%",
        0.944: "W",
        1.0: "@…→",
    }
)
_BOLD = _REGULAR | _by_character(
    {
        0.278: "ijl",
        0.333: "!:;[]ft",
        0.389: "r{}",
        0.556: "Jcksvxy",
        0.611: "?Lbdghnopqu",
        0.722: "&ABK",
        0.778: "w",
        0.889: "m",
    }
)


@lru_cache(maxsize=4096)
def _ems(character: str, bold: bool) -> float:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0.0
    if unicodedata.east_asian_width(character) in "WF":
        return 1.0
    unaccented = unicodedata.normalize("NFD", character)[0]
    return (_BOLD if bold else _REGULAR).get(unaccented, 0.72 if character.isupper() else 0.58)


def width_of(text: str, size: float, bold: bool = False) -> float:
    """The pixels that one line takes."""
    return size * sum(_ems(character, bold) for character in text)


def shortened(text: str, room: float, size: float, bold: bool = False) -> str:
    """`text`, or as much of both its ends as fits: long names often differ only at the end."""
    if width_of(text[:200], size, bold) <= room and len(text) <= 200:
        return text
    for kept in range(min(len(text) - 1, 60), 1, -1):
        tail = kept // 3
        cut = f"{text[: kept - tail].rstrip()}…{text[len(text) - tail :].lstrip()}"
        if width_of(cut, size, bold) <= room:
            return cut
    return text[:1] + "…"
