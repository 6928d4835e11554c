"""Criteria from plain functions."""

import inspect
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, TypeAlias, TypedDict, Unpack, overload

import attrs

from treefold._basics.arrays import Floats
from treefold._checks.parts import Decorated
from treefold._checks.settings import must_be, one_of, whole
from treefold.criteria.criterion import (
    ON_OFFER,
    Impurity,
    PartitionScore,
    Purpose,
    RunningSum,
    SplitScore,
)
from treefold.criteria.cuts import CutScore
from treefold.criteria.rows import Rows, Statistics
from treefold.data.schema import Label
from treefold.errors import StrategyError

Partition: TypeAlias = Callable[[Sequence[Rows]], float]

_is_function = attrs.validators.optional(must_be("a function", callable))


class Declared(TypedDict, total=False):
    """What a decorator may declare about its function: see the properties of `Criterion`."""

    task: Purpose
    classes: int
    concave: bool
    by_mean: bool
    running_sum: RunningSum
    native: bool
    statistics: Callable[[Rows], object]
    leaf_value: Callable[[Rows], Label]


def misdeclared(criterion: Any) -> str | None:
    """What is wrong, if a criterion's declarations contradict each other."""
    plain = criterion.statistics is None
    of_classes = plain and criterion.task in (None, "classification")
    if criterion.running_sum and not (criterion.concave and of_classes):
        return (
            f"{criterion!r} declares running_sum={criterion.running_sum!r}, which is only for a "
            "criterion of plain class weights with concave=True. Declare that, or take it away."
        )
    if criterion.by_mean and not (plain and criterion.task in (None, "regression")):
        return (
            f"{criterion!r} declares by_mean=True, which is only for regression with the default "
            "statistics. For your own statistics, give them an order=."
        )
    return None


def _as_statistics(source: Callable[[Rows], object] | None) -> Statistics | None:
    return source if source is None or isinstance(source, Statistics) else Statistics(source)


@attrs.frozen(repr=False, getstate_setstate=False)
class _FromFunction(Decorated):
    function: Callable[..., Any]
    task: Purpose | None = attrs.field(
        default=None, validator=one_of(None, "classification", "regression", "boosting")
    )
    classes: int | None = attrs.field(default=None, validator=attrs.validators.optional(whole(2)))
    concave: bool = attrs.field(default=False, validator=one_of(False, True))
    statistics: Statistics | None = attrs.field(default=None, converter=_as_statistics)
    leaf_value: Callable[[Rows], Label] | None = attrs.field(default=None, validator=_is_function)
    by_mean: bool = attrs.field(default=False, validator=one_of(False, True))
    running_sum: RunningSum | None = attrs.field(
        default=None, validator=one_of(None, "squares", "logs")
    )
    native: bool = attrs.field(default=True, validator=one_of(False, True))

    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        if fault := misdeclared(self):
            raise StrategyError(fault)

    @property
    def formula(self) -> Callable[..., Any]:
        return self.function


class _Impurity(_FromFunction, Impurity):
    pass


class _SplitScore(_FromFunction, SplitScore):
    def __attrs_post_init__(self) -> None:
        super().__attrs_post_init__()
        try:
            inspect.signature(self.function).bind(None, **dict.fromkeys(self._wanted))
        except TypeError as error:
            raise StrategyError(
                f"{self!r} cannot be called ({error}). After the branches' statistics, a split "
                f"score may ask for {', '.join(ON_OFFER)}."
            ) from None


class _PartitionScore(_FromFunction, PartitionScore):
    pass


@attrs.frozen(repr=False, getstate_setstate=False)
class _CutScore(_FromFunction, CutScore):
    partition: Partition | None = attrs.field(default=None, validator=_is_function)

    @property
    def cuts(self) -> Callable[..., Any]:
        return self.function

    @property
    def formula(self) -> Callable[..., Any]:
        return self.partition or partial(CutScore.formula, self)


