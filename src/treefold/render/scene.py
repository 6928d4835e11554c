"""What every part of one picture has to agree on: its nodes, colours, scale and lit row."""

import math
from collections.abc import Collection, Mapping, Sequence
from functools import cached_property
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np

from treefold._display.text import short_number
from treefold.data.encoding import Row, encode_row
from treefold.data.schema import Label, Value
from treefold.errors import DataError, StrategyError
from treefold.inspection.outputs import node_predictions, prediction_for
from treefold.model.ensembles import Boosted, Model
from treefold.model.flattening import breadth_first
from treefold.model.nodes import Leaf, Node
from treefold.model.summary import Summary
from treefold.model.traversal import Address, subtree
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import label_text, value_text
from treefold.prediction.routing import AnySplit, used_features
from treefold.render.arguments import check_count, chosen_tree
from treefold.render.figures import is_empty, steps_of, target_text
from treefold.render.missing import MissingKey, missing_key
from treefold.render.overview import role_of
from treefold.render.palette import LINE, class_colour, ramp_colour
from treefold.render.selection import Shown, Spot, Values, select, shares_onward, survey

Direction: TypeAlias = Literal["auto", "down", "right"]


@attrs.frozen
class Scene:
    """A tree and what was asked of its picture.

    Attributes:
        tree: The one of `model`'s trees that is drawn.
        role: What it does for the model, in words.
        spots: Every node from the one at address `at` down.
        shown: The boxes to draw.
        values: The highlighted row, if there is one.
        unseen: The features in which it has a category that training never saw.
    """

    model: Model[Value]
    tree: Tree[Value]
    role: Sequence[str]
    at: Address
    spots: Sequence[Spot]
    shown: Sequence[Shown]
    values: Values | None
    unseen: Collection[str]
    addresses: bool
    gains: bool

    @property
    def scores(self) -> bool:
        """Whether the leaves are terms of a sum rather than predictions."""
        return isinstance(self.model, Boosted)

    @property
    def is_estimated(self) -> bool:
        """Whether the leaves hold an estimator's values."""
        return self.tree.schema.estimator is not None

    @cached_property
    def numbers(self) -> Mapping[Label, float]:
        """What each of an estimator's values predicts; nothing unless that is one number."""
        if (predictions := node_predictions(self.tree)) is None:
            return {}
        values = (node.summary.value for node in breadth_first(self.tree.root))
        pairs = zip(values, predictions.tolist(), strict=True)
        return {value: number for value, number in pairs if math.isfinite(number)}

    @cached_property
    def last_time(self) -> float:
        """Where the time axis of every survival curve ends; 0 if there are no curves."""
        curves = (node.summary.value for node in breadth_first(self.tree.root))
        return max((time for curve in curves for time, _ in steps_of(curve)[-1:]), default=0.0)

    @property
    def target(self) -> str:
        return label_text(self.model.schema.target)

    @property
    def verdict(self) -> str:
        """What the model predicts for the highlighted row."""
        if self.values is None:
            return ""
        value = prediction_for(self.model, self.values)
        if self.model is self.tree or self.is_estimated:
            figure = target_text(value, self.tree)
        else:
            figure = label_text(value) if self.model.classes else short_number(float(value), 6)
        words = f"{'' if self.model is self.tree else 'by all the trees, '}this row → {figure}"
        return words if self.spots[0].share else f"{words}, outside this subtree"

    @cached_property
    def codes(self) -> dict[Label, int]:
        """Each class's position."""
        return {label: position for position, label in enumerate(self.tree.classes)}

    @cached_property
    def scale(self) -> tuple[float, float]:
        """Ends that hold every value and band in the whole tree. No band takes them past zero."""
        if self.is_estimated:
            return _rounded_outward(min(self.numbers.values()), max(self.numbers.values()))
        summaries = flat_form(self.tree).summaries
        mean, spread = summaries.target.T
        with np.errstate(over="ignore"):
            bands = () if self.scores else (mean - spread, mean + spread)
        marks = np.concatenate([summaries.value, *bands])
        finite = marks[np.isfinite(marks)]
        if (summaries.value >= 0).all():
            finite = np.maximum(finite, 0)
        return _rounded_outward(float(finite.min()), float(finite.max()))

    @property
    def splits(self) -> list[int]:
        """The positions of the splits that are open."""
        return [item.positions[0] for item in self.shown if item.kind == "split"]

    @cached_property
    def missing(self) -> MissingKey:
        nodes = [self.spots[position].node for position in self.splits]
        return missing_key([node for node in nodes if not isinstance(node, Leaf)], self.tree.schema)

    def on_scale(self, number: float) -> float:
        """How far along the scale a number lies, from 0 to 1."""
        low, high = (end / 2 for end in self.scale)  # halves, whose difference cannot overflow
        return min(max((number / 2 - low) / (high - low), 0), 1) if high > low else 0.5

    def colour(self, value: Label) -> str:
        """The colour of a prediction."""
        if self.is_estimated:
            number = self.numbers.get(value)
            return LINE if number is None else ramp_colour(self.on_scale(number))
        if self.tree.classes or isinstance(value, str):
            return class_colour(self.codes[value]) if value in self.codes else LINE
        return ramp_colour(self.on_scale(value))

    def leaf_text(self, value: Label) -> str:
        """What a leaf says: a class, a number, or a term with its sign."""
        if self.scores:
            return f"{'+' if float(value) > 0 else ''}{short_number(float(value))}"
        return target_text(value, self.tree)

    def shows_gain(self, node: AnySplit) -> bool:
        """Whether gains were asked for, and this split has one: a hand-written one may not."""
        return self.gains and bool(node.gain or node.summary.rows)

    def node_colour(self, node: Node[Value]) -> str:
        return self.colour(node.value) if isinstance(node, Leaf) else self.pool_colour(node.summary)

    def pool_colour(self, summary: Summary[Value]) -> str:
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
        if value is None:
            return "unseen category" if feature in self.unseen else "missing"
        return f"= {value_text(column, value)}"


