"""Metrics on predicted classes."""

from collections.abc import Mapping, Sequence
from typing import Literal, TypeAlias, get_args

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Array, Floats, Ints
from treefold._display.table import Tabular
from treefold.data.advice import listed
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
from treefold.metrics.inputs import coded, position_of, row_weights
from treefold.metrics.undefined import undefined
from treefold.model.costs import Costs, cost_matrix

Labels: TypeAlias = ArrayLike | Sequence[Label]
Average: TypeAlias = Literal["macro", "weighted"]

_F_SCORES = {
    0.0: ("precision", "is predicted so"),
    0.5: ("f1", "has it or is predicted so"),
    1.0: ("recall", "has it"),
}


def accuracy(
    actual: Labels,
    predicted: Labels,
    *,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The share of rows predicted rightly. `classes`, if given, lists the labels allowed.

    >>> accuracy(["a", "a", "b", "b"], ["a", "b", "b", "b"])
    0.75
    """
    truth, guess = coded(classes, actual=actual, predicted=predicted).codes
    return float(np.average(truth == guess, weights=row_weights(weights, truth)))


def cost(
    actual: Labels, predicted: Labels, *, costs: Costs, weights: ArrayLike | None = None
) -> float:
    """The mean cost of a prediction.

    >>> costs = Costs([[0, 1], [5, 0]], actual=["good", "bad"], predicted=["good", "bad"])
    >>> cost(["bad", "good"], ["good", "good"], costs=costs)
    2.5
    """
    if not isinstance(costs, Costs):
        raise StrategyError(f"costs must be Costs(matrix, actual=…, predicted=…), not {costs!r}.")
    classes, (truth, guess) = coded(costs.actual, actual=actual, predicted=predicted)
    paid = cost_matrix(costs, classes)[truth, guess]
    return float(np.average(paid, weights=row_weights(weights, truth)))


@attrs.frozen
class ConfusionMatrix(Tabular):
    """`counts[i][j]` is the weight of the rows that are `classes[i]` and predicted `classes[j]`.

    >>> confusion_matrix(["a", "a", "b"], ["a", "b", "b"]).of(actual="a", predicted="b")
    1.0
    """

    classes: tuple[Label, ...]
    counts: tuple[tuple[float, ...], ...]

    def of(self, *, actual: Label, predicted: Label) -> float:
        """The weight in one cell."""
        for label in (label for label in (actual, predicted) if label not in self.classes):
            raise DataError(f"There is no class {label!r}. Use one of {self.classes!r}.")
        return self.counts[self.classes.index(actual)][self.classes.index(predicted)]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The actual class, then a column for each predicted class."""
        whole = all(count % 1 == 0 for row in self.counts for count in row)
        names = list(map(str, self.classes))
        if len(set(names)) < len(names):
            names = list(map(repr, self.classes))
        counts = zip(names, zip(*self.counts, strict=True), strict=True)
        return {"actual": self.classes} | {
            f"predicted {name}": tuple(map(int, column)) if whole else column
            for name, column in counts
        }


def confusion_matrix(
    actual: Labels,
    predicted: Labels,
    *,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> ConfusionMatrix:
    """The rows counted by actual and predicted class, in sorted order or that of `classes`.

    >>> print(confusion_matrix(["a", "a", "b"], ["a", "b", "b"]))
    actual  predicted a  predicted b
    a                 1            1
    b                 0            1
    """
    labels, (truth, guess) = coded(classes, actual=actual, predicted=predicted)
    size = len(labels)
    cells = np.bincount(truth * size + guess, row_weights(weights, truth), size * size)
    return ConfusionMatrix(labels, tuple(map(tuple, cells.reshape(size, size).tolist())))


def precision(
    actual: Labels,
    predicted: Labels,
    *,
    positive: Label | None = None,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """Of the rows predicted `positive`, the share that are; 0, with a warning, if there are none.

    With no `positive`, it is the mean over the classes that occur, even if there are two: plain
    with `average="macro"`, or by each class's actual weight with `average="weighted"`.

    >>> precision(["a", "a", "b"], ["a", "b", "b"], positive="b")
    0.5
    """
    return _f_score(0.0, actual, predicted, positive, average, classes, weights)


def recall(
    actual: Labels,
    predicted: Labels,
    *,
    positive: Label | None = None,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """Of the rows that are `positive`, the share predicted so; averaged as for `precision`.

    >>> recall(["a", "a", "b"], ["a", "b", "b"])
    0.75
    """
    return _f_score(1.0, actual, predicted, positive, average, classes, weights)


def f1(
    actual: Labels,
    predicted: Labels,
    *,
    positive: Label | None = None,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The harmonic mean of a class's precision and recall; averaged as for `precision`.

    >>> f1(["a", "a", "a", "b"], ["a", "a", "b", "b"], positive="a")
    0.8
    """
    return _f_score(0.5, actual, predicted, positive, average, classes, weights)


def _f_score(
    on_recall: float,
    actual: Labels,
    predicted: Labels,
    positive: Label | None,
    average: Average,
    classes: Sequence[Label] | None,
    weights: ArrayLike | None,
) -> float:
    """The harmonic mean of precision and recall that puts the share `on_recall` on recall."""
    require_average(average, positive)
    labels, (truth, guess) = coded(classes, actual=actual, predicted=predicted)
    weight = row_weights(weights, truth)
    hits = np.bincount(truth, weight * (truth == guess), len(labels))
    present, claimed = (np.bincount(codes, weight, len(labels)) for codes in (truth, guess))
    base = on_recall * present + (1 - on_recall) * claimed
    scores: Floats = np.divide(hits, base, out=np.zeros(len(labels)), where=base > 0)
    name, lack = _F_SCORES[on_recall]
    shares = class_shares(name, labels, positive, average, present, np.union1d(truth, guess))
    if empty := [labels[code] for code in np.flatnonzero((shares > 0) & (base == 0))]:
        undefined(f"The {name} of {listed(empty)} is 0 / 0, as no row {lack}. It counts as 0.")
    return float(np.average(scores[shares > 0], weights=shares[shares > 0]))


def require_average(average: Average, positive: Label | None) -> None:
    if average not in get_args(Average) or (positive is not None and average != "macro"):
        raise StrategyError(
            f"Cannot use average={average!r} with positive={positive!r}. "
            "Give one class as positive, or average='macro' or 'weighted'."
        )


def class_shares(
    name: str,
    labels: tuple[Label, ...],
    positive: Label | None,
    average: Average,
    present: Array,
    occurring: Ints,
) -> Floats:
    """How much each class counts in the metric `name`, given the weight `present` of each."""
    if positive is None and average == "weighted":
        return present
    shares = np.zeros(len(labels))
    shares[occurring if positive is None else position_of(positive, labels)] = 1.0
    if positive is None and (absent := [labels[code] for code in np.flatnonzero(shares == 0)]):
        undefined(f"The mean {name} leaves out {listed(absent)}, which no row has.")
    return shares
