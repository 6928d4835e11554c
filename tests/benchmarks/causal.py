"""Causal forests against EconML's, on the simulations of Wager and Athey (2018)."""

from typing import NamedTuple

import numpy as np


class Study(NamedTuple):
    x: np.ndarray
    treated: np.ndarray
    y: np.ndarray
    test_x: np.ndarray
    effects: np.ndarray  # at test_x


def confounded(x):
    """The chance of treatment, the mean outcome and the effect."""
    first = x[:, 0]
    return (1 + 20 * first * (1 - first) ** 3) / 4, 2 * first - 1, 0 * first


def smooth(x):
    return 0.5, 0.0, (1 + 1 / (1 + np.exp(-20 * (x[:, :2] - 1 / 3)))).prod(axis=1)


def spiked(x):
    return 0.5, 0.0, (2 / (1 + np.exp(-12 * (x[:, :2] - 1 / 2)))).prod(axis=1)


ROWS = {confounded: 500, smooth: 5000, spiked: 10_000}


def study(design, features, seed, rows=None):
    random, rows = np.random.default_rng(seed), rows or ROWS[design]
    x, test_x = random.random((rows, features)), random.random((500, features))
    chance, mean, effect = design(x)
    treated = random.random(rows) < chance
    y = mean + (treated - 0.5) * effect + random.normal(size=rows)
    return Study(x, treated, y, test_x, design(test_x)[2])
