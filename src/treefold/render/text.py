"""Models as plain text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Literal

import attrs

from treefold._display.text import exact_number, text_width
from treefold.data.schema import Label
from treefold.errors import DataError
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf, Node, children
from treefold.model.traversal import Address, leaves, subtree
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import branch_conditions, label_text
from treefold.prediction.routing import AnySplit
from treefold.render.arguments import check_count, chosen_tree
from treefold.render.figures import counted, mix_text, size_text, target_text
from treefold.render.missing import MissingKey, missing_key
from treefold.render.overview import overview

_MOST_RAILS = 32  # deeper lines give their depth as a number, so the text grows only linearly
_WIDEST_ALIGNED = 64
_BOOSTED_NODES = 400


def to_text(
    model: Model[Label],
    *,
    max_depth: int | None = None,
    addresses: bool = False,
    at: Sequence[int] = (),
    trees: int | Literal["all"] | None = None,
) -> str:
    """A model as an indented outline: a line for each node, with its rows and class shares.

    Args:
        model: A tree, a forest or a boosted model.
        max_depth: Fold whatever lies more than this many splits down.
        addresses: Begin each line with the address that the editing functions take.
        at: The address of the subtree to show, for a single tree.
        trees: How many of an ensemble's trees to print. By default a forest prints none, and a
            boosted model as many as fit in about 400 lines.

    >>> from treefold import Leaf, Numeric, Schema, ThresholdSplit, Tree
    >>> root = ThresholdSplit("age", 17, Leaf("minor"), Leaf("adult"))
    >>> print(to_text(Tree(root, Schema([Numeric("age")], "group", ["minor", "adult"]))))
    group
    ├─ age ≤ 17 → minor
    └─ age > 17 → adult
    """
    check_count("to_text", "max_depth", max_depth, 0, None)
    check_count("to_text", "trees", trees, 0, "all", None)
    style = _Style(max_depth, addresses, scores=isinstance(model, Boosted))
    if isinstance(model, Forest | Boosted):
        if at:
            raise DataError("to_text: at= needs one tree, as in to_text(model.trees[0], at=…).")
        return _ensemble(model, _how_many(model, trees), style)
    tree = chosen_tree("to_text", model, 0)
    root = subtree(tree, at)
    key = missing_key(_splits(root, max_depth), tree.schema)
    top = _Place(root, label_text(tree.schema.target), address=tuple(map(int, at)))
    return "\n".join([_outline(tree, top, key, style), *_note(key)])


@attrs.frozen
class _Style:
    max_depth: int | None
    addresses: bool
    scores: bool  # the leaves are terms of a sum, and so are printed exactly


@attrs.frozen
class _Place:
    """A node with the start of its line, and the rails that its children's lines start with."""

    node: Node[Label]
    head: str
    rails: str = ""
    depth: int = 0
    address: Address = ()


def _how_many(model: Forest[Label] | Boosted[Label], asked: int | Literal["all"] | None) -> int:
    if asked is not None:
        return len(model.trees) if asked == "all" else asked
    if isinstance(model, Forest):
        return 0
    lines = accumulate(len(flat_form(tree).rules.feature) for tree in model.trees)
    return max(1, len(list(takewhile(lambda total: total <= _BOOSTED_NODES, lines))))


def _ensemble(model: Forest[Label] | Boosted[Label], count: int, style: _Style) -> str:
    shown = model.trees[:count]
    splits = [node for tree in shown for node in _splits(tree.root, style.max_depth)]
    key = missing_key(splits, model.schema)
    outlines = [
        _outline(tree, _Place(tree.root, _tree_title(model, position)), key, style)
        for position, tree in enumerate(shown)
    ]
    closing = _note(key)
    if left := len(model.trees) - len(shown):
        closing.append(f'{counted(left, "tree")} not shown: give trees=N or trees="all".')
    return "\n\n".join(filter(None, ["\n".join(overview(model)), *outlines, "\n".join(closing)]))


def _tree_title(model: Forest[Label] | Boosted[Label], position: int) -> str:
    if isinstance(model, Boosted) and model.link == "softmax":
        return f"tree {position}, for {label_text(model.classes[position % len(model.classes)])}"
    return f"tree {position}"


def _note(key: MissingKey) -> list[str]:
    return [f"• {key.note}" if key.marks else f"({key.note})"] if key.note else []


def _splits(root: Node[Label], max_depth: int | None) -> list[AnySplit]:
    """The splits whose branches are printed."""
    found: list[AnySplit] = []
    level, depth = [root], 0
    while level and depth != max_depth:
        found += [node for node in level if not isinstance(node, Leaf)]
        level, depth = [child for node in level for child in children(node)], depth + 1
    return found


def _outline(tree: Tree[Label], top: _Place, key: MissingKey, style: _Style) -> str:
    places = list(_places(tree, top, key, style))
    summaries = [place.node.summary for place in places]
    columns = [
        _padded([place.head + _outcome(place, tree, style) for place in places]),
        _padded(_counts_aligned([size_text(summary) for summary in summaries])),
        ["" if style.scores else mix_text(summary, tree) for summary in summaries],
    ]
    if style.addresses:
        columns.insert(0, _padded([str(place.address) for place in places]))
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _places(tree: Tree[Label], top: _Place, key: MissingKey, style: _Style) -> Iterator[_Place]:
    waiting = [top]
    while waiting:
        yield (place := waiting.pop())
        if isinstance(node := place.node, Leaf) or place.depth == style.max_depth:
            continue
        conditions, depth = branch_conditions(node, tree.schema), place.depth + 1
        indent = place.rails if depth <= _MOST_RAILS else f"{place.rails}[{depth}] "
        for branch, child in reversed(list(enumerate(children(node)))):
            corner, rail = ("└", "   ") if branch == len(conditions) - 1 else ("├", "│  ")
            tip = "•" if key.is_marked(node, branch, tree.schema) else "─"
            head = f"{indent}{corner}{tip} {label_text(node.feature)} {conditions[branch]}"
            rails = place.rails + rail if depth <= _MOST_RAILS else place.rails
            address = (*place.address, branch) if style.addresses else ()
            waiting.append(_Place(child, head, rails, depth, address))


def _outcome(place: _Place, tree: Tree[Label], style: _Style) -> str:
    match place.node:
        case Leaf(float(value)) if style.scores:
            return f" → {'+' if value > 0 else ''}{exact_number(value)}"
        case Leaf(value):
            return f" → {target_text(value, tree)}"
        case node if place.depth == style.max_depth:
            return f" … {counted(len(leaves(node)), 'leaf', 'leaves')}"
        case _:
            return ""


def _counts_aligned(sizes: Sequence[str]) -> list[str]:
    """Sizes shifted so that their first words, the counts, end in one column."""
    counts = [len(size.partition(" ")[0]) for size in sizes]
    widest = max(counts)
    return [" " * (widest - count) + size for size, count in zip(sizes, counts, strict=True)]


def _padded(cells: Sequence[str]) -> list[str]:
    """Cells of one width. A very long one sticks out rather than widen all the rest."""
    widths = [text_width(cell) for cell in cells]
    common = max((width for width in widths if width <= _WIDEST_ALIGNED), default=0)
    return [cell + " " * (common - width) for cell, width in zip(cells, widths, strict=True)]
