"""Pieces of SVG that know their size, and ways to put them together.

Users' text becomes markup only in `text` and `group`, which escape it. Styles are attributes and
not a style sheet, which would leak into the page round a picture.
"""

from collections.abc import Iterable, Sequence
from html import escape
from typing import NamedTuple, TypeAlias

from treefold.render.lettering import FONTS, abridged, shortened, width_of
from treefold.render.palette import INK, PAPER

SMALL = 11
LARGE = 13
_LONGEST_TOOLTIP = 1200  # characters

Point: TypeAlias = tuple[float, float]


class _Element(NamedTuple):
    """An SVG element that can still be moved. `rest` is all that follows its position."""

    tag: str
    x: float
    y: float
    rest: str


class Drawing(NamedTuple):
    """Elements in a box whose top left corner is the origin."""

    width: float = 0
    height: float = 0
    elements: tuple[_Element, ...] = ()

    def at(self, x: float, y: float) -> "Drawing":
        """The drawing moved, in a box that still starts at the origin."""
        moved = [_Element(tag, left + x, top + y, rest) for tag, left, top, rest in self.elements]
        return Drawing(self.width + x, self.height + y, tuple(moved))

    @property
    def markup(self) -> str:
        return "".join(map(_markup, self.elements))


NOTHING = Drawing()


def _markup(element: _Element) -> str:
    tag, x, y, rest = element
    if tag in ("rect", "text"):
        return f'<{tag} x="{pixels(x)}" y="{pixels(y)}"{rest}'
    place = f' transform="translate({pixels(x)} {pixels(y)})"' if x or y else ""
    return f"<{tag}{place}{rest}"


def pixels(length: float) -> str:
    return f"{length:.1f}".removesuffix(".0")


def _attributes(style: dict[str, str | float | None]) -> str:
    return "".join(
        f' {name.rstrip("_").replace("_", "-")}="{value}"'
        for name, value in style.items()
        if value is not None
    )


def text(
    words: str,
    size: int = SMALL,
    *,
    bold: bool = False,
    fill: str | None = None,
    room: float | None = None,
) -> Drawing:
    """One line. If it needs more than `room` it is cut short, and its tooltip has the whole."""
    if not words:
        return NOTHING
    shown = words if room is None else shortened(words, room, size, bold)
    width = max(width_of(shown, size, bold), 1)
    style = _attributes(
        {
            "font_size": None if size == SMALL else size,
            "font_weight": "bold" if bold else None,
            "fill": fill,
            "textLength": pixels(width),
            "lengthAdjust": "spacingAndGlyphs",
        }
    )
    element = _Element("text", 0, size + 1.5, f"{style}>{escape(shown, quote=False)}</text>")
    line = Drawing(width, size + 6, (element,))
    return line if shown == words else group(line, tooltip=words)


def rect(width: float, height: float, fill: str, **style: str | float | None) -> Drawing:
    size = f' width="{pixels(width)}" height="{pixels(height)}" fill="{fill}"'
    return Drawing(width, height, (_Element("rect", 0, 0, f"{size}{_attributes(style)}/>"),))


def dot(diameter: float, fill: str, **style: str | float | None) -> Drawing:
    return rect(diameter, diameter, fill, rx=diameter / 2, **style)


def path(steps: str, stroke: str, fill: str = "none", **style: str | float | None) -> Drawing:
    """A line in SVG's path notation. It takes no room."""
    rest = f' d="{steps}" fill="{fill}" stroke="{stroke}"{_attributes(style)}/>'
    return Drawing(0, 0, (_Element("path", 0, 0, rest),))


def through(points: Iterable[Point]) -> str:
    """The path notation for straight lines through some points."""
    return "M" + "L".join(f"{pixels(x)} {pixels(y)}" for x, y in points)


def group(drawing: Drawing, *, tooltip: str = "", **style: str | float | None) -> Drawing:
    words = escape(abridged(tooltip, _LONGEST_TOOLTIP), quote=False)
    title = f"<title>{words}</title>" if tooltip else ""
    element = _Element("g", 0, 0, f"{_attributes(style)}>{title}{drawing.markup}</g>")
    return Drawing(drawing.width, drawing.height, (element,))


def layers(*drawings: Drawing) -> Drawing:
    """Drawings on top of each other, the last uppermost."""
    return Drawing(
        max((drawing.width for drawing in drawings), default=0),
        max((drawing.height for drawing in drawings), default=0),
        tuple([element for drawing in drawings for element in drawing.elements]),
    )


def column(*drawings: Drawing, gap: float = 0, align: float = 0.5) -> Drawing:
    """Drawings from top to bottom. `align` is 0 for their left edges and 1 for their right."""
    width = max((drawing.width for drawing in drawings), default=0)
    placed, y = [], 0.0
    for drawing in filter(_is_visible, drawings):
        placed.append(drawing.at((width - drawing.width) * align, y))
        y += drawing.height + gap
    return layers(*placed)


def row(*drawings: Drawing, gap: float = 0) -> Drawing:
    """Drawings from left to right, centred on one line."""
    height = max((drawing.height for drawing in drawings), default=0)
    placed, x = [], 0.0
    for drawing in filter(_is_visible, drawings):
        placed.append(drawing.at(x, (height - drawing.height) / 2))
        x += drawing.width + gap
    return layers(*placed)


def flowed(drawings: Sequence[Drawing], width: float, gap: float) -> Drawing:
    """Drawings in rows that wrap at `width`, like words."""
    lines: list[Drawing] = []
    for drawing in drawings:
        if lines and lines[-1].width + gap + drawing.width <= width:
            lines[-1] = row(lines[-1], drawing, gap=gap)
        else:
            lines.append(drawing)
    return column(*lines, gap=2, align=0)


def padded(drawing: Drawing, sides: float, top: float, bottom: float | None = None) -> Drawing:
    moved = drawing.at(sides, top)
    below = top if bottom is None else bottom
    return Drawing(moved.width + sides, moved.height + below, moved.elements)


def boxed(drawing: Drawing, fill: str, **style: str | float | None) -> Drawing:
    """A drawing on a rectangle of its own size."""
    return layers(rect(drawing.width, drawing.height, fill, **style), drawing)


def _is_visible(drawing: Drawing) -> bool:
    return bool(drawing.elements)


TEXT_STYLE = f'font-family="{FONTS}" font-size="{SMALL}" fill="{INK}" xml:space="preserve"'


def document(drawing: Drawing, description: str, definitions: str = "") -> str:
    """A whole SVG image. It brings its own paper, and so can be read on a dark page."""
    sheet = boxed(padded(drawing, 16, 14), PAPER, rx=6)
    width, height = round(sheet.width + 0.5), round(sheet.height + 0.5)
    body = "\n".join(map(_markup, sheet.elements))
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" role="img" aria-label="{escape(description)}" '
        f"{TEXT_STYLE}>{definitions}\n{body}\n</svg>\n"
    )
