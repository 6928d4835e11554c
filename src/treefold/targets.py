"""Targets other than one column's classes or mean, and what is asked of their models."""

from treefold.methods.effect import Effect
from treefold.methods.log_rank import log_rank
from treefold.methods.several import Several
from treefold.methods.survival import Curve, Survival, predict_survival
from treefold.methods.survival_metrics import Brier, brier_scores, concordance

__all__ = [
    "Brier",
    "Curve",
    "Effect",
    "Several",
    "Survival",
    "brier_scores",
    "concordance",
    "log_rank",
    "predict_survival",
]
