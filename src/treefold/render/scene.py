"""What every part of one picture has to agree on: its nodes, colours, scale and lit row."""

import math
from collections.abc import Sequence
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np

from treefold.data.encoding import Row, encode_row
from treefold.data.schema import Label
from treefold.errors import StrategyError
from treefold.model.nodes import Leaf, Node
from treefold.model.summary import Summary
from treefold.model.traversal import Address, subtree
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import value_text
from treefold.prediction.predict import predict_one
from treefold.prediction.routing import AnySplit, used_features
from treefold.render.arguments import check_count, one_tree
from treefold.render.figures import is_empty, target_text
from treefold.render.missing import MissingKey, missing_key
from treefold.render.palette import LINE, class_colour, ramp_colour
from treefold.render.selection import Shown, Spot, Values, select, shares_onward, survey

Direction: TypeAlias = Literal["auto", "down", "right"]


@attrs.frozen
class Scene:
    """A tree and what was asked of its picture.

    Attributes:
        spots: Every node from the one at address `at` down.
        shown: The boxes to draw.
        values: The highlighted row, if there is one.
        verdict: What becomes of that row, in words.
    """

    tree: Tree[Label]
    at: Address
    spots: Sequence[Spot]
    shown: Sequence[Shown]
    values: Values | None
    verdict: str
    addresses: bool
    gains: bool

    @cached_property
    def codes(self) -> dict[Label, int]:
        """Each class's position."""
        return {label: position for position, label in enumerate(self.tree.classes)}

    @cached_property
    def scale(self) -> tuple[float, float]:
        """Ends that hold every value, and every mean with its spread, in the whole tree."""
        summaries = flat_form(self.tree).summaries
        mean, spread = summaries.target.T
        with np.errstate(over="ignore"):
            marks = np.concatenate([summaries.value, mean, mean - spread, mean + spread])
        finite = marks[np.isfinite(marks)]
        return _rounded_outward(float(finite.min()), float(finite.max()))

    @cached_property
    def missing(self) -> MissingKey:
        nodes = [self.spots[item.positions[0]].node for item in self.shown if item.kind == "split"]
        return missing_key([node for node in nodes if not isinstance(node, Leaf)], self.tree.schema)

    def on_scale(self, number: float) -> float:
        """How far along the scale a number lies, from 0 to 1."""
        low, high = (end / 2 for end in self.scale)  # halves, whose difference cannot overflow
        return min(max((number / 2 - low) / (high - low), 0), 1) if high > low else 0.5

    def colour(self, value: Label) -> str:
        """The colour of a prediction."""
        if self.tree.classes or isinstance(value, str):
            return class_colour(self.codes[value]) if value in self.codes else LINE
        return ramp_colour(self.on_scale(value))

    def node_colour(self, node: Node[Label]) -> str:
        return self.colour(node.value) if isinstance(node, Leaf) else self.pool_colour(node.summary)

    def pool_colour(self, summary: Summary[Label]) -> str:
        """The colour of what some rows would predict; grey if there are none to go by."""
        return self.colour(summary.value) if summary.rows and not is_empty(summary) else LINE

    def address(self, position: int) -> Address:
        branches = []
        while position:
            branches.append(self.spots[position].branch)
            position = self.spots[position].parent
        return (*self.at, *reversed(branches))

    def split_above(self, position: int) -> AnySplit:
        node = self.spots[self.spots[position].parent].node
        assert not isinstance(node, Leaf)
        return node

    def cell(self, feature: str) -> str:
        """The highlighted row's value of a feature."""
        column, value = self.tree.schema[feature], (self.values or {}).get(feature)
        return "missing" if value is None else f"= {value_text(column, value)}"


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    if not 1e-300 < high - low < 1e300:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))
    unit = 10.0**-digits
    first, last = math.floor(low / unit + 1e-9), math.ceil(high / unit - 1e-9)
    return round(first * unit, digits), round(last * unit, digits)


def scene_of(
    view: str,
    model: object,
    *,
    max_leaves: int | None,
    at: Sequence[int],
    highlight: Row | None,
    addresses: bool,
    gains: bool,
    direction: Direction,
) -> Scene:
    """Check the arguments that the pictures share, and choose what to show."""
    tree = one_tree(view, model)
    check_count(view, "max_leaves", max_leaves, 2, None)
    if direction not in get_args(Direction):
        raise StrategyError(
            f"{view}: direction must be 'auto', 'down' or 'right', not {direction!r}."
        )
    root = subtree(tree, at)
    values, share, verdict = None, 0.0, ""
    if highlight is not None:
        values = encode_row(highlight, tree.schema, needed=used_features(tree))
        share = _share_reaching(tree, at, values)
        verdict = f"this row → {target_text(predict_one(tree, highlight), tree)}"
        verdict += "" if share else ", outside this subtree"
    spots = survey(root, values, share)
    shown = select(spots, max_leaves)
    return Scene(tree, tuple(map(int, at)), spots, shown, values, verdict, addresses, gains)


def _share_reaching(tree: Tree[Label], at: Sequence[int], values: Values) -> float:
    node, share = tree.root, 1.0
    for branch in at:
        share *= shares_onward(node, values).get(branch, 0.0)
        node = subtree(node, [branch])
    return share
