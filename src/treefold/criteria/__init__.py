"""Split criteria: the built-in ones, and the ways to write your own."""

from treefold.criteria.arithmetic import class_counts, divide, log_chi_square_tail, xlog2
from treefold.criteria.candidates import Candidates
from treefold.criteria.classification import (
    GainRatio,
    Tsallis,
    chi_square,
    entropy,
    gain_ratio,
    gini,
    hellinger,
    misclassification,
    twoing,
)
from treefold.criteria.criterion import Criterion, Impurity, PartitionScore, SplitScore
from treefold.criteria.cuts import CutScore
from treefold.criteria.decorators import cut_score, impurity, partition_score, split_score
from treefold.criteria.native import how_it_runs
from treefold.criteria.newton import NewtonGain
from treefold.criteria.regression import (
    absolute_error,
    mean_shift,
    median,
    poisson_deviance,
    sample_variance,
    variance,
)
from treefold.criteria.rows import Rows, Statistics, predicts_target, statistics
from treefold.criteria.sums import Composite, FeatureCost

__all__ = [
    "Candidates",
    "Composite",
    "Criterion",
    "CutScore",
    "FeatureCost",
    "GainRatio",
    "Impurity",
    "NewtonGain",
    "PartitionScore",
    "Rows",
    "SplitScore",
    "Statistics",
    "Tsallis",
    "absolute_error",
    "chi_square",
    "class_counts",
    "cut_score",
    "divide",
    "entropy",
    "gain_ratio",
    "gini",
    "hellinger",
    "how_it_runs",
    "impurity",
    "log_chi_square_tail",
    "mean_shift",
    "median",
    "misclassification",
    "partition_score",
    "poisson_deviance",
    "predicts_target",
    "sample_variance",
    "split_score",
    "statistics",
    "twoing",
    "variance",
    "xlog2",
]
