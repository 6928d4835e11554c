"""Conditional inference trees (Hothorn, Hornik and Zeileis, 2006): a test picks the feature.

A number is standardised, and a class or category becomes indicators, each over the root of its
share. The quadratic statistic of the permutation test is then n − 1 times the sum of the squared
covariances between the feature's columns and the target's, and is near to χ².
"""

import math
from collections.abc import Sequence
from numbers import Real
from typing import Unpack

import attrs
import numpy as np

from treefold import Categorical, StrategyError, TreeLearner, cart
from treefold.criteria import Candidates, Rows, divide, log_chi_square_tail, split_score, statistics
from treefold.estimators import Array, Bools, Floats, Settings
from treefold.hooks import every_branch

_LEAST_SHARE = 0.01  # of a node's weight, in each branch
_TRIES = 2  # features, in order of significance, among which to find one that can be cut


def _standardised(values: Floats, weight: Floats) -> Floats:
    gaps = values / 2 - values[0] / 2  # so that nothing overflows, and a constant is exactly 0
    gaps = divide(gaps, abs(gaps).max())
    gaps = gaps - gaps @ weight / weight.sum()
    return divide(gaps, math.sqrt(gaps**2 @ weight / weight.sum()))


def log_p_value(rows: Rows, name: str) -> float | None:
    """Of the target being independent of a feature, where that is known; None if either is flat."""
    rows = rows[np.isfinite(rows.feature(name))]
    x, weight, (y,) = rows.feature(name), rows.weight, rows.outcomes
    if not len(rows) or x.min() == x.max() or y.min() == y.max():
        return None
    shares = weight / weight.sum()
    if rows.classes:
        is_of = (np.unique(y)[:, None] == y) * 1.0
        mean = (is_of @ shares)[:, None]
        pulls, freedom = shares * (is_of - mean) / np.sqrt(mean), len(mean) - 1
    else:
        pulls, freedom = shares * _standardised(y, weight)[None], 1
    if isinstance(rows.schema[name], Categorical):
        codes = np.unique(x, return_inverse=True)[1]
        sums = np.array([np.bincount(codes, own) for own in (shares, *pulls)])
        covariances, freedom = sums[1:] / np.sqrt(sums[0]), freedom * int(codes.max())
    else:
        covariances = pulls @ _standardised(x, weight)
    return log_chi_square_tail((weight.sum() - 1) * (covariances**2).sum(), freedom)


@attrs.frozen
class MostSignificant:
    """A `select` hook: the feature of least p-value, if that is below `alpha` once corrected."""

    alpha: float
    min_split: float
    min_weight: float

    def __attrs_post_init__(self) -> None:
        if not (isinstance(self.alpha, Real) and 0 < self.alpha <= 1):
            raise StrategyError(f"ctree: alpha must be above 0 and at most 1, not {self.alpha!r}.")
        if not (isinstance(self.min_split, Real) and self.min_split >= 0):
            raise StrategyError(f"ctree: min_split must be 0 or more, not {self.min_split!r}.")

    def __call__(self, rows: Rows, features: Sequence[str]) -> list[str]:
        if rows.weight.sum() < self.min_split:
            return []
        found = {name: p for name in features if (p := log_p_value(rows, name)) is not None}
        for name in sorted(found, key=lambda name: round(found[name], 9))[:_TRIES]:
            corrected = 1 - (1 - math.exp(found[name])) ** len(found)
            if corrected <= self.alpha and self._can_cut(rows, name):
                return [name]
        return []

    def _can_cut(self, rows: Rows, name: str) -> bool:
        known = rows[~np.isnan(rows.feature(name))]
        sizes = np.bincount(np.unique(known.feature(name), return_inverse=True)[1], known.weight)
        below = (np.sort(sizes) if isinstance(rows.schema[name], Categorical) else sizes).cumsum()
        least = max(self.min_weight, _LEAST_SHARE * rows.weight.sum())
        return bool(np.minimum(below, below[-1] - below).max() >= least)


@statistics(per_node=True)
def _influence(rows: Rows) -> Floats:
    """The target's columns, then what each is to be scaled by."""
    if (estimator := rows.schema.estimator) is not None:
        raise StrategyError(f"ctree learns one column of classes or numbers, not {estimator!r}.")
    if rows.classes:
        return np.tile(rows.class_weights, (2, 1))
    return np.array([rows.weight * _standardised(rows.target, rows.weight), rows.weight])


@split_score(statistics=_influence)
def quadratic_statistic(children: Array, *, parent: Array, weights: Array) -> object:
    """The same statistic, with the branches as the categories."""
    count, whole = len(parent) // 2, weights.sum(axis=0)
    gaps = children[:, :count] / weights[:, None] - parent[:count] / whole
    squares = (weights[:, None] * gaps * gaps).sum(axis=0)
    return divide(squares, parent[count:]).sum(axis=0) * np.maximum(whole - 1, 0)


def no_slivers(candidates: Candidates, min_leaf: int) -> Bools:
    """Each branch has `min_leaf` rows, and a hundredth of the node's weight."""
    least = _LEAST_SHARE * (candidates.parent_weight + candidates.missing_weight)
    enough: Bools = every_branch(candidates, min_leaf) & (candidates.weights.min(axis=0) >= least)
    return enough


def ctree(
    *, alpha: float = 0.05, min_split: float = 20, **settings: Unpack[Settings]
) -> TreeLearner:
    """A conditional inference tree, with the defaults of R's partykit. It needs no pruning.

    Args:
        alpha: A node is split if a feature's p-value, corrected for their number, is at most this.
        min_split: The least weight of a node that is tested. A weight counts as so many rows.
        **settings: Those of `cart`. `min_weight` is 7, or `min_leaf` if that is given.

    >>> from treefold import fit, leaves, load_sample
    >>> [leaf.summary.rows for leaf in leaves(fit(ctree(), load_sample("iris")))]
    [50, 46, 8, 46]
    """
    recipe: Settings = {
        "criterion": quadratic_statistic,
        "allow": no_slivers,
        "min_weight": settings.get("min_leaf", 7),
        "categories": "subsets",
        "missing": "blend",
    }
    learner = cart(**recipe | settings)
    hook = MostSignificant(alpha, min_split, max(learner.min_weight, learner.min_leaf))
    return attrs.evolve(learner, select=learner.select or hook)
