"""A tree as one HTML page that works offline.

Every box and label is drawn here, as for `to_svg`. The page's script only places those in view.
"""

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

import attrs

from treefold._text import exact_number, short_number
from treefold.data.dataset import Dataset
from treefold.data.encoding import Row
from treefold.data.schema import Label
from treefold.model.nodes import Leaf
from treefold.model.tree import Tree
from treefold.model.wording import label_text
from treefold.prediction.routing import AnySplit
from treefold.render.cards import card
from treefold.render.drawing import TEXT_STYLE, Drawing, pixels
from treefold.render.edges import branch_condition
from treefold.render.figures import class_shares, mean_text, percent, size_text
from treefold.render.histograms import histograms
from treefold.render.legend import key_entries, note_entries
from treefold.render.palette import texture_definitions
from treefold.render.scene import Direction, Scene, scene_of
from treefold.render.selection import Shown, select
from treefold.render.svg import MAX_LEAVES, Part, parts_of, runs_down, size_of, title_of


def to_html(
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
    """A page on which to fold, unfold, pan and zoom a tree, and click a node for its details.

    It is one file and needs no network. The options are those of `to_svg`, but the page holds
    every node: `max_leaves` says only how far it is unfolded at first.

    >>> from treefold import fit, id3, load_sample
    >>> to_html(fit(id3(), load_sample("weather"))).splitlines()[0]
    '<!DOCTYPE html>'
    """
    first = scene_of(
        "to_html",
        tree,
        max_leaves=max_leaves,
        at=at,
        highlight=highlight,
        addresses=addresses,
        gains=gains,
        direction=direction,
    )
    scene = attrs.evolve(first, shown=select(first.spots, None))
    parts = parts_of(scene, histograms(scene, data, range(len(scene.spots))))
    down = runs_down(parts, direction)
    picture = {
        "at": scene.at,
        "down": down,
        "opened": [item.positions[0] for item in first.shown if item.kind == "split"],
        "nodes": [_node(scene, position, part, down) for position, part in enumerate(parts)],
    }
    return Template(_asset("page.html")).substitute(
        title=escape(title_of(scene)),
        style=_asset("page.css"),
        script=_asset("layout.js") + _asset("page.js"),
        text_style=TEXT_STYLE,
        definitions=texture_definitions(len(tree.classes)),
        legend="".join(map(_inline, [*key_entries(scene), *note_entries(scene)])),
        picture=_script_safe(picture),
    )


def _asset(name: str) -> str:
    return (files(__package__) / "assets" / name).read_text(encoding="utf-8")


def _script_safe(picture: object) -> str:
    """JSON that cannot end its script element. Users' text in it is already escaped as markup."""
    return json.dumps(picture, ensure_ascii=False, separators=(",", ":")).replace("</", "<\\/")


def _inline(entry: Drawing) -> str:
    size = f'width="{pixels(entry.width + 1)}" height="{pixels(entry.height)}"'
    return f"<svg {size} {TEXT_STYLE}>{entry.markup}</svg>"


def _face(drawing: Drawing, down: bool) -> dict[str, object]:
    return {**size_of(drawing, down)._asdict(), "markup": drawing.markup}


def _node(scene: Scene, position: int, part: Part, down: bool) -> dict[str, object]:
    spot = scene.spots[position]
    folded = Shown("stack", (position,), part.parent)
    return {
        "parent": part.parent,
        "card": _face(part.box, down),
        "stack": _face(card(scene, folded), down) if spot.below else None,
        "label": _face(part.edge.label, down),
        "ribbon": part.edge.width,
        "colour": part.edge.colour,
        "lit": spot.share > 0,
        "step": escape(_step(scene, position)),
        "facts": [(escape(name), escape(fact)) for name, fact in _facts(scene, position) if fact],
    }


def _step(scene: Scene, position: int) -> str:
    """The condition on the branch that leads to a node."""
    if not position:
        return ""
    node, branch = scene.split_above(position), scene.spots[position].branch
    return f"{label_text(node.feature)} {branch_condition(node, branch, scene.tree.schema)}"


def _facts(scene: Scene, position: int) -> list[tuple[str, str]]:
    spot = scene.spots[position]
    node, summary = spot.node, spot.node.summary
    ranked = sorted(class_shares(summary).items(), key=lambda item: -item[1])
    return [
        *([("predicts", _exact(node.value))] if isinstance(node, Leaf) else _rule(scene, node)),
        ("leaves", f"{spot.leaves:,}" if spot.below else ""),
        ("size", size_text(summary)),
        ("mean", mean_text(summary, scene.tree)),
        *(
            (label_text(label), f"{short_number(share * summary.weight)} ({percent(share)})")
            for label, share in ranked
        ),
        ("impurity", "" if summary.impurity is None else short_number(summary.impurity)),
    ]


def _exact(value: Label) -> str:
    return exact_number(value) if isinstance(value, float) else label_text(value)


def _rule(scene: Scene, node: AnySplit) -> list[tuple[str, str]]:
    if node.missing == "blend":
        missing = "every branch, by weight"
    else:
        missing = f"the branch {branch_condition(node, node.missing, scene.tree.schema)}"
    return [
        ("splits on", label_text(node.feature)),
        ("if missing", missing),
        ("gain", short_number(node.gain) if node.summary.rows else ""),
    ]