def _rounded_outward(low: float, high: float) -> tuple[float, float]:
    if not 1e-300 < high - low < 1e300:
        return low, high
    digits = 1 - math.floor(math.log10(high - low))
    unit = 10.0**-digits
    first, last = math.floor(low / unit + 1e-9), math.ceil(high / unit - 1e-9)
    return round(first * unit, digits), round(last * unit, digits)


def scene_of(
    view: str,
    model: Model[Value],
    tree: int,
    max_leaves: int | None,
    at: Sequence[int],
    highlight: Row | None,
    addresses: bool,
    gains: bool,
    direction: Direction,
) -> Scene:
    """Check the arguments that the pictures share, and choose what to show."""
    drawn = chosen_tree(view, model, tree)
    check_count(view, "max_leaves", max_leaves, 2, None)
    if direction not in get_args(Direction):
        raise StrategyError(
            f"{view}: direction must be 'auto', 'down' or 'right', not {direction!r}."
        )
    root = subtree(drawn, at)
    values, share, unseen = None, 0.0, []
    if highlight is not None:
        values = encode_row(highlight, model.schema, needed=used_features(model))
        share = _share_reaching(drawn, at, values)
        unseen = [
            name for name in values if values[name] is None and _is_unseen(highlight, drawn, name)
        ]
    spots = survey(root, values, share)
    return Scene(
        model=model,
        tree=drawn,
        role=role_of(model, tree),
        at=tuple(map(int, at)),
        spots=spots,
        shown=select(spots, max_leaves),
        values=values,
        unseen=unseen,
        addresses=addresses,
        gains=gains,
    )


def _is_unseen(row: Row, tree: Tree[Value], feature: str) -> bool:
    try:
        encode_row(row, tree.schema, needed=[feature], unseen="error")
    except DataError:
        return True
    return False


def _share_reaching(tree: Tree[Value], at: Sequence[int], values: Values) -> float:
    node, share = tree.root, 1.0
    for branch in at:
        share *= shares_onward(node, values).get(branch, 0.0)
        node = subtree(node, [branch])
    return share
