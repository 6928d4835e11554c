"""Which of a metric's figures are the better ones."""

import functools
import math
from typing import TypeVar

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import StrategyError
from treefold.metrics.applying import Measure, Metric
from treefold.metrics.undefined import noting

_NEARLY = 1e-12  # keeps logarithms of perfect predictions finite


M = TypeVar("M", bound=Metric)


def more_is_better(metric: M) -> M:
    """Declare a metric's direction, for a target that has no perfect predictions to show it.

    >>> @more_is_better
    ... def profit(actual, predicted, extra):
    ...     return extra["margin"][predicted > 0].sum()
    """
    vars(metric).update(maximize=True)
    return metric


def less_is_better(metric: M) -> M:
    """The opposite of `more_is_better`.

    >>> @less_is_better
    ... def worst_error(actual, predicted):
    ...     return abs(actual - predicted).max()
    """
    vars(metric).update(maximize=False)
    return metric


def ideal_figure(metric: Measure, data: Dataset[Label], maximize: bool | None) -> float:
    """The figure to get near: an infinite one if the direction is stated."""
    if maximize not in (None, False, True):
        raise StrategyError(f"maximize must be None, False or True, not {maximize!r}.")
    own = metric.metric
    for declarer in (own, own.func if isinstance(own, functools.partial) else None):
        maximize = getattr(declarer, "maximize", None) if maximize is None else maximize
    if maximize is None:
        return perfect_score(metric, data)
    return math.inf if maximize else -math.inf


def perfect_score(metric: Measure, data: Dataset[Label]) -> float:
    """What the metric gives for predictions that are all but perfect."""
    predictions: Array = data.target
    if metric.wants_probabilities or not data.classes:
        truth = np.arange(len(data.classes)) == data.y[:, None] if data.classes else data.y
        usual = 1 / len(data.classes) if data.classes else truth.mean(axis=0)
        predictions = truth + _NEARLY * (usual - truth)
    try:
        with noting():
            return metric.of(data, predictions)
    except StrategyError as error:
        raise StrategyError(
            f"Cannot tell whether more {metric.name} is better, as it fails on perfect "
            f"predictions ({error}). Mend it, or give maximize=True or False."
        ) from error


def as_losses(figures: Floats, ideal: float) -> Floats:
    """The figures turned so that less is better, with their differences kept."""
    # On one side of the ideal, figures are compared directly: it may be far off, or infinite.
    if figures.min() >= ideal:
        return figures
    return -figures if figures.max() <= ideal else abs(figures - ideal)
