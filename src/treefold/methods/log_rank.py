"""The log-rank test of every cut of some rows, in O(n log n), and the life tables beneath it.

At each time, Y is the weight at risk, d that of the events, and y the part of Y that lies before a
cut. The statistic is (O − E)² / V, where

    O − E = Σ rows before the cut: weight × (event − H(time))     H is the running sum of d / Y
    V     = Σ times: c y (Y − y)                                  c is d (Y − d) / (Y² (Y − 1))

Only Σ c y² is no sum over rows. It is one over pairs of them, of the running sum of c at the
sooner of their two times.
"""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from treefold.criteria import Rows, cut_score, divide
from treefold.estimators import Bools, Floats, Ints

ROUNDING = 1e-10


class LifeTable(NamedTuple):
    """Some rows, or each line of a table of them, by time. Lines are filled up with zeros."""

    times: Floats  # the distinct ones, in order
    events: Floats  # the weight of the events at each
    survivors: Floats  # the weight that outlives those events
    order: Ints  # the rows by time, as flat positions
    slot: Ints  # each row's flat place among the times


def life_table(time: Floats, event: Floats, weight: Floats) -> LifeTable:
    firsts = np.arange(0, time.size, time.shape[-1]).reshape(*time.shape[:-1], 1)
    order = time.argsort(kind="stable") + firsts
    slot, times = np.empty(time.shape, np.int64), np.zeros(time.shape)
    slot.put(order, (np.diff(time.take(order), prepend=-np.inf) > 0).cumsum(axis=-1) - 1 + firsts)
    times.put(slot, time)
    return LifeTable(times, *_tallied(slot, event, weight, time.shape), order, slot)


def kaplan_meier(events: Floats, survivors: Floats) -> Floats:
    """The chance of outliving each time of a life table."""
    return (1 - divide(events, events + survivors)).cumprod(axis=-1)


def _tallied(
    slot: Ints, event: Floats, weight: Floats, shape: tuple[int, ...]
) -> tuple[Floats, Floats]:
    """The events and survivors of a (…, time) table, in which each row has a flat `slot`."""
    events, survivors = (
        np.bincount(slot.ravel(), part.ravel(), math.prod(shape)).astype(float).reshape(shape)
        for part in (weight * event, weight * (1 - event))
    )
    survivors[..., :-1] += (events + survivors)[..., :0:-1].cumsum(axis=-1)[..., ::-1]
    return events, survivors


def _spread(events: Floats, survivors: Floats) -> Floats:
    """c. Weights count as copies of a row, and events that weigh less than 1 as untied."""
    at_risk = events + survivors
    untied = divide(survivors, survivors + np.maximum(events - 1, 0))
    return divide(divide(events, at_risk) * untied, at_risk)


def padded(starts: Ints) -> Iterator[tuple[Ints, Bools]]:
    """Runs as the lines of tables whose widths are powers of 2: the rows, and which are real.

    Sums along a line are then NumPy's own, and owe nothing to the runs beside it.
    """
    sizes = np.diff(starts)
    widths = 2 ** np.ceil(np.log2(sizes)).astype(np.int64)
    for width in np.unique(widths):
        first, size = starts[:-1][widths == width, None], sizes[widths == width, None]
        yield first + np.minimum(np.arange(width), size - 1), np.arange(width) < size


def sums_before(values: Floats, order: Ints) -> Floats:
    """For each cell, the sum over those of its line that both stand and are listed before it.

    `values` is (number, cell), and `order` lists the cells of each line of a `padded` table. Each
    pass adds a line's first half to its second, and then takes the halves as lines.
    """
    found = np.zeros_like(values)
    while half := order.shape[1] // 2:
        is_early = order & half == 0
        early, late = np.flatnonzero(is_early), np.flatnonzero(~is_early)
        cells = order.take(late)
        for own, sums in zip(values, found, strict=True):
            sums[cells] += (own.take(order) * is_early).cumsum(axis=1).take(late)
        order = np.concatenate([order.take(early), cells]).reshape(-1, half)
    return found


def _of_lines(time: Floats, event: Floats, weight: Floats) -> Floats:
    """The statistic of the cut after each cell of a `padded` table."""
    _, events, survivors, order, slot = life_table(time, event, weight)
    at_risk, spread = events + survivors, _spread(events, survivors)
    hazard, linear, square = (
        terms.cumsum(axis=1).take(slot)
        for terms in (divide(events, at_risk), spread * at_risk, spread)
    )
    both = np.array([weight, weight * square]).reshape(2, -1)
    sooner, their_squares = sums_before(both, order).reshape(2, *time.shape)
    pairs = square * (2 * (weight.cumsum(axis=1) - sooner) - weight) + 2 * their_squares
    excess, bound, variance = (
        (weight * terms).cumsum(axis=1) for terms in (event - hazard, linear, linear - pairs)
    )
    return divide(excess**2, variance * (variance > ROUNDING * bound))


def _of_branches(branches: Sequence[Rows]) -> float:
    """The statistic of any number of groups, from its definition."""
    time, event = np.concatenate([rows.target for rows in branches]).T
    weight = np.concatenate([rows.weight for rows in branches])
    times, slot = np.unique(time, return_inverse=True)
    slot += len(times) * np.arange(len(branches)).repeat(list(map(len, branches)))
    events, survivors = _tallied(slot, event, weight, (len(branches), len(times)))
    each, spread = events + survivors, _spread(events.sum(axis=0), survivors.sum(axis=0))
    excess = (events - each * events.sum(axis=0) / each.sum(axis=0)).sum(axis=1)
    shared = (each * spread) @ each.T
    covariance = np.diag(shared.sum(axis=1)) - shared
    return float(excess @ np.linalg.lstsq(covariance, excess, ROUNDING)[0])


@cut_score(partition=_of_branches)
def log_rank(rows: Rows, starts: Ints) -> Floats:
    """The χ² of the log-rank test between the branches, which splits a `Survival` target.

    >>> from treefold import dataset, gain
    >>> from treefold.targets import Survival
    >>> table = {"dose": [1, 1, 2, 2], "days": [3, 5, 8, 9], "died": [1, 1, 1, 0]}
    >>> data = dataset(table, Survival("days", "died"))
    >>> round(gain(log_rank, data, "dose").score, 3)
    2.882
    """
    (time, event), weight, scores = rows.target.T, rows.weight, np.zeros(len(rows))
    for cells, real in padded(starts):
        scores[cells] = _of_lines(time[cells], event[cells], weight[cells] * real)
    return scores[:-1]
