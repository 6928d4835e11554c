"""The box of a split, a leaf or a folded stack."""

from treefold._display.text import counted, percent, short_number
from treefold.data.schema import Label, Value
from treefold.model.nodes import Leaf
from treefold.model.summary import Summary
from treefold.model.wording import label_text
from treefold.prediction.routing import AnySplit
from treefold.render.bars import class_bar, gauge, survival_curve
from treefold.render.drawing import (
    LARGE,
    NOTHING,
    Drawing,
    boxed,
    column,
    group,
    layers,
    padded,
    rect,
    text,
)
from treefold.render.figures import (
    class_shares,
    exact_text,
    is_empty,
    is_weighted,
    mean_text,
    mix_text,
    opening,
    phrases,
    size_text,
    target_text,
)
from treefold.render.lettering import width_of
from treefold.render.palette import INK, LINE, MUTED, PAPER, tint
from treefold.render.scene import Scene
from treefold.render.selection import Shown, summary_of

_ROOM = 190  # for a user's text, beyond which it is cut short
_NARROWEST = 48
_SHEET = 3  # how far each sheet of a stack shows behind the one above
_LIT = 2.2
_MOST_LINES = 6  # of an estimate
_LONGEST_GIST = 32  # characters of a split's estimate


def card(scene: Scene, item: Shown, histogram: Drawing = NOTHING) -> Drawing:
    """One box, with its figures in full in a tooltip."""
    position, summary = item.positions[0], summary_of(item, scene.spots)
    node, share = scene.spots[position].node, scene.spots[position].share
    address = "" if item.kind == "rest" or not scene.addresses else str(scene.address(position))
    footer = text(address, fill=MUTED, room=_ROOM)
    if item.kind in ("stack", "rest"):
        leaves = sum(scene.spots[position].leaves for position in item.positions)
        face = _stack(scene, summary, leaves, footer)
    elif isinstance(node, Leaf):
        face = _leaf(scene, node, share, footer)
    else:
        face = _split(scene, node, share, column(histogram, footer))
    is_leaf = item.kind == "leaf"
    figures = [
        exact_text(node.value, scene.tree.schema) if is_leaf and isinstance(node, Leaf) else "",
        size_text(summary),
        "" if scene.scores else mix_text(summary, scene.tree, is_leaf, most=12),
    ]
    tooltip = "\n".join(filter(None, figures))
    return group(face, tooltip=tooltip, class_=f"node {item.kind}{' lit' if share else ''}")


def _split(scene: Scene, node: AnySplit, share: float, footer: Drawing) -> Drawing:
    lines = column(
        text(label_text(node.feature), LARGE, bold=True, room=_ROOM),
        _badge(scene.cell(node.feature)) if share else NOTHING,
        text(size_text(node.summary), fill=MUTED),
        text(_mean(scene, node.summary), fill=MUTED, room=_ROOM),
        text(f"gain {short_number(node.gain, 3)}", fill=MUTED)
        if scene.shows_gain(node)
        else NOTHING,
        _impurity(scene, node.summary),
    )
    bar = _bar(scene, node.summary, node.summary.value, max(lines.width, footer.width))
    outline = {"stroke": INK if share else LINE, "stroke_width": _LIT if share else None}
    return boxed(padded(column(lines, bar, footer), 8, 4), PAPER, rx=2, **outline)


def _leaf(scene: Scene, node: Leaf[Value], share: float, footer: Drawing) -> Drawing:
    room, words = _ROOM if scene.tree.classes else None, scene.leaf_text(node.value)
    lines = column(
        _wrapped(words) if scene.is_estimated else text(words, LARGE, bold=True, room=room),
        _badge(f"{percent(share)} of the row") if 0 < share < 1 else NOTHING,
        *(text(line, fill=MUTED) for line in _support(scene, node)),
        _impurity(scene, node.summary),
    )
    bar = _bar(scene, node.summary, node.value, max(lines.width, footer.width))
    if scene.is_estimated and scene.last_time:
        bar = survival_curve(scene, node.value)
    colour, empty = scene.colour(node.value), is_empty(node.summary)
    return boxed(
        padded(column(lines, bar, footer), 11, 4),
        PAPER if empty else tint(colour),
        rx=13,
        stroke=INK if share else colour,
        stroke_width=_LIT if share else 1.3,
        stroke_dasharray="4 3" if empty else None,
    )


