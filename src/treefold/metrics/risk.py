"""The metric that every estimator has."""

from typing import Any

import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold.data.estimator import Estimator, risks
from treefold.data.rows import Rows
from treefold.metrics.direction import less_is_better


@less_is_better
def mean_risk(actual: Array, estimates: Floats, *, estimator: Estimator[Any], rows: Rows) -> float:
    """The mean of the estimator's `risk`: for plain targets, the error rate or squared error.

    >>> from treefold import constant, dataset, evaluate, fit
    >>> data = dataset({"x": [0, 1], "a": [0.0, 2.0], "b": [0.0, 6.0]}, ["a", "b"])
    >>> evaluate(fit(constant(), data), data).scores
    {'mean_risk': 5.0}
    """
    return float(np.average(risks(estimator, rows, estimates.T), weights=rows.weight))
