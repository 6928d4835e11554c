"""The ways to ask for folds: a number, a splitter, a column of groups or times, or positions."""

from collections.abc import Iterable, Sequence
from typing import Any, Protocol, TypeAlias, runtime_checkable

import attrs
import numpy as np

from treefold._basics.arrays import Array, Ints
from treefold._checks.settings import is_whole, must_be
from treefold.data.advice import listed, worded
from treefold.data.dataset import Dataset
from treefold.data.matrices import as_table
from treefold.data.schema import Categorical, Value
from treefold.errors import DataError, StrategyError

Fold: TypeAlias = tuple[Ints, Ints]
Pairs: TypeAlias = Iterable[tuple[Sequence[int] | Ints, Sequence[int] | Ints]]


@runtime_checkable
class Splitter(Protocol):
    """One of scikit-learn's, or anything with its `split`."""

    def split(self, X: Any, y: Any, groups: Any, /) -> Pairs: ...


def is_splitter(folds: object) -> bool:
    return isinstance(folds, Splitter) and not isinstance(folds, str | bytes | type)


_is_name = must_be("a column's name", lambda value: isinstance(value, str))
_is_count_or_splitter = must_be(
    "a whole number of at least 2, or a splitter", lambda v: is_whole(v, 2) or is_splitter(v)
)


@attrs.frozen
class ByGroup:
    """Folds that keep together the rows with one value of `column`, an extra column or a feature.

    `folds` is how many to draw, or a splitter that takes groups, such as `LeaveOneGroupOut()`.

    >>> from treefold import k_fold, load_sample
    >>> sorted(len(test) for _, test in k_fold(load_sample("penguins"), folds=ByGroup("island", 3)))
    [52, 124, 168]
    """

    column: str = attrs.field(validator=_is_name)
    folds: int | Splitter = attrs.field(default=5, validator=_is_count_or_splitter)


@attrs.frozen
class ByTime:
    """Folds that test only on rows that are later, by `column`, than all that they train on.

    The rows are cut into `folds` + 1 periods of about equal size, and each but the first is tested
    by those before it. Or `folds` is a splitter, such as `TimeSeriesSplit`, of the distinct times.

    >>> from treefold import k_fold, load_sample
    >>> folds = k_fold(load_sample("penguins"), folds=ByTime("year", 2))
    >>> [(len(train), len(test)) for train, test in folds]
    [(110, 114), (224, 120)]
    """

    column: str = attrs.field(validator=_is_name)
    folds: int | Splitter = attrs.field(default=5, validator=_is_count_or_splitter)


Folds: TypeAlias = int | ByGroup | ByTime | Splitter | Pairs
"""How many folds to draw, how to draw them, or each one's training and test positions."""


def strata(data: Dataset[Value]) -> Ints:
    """Each row's class; or its combination of those outcomes that are labels or have two values."""
    if not data.schema.outcomes:
        return data.y if data.classes else np.zeros(len(data), np.int64)
    pairs = zip(data.schema.outcomes, data.y.T, strict=True)
    few = [y for column, y in pairs if isinstance(column, Categorical) or len(np.unique(y)) <= 2]
    codes: Ints = np.unique([np.zeros(len(data)), *few], axis=1, return_inverse=True)[1]
    return codes.ravel()


def target_to_split(data: Dataset[Value]) -> Array:
    """What a splitter gets as `y`."""
    return strata(data) if data.schema.outcomes else data.y


def split_by(splitter: Splitter, x: Array, y: Array | None, groups: Ints | None) -> Pairs:
    try:
        return list(splitter.split(x, y, groups))
    except (TypeError, ValueError) as error:
        lacks_groups = groups is None and "groups" in str(error)
        advice = f" Name their column: ByGroup('name', {splitter!r})." if lacks_groups else ""
        raise StrategyError(f"{splitter!r} cannot divide these rows: {error}{advice}") from error


def group_folds(data: Dataset[Value], by: ByGroup, seed: int) -> list[Fold]:
    groups = _ranks(data, by.column, in_order=False)
    if isinstance(by.folds, Splitter):
        pairs = split_by(by.folds, as_table(data.matrix), target_to_split(data), groups)
        folds = [(np.asarray(train), np.asarray(test)) for train, test in pairs]
        if any(np.isin(groups[test], groups[train]).any() for train, test in folds):
            raise StrategyError(
                f"{by.folds!r} puts a group of {by.column!r} on both sides of a fold. Give a "
                "number of folds, or a splitter of groups such as GroupKFold."
            )
        return folds
    _require_values(data, by, groups, by.folds)
    dealt = _dealt(data, groups, by.folds, seed)[groups]
    return [(np.flatnonzero(dealt != n), np.flatnonzero(dealt == n)) for n in range(by.folds)]


