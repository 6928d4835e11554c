"""Quantile regression forests (Meinshausen, 2006)."""

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import kernel, prepare
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table, Unseen, conform, target_columns
from treefold.data.matrices import as_matrix
from treefold.data.schema import Categorical, Value
from treefold.ensembles.membership import Averaging, as_forest
from treefold.ensembles.neighbours import Neighbours, each_neighbourhood
from treefold.errors import DataError
from treefold.metrics.regression import quantile_levels
from treefold.prediction.predict import encoded


def predict_quantiles(
    forest: Averaging,
    training: Dataset[Value],
    table: Table,
    levels: ArrayLike,
    *,
    bagged: bool = True,
    unseen: Unseen = "missing",
    threads: int | None = None,
) -> Floats:
    """(row, level): the least training target that has `level` of the `forest_weights` up to it.

    The options are those of `forest_weights`, whose matrix is never built.

    >>> from treefold import cart, dataset, fit
    >>> data = dataset({"x": [0] * 5 + [1] * 5, "y": [1, 2, 3, 4, 5, 10, 20, 30, 40, 50.5]}, "y")
    >>> predict_quantiles(fit(cart(), data), data, {"x": [0, 1]}, [0.1, 0.5, 0.9]).tolist()
    [[1.0, 3.0, 5.0], [10.0, 30.0, 50.5]]
    """
    forest, wanted = as_forest(forest, training), quantile_levels(levels)
    if len(columns := target_columns(forest.schema)) > 1 or isinstance(columns[0], Categorical):
        raise DataError(
            f"Quantiles are of one column of numbers, and the target {forest.schema.target!r} is "
            "not one. Use forest_weights, or read whole numbers with task='regression'."
        )
    x = as_matrix(encoded(forest, table, unseen))
    values, ranks = np.unique(conform(training, forest.schema).y.ravel(), return_inverse=True)
    shift = len(values).bit_length() // 2
    found, ascending = np.empty((x.shape[1], len(wanted)), np.int64), np.sort(wanted)

    def fill(rows: slice, neighbours: Neighbours) -> None:
        prepare(3 * neighbours.seconds(), _rank_at)
        coarse = np.zeros((len(values) >> shift) + 1)
        _rank_at(neighbours, ascending, shift, np.zeros(len(coarse) << shift), coarse, found[rows])

    each_neighbourhood(forest, training, x, ranks, fill, bagged=bagged, threads=threads)
    return np.asarray(values[found[:, wanted.argsort().argsort()]])


@kernel
def _rank_at(
    near: Neighbours, levels: Floats, shift: int, fine: Floats, coarse: Floats, found: Ints
) -> None:
    """Weights are added up by rank, and by runs of about √n ranks, so that nothing is sorted."""
    for row in range(len(found)):
        for visit in range(near.visits[row], near.visits[row + 1]):
            for entry in range(near.runs[visit, 0], near.runs[visit, 1]):
                weight = near.shares[visit] * near.weights[entry]
                fine[near.members[entry]] += weight
                coarse[near.members[entry] >> shift] += weight
        last = len(coarse) - 1
        while last and coarse[last] == 0:
            last -= 1
        run, before = 0, 0.0
        for column in range(len(levels)):
            goal = 2.0 if levels[column] == 1 else levels[column] * (1 - 1e-10)  # for rounding
            while run < last and (coarse[run] == 0 or before + coarse[run] < goal):
                before, run = before + coarse[run], run + 1
            below = before
            for rank in range(run << shift, run + 1 << shift):
                if fine[rank] > 0:
                    found[row, column], below = rank, below + fine[rank]
                    if below >= goal:
                        break
        coarse[:] = 0.0
        for visit in range(near.visits[row], near.visits[row + 1]):
            for entry in range(near.runs[visit, 0], near.runs[visit, 1]):
                fine[near.members[entry]] = 0.0
