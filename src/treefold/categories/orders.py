"""Putting one column's categories in the order of their mean target.

A tree that is shown a mean which includes a row's own target learns to read the target from it. So
each row is given its category's mean in the other folds (Micci-Barreca, 2001, with cross-fitting),
and only new rows are given the mean over all.
"""

from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from treefold._basics.arrays import Array, Floats, Ints
from treefold.data.levels import NO_LEVEL

Levels: TypeAlias = NDArray[np.uint8]

FOLDS = 8
_COMMON = 100  # rows; in a mean of so many, one's own target hardly shows
_LEAST_TRUST = 0.1  # the share of a smoothed mean that must come from the category itself
_SMOOTHING = 1, _COMMON * (1 - _LEAST_TRUST) / _LEAST_TRUST  # in rows, so common ones are trusted
_AVERAGINGS = 4


class Order(NamedTuple):
    """Where each category stands, and where each row was told that its own does."""

    of_categories: Levels
    of_rows: Levels


def target_order(codes: Ints, count: int, target: Floats, weights: Floats, folds: Ints) -> Order:
    """The order of `count` categories, from rows that each have a code, a weight and a fold.

    A common category is not cross-fitted. All its rows then share a level, so that a tree can tell
    it from its neighbours where it matters only together with another feature.
    """
    weights = weights / weights.max()
    residuals = standardised(target, weights)
    cells = folds * count + codes
    weight_in, sum_in = (
        np.bincount(cells, terms, FOLDS * count).reshape(FOLDS, count)
        for terms in (weights, weights * residuals)
    )
    squares = np.asarray(np.bincount(codes, weights * weights, count), np.float64)
    spread = float((weights * residuals**2).sum())
    of_categories, of_cells = order_from(weight_in, sum_in, squares, spread)
    return Order(of_categories, of_cells.take(cells))


def order_from(
    weight_in: Array, sum_in: Array, squares: Floats, spread: float
) -> tuple[Levels, Levels]:
    """The level of each category, and of the rows in each (fold, category).

    The arguments are each (fold, category)'s Σw and Σwy, each category's Σw², and Σwy² of all,
    for a target whose mean is 0.
    """
    weight, total = weight_in.sum(axis=0), sum_in.sum(axis=0)
    prior = _prior_weight(weight, total, squares, spread)
    means = (total / (weight + prior)).astype(np.float32).astype(np.float64)  # with room between
    trusted = (weight >= _LEAST_TRUST * (weight + prior)).nonzero()[0]
    edges = _edges(means[trusted], weight[trusted])

    of_categories = np.full(len(weight), NO_LEVEL, np.uint8)
    of_categories[trusted] = edges.searchsorted(means[trusted])
    of_cells = np.tile(of_categories, (FOLDS, 1))
    rare = trusted[weight[trusted] ** 2 < _COMMON * squares[trusted]]
    weight_out, sum_out = weight[rare] - weight_in[:, rare], total[rare] - sum_in[:, rare]
    levels_out = edges.searchsorted(sum_out / (weight_out + prior))
    of_cells[:, rare] = np.where(weight_out > 0, levels_out, NO_LEVEL)
    return of_categories, of_cells


def standardised(target: Floats, weights: Floats) -> Floats:
    """Centred, and scaled so that no square overflows."""
    scaled = target / (abs(target).max() or 1.0)
    return np.asarray(scaled - (scaled * weights).sum() / weights.sum())


def _prior_weight(weight: Floats, total: Floats, squares: Floats, spread: float) -> float:
    """The weight at which a category's own mean counts as much as the overall mean.

    In rows it is the variance within categories over that between them, which a one-way analysis of
    variance estimates. The arguments are each category's Σw, Σwy and Σw², and Σwy² of all.
    """
    seen = weight > 0
    whole, one_row = weight.sum(), squares.sum() / weight.sum()
    explained, by_chance = ((part[seen] / weight[seen]).sum() for part in (total**2, squares))
    with np.errstate(all="ignore"):
        within = (spread - explained) / (whole - by_chance)
        between = (explained - within * (by_chance - one_row)) / (whole - (weight**2).sum() / whole)
        rows = within / between if 0 < between < np.inf else np.inf
    return float(one_row * np.clip(rows, *_SMOOTHING))


def _edges(means: Floats, weight: Floats) -> Floats:
    """The bounds between levels: between all distinct means, or if those are too many, quantiles.

    Every level thus has a category, and so has each side of a cut between two rows' levels.
    """
    distinct, place = np.unique(means, return_inverse=True)
    gaps = (distinct[:-1] + distinct[1:]) / 2
    if len(distinct) <= NO_LEVEL:
        return gaps
    below = np.bincount(place, weight).cumsum()
    shares = np.arange(1, NO_LEVEL) / NO_LEVEL
    return np.asarray(gaps[np.unique(below[:-2].searchsorted(shares * below[-1]))])


def class_scores(codes: Ints, classes: Ints, weights: Floats, start: Floats, rows: int) -> Floats:
    """A number for each class, such that the categories differ much in their mean of it.

    This is the first principal component of the categories' class shares (Coppersmith, Hong and
    Hosking, 1999), approached by power iteration from the scores `start`. One weight may be that
    of several of the `rows`.
    """
    weights = weights / weights.max()
    weight = np.bincount(codes, weights) + weights.sum() / rows
    scores = start
    for _ in range(_AVERAGINGS):
        means = np.bincount(codes, weights * standardised(scores[classes], weights)) / weight
        scores = np.asarray(np.bincount(classes, weights * means[codes], len(start)), np.float64)
    return scores
