"""Metrics of how well scores put the rows of one class first."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_number, is_whole
from treefold._display.table import Tabular
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
from treefold.metrics.classes import Average, Labels, class_shares, require_average
from treefold.metrics.probabilities import Scored, scored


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
    false, true, thresholds = _ranked(scored(actual, probabilities, classes, weights), positive)
    return RocCurve(*(tuple(x.tolist()) for x in (false / false[-1], true / true[-1], thresholds)))


def roc_auc(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The area under `roc_curve`.

    With more than two classes and no `positive`, it is the mean over the classes that occur, each
    against the rest. `average` is then as for `precision`.

    >>> roc_auc([0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    rows = scored(actual, probabilities, classes, weights)
    return _averaged("roc_auc", _Ranked.area, rows, positive, average)


def average_precision(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """The mean, over the positive rows, of the precision among rows that score at least as high.

    A constant scores the class's share of the rows. The options are those of `roc_auc`.

    >>> average_precision([1, 0, 0, 1], [0.1, 0.4, 0.35, 0.8])
    0.75
    """
    rows = scored(actual, probabilities, classes, weights)
    return _averaged("average_precision", _Ranked.mean_precision, rows, positive, average)


def lift(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    top: float = 0.1,
    average: Average = "macro",
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> float:
    """How many times commoner `positive` is in the `top` share of the rows, by score, than in all.

    Rows that tie at the edge count in proportion. The other options are those of `roc_auc`.

    >>> lift([0, 0, 0, 1], [0.1, 0.4, 0.35, 0.8], top=0.5)
    2.0
    """
    if not (is_number(top, 0, 1) and top > 0):
        raise StrategyError(f"top must be a share above 0 and at most 1, not {top!r}.")
    rows = scored(actual, probabilities, classes, weights)
    return _averaged("lift", lambda ranked: ranked.found(top) / top, rows, positive, average)


@attrs.frozen
class LiftCurve(Tabular):
    """What taking the rows of highest score finds.

    Attributes:
        tops: Shares of the rows.
        found: The share of the positive rows that is among each.
        positive: Their class.

    >>> LiftCurve((0.5, 1.0), (0.75, 1.0), "yes").lifts
    (1.5, 1.0)
    """

    tops: tuple[float, ...]
    found: tuple[float, ...]
    positive: Label

    @property
    def lifts(self) -> tuple[float, ...]:
        """The `lift` of each share."""
        return tuple(found / top for top, found in zip(self.tops, self.found, strict=True))

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each share."""
        return {"top": self.tops, "found": self.found, "lift": self.lifts}


def lift_curve(
    actual: Labels,
    probabilities: ArrayLike,
    *,
    positive: Label | None = None,
    steps: int = 10,
    classes: Sequence[Label] | None = None,
    weights: ArrayLike | None = None,
) -> LiftCurve:
    """The `lift` of the top tenth of the rows, the top two tenths and so on, in so many `steps`.

    >>> lift_curve([0, 0, 0, 1], [0.1, 0.4, 0.35, 0.8], steps=2).lifts
    (2.0, 1.0)
    """
    if not is_whole(steps, 1, 10_000):
        raise StrategyError(f"steps must be a whole number from 1 to 10,000, not {steps!r}.")
    rows = scored(actual, probabilities, classes, weights)
    ranked, tops = _ranked(rows, positive), tuple(n / steps for n in range(1, steps + 1))
    label = rows.labels[1] if positive is None else positive
    return LiftCurve(tops, tuple(map(ranked.found, tops)), label)


class _Ranked(NamedTuple):
    """The weight of the other rows and of the positive ones that reach each falling threshold."""

    false: Floats
    true: Floats
    thresholds: Floats

    def area(self) -> float:
        return float(np.trapezoid(self.true / self.true[-1], self.false / self.false[-1]))

    def mean_precision(self) -> float:
        precisions = self.true[1:] / (self.true + self.false)[1:]
        return float(np.diff(self.true) @ precisions / self.true[-1])

    def found(self, top: float) -> float:
        taken = self.true + self.false
        return float(np.interp(top * taken[-1], taken, self.true) / self.true[-1])


def _ranked(rows: Scored, positive: Label | None) -> _Ranked:
    code = 0 if positive is None and len(rows.labels) == 1 else rows.code_of(positive, "A ranking")
    is_positive, scores, weights = rows.against_rest(code)
    if is_positive.all() or not is_positive.any():
        raise DataError(
            f"A ranking needs rows that are {rows.labels[code]!r} and rows that are not. "
            "Use more rows, or fewer folds."
        )
    distinct, ranks = np.unique(-scores, return_inverse=True)
    counts = (np.bincount(ranks, weights * side).cumsum() for side in (~is_positive, is_positive))
    false, true = (np.append(0.0, count) for count in counts)
    return _Ranked(false, true, np.append(np.inf, -distinct))


def _averaged(
    name: str,
    figure: Callable[[_Ranked], float],
    rows: Scored,
    positive: Label | None,
    average: Average,
) -> float:
    require_average(average, positive)
    if positive is not None or len(rows.labels) <= 2 or rows.scores.ndim == 1:
        return figure(_ranked(rows, positive))
    present = np.bincount(rows.truth, rows.weights, len(rows.labels))
    codes = np.flatnonzero(present)
    figures = [figure(_ranked(rows, rows.labels[code])) for code in codes]
    shares = class_shares(name, rows.labels, None, average, present, codes)
    return float(np.average(figures, weights=shares[codes]))
