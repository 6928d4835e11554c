"""Kernels that fill a level's histograms, in shares that threads can take."""

from typing import NamedTuple

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold._native.vectors import add_four, prefetch
from treefold.growth.entries import Entries, Terms
from treefold.growth.tallying import add_term

_BLOCK = 32  # features whose histograms stay in cache together
_AHEAD = 12  # entries by which fetching leads adding


class Filling(NamedTuple):
    """The histograms to fill. Their nodes' entries, end to end, are cut into equal shares.

    A share that starts inside a node fills a spare histogram, kept after those of the nodes.
    """

    places: Array  # (row, feature) bins, counted from the first feature's first
    features: Ints
    first_bin: Ints
    nodes: Ints
    parents: Ints  # of each, among those `above`; -1 if it has no sibling to work out
    bounds: Ints  # where each one's entries start, then their number
    shares: int
    above: Floats  # (node, number): the level before's histograms
    below: Floats  # and this one's


@kernel
def fill(job: Filling, entries: Entries, terms: Terms, share: int, by_bin: Floats) -> None:
    """`by_bin` is `job.below` as (bin, tally)."""
    low, high = _start(job, share), _start(job, share + 1)
    for index in range(len(job.nodes)):
        node, first, last = job.nodes[index], job.bounds[index], job.bounds[index + 1]
        if last <= low or first >= high:
            continue
        own = node if first >= low else len(job.below) - share
        start = entries.starts[node] + max(low - first, 0)
        end = entries.starts[node] + min(last, high) - first
        job.below[own] = 0.0
        for block in range(0, len(job.features), _BLOCK):
            features, histogram = (
                job.features[block : block + _BLOCK],
                by_bin[own * job.first_bin[-1] :],
            )
            _add_rows(job, features, entries.rows, start, end, terms, histogram)
        if low <= first and last <= high:
            _subtract(job, index)


@kernel
def complete(job: Filling) -> None:
    """Add up the nodes that were cut."""
    for index in range(len(job.nodes)):
        own, cut = job.below[job.nodes[index]], False
        for share in range(1, job.shares):
            if job.bounds[index] < _start(job, share) < job.bounds[index + 1]:
                spare, cut = job.below[len(job.below) - share], True
                for number in range(len(own)):
                    own[at(number)] += spare[at(number)]
        if cut:
            _subtract(job, index)


@inline
def _start(job: Filling, share: int) -> int:
    return signed(job.bounds[-1] * share // job.shares)


@inline
def _subtract(job: Filling, index: int) -> None:
    if job.parents[index] >= 0:
        parent, node = job.above[job.parents[index]], job.nodes[index]
        own, sibling = job.below[node], job.below[node ^ 1]
        for number in range(len(own)):
            sibling[at(number)] = parent[at(number)] - own[at(number)]


@inline
def _add_rows(
    job: Filling, features: Ints, rows: Ints, start: int, end: int, terms: Terms, histogram: Floats
) -> None:
    places, values = job.places, terms.values
    neighbours = features[-1] - features[0] < len(features) and values.shape[1] == 4
    for entry in range(start, end):
        row, ahead = rows[at(entry)], rows[at(min(entry + _AHEAD, end - 1))]
        term = signed(row) if terms.by_row else entry
        prefetch(places, ahead)
        prefetch(values, signed(ahead) if terms.by_row else entry)
        if neighbours:
            for feature in range(features[0], features[0] + len(features)):
                add_four(histogram, places[row, at(feature)], values, term)
        else:
            for feature in features:
                add_term(histogram, signed(places[row, at(feature)]), values, terms.labels, term)
