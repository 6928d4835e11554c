"""What a node remembers of the training rows that reached it."""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Any, Generic, cast

import attrs

from treefold.data.schema import L, L_co, Task
from treefold.errors import DataError


@attrs.frozen
class Summary(Generic[L_co]):
    """The training rows at a node. The defaults describe a hand-written leaf.

    Attributes:
        value: What the node predicts, or would predict as a leaf.
        rows: How many rows reached it, wholly or in part; 0 where that is not known.
        weight: Their total weight; 0 for an empty branch.
        classes: The classes that `class_weights` counts; empty for regression.
        class_weights: The weight of each class.
        mean: The weighted mean of a numeric target.
        spread: Its standard deviation.
        impurity: The criterion's impurity, if it has one.
        inherited: For an empty branch, the parent's class weights, by which it predicts.

    >>> Summary("b", rows=4, weight=4.0, classes=("a", "b"), class_weights=(1.0, 3.0)).shares
    {'a': 0.25, 'b': 0.75}
    """

    value: L_co
    rows: int = attrs.field(default=0, kw_only=True)
    weight: float = attrs.field(default=1.0, kw_only=True)
    classes: tuple[L_co, ...] = attrs.field(default=(), kw_only=True)
    class_weights: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    mean: float | None = attrs.field(default=None, kw_only=True)
    spread: float | None = attrs.field(default=None, kw_only=True)
    impurity: float | None = attrs.field(default=None, kw_only=True)
    inherited: tuple[float, ...] = attrs.field(default=(), kw_only=True)

    def __attrs_post_init__(self) -> None:
        if not type(self.classes) is type(self.class_weights) is type(self.inherited) is tuple:
            for name in ("classes", "class_weights", "inherited"):
                object.__setattr__(self, name, tuple(getattr(self, name)))
        size = len(self.classes)
        if len(self.class_weights) != size or (self.inherited and len(self.inherited) != size):
            raise DataError(
                f"A summary has the classes {self.classes!r} but the weights "
                f"{self.inherited or self.class_weights!r}. Give one weight for each class."
            )

    @property
    def shares(self) -> dict[L_co, float]:
        """Each class's probability. With no class weights, the node is certain of its value."""
        weights = self.inherited or self.class_weights
        total = math.fsum(weights)
        if total <= 0:
            return {self.value: 1.0}
        return {label: weight / total for label, weight in zip(self.classes, weights, strict=True)}


@attrs.frozen
class Estimated(Summary[L_co]):
    """The summary of a node whose target has an `Estimator`, which makes its `value` of these.

    Attributes:
        estimates: The numbers that are averaged over trees.
        details: Any further numbers.
        risk: The mean risk of its training rows under the estimates.

    >>> from treefold import cart, dataset, fit
    >>> data = dataset({"x": [0, 0], "a": [1.0, 3.0], "b": [0.0, 0.0]}, ["a", "b"])
    >>> summary = fit(cart(), data).root.summary
    >>> summary.estimates, summary.risk
    ((2.0, 0.0), 0.5)
    """

    estimates: tuple[float, ...] = attrs.field(kw_only=True)
    details: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    risk: float = attrs.field(default=0.0, kw_only=True)


def empty_below(parent: Summary[L]) -> Summary[L]:
    """The summary of a branch that no training row took. It predicts as its parent does."""
    return attrs.evolve(
        parent,
        rows=0,
        weight=0.0,
        class_weights=(0.0,) * len(parent.classes),
        impurity=None,
        inherited=parent.inherited or parent.class_weights,
    )


def pooled(parts: Sequence[Summary[L]], task: Task | None = None) -> Summary[L]:
    """The summary of several nodes' rows together. With no `task`, floats mean regression."""
    rows, weight = sum(part.rows for part in parts), math.fsum(part.weight for part in parts)
    if weight <= 0:
        return parts[0]
    has_floats = any(isinstance(part.value, float) and not part.classes for part in parts)
    if task == "regression" or (task is None and has_floats):
        return _pooled_numbers(parts, rows, weight)
    totals: dict[L, float] = {}
    for part in parts:
        counted = zip(part.classes, part.class_weights, strict=True)
        for label, amount in counted if part.classes else [(part.value, part.weight)]:
            totals[label] = totals.get(label, 0.0) + amount
    value = max(totals, key=totals.__getitem__)
    return Summary(
        value, rows=rows, weight=weight, classes=tuple(totals), class_weights=tuple(totals.values())
    )


def _pooled_numbers(parts: Sequence[Summary[L]], rows: int, weight: float) -> Summary[L]:
    numbers: list[tuple[float, Any, Any, Summary[L]]] = [
        (part.weight / weight, part.value, part.value if part.mean is None else part.mean, part)
        for part in parts
        if isinstance(part.value, Real)  # `Tree` refuses the others, and says why
    ]
    value = sum(share * float(value) for share, value, _, _ in numbers)
    mean = sum(share * float(centre) for share, _, centre, _ in numbers)
    spread = math.hypot(
        *(
            math.sqrt(share) * math.hypot(part.spread or 0.0, float(centre) - mean)
            for share, _, centre, part in numbers
        )
    )
    return Summary(cast(L, value), rows=rows, weight=weight, mean=mean, spread=spread)
