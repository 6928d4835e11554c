"""A small data set for each kind of estimator."""

from functools import cache

import numpy as np

import treefold as tf
from tests.estimators.own import Remembering
from treefold.estimators import Classes
from treefold.targets import Effect, LeastSquares, Survival

ROWS = 64
TARGETS = {
    "numbers": ["y", "days"],
    "classes": ["size", "died"],
    "one_class": Classes("size"),
    "survival": Survival("days", "died"),
    "effect": Effect("y", "treated"),
    "linear": LeastSquares("y", ["a"]),
    "own": Remembering("y"),
}
FEATURES = ["a", "b", "kind"]


def table_of(seed):
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, ROWS))
    kind, treated = random.choice(list("pqr"), ROWS), np.arange(ROWS) % 2
    y = 2 * abs(a) + 3 * (kind == "p") + 4 * treated * (b > 0) + noise / 2
    return {
        "a": a,
        "b": np.where(np.arange(ROWS) % 9, b, np.nan),
        "kind": kind,
        "y": y,
        "size": np.array(["=low", "<mid>", "high, very"])[np.digitize(y, [2, 5])],
        "days": np.exp(y / 3).round(1),
        "died": random.random(ROWS) < 0.7,
        "treated": treated,
    }


@cache
def data_of(kind, seed=0):
    target = TARGETS[kind]
    names = [*FEATURES, *getattr(target, "columns", target)]
    return tf.dataset({name: table_of(seed)[name] for name in names}, target)
