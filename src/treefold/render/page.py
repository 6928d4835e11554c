"""A tree as one HTML page that works offline.

Every box and label is drawn here, as for `to_svg`. The page's scripts only place those in view.
"""

import json
from collections.abc import Sequence
from html import escape
from importlib.resources import files
from string import Template

import attrs

from treefold._display.text import percent, short_number
from treefold.data.dataset import Dataset
from treefold.data.encoding import Row
from treefold.data.schema import Value
from treefold.model.ensembles import Model
from treefold.model.nodes import Leaf
from treefold.model.wording import label_text
from treefold.prediction.routing import AnySplit
from treefold.render.cards import card
from treefold.render.drawing import TEXT_STYLE, Drawing, pixels
from treefold.render.edges import branch_condition
from treefold.render.figures import (
    class_shares,
    exact_text,
    mean_text,
    mix_text,
    size_text,
)
from treefold.render.legend import key_entries, note_entries
from treefold.render.lettering import abridged
from treefold.render.palette import texture_definitions
from treefold.render.scene import Direction, Scene, scene_of
from treefold.render.selection import Shown, select, summary_of
from treefold.render.svg import MAX_LEAVES, Part, parts_of, runs_down, size_of, title_of

_LEAVES_HELD = 10_000
_LEFT_OUT = [("left out", "to_html(tree, at=address) or max_leaves=None shows these leaves")]
_MOST_CLASSES = 40  # in a node's details
_LONGEST_TEXT = 120  # characters, past which the details fold a text and a name cuts it short
_SCRIPTS = ("layout", "tree", "view", "drawing", "page")


def to_html(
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
    """A page on which to fold, unfold, pan and zoom a tree, and click a node for its details.

    It is one file and needs no network. The options are those of `to_svg`, but `max_leaves` says
    only how far the page is unfolded at first. It holds the heaviest 10,000 leaves, or as many as
    `max_leaves` asks for if that is more.

    >>> from treefold import fit, id3, load_sample
    >>> to_html(fit(id3(), load_sample("weather"))).splitlines()[0]
    '<!DOCTYPE html>'
    """
    first = scene_of("to_html", model, tree, max_leaves, at, highlight, addresses, gains, direction)
    held = None if max_leaves is None else max(max_leaves, _LEAVES_HELD)
    scene = attrs.evolve(first, shown=select(first.spots, held))
    parts = parts_of(scene, data)
    opened = set(first.splits)
    down = runs_down(parts, direction)
    picture = {
        "at": scene.at,
        "down": down,
        "leaves": scene.spots[0].leaves,
        "opened": [index for index, item in enumerate(scene.shown) if item.positions[0] in opened],
        "nodes": [
            _node(scene, item, part, down) for item, part in zip(scene.shown, parts, strict=True)
        ],
    }
    return Template(_asset("page.html")).substitute(
        title=escape(abridged(title_of(scene), _LONGEST_TEXT)),
        style=_asset("page.css"),
        script="\n".join(_asset(f"{name}.js") for name in _SCRIPTS),
        text_style=TEXT_STYLE,
        definitions=texture_definitions(len(scene.tree.classes)),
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


def _node(scene: Scene, item: Shown, part: Part, down: bool) -> dict[str, object]:
    spot = scene.spots[position := item.positions[0]]
    folded = item._replace(kind="stack")
    facts = _LEFT_OUT if item.kind in ("stack", "rest") else _facts(scene, position)
    step = "other branches" if item.kind == "rest" else _step(scene, position)
    return {
        "kind": item.kind,
        "name": escape(_name(scene, item, step)),
        "branch": spot.branch,
        "parent": part.parent,
        "card": _face(part.box, down),
        "stack": _face(card(scene, folded), down) if item.kind == "split" else None,
        "label": _face(part.edge.label, down),
        "ribbon": part.edge.width,
        "colour": part.edge.colour,
        "lit": spot.share > 0,
        "step": _foldable(step),
        "facts": [(_foldable(name), _foldable(fact)) for name, fact in facts if fact],
    }


def _foldable(words: str) -> str:
    """Text as markup. A long one shows its ends, and opens to the whole."""
    short = abridged(words, _LONGEST_TEXT)
    if short == words:
        return escape(words)
    return f"<details><summary>{escape(short)}</summary>{escape(words)}</details>"


def _name(scene: Scene, item: Shown, step: str) -> str:
    """What a screen reader says of a box: `split on wind, where outlook = rainy, 5 rows, …`."""
    spot, summary = scene.spots[item.positions[0]], summary_of(item, scene.spots)
    if item.kind in ("stack", "rest"):
        what = "leaves left out"
    elif isinstance(spot.node, Leaf):
        what = f"leaf {scene.leaf_text(spot.node.value)}"
    else:
        what = f"split on {label_text(spot.node.feature)}"
    phrases = [
        what,
        step and f"where {step}",
        size_text(summary),
        "" if scene.scores else mix_text(summary, scene.tree, item.kind == "leaf"),
        "on the row's path" if spot.share else "",
    ]
    return ", ".join(abridged(phrase, _LONGEST_TEXT) for phrase in phrases if phrase)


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
    schema, is_leaf = scene.tree.schema, isinstance(node, Leaf)
    verb = "adds" if scene.scores else "estimates" if schema.outcomes else "predicts"
    value = exact_text(node.value if isinstance(node, Leaf) else summary.value, schema)
    return [
        *([] if isinstance(node, Leaf) else _rule(scene, node)),
        (verb, value if is_leaf or schema.outcomes else ""),
        ("leaves", f"{spot.leaves:,}" if spot.below else ""),
        ("size", size_text(summary)),
        ("mean", "" if scene.scores else mean_text(summary, scene.tree)),
        *(
            (label_text(label), f"{short_number(share * summary.weight)} ({percent(share)})")
            for label, share in ranked[:_MOST_CLASSES]
        ),
        ("impurity", "" if summary.impurity is None else short_number(summary.impurity)),
    ]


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
