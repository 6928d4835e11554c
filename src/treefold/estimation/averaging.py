"""One criterion for several targets at once."""

from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold.criteria import Candidates, Composite, Criterion, Statistics
from treefold.criteria.candidates import for_outcome
from treefold.criteria.rows import values_by_node
from treefold.data.estimator import Estimator
from treefold.data.rows import Rows


def averaged(criterion: Criterion, parts: Sequence[Estimator[Any]], rows: Rows) -> Criterion:
    """The mean of a criterion over some estimators of one column each, for `Estimator.adapted`.

    >>> from treefold import dataset
    >>> from treefold.criteria import Rows, variance
    >>> from treefold.estimators import Numbers
    >>> data = dataset({"x": [1, 2], "a": [0.0, 2.0], "b": [0.0, 6.0]}, ["a", "b"])
    >>> rows = Rows(data, np.arange(2), data.weights)
    >>> both = averaged(variance, [Numbers("a"), Numbers("b")], rows)
    >>> both.impurity(rows.totals(both.statistics(rows))).tolist()
    [5.0]
    """
    for part in parts:
        part.adapted(criterion, rows)  # which refuses one that does not suit
    whole = _Averaged(criterion, tuple(parts), ())
    sizes = np.array([len(own) for own in whole.each_statistics(rows[:1])])
    return attrs.evolve(whole, bounds=tuple(offsets(sizes).tolist()))


@attrs.frozen(slots=False, repr=False)
class _Averaged(Composite):
    criterion: Criterion
    targets: tuple[Estimator[Any], ...]
    bounds: tuple[int, ...]  # where each target's statistics start, then where the last's end

    @property
    def parts(self) -> Sequence[Criterion]:
        return [self.criterion]

    @cached_property
    def statistics(self) -> Statistics:
        own = self.criterion.statistics
        return Statistics(self._side_by_side, per_node=own is not None and own.per_node)

    @property
    def leaf_value(self) -> Callable[..., Any] | None:
        return None if self.criterion.leaf_value is None else self._leaf_values

    def each_statistics(self, rows: Rows) -> list[Floats]:
        own = self.criterion.statistics
        return [np.asarray((own or t.statistics)(rows.of(t.columns[0]))) for t in self.targets]

    def impurity(self, statistics: Floats) -> Floats | None:
        each = [self.criterion.impurity(statistics[own]) for _, own in self._slices()]
        return None if each[0] is None else _mean([own for own in each if own is not None])

    def score(self, candidates: Candidates) -> Floats:
        return _mean(
            [self.criterion.score(for_outcome(candidates, *own)) for own in self._slices()]
        )

    def _slices(self) -> list[tuple[str, slice]]:
        pairs = zip(self.targets, pairwise(self.bounds), strict=True)
        return [(target.columns[0], slice(*ends)) for target, ends in pairs]

    def _side_by_side(self, rows: Rows) -> Floats:
        return np.concatenate(self.each_statistics(rows))

    def _leaf_values(self, rows: Rows, starts: Ints) -> list[Any]:
        assert self.criterion.leaf_value is not None
        each = (rows.of(name) for name, _ in self._slices())
        return [values_by_node(self.criterion.leaf_value, own) for own in each]

    def __repr__(self) -> str:
        return repr(self.criterion)


def _mean(each: Sequence[Floats]) -> Floats:
    return sum(each[1:], each[0]) / len(each)
