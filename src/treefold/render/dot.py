"""A tree in Graphviz's DOT language."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence

from treefold._display.text import counted, short_number
from treefold.data.encoding import Row
from treefold.data.schema import Value
from treefold.model.ensembles import Model
from treefold.model.nodes import Leaf
from treefold.model.wording import label_text
from treefold.render.edges import branch_text, branch_values, listed, ribbon_share
from treefold.render.figures import is_empty, mix_text, size_text
from treefold.render.legend import folding_note
from treefold.render.lettering import abridged
from treefold.render.palette import INK, LINE, PAPER, tint
from treefold.render.scene import Direction, Scene, scene_of
from treefold.render.selection import Shown, summary_of

_MOST_DOWNWARD = 12  # leaves
_LONGEST_LINE, _LONGEST_LISTING = 120, 240  # characters


def to_dot(
    model: Model[Value],
    *,
    tree: int = 0,
    max_leaves: int | None = None,
    at: Sequence[int] = (),
    highlight: Row | None = None,
    addresses: bool = False,
    gains: bool = False,
    direction: Direction = "auto",
) -> str:
    """A tree as Graphviz source. The options are those of `to_svg`; every leaf shows by default.

    >>> from treefold import fit, id3, load_sample
    >>> print(to_dot(fit(id3(), load_sample("weather"))))
    digraph tree {
    ...
      0 -> 1 [label=" overcast ", ...];
    ...
    }
    """
    scene = scene_of("to_dot", model, tree, max_leaves, at, highlight, addresses, gains, direction)
    ends = sum(item.kind != "split" for item in scene.shown)
    down = direction == "down" or (direction == "auto" and ends <= _MOST_DOWNWARD)
    statements = [
        f"graph [rankdir={'TB' if down else 'LR'}, ordering=out, fontname=Helvetica, fontsize=11, "
        f"label={_quoted(_caption(scene))}]",
        "node [shape=box, fontname=Helvetica, fontsize=12]",
        "edge [fontname=Helvetica, fontsize=11, arrowhead=none]",
        *_statements(scene),
    ]
    return "digraph tree {\n" + "".join(f"  {statement};\n" for statement in statements) + "}\n"


def _quoted(lines: Iterable[str]) -> str:
    """A label that is only text: Graphviz would read backslashes and HTML entities in it."""
    escapes = str.maketrans({"\\": "\\\\", '"': '\\"', "&": "&amp;"})
    escaped = (abridged(line, _LONGEST_LINE).translate(escapes) for line in lines if line)
    return '"' + "\\n".join(escaped) + '"'


def _caption(scene: Scene) -> list[str]:
    missing = f"(?) {scene.missing.note}" if scene.missing.marks else scene.missing.note
    return [scene.target, scene.verdict, *scene.role, missing, folding_note(scene)]


def _statements(scene: Scene) -> Iterator[str]:
    for index, item in enumerate(scene.shown):
        yield f"{index} [label={_quoted(_lines(scene, item))}, {_look(scene, item)}]"
        if index:
            lit = scene.spots[item.positions[0]].share
            width = round(1 + 7 * ribbon_share(scene, item), 1)
            label = _quoted(f" {line} " for line in _edge_lines(scene, item))
            look = f'penwidth={width}, color="{INK if lit else LINE}"'
            yield f"{item.parent} -> {index} [label={label}, {look}]"


def _lines(scene: Scene, item: Shown) -> Iterator[str]:
    spot, summary = scene.spots[item.positions[0]], summary_of(item, scene.spots)
    if item.kind in ("stack", "rest"):
        leaves = sum(scene.spots[position].leaves for position in item.positions)
        yield f"+{counted(leaves, 'leaf', 'leaves')}"
    elif isinstance(spot.node, Leaf):
        yield scene.leaf_text(spot.node.value)
    else:
        cell = f" {scene.cell(spot.node.feature)}" if spot.share else ""
        yield label_text(spot.node.feature) + cell
        yield f"gain {short_number(spot.node.gain, 3)}" if scene.shows_gain(spot.node) else ""
    yield size_text(summary)
    yield "" if scene.scores else mix_text(summary, scene.tree, item.kind == "leaf")
    if scene.gains and summary.impurity is not None:
        yield f"impurity {short_number(summary.impurity, 3)}"
    if scene.addresses and item.kind != "rest":
        yield str(scene.address(item.positions[0]))


def _look(scene: Scene, item: Shown) -> str:
    spot = scene.spots[item.positions[0]]
    if item.kind in ("stack", "rest"):
        return f'shape=box3d, color="{LINE}"'
    shape, fill, colour = "filled", PAPER, LINE
    if isinstance(spot.node, Leaf):
        colour = scene.colour(spot.node.value)
        empty = is_empty(spot.node.summary)
        shape, fill = ("rounded,dashed", PAPER) if empty else ("rounded,filled", tint(colour))
    outline = f'color="{INK}", penwidth=2.5' if spot.share else f'color="{colour}"'
    return f'style="{shape}", fillcolor="{fill}", {outline}'


def _edge_lines(scene: Scene, item: Shown) -> list[str]:
    node, schema = scene.split_above(item.positions[0]), scene.tree.schema
    branches = [scene.spots[position].branch for position in item.positions]
    mark = " (?)" if any(scene.missing.is_marked(node, b, schema) for b in branches) else ""
    if item.kind == "rest":
        return [counted(len(branches), "other branch", "other branches") + mark]
    values = branch_values(node, branches[0], schema)
    listing = listed(values or [branch_text(node, branches[0], schema)], _LONGEST_LISTING) + mark
    if len(values) < 2:
        return [listing]
    return textwrap.wrap(listing, 32, break_long_words=False, break_on_hyphens=False)
