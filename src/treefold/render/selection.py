"""Choosing what a picture shows: which splits are open, and which nodes a row passes through."""

import heapq
import math
from collections.abc import Collection, Mapping, Sequence
from typing import Literal, NamedTuple, TypeAlias

from treefold.data.schema import Label, Value
from treefold.model.nodes import Leaf, Node, children
from treefold.model.summary import Estimated, Summary, pooled
from treefold.prediction.routing import branch_shares

Values: TypeAlias = Mapping[str, Label | None]
"""An encoded row."""

_DISCOUNT = 0.6  # per level, or one heavy chain of splits would stretch the picture
_FEWEST_BRANCHES = 3  # with less room than this, a wide split is better folded than shown in part


class Spot(NamedTuple):
    """A node's place in a list of all the nodes, in which parents come before their children.

    Attributes:
        parent: The parent's position in the list.
        branch: Which of the parent's branches leads here.
        depth: How many splits lie between the first node and this one.
        share: How much of the highlighted row arrives.
        below: The children's positions.
        leaves: How many leaves the subtree has.
    """

    node: Node[Value]
    parent: int = -1
    branch: int = 0
    depth: int = 0
    share: float = 0.0
    below: range = range(0)
    leaves: int = 1


class Shown(NamedTuple):
    """One box of a picture. They too are listed parents first, and `parent` counts boxes.

    A "stack" stands for a folded split, and the "rest" for the lightest branches of a wide one.
    """

    kind: Literal["split", "leaf", "stack", "rest"]
    positions: tuple[int, ...]
    parent: int


def survey(root: Node[Value], values: Values | None, share: float) -> list[Spot]:
    """Every node from `root` down, breadth first, as this `share` of a row passes through."""
    spots = [Spot(root, share=share)]
    for position, spot in enumerate(spots):  # the list grows as it is read
        onward = shares_onward(spot.node, values) if spot.share else {}
        first = len(spots)
        spots += [
            Spot(child, position, branch, spot.depth + 1, spot.share * onward.get(branch, 0.0))
            for branch, child in enumerate(children(spot.node))
        ]
        spots[position] = spot._replace(below=range(first, len(spots)))
    for position, spot in reversed(list(enumerate(spots))):
        if spot.below:
            spots[position] = spot._replace(leaves=sum(spots[i].leaves for i in spot.below))
    return spots


def shares_onward(node: Node[Value], values: Values | None) -> dict[int, float]:
    """The share of a row that each branch takes, as in `predict`."""
    if values is None or isinstance(node, Leaf):
        return {}
    return dict(branch_shares(node, values[node.feature]))


def select(spots: Sequence[Spot], max_leaves: int | None) -> list[Shown]:
    """The boxes of a picture that ends in at most `max_leaves`, or what a row's path needs."""
    opened = _opened(spots, math.inf if max_leaves is None else max_leaves)

    def box(position: int, parent: int) -> Shown:
        if not spots[position].below:
            return Shown("leaf", (position,), parent)
        return Shown("split" if position in opened else "stack", (position,), parent)

    shown = [box(0, -1)]
    for index, item in enumerate(shown):  # the list grows as it is read
        if item.kind == "split":
            below, kept = spots[item.positions[0]].below, opened[item.positions[0]]
            shown += [box(child, index) for child in below if child in kept]
            if rest := tuple(child for child in below if child not in kept):
                shown.append(Shown("rest", rest, index))
    return shown


def _opened(spots: Sequence[Spot], max_leaves: float) -> dict[int, Collection[int]]:
    """The open splits, each with the children it shows: the row's path, then the heaviest."""

    def rank(position: int) -> tuple[bool, float, int]:
        spot = spots[position]
        return not spot.share, -spot.node.summary.weight * _DISCOUNT**spot.depth, position

    opened: dict[int, Collection[int]] = {}
    waiting, room = [rank(0)], max_leaves - 1
    while waiting:
        spot = spots[position := heapq.heappop(waiting)[-1]]
        needed = sum(spots[child].share > 0 for child in spot.below)
        if len(spot.below) - 1 <= max(room, needed):
            opened[position] = spot.below
        elif needed or position == 0 or room >= _FEWEST_BRANCHES:
            opened[position] = frozenset(sorted(spot.below, key=rank)[: int(max(room, needed))])
        else:
            continue
        room -= min(len(opened[position]), len(spot.below) - 1)
        for child in opened[position]:
            if spots[child].below:
                heapq.heappush(waiting, rank(child))
    return opened


def summary_of(item: Shown, spots: Sequence[Spot]) -> Summary[Label]:
    """The training rows in a box."""
    parts = [spots[position].node.summary for position in item.positions]
    if len(parts) > 1 and isinstance(parts[0], Estimated):  # only the rows could tell the estimate
        return Summary("", rows=sum(p.rows for p in parts), weight=sum(p.weight for p in parts))
    return parts[0] if len(parts) == 1 else pooled(parts)
