"""Histogram search: cuts fall only between bins.

While nodes are large and every feature is searched, each node keeps a histogram of all features,
and the larger child's is its parent's less its sibling's. Otherwise each slot is tallied afresh,
at a cost that follows its rows and not the number of bins.
"""

from typing import Self

import attrs
import numpy as np

from treefold._arrays import Array, Floats, Ints, offsets, spans
from treefold._kernel import at, inline, kernel, signed
from treefold._threads import Threads
from treefold._vectors import add_four
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.growth.batches import batches
from treefold.growth.binning import Bins, binned
from treefold.growth.entries import ROWS, Groups, Slots
from treefold.growth.routing import Routing, branch_of, kernel_rules, list_codes
from treefold.growth.search import Frontier, Search, Shortcut
from treefold.growth.tallying import add_term
from treefold.model.flat import Rules

_MOST_NUMBERS = 2**24  # in one level's histograms
_PIECE = 25_000  # entries worth another thread's while
_TILE = 2048  # entries whose bins and terms stay in cache while each feature takes its turn


@attrs.frozen(eq=False)
class HistogramSearch(Search):
    """A group for each bin that holds a row, with the bin's number as its key."""

    bins: Bins
    by_row: Array | None  # (row, feature) bins, if histograms may be kept and subtracted
    histograms: Floats | None = None  # (node, bin, tally)

    @classmethod
    def of(cls, data: Dataset[Label], most: int, threads: Threads, *, subtract: bool) -> Self:
        bins = binned(data, most, threads)
        return cls(bins.cells, bins, bins.cells.matrix.T.copy() if subtract else None)

    def numeric_groups(self, frontier: Frontier, slots: Slots, skip: Shortcut | None) -> Groups:
        return self.category_groups(frontier, slots)

    def category_groups(self, frontier: Frontier, slots: Slots) -> Groups:
        if self.histograms is None:
            return super().category_groups(frontier, slots)
        room = int(self.cells.widths[slots.feature].sum())
        groups = Groups.room_for(slots, room + 1, frontier.terms.width)
        _occupied(self.histograms, self.bins.first, *slots, *groups[1:])
        return groups

    def effort(self, frontier: Frontier, slots: Slots) -> Ints:
        widths = self.cells.widths[slots.feature]
        if self.histograms is not None:
            return 3 * widths
        sizes = super().effort(frontier, slots)
        return 2 * np.minimum(sizes, widths) + sizes // 4

    def gap(
        self, frontier: Frontier, slots: Slots, before: Floats, after: Floats
    ) -> tuple[Floats, Floats]:
        first = self.bins.first[slots.feature]
        return self.bins.high[first + before.astype(int)], self.bins.low[first + after.astype(int)]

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
        return attrs.evolve(self, histograms=self._filled(frontier, frontier.open, threads))

    def below(
        self, above: Frontier, routing: Routing, frontier: Frontier, threads: Threads
    ) -> Self:
        if self.histograms is None or len(routing.copies) or not self._worth_keeping(frontier):
            return attrs.evolve(self, histograms=None)
        pairs = np.unique(frontier.open // 2)
        sizes = frontier.entries.sizes
        smaller = 2 * pairs + (sizes[2 * pairs + 1] < sizes[2 * pairs])
        histograms = self._filled(frontier, smaller, threads)
        for node, parent in zip(smaller.tolist(), routing.parents[pairs].tolist(), strict=True):
            np.subtract(self.histograms[parent], histograms[node], out=histograms[node ^ 1])
        return attrs.evolve(self, histograms=histograms)

    def _worth_keeping(self, frontier: Frontier) -> bool:
        numbers = (len(frontier.entries.starts) - 1) * int(self.bins.first[-1])
        cells = len(frontier.entries.rows) * len(frontier.features)
        fits = numbers * frontier.terms.width <= _MOST_NUMBERS
        return self.by_row is not None and fits and numbers <= cells

    def _filled(self, frontier: Frontier, nodes: Ints, threads: Threads) -> Floats:
        """Histograms with those of `nodes` filled. A large node is summed in fixed pieces."""
        entries, terms = frontier.entries, frontier.terms
        histograms = np.empty((len(entries.starts) - 1, self.bins.first[-1], terms.width))
        sizes = entries.sizes[nodes]
        limit = max(_PIECE, int(sizes.sum()) // 8)
        counts = np.maximum(sizes // limit, 1)
        node, piece = nodes.repeat(counts), spans(0 * counts, counts)
        size, count = sizes.repeat(counts), counts.repeat(counts)
        starts, ends = (entries.starts[node] + size * (piece + side) // count for side in (0, 1))
        targets = [
            np.empty_like(histograms[0]) if later else histograms[n]
            for n, later in zip(node.tolist(), piece.tolist(), strict=True)
        ]
        layout = (self.by_row, frontier.features, self.bins.first, entries.rows, *terms[:3])

        def fill(part: slice) -> None:
            for index in range(part.start, part.stop):
                _fill(*layout, starts[index], ends[index], targets[index])

        threads.map(fill, batches(ends - starts, limit))
        for index in piece.nonzero()[0].tolist():
            histograms[node[index]] += targets[index]
        return histograms


@kernel
def _fill(
    codes: Array, features: Ints, first: Ints, rows: Ints, values: Floats, labels: Ints,
    by_row: bool, start: int, end: int, histogram: Floats,
) -> None:  # fmt: skip
    histogram[:] = 0.0
    fours = len(features) // 4 * 4 if values.shape[1] == 4 else 0
    for tile in range(start, end, _TILE):
        tile_end = min(tile + _TILE, end)
        for index in range(0, fours, 4):
            a, b, c, d = (
                features[index],
                features[index + 1],
                features[index + 2],
                features[index + 3],
            )
            at_a, at_b, at_c, at_d = first[a], first[b], first[c], first[d]
            for entry in range(tile, tile_end):
                row = rows[at(entry)]
                term = signed(row) if by_row else entry
                add_four(histogram, at_a + codes[row, at(a)], values, term)
                add_four(histogram, at_b + codes[row, at(b)], values, term)
                add_four(histogram, at_c + codes[row, at(c)], values, term)
                add_four(histogram, at_d + codes[row, at(d)], values, term)
        for feature in features[fours:]:
            for entry in range(tile, tile_end):
                row = rows[at(entry)]
                term = signed(row) if by_row else entry
                _add(histogram, first[feature] + codes[row, at(feature)], values, labels, term)


@inline
def _add(histogram: Floats, target: int, values: Floats, labels: Ints, term: int) -> None:
    if values.shape[1] == 4:
        add_four(histogram, target, values, term)
    else:
        add_term(histogram, target, values, labels, term)


@kernel
def _occupied(
    histograms: Floats, first_bin: Ints, nodes: Ints, features: Ints,
    first: Ints, count: Ints, tallies: Floats, keys: Floats, known: Floats, missing: Floats,
) -> None:  # fmt: skip
    """Row counts subtract exactly, so they tell an empty bin from rounding left in its sums."""
    group = 0
    for slot in range(len(nodes)):
        bins = histograms[nodes[slot], first_bin[features[slot]] : first_bin[features[slot] + 1]]
        first[slot] = group
        for code in range(len(bins) - 1):
            if bins[at(code), ROWS]:
                keys[at(group)] = code
                for part in range(bins.shape[1]):
                    tallies[at(group), at(part)] = bins[at(code), at(part)]
                    known[at(slot), at(part)] += bins[at(code), at(part)]
                group += 1
        count[slot] = group - first[slot]
        for part in range(bins.shape[1] if bins[-1, ROWS] else 0):
            missing[slot, part] = bins[-1, part]


@kernel
def _tally_bins(
    feature: Ints, threshold: Floats, missing: Ints,
    listed: Ints, codes: Ints, code_branch: Ints, table: Ints,
    histograms: Floats, first_bin: Ints, nodes: Ints, first: Ints, tallies: Floats,
) -> None:  # fmt: skip
    for split in range(len(nodes)):
        bins = histograms[nodes[split], first_bin[feature[split]] : first_bin[feature[split] + 1]]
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
