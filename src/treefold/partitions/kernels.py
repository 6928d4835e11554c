"""What a worker does to a partition's rows: tally them in tables, and send them down splits."""

from typing import Any, NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import inline, kernel, signed
from treefold._native.vectors import add_to, aligned, load, plus, prefetch, store, zeros
from treefold.criteria.layout import ROWS, WEIGHT
from treefold.growth.entries import Entries, Terms
from treefold.growth.splits import HEAVIEST

_AHEAD = 16  # rows by which fetching leads adding
_BLOCK = 8192  # rows that go down a whole tree together, in the cache


class Request(NamedTuple):
    """The tables that the client wants."""

    nodes: Ints  # ascending
    features: Ints  # (node, rank), ascending after any -1; one row if it serves them all
    bins: Ints  # as in `Plan`
    width: int  # of a tally


class Cells(NamedTuple):
    """The bins that have rows. A deep node has few."""

    places: Ints  # in the histograms of the whole level, ascending
    tallies: Floats

    def plus(self, other: "Cells") -> "Cells":
        both = _room(len(self.places) + len(other.places), self.tallies.shape[1])
        return _first(both, add_cells(self, other, both))


class Route(NamedTuple):
    """Splits in two, as in `Found`."""

    splits: Array
    listed: Ints
    bins: Ints


def tallied(codes: Array, entries: Entries, terms: Terms, by_row: bool, request: Request) -> Cells:
    most = (np.diff(request.bins)[request.features] * (request.features >= 0)).sum(axis=1)
    count = np.minimum(entries.sizes[request.nodes] * request.features.shape[1], most).sum()
    table, cells = aligned(request.bins[-1], request.width), _room(count, request.width)
    table[:] = 0.0
    return _first(cells, fill_cells(codes, entries, terms, by_row, request, table, cells))


def descended(codes: Array, entries: Entries, route: Route) -> Entries:
    size = entries.sizes[route.splits["node"]].sum()
    rows, weights = np.empty(size, np.uint32), np.empty(size if entries.weights.size else 0)
    children = Entries(rows, weights, np.zeros(2 * len(route.splits) + 1, np.int64))
    divide(codes, route, entries, children, _sides(route), np.empty(size, np.uint8))
    return children


def add_leaves(codes: Array, route: Route, values: Floats, scores: Floats) -> None:
    """Add to each row's score its leaf's value. `route` has all the splits of a flat tree."""
    rows, spans = np.empty((2, _BLOCK), np.uint32), np.empty((len(values), 3), np.int64)
    walk(codes, route, values, scores, rows, spans, _sides(route), np.empty(_BLOCK, np.uint8))


def _room(count: int, width: int) -> Cells:
    return Cells(np.empty(count, np.int64), np.empty((count, width)))


def _first(cells: Cells, count: int) -> Cells:
    return Cells(cells.places[:count], cells.tallies[:count])


def _sides(route: Route) -> Ints:
    return np.empty(np.diff(route.bins).max(), np.uint8)


@kernel
def fill_cells(
    codes: Array, entries: Entries, terms: Terms, by_row: bool, request: Request, table: Floats,
    cells: Cells,
) -> int:  # fmt: skip
    """Returns how many there are. `table` is zeros, and left so."""
    (values, labels), bins, count = terms, request.bins, signed(0)
    for index in range(len(request.nodes)):
        node, features = (
            request.nodes[index],
            request.features[min(index, len(request.features) - 1)],
        )
        start, end = entries.starts[node], entries.starts[node + 1]
        while len(features) and (features[0] < 0 or start == end):
            features = features[1:]
        if table.shape[1] == values.shape[1] == 4:  # which the compiler then knows
            _add_rows(codes, entries.rows, start, end, values, by_row, 0, features, bins, table)
        else:
            for part in range(0, values.shape[1], 4):
                _add_rows(
                    codes, entries.rows, start, end, values, by_row, part, features, bins, table
                )
            for entry in range(start, end if values.shape[1] < table.shape[1] else start):
                for feature in features:
                    place = bins[feature] + codes[entries.rows[entry], feature]
                    table[place, 2 + labels[entry]] += values[entry, WEIGHT]
        for feature in features:
            for place in range(bins[feature], bins[feature + 1]):
                if table[place, ROWS]:
                    for part in range(0, table.shape[1], 4):
                        store(cells.tallies, count, part, load(table, place, part))
                        store(table, place, part, zeros())
                    cells.places[count], count = node * bins[-1] + place, count + 1
    return count


