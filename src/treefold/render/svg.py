"""A tree as an SVG picture."""

from collections.abc import Sequence
from typing import NamedTuple

from treefold.data.dataset import Dataset
from treefold.data.encoding import Row
from treefold.data.schema import Value
from treefold.model.ensembles import Model
from treefold.render.cards import card
from treefold.render.drawing import (
    NOTHING,
    Drawing,
    column,
    document,
    layers,
    path,
    pixels,
    rect,
    text,
)
from treefold.render.edges import Edge, edge
from treefold.render.histograms import histograms
from treefold.render.layout import STEM, Place, Size, Slot, lay_out
from treefold.render.legend import folding_note, key_entries, legend, note_entries
from treefold.render.palette import INK, MUTED, PAPER, texture_definitions
from treefold.render.scene import Direction, Scene, scene_of

MAX_LEAVES = 25
_MOST_DOWNWARD = 31  # boxes
_WIDEST_DOWNWARD = 1100
_NARROWEST_LEGEND = 480
_RIBBON_OPACITY = 0.45
_VEIL = 0.4


def to_svg(
    model: Model[Value],
    *,
    tree: int = 0,
    max_leaves: int | None = MAX_LEAVES,
    at: Sequence[int] = (),
    highlight: Row | None = None,
    data: Dataset[Value] | None = None,
    addresses: bool = False,
    gains: bool = False,
    direction: Direction = "auto",
) -> str:
    """A picture of one tree, as the text of an SVG file. The same call gives the same bytes.

    Args:
        model: A tree, a forest or a boosted model.
        tree: Which of an ensemble's trees to draw. A note says how the model uses it.
        max_leaves: The heaviest splits are opened until the picture ends in this many boxes, and
            the rest are folded into stacks. None shows every leaf.
        at: The address of the subtree to draw.
        highlight: A row, as `predict_one` takes it. Its path is opened and lit.
        data: Rows for a histogram in each numeric split.
        addresses: Show the address that the editing functions take, in each box.
        gains: Show each split's gain and each node's impurity.
        direction: "auto" draws a small tree "down" and a larger one to the "right".

    >>> from treefold import fit, id3, load_sample
    >>> picture = to_svg(fit(id3(), load_sample("weather")))
    >>> picture.startswith("<svg"), ">overcast</text>" in picture
    (True, True)
    """
    scene = scene_of("to_svg", model, tree, max_leaves, at, highlight, addresses, gains, direction)
    parts = parts_of(scene, data)
    body = _assembled(parts, runs_down(parts, direction), dimmed=scene.spots[0].share > 0)
    notes = note_entries(scene)
    if folded := folding_note(scene):
        notes.append(text(folded, fill=MUTED))
    width = min(max(body.width, _NARROWEST_LEGEND), _WIDEST_DOWNWARD)
    sheet = column(legend(key_entries(scene), width), body, legend(notes, width), gap=12, align=0)
    return document(sheet, title_of(scene), texture_definitions(len(scene.tree.classes)))


class Part(NamedTuple):
    """A box and the edge that leads to it, drawn but not yet placed."""

    parent: int
    box: Drawing
    edge: Edge


def title_of(scene: Scene) -> str:
    return f"Decision tree for {scene.target}"


def parts_of(scene: Scene, data: Dataset[Value] | None) -> list[Part]:
    charts = {} if data is None else histograms(scene, data)
    return [
        Part(
            item.parent,
            card(scene, item, charts.get(item.positions[0], NOTHING)),
            edge(scene, item),
        )
        for item in scene.shown
    ]


def runs_down(parts: Sequence[Part], direction: Direction) -> bool:
    """Whether to draw top down: if asked, or if the tree is small and fits a page's width."""
    if direction != "auto":
        return direction == "down"
    if len(parts) > _MOST_DOWNWARD:
        return False
    places = lay_out(_slots(parts, down=True), in_levels=True)
    edges = (place.centre + part.box.width / 2 for part, place in zip(parts, places, strict=True))
    return max(edges) <= _WIDEST_DOWNWARD


def size_of(drawing: Drawing, down: bool) -> Size:
    return Size(drawing.height, drawing.width) if down else Size(drawing.width, drawing.height)


def _slots(parts: Sequence[Part], down: bool) -> list[Slot]:
    return [
        Slot(part.parent, size_of(part.box, down), size_of(part.edge.label, down), part.edge.width)
        for part in parts
    ]


def _assembled(parts: Sequence[Part], down: bool, dimmed: bool) -> Drawing:
    """Every part in its place. A lit path lies above a veil, and the rest beneath it."""
    places = lay_out(_slots(parts, down), in_levels=down)
    placed = [_placed_part(index, parts, places, down) for index in range(len(parts))]
    lit = [dimmed and (part.parent < 0 or part.edge.lit) for part in parts]
    beneath, above = (
        [drawings for drawings, is_lit in zip(placed, lit, strict=True) if is_lit == wanted]
        for wanted in (False, True)
    )
    rest = _layered(beneath)
    veil = rect(rest.width + 2, rest.height + 2, PAPER, opacity=_VEIL, pointer_events="none")
    return layers(rest, veil.at(-1, -1), _layered(above)) if dimmed else rest


def _layered(placed: Sequence[tuple[Drawing, Drawing]]) -> Drawing:
    return layers(*(ribbon for ribbon, _ in placed), *(boxes for _, boxes in placed))


def _placed_part(
    index: int, parts: Sequence[Part], places: Sequence[Place], down: bool
) -> tuple[Drawing, Drawing]:
    """A part's ribbon, and its label and box."""
    (parent, box, edge), place = parts[index], places[index]
    boxes = _placed(box, place.start, place.centre, down)
    if parent < 0:
        return NOTHING, boxes
    course = _course(places[parent].start + size_of(parts[parent].box, down).along, place, down)
    ribbon = path(course, edge.colour, stroke_width=edge.width, stroke_opacity=_RIBBON_OPACITY)
    trail = path(course, INK, stroke_width=2.2) if edge.lit else NOTHING
    label_start = (place.straight + place.start - STEM - size_of(edge.label, down).along) / 2
    return layers(ribbon, trail), layers(
        _placed(edge.label, label_start, place.centre, down), boxes
    )


def _placed(drawing: Drawing, start: float, centre: float, down: bool) -> Drawing:
    side = centre - size_of(drawing, down).across / 2
    return drawing.at(side, start) if down else drawing.at(start, side)


def _course(start: float, place: Place, down: bool) -> str:
    """A curve from the parent's edge to the child's centre line, then straight on to its box."""
    bend = (start + place.straight) / 2
    points = [
        (start, place.source),
        (bend, place.source),
        (bend, place.centre),
        (place.straight, place.centre),
        (place.start + 1, place.centre),
    ]
    pairs = [" ".join(map(pixels, point[::-1] if down else point)) for point in points]
    return "M{}C{} {} {}L{}".format(*pairs)
