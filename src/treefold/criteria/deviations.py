"""The absolute deviations either side of every cut of some rows, in O(n log n).

A run's rows are added one at a time to a binary tree whose leaves are its targets in ascending
order. A node holds the weight and the weighted sum of the rows beneath it, so one walk from the
root finds the median m so far, and the weight w and the sum s below it. Out of totals W and S:

    Σ weight × |y − m|  =  m(2w − W) + S − 2s

A node is always the sum of its two children, so rounding does not build up along the run.
"""

import numpy as np

from treefold._basics.arrays import Floats, Ints, plain
from treefold._native.kernel import inline, kernel, signed

ROUNDING = 1e-12
"""No drop is real that is less than this share of the deviation before the split."""


def deviation_drops(y: Floats, weights: Floats, starts: Ints) -> Floats:
    """What the cut after each row takes off its run's mean absolute deviation from the median."""
    tree, drops = np.empty((4 * int(np.diff(starts).max()), 2)), np.empty(len(y))
    fill_drops(weights, plain(starts), *_ranked(y, weights, starts), tree, drops)
    return drops[:-1]


def medians(y: Floats, weights: Floats, starts: Ints) -> Floats:
    """The weighted median of each run."""
    found = np.empty(len(starts) - 1)
    fill_medians(plain(starts), _ranked(y, weights, starts)[1], found)
    return found


def _ranked(y: Floats, weights: Floats, starts: Ints) -> tuple[Ints, Floats]:
    ranks, ascending = np.arange(len(starts) - 1).repeat(np.diff(starts)), np.empty((2, len(y)))
    rank_within_runs(y, weights, y.argsort(), starts[:-1].copy(), ranks, ascending)
    return ranks, ascending


@kernel
def rank_within_runs(
    y: Floats, weights: Floats, order: Ints, free: Ints, ranks: Ints, ascending: Floats
) -> None:
    """Sort each run's (y, weight) pairs. `ranks` has each row's run, and gets its new place."""
    for row in order:
        place = free[ranks[row]]
        free[ranks[row]], ranks[row] = place + 1, place
        ascending[0, place], ascending[1, place] = y[row], weights[row]


@kernel
def fill_medians(starts: Ints, ascending: Floats, found: Floats) -> None:
    for run in range(len(found)):
        start, end = starts[run], starts[run + 1]
        found[run] = _median(ascending[0][start:end], ascending[1][start:end])[0]


@kernel
def fill_drops(
    weights: Floats, starts: Ints, ranks: Ints, ascending: Floats, tree: Floats, drops: Floats
) -> None:
    for run in range(len(starts) - 1):
        start, end, leaves, before = starts[run], starts[run + 1], signed(1), 0.0
        values = ascending[0][start:end]
        median, weight = _median(values, ascending[1][start:end])
        for place in range(len(values)):
            values[place] -= median  # so that a large offset costs no precision
        while leaves < end - start:
            leaves *= 2
        _clear(tree, leaves)
        for row in range(start, end):
            before = drops[row] = _add(tree, leaves, values, ranks[row] - start, weights[row])
        _clear(tree, leaves)
        for row in range(end - 1, start, -1):
            after = drops[row - 1] + _add(tree, leaves, values, ranks[row] - start, weights[row])
            drop = before - after
            drops[row - 1] = drop / weight if drop > ROUNDING * before else 0.0


@inline
def _median(values: Floats, weights: Floats) -> tuple[float, float]:
    """The median of sorted values, as `weighted_quantile` has it, and their weight."""
    total, below, low, high = 0.0, 0.0, signed(0), signed(0)
    for place in range(len(values)):
        total += weights[place]
    for place in range(len(values) - 1):
        below += weights[place]
        low += below < total / 2 * (1 - 1e-12)
        high += below < total / 2 * (1 + 1e-12)
    return values[low] + (values[high] - values[low]) / 2, total


@inline
def _clear(tree: Floats, leaves: int) -> None:
    for node in range(2 * leaves):
        tree[node, 0] = tree[node, 1] = 0.0


@inline
def _add(tree: Floats, leaves: int, values: Floats, rank: int, weight: float) -> float:
    """Add a row, and return the deviation of all the rows so far. The root is node 1."""
    node, total = leaves + rank, weight * values[rank]
    while node > 1:
        tree[node, 0], tree[node, 1] = weight, total
        weight, total, node = weight + tree[node ^ 1, 0], total + tree[node ^ 1, 1], node >> 1
    half, light, low = weight / 2, 0.0, 0.0
    while node < leaves:
        passes = light + tree[2 * node, 0] < half
        light, low = light + passes * tree[2 * node, 0], low + passes * tree[2 * node, 1]
        node = 2 * node + passes
    median = values[min(node - leaves, len(values) - 1)]
    return float(median * (2 * light - weight) + total - 2 * low)
