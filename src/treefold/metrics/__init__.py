"""Measures of predictions, on plain arrays.

A metric is any function `(actual, predicted) -> float`. Cross-validation gives it the (row, class)
probabilities instead if its second parameter is called `probabilities`, and passes `weights` and
`classes` if it has parameters of those names.
"""

from treefold.metrics.applying import Metric
from treefold.metrics.classes import (
    ConfusionMatrix,
    accuracy,
    confusion_matrix,
    cost,
    f1,
    precision,
    recall,
)
from treefold.metrics.probabilities import RocCurve, log_loss, roc_auc, roc_curve
from treefold.metrics.regression import mae, r2, rmse

__all__ = [
    "ConfusionMatrix",
    "Metric",
    "RocCurve",
    "accuracy",
    "confusion_matrix",
    "cost",
    "f1",
    "log_loss",
    "mae",
    "precision",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "roc_curve",
]
