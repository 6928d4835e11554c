"""Boosting's histograms: for each node, a table of sums by bin for all the features at once.

Only the smaller of two children is filled from its rows; the other is their parent's less that.
Once nodes are so small that bins outnumber cells, the scan tallies each slot afresh instead.
"""

from functools import partial

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import inline, kernel
from treefold._native.vectors import add_to, aligned, load, minus, prefetch, store, zeros
from treefold.growth.entries import Entries
from treefold.growth.plan import Plan
from treefold.growth.splits import Found

NO_HISTOGRAMS: Floats = np.zeros((0, 4))

_MOST_BINS = 2**22  # in one level's histograms
_SHARE = 400_000  # cells that are worth another thread's while
_TOGETHER = 32  # features whose bins stay in the cache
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
    if not terms.shape[1] == above.shape[1] == below.shape[1] == 4:  # which the compiler then knows
        return
    for index in range(max(len(splits), 1)):
        node = 2 * index
        if len(splits):
            node += starts[node + 2] - starts[node + 1] < starts[node + 1] - starts[node]
        own = below[node * each :]
        for feature in features:
            for code in range(bins[feature], bins[feature + 1]):
                store(own, code, 0, zeros())
        rows = entries.rows[starts[node] : starts[node + 1]]
        for first in range(0, len(features), _TOGETHER):
            _add_rows(codes, bins, features[first : first + _TOGETHER], terms, rows, own)
        if len(splits):
            parent, sibling = above[splits[index]["node"] * each :], below[(node ^ 1) * each :]
            for feature in features:
                for code in range(bins[feature], bins[feature + 1]):
                    store(sibling, code, 0, minus(load(parent, code, 0), load(own, code, 0)))


@inline
def _add_rows(
    codes: Array, bins: Ints, features: Ints, terms: Floats, rows: Ints, histogram: Floats
) -> None:
    """Neighbouring features are taken four at a time."""
    first, count = features[0], len(features)
    fours = count // 4 * 4 if features[-1] - first == count - 1 else 0
    for step in range(len(rows)):
        ahead = rows[min(step + _AHEAD, len(rows) - 1)]
        prefetch(terms, ahead, 0)
        prefetch(codes, ahead, first + count // 2)
        cells, term = codes[rows[step]], load(terms, rows[step], 0)
        for feature in range(first, first + fours, 4):
            add_to(histogram, bins[feature] + cells[feature], 0, term)
            add_to(histogram, bins[feature + 1] + cells[feature + 1], 0, term)
            add_to(histogram, bins[feature + 2] + cells[feature + 2], 0, term)
            add_to(histogram, bins[feature + 3] + cells[feature + 3], 0, term)
        for index in range(fours, count):
            add_to(histogram, bins[features[index]] + cells[features[index]], 0, term)
