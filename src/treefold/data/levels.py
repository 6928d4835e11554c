"""A category's level: its place in an order, as one byte."""

import numpy as np

from treefold._basics.arrays import Floats

NO_LEVEL = 255  # a missing value, or a category that too little is known of; the rest lie below
AS_NUMBER: Floats = np.append(np.arange(NO_LEVEL), np.nan)
"""The number that a tree grows on, for each level."""
