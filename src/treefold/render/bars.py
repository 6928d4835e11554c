"""The small graphics inside a box: a bar of class shares, or a gauge on the target's scale."""

from treefold.data.schema import Label
from treefold.model.summary import Summary
from treefold.render.drawing import NOTHING, Drawing, layers, rect
from treefold.render.figures import class_shares
from treefold.render.palette import INK, LINE, PAPER, class_colour, class_texture
from treefold.render.scene import Scene

GAUGE = 84
_THICKNESS = 7
_SEAM = 1  # paper between two classes, so that their border does not depend on colour


def swatch(position: int, width: float, height: float) -> Drawing:
    """A patch of one class's colour and texture."""
    paints = filter(None, (class_colour(position), class_texture(position)))
    return layers(*(rect(width, height, paint) for paint in paints))


def class_bar(scene: Scene, summary: Summary[Label], width: float) -> Drawing:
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


def gauge(scene: Scene, summary: Summary[Label], value: float) -> Drawing:
    """A tick at `value`, on a band of one standard deviation each side of the mean.

    The band of a term of a sum runs from zero to the term.
    """
    mean, spread = value if summary.mean is None else summary.mean, summary.spread or 0.0
    ends = sorted([0.0, value]) if scene.scores else [mean - spread, mean + spread]
    low, high, centre = (GAUGE * scene.on_scale(number) for number in (*ends, value))
    return layers(
        rect(GAUGE, _THICKNESS, PAPER, stroke=LINE, stroke_width=0.6).at(1, 1.5),
        rect(high - low, _THICKNESS, scene.colour(value)).at(1 + low, 1.5),
        rect(1.4, _THICKNESS + 3, INK).at(0.3 + centre, 0),
        Drawing(GAUGE + 2),
    )
