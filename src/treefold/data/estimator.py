"""What a tree estimates: the one protocol that growth, pruning and scoring ask."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Sequence
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Array, Bools, Floats
from treefold._checks.parts import blaming, shaped
from treefold.errors import DataError, StrategyError

if TYPE_CHECKING:
    from treefold.criteria.criterion import Criterion
    from treefold.data.rows import Rows

V_co = TypeVar("V_co", bound=Hashable, covariant=True)


class Estimator(ABC, Generic[V_co]):
    """What a tree estimates. Write a frozen attrs subclass, and give it to `dataset` as the target.

    A node is summed up by a few numbers, its *estimates*. A forest averages them over its trees,
    and so does a row that is blended over several leaves. The methods get the `Rows` of a whole
    level, node by node, and `rows.means` or `rows.totals` sums each node's. The six abstract
    members are all that most estimators need.

    >>> import attrs
    >>> from treefold import cart, dataset, fit, predict
    >>> from treefold.criteria import mean_shift
    >>> @attrs.frozen
    ... class GeometricMean(Estimator[float]):
    ...     column: str
    ...     columns = property(lambda self: [self.column])
    ...     criterion = mean_shift
    ...     def statistics(self, rows):
    ...         return [rows.weight * np.log(rows.target)]
    ...     def estimates(self, rows):
    ...         return [rows.means(np.log(rows.target))]
    ...     def value(self, estimates, details):
    ...         return round(float(np.exp(estimates[0])), 9)
    ...     def risk(self, rows, estimates):
    ...         return (np.log(rows.target) - estimates[0]) ** 2
    >>> data = dataset({"x": [1, 1, 2, 2], "y": [1, 4, 10, 1000]}, GeometricMean("y"))
    >>> fit(cart(), data).root
    ThresholdSplit('x', 1.5, Leaf(2.0), Leaf(100.0))
    """

    @property
    @abstractmethod
    def columns(self) -> Sequence[str]:
        """The table's columns that it reads, its *outcomes*. No cell of them may be missing."""

    @property
    @abstractmethod
    def criterion(self) -> Criterion:
        """What scores the splits, unless the learner has another."""

    @abstractmethod
    def statistics(self, rows: Rows) -> ArrayLike:
        """(statistic, row), weights multiplied in: what the criterion gets the sums of."""

    @abstractmethod
    def estimates(self, rows: Rows) -> ArrayLike:
        """(number, node). A node takes its parent's number in place of a NaN."""

    @abstractmethod
    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> V_co:
        """One node's frozen value, for people to read."""

    @abstractmethod
    def risk(self, rows: Rows, estimates: Floats) -> ArrayLike:
        """Each row's unweighted loss under its (number, row) estimates. Pruning minimises it."""

    @property
    def categorical(self) -> Sequence[str]:
        """The outcomes that hold labels. The others must be numbers or booleans."""
        return ()

    @property
    def features(self) -> Sequence[str]:
        """The features that `predictions` needs."""
        return ()

    @property
    def min_leaf(self) -> int:
        """The fewest rows in a branch, unless the learner was given its own."""
        return 1

    @property
    def metrics(self) -> Sequence[Callable[..., float]]:
        """What it is scored by unless others are asked for. With none, by its mean risk."""
        return ()

    def suited(self, rows: Rows) -> Self:
        """Itself, once it has checked all of a data set's rows and raised any `DataError`.

        It may return a copy that has noted something of them. It is asked again at each fit, for
        the check alone.
        """
        return self

    def adapted(self, criterion: Criterion, rows: Rows) -> Criterion:
        """What scores the splits if the learner has this criterion."""
        if criterion.task is not None and criterion.statistics is None:
            raise StrategyError(
                f"{criterion!r} is for {criterion.task}, but the target is {self!r}. Use cart() "
                "with no criterion, or one that is written for this target."
            )
        return criterion

    def target(self, rows: Rows) -> Array:
        """What `rows.target` and metrics get: the one outcome, or all as (row, outcome)."""
        each = [rows.of(name).target for name in self.columns]
        if len({column.dtype.kind for column in each}) > 1:
            each = [column.astype(object) for column in each]
        return each[0] if len(each) == 1 else np.column_stack(each)

    def is_pure(self, rows: Rows) -> Bools:
        """For each node, whether there is nothing to split: by default, if its rows are alike."""
        differs = rows.outcomes != rows.outcomes[:, rows.starts[rows.node]]
        return np.asarray(rows.totals(differs.any(axis=0)) == 0)

    def details(self, rows: Rows) -> Sequence[ArrayLike] | None:
        """For each node, any number of further numbers for its `value`. They are not averaged."""
        return None

    def predictions(self, estimates: Floats, features: Floats) -> Array:
        """What `predict` gives for (number, row) estimates and (feature, row) `features`."""
        return estimates[0] if len(estimates) == 1 else estimates.T

    def probabilities(self, estimates: Floats) -> object:
        """What `predict_proba` gives for (number, row) estimates."""
        raise DataError(f"{self!r} has no probabilities. Use predict.")


def risks(estimator: Estimator[Any], rows: Rows, estimates: Floats) -> Floats:
    """The estimator's `risk`, once it is found to be a number for each row."""
    found = blaming(estimator, estimator.risk, rows, estimates)
    return shaped(estimator, found, (len(rows),), "the risk of each row")
