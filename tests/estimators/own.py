"""Estimators as a user would write them."""

import attrs
import numpy as np

from treefold import dataset
from treefold.criteria import mean_shift
from treefold.estimators import Estimator


@attrs.frozen
class Sample:
    mean: float
    values: tuple[float, ...]


@attrs.frozen
class Remembering(Estimator[Sample]):
    """A mean that needs `least` rows, with every value as a detail."""

    column: str
    least: int = 1

    columns = property(lambda self: [self.column])
    criterion = mean_shift

    def statistics(self, rows):
        return [rows.weight * rows.target]

    def estimates(self, rows):
        return [np.where(np.diff(rows.starts) >= self.least, rows.means(rows.target), np.nan)]

    def details(self, rows):
        return [np.sort(own.target) for own in rows.by_node()]

    def value(self, estimates, details):
        return Sample(estimates[0], details)

    def risk(self, rows, estimates):
        return (rows.target - estimates[0]) ** 2


def columns(rows=60, seed=0):
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows))
    kind = random.choice(list("pqrs"), rows)
    y = 2 * a + (kind == "p") + random.normal(size=rows)
    return {"a": a, "b": np.where(b > 1, np.nan, b), "kind": kind, "y": y}


def remembered(rows=60, seed=0, least=1):
    return dataset(columns(rows, seed), Remembering("y", least))
