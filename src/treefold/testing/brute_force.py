"""Every way to split a feature in two, summed from the raw rows with no shortcut."""

from collections.abc import Iterator, Sequence
from itertools import combinations

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, read_only
from treefold.criteria import Candidates, Criterion, Rows
from treefold.criteria.candidates import Sums
from treefold.data.dataset import Dataset
from treefold.data.rows import every_row
from treefold.data.schema import Categorical, Value


def first_branches(data: Dataset[Value], feature: int, *, blend: bool) -> Iterator[Bools]:
    """The rows in each split's first branch. Missing rows take a side unless they `blend`."""
    values = data.x[feature]
    absent = np.isnan(values)
    distinct = np.unique(values[~absent]).tolist()
    if isinstance(data.schema.features[feature], Categorical):
        others = (c for size in range(len(distinct) - 1) for c in combinations(distinct[1:], size))
        sides = [np.isin(values, [distinct[0], *chosen]) for chosen in others]
    else:
        sides = [values <= value for value in distinct[:-1]]
    yield from sides
    if not blend and absent.any() and distinct:
        yield from (side | absent for side in sides)
        yield ~absent


def candidates_of(
    criterion: Criterion,
    data: Dataset[Value],
    feature: int,
    firsts: Sequence[Bools],
    *,
    blend: bool,
) -> Candidates:
    """Those splits as a criterion sees them."""
    statistics, column = _statistics(criterion, data), data.schema.features[feature]
    left_out = np.isnan(data.x[feature]) & blend
    sides = np.array([firsts, ~np.array(firsts) & ~left_out])  # (branch, candidate, row)

    def sums(members: Bools) -> Sums:
        totals = np.einsum("...cr,sr->...sc", members, statistics, order="C")
        sizes = members @ data.weights, members.sum(axis=-1, dtype=np.float64)
        return Sums(*map(read_only, (totals, *sizes)))

    def divisions(chosen: Ints) -> Iterator[tuple[Rows, Ints]]:
        rows = Rows(data, np.flatnonzero(~left_out), data.weights[~left_out])
        yield rows, sides[1, chosen][:, ~left_out].astype(np.intp)

    return Candidates(
        branches=sums(sides),
        runs=np.array([len(firsts)]),
        known=sums(~left_out[None]),
        left_out=sums(left_out[None]) if left_out.any() else None,
        column=column,
        partitions=None,
        divisions=divisions,
        numeric=not isinstance(column, Categorical),
    )


def _statistics(criterion: Criterion, data: Dataset[Value]) -> Floats:
    rows = every_row(data)
    if criterion.statistics is not None:
        return criterion.statistics(rows)
    if data.classes:
        return rows.class_weights
    distances = data.y - np.average(data.y, weights=data.weights)
    sums: Floats = data.weights * distances ** np.arange(3)[:, None]
    return sums
