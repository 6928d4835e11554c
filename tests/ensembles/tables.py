"""Generated tables for the ensembles' tests."""

import numpy as np

from treefold import dataset


def numeric_table(rows, columns, seed, *, kind="numbers", missing=0.0):
    """Features and a target. The features are float32 values, which XGBoost reads unchanged."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)).astype(np.float32).astype(np.float64)
    signal = x[:, 0] - x[:, 1] * x[:, 2] + 0.5 * random.normal(size=rows)
    y = {
        "numbers": signal,
        "counts": random.poisson(np.exp(signal.clip(-2, 2))).astype(float),
        "two": (signal > 0.3).astype(int),
        "three": np.digitize(signal, [-0.5, 0.7]),
    }[kind]
    x[random.random(x.shape) < missing] = np.nan
    return x, y


def mixed_data(rows, seed, *, kind="two", weighted=False):
    """Numbers and categories, with missing values in both."""
    x, y = numeric_table(rows, 4, seed, kind=kind, missing=0.05)
    random = np.random.default_rng(seed)
    shade = np.array(list("abcdefg"), object)[(np.nan_to_num(x[:, 0]) * 3).astype(int) % 7]
    shade[random.random(rows) < 0.1] = None
    columns = {f"x{index}": column for index, column in enumerate(x.T)}
    weights = random.uniform(0.5, 2, rows) if weighted else None
    return dataset({**columns, "shade": shade, "y": y}, "y", weights=weights)
