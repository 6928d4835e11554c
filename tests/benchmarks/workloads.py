"""The tables that the benchmark uses."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.sparse import random_array
from sklearn.datasets import make_classification, make_friedman1

from tests.support import FOLDERS


class Workload(NamedTuple):
    x: Any  # an array, or a frame with categorical columns
    y: np.ndarray
    test_x: Any
    test_y: np.ndarray

    @property
    def is_regression(self):
        return self.y.dtype.kind == "f"

    def coded(self):
        """One matrix of floats, with each category's code in its place."""

        def numbers(x):
            coded = {n: c.cat.codes if c.dtype == "category" else c for n, c in x.items()}
            return np.ascontiguousarray(pd.DataFrame(coded).to_numpy(float))

        if not isinstance(self.x, pd.DataFrame):
            return self
        return self._replace(x=numbers(self.x), test_x=numbers(self.test_x))


class Absent(Exception):
    """A table or a peer is not on this machine."""


def _for_training(x, y):
    """A workload with no rows held out."""
    return Workload(x, y, x[:0], y[:0])


def classes(rows, columns=20, count=2):
    return _classes(rows, columns, count)


@cache
def _classes(rows, columns, count):
    x, y = make_classification(
        rows, columns, n_informative=columns // 2, n_classes=count, random_state=0
    )
    return _for_training(np.ascontiguousarray(x), y)


def singles(*shape):
    return _for_training(classes(*shape).x.astype(np.float32), classes(*shape).y)


@cache
def sparse(rows=100_000, columns=50_000, density=0.001):
    """The class is the sign of a noisy sum over a tenth of the columns."""
    random = np.random.default_rng(0)
    x = random_array((rows, columns), density=density, format="csr", rng=random, dtype=np.float32)
    effects = random.normal(size=columns) * (random.random(columns) < 0.1)
    return _for_training(x, (x @ effects + random.normal(0, 0.3, rows) > 0).astype(int))


def friedman(rows):
    return _for_training(*make_friedman1(rows, 20, noise=1, random_state=0))


def _changed(work, change):
    return _for_training(change(work.x), work.y)


def few_values(rows):
    return _changed(classes(rows), lambda x: np.digitize(x, [-1.5, -0.5, 0.5, 1.5]).astype(float))


def holed(rows):
    random = np.random.default_rng(0)
    return _changed(classes(rows), lambda x: np.where(random.random(x.shape) < 0.3, np.nan, x))


def many_levels(rows):
    """The first column's 1,000 quantiles, shuffled, as a category."""
    work = classes(rows)
    edges = np.quantile(work.x[:, 0], np.arange(1, 1000) / 1000)
    names = np.random.default_rng(0).permutation(1000)

    def with_category(x):
        frame = pd.DataFrame(x).add_prefix("x")
        frame["x0"] = pd.Categorical(names[edges.searchsorted(x[:, 0])], range(1000))
        return frame

    return _changed(work, with_category)


def shared_path(name):
    for folder in FOLDERS:
        for path in (folder / f"{name}.csv", folder / f"{name}.csv.gz"):
            if path.exists():
                return path
    raise Absent(f"the table {name}")


@cache
def whole(name):
    """A real table. Text columns are categories, coded in the order in which they appear."""
    frame = pd.read_csv(shared_path(name))
    for text in frame.select_dtypes(exclude="number"):
        frame[text] = pd.Categorical(frame[text], frame[text].dropna().unique())
    x, y = frame.iloc[:, :-1], frame.iloc[:, -1]
    return _for_training(
        x, y.cat.codes.to_numpy(int) if y.dtype == "category" else y.to_numpy(float)
    )


def real(name):
    """A real table with every fifth row held out."""
    x, y, *_ = whole(name)
    test = np.arange(len(y)) % 5 == 0
    return Workload(x[~test], y[~test], x[test], y[test])
