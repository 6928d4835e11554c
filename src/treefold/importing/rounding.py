"""Thresholds for libraries that round each value to float32 before they compare it."""

import numpy as np

from treefold._basics.arrays import Floats


def float32_at_most(thresholds: Floats) -> Floats:
    """For each t, the largest float64 x with float32(x) <= t."""
    with np.errstate(over="ignore"):
        nearest = thresholds.astype(np.float32)
        low = np.where(nearest <= thresholds, nearest, np.nextafter(nearest, -np.inf))
        middle = (low.astype(np.float64) + np.nextafter(low, np.inf)) / 2
        return np.where(middle.astype(np.float32) <= low, middle, np.nextafter(middle, -np.inf))
