"""The tables that the benchmark uses, each made once."""

from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from sklearn.datasets import make_classification, make_friedman1

from tests.support import SHARED

HELD_OUT = 20_000


class Workload(NamedTuple):
    x: Any  # an array, or a frame with categorical columns
    y: np.ndarray
    test_x: Any
    test_y: np.ndarray

    @property
    def is_regression(self):
        return self.y.dtype.kind == "f"

    def coded(self):
        """For a peer that is given no categories: their codes as numbers."""

        def numbers(x):
            if not isinstance(x, pd.DataFrame):
                return x
            coded = {n: c.cat.codes if c.dtype == "category" else c for n, c in x.items()}
            return pd.DataFrame(coded).to_numpy(float)

        return self._replace(x=numbers(self.x), test_x=numbers(self.test_x))


class Absent(Exception):
    """A table or a peer is not on this machine."""


def _parted(x, y, rows):
    return Workload(x[:rows], y[:rows], x[rows:], y[rows:])


@cache
def classes(rows, columns=20, count=2):
    x, y = make_classification(
        rows + min(rows, HELD_OUT), columns, n_informative=10, n_classes=count, random_state=0
    )
    return _parted(np.ascontiguousarray(x), y, rows)


@cache
def friedman(rows):
    return _parted(*make_friedman1(rows + HELD_OUT, 20, noise=1, random_state=0), rows)


def _changed(work, change):
    return work._replace(x=change(work.x), test_x=change(work.test_x))


def few_values(rows):
    return _changed(classes(rows), lambda x: np.round(x).clip(-2, 2))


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
    if not (path := SHARED / "data" / f"{name}.csv.gz").exists():
        raise Absent(f"the table {name}")
    return path


def _read(name):
    frame = pd.read_csv(shared_path(name))
    texts = frame.select_dtypes(exclude="number").columns
    frame = frame.astype(dict.fromkeys(texts, "category"))
    return frame.iloc[:, :-1], frame.iloc[:, -1]


@cache
def adult():
    x, y = _read("adult")
    return _parted(x, y.cat.codes.to_numpy(int), 32_561)


@cache
def diamonds():
    x, y = _read("diamonds")
    y, test = y.to_numpy(float), np.arange(len(y)) % 5 == 0
    return Workload(x[~test], y[~test], x[test], y[test])
