"""The estimators of one column's classes and of its mean.

A plain data set has one of these. Its sums and summaries then come from kernels, which the tests
hold to the methods here.
"""

from collections.abc import Sequence
from typing import Any, Self

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.criteria import Criterion, gini, variance
from treefold.data.advice import warn
from treefold.data.dataset import label_array
from treefold.data.estimator import Estimator
from treefold.data.rows import Rows
from treefold.data.schema import Label, Schema
from treefold.model.costs import cheapest


@attrs.frozen
class Numbers(Estimator[float]):
    """A column's mean, under squared error.

    >>> from treefold import cart, dataset, fit
    >>> fit(cart(), dataset({"x": [0, 0, 1], "y": [1, 2, 6]}, Numbers("y"))).root
    ThresholdSplit('x', 0.5, Leaf(1.5), Leaf(6.0))
    """

    column: str

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    @property
    def criterion(self) -> Criterion:
        return variance

    def adapted(self, criterion: Criterion, rows: Rows) -> Criterion:
        return criterion if criterion.task == "regression" else super().adapted(criterion, rows)

    def statistics(self, rows: Rows) -> Floats:
        """(w, wd, wd²), where d is the distance from the node's mean."""
        y = rows.of(self.column).target
        gap = y - rows.means(y)[rows.node]
        return np.array([rows.weight, rows.weight * gap, rows.weight * gap * gap])

    def estimates(self, rows: Rows) -> Floats:
        return rows.means([rows.of(self.column).target])

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> float:
        return estimates[0]

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        return np.asarray((rows.of(self.column).target - estimates[0]) ** 2)


@attrs.frozen
class Classes(Estimator[Label]):
    """A column's class shares, under misclassification. `suited` notes the classes.

    >>> from treefold import cart, dataset, fit
    >>> fit(cart(), dataset({"x": [0, 1], "y": ["no", "yes"]}, Classes("y"))).root
    ThresholdSplit('x', 0.5, Leaf('no'), Leaf('yes'))
    """

    column: str
    classes: tuple[Label, ...] = ()

    @property
    def columns(self) -> Sequence[str]:
        return [self.column]

    @property
    def categorical(self) -> Sequence[str]:
        return [self.column]

    @property
    def criterion(self) -> Criterion:
        return gini

    def suited(self, rows: Rows) -> Self:
        return attrs.evolve(self, classes=rows.of(self.column).classes)

    def adapted(self, criterion: Criterion, rows: Rows) -> Criterion:
        suits = criterion.task == "classification"
        return criterion if suits else super().adapted(criterion, rows)

    def statistics(self, rows: Rows) -> Floats:
        return rows.of(self.column).class_weights

    def estimates(self, rows: Rows) -> Floats:
        return rows.totals(self.statistics(rows)) / rows.totals(rows.weight)

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> Label:
        return self.classes[cheapest(np.array([estimates])).item()]

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        return (self.predictions(estimates, estimates[:0]) != rows.of(self.column).target) * 1.0  # type: ignore[no-any-return]

    def predictions(self, estimates: Floats, features: Floats) -> Array:
        return label_array(self.classes)[cheapest(estimates.T)]

    def probabilities(self, estimates: Floats) -> Floats:
        return estimates.T


def estimator_of(schema: Schema[Any]) -> Estimator[Any]:
    """What trees on this schema estimate."""
    plain = Classes(schema.target, schema.classes) if schema.classes else Numbers(schema.target)
    return plain if schema.estimator is None else schema.estimator


def warn_of_leaf_value(schema: Schema[Any]) -> None:
    """Speak up before a model is judged by its target's error, if that may be beside the point."""
    if schema.leaf_value is not None:
        warn(
            f"The leaves hold {schema.leaf_value}, but are being pruned or scored as predictions "
            f"of {schema.target!r}. If they are, put @predicts_target on that function. If they "
            "estimate something else, give the data an Estimator, such as treefold.targets.Effect, "
            "which has its own risk."
        )
