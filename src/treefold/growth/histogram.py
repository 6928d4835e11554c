"""Histogram search: cuts fall only between bins.

While nodes are large and every feature is searched, each node keeps a histogram of all features,
and the larger child's is its parent's less its sibling's. Otherwise each slot is tallied afresh,
at a cost that follows its rows and not the number of bins.
"""

from typing import Self

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets
from treefold._native.kernel import at, kernel, signed
from treefold._native.vectors import aligned
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.growth.binning import Bins, binned
from treefold.growth.entries import ROWS, Slots
from treefold.growth.filling import Filling, complete, fill
from treefold.growth.gathering import INDEX, Source
from treefold.growth.routing import Routing, branch_of, kernel_rules, list_codes
from treefold.growth.search import Frontier, Search
from treefold.model.flat import Rules

_MOST_NUMBERS = 2**24  # in one level's histograms
_SHARE = 100_000  # cells worth another thread's while


@attrs.frozen(eq=False)
class HistogramSearch(Search):
    """A group for each bin that holds a row, with the bin's number as its key."""

    bins: Bins
    by_row: Array | None  # (row, feature) places in a histogram, if those may be kept
    histograms: Floats | None = None  # (bin, tally), node after node

    @classmethod
    def of(cls, data: Dataset[Label], most: int, threads: Threads, *, subtract: bool) -> Self:
        bins = binned(data, most, threads)
        return cls(bins.cells, bins.cells.matrix, bins, _by_row(bins) if subtract else None)

    def source(self, frontier: Frontier, slots: Slots) -> Source:
        if self.histograms is None:
            return super().source(frontier, slots)
        widths, first = self.cells.widths, self.bins.first
        return Source(self.codes, widths, histograms=self.histograms, first_bin=first)

    def extent(self, frontier: Frontier, slots: Slots) -> tuple[Ints, Ints]:
        if self.histograms is None:
            return super().extent(frontier, slots)
        widths = self.cells.widths[slots.feature]
        return widths, 2 * widths + 10

    def gap(
        self, frontier: Frontier, features: Ints, before: Ints, after: Ints
    ) -> tuple[Floats, Floats]:
        first = self.bins.first[features]
        return self.bins.high[first + (before & INDEX)], self.bins.low[
            first + (after & INDEX) - (after >> 32)
        ]

    def in_cell_units(self, rules: Rules) -> Rules:
        last_below = np.empty(len(rules.feature))
        _last_bins_below(
            self.bins.high, self.bins.first, rules.feature, rules.threshold, last_below
        )
        return rules._replace(threshold=last_below)

    def branch_tallies(self, frontier: Frontier, nodes: Ints, rules: Rules) -> Floats:
        if self.histograms is None:
            return super().branch_tallies(frontier, nodes, rules)
        first = offsets(rules.branches)
        tallies = np.zeros((first[-1], frontier.terms.width))
        tests = kernel_rules(self.cells, self.in_cell_units(rules))[2:]
        _tally_bins(*tests, self.histograms, self.bins.first, nodes, first, tallies)
        return tallies

    def at_roots(self, frontier: Frontier, threads: Threads) -> Self:
        if not self._worth_keeping(frontier):
            return self
        histograms = self._filled(frontier, frontier.open, 0 * frontier.open - 1, threads)
        return attrs.evolve(self, histograms=histograms)

    def below(
        self, above: Frontier, routing: Routing, frontier: Frontier, threads: Threads
    ) -> Self:
        if self.histograms is None or len(routing.copies) or not self._worth_keeping(frontier):
            return attrs.evolve(self, histograms=None)
        pairs, sizes = np.bincount(frontier.open >> 1).nonzero()[0], frontier.entries.sizes
        smaller = 2 * pairs + (sizes[1::2] < sizes[::2])[pairs]
        histograms = self._filled(frontier, smaller, routing.parents[pairs], threads)
        return attrs.evolve(self, histograms=histograms)

    def _worth_keeping(self, frontier: Frontier) -> bool:
        numbers = (len(frontier.entries.starts) - 1) * int(self.bins.first[-1])
        cells = len(frontier.entries.rows) * len(frontier.features)
        fits = numbers * frontier.terms.width <= _MOST_NUMBERS
        return self.by_row is not None and fits and 0 < numbers <= cells

    def _filled(self, frontier: Frontier, nodes: Ints, parents: Ints, threads: Threads) -> Floats:
        """Histograms with those of `nodes` filled, and of their siblings if `parents` are not -1.

        The number of shares follows from the data alone, so threads can change no sum.
        """
        assert self.by_row is not None
        entries, terms, bins = frontier.entries, frontier.terms, int(self.bins.first[-1])
        bounds, count = offsets(entries.sizes[nodes]), len(entries.starts) - 1
        cells = int(bounds[-1]) * len(frontier.features)
        shares = 1 if cells < 2 * _SHARE else min(2 + cells // (20 * _SHARE) * 2, 16)
        histograms = aligned((count + shares - 1) * bins, terms.width)
        below = histograms.reshape(-1, bins * terms.width)
        above = below if self.histograms is None else self.histograms.reshape(-1, below.shape[1])
        layout = (self.by_row, frontier.features, self.bins.first)
        job = Filling(*layout, nodes, parents, bounds, shares, above, below)
        threads.map(lambda share: fill(job, entries, terms, share, histograms), range(shares))
        if shares > 1:
            complete(job)
        return histograms


def _by_row(bins: Bins) -> Array:
    places = np.empty(
        bins.cells.matrix.shape[::-1], np.uint16 if bins.first[-1] <= 2**16 else np.uint32
    )
    _transpose(bins.cells.matrix, bins.first, places)
    return places


@kernel
def _transpose(codes: Array, first: Ints, places: Array) -> None:
    for start in range(0, len(places), 256):
        for feature in range(len(codes)):
            for row in range(start, min(start + 256, len(places))):
                places[at(row), at(feature)] = first[at(feature)] + codes[at(feature), at(row)]


@kernel
def _tally_bins(
    feature: Ints, threshold: Floats, missing: Ints,
    listed: Ints, codes: Ints, code_branch: Ints, table: Ints,
    histograms: Floats, first_bin: Ints, nodes: Ints, first: Ints, tallies: Floats,
) -> None:  # fmt: skip
    for split in range(len(nodes)):
        bins = histograms[nodes[split] * first_bin[-1] :]
        bins = bins[first_bin[feature[split]] : first_bin[feature[split] + 1]]
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], True)
        for code in range(len(bins)):
            branch = branch_of(code, len(bins) - 1, threshold[split], signed(missing[split]), table)
            for part in range(bins.shape[1] if bins[code, ROWS] and branch >= 0 else 0):
                tallies[first[split] + branch, part] += bins[code, part]
        list_codes(table, codes, code_branch, listed[split], listed[split + 1], False)


@kernel
def _last_bins_below(
    highs: Floats, first: Ints, feature: Ints, threshold: Floats, found: Floats
) -> None:
    for split in range(len(feature)):
        low, high = first[feature[split]], first[feature[split] + 1] - 1
        while low < high:
            middle = (low + high) // 2
            if highs[middle] <= threshold[split]:
                low = middle + 1
            else:
                high = middle
        is_cut = threshold[split] == threshold[split]
        found[split] = low - 1 - first[feature[split]] if is_cut else np.nan
