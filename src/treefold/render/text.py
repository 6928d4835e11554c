"""Models as plain text."""

from collections.abc import Iterator, Sequence
from itertools import accumulate, takewhile
from typing import Literal

import attrs

from treefold._display.abridging import LONGEST_NAME, Abridger
from treefold._display.text import counted, exact_number, text_width
from treefold.data.advice import worded
from treefold.data.schema import Value
from treefold.errors import DataError
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf, Node, children
from treefold.model.traversal import Address, leaves, subtree
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import branch_conditions, label_text
from treefold.prediction.routing import AnySplit
from treefold.render.arguments import check_count, chosen_tree
from treefold.render.figures import mix_text, opening, size_text, target_text
from treefold.render.missing import MissingKey, missing_key
from treefold.render.overview import overview

_MOST_RAILS = 32  # deeper lines give their depth as a number, so the text grows only linearly
_WIDEST_ALIGNED = 64
_BOOSTED_NODES = 400
_LONGEST_ESTIMATE, _LONGEST_GIST = 250, 60  # characters, of a leaf's and of a split's
_MOST_BRANCHES = 200  # of a wider split, the heaviest fifth as many are shown


def to_text(
    model: Model[Value],
    *,
    max_depth: int | None = None,
    addresses: bool = False,
    at: Sequence[int] = (),
    trees: int | Literal["all"] | None = None,
    full: bool = False,
) -> str:
    """A model as an indented outline: a line for each node, with its rows and class shares.

    Args:
        model: A tree, a forest or a boosted model.
        max_depth: Fold whatever lies more than this many splits down.
        addresses: Begin each line with the address that the editing functions take.
        at: The address of the subtree to show, for a single tree.
        trees: How many of an ensemble's trees to print. By default a forest prints none, and a
            boosted model as many as fit in about 400 lines.
        full: Shorten nothing. Otherwise very long names and sets of categories are shortened, and
            a split of more than 200 branches shows its heaviest.

    >>> from treefold import Leaf, Numeric, Schema, ThresholdSplit, Tree
    >>> root = ThresholdSplit("age", 17, Leaf("minor"), Leaf("adult"))
    >>> print(to_text(Tree(root, Schema([Numeric("age")], "group", ["minor", "adult"]))))
    group
    ├─ age ≤ 17 → minor
    └─ age > 17 → adult
    """
    check_count("to_text", "max_depth", max_depth, 0, None)
    check_count("to_text", "trees", trees, 0, "all", None)
    names = map(label_text, (model.schema.target, *model.classes))
    long_names = [name for name in names if len(name) > LONGEST_NAME]
    style = _Style(max_depth, addresses, isinstance(model, Boosted), Abridger(full), long_names)
    if isinstance(model, Forest | Boosted):
        if at:
            raise DataError("to_text: at= needs one tree, as in to_text(model.trees[0], at=…).")
        return _ensemble(model, _how_many(model, trees), style)
    tree = chosen_tree("to_text", model, 0)
    root = subtree(tree, at)
    key = missing_key(_splits(root, max_depth), tree.schema)
    top = _Place(root, label_text(tree.schema.target), address=tuple(map(int, at)))
    return "\n".join([_outline(tree, top, key, style), *_notes(key, style)])


@attrs.frozen
class _Style:
    max_depth: int | None
    addresses: bool
    scores: bool  # the leaves are terms of a sum, and so are printed exactly
    short: Abridger
    long_names: Sequence[str]  # among the target and its classes

    def shortened(self, text: str) -> str:
        return self.short.names_in(text, self.long_names)

    def figures(self, text: str, tree: Tree[Value], most: int) -> str:
        """What a node predicts or holds. An estimator's value may be of any length."""
        if tree.schema.outcomes and self.short.cuts(len(text), most):
            return self.short.passage(opening(text, most))
        return self.shortened(text)


@attrs.frozen
class _Place:
    """A node with the start of its line, and the rails that its children's lines start with.

    With no node, it stands for the branches of a wide split that are left out.
    """

    node: Node[Value] | None
    head: str
    rails: str = ""
    depth: int = 0
    address: Address = ()


def _how_many(model: Forest[Value] | Boosted[Value], asked: int | Literal["all"] | None) -> int:
    if asked is not None:
        return len(model.trees) if asked == "all" else asked
    if isinstance(model, Forest):
        return 0
    lines = accumulate(len(flat_form(tree).rules.feature) for tree in model.trees)
    return max(1, len(list(takewhile(lambda total: total <= _BOOSTED_NODES, lines))))


