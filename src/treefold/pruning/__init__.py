"""Pruners: functions from a tree and its `Training` to a smaller tree."""

from treefold.pruning.cost_complexity import CostComplexity, PruningPath, pruning_path
from treefold.pruning.error_based import CollapseUnhelpful, ErrorBased
from treefold.pruning.simplifying import MaxLeaves, MergeAlike, prune_where
from treefold.pruning.training import Pruner, Training
from treefold.pruning.validated import PrePruning, ReducedError

__all__ = [
    "CollapseUnhelpful",
    "CostComplexity",
    "ErrorBased",
    "MaxLeaves",
    "MergeAlike",
    "PrePruning",
    "Pruner",
    "PruningPath",
    "ReducedError",
    "Training",
    "prune_where",
    "pruning_path",
]
