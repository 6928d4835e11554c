"""Summaries of the rows that can be merged: the target's totals, and each feature's quantiles."""

from functools import partial
from typing import Any, NamedTuple

import numpy as np
from toolz import identity

from treefold._basics.arrays import Array, Floats
from treefold.binning import bin_edges
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label, Numeric, Schema
from treefold.errors import DataError
from treefold.growth.edges import Edges
from treefold.partitions.cluster import Spread, client_of

EXACT = 4096  # distinct values in a sketch, unless the bins need more


class Sketch(NamedTuple):
    """Some of a feature's values, ascending, each with the weight since the one before."""

    values: Floats
    weights: Floats

    @classmethod
    def of(cls, values: Floats, weights: Floats, most: float) -> "Sketch":
        """If there are more than `most` values, those are kept that end equal shares of weight."""
        if weights.size and weights.min() < weights.max():
            order = values.argsort(kind="stable")
            values, weights = values[order], weights[order]
        else:
            values = np.sort(values)
        values = values[: values.searchsorted(np.nan)]
        ends = np.flatnonzero(np.append(values[1:] != values[:-1], True)[: len(values)])
        reached = weights.cumsum()[ends]
        if len(ends) > most:
            shares = reached.searchsorted(np.arange(1, most) / most * reached[-1])
            kept = np.flatnonzero(np.bincount(np.append(shares, len(ends) - 1)))
            ends, reached = ends[kept], reached[kept]
        return cls(values[ends], np.diff(reached, prepend=0.0))

    def edges(self, bins: int) -> Floats:
        """Those of a local fit on these values and weights."""
        if len(self.values) <= bins:
            return self.values[:-1]
        schema: Schema[Label] = Schema([Numeric("")])
        data = Dataset(schema, self.values[None], 0 * self.weights, self.weights)
        return np.array(bin_edges(data, bins).features[0][1])


class Digest(NamedTuple):
    """Of the rows that weigh something."""

    rows: dict[int, int]  # in each partition
    totals: Floats  # each class's weight; or the weight, and the weighted sum of the target
    largest: float  # the target's magnitude
    extra: dict[str, Array]  # of one row
    sketches: list[Sketch]  # of a categorical feature, the codes in use


def digest_of(data: Any, executor: object, bins: int | Edges) -> Digest:
    client = client_of(executor)
    size = 1 if isinstance(bins, Edges) else max(EXACT, 4 * bins)
    features = data.surveyed(client).schema.features
    most = [np.inf if isinstance(column, Categorical) else size for column in features]
    digests: Spread[Digest] = data.read(client, partial(_digest, most))
    digest: Digest = digests.total(identity, partial(_both, most))
    if not any(digest.rows.values()):
        raise DataError("Every weight is zero. Give some row a weight above 0.")
    return digest


def edges_from(sketches: list[Sketch], schema: Schema[Label], bins: int) -> Edges:
    pairs = zip(schema.features, sketches, strict=True)
    return Edges({c.name: own.edges(bins) for c, own in pairs if not isinstance(c, Categorical)})


def _digest(most: list[float], number: int, data: Dataset[Label]) -> Digest:
    totals: Array = np.array([data.weights.sum(), (data.weights * data.y).sum()])
    if data.classes:
        totals = np.bincount(data.y, data.weights, len(data.classes))
    return Digest(
        {number: len(data)},
        totals,
        float(abs(data.y).max(initial=0)),
        {name: values[:1].copy() for name, values in data.extra.items() if len(data)},
        [Sketch.of(own, data.weights, size) for own, size in zip(data.matrix, most, strict=True)],
    )


def _both(most: list[float], first: Digest, second: Digest) -> Digest:
    sketches = [
        Sketch.of(np.append(a.values, b.values), np.append(a.weights, b.weights), size)
        for a, b, size in zip(first.sketches, second.sketches, most, strict=True)
    ]
    rows, largest = first.rows | second.rows, max(first.largest, second.largest)
    return Digest(
        rows, first.totals + second.totals, largest, first.extra or second.extra, sketches
    )