def _wrapped(words: str) -> Drawing:
    """An estimate, on a few lines if it is a list or a sum."""
    lines: list[str] = []
    for part in phrases(words)[:100]:
        if lines and width_of(f"{lines[-1]} {part}", LARGE, True) <= 0.7 * _ROOM:
            lines[-1] += f" {part}"
        else:
            lines.append(part)
    shown = lines if len(lines) <= _MOST_LINES else [*lines[: _MOST_LINES - 1], "…"]
    return column(*(text(line, LARGE, bold=True, room=_ROOM) for line in shown))


def _support(scene: Scene, leaf: Leaf[Value]) -> list[str]:
    """The evidence for a leaf's prediction: `98% of 59`, or `± 3.1, 59 rows`."""
    summary, size = leaf.summary, size_text(leaf.summary)
    if shares := class_shares(summary):
        weighted = is_weighted(summary)
        whole = f"weight {short_number(summary.weight, 3)}" if weighted else f"{summary.rows:,}"
        return [f"{percent(shares.get(leaf.value, 0))} of {whole}"]
    if scene.scores or not (mean := mean_text(summary, scene.tree)):
        return [size]
    if mean.partition(" ")[0] != target_text(leaf.value, scene.tree):
        return [f"mean {mean}", size]
    return [", ".join(filter(None, [mean.partition(" ")[2], size]))]


def _stack(scene: Scene, summary: Summary[Value], leaves: int, footer: Drawing) -> Drawing:
    rows = f", {counted(summary.rows, 'row')}" if summary.rows else ""
    shares = class_shares(summary)
    top = max(shares, key=shares.__getitem__, default=None)
    gist = _mean(scene, summary) if top is None else f"{percent(shares[top])} {label_text(top)}"
    lines = column(
        text(f"+{counted(leaves, 'leaf', 'leaves')}{rows}"), text(gist, fill=MUTED, room=_ROOM)
    )
    bar = _bar(scene, summary, summary.value, max(lines.width, footer.width))
    content = padded(column(lines, bar, footer), 8, 3)
    sheet = rect(content.width, content.height, "#f5f7fa", rx=5, stroke=LINE)
    return layers(sheet.at(2 * _SHEET, 2 * _SHEET), sheet.at(_SHEET, _SHEET), sheet, content)


def _mean(scene: Scene, summary: Summary[Value]) -> str:
    if scene.is_estimated:
        return opening(mix_text(summary, scene.tree, is_leaf=False), _LONGEST_GIST)
    if not summary.rows or summary.mean is None or summary.spread is None:
        return ""
    return f"mean {target_text(summary.mean, scene.tree)}"


def _bar(scene: Scene, summary: Summary[Value], value: Label, width: float) -> Drawing:
    width = max(width, _NARROWEST)
    number = scene.numbers.get(value) if scene.is_estimated else value
    if scene.tree.classes or isinstance(number, str):
        bar = class_bar(scene, summary, width)
    elif number is None or not summary.rows:
        bar = NOTHING
    else:
        bar = gauge(scene, summary, number, scene.colour(value))
    return padded(bar, 0, 1, 4)


def _impurity(scene: Scene, summary: Summary[Value]) -> Drawing:
    if not scene.gains or summary.impurity is None:
        return NOTHING
    return text(f"impurity {short_number(summary.impurity, 3)}", fill=MUTED)


def _badge(words: str) -> Drawing:
    """Something about the highlighted row."""
    line = text(words, bold=True, fill=PAPER, room=_ROOM)
    return padded(boxed(padded(line, 5, 0), INK, rx=3), 0, 1)
