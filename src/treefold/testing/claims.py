"""What it takes to try a criterion's declarations, and its native code, on some candidates."""

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, read_only
from treefold.criteria import Candidates, Criterion, CutScore, Rows
from treefold.criteria.candidates import Sums
from treefold.criteria.layout import ROWS, WEIGHT, Layout
from treefold.criteria.native import traced
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.tracing import Untraceable, compiled


def native_scores(
    criterion: Criterion, candidates: Candidates, layout: Layout, *, blend: bool
) -> Floats | None:
    """The scores of the compiled formula, or None if NumPy would run it."""
    if not criterion.native:
        return None
    column = candidates.column if criterion.by_feature else None
    try:
        record = traced(
            criterion.score, layout, column=column, numeric=candidates.numeric, blend=blend
        )
    except Untraceable:
        return None
    tallies = np.zeros((4, layout.width, len(candidates)))  # below, above, known, left out
    tallies[:3, ROWS] = [*candidates.rows, candidates.rows.sum(axis=0)]
    tallies[:, WEIGHT] = [*candidates.weights, candidates.parent_weight, candidates.missing_weight]
    statistics = [*candidates.children, candidates.parent, candidates.missing]
    layout.views(tallies).statistics[:] = statistics
    return compiled(record)(tallies[0].T, tallies[1].T, tallies[2:, :, 0].ravel())


def with_spread_in(branch: int, candidates: Candidates) -> Candidates:
    """The same weights, means and parent, but the other branch is one row, with no variance."""
    sums, rows, other = candidates.children.copy(), np.ones_like(candidates.rows), 1 - branch
    sums[other, 2] = sums[other, 1] ** 2 / sums[other, 0]
    sums[branch, 2] = candidates.parent[2] - sums[other, 2]
    rows[branch] = candidates.rows.sum(axis=0) - 1
    branches = Sums(read_only(sums), candidates.weights, read_only(rows))
    return attrs.evolve(candidates, branches=branches)


def cuts_both_ways(criterion: CutScore, data: Dataset[Value], order: Ints) -> tuple[Floats, Floats]:
    """Each cut of these rows, twice over: as two runs end to end, and then as partitions."""

    def rows(positions: Ints) -> Rows:
        return Rows(data, positions, data.weights[positions])

    count = len(order)
    in_runs = criterion.of_runs(rows(np.tile(order, 2)), np.arange(3) * count)
    parted = [criterion.formula([*map(rows, np.split(order, [cut]))]) for cut in range(1, count)]
    return np.delete(in_runs, count - 1), np.array(parted * 2, np.float64)


def misranked(scores: Floats, model: Floats, slack: float) -> tuple[int, int] | None:
    """Two candidates that `scores` and `model` do not put in the same order, if there are any."""
    with np.errstate(invalid="ignore"):
        lead, model_lead = scores[:, None] - scores, model[:, None] - model
    wrong = ((model_lead > 1e-7) & ~(lead > 0)) | ((abs(model_lead) < 1e-14) & (lead > slack))
    return next(((first, second) for first, second in np.argwhere(wrong).tolist()), None)
