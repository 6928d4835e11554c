"""Measures of predictions, on plain arrays.

A metric is any function `(actual, predicted) -> float`. It is given `probabilities` or `estimates`
instead if that is its second parameter's name, and `weights`, `classes`, `extra`, `rows` and
`estimator` if it has parameters of those names. scikit-learn's metrics work as they are.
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
from treefold.metrics.direction import less_is_better, more_is_better
from treefold.metrics.probabilities import (
    CalibrationCurve,
    brier_score,
    calibration_curve,
    log_loss,
)
from treefold.metrics.ranking import (
    LiftCurve,
    RocCurve,
    average_precision,
    lift,
    lift_curve,
    roc_auc,
    roc_curve,
)
from treefold.metrics.regression import mae, pinball_loss, r2, rmse
from treefold.metrics.risk import mean_risk
from treefold.metrics.uplift import QiniCurve, qini, qini_curve

__all__ = [
    "CalibrationCurve",
    "ConfusionMatrix",
    "LiftCurve",
    "Metric",
    "QiniCurve",
    "RocCurve",
    "accuracy",
    "average_precision",
    "brier_score",
    "calibration_curve",
    "confusion_matrix",
    "cost",
    "f1",
    "less_is_better",
    "lift",
    "lift_curve",
    "log_loss",
    "mae",
    "mean_risk",
    "more_is_better",
    "pinball_loss",
    "precision",
    "qini",
    "qini_curve",
    "r2",
    "recall",
    "rmse",
    "roc_auc",
    "roc_curve",
]
