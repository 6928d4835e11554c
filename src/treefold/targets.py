"""Targets other than one column's classes or mean, and what is asked of their models."""

from treefold.methods.causal import CausalForest, causal_forest, centred
from treefold.methods.effect import Effect
from treefold.methods.effect_intervals import effect_intervals
from treefold.methods.honest import honest
from treefold.methods.linear import LeastSquares, Linear
from treefold.methods.log_rank import LogRank
from treefold.methods.several import Several
from treefold.methods.survival import Curve, Survival, predict_survival
from treefold.methods.survival_metrics import Brier, brier_scores, concordance
from treefold.metrics import QiniCurve, qini, qini_curve

__all__ = [
    "Brier",
    "CausalForest",
    "Curve",
    "Effect",
    "LeastSquares",
    "Linear",
    "LogRank",
    "QiniCurve",
    "Several",
    "Survival",
    "brier_scores",
    "causal_forest",
    "centred",
    "concordance",
    "effect_intervals",
    "honest",
    "predict_survival",
    "qini",
    "qini_curve",
]