def _ensemble(model: Forest[Value] | Boosted[Value], count: int, style: _Style) -> str:
    shown = model.trees[:count]
    splits = [node for tree in shown for node in _splits(tree.root, style.max_depth)]
    key = missing_key(splits, model.schema)
    outlines = [
        _outline(tree, _Place(tree.root, _tree_title(model, position)), key, style)
        for position, tree in enumerate(shown)
    ]
    heading = [style.short.passage(style.shortened(line)) for line in overview(model)]
    closing = _notes(key, style)
    if left := len(model.trees) - len(shown):
        way = worded('trees=N or trees="all"', "--full")
        closing.append(f"{counted(left, 'tree')} not shown: give {way}.")
    return "\n\n".join(filter(None, ["\n".join(heading), *outlines, "\n".join(closing)]))


def _tree_title(model: Forest[Value] | Boosted[Value], position: int) -> str:
    if isinstance(model, Boosted) and model.link == "softmax":
        return f"tree {position}, for {label_text(model.classes[position % len(model.classes)])}"
    if isinstance(model, Boosted) and model.outputs:
        name, _ = model.outputs[position % len(model.outputs)]
        return f"tree {position}, for {label_text(name)}"
    return f"tree {position}"


def _notes(key: MissingKey, style: _Style) -> list[str]:
    missing = [f"• {key.note}" if key.marks else f"({key.note})"] if key.note else []
    return missing + style.short.note(worded("to_text(model, full=True)", "--full"))


def _splits(root: Node[Value], max_depth: int | None) -> list[AnySplit]:
    """The splits whose branches are printed."""
    found: list[AnySplit] = []
    level, depth = [root], 0
    while level and depth != max_depth:
        found += [node for node in level if not isinstance(node, Leaf)]
        level, depth = [child for node in level for child in children(node)], depth + 1
    return found


def _outline(tree: Tree[Value], top: _Place, key: MissingKey, style: _Style) -> str:
    places = list(_places(tree, top, key, style))
    summaries = [place.node and place.node.summary for place in places]
    columns = [
        _padded([style.shortened(place.head + _outcome(place, tree, style)) for place in places]),
        _padded(_counts_aligned([size_text(each) if each else "" for each in summaries])),
        [_mix(place.node, tree, style) for place in places],
    ]
    if style.addresses:
        columns.insert(0, _padded([str(place.address) if place.node else "" for place in places]))
    return "\n".join("  ".join(cells).rstrip() for cells in zip(*columns, strict=True))


def _mix(node: Node[Value] | None, tree: Tree[Value], style: _Style) -> str:
    if node is None or style.scores:
        return ""
    return style.figures(mix_text(node.summary, tree, isinstance(node, Leaf)), tree, _LONGEST_GIST)


def _places(tree: Tree[Value], top: _Place, key: MissingKey, style: _Style) -> Iterator[_Place]:
    waiting = [top]
    while waiting:
        yield (place := waiting.pop())
        if (node := place.node) is None or isinstance(node, Leaf) or place.depth == style.max_depth:
            continue
        name, depth = style.short.name(label_text(node.feature)), place.depth + 1
        conditions, below = branch_conditions(node, tree.schema, style.short), children(node)
        indent = place.rails if depth <= _MOST_RAILS else f"{place.rails}[{depth}] "
        shown = _shown_branches(node, style.short)
        if left := len(below) - len(shown):
            waiting.append(_Place(None, f"{indent}└─ … {left:,} more branches"))
        for branch in reversed(shown):
            corner, rail = ("└", "   ") if branch == shown[-1] and not left else ("├", "│  ")
            tip = "•" if key.is_marked(node, branch, tree.schema) else "─"
            head = f"{indent}{corner}{tip} {name} {conditions[branch]}"
            rails = place.rails + rail if depth <= _MOST_RAILS else place.rails
            address = (*place.address, branch) if style.addresses else ()
            waiting.append(_Place(below[branch], head, rails, depth, address))


def _shown_branches(node: AnySplit, short: Abridger) -> Sequence[int]:
    """All of them, or the heaviest and the one that missing values take."""
    below = children(node)
    branches = range(len(below))
    if not short.cuts(len(below), _MOST_BRANCHES):
        return branches
    ranked = sorted(branches, key=lambda i: (i != node.missing, -below[i].summary.weight))
    return sorted(ranked[: _MOST_BRANCHES // 5])


def _outcome(place: _Place, tree: Tree[Value], style: _Style) -> str:
    match place.node:
        case Leaf(float(value)) if style.scores:
            return f" → {'+' if value > 0 else ''}{exact_number(value)}"
        case Leaf(value):
            return f" → {style.figures(target_text(value, tree), tree, _LONGEST_ESTIMATE)}"
        case node if node and place.depth == style.max_depth:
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
