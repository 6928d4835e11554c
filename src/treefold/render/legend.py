"""The key above a tree and the notes below it."""

from collections.abc import Iterable

from treefold._display.text import counted
from treefold.data.schema import Label, Value
from treefold.model.nodes import Leaf, Node
from treefold.render.bars import GAUGE, swatch
from treefold.render.drawing import LARGE, NOTHING, Drawing, flowed, group, layers, rect, row, text
from treefold.render.edges import missing_mark
from treefold.render.figures import class_shares
from treefold.render.palette import MUTED, ramp_colour
from treefold.render.scene import Scene

_MOST_CLASSES = 32  # as many as colours and textures tell apart
_RAMP_STEPS = 19


def key_entries(scene: Scene) -> list[Drawing]:
    """The target's name, then its classes or its scale."""
    name = text(scene.target, LARGE, bold=True, room=350)
    entries = _classes(scene) if scene.tree.classes else _scale(scene)
    return [name, *entries]


def note_entries(scene: Scene) -> list[Drawing]:
    """What the signs mean, and what became of the highlighted row."""
    mark = missing_mark() if scene.missing.marks else NOTHING
    notes = [
        text(scene.verdict, bold=True, room=480),
        *(text(line, fill=MUTED, room=620) for line in scene.role),
        text(f"subtree at {scene.at}" if scene.at else "", fill=MUTED, room=350),
        row(mark, text(scene.missing.note, fill=MUTED), gap=4),
    ]
    return [note for note in notes if note.elements]


def folding_note(scene: Scene) -> str:
    """How much of the tree is folded away, if any is."""
    total = scene.spots[0].leaves
    folded = total - sum(item.kind == "leaf" for item in scene.shown)
    return f"{folded:,} of {counted(total, 'leaf', 'leaves')} are folded" if folded else ""


def legend(entries: list[Drawing], width: float) -> Drawing:
    return group(flowed(entries, width, gap=14), class_="legend") if entries else NOTHING


def _classes(scene: Scene) -> list[Drawing]:
    present = {label for spot in scene.spots for label in _labels(spot.node)}
    listed = [(code, label) for label, code in scene.codes.items() if label in present]
    entries = [
        row(swatch(code, 11, 11), text(scene.leaf_text(label), room=210), gap=4)
        for code, label in listed[:_MOST_CLASSES]
    ]
    left = len(listed) - len(entries)
    return [*entries, text(f"+{left:,} more", fill=MUTED)] if left else entries


def _labels(node: Node[Value]) -> Iterable[Label]:
    return [node.value, *class_shares(node.summary)] if isinstance(node, Leaf) else []


def _scale(scene: Scene) -> list[Drawing]:
    if scene.is_estimated and not scene.numbers:
        return []
    low, high = (text(scene.leaf_text(end)) for end in scene.scale)
    step = GAUGE / _RAMP_STEPS
    ramp = [
        rect(GAUGE - place * step, 7, ramp_colour((place + 0.5) / _RAMP_STEPS)).at(place * step, 0)
        for place in range(_RAMP_STEPS)
    ]
    scale = row(low, layers(*ramp), high, gap=5)
    if scene.is_estimated:
        curves = "; curve: chance of survival by time" if scene.last_time else ""
        return [scale, text(f"colour and tick: prediction{curves}", fill=MUTED)]
    whole = scene.spots[0].node.summary
    if not whole.rows or whole.spread is None:
        return [scale]
    return [scale, text("tick: prediction; band: mean ± standard deviation", fill=MUTED)]
