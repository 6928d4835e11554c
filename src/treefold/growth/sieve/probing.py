"""Trying a concave criterion on made-up splits, to learn which shortcuts it allows."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Literal, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._basics.chance import branched, key_of, uniform
from treefold._checks.parts import blaming, shaped
from treefold.criteria import Candidates, Criterion, Rows, entropy, gini
from treefold.errors import StrategyError
from treefold.growth.entries import Plane
from treefold.growth.objectives import Objective, Target

# (branch, tally) sums that two classes, a regression and gradients could all have.
_SPLIT = np.array([[6.0, 7.0, 2.0, 5.0], [9.0, 12.0, 3.0, 9.0]])
_UNITS = np.array([1e-6, 1.0, 1e6])  # of a regression's target
_SIZES = np.array([2, 3, 5, 10, 30, 100, 1e4, 1e6])  # the most in a class, for splits of many

RunningSum: TypeAlias = Literal["squares", "logs"]


def plane_of(objective: Objective) -> Plane | None:
    """The objective's plane, if a concave criterion is found to heed nothing else.

    The standard deviation, for one, is concave but also heeds how Σwd² is divided.
    """
    plane, criterion = objective.plane, objective.criterion
    if plane is None or not criterion.concave or criterion.by_feature:
        return None
    free = ~np.isin(np.arange(4), plane[:3], kind="table")
    moved = _SPLIT + np.outer([-2, 2], free)
    scale = _UNITS ** np.array([[0], [0], [1], [2]]) if free[3] else np.ones((4, 1))
    try:
        with np.errstate(all="ignore"):
            one = _scores(objective, _SPLIT[..., None] * scale, numeric=True)
            other = _scores(objective, moved[::-1, :, None] * scale, numeric=False)
            return plane if (abs(one - other) <= 1e-9 * abs(one)).all() else None
    except StrategyError:  # if it is at fault, real data will show it
        return None


def running_sum_of(objective: Objective) -> RunningSum | None:
    """The term for each class by which a criterion of many classes ranks splits, if it has one."""
    criterion = objective.criterion
    classes = len(objective.data.classes) if isinstance(objective, Target) else 0
    if classes < 3 or not criterion.concave or criterion.by_feature or criterion.statistics:
        return None
    lots = uniform(branched(key_of(0), np.arange(2 * classes * len(_SIZES)))).reshape(
        2, classes, -1
    )
    counts = np.floor(lots**3 * _SIZES)
    counts[0, 0] += 1
    counts[1, 1] += 1
    weight = counts.sum(axis=1, keepdims=True)
    tallies = np.concatenate([weight, weight, counts], axis=1)
    known: dict[RunningSum, Criterion] = {"squares": gini, "logs": entropy}
    with np.errstate(all="ignore"), suppress(StrategyError):
        own = _scores(objective, tallies, numeric=True)
        for name, model in known.items():
            theirs = _scores(attrs.evolve(objective, criterion=model), tallies, numeric=True)
            if (abs(own / own.sum() - theirs / theirs.sum()) < 1e-12).all() and own.sum() > 0:
                return name
    return None


def no_partitions(positions: Ints) -> Iterator[tuple[Rows, ...]]:
    raise NotImplementedError("a concave criterion of sums has no use for raw rows")


def _scores(objective: Objective, tallies: Floats, *, numeric: bool) -> Floats:
    runs, sums = np.ones(tallies.shape[-1], np.int64), objective.sums
    parents = sums(tallies.sum(axis=0))
    candidates = Candidates(sums(tallies), runs, parents, None, None, no_partitions, numeric)
    criterion = objective.criterion
    return shaped(criterion, blaming(criterion, criterion.score, candidates), runs.shape, "scores")