@overload
def impurity(function: Callable[[Floats], object], /, **declared: Unpack[Declared]) -> Impurity: ...
@overload
def impurity(**declared: Unpack[Declared]) -> Callable[[Callable[[Floats], object]], Impurity]: ...
def impurity(function: Callable[..., object] | None = None, /, **declared: Any) -> object:
    """Make a criterion of a function from (statistic, candidate) to (candidate,).

    The keywords are `task`, `classes`, `concave`, `by_mean`, `running_sum`, `native`, `statistics`
    and `leaf_value`, which set the properties of `Criterion`.

    >>> @impurity(task="classification", concave=True)
    ... def minority(counts):
    ...     return 1 - counts.max(axis=0) / counts.sum(axis=0)
    >>> minority([3, 1])
    0.25
    """
    return _decorate(_Impurity, function, declared)


@overload
def split_score(function: Callable[..., object], /, **declared: Unpack[Declared]) -> SplitScore: ...
@overload
def split_score(**declared: Unpack[Declared]) -> Callable[[Callable[..., object]], SplitScore]: ...
def split_score(function: Callable[..., object] | None = None, /, **declared: Any) -> object:
    """Make a criterion of a function from (branch, statistic, candidate) to (candidate,).

    Larger is better. `SplitScore` lists what else the function may ask for by name.

    >>> @split_score(classes=2)
    ... def rate_gap(children, *, weights):
    ...     rate = children[:, 1] / weights
    ...     return rate.max(axis=0) - rate.min(axis=0)
    >>> rate_gap([[3, 1], [0, 4]])
    0.75
    """
    return _decorate(_SplitScore, function, declared)


@overload
def partition_score(function: Partition, /, **declared: Unpack[Declared]) -> PartitionScore: ...
@overload
def partition_score(**declared: Unpack[Declared]) -> Callable[[Partition], PartitionScore]: ...
def partition_score(function: Callable[..., object] | None = None, /, **declared: Any) -> object:
    """Make a criterion of a function from the `Rows` of each branch to one number.

    >>> from treefold import dataset, gain
    >>> @partition_score(task="regression")
    ... def narrow(branches):
    ...     return -max(rows.target.max() - rows.target.min() for rows in branches)
    >>> gain(narrow, dataset({"x": [1, 2, 3], "y": [1.0, 2.0, 9.0]}), "x").threshold
    2.5
    """
    return _decorate(_PartitionScore, function, declared)


@overload
def cut_score(
    function: Callable[..., object],
    /,
    *,
    partition: Partition | None = None,
    **declared: Unpack[Declared],
) -> CutScore: ...
@overload
def cut_score(
    *, partition: Partition | None = None, **declared: Unpack[Declared]
) -> Callable[[Callable[..., object]], CutScore]: ...
def cut_score(
    function: Callable[..., object] | None = None,
    /,
    *,
    partition: Partition | None = None,
    **declared: Any,
) -> object:
    """Make a criterion of a function from n `Rows`, in a feature's order, to n − 1 scores.

    Score i is that of the cut after row i. The function may also ask for `starts`, as in
    `CutScore.cuts`. `partition` gives the same score from the `Rows` of each branch. If it is
    there, it scores the splits of categories that lie in no order.

    >>> import numpy as np
    >>> from treefold import dataset, gain
    >>> @cut_score(task="regression")
    ... def clear_gap(rows):  # how far the least target above lies over the greatest below
    ...     y = rows.target
    ...     return np.minimum.accumulate(y[::-1])[-2::-1] - np.maximum.accumulate(y)[:-1]
    >>> gain(clear_gap, dataset({"x": [1, 2, 3], "y": [1.0, 2.0, 9.0]}), "x").threshold
    2.5
    """
    return _decorate(partial(_CutScore, partition=partition), function, declared)


def _decorate(
    kind: Callable[..., object], function: Callable[..., object] | None, declared: dict[str, Any]
) -> object:
    if unknown := sorted(declared.keys() - Declared.__annotations__):
        known = ", ".join(Declared.__annotations__)
        raise StrategyError(f"A criterion cannot declare {unknown[0]!r}, only {known}.")
    return partial(kind, **declared) if function is None else kind(function, **declared)
