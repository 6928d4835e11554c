"""What all the splits on one feature, along one path, ask of its value."""

import math
from collections.abc import Collection, Mapping, Sequence
from typing import TypeAlias, assert_never, cast

import attrs

from treefold._display.abridging import Abridger
from treefold.data.schema import Categorical, Column, Label, Schema, Value
from treefold.model.nodes import Split, ThresholdSplit
from treefold.model.wording import category_condition, label_text, value_text
from treefold.prediction.routing import branch_shares


@attrs.frozen
class Interval:
    """A rule's condition on a number or time: `above < x <= at_most`.

    Attributes:
        feature: The column's name.
        above: The bound that a value must exceed, or None. A time is in POSIX seconds.
        at_most: The bound that it may not exceed, or None.
        missing: How much of a row with no value passes: 0, 1, or a share where the tree blends.

    >>> condition = Interval("age", 17.0, 65.0)
    >>> condition.share(17), condition.share(65), condition.share(None)
    (0.0, 1.0, 0.0)
    """

    feature: str
    above: float | None = None
    at_most: float | None = None
    missing: float = attrs.field(default=0.0, kw_only=True)

    def share(self, value: float | None) -> float:
        """How much of a row with this value passes. None and NaN are missing."""
        if value is None or math.isnan(value):
            return self.missing
        too_low = self.above is not None and value <= self.above
        too_high = self.at_most is not None and value > self.at_most
        return 0.0 if too_low or too_high else 1.0


@attrs.frozen
class Categories:
    """A rule's condition on a category.

    Attributes:
        feature: The column's name.
        values: The categories that pass, in the column's order.
        missing: How much of a row passes if its value is missing or unseen.
        partial: The categories that pass in part, with their shares: no branch lists them at a
            split that blends.
        known: All of the column's categories. Any other value is unseen.

    >>> condition = Categories("colour", ("red",), missing=0.25, known={"red", "blue"})
    >>> condition.share("red"), condition.share("blue"), condition.share("mauve")
    (1.0, 0.0, 0.25)
    """

    feature: str
    values: tuple[Label, ...]
    missing: float = attrs.field(default=0.0, kw_only=True)
    partial: tuple[tuple[Label, float], ...] = attrs.field(default=(), kw_only=True)
    known: Collection[Label] = attrs.field(default=(), kw_only=True, eq=False, repr=False)

    def share(self, value: Label | None) -> float:
        """How much of a row with this value passes."""
        if value in self.values:
            return 1.0
        if value is None or value not in self.known:
            return self.missing
        return dict(self.partial).get(value, 0.0)


Condition: TypeAlias = Interval | Categories
"""One feature's part in a rule."""


def narrowed(
    earlier: Condition | None, node: ThresholdSplit[Value] | Split[Value], schema: Schema[Value]
) -> Sequence[Condition]:
    """The condition on a split's feature below each of its branches, given that above the split."""
    missing = dict(branch_shares(node, None))
    match node:
        case ThresholdSplit():
            if not isinstance(earlier, Interval):
                earlier = Interval(node.feature, missing=1.0)
            return [_cut(earlier, node.threshold, side, missing.get(side, 0.0)) for side in (0, 1)]
        case Split():
            if not isinstance(earlier, Categories):
                column = cast(Categorical, schema[node.feature])
                earlier = Categories(column.name, column.values, missing=1.0, known=column._known)
            return _sifted(earlier, node, missing)
        case _:
            assert_never(node)


def _cut(interval: Interval, threshold: float, branch: int, missing: float) -> Interval:
    above, at_most = interval.above, interval.at_most
    if branch == 1:
        above = threshold if above is None else max(above, threshold)
    elif threshold < (math.inf if at_most is None else at_most):
        at_most = threshold
    return Interval(interval.feature, above, at_most, missing=interval.missing * missing)


def _sifted(
    earlier: Categories, node: Split[Value], missing: Mapping[int, float]
) -> list[Categories]:
    """Deal out the categories that reach a split. One that no branch lists goes as if missing."""
    listed = {value: {i: 1.0} for i, branch in enumerate(node.branches) for value in branch.values}
    dealt: list[dict[Label, float]] = [{} for _ in node.branches]
    for value, before in (dict.fromkeys(earlier.values, 1.0) | dict(earlier.partial)).items():
        for branch, share in listed.get(value, missing).items():
            dealt[branch][value] = before * share
    return [
        attrs.evolve(
            earlier,
            values=tuple(value for value, share in shares.items() if share == 1),
            missing=earlier.missing * missing.get(branch, 0.0),
            partial=tuple((value, share) for value, share in shares.items() if share < 1),
        )
        for branch, shares in enumerate(dealt)
    ]


def condition_text(
    condition: Condition, column: Column, short: Abridger, *, missing: bool = True
) -> str:
    """`2 < x ≤ 5`, `x is missing`, or with `missing` also `(colour = red or missing)`."""
    name = short.name(label_text(condition.feature))
    takes_missing = condition.missing == 1
    match condition:
        case Interval(_, None, None):
            return f"{name} is anything" if takes_missing else f"{name} is not missing"
        case Interval(_, above, at_most):
            known = _bounds_text(name, column, above, at_most)
        case Categories(_, values):
            known = f"{name} {category_condition(values, short)}" if values else ""
        case _:
            assert_never(condition)
    if not known:
        return f"{name} is missing" if condition.missing else f"{name} in {{}}"
    return f"({known} or missing)" if takes_missing and missing else known


def _bounds_text(name: str, column: Column, above: float | None, at_most: float | None) -> str:
    """Nothing if no value lies between the bounds."""
    if above is not None and above >= (math.inf if at_most is None else at_most):
        return ""
    low, high = (None if bound is None else value_text(column, bound) for bound in (above, at_most))
    if high is None:
        return f"{name} > {low}"
    return f"{name} ≤ {high}" if low is None else f"{low} < {name} ≤ {high}"
