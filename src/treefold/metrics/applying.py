"""The door through which any metric is called, ours, scikit-learn's or a user's."""

import functools
import inspect
from collections.abc import Callable, Mapping
from numbers import Real
from typing import Any, Literal, SupportsFloat, TypeAlias, cast

import attrs
import numpy as np

from treefold._checks.parts import blaming, name_of
from treefold.data.advice import listed, warn
from treefold.data.dataset import Dataset
from treefold.data.rows import every_row
from treefold.data.schema import Categorical, Label, Schema, Value
from treefold.errors import StrategyError, TreefoldError
from treefold.estimation.plain import estimator_of, warn_of_leaf_value
from treefold.metrics.undefined import noting

Metric: TypeAlias = Callable[..., SupportsFloat]
"""A function from the actual targets and the predictions, or `probabilities`, to one number."""

Input: TypeAlias = Literal["predictions", "probabilities", "y_score", "estimates", "leaf_means"]

_SCIKIT_LEARNS_SCORES = ("y_score", "y_proba", "y_prob")
_ASK_FOR_PROBABILITIES = (
    "but it is given predicted classes unless its second parameter is called `probabilities`. "
    "Use one of treefold.metrics, or wrap it: lambda actual, probabilities: "
    "metric(actual, probabilities[:, 1])."
)


@attrs.frozen
class Measure:
    """A metric, and what its parameters' names ask for.

    Attributes:
        takes: Its second argument; "y_score" is probabilities as scikit-learn arranges them.
        keywords: The parameters that the data fills.
        settings: The defaults of its other parameters, or what `functools.partial` has fixed.
    """

    name: str
    metric: Metric
    takes: Input
    keywords: tuple[str, ...]
    settings: Mapping[str, Any]

    @property
    def wants_probabilities(self) -> bool:
        return self.takes in ("probabilities", "y_score")

    def of(self, data: Dataset[Value], predictions: Any) -> float:
        """The figure, given what the metric `takes`."""
        if self.takes == "y_score":
            order = (
                [self._positive(data)] if len(classes_of(data)) == 2 else sorted(classes_of(data))
            )
            predictions = predictions[:, list(map(classes_of(data).index, order))]
            predictions = predictions[:, 0] if len(order) == 1 else predictions
        keywords = {name: self._argument(name, data) for name in self.keywords}
        score: object = blaming(self.metric, self.metric, data.target, predictions, **keywords)
        if not isinstance(score, Real) or score != score:
            why = " It is undefined on these rows." if isinstance(score, Real) else ""
            raise StrategyError(
                f"The metric {self.name} must give a number, not {score!r:.60}.{why}"
            )
        return float(score)

    def warn_of_leaves(self, schema: Schema[Value]) -> None:
        """Speak up if it sees only a target that a model's `leaf_value` may not predict."""
        if "extra" not in self.keywords:
            warn_of_leaf_value(schema)

    def heading(self, data: Dataset[Value]) -> str:
        """The name, with the class or the average that the figure is of."""
        one, average = self.settings.get("positive"), self.settings.get("average")
        if self.wants_probabilities and len(classes_of(data)) == 2:
            sided = {"positive", "pos_label"} & {*self.settings, *self.keywords}
            symmetric = metric_name(self.metric).startswith(("roc_auc", "brier"))
            one, average = self._positive(data) if sided and not symmetric else None, None
        elif average == "binary":
            one = self.settings.get("pos_label")
        which = average if one is None else f"of {one}"
        return f"{self.name} ({which})" if isinstance(which, str) else self.name

    def _positive(self, data: Dataset[Value]) -> Label:
        """Which of two classes a lone probability is of."""
        usual = max(classes_of(data)) if self.takes == "y_score" else classes_of(data)[1]
        stated = self.settings.get("positive", self.settings.get("pos_label"))
        return usual if stated is None else stated

    def _argument(self, name: str, data: Dataset[Value]) -> object:
        match name:
            case "classes":
                return classes_of(data)
            case "labels":
                return sorted(classes_of(data))
            case "pos_label":
                return self._positive(data)
            case "extra":
                return every_row(data).extra
            case "rows":
                return every_row(data)
            case "estimator":
                return estimator_of(data.schema)
        return data.weights


