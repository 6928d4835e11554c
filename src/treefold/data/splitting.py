"""Dividing rows into training and test sets."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from treefold._basics.arrays import Ints, read_only
from treefold._checks.settings import is_number, is_whole
from treefold.data.dataset import Dataset
from treefold.data.folds import (
    ByGroup,
    ByTime,
    Fold,
    Folds,
    Pairs,
    Splitter,
    group_folds,
    is_splitter,
    split_by,
    strata,
    target_to_split,
    time_folds,
)
from treefold.data.matrices import as_table
from treefold.data.schema import L, Value
from treefold.errors import DataError, StrategyError


def train_test_split(
    data: Dataset[L], *, test: float = 0.25, seed: int = 0
) -> tuple[Dataset[L], Dataset[L]]:
    """A training set and a test set, each in the rows' own order.

    `test` is a share of the rows, or if whole their number. Every class is divided in that
    proportion, to within one row.

    >>> from treefold import load_sample
    >>> train, test = train_test_split(load_sample("iris"), test=0.2)
    >>> len(train), np.bincount(test.y).tolist()
    (120, [10, 10, 10])
    """
    order = _shuffled_by_class(data, seed)
    if not (is_whole(test, 1) or (is_number(test) and 0 < test < 1)):
        raise StrategyError(
            f"test must be a share between 0 and 1, or a number of rows, not {test!r}."
        )
    count = int(test) if test >= 1 else round(test * len(data))
    if not 0 < count < len(data):
        raise DataError(
            f"test={test!r} of {len(data):,} rows leaves one of the two sets empty. "
            "Give more rows, or another test size."
        )
    held = np.zeros(len(data), np.bool_)
    held[order[(2 * np.arange(count) + 1) * len(data) // (2 * count)]] = True
    return data[~held], data[held]


def k_fold(data: Dataset[Value], *, folds: Folds = 5, seed: int = 0) -> tuple[Fold, ...]:
    """For each fold, the positions of its training rows and of its test rows.

    With a number of `folds`, every row is tested once, and every class is spread evenly, to within
    one row. It may also be `ByGroup`, `ByTime`, a splitter of scikit-learn's, or the positions.

    >>> from treefold import load_sample
    >>> iris = load_sample("iris")
    >>> [(len(iris[train]), len(iris[test])) for train, test in k_fold(iris, folds=3)]
    [(100, 50), (100, 50), (100, 50)]
    """
    require_dataset(data)
    _require_seed(seed)
    _require_folds(folds)
    match folds:
        case ByGroup():
            pairs: Pairs = group_folds(data, folds, seed)
        case ByTime():
            pairs = time_folds(data, folds)
        case Splitter():
            pairs = split_by(folds, as_table(data.matrix), target_to_split(data), None)
        case Iterable():
            pairs = folds
        case _:
            return _stratified(data, folds, seed)
    given = tuple(_checked(data, number, fold) for number, fold in enumerate(pairs, 1))
    if not given:
        raise StrategyError("folds is empty. Give a number, or pairs of training and test rows.")
    return given


def kept_folds(folds: Folds) -> Folds:
    """A `folds=` argument, checked, and with any positions copied so that it can be used again."""
    _require_folds(folds)
    kept: Folds = folds if is_splitter(folds) else _frozen(folds)
    return kept


def _require_folds(folds: object) -> None:
    is_listed = isinstance(folds, ByGroup | ByTime | Iterable) and not isinstance(
        folds, str | bytes
    )
    if not (is_listed or is_whole(folds, 2) or is_splitter(folds)):
        raise StrategyError(
            "folds must be a whole number of at least 2, ByGroup(column), ByTime(column), a "
            f"splitter such as KFold(), or pairs of positions, not {folds!r:.60}."
        )


def _frozen(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.ndim == 1 and value.dtype != object:
        return tuple(value.tolist())
    is_many = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(map(_frozen, value)) if is_many else value


def repeated_folds(data: Dataset[Value], folds: Folds, repeats: int, seed: int) -> tuple[Fold, ...]:
    """`k_fold` with each of `repeats` seeds, from `seed` up."""
    if not is_whole(repeats, 1):
        raise StrategyError(f"repeats must be a whole number of at least 1, not {repeats!r}.")
    first = k_fold(data, folds=folds, seed=seed)
    if repeats > 1 and not is_whole(folds.folds if isinstance(folds, ByGroup) else folds, 2):
        raise StrategyError(
            f"repeats={repeats} would repeat the same folds. It suits a number of folds or "
            "ByGroup; a splitter repeats itself, as RepeatedKFold does."
        )
    return sum((k_fold(data, folds=folds, seed=seed + n) for n in range(1, repeats)), first)


def _stratified(data: Dataset[Value], folds: int, seed: int) -> tuple[Fold, ...]:
    if folds > (usable := np.count_nonzero(data.weights)):
        raise DataError(f"{folds:,} folds need as many rows, but there are {usable:,}. Use fewer.")
    dealt = _shuffled_by_class(data, seed).argsort() % folds
    return tuple(
        (read_only(np.flatnonzero(dealt != fold)), read_only(np.flatnonzero(dealt == fold)))
        for fold in range(folds)
    )


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise DataError(
            f"Expected a Dataset, not a {type(data).__name__}. "
            "Make one with dataset(table, target) or read_csv(path)."
        )


def _checked(data: Dataset[Value], number: int, fold: Iterable[Sequence[int] | Ints]) -> Fold:
    try:
        train, test = (np.arange(len(data))[np.asarray(rows)] for rows in fold)
        if train.ndim != 1 or test.ndim != 1:
            raise ValueError("each must be a list")
    except (IndexError, TypeError, ValueError) as error:
        raise DataError(
            f"Fold {number} is not the positions of some training rows and some test rows, among "
            f"{len(data):,} ({error}). See k_fold."
        ) from None
    for row in np.intersect1d(train, test):
        raise DataError(f"Fold {number} both trains and tests on row {row}. Put it on one side.")
    if not (data.weights[train].any() and data.weights[test].any()):
        raise DataError(f"Fold {number} has a side whose rows weigh nothing. Give it more rows.")
    return read_only(train), read_only(test)


def _require_seed(seed: int) -> None:
    if not is_whole(seed, 0):
        raise StrategyError(f"seed must be a whole number of at least 0, not {seed!r}.")


def _shuffled_by_class(data: Dataset[Value], seed: int) -> Ints:
    """The rows at random but class by class, with those of weight 0 last."""
    require_dataset(data)
    _require_seed(seed)
    order = np.random.default_rng(seed).permutation(len(data))
    kinds = np.where(data.weights > 0, strata(data), np.inf)
    return order[kinds[order].argsort(kind="stable")]
