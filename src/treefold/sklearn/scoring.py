"""A scikit-learn scorer as a treefold metric, for early stopping."""

from collections.abc import Callable
from typing import Any

import attrs
import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, is_classifier
from sklearn.metrics import check_scoring

from treefold._basics.arrays import Array, Floats
from treefold.data.dataset import Dataset
from treefold.data.matrices import as_table
from treefold.data.schema import Value
from treefold.errors import StrategyError


class _Answers(BaseEstimator):  # type: ignore[misc]
    """Stands in for the estimator in mid-fit, with its outputs for one table."""

    def __init__(self, table: Floats, outputs: Floats) -> None:
        self.table, self.outputs = table, outputs

    def _outputs(self, X: object) -> Floats:
        if X is not self.table:
            raise StrategyError("During fit, scoring can predict only for the X that it is given.")
        return self.outputs


class _Numbers(RegressorMixin, _Answers):  # type: ignore[misc]
    def predict(self, X: object) -> Floats:
        return self._outputs(X)


class _Classes(ClassifierMixin, _Answers):  # type: ignore[misc]
    classes_: Array

    def predict(self, X: object) -> Array:
        labels: Array = self.classes_[self._outputs(X).argmax(axis=1)]
        return labels

    def predict_proba(self, X: object) -> Floats:
        return self._outputs(X)

    def decision_function(self, X: object) -> Floats:
        scores: Floats = np.log(self._outputs(X).clip(np.finfo(np.float64).tiny))
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


@attrs.frozen(eq=False, repr=False)
class Scoring:
    """A scorer bound to the rows that it judges. More is always better."""

    name: str
    scorer: Callable[..., float]
    data: Dataset[Value]
    classes: Array | None

    def __call__(self, actual: Array, predicted: Floats, weights: Floats) -> float:
        table = as_table(self.data.matrix)
        estimator = (_Numbers if self.classes is None else _Classes)(table, predicted)
        if self.classes is not None:
            estimator.classes_, actual = self.classes, self.classes[self.data.y]
        weighted = {"sample_weight": weights} if weights.min() < weights.max() else {}
        return float(self.scorer(estimator, table, actual, **weighted))

    def __repr__(self) -> str:
        return self.name


class _ClassScoring(Scoring):
    """The same, under the parameter name that asks for probabilities."""

    def __call__(self, actual: Array, probabilities: Floats, weights: Floats) -> float:
        return super().__call__(actual, probabilities, weights)


def metric_of(estimator: Any, data: Dataset[Value]) -> Callable[..., float]:
    """The estimator's `scoring` on `data`, which has no row of weight 0. None means `score`."""
    scoring = estimator.scoring
    if scoring is None:
        scoring = "accuracy" if is_classifier(estimator) else "r2"
    name = scoring if isinstance(scoring, str) else "score"
    scorer = check_scoring(estimator, scoring)
    if is_classifier(estimator):
        return _ClassScoring(name, scorer, data, estimator.classes_)
    return Scoring(name, scorer, data, None)
