"""Where a tally keeps each of the sums over a set of rows."""

import attrs
import numpy as np

from treefold._basics.arrays import Floats, read_only
from treefold.criteria.candidates import Sums
from treefold.criteria.criterion import Criterion
from treefold.criteria.rows import Rows, Statistics
from treefold.data.dataset import Dataset
from treefold.data.schema import Value

ROWS, WEIGHT = 0, 1


@attrs.frozen
class Layout:
    """A tally is rows, weight, the statistics `[first : first + count]`, and zeros to `width`."""

    width: int
    first: int
    count: int

    def sums(self, tallies: Floats) -> Sums:
        """Read-only views of (…, tally, set)."""
        return self.views(read_only(tallies))

    def views(self, tallies: Floats) -> Sums:
        """Views of (…, tally, set), writable if it is."""
        statistics = tallies[..., self.first : self.first + self.count, :]
        return Sums(statistics, tallies[..., WEIGHT, :], tallies[..., ROWS, :])


def layout_for(count: int, first: int = 2) -> Layout:
    """The layout for `count` statistics, with a width that is a multiple of 4."""
    return Layout((first + count + 3) // 4 * 4, first, count)


def statistics_of(criterion: Criterion, data: Dataset[Value]) -> Statistics | None:
    """The criterion's own, or else the estimator's; None for class weights or (Σw, Σwd, Σwd²)."""
    if criterion.statistics is not None or data.schema.estimator is None:
        return criterion.statistics
    return Statistics(data.schema.estimator.statistics)


def layout_of(criterion: Criterion, data: Dataset[Value]) -> Layout:
    """The layout of a criterion's statistics on this data."""
    if (statistics := statistics_of(criterion, data)) is not None:
        weighted = np.flatnonzero(data.weights)
        with np.errstate(all="ignore"):
            values = statistics(Rows(data, weighted, data.weights[weighted]))
        return layout_for(len(values))
    if criterion.task == "boosting":
        return layout_for(2)
    # In regression the weight doubles as the first of (Σw, Σwd, Σwd²).
    return layout_for(len(data.classes)) if data.classes else layout_for(3, first=WEIGHT)
