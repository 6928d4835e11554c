"""The door through which cross-validation calls any metric, ours or a user's."""

import functools
import inspect
from collections.abc import Callable
from numbers import Real
from typing import SupportsFloat, TypeAlias

import attrs

from treefold._basics.arrays import Array
from treefold._checks.parts import blaming, name_of
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import StrategyError

Metric: TypeAlias = Callable[[Array, Array], SupportsFloat]
"""A function from the actual targets and the predictions, or `probabilities`, to one number."""


@attrs.frozen
class Measure:
    """A metric, and what its parameters' names ask for."""

    name: str
    metric: Metric
    wants_probabilities: bool
    keywords: tuple[str, ...]

    def of(self, data: Dataset[Label], predictions: Array) -> float:
        offered = {"weights": data.weights, "classes": data.classes}
        keywords = {name: offered[name] for name in self.keywords}
        score: object = blaming(self.metric, self.metric, data.target, predictions, **keywords)
        if not isinstance(score, Real) or score != score:
            raise StrategyError(f"The metric {self.name} must give a number, not {score!r:.60}.")
        return float(score)


def measure(name: str, metric: Metric, data: Dataset[Label]) -> Measure:
    """Read a metric's signature, and refuse one that does not suit the data."""
    if not callable(metric):
        raise StrategyError(
            f"A metric is a function such as treefold.metrics.accuracy, not {metric!r}."
        )
    parameters = blaming(metric, inspect.signature, metric).parameters
    unset = [key for key, p in parameters.items() if p.default is p.empty or p.default is None]
    keywords = tuple(key for key in ("weights", "classes") if key in unset)
    wants_probabilities = list(parameters)[1:2] == ["probabilities"]
    if not data.classes and (wants_probabilities or "classes" in keywords):
        raise StrategyError(
            f"The metric {name} is for classes, but {data.schema.target!r} is a number. Use rmse."
        )
    if "weights" not in keywords and data.weights.min() < data.weights.max():
        raise StrategyError(
            f"The rows have weights, which the metric {name} would ignore. "
            "Give it a parameter called `weights`."
        )
    for key in (key for key, p in parameters.items() if p.kind is p.KEYWORD_ONLY):
        if parameters[key].default is inspect.Parameter.empty and key not in keywords:
            raise StrategyError(f"The metric {name} needs {key}. Give partial({name}, {key}=…).")
    return Measure(name, metric, wants_probabilities, keywords)


def metric_name(metric: Metric) -> str:
    """A metric's own name, which for a `functools.partial` is its function's."""
    return name_of(metric.func if isinstance(metric, functools.partial) else metric)
