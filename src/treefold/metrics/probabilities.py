"""Metrics of how near predicted probabilities are to the truth."""

import sys
from collections.abc import Mapping, Sequence
from typing import Literal, NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._checks.settings import is_whole
from treefold._display.table import Tabular
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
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
    rows = scored(actual, probabilities, classes, weights)
    given = rows.shares()[np.arange(len(rows.truth)), rows.truth].clip(_EPSILON, 1 - _EPSILON)
    return float(np.average(-np.log(given), weights=rows.weights))


def brier_score(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The mean squared error of `probabilities`, which are given as for `log_loss`.

    With two classes it is the error of either one's, and with more the sum over the classes.

    >>> brier_score(["a", "b"], [0.5, 1.0])
    0.125
    """
    rows = scored(actual, probabilities, classes, weights)
    errors = rows.shares() - (rows.truth[:, None] == np.arange(len(rows.labels)))
    total = float(np.average((errors**2).sum(axis=1), weights=rows.weights))
    return total / 2 if len(rows.labels) == 2 else total


@attrs.frozen
class CalibrationCurve(Tabular):
    """Rows in bins by their probability of one class.

    Attributes:
        predicted: Each bin's mean probability.
        observed: The share of its rows that have the class.
        weights: Its weight, which is never 0.
        positive: The class.

    >>> CalibrationCurve((0.25, 0.75), (0.0, 0.75), (10.0, 10.0), "yes").error
    0.125
    """

    predicted: tuple[float, ...]
    observed: tuple[float, ...]
    weights: tuple[float, ...]
    positive: Label

    @property
    def error(self) -> float:
        """The expected calibration error: the mean gap between the two, by the bins' weights."""
        gaps = abs(np.subtract(self.predicted, self.observed))
        return float(np.average(gaps, weights=self.weights))

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each bin."""
        return {"predicted": self.predicted, "observed": self.observed, "weight": self.weights}


def calibration_curve(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    bins: int = 10,
    strategy: Literal["quantile", "uniform"] = "quantile",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> CalibrationCurve:
    """How often `positive` occurs at each level of its probability; by default, the second class.

    The bins have equal weight, or with `strategy="uniform"` equal width. Equal probabilities share
    a bin. `probabilities` is (row, class), or those of `positive` alone.

    >>> print(calibration_curve([0, 0, 1, 1], [0.1, 0.3, 0.6, 0.8], bins=2))
    predicted  observed  weight
       0.2000    0.0000  2.0000
       0.7000    1.0000  2.0000
    """
    if not is_whole(bins, 1, 1e6) or strategy not in ("quantile", "uniform"):
        raise StrategyError(
            f"Cannot use bins={bins!r} with strategy={strategy!r}. Give a whole number from 1 to "
            "1,000,000, and 'quantile' or 'uniform'."
        )
    rows = scored(actual, probabilities, classes, weights)
    code = rows.code_of(positive, "A calibration curve")
    is_positive, chances, weight = rows.against_rest(code)
    for chance in chances[(chances < 0) | (chances > 1)]:
        raise DataError(f"A probability is {chance}. Give those of predict_proba, from 0 to 1.")
    edges = np.linspace(0, 1, bins + 1)[1:-1]
    if strategy == "quantile":
        edges = np.quantile(
            chances, np.arange(1, bins) / bins, weights=weight, method="inverted_cdf"
        )
    _, at = np.unique(np.searchsorted(edges, chances), return_inverse=True)
    totals = np.bincount(at, weight)
    predicted, observed = (np.bincount(at, weight * x) / totals for x in (chances, is_positive))
    means = tuple(predicted.tolist()), tuple(observed.tolist())
    return CalibrationCurve(*means, tuple(totals.tolist()), rows.labels[code])


class Scored(NamedTuple):
    """Rows' classes, as positions among `labels`, with (row, class) scores or one class's."""

    labels: tuple[Label, ...]
    truth: Ints
    scores: Floats
    weights: Floats

    def shares(self) -> Floats:
        """The scores as (row, class) probabilities, provided that they are such."""
        shares = self.scores
        if shares.ndim == 1:
            _require_columns(2, self.labels)
            shares = np.column_stack([1 - shares, shares])
        for row in np.flatnonzero((shares.min(axis=1) < 0) | (abs(shares.sum(axis=1) - 1) > 1e-4)):
            raise DataError(
                f"Row {row} has the probabilities {shares[row].tolist()}. "
                "They must lie from 0 to 1 and add up to 1, as those of predict_proba do."
            )
        return shares

    def code_of(self, positive: Label | None, subject: str) -> int:
        """The position of `positive`, or by default of the second of two classes."""
        if positive is None and len(self.labels) != 2:
            raise DataError(
                f"{subject} is for one class against the rest. Give positive=, one of "
                f"{self.labels!r}."
            )
        return 1 if positive is None else position_of(positive, self.labels)

    def against_rest(self, code: int) -> tuple[Bools, Floats, Floats]:
        """For the rows that weigh something: whether each has the class, its score and weight."""
        own, kept = self.scores if self.scores.ndim == 1 else self.scores[:, code], self.weights > 0
        return self.truth[kept] == code, own[kept], self.weights[kept]


def scored(
    actual: Labels,
    probabilities: ArrayLike,
    classes: Sequence[Label] | None,
    weights: ArrayLike | None,
) -> Scored:
    labels, (truth,) = coded(classes, actual=actual)
    scores = numbers("probabilities", probabilities, ndim=(1, 2))
    require_rows(actual=truth, probabilities=scores)
    if scores.ndim == 2:
        _require_columns(scores.shape[1], labels)
    return Scored(labels, truth, scores, row_weights(weights, truth))


def _require_columns(count: int, labels: tuple[Label, ...]) -> None:
    if count != len(labels):
        raise DataError(
            f"The probabilities are for {count} classes, not for {labels!r}. "
            "Give all of predict_proba's columns, and classes=model.classes."
        )


def __getattr__(name: str) -> object:
    """Release 1.0.0's pickles look for these here."""
    if name not in ("RocCurve", "roc_auc", "roc_curve"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(sys.modules["treefold.metrics"], name)
