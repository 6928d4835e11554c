"""Which training rows a grown forest's trees had, and with what weights."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._checks.limits import MAX_UNPACKED_BYTES
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import Label, Value
from treefold.ensembles.bags import times_in
from treefold.ensembles.forests import training_rows
from treefold.errors import DataError
from treefold.learner import TreeLearner, training_of
from treefold.model.ensembles import Forest
from treefold.model.tree import Tree, flat_form
from treefold.pruning.training import in_bulk

Averaging: TypeAlias = Forest[Value] | Tree[Value]


def in_bag(forest: Averaging, training: Dataset[Value]) -> Ints:
    """(row, tree): how often each row of the very `training` data was drawn for each tree.

    A row of weight 0 is never drawn.

    >>> from treefold import fit, load_sample, random_forest
    >>> data = load_sample("weather")
    >>> in_bag(fit(random_forest(trees=3), data), data).sum(axis=0).tolist()
    [14, 14, 14]
    """
    forest = as_forest(forest, training)
    require_room(len(training), len(forest.trees), "Ask of a forest of fewer trees at a time.")
    counts = np.zeros((len(forest.trees), len(training)), np.int64)
    for own, times in zip(counts, each_count(forest, training), strict=True):
        own[:] = times
    return counts.T


def each_count(forest: Forest[Value], training: Dataset[Value]) -> Iterator[Ints]:
    """Each tree's count of each row."""
    drawable = training.weights > 0
    if not forest.bags:
        _require_every_row(forest, training)
        yield from [drawable.astype(np.int64)] * len(forest.trees)
        return
    positions, _ = training_rows(forest, training)
    for bag in forest.bags:
        times = np.zeros(len(training), np.int32)
        times[positions] = times_in(bag, len(positions))
        yield times


def sample_weights(tree: Tree[Value], training: Dataset[Value], times: Ints) -> Floats:
    """A row that was drawn by its weight, as in scikit-learn, does not carry that weight too."""
    summaries = flat_form(tree).summaries
    for weights in (training.weights * times, times.astype(np.float64)):
        is_as_heavy = math.isclose(weights.sum(), summaries.weight[0])
        if is_as_heavy and np.count_nonzero(weights) == summaries.rows[0]:
            return weights
    raise DataError(
        "The leaves were not learned from the trees' whole samples with these weights, as in an "
        "honest forest. Give the training data itself, or use bagged=False."
    )


def _require_every_row(forest: Forest[Value], training: Dataset[Value]) -> None:
    """With no bags, only the roots can show that each tree was grown on just these rows."""
    own = training_of(TreeLearner(), conform(training, forest.schema))
    whole = in_bulk(own, np.arange(len(own.data)), own.data.weights, np.array([0, len(own.data)]))
    for root in (flat_form(tree).summaries.take(np.zeros(1, np.int64)) for tree in forest.trees):
        pairs = (root.rows, whole.rows), (root.weight, whole.weight), (root.target, whole.target)
        if not all(np.allclose(a, b, 1e-9, 1e-9 * abs(b).max()) for a, b in pairs):
            raise DataError(
                "The trees were not each grown on all of these rows, and have no record of their "
                "samples. Give the training data itself, or grow them with bootstrap=True and no "
                "sampler. Weights and quantiles can also do without, by bagged=False."
            )


def as_forest(model: Averaging, training: Dataset[Value]) -> Forest[Label]:
    """The model as a forest, once it and the data are found to be of the right kinds."""
    if not isinstance(model, Forest | Tree):
        raise DataError(
            f"Expected a Forest or Tree, not a {type(model).__name__}. Fit random_forest()."
        )
    if not isinstance(training, Dataset) or not training.weights.any():
        raise DataError(f"Expected the training Dataset, with some weight, not {training!r:.60}.")
    return model if isinstance(model, Forest) else Forest((model,))


def require_room(rows: int, columns: int, way_out: str) -> None:
    if (size := 8 * rows * columns) > MAX_UNPACKED_BYTES:
        raise DataError(
            f"{rows:,} × {columns:,} numbers take {size:,} bytes, and the limit is "
            f"{MAX_UNPACKED_BYTES:,}. {way_out}"
        )
