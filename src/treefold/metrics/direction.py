"""What must be known of a metric before it may choose between models: its input, and its best."""

import inspect

import numpy as np

from treefold._basics.arrays import Array
from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import StrategyError, TreefoldError
from treefold.metrics.applying import Measure

_NEARLY = 1e-12  # keeps logarithms of perfect predictions finite


def perfect_score(metric: Measure, data: Dataset[Label]) -> float:
    """What the metric gives for predictions that are all but perfect."""
    predictions: Array = data.target
    if metric.wants_probabilities or not data.classes:
        truth = np.arange(len(data.classes)) == data.y[:, None] if data.classes else data.y
        usual = 1 / len(data.classes) if data.classes else truth.mean()
        predictions = truth + _NEARLY * (usual - truth)
    try:
        return metric.of(data, predictions)
    except StrategyError as error:
        raise StrategyError(
            f"Cannot tell whether more {metric.name} is better, as it fails on perfect "
            f"predictions ({error}). Mend it, or give maximize=True or False."
        ) from error


def require_clear_input(metric: Measure, data: Dataset[Label]) -> None:
    """Speak up if a metric that will be given classes seems to be written for probabilities."""
    if metric.wants_probabilities or not data.classes:
        return
    advice = (
        "but it is given predicted classes unless its second parameter is called `probabilities`. "
        "Use one of treefold.metrics, or wrap it: lambda actual, probabilities: "
        "metric(actual, probabilities[:, 1])."
    )
    for name in list(inspect.signature(metric.metric).parameters)[1:2]:
        if any(word in name.lower() for word in ("prob", "score", "decision")):
            raise StrategyError(f"The metric {metric.name} takes {name}, {advice}")
    if len(data.classes) == 2 and _reads_fractions(metric, data):
        warn(f"The metric {metric.name} seems to take probabilities, {advice}")


def _reads_fractions(metric: Measure, data: Dataset[Label]) -> bool:
    """Whether it tells apart two sets of chances that all round to the first class."""
    try:
        return metric.of(data, 0.1 + 0.3 * data.y) != metric.of(data, 0.4 - 0.3 * data.y)
    except TreefoldError:
        return False
