"""Axes and their frame, for the small charts."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from treefold._display.text import short_number
from treefold.render.drawing import NOTHING, Drawing, column, group, layers, rect, text
from treefold.render.palette import FAINT, LINE, MUTED

_STEPS = 5
_TICK = 4


class Axis(NamedTuple):
    """A range of numbers laid along `length` pixels, with the labels of some."""

    low: float
    high: float
    length: float
    ticks: Sequence[tuple[float, str]]

    def place(self, number: float) -> float:
        """How far along a number lies. One out of range lies at the nearer end."""
        return self.length * min(1, max(0, (number - self.low) / (self.high - self.low)))


def round_axis(numbers: Iterable[float], length: float, *, finest: float = 0) -> Axis:
    """An axis between round numbers that holds the finite ones given, in steps of `finest` up."""
    finite = [number for number in numbers if math.isfinite(number)] or [0.0]
    low, high = min(finite), max(finite)
    high = high if high - low > 1e-12 * abs(low) else low + (abs(low) or 1)
    rough = max((high - low) / _STEPS, finest)
    power = 10.0 ** math.floor(math.log10(rough))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor >= rough * (1 - 1e-9))
    first, last = math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9)
    digits = 3 + len(str(max(abs(first), abs(last))))
    ticks = [(n * step, short_number(n * step, digits)) for n in range(first, last + 1)]
    return Axis(first * step, last * step, length, ticks)


def tick_labels(axis: Axis, ticks: Iterable[tuple[float, Drawing]]) -> Drawing:
    """Labels under a horizontal axis, without any that would touch one listed earlier."""
    kept: list[tuple[float, Drawing]] = []
    for number, label in ticks:
        x = axis.place(number)
        if all(abs(x - place) >= (label.width + other.width) / 2 + 12 for place, other in kept):
            kept.append((x, label))
    return layers(
        rect(axis.length, 1, LINE),
        *(rect(1, _TICK, LINE).at(x - 0.5, 0) for x, _ in kept),
        *(label.at(x - label.width / 2, _TICK) for x, label in kept),
    )


def bottom_axis(axis: Axis) -> Drawing:
    return tick_labels(axis, [(number, text(label, fill=MUTED)) for number, label in axis.ticks])


def overhang(under: Drawing) -> float:
    """How far a horizontal axis's first label reaches to the left of it."""
    return -min(element.x for element in under.elements)


def plotted(marks: Drawing, x: Axis, y: Axis, names: tuple[str, str], under: Drawing) -> Drawing:
    """`marks` on a grid, with the axes' labels and names. `under` is the horizontal axis."""
    labels = [(y.length - y.place(number), text(label, fill=MUTED)) for number, label in y.ticks]
    left = max(max(label.width for _, label in labels) + 8, overhang(under))
    x_name, y_name = (text(name, room=x.length) for name in names)
    field = layers(
        *(rect(x.length, 1, FAINT).at(0, top - 0.5) for top, _ in labels),
        *(label.at(-8 - label.width, top - label.height / 2) for top, label in labels),
        under.at(0, y.length),
        x_name.at((x.length - x_name.width) / 2, y.length + under.height + 2),
        group(marks, class_="marks") if marks.elements else NOTHING,
    )
    return column(y_name, field.at(left, 10), align=0)