def measure(name: str, metric: Metric, data: Dataset[Value]) -> Measure:
    """Read a metric's signature, and refuse one that does not suit the data."""
    if not callable(metric):
        raise StrategyError(
            f"A metric is a function such as treefold.metrics.accuracy, not {metric!r}."
        )
    parameters = blaming(metric, inspect.signature, metric).parameters
    takes = _input(name, metric, list(parameters), data)
    rest = [
        p for p in [*parameters.values()][2:] if p.kind not in (p.VAR_POSITIONAL, p.VAR_KEYWORD)
    ]
    # Where there is a `sample_weight`, `weights` means something else, as in Cohen's kappa.
    weights = "sample_weight" if "sample_weight" in parameters else "weights"
    offered = [weights, "extra", "rows", "estimator"]
    offered += ["classes"] if classes_of(data) or not data.schema.outcomes else []
    if takes == "y_score":
        offered += ["labels", "pos_label"] if len(classes_of(data)) == 2 else ["labels"]
    unset = [p.name for p in rest if p.default is p.empty or p.default is None]
    keywords = tuple(key for key in offered if key in unset)
    settings = {p.name: p.default for p in rest if p.name not in keywords}
    measured = Measure(name, metric, takes, keywords, settings)
    _require_suited(measured, weights, data)
    if takes == "predictions" and _reads_fractions(measured, data):
        warn(f"The metric {name} seems to take probabilities, {_ASK_FOR_PROBABILITIES}")
    return measured


def classes_of(data: Dataset[Value]) -> tuple[Label, ...]:
    """The classes of a target that is one column of them, under an estimator or not."""
    match data.schema.outcomes:
        case [Categorical(values=values)]:
            return values
    return data.classes


def is_of_classes(schema: Schema[Value]) -> bool:
    """Whether every column of the target holds classes."""
    return bool(schema.classes) or {*map(type, schema.outcomes)} == {Categorical}


def metric_name(metric: Metric) -> str:
    """A metric's own name, which for a `functools.partial` is its function's."""
    return name_of(metric.func if isinstance(metric, functools.partial) else metric)


def _input(name: str, metric: Metric, parameters: list[str], data: Dataset[Value]) -> Input:
    first, second, *_ = (*parameters, "", "")
    if first == "estimator":
        raise StrategyError(
            f"{name} is a scorer of estimators. Give its metric, such as roc_auc_score."
        )
    if second in ("probabilities", "estimates", "leaf_means"):
        return cast(Input, second)
    if not is_of_classes(data.schema):
        return "predictions"
    # Older versions of scikit-learn call the probabilities of their log-loss `y_pred`.
    is_old = second == "y_pred" and "log_loss" in metric_name(metric)
    if classes_of(data) and (second in _SCIKIT_LEARNS_SCORES or is_old):
        if len({isinstance(label, str) for label in classes_of(data)}) > 1:
            raise StrategyError(f"{name} cannot sort text with numbers. Use treefold.metrics.")
        return "y_score"
    for word in ("prob", "score", "pred_decision", "logit"):
        if word in second.lower() and word not in first.lower():
            raise StrategyError(f"The metric {name} takes {second}, {_ASK_FOR_PROBABILITIES}")
    return "predictions"


def _require_suited(measured: Measure, weights: str, data: Dataset[Value]) -> None:
    name, settings = measured.name, measured.settings
    for_classes = measured.wants_probabilities or "classes" in measured.keywords
    if not (data.classes or data.schema.outcomes) and (for_classes or "costs" in settings):
        raise StrategyError(
            f"The metric {name} is for classes, but {data.schema.target!r} is a number. Use rmse."
        )
    if not {weights, "rows"} & {*measured.keywords} and data.weights.min() < data.weights.max():
        raise StrategyError(
            f"The rows have weights, which the metric {name} would ignore. "
            "Give it a parameter called `weights`."
        )
    for key in (key for key, value in settings.items() if value is inspect.Parameter.empty):
        raise StrategyError(f"The metric {name} needs {key}. Give partial({name}, {key}=…).")
    stated = settings.get("pos_label")
    if (
        measured.takes == "y_score"
        and len(classes_of(data)) == 2
        and stated not in (None, *classes_of(data))
    ):
        raise StrategyError(
            f"The metric {name} has pos_label={stated!r}, which is no class. Give "
            f"partial({name}, pos_label=…) one of {listed(classes_of(data))}."
        )


def _reads_fractions(measured: Measure, data: Dataset[Value]) -> bool:
    """Whether it tells apart two sets of chances that all round to the same class."""
    if len(classes_of(data)) != 2 or "classes" in measured.keywords:
        return False
    codes = data.y.ravel()
    try:
        with noting(), np.errstate(all="ignore"):
            return measured.of(data, 0.1 + 0.3 * codes) != measured.of(data, 0.4 - 0.3 * codes)
    except TreefoldError:
        return False
