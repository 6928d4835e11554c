"""Measures for censored times. `actual` is (row, 2): the time, and 1 for an event."""

from collections.abc import Callable
from typing import Any, ClassVar

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold import DataError
from treefold.criteria import divide
from treefold.estimators import Floats
from treefold.methods.log_rank import kaplan_meier, life_table, padded, sums_before
from treefold.metrics import more_is_better


def checked_times(times: ArrayLike) -> Floats:
    """One time or several, as a vector."""
    given = np.atleast_1d(times)
    if given.ndim != 1 or given.dtype.kind not in "fiu" or not given.size or not given.min() >= 0:
        raise DataError(f"times must be numbers of 0 or more, as in training, not {times!r:.60}.")
    return given.astype(np.float64)


def _observed(actual: ArrayLike, weights: ArrayLike | None) -> tuple[Floats, Floats, Floats]:
    pairs = np.asarray(actual)
    if pairs.shape[1:] != (2,) or pairs.dtype.kind not in "fiu" or not len(pairs):
        raise DataError(f"Expected a Survival data set's (row, 2) target, not {actual!r:.60}.")
    time, event = pairs.astype(np.float64).T
    if not ((time >= 0) & np.isin(event, (0, 1))).all():
        raise DataError("Each row needs a time of 0 or more, and then 1 for an event or else 0.")
    weight = np.ones(len(time)) if weights is None else _numbers("weights", weights, time.shape)
    if weight.min() < 0 or not weight.any():
        raise DataError("The weights must be 0 or more, and not all 0.")
    return time, event, weight


def _numbers(name: str, given: ArrayLike, shape: tuple[int, ...]) -> Floats:
    found = np.asarray(given)
    if found.shape != shape or found.dtype.kind not in "fiub" or not np.isfinite(found).all():
        raise DataError(f"{name} must be finite numbers of shape {shape}, not {given!r:.60}.")
    return found.astype(np.float64)


@more_is_better
def concordance(actual: ArrayLike, predicted: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Harrell's C: how often a row has a higher risk than one that is known to outlive it.

    Equal risks count half, and a pair weighs the product of its rows' weights.

    >>> concordance([[1, 1], [2, 1], [3, 0], [4, 1]], [9, 1, 5, 1])
    0.7
    """
    time, event, weight = _observed(actual, weights)
    risk = _numbers("predicted", predicted, time.shape)
    table = life_table(time, event, weight)
    if not (pairs := (table.events * table.survivors).sum()):
        raise DataError("No row outlives an event, so there is no concordance. Score more rows.")
    [(cells, real)] = padded(np.array([0, len(time)]))

    def above(risk: Floats) -> float:
        """The weight of the pairs in which the event has the higher risk."""
        rows = np.lexsort((-risk, event, -time))[cells[0]]  # survivors stand before their events
        order = (-risk[rows]).argsort(kind="stable")[None, ::-1]
        own = weight[rows] * real
        return float((own * event[rows] * sums_before(own, order)).sum())

    return float((pairs + above(risk) - above(-risk)) / (2 * pairs))


def brier_scores(
    actual: ArrayLike,
    survival: ArrayLike,
    times: ArrayLike,
    weights: ArrayLike | None = None,
    *,
    training: ArrayLike | None = None,
) -> Floats:
    """At each time, the mean squared error of (row, time) chances of survival (Graf et al., 1999).

    A row whose fate is known weighs the inverse of its chance not to have been censored. That
    chance is estimated from the rows themselves, or from the `training` target.

    >>> brier_scores([[1, 1], [2, 0], [4, 1]], [[0.5], [0.9], [0.5]], [3]).tolist()
    [0.25]
    """
    time, event, weight = own = _observed(actual, weights)
    times = checked_times(times)
    chances = _numbers("survival", survival, (len(time), len(times)))
    if chances.min() < 0 or chances.max() > 1 + 1e-9:
        raise DataError("survival must hold chances from 0 to 1. Use predict_survival.")
    followed, ended, counts = own if training is None else _observed(training, None)
    if times.max() >= (last := min(time[weight > 0].max(), followed.max())):
        raise DataError(
            f"No row is followed beyond {last:g}, so there is no Brier score at {times.max():g}. "
            "Ask for earlier times."
        )
    _, lost, others, *_ = life_table(followed, 1 - ended, counts)
    later = np.append((lost + others)[1:], 0)  # an event comes before a censoring at its time
    steps, kept = np.unique(followed), np.append(1, kaplan_meier(lost, later))
    died = divide(weight * event, kept[steps.searchsorted(time, "right")])[:, None]
    lived = divide(weight[:, None], kept[steps.searchsorted(times, "right")])
    errors = np.where(time[:, None] > times, lived * (1 - chances) ** 2, died * chances**2)
    return np.asarray(errors.sum(axis=0) / weight.sum())


def _ascending(times: ArrayLike | None) -> tuple[float, ...] | None:
    return None if times is None else tuple(np.unique(checked_times(times)).tolist())


@attrs.frozen(repr=False)
class Brier:
    """The metric of `brier_scores`: at one time, or its mean over the span of several.

    With no times, it takes 50 from the 10th to the 90th percentile of the scored rows' events.

    >>> from treefold import constant, dataset, evaluate, fit
    >>> from treefold.targets import Survival
    >>> data = dataset({"x": [0, 1], "days": [1, 3], "died": [1, 1]}, Survival("days", "died"))
    >>> evaluate(fit(constant(), data), data, metrics=Brier(2)).scores
    {'Brier(2)': 0.25}
    """

    times: tuple[float, ...] | None = attrs.field(default=None, converter=_ascending)
    maximize: ClassVar[bool] = False

    def __call__(
        self,
        actual: ArrayLike,
        leaf_means: Callable[[Callable[[Any], ArrayLike]], Floats],
        weights: ArrayLike | None = None,
    ) -> float:
        time, event, weight = _observed(actual, weights)
        times = np.array(self.times or _usual_times(time[weight > 0], event[weight > 0]))
        scores = brier_scores(actual, leaf_means(lambda curve: curve(times)), times, weights)
        return float(np.trapezoid(scores, times) / np.ptp(times) if times[1:].size else scores[0])

    def __repr__(self) -> str:
        each = [f"{time:g}" for time in self.times or ()]
        shown = ", ".join(each if len(each) < 5 else [each[0], "…", each[-1]])
        return f"Brier([{shown}])" if "," in shown else f"Brier({shown})"


def _usual_times(time: Floats, event: Floats) -> Floats:
    if not len(outlived := time[(event > 0) & (time < time.max())]):
        raise DataError("No row outlives an event, so Brier() finds no times. Give it some.")
    low, high = np.percentile(outlived, [10, 90])
    return np.unique(np.linspace(low, high, 50))
