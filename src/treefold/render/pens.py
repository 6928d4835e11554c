"""The lines, keys and rows that the small charts are made of."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from treefold.render.axes import Axis, bottom_axis, overhang
from treefold.render.drawing import (
    Drawing,
    Point,
    column,
    dot,
    flowed,
    group,
    layers,
    path,
    row,
    text,
    through,
)
from treefold.render.palette import MUTED, PAPER, class_colour

WIDTH, HEIGHT = 420, 220
MOST_LINES = 8  # as many as there are colours
ROOM = 220  # pixels, for a name

_MOST_DOTS = 30
_DASHES = (None, "6 3", "2 2", "8 3 2 3")


class Pen(NamedTuple):
    """How a line is drawn. Lines differ in their dashes as well as their colours."""

    colour: str
    dashes: str | None = None
    width: float = 1.8

    def line(self, points: Iterable[Point]) -> Drawing:
        style = {"stroke_width": self.width, "stroke_dasharray": self.dashes}
        return path(through(points), self.colour, "none", stroke_linejoin="round", **style)

    def key(self, name: str, figure: str = "") -> Drawing:
        sample = layers(Drawing(20, 2), self.line([(0, 1), (20, 1)]))
        return row(sample, text(name, room=ROOM), text(figure, fill=MUTED), gap=5)


MAIN, SECOND, GUIDE = Pen(class_colour(0)), Pen(class_colour(5), "6 3"), Pen(MUTED, "2 3", 1)


def pen_of(position: int) -> Pen:
    return Pen(class_colour(position), _DASHES[position % len(_DASHES)])


def points_of(x: Axis, y: Axis, xs: Iterable[float], ys: Iterable[float]) -> list[Point]:
    pairs = zip(xs, ys, strict=False)
    return [(x.place(a), y.length - y.place(b)) for a, b in pairs if not math.isnan(a + b)]


def keyed(keys: Sequence[Drawing], plot: Drawing) -> Drawing:
    return column(flowed(keys, plot.width, gap=14), plot, gap=6, align=0)


def series(pen: Pen, points: Sequence[Point], notes: Iterable[str]) -> Drawing:
    """A line with a dot, and its tooltip, at each point if they are few."""
    dots = [
        group(dot(6, pen.colour, stroke=PAPER).at(x - 3, y - 3), tooltip=note)
        for (x, y), note in zip(points if len(points) <= _MOST_DOTS else (), notes, strict=False)
    ]
    return layers(pen.line(points), *dots)


def upright(x: Axis, y: Axis, number: float) -> Drawing:
    return GUIDE.line([(x.place(number), 0), (x.place(number), y.length)])


def listed_rows(
    rows: Sequence[tuple[str, Drawing]], x: Axis, name: str, *notes: Drawing
) -> Drawing:
    """Named rows of marks over one axis, with its name and any notes under it."""
    names = [text(words, room=ROOM) for words, _ in rows]
    left = max([overhang(bottom_axis(x)), *(own.width + 10 for own in names)])
    lines = [
        layers(
            own.at(left - 10 - own.width, max(marks.height - own.height, 0) / 2), marks.at(left, 0)
        )
        for own, (_, marks) in zip(names, rows, strict=True)
    ]
    under = bottom_axis(x), text(name, room=WIDTH), *notes
    return column(*lines, *(part.at(left, 0) for part in under), gap=3, align=0)
