"""Metrics on predicted probabilities."""

from collections.abc import Mapping, Sequence

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._display.table import Tabular
from treefold.data.schema import Label
from treefold.errors import DataError
from treefold.metrics.classes import Labels
from treefold.metrics.inputs import coded, numbers, position_of, require_rows, row_weights

_EPSILON = float(np.finfo(np.float64).eps)


def log_loss(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The mean of −ln p, where p is the probability of the actual class and at least 2⁻⁵².

    `probabilities` is (row, class), in the order of `classes` or else sorted; for two classes it
    may be the second one's alone.

    >>> round(log_loss(["a", "b"], [[0.5, 0.5], [0.5, 0.5]]), 4)
    0.6931
    """
    labels, truth, shares = _read(actual, probabilities, classes)
    if shares.ndim == 1:
        _require_columns(2, labels)
        shares = np.column_stack([1 - shares, shares])
    for row in np.flatnonzero((shares.min(axis=1) < 0) | (abs(shares.sum(axis=1) - 1) > 1e-4)):
        raise DataError(
            f"Row {row} has the probabilities {shares[row].tolist()}. "
            "They must lie from 0 to 1 and add up to 1, as those of predict_proba do."
        )
    given = shares[np.arange(len(truth)), truth].clip(_EPSILON, 1 - _EPSILON)
    return float(np.average(-np.log(given), weights=row_weights(weights, truth)))


@attrs.frozen
class RocCurve(Tabular):
    """The rates at which rows count as positive, if those with at least each threshold do.

    >>> roc_curve(["no", "yes"], [0.2, 0.9]).thresholds
    (inf, 0.9, 0.2)
    """

    false_positive_rates: tuple[float, ...]
    true_positive_rates: tuple[float, ...]
    thresholds: tuple[float, ...]

    @property
    def auc(self) -> float:
        """The area under the curve."""
        return float(np.trapezoid(self.true_positive_rates, self.false_positive_rates))

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each threshold."""
        return {
            "threshold": self.thresholds,
            "false positive rate": self.false_positive_rates,
            "true positive rate": self.true_positive_rates,
        }


def roc_curve(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> RocCurve:
    """The ROC curve of `positive` against the rest; by default, of the second of two classes.

    `probabilities` is (row, class), in the order of `classes` or else sorted, or any one score per
    row that rises with `positive`.

    >>> roc_curve([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]).true_positive_rates
    (0.0, 0.5, 0.5, 1.0, 1.0)
    """
    labels, truth, scores = _read(actual, probabilities, classes)
    return _curve_of(positive, labels, truth, scores, row_weights(weights, truth))


def roc_auc(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The area under `roc_curve`.

    With more than two classes and no `positive`, it is the mean over the classes that occur.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    labels, truth, scores = _read(actual, probabilities, classes)
    weight = row_weights(weights, truth)
    each: list[Label | None] = [positive]
    if positive is None and len(labels) > 2 and scores.ndim == 2:
        each = [labels[code] for code in np.unique(truth[weight > 0])]
    return float(np.mean([_curve_of(one, labels, truth, scores, weight).auc for one in each]))


def _curve_of(
    positive: Label | None, labels: tuple[Label, ...], truth: Ints, scores: Floats, weights: Floats
) -> RocCurve:
    if positive is None and len(labels) > 2:
        raise DataError(f"A ROC curve is for one class. Give positive=, one of {labels!r}.")
    code = len(labels) - 1 if positive is None else position_of(positive, labels)
    kept = weights > 0
    if len(np.unique(truth[kept] == code)) < 2:
        raise DataError(
            f"A ROC curve needs rows that are {labels[code]!r} and rows that are not. "
            "Use more rows, or fewer folds."
        )
    own = scores if scores.ndim == 1 else scores[:, code]
    return _curve(truth[kept] == code, own[kept], weights[kept])


def _curve(is_positive: Bools, scores: Floats, weights: Floats) -> RocCurve:
    distinct, ranks = np.unique(-scores, return_inverse=True)
    counts = (np.bincount(ranks, weights * side).cumsum() for side in (~is_positive, is_positive))
    false, true = ((0.0, *(count / count[-1]).tolist()) for count in counts)
    return RocCurve(false, true, (np.inf, *(-distinct).tolist()))


def _read(
    actual: Labels, probabilities: ArrayLike, classes: Sequence[Label] | None
) -> tuple[tuple[Label, ...], Ints, Floats]:
    labels, (truth,) = coded(classes, actual=actual)
    scores = numbers("probabilities", probabilities, ndim=(1, 2))
    require_rows(actual=truth, probabilities=scores)
    if scores.ndim == 2:
        _require_columns(scores.shape[1], labels)
    return labels, truth, scores


def _require_columns(count: int, labels: tuple[Label, ...]) -> None:
    if count != len(labels):
        raise DataError(
            f"The probabilities are for {count} classes, not for {labels!r}. "
            "Give all of predict_proba's columns, and classes=model.classes."
        )