@inline
def _add_rows(
    codes: Array, rows: Ints, start: int, end: int, terms: Floats, by_row: bool, part: int,
    features: Ints, bins: Ints, table: Floats,
) -> None:  # fmt: skip
    """Neighbouring features are taken four at a time."""
    first, count = features[0] if len(features) else 0, len(features)
    fours = count // 4 * 4 if count and features[-1] - first == count - 1 else 0
    for entry in range(start, end):
        ahead = min(entry + _AHEAD, end - 1)
        prefetch(terms, signed(rows[ahead]) if by_row else ahead, part)
        prefetch(codes, rows[ahead], 0)
        prefetch(codes, rows[ahead], codes.shape[1] - 1)
        own, term = codes[rows[entry]], load(terms, signed(rows[entry]) if by_row else entry, part)
        for feature in range(first, first + fours, 4):
            add_to(table, bins[feature] + own[feature], part, term)
            add_to(table, bins[feature + 1] + own[feature + 1], part, term)
            add_to(table, bins[feature + 2] + own[feature + 2], part, term)
            add_to(table, bins[feature + 3] + own[feature + 3], part, term)
        for index in range(fours, count):
            add_to(table, bins[features[index]] + own[features[index]], part, term)


@kernel
def add_cells(first: Cells, second: Cells, both: Cells) -> int:
    left = right = count = signed(0)
    while left < len(first.places) or right < len(second.places):
        ours = first.places[left] if left < len(first.places) else 2**62
        theirs = second.places[right] if right < len(second.places) else 2**62
        for part in range(0, both.tallies.shape[1], 4):
            own = load(first.tallies, left, part) if ours <= theirs else zeros()
            other = load(second.tallies, right, part) if theirs <= ours else zeros()
            store(both.tallies, count, part, plus(own, other))
        both.places[count] = min(ours, theirs)
        left, right, count = left + (ours <= theirs), right + (theirs <= ours), count + 1
    return count


@inline
def _branches(codes: Array, route: Route, split: Any, rows: Ints, sides: Ints, taken: Ints) -> int:
    """Write each row's branch, and count those that take the first."""
    feature, missing = split["feature"], 0 if split["missing"] == HEAVIEST else split["missing"]
    width, seconds = route.bins[feature + 1] - route.bins[feature] - 1, signed(0)
    for code in range(width + 1 if len(rows) else 0):
        sides[code] = missing if split["code"] < 0 or code == width else code > split["code"]
    for place in range(split["start"], split["start"] + split["listed"]):
        sides[route.listed[place, 0]] = route.listed[place, 1]
    for step in range(len(rows)):
        taken[step] = sides[codes[rows[step], feature]]
        seconds += taken[step]
    return len(rows) - seconds


@inline
def _deal(values: Array, taken: Ints, lower: int, upper: int, into: Array) -> None:
    for step in range(len(values)):
        second = signed(taken[step])
        into[lower + ((upper - lower) & -second)] = values[step]
        lower, upper = lower + 1 - second, upper + second


@kernel
def divide(
    codes: Array, route: Route, parents: Entries, children: Entries, sides: Ints, taken: Ints
) -> None:
    for index in range(len(route.splits)):
        split, lower = route.splits[index], children.starts[2 * index]
        start, end = parents.starts[split["node"]], parents.starts[split["node"] + 1]
        upper = lower + _branches(codes, route, split, parents.rows[start:end], sides, taken)
        children.starts[2 * index + 1], children.starts[2 * index + 2] = upper, lower + end - start
        _deal(parents.rows[start:end], taken, lower, upper, children.rows)
        _deal(parents.weights[start:end], taken, lower, upper, children.weights)


@kernel
def walk(
    codes: Array, route: Route, values: Floats, scores: Floats, rows: Ints, spans: Ints,
    sides: Ints, taken: Ints,
) -> None:  # fmt: skip
    """A node's span is the half of `rows` that holds its own, and their start and end."""
    for first in range(0, len(scores), _BLOCK):
        size, done = min(_BLOCK, len(scores) - first), signed(0)
        spans[0, 0], spans[0, 1], spans[0, 2] = 0, 0, size
        for step in range(size):
            rows[0, step] = first + step
        for node in range(len(values)):
            half, start, end = spans[node, 0], spans[node, 1], spans[node, 2]
            own = rows[half, start:end]
            if done == len(route.splits) or route.splits[done]["node"] != node:
                for row in own:
                    scores[row] += values[node]
                continue
            middle = start + _branches(codes, route, route.splits[done], own, sides, taken)
            _deal(own, taken, start, middle, rows[1 - half])
            lower, upper, done = spans[2 * done + 1], spans[2 * done + 2], done + 1
            lower[0], lower[1], lower[2] = 1 - half, start, middle
            upper[0], upper[1], upper[2] = 1 - half, middle, end
