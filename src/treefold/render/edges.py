"""The ribbon from a split to a child, and its label."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

from treefold._display.text import counted
from treefold.data.schema import Schema, Value
from treefold.model.nodes import Split
from treefold.model.wording import (
    branch_conditions,
    category_condition,
    in_order,
    is_presence_test,
    label_text,
)
from treefold.prediction.routing import AnySplit
from treefold.render.drawing import (
    NOTHING,
    SMALL,
    Drawing,
    boxed,
    column,
    dot,
    group,
    layers,
    padded,
    row,
    text,
)
from treefold.render.lettering import abridged, width_of
from treefold.render.palette import FAINT, INK, LINE, MUTED, PAPER
from treefold.render.scene import Scene
from treefold.render.selection import Shown, summary_of

_ROOM = 124
_MOST_LINES = 3
_LISTED_IN_TOOLTIP = 1000  # characters
_THINNEST, _THICKEST = 2, 30


class Edge(NamedTuple):
    label: Drawing = NOTHING
    width: float = 0
    colour: str = LINE
    lit: bool = False


def edge(scene: Scene, item: Shown) -> Edge:
    """What leads to a box. Nothing leads to the first."""
    position = item.positions[0]
    if not position:
        return Edge()
    spot, summary = scene.spots[position], summary_of(item, scene.spots)
    colour = scene.pool_colour(summary) if item.kind == "rest" else scene.node_colour(spot.node)
    width = round(max(_THINNEST, _THICKEST * ribbon_share(scene, item)), 1)
    return Edge(_label(scene, item), width, colour, lit=spot.share > 0)


def ribbon_share(scene: Scene, item: Shown) -> float:
    """The share of the picture's weight that reaches a box; 0 in a hand-written tree."""
    part, whole = summary_of(item, scene.spots), scene.spots[0].node.summary
    return min(part.weight / whole.weight, 1) if whole.rows and whole.weight > 0 else 0


def missing_mark() -> Drawing:
    """The sign on a branch that missing values take."""
    sign = text("?", bold=True, fill=MUTED)
    return layers(dot(13, FAINT).at(0, 2), sign.at((13 - sign.width) / 2, 0))


def branch_values(node: AnySplit, branch: int, schema: Schema[Value]) -> list[str]:
    """A branch's categories in order, quoted where they would blur a list; none for a threshold."""
    if not isinstance(node, Split) or (len(node.branches) == 2 and is_presence_test(node, schema)):
        return []
    texts = map(label_text, in_order(schema[node.feature], node.branches[branch].values))
    return [f'"{value}"' if "," in value or not value.strip() else value for value in texts]


def branch_condition(node: AnySplit, branch: int, schema: Schema[Value]) -> str:
    """One of `branch_conditions`, without wording all the other branches of a wide split."""
    if isinstance(node, Split) and len(node.branches) > 2:
        return category_condition(in_order(schema[node.feature], node.branches[branch].values))
    return branch_conditions(node, schema)[branch]


def branch_text(node: AnySplit, branch: int, schema: Schema[Value]) -> str:
    """A branch's whole label: `≤ 22`, `car, tv` or `is missing`."""
    return ", ".join(branch_values(node, branch, schema)) or branch_condition(node, branch, schema)


def _label(scene: Scene, item: Shown) -> Drawing:
    node, schema = scene.split_above(item.positions[0]), scene.tree.schema
    branches = [scene.spots[position].branch for position in item.positions]
    if item.kind == "rest":
        words = text(counted(len(branches), "other branch", "other branches"), fill=MUTED)
    elif values := branch_values(node, branches[0], schema):
        words = _listing(values)
    else:
        words = text(branch_text(node, branches[0], schema))  # a threshold is never cut short
    marked = any(scene.missing.is_marked(node, branch, schema) for branch in branches)
    content = padded(row(words, missing_mark() if marked else NOTHING, gap=3), 5, 0.5)
    lit = scene.spots[item.positions[0]].share > 0
    pill = boxed(content, PAPER, rx=5, stroke=INK if lit else "#cbd2d9")
    return group(pill, class_="label lit" if lit else "label")


def _listing(values: Sequence[str]) -> Drawing:
    """Categories on a few short lines, ending in `+3 more` if they do not all fit."""
    lines: list[list[str]] = []
    for value in values:
        if len(lines) > _MOST_LINES:
            break
        if lines and width_of(", ".join([*lines[-1], value]), SMALL) <= _ROOM:
            lines[-1].append(value)
        else:
            lines.append([value])
    kept = lines if len(lines) <= _MOST_LINES else lines[: _MOST_LINES - 1]
    left = len(values) - sum(map(len, kept))
    texts = [", ".join(line) + ("" if line is lines[-1] else ",") for line in kept]
    block = column(
        *(text(line, room=_ROOM + 28) for line in texts),
        text(f"+{left:,} more", fill=MUTED) if left else NOTHING,
        gap=-1,
    )
    tooltip = listed(values, _LISTED_IN_TOOLTIP, hint=", which to_html lists")
    return group(block, tooltip=tooltip) if left else block


def listed(values: Sequence[str], room: int, hint: str = "") -> str:
    """`car, tv +3 more`: as many values as fit in `room` characters, or the first cut short."""
    kept = sum(end <= room + 2 for end in accumulate(len(value) + 2 for value in values))
    shown = ", ".join(values[:kept]) if kept else abridged(values[0], room)
    left = len(values) - max(kept, 1)
    return f"{shown} +{left:,} more{hint}" if left else shown
