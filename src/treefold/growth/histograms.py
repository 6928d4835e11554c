"""Boosting's histograms: for each node, a table of sums by bin for all the features at once.

Only the smaller of two children is filled from its rows; the other is their parent's less that.
Once nodes are so small that bins outnumber cells, the scan tallies each slot afresh instead.
"""

from functools import partial

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import inline, kernel, signed
from treefold._native.vectors import add_to, aligned, load, minus, prefetch, store, zeros
from treefold.growth.entries import Entries
from treefold.growth.plan import Plan
from treefold.growth.splits import Found

NO_HISTOGRAMS: Floats = np.zeros((0, 4))

_MOST_BINS = 2**22  # in one level's histograms
_SHARE = 100_000  # cells that are worth another thread's while
_ROWS = 4096  # that stay in the second cache, while four features' bins stay in the first
_AHEAD = 16  # rows by which fetching leads adding


def histograms_for(
    plan: Plan, entries: Entries, terms: Floats, found: Found, above: Floats
) -> Floats:
    """(bin, tally), node after node; none if they are not worth keeping."""
    features, size = plan.features, (entries.starts.size - 1) * int(plan.bins[-1])
    cells = entries.rows.size * features.size
    if not 0 < size <= cells or size > _MOST_BINS:
        return NO_HISTOGRAMS
    histograms = aligned(size, 4)
    work = partial(fill, plan.by_row, plan.bins, features, terms, entries, found.splits, above)
    parts = plan.threads.count if cells >= _SHARE * plan.threads.count else cells // _SHARE
    work = partial(work, histograms, parts or 1)
    plan.threads.map(work, range(parts)) if parts > 1 else work(0)
    return histograms


@kernel
def fill(
    codes: Array, bins: Ints, features: Ints, terms: Floats, entries: Entries, splits: Array,
    above: Floats, below: Floats, parts: int, part: int,
) -> None:  # fmt: skip
    """Fill the bins of the children of `splits`; or with none, of the root.

    A thread's part is some of the features, so that threads can change no sum.
    """
    features = features[len(features) * part // parts : len(features) * (part + 1) // parts]
    starts, each = entries.starts, bins[-1]
    for index in range(max(len(splits), 1)):
        node = 2 * index
        if len(splits):
            node += starts[node + 2] - starts[node + 1] < starts[node + 1] - starts[node]
        own = below[node * each :]
        for feature in features:
            for code in range(bins[feature], bins[feature + 1]):
                store(own, code, 0, zeros())
        for first in range(starts[node], starts[node + 1], _ROWS):
            rows = entries.rows[first : min(first + _ROWS, starts[node + 1])]
            _add_rows(codes, bins, features, terms, rows, own)
        if len(splits):
            parent, sibling = above[splits[index]["node"] * each :], below[(node ^ 1) * each :]
            for feature in features:
                for code in range(bins[feature], bins[feature + 1]):
                    store(sibling, code, 0, minus(load(parent, code, 0), load(own, code, 0)))


@inline
def _add_rows(
    codes: Array, bins: Ints, features: Ints, terms: Floats, rows: Ints, histogram: Floats
) -> None:
    whole = len(features) // 4 * 4
    for first in range(0, whole, 4):
        a, b, c, d = features[first], features[first + 1], features[first + 2], features[first + 3]
        of_a, of_b = histogram[bins[a] :], histogram[bins[b] :]
        of_c, of_d = histogram[bins[c] :], histogram[bins[d] :]
        for step in range(len(rows)):
            if first == 0 and step + _AHEAD < len(rows):
                prefetch(terms, rows[step + _AHEAD], 0)
                prefetch(codes, rows[step + _AHEAD], a)
            cells, term = codes[rows[step]], load(terms, rows[step], 0)
            add_to(of_a, cells[a], 0, term)
            add_to(of_b, cells[b], 0, term)
            add_to(of_c, cells[c], 0, term)
            add_to(of_d, cells[d], 0, term)
    for step in range(len(rows) if whole < len(features) else 0):
        cells, term = codes[rows[step]], load(terms, rows[step], 0)
        for feature in features[whole:]:
            add_to(histogram, bins[feature] + signed(cells[feature]), 0, term)
