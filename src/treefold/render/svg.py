"""A tree as an SVG picture."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from treefold.data.dataset import Dataset
from treefold.data.encoding import Row
from treefold.data.schema import Label
from treefold.model.tree import Tree
from treefold.model.wording import label_text
from treefold.render.cards import card
from treefold.render.drawing import (
    NOTHING,
    Drawing,
    column,
    document,
    group,
    layers,
    path,
    pixels,
    text,
)
from treefold.render.edges import Edge, edge
from treefold.render.histograms import histograms
from treefold.render.layout import STEM, Place, Size, Slot, lay_out
from treefold.render.legend import folding_note, key_entries, legend, note_entries
from treefold.render.palette import INK, MUTED, texture_definitions
from treefold.render.scene import Direction, Scene, scene_of

MAX_LEAVES = 25
_WIDEST_DOWNWARD = 1000
_NARROWEST_LEGEND = 420
_RIBBON_OPACITY = 0.42
_UNLIT_OPACITY = 0.55


def to_svg(
    tree: Tree[Label],
    *,
    max_leaves: int | None = MAX_LEAVES,
    at: Sequence[int] = (),
    highlight: Row | None = None,
    data: Dataset[Label] | None = None,
    addresses: bool = False,
    gains: bool = False,
    direction: Direction = "auto",
) -> str:
    """A picture of one tree, as the text of an SVG file. The same call gives the same bytes.

    Args:
        tree: The tree; for an ensemble, one of its `trees`.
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
    scene = scene_of(
        "to_svg",
        tree,
        max_leaves=max_leaves,
        at=at,
        highlight=highlight,
        addresses=addresses,
        gains=gains,
        direction=direction,
    )
    opened = [item.positions[0] for item in scene.shown if item.kind == "split"]
    parts = parts_of(scene, histograms(scene, data, opened))
    body = _assembled(parts, runs_down(parts, direction), dimmed=scene.spots[0].share > 0)
    notes = note_entries(scene)
    if folded := folding_note(scene):
        notes.append(text(folded, fill=MUTED))
    width = max(body.width, _NARROWEST_LEGEND)
    sheet = column(legend(key_entries(scene), width), body, legend(notes, width), gap=12, align=0)
    return document(sheet, title_of(scene), texture_definitions(len(tree.classes)))


class Part(NamedTuple):
    """A box and the edge that leads to it, drawn but not yet placed."""

    parent: int
    box: Drawing
    edge: Edge


def title_of(scene: Scene) -> str:
    return f"Decision tree for {label_text(scene.tree.schema.target)}"


def parts_of(scene: Scene, charts: Mapping[int, Drawing]) -> list[Part]:
    return [
        Part(
            item.parent,
            card(scene, item, charts.get(item.positions[0], NOTHING)),
            edge(scene, item),
        )
        for item in scene.shown
    ]


def runs_down(parts: Sequence[Part], direction: Direction) -> bool:
    """Whether to draw top down: if asked, or if that fits a page's width."""
    if direction != "auto":
        return direction == "down"
    places = lay_out(_slots(parts, down=True), in_levels=True)
    edges = (place.centre + part.box.width / 2 for part, place in zip(parts, places, strict=True))
    return max(edges) <= _WIDEST_DOWNWARD


def _size(drawing: Drawing, down: bool) -> Size:
    return Size(drawing.height, drawing.width) if down else Size(drawing.width, drawing.height)


def _slots(parts: Sequence[Part], down: bool) -> list[Slot]:
    return [
        Slot(part.parent, _size(part.box, down), _size(part.edge.label, down), part.edge.width)
        for part in parts
    ]


def _assembled(parts: Sequence[Part], down: bool, dimmed: bool) -> Drawing:
    slots = _slots(parts, down)
    places = lay_out(slots, in_levels=down)
    ribbons, trails, boxes = [], [], []
    for part, slot, place in zip(parts, slots, places, strict=True):
        box = _placed(part.box, place.start, place.centre, down)
        if part.parent < 0:
            boxes.append(box)
            continue
        course = _course(places[part.parent].start + slots[part.parent].box.along, place, down)
        ribbons.append(path(course, part.edge.colour, stroke_width=part.edge.width))
        trails.append(path(course, INK, stroke_width=2.2) if part.edge.lit else NOTHING)
        middle = (place.straight + place.start - STEM) / 2
        both = layers(
            _placed(part.edge.label, middle - slot.label.along / 2, place.centre, down), box
        )
        boxes.append(_faded(both) if dimmed and not part.edge.lit else both)
    opacity = round(_RIBBON_OPACITY * (_UNLIT_OPACITY if dimmed else 1), 2)
    return layers(group(layers(*ribbons), stroke_opacity=opacity), *trails, *boxes)


def _faded(drawing: Drawing) -> Drawing:
    return group(drawing, opacity=_UNLIT_OPACITY)


def _placed(drawing: Drawing, start: float, centre: float, down: bool) -> Drawing:
    side = centre - _size(drawing, down).across / 2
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
