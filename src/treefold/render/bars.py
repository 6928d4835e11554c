"""The small graphics inside a box: a bar of class shares, a gauge on a scale, or a curve."""

from treefold._display.text import short_number
from treefold.data.schema import Label, Value
from treefold.model.summary import Summary
from treefold.render.drawing import (
    NOTHING,
    Drawing,
    column,
    group,
    layers,
    path,
    rect,
    text,
    through,
)
from treefold.render.figures import class_shares, steps_of
from treefold.render.palette import FAINT, INK, LINE, MUTED, PAPER, class_colour, class_texture
from treefold.render.scene import Scene

GAUGE = 84
_THICKNESS = 7
_PLOT_WIDTH, _PLOT_HEIGHT = 96, 40
_SEAM = 1  # paper between two classes, so that their border does not depend on colour


def swatch(position: int, width: float, height: float) -> Drawing:
    """A patch of one class's colour and texture."""
    paints = filter(None, (class_colour(position), class_texture(position)))
    return layers(*(rect(width, height, paint) for paint in paints))


def class_bar(scene: Scene, summary: Summary[Value], width: float) -> Drawing:
    """The classes' shares, end to end in the legend's order."""
    shares = sorted((scene.codes[label], share) for label, share in class_shares(summary).items())
    parts, start = [], 0.0
    for position, share in shares:
        length = share * width
        if length >= 0.3:
            seam = _SEAM if start and length > 2 * _SEAM else 0
            parts.append(swatch(position, length - seam, _THICKNESS).at(start + seam, 0))
        start += length
    return layers(Drawing(width), *parts) if parts else NOTHING


def gauge(scene: Scene, summary: Summary[Value], value: float, colour: str) -> Drawing:
    """A tick at `value`, on a band of one standard deviation each side of the mean.

    The band of a term of a sum runs from zero to the term.
    """
    mean, spread = value if summary.mean is None else summary.mean, summary.spread or 0.0
    ends = sorted([0.0, value]) if scene.scores else [mean - spread, mean + spread]
    low, high, centre = (GAUGE * scene.on_scale(number) for number in (*ends, value))
    return layers(
        rect(GAUGE, _THICKNESS, PAPER, stroke=LINE, stroke_width=0.6).at(1, 1.5),
        rect(high - low, _THICKNESS, colour).at(1 + low, 1.5),
        rect(1.4, _THICKNESS + 3, INK).at(0.3 + centre, 0),
        Drawing(GAUGE + 2),
    )


def survival_curve(scene: Scene, curve: Label) -> Drawing:
    """The chance of survival from 1 down to 0, up to the last time at which any curve falls."""
    steps = {round(_PLOT_WIDTH * time / scene.last_time * 2) / 2: y for time, y in steps_of(curve)}
    points = [(0.0, 0.0)]
    for x, height in steps.items():  # the last of each half pixel
        points += [(x, points[-1][1]), (x, _PLOT_HEIGHT * (1 - height))]
    colour = scene.colour(curve) if scene.numbers else INK
    plot = layers(
        rect(_PLOT_WIDTH, _PLOT_HEIGHT, PAPER, stroke=LINE, stroke_width=0.6),
        rect(_PLOT_WIDTH, 1, FAINT).at(0, _PLOT_HEIGHT / 2 - 0.5),
        path(through([*points, (_PLOT_WIDTH, points[-1][1])]), colour, stroke_width=1.6),
    )
    start, end = (text(short_number(time), fill=MUTED) for time in (0, scene.last_time))
    axis = layers(start, end.at(_PLOT_WIDTH - end.width, 0))
    return group(column(plot.at(0, 2), axis), class_="curve")
