"""Helpers for formulas in which a class may weigh zero, and for tests of significance."""

import math
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike
from toolz import frequencies

from treefold._basics.arrays import Floats
from treefold.data.schema import Label

_TINY = np.finfo(np.float64).tiny


def divide(top: ArrayLike, bottom: ArrayLike) -> Floats:
    """`top / bottom`, but 0 where `bottom` is 0.

    >>> divide([1, 0], [2, 0]).tolist()
    [0.5, 0.0]
    """
    quotient: Floats = np.divide(top, np.where(np.equal(bottom, 0), np.inf, bottom))
    return quotient


def xlog2(x: ArrayLike, y: ArrayLike | None = None) -> Floats:
    """`x × log2(y)`, where `y` is `x` unless given, but 0 where `x` is 0.

    >>> xlog2([0, 0.5, 2]).tolist()
    [-0.0, -0.5, 2.0]
    """
    product: Floats = np.multiply(np.log2(np.add(x if y is None else y, _TINY)), x)
    return product


def class_counts(labels: Iterable[Label]) -> Floats:
    """How often each label occurs, in order of first appearance.

    >>> class_counts("AAABBC").tolist()
    [3.0, 2.0, 1.0]
    """
    return np.array(list(frequencies(labels).values()), np.float64)


def log_chi_square_tail(statistic: float, freedom: int) -> float:
    """The logarithm of P(χ² > statistic), which tells p-values apart long after they round to 0.

    >>> round(math.exp(log_chi_square_tail(3.841, 1)), 4), round(log_chi_square_tail(4000, 2))
    (0.05, -2000)
    """
    if statistic <= 0 or freedom == 0:
        return 0.0
    half = statistic / 2
    powers = (step + freedom % 2 / 2 for step in range(freedom // 2))
    terms = [power * math.log(half) - half - math.lgamma(power + 1) for power in powers]
    if freedom % 2 and half < 700:
        terms.append(math.log(math.erfc(math.sqrt(half))))
    elif freedom % 2:  # erfc would be 0, so this is the start of its asymptotic series
        terms.append(math.log1p(-1 / (2 * half + 3)) - half - math.log(math.pi * half) / 2)
    return min(float(np.logaddexp.reduce(terms)), 0.0)
