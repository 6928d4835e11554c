"""Dividing rows at random into training and test sets, each class in proportion."""

from collections.abc import Iterable, Sequence
from typing import TypeAlias

import numpy as np

from treefold._basics.arrays import Ints, read_only
from treefold._checks.settings import is_number, is_whole
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Label
from treefold.errors import DataError, StrategyError

Fold: TypeAlias = tuple[Ints, Ints]
Folds: TypeAlias = int | Iterable[tuple[Sequence[int] | Ints, Sequence[int] | Ints]]
"""How many folds to draw, or the positions of each one's training and test rows."""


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


def k_fold(data: Dataset[Label], *, folds: int = 5, seed: int = 0) -> tuple[Fold, ...]:
    """For each fold, the positions of its training rows and of its test rows.

    Every row is tested once, and every class is spread evenly, to within one row.

    >>> from treefold import load_sample
    >>> iris = load_sample("iris")
    >>> [(len(iris[train]), len(iris[test])) for train, test in k_fold(iris, folds=3)]
    [(100, 50), (100, 50), (100, 50)]
    """
    order = _shuffled_by_class(data, seed)
    if not is_whole(folds, 2):
        raise StrategyError(f"folds must be a whole number of at least 2, not {folds!r}.")
    if folds > (usable := np.count_nonzero(data.weights)):
        raise DataError(f"{folds:,} folds need as many rows, but there are {usable:,}. Use fewer.")
    dealt = order.argsort() % folds
    return tuple(
        (read_only(np.flatnonzero(dealt != fold)), read_only(np.flatnonzero(dealt == fold)))
        for fold in range(folds)
    )


def folds_of(data: Dataset[Label], folds: Folds, seed: int) -> tuple[Fold, ...]:
    """The folds that a `folds=` argument asks for."""
    if not isinstance(folds, Iterable) or isinstance(folds, str):
        return k_fold(data, folds=folds, seed=seed)
    require_dataset(data)
    given = tuple(_checked(data, number, fold) for number, fold in enumerate(folds, 1))
    if not given:
        raise StrategyError("folds is empty. Give a number, or pairs of training and test rows.")
    return given


def require_dataset(data: object) -> None:
    if not isinstance(data, Dataset):
        raise DataError(
            f"Expected a Dataset, not a {type(data).__name__}. "
            "Make one with dataset(table, target) or read_csv(path)."
        )


def _checked(data: Dataset[Label], number: int, fold: Iterable[Sequence[int] | Ints]) -> Fold:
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
    return train, test


def _shuffled_by_class(data: Dataset[Label], seed: int) -> Ints:
    """The rows at random but class by class, with those of weight 0 last."""
    require_dataset(data)
    if not is_whole(seed, 0):
        raise StrategyError(f"seed must be a whole number of at least 0, not {seed!r}.")
    order = np.random.default_rng(seed).permutation(len(data))
    strata = np.where(data.weights > 0, data.y if data.classes else 0, len(data.classes) + 1)
    return order[strata[order].argsort(kind="stable")]
