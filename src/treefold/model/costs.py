"""What each kind of mistake costs, and the decision that follows."""

from collections.abc import Mapping, Sequence, Set
from typing import Literal, Self

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._checks.settings import is_number
from treefold.data.dataset import Dataset
from treefold.data.schema import AnyLabel, Label, Value
from treefold.data.weighting import balanced_weights
from treefold.errors import StrategyError

TIE = 1e-9
"""Expected costs this close, as a share of the largest cost, are a tie: the first class wins."""


@attrs.frozen(init=False)
class Costs:
    """A misclassification cost matrix whose axes are named, so it cannot be transposed by accident.

    `matrix[i][j]` is the cost of predicting `predicted[j]` for a row that is `actual[i]`.

    >>> costs = Costs([[0, 1], [5, 0]], actual=["good", "bad"], predicted=["good", "bad"])
    >>> costs.of(actual="bad", predicted="good")
    5.0
    """

    matrix: tuple[tuple[float, ...], ...]
    actual: tuple[Label, ...] = attrs.field(kw_only=True)
    predicted: tuple[Label, ...] = attrs.field(kw_only=True)

    def __init__(
        self,
        matrix: Sequence[Sequence[float]] | Floats,
        *,
        actual: Sequence[Label],
        predicted: Sequence[Label],
    ) -> None:
        if isinstance(actual, Set) or isinstance(predicted, Set):
            raise StrategyError("Costs: a set has no order. Give actual and predicted as lists.")
        if hasattr(matrix, "columns"):
            raise StrategyError(
                "Costs: give a frame's cells as frame.to_numpy(), with its axes as actual and "
                "predicted."
            )
        size, cells = len(actual), np.array(matrix, object)
        if set(actual) != set(predicted) or not size == len(set(actual)) == len(predicted):
            raise StrategyError(
                f"Costs: actual {actual!r} and predicted {predicted!r} must list each class once."
            )
        if cells.shape != (size, size):
            raise StrategyError(f"Costs: {size} classes need {size} rows of {size} costs.")
        for cost in (cost for cost in cells.flat if not is_number(cost, 0)):
            raise StrategyError(f"Costs: each must be a finite number of at least 0, not {cost!r}.")
        object.__setattr__(self, "matrix", tuple(tuple(map(float, row)) for row in cells))
        object.__setattr__(self, "actual", _plain(actual))
        object.__setattr__(self, "predicted", _plain(predicted))

    @classmethod
    def from_class_weights(cls, weights: Mapping[AnyLabel, float]) -> Self:
        """Costs in which any mistake on a row costs its class's weight."""
        classes = tuple(weights)
        matrix = [[0.0 if a == b else weights[a] for b in classes] for a in classes]
        return cls(matrix, actual=classes, predicted=classes)

    def of(self, *, actual: Label, predicted: Label) -> float:
        """The cost of one prediction."""
        for label in (label for label in (actual, predicted) if label not in self.actual):
            raise StrategyError(f"Costs: there is no class {label!r}. Use one of {self.actual!r}.")
        return self.matrix[self.actual.index(actual)][self.predicted.index(predicted)]


def _plain(labels: Sequence[Label]) -> tuple[Label, ...]:
    return tuple(label.item() if isinstance(label, np.generic) else label for label in labels)


def costs_for(costs: Costs | Literal["balanced"] | None, data: Dataset[Value]) -> Costs | None:
    """A learner's costs on this training data. Under "balanced" every class counts the same."""
    return Costs.from_class_weights(balanced_weights(data)) if costs == "balanced" else costs


def cost_matrix(costs: Costs | None, classes: Sequence[Value]) -> Floats:
    """(actual, predicted) costs in the order of `classes`. With no `costs`, a mistake costs 1."""
    if costs is None:
        return 1.0 - np.eye(len(classes))
    if not isinstance(costs, Costs):
        raise StrategyError(
            f"costs must be Costs(matrix, actual=…, predicted=…), not {costs!r:.60}."
        )
    if set(costs.actual) != set(classes):
        found = f"the classes are {tuple(classes)!r}" if classes else "the target is a number"
        raise StrategyError(f"The costs are for {costs.actual!r}, but {found}. Make them match.")
    rows = [costs.actual.index(label) for label in classes]
    columns = [costs.predicted.index(label) for label in classes]
    return np.array(costs.matrix)[np.ix_(rows, columns)]


def cheapest(weights: Floats, costs: Floats | None = None) -> Ints:
    """For each row of (row, class) weights or shares, the first class of least expected cost."""
    merit, unit = (weights, 1.0) if costs is None else (-(weights @ costs), costs.max())
    by_class = np.ascontiguousarray(merit.T)
    slack = TIE * unit * weights.sum(axis=1)
    chosen: Ints = (by_class >= by_class.max(axis=0) - slack).argmax(axis=0)
    return chosen
