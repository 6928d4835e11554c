"""Which of a metric's figures are the better ones."""

import functools
import math
from typing import TypeVar

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.advice import worded
from treefold.data.dataset import Dataset
from treefold.data.rows import every_row
from treefold.data.schema import Value
from treefold.errors import StrategyError
from treefold.metrics.applying import Measure, Metric, classes_of, is_of_classes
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


def ideal_figure(metric: Measure, data: Dataset[Value], maximize: bool | None) -> float:
    """The figure to get near: an infinite one if the direction is stated."""
    if maximize not in (None, False, True):
        raise StrategyError(f"maximize must be None, False or True, not {maximize!r}.")
    own = metric.metric
    for declarer in (own, own.func if isinstance(own, functools.partial) else None):
        maximize = getattr(declarer, "maximize", None) if maximize is None else maximize
    if maximize is None:
        return perfect_score(metric, data)
    return math.inf if maximize else -math.inf


def perfect_score(metric: Measure, data: Dataset[Value]) -> float:
    """What the metric gives for predictions that are all but perfect."""
    try:
        with noting():
            return metric.of(data, _perfect(metric, data))
    except StrategyError as error:
        way = worded("give maximize=True or False", "declare it @more_is_better or @less_is_better")
        raise StrategyError(
            f"Cannot tell whether more {metric.name} is better, as it fails on perfect "
            f"predictions ({error}). Mend it, or {way}."
        ) from error


def _perfect(metric: Measure, data: Dataset[Value]) -> Array:
    count, target = len(classes_of(data)), data.target
    estimator = data.schema.estimator
    if metric.takes == "leaf_means":
        raise StrategyError("there are no perfect leaves")
    if estimator is not None and not (count and metric.wants_probabilities):
        # Its target serves only if that is what it predicts, as a survival time is not.
        root = np.asarray(estimator.estimates(every_row(data)))
        features = data.matrix.floats(
            np.array(list(map(data.schema.position, estimator.features)), int), slice(1)
        )
        shape = np.shape(estimator.predictions(root, features))
        if metric.takes != "predictions" or shape[1:] != target.shape[1:]:
            raise StrategyError(f"{type(estimator).__name__} has none")
    if count and metric.takes != "predictions":
        truth = np.arange(count) == data.y.reshape(-1, 1)
        return np.asarray(truth + _NEARLY * (1 / count - truth))
    if target.dtype.kind == "f" and not is_of_classes(data.schema):
        target = target + _NEARLY * (target.mean(axis=0) - target)
    return target[:, None] if metric.takes == "estimates" else target


def as_losses(figures: Floats, ideal: float) -> Floats:
    """The figures turned so that less is better, with their differences kept."""
    # On one side of the ideal, figures are compared directly: it may be far off, or infinite.
    if figures.min() >= ideal:
        return figures
    return -figures if figures.max() <= ideal else abs(figures - ideal)