def _dealt(data: Dataset[Value], groups: Ints, folds: int, seed: int) -> Ints:
    """Each group's fold. Groups that are alike in rarest class and size go to different folds."""
    random, sizes = np.random.default_rng(seed), np.bincount(groups, data.weights > 0)
    rarest = np.zeros(len(sizes), np.int64)
    commonness = np.bincount(kinds := strata(data)).argsort(kind="stable").argsort()
    np.minimum.at(rarest, groups, commonness[kinds] - len(commonness))
    order = np.lexsort((random.random(len(sizes)), -sizes, rarest, sizes == 0))
    hands = random.random((-(-len(sizes) // folds), folds)).argsort(axis=1)
    dealt: Ints = hands.ravel()[order.argsort()]
    return dealt


def time_folds(data: Dataset[Value], by: ByTime) -> list[Fold]:
    times = _ranks(data, by.column, in_order=True)
    if isinstance(by.folds, Splitter):
        pairs = split_by(by.folds, np.arange(times.max() + 1)[:, None], None, None)
        folds = [(np.isin(times, early), np.isin(times, late)) for early, late in pairs]
        if any(times[a].max(initial=-1) >= times[b].min(initial=len(times)) for a, b in folds):
            raise StrategyError(
                f"{by.folds!r} trains on rows that are not earlier, by {by.column!r}, than those "
                "it tests. Give a number of folds, or TimeSeriesSplit."
            )
        return [(np.flatnonzero(early), np.flatnonzero(late)) for early, late in folds]
    _require_values(data, by, times, by.folds + 1)
    distinct, counts = np.unique(times[data.weights > 0], return_counts=True)
    steps = np.arange(1, by.folds + 1)
    middles = counts.cumsum() - counts / 2
    cuts = np.searchsorted(middles, steps * counts.sum() / (by.folds + 1))
    # A time that has many rows must not leave a period with none.
    cuts = np.maximum.accumulate((cuts - steps).clip(0, len(distinct) - 1 - by.folds)) + steps
    periods = np.searchsorted(distinct[cuts], times, side="right")
    return [(np.flatnonzero(periods < n), np.flatnonzero(periods == n)) for n in steps]


def _require_values(data: Dataset[Value], by: ByGroup | ByTime, ranks: Ints, least: int) -> None:
    if (count := len(np.unique(ranks[data.weights > 0]))) < least:
        asker = worded(repr(by), f"Cross-validation over {by.folds:,} folds")
        raise DataError(
            f"{asker} needs {least:,} different values of {by.column!r}, but there are {count:,}. "
            "Use fewer folds."
        )


def _ranks(data: Dataset[Value], name: str, *, in_order: bool) -> Ints:
    """Each row's value of a column, as its position among the distinct ones."""
    if name in data.extra:
        values, has_order = data.extra[name], data.extra[name].dtype.kind in "biuf"
    elif name in data.schema.names:
        column, values = data.schema[name], data.matrix[data.schema.position(name)]
        has_order = not isinstance(column, Categorical) or column.ordered
    else:
        raise DataError(
            f"The data has no column {name!r} to make folds by; it has "
            f"{listed([*data.extra, *data.schema.names])}. Read it with extra=[{name!r}]."
        )
    cells = values.tolist()
    for row in (row for row, cell in enumerate(cells) if cell is None or cell != cell):
        place = worded(f"row {row}", f"row {row + 1} of the data")
        raise DataError(
            f"Column {name!r} is missing in {place}, which so has no fold. Fill it in, or leave "
            "such rows out."
        )
    if in_order and not has_order:
        raise DataError(
            f"Column {name!r} holds text or categories, which have no order in time. Convert it "
            "to dates or numbers."
        )
    if has_order:
        return np.unique(values, return_inverse=True)[1]
    distinct = sorted(set(cells), key=lambda cell: (isinstance(cell, str), cell))
    codes = {cell: code for code, cell in enumerate(distinct)}
    return np.fromiter(map(codes.__getitem__, cells), np.int64)
