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

import attrs
import numpy as np

from treefold import StrategyError
from treefold.criteria import CutScore, Rows, divide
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


def _of_groups(observed: Floats, group: Ints) -> tuple[Floats, Floats]:
    """Each group's O − E, and their covariances."""
    time, event, weight = observed
    times, slot = np.unique(time, return_inverse=True)
    shape = int(group.max()) + 1, len(times)
    events, survivors = _tallied(group * len(times) + slot, event, weight, shape)
    each, spread = events + survivors, _spread(events.sum(axis=0), survivors.sum(axis=0))
    excess = (events - each * events.sum(axis=0) / each.sum(axis=0)).sum(axis=1)
    shared = np.einsum("gt,ht->gh", each * spread, each) * (1 - np.eye(len(each)))
    return excess, np.diag(shared.sum(axis=1)) - shared


@attrs.frozen
class LogRank(CutScore):
    """The χ² of the log-rank test between the branches, which splits a `Survival` target.

    >>> from treefold import dataset, gain
    >>> from treefold.targets import Survival
    >>> table = {"dose": [1, 1, 2, 2], "days": [3, 5, 8, 9], "died": [1, 1, 1, 0]}
    >>> round(gain(LogRank(), dataset(table, Survival("days", "died")), "dose").score, 3)
    2.882
    """

    def cuts(self, rows: Rows, starts: Ints) -> Floats:
        (time, event, weight), scores = _observed(rows), np.zeros(len(rows))
        for cells, real in padded(starts):
            scores[cells] = _of_lines(time[cells], event[cells], weight[cells] * real)
        return scores[:-1]

    def formula(self, branches: Sequence[Rows], /) -> float:
        group = np.arange(len(branches)).repeat(list(map(len, branches)))
        excess, covariance = _of_groups(np.hstack(list(map(_observed, branches))), group)
        return float(excess @ np.linalg.pinv(covariance, ROUNDING) @ excess)

    def divided(self, rows: Rows, taken: Ints) -> Floats:
        """Rows that no candidate parts, such as those of a category, are tallied once for all."""
        ways = np.ascontiguousarray(taken.T).view(f"V{len(taken) * taken.itemsize}").ravel()
        _, firsts, group = np.unique(ways, return_index=True, return_inverse=True)
        excess, covariance = _of_groups(_observed(rows), group)
        members = 1.0 * (taken[:, None, firsts] == np.arange(taken.max())[:, None])  # but the last
        inverse = np.linalg.pinv(members @ covariance @ members.mT, ROUNDING, hermitian=True)
        sums = members @ excess[:, None]
        return np.asarray(sums.mT @ inverse @ sums).ravel()


def _observed(rows: Rows) -> Floats:
    """(3, row): the time, event and weight."""
    if (target := rows.target).shape[1:] != (2,):
        raise StrategyError(f"LogRank() needs a Survival target, not {rows.schema.target!r}.")
    return np.array([*target.T, rows.weight])
