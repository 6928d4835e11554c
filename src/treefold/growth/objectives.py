"""What a tree is fitted to: the terms that its rows add up, and the summaries of its nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from itertools import pairwise
from typing import Any, ClassVar, NamedTuple, TypeVar

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, name_of, shaped
from treefold._checks.settings import is_number
from treefold._native.kernel import kernel
from treefold._native.vectors import aligned, four, plus, store, zeros
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion, Rows, Statistics, divide
from treefold.criteria.layout import ROWS, WEIGHT, Layout, layout_for
from treefold.criteria.rows import values_by_node
from treefold.criteria.sums import reads_rows
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.errors import DataError, StrategyError
from treefold.growth.entries import NO_LABELS, NO_NUMBERS, Entries, Terms, add_terms
from treefold.growth.scan.arrays import Ratio
from treefold.growth.splits import Found
from treefold.model.costs import cheapest
from treefold.model.flat import Summaries

R = TypeVar("R")
NO_NODES: Bools = np.zeros(0, bool)
_SHARE = 20_000  # entries that are worth another thread's while


class Observation(NamedTuple):
    """All that is known of some nodes before any search."""

    terms: Terms
    tallies: Floats  # (node, tally), as the criterion sees them
    mixed: Bools  # whether its rows differ in target
    impurity: Floats  # empty if the criterion has none
    plain: Floats  # (node, number): rows, weight, and what else its summary is made of
    values: Array  # from a `leaf_value`, or an estimator's details; empty if there are none
    doubtful: Bools = NO_NODES  # not mixed, but searched, and split for a score above 0


@attrs.frozen(eq=False)
class Objective(ABC):
    criterion: Criterion
    layout: Layout

    by_row: ClassVar[bool] = False
    """Whether a row's terms are the same in any node, and so are listed by row, not by entry."""
    mass: ClassVar[int] = WEIGHT
    """What `min_weight` measures."""

    @property
    def statistics(self) -> Statistics | None:
        """What is summed, unless kernels know."""
        return self.criterion.statistics

    @abstractmethod
    def observe(self, entries: Entries, above: Found | None, threads: Threads) -> Observation:
        """Of the children of the splits `above`, or of roots."""

    @abstractmethod
    def summaries(self, plain: Floats, impurity: Floats, values: Floats) -> Summaries: ...

    @abstractmethod
    def values(self, tallies: Floats, centre: Floats) -> Floats:
        """What constraints see of (…, tally, set), real or stand-in. `centre` is from `centres`."""

    def centres(self, plain: Floats) -> Floats:
        """What the terms of each node were measured from."""
        return np.zeros(len(plain))

    def weights(self, summaries: Summaries) -> Floats:
        """Each node's weight as the criterion saw it."""
        return summaries.weight

    def worth(self, gains: Floats, weights: Floats) -> Floats:
        """What splits gain the whole tree."""
        return gains * weights

    @property
    @abstractmethod
    def category_order(self) -> Ratio: ...

    @property
    @abstractmethod
    def prefixes_suffice(self) -> bool:
        """Whether the best subset of categories is a prefix of their order."""

    @property
    def counts_classes(self) -> int:
        """How many classes there are, if the statistics are their weights."""
        return 0

    def category_keys(self, tallies: Floats) -> Floats | None:
        """Where the order is no `Ratio`: the criterion's key for each category, if it has one."""
        statistics = self.statistics
        if statistics is None or statistics.order is None:
            return None
        key = blaming(statistics.order, statistics.order, self.layout.sums(tallies.T).statistics)
        keys = shaped(statistics.order, key, (len(tallies),), "one key for each category")
        if not np.isfinite(keys).all():
            raise StrategyError(
                f"{name_of(statistics.order)} gave {keys[~np.isfinite(keys)][0]} for a "
                "category. Give a finite key: treefold.criteria.divide makes 0/0 equal 0."
            )
        return keys


@attrs.frozen(eq=False)
class OfData(Objective):
    """What a data set's own target asks for."""

    data: Dataset[Value]
    leaf_value: Callable[..., Any] | None

    def rows_of(self, entries: Entries) -> tuple[Ints, Rows]:
        """The nodes that are not empty, and their rows."""
        filled = entries.sizes.nonzero()[0]
        starts = np.append(entries.starts[filled], entries.rows.size)
        return filled, Rows(self.data, entries.rows, entries.weights, starts)

    def summaries_at(self, entries: Entries) -> Summaries:
        seen = self.observe(entries, None, Threads())
        return self.summaries(seen.plain, seen.impurity, seen.values)

    def impurities(self, tallies: Floats) -> Floats:
        """NaN for an empty node."""
        first, filled = self.layout.first, tallies[:, ROWS].nonzero()[0]
        own = tallies if filled.size == tallies.shape[0] else tallies[filled]
        statistics = own[:, first : first + self.layout.count].T.copy()
        statistics.flags.writeable = False
        with np.errstate(all="ignore"):
            if (impurity := self.criterion.impurity(statistics)) is None:
                return NO_NUMBERS
            impurity = impurity + impurity * 0.0  # which makes NaN of an infinity
        if own is tallies:
            return impurity
        found = np.full(len(tallies), np.nan)
        found[filled] = impurity
        return found

    def own_terms(
        self, entries: Entries, *more: Floats, of: tuple[Ints, Rows] | None = None
    ) -> tuple[Terms, Floats]:
        """The terms and tallies of `statistics`, followed by any more. `of` is from `rows_of`."""
        statistics, (filled, rows) = self.statistics, of or self.rows_of(entries)
        assert statistics is not None
        tallies = np.zeros((len(entries.sizes), self.layout.width))
        if not filled.size:  # as in a partition that has none of a level's rows
            return Terms(tallies[:0], NO_LABELS), tallies
        with np.errstate(all="ignore"):
            found = list(map(statistics, rows.by_node() if statistics.per_node else [rows]))
        if len(counts := {self.layout.count, *map(len, found)}) > 1:
            raise StrategyError(
                f"{statistics!r} must always give as many statistics, not {counts}."
            )
        values = np.zeros((len(rows), self.layout.width))
        values[:, ROWS], values[:, WEIGHT] = 1.0, entries.weights
        values[:, 2 : 2 + self.layout.count] = (np.hstack(found) if found[1:] else found[0]).T
        for place, column in enumerate(more, 2 + self.layout.count):
            values[:, place] = column
        terms = Terms(values, NO_LABELS)
        add_terms(terms, np.arange(len(rows)), filled.repeat(entries.sizes[filled]), tallies)
        return terms, tallies


@attrs.frozen(eq=False)
class Target(OfData):
    """`Classes` or `Numbers`, summed by kernels."""

    costs: Floats | None  # (actual, predicted)
    emphasis: Floats | None  # on each class's weight, in growth
    is_constrained: bool

    @property
    def counts_classes(self) -> int:
        return 0 if self.criterion.statistics else len(self.data.classes)

    @property
    def category_order(self) -> Ratio:
        if self.criterion.statistics or len(self.data.classes) > 2:
            return Ratio(-1, -1)
        return Ratio(3, WEIGHT) if self.data.classes else Ratio(2, WEIGHT, squares=3)

    @property
    def prefixes_suffice(self) -> bool:
        criterion = self.criterion
        if criterion.statistics:
            return criterion.concave and criterion.statistics.order is not None
        in_a_plane = len(self.data.classes) == 2 if self.data.classes else criterion.by_mean
        return criterion.concave and in_a_plane and not criterion.by_feature

    def observe(self, entries: Entries, above: Found | None, threads: Threads) -> Observation:
        plainly = self._classes if self.data.classes else self._numbers
        terms, tallies, mixed, plain = plainly(entries, threads)
        values = NO_NUMBERS if self.leaf_value is None else self._custom_values(entries)
        weights = entries.weights
        if self.emphasis is not None:
            emphasis = self.emphasis[self.data.y.take(entries.rows)]
            entries = entries._replace(weights=entries.weights * emphasis)
            terms, tallies, _, _ = self._classes(entries, threads)
        if self.statistics is not None:
            sums = (weights, weights * self.data.y[entries.rows]) if self.is_constrained else ()
            terms, tallies = self.own_terms(entries, *sums)
        seen = Observation(terms, tallies, mixed, self.impurities(tallies), plain, values)
        if self.statistics is None and not self.data.extra:
            return seen
        return seen._replace(doubtful=self._doubtful(entries, terms, mixed))

    def summaries(self, plain: Floats, impurity: Floats, values: Floats) -> Summaries:
        target = plain[:, 2 : 2 + (len(self.data.classes) or 2)].copy()
        if not values.size and self.data.classes:
            values = cheapest(target, self.costs).astype(float)
        return summaries_from(plain, values if values.size else target[:, 0], impurity, target)

    def values(self, tallies: Floats, centre: Floats) -> Floats:
        weight, classes = tallies[..., WEIGHT, :], len(self.data.classes)
        if classes not in (0, 2):
            return weight * np.nan
        if self.criterion.statistics is not None:  # the plain sums follow the criterion's own
            own = 2 + self.layout.count
            return divide(tallies[..., own + 1, :], tallies[..., own, :])
        if not classes:
            return centre + divide(tallies[..., 2, :], weight)
        first, second = (1.0, 1.0) if self.emphasis is None else self.emphasis.tolist()
        second = tallies[..., 3, :] / second
        return divide(second, tallies[..., 2, :] / first + second)

    def centres(self, plain: Floats) -> Floats:
        return super().centres(plain) if self.data.classes else plain[:, 2]

    def weights(self, summaries: Summaries) -> Floats:
        return summaries.weight if self.emphasis is None else summaries.target @ self.emphasis

    def _classes(self, entries: Entries, threads: Threads) -> tuple[Terms, Floats, Bools, Floats]:
        nodes, width = entries.starts.size - 1, layout_for(len(self.data.classes)).width
        terms = Terms(aligned(entries.rows.size, 4), np.empty(entries.rows.size, np.int32))
        tallies, mixed = np.zeros((nodes, width)), np.empty(nodes, bool)
        _shared(
            threads, entries, partial(count_classes, self.data.y, entries, terms, tallies, mixed)
        )
        return terms, tallies, mixed, tallies

    def _numbers(self, entries: Entries, threads: Threads) -> tuple[Terms, Floats, Bools, Floats]:
        nodes, values = entries.starts.size - 1, aligned(entries.rows.size, 4)
        tallies, plain, mixed = np.empty((nodes, 4)), np.empty((nodes, 4)), np.zeros(nodes, bool)
        work = partial(centre, self.data.y, entries, values, tallies, plain, mixed)
        if False in _shared(threads, entries, work):
            raise DataError(
                f"Target {self.data.schema.target!r} reaches {abs(self.data.y).max():g}, so its "
                "weighted squares overflow. Divide it by a constant."
            )
        return Terms(values, NO_LABELS), tallies, mixed, plain

    def _custom_values(self, entries: Entries) -> Floats:
        assert self.leaf_value is not None
        values, classes = np.zeros(len(entries.starts) - 1), self.data.classes
        filled, rows = self.rows_of(entries)
        for node, value in zip(filled, values_by_node(self.leaf_value, rows), strict=True):
            if not (np.isscalar(value) and (value in classes if classes else is_number(value))):
                raise StrategyError(
                    f"{name_of(self.leaf_value)} gave {value!r} for a node of "
                    f"{entries.sizes[node]} rows. A leaf's value must be "
                    f"{f'one of {classes!r}' if classes else 'a finite number'}."
                )
            values[node] = classes.index(value) if classes else value
        return values

    def _doubtful(self, entries: Entries, terms: Terms, mixed: Bools) -> Bools:
        """The nodes whose targets are alike, but whose rows the criterion may tell apart."""
        if not (alike := ~mixed & (entries.sizes > 1)).any():
            return NO_NODES
        if self.statistics is None:
            return alike if self.data.extra and reads_rows(self.criterion) else NO_NODES
        nodes = alike.nonzero()[0]
        sizes = entries.sizes[nodes]
        own = terms.values[spans(entries.starts[nodes], sizes)]
        each, firsts = own[:, 2 : 2 + self.layout.count] / own[:, WEIGHT, None], offsets(sizes)[:-1]
        differs = ~np.isclose(each, each[firsts].repeat(sizes, axis=0), rtol=1e-9, atol=0)
        alike[nodes] = np.logical_or.reduceat(differs.any(axis=1), firsts)
        return alike


def _shared(threads: Threads, entries: Entries, work: Callable[[tuple[int, int]], R]) -> list[R]:
    """`work` on runs of nodes that hold about equally many entries."""
    size, nodes = entries.rows.size, entries.starts.size - 1
    if (parts := min(threads.count, size // _SHARE)) < 2:
        return [work((0, nodes))]
    bounds = entries.starts.searchsorted(np.arange(1, parts) * size // parts).tolist()
    return threads.map(work, list(pairwise([0, *bounds, nodes])))


def summaries_from(plain: Floats, value: Floats, impurity: Floats, target: Floats) -> Summaries:
    rows, weight = plain[:, ROWS].astype(np.int64), plain[:, WEIGHT].copy()
    impurity = impurity if impurity.size else weight * np.nan
    return Summaries(np.ascontiguousarray(value), rows, weight, impurity, target)


@kernel
def count_classes(
    y: Ints, entries: Entries, terms: Terms, tallies: Floats, mixed: Bools, nodes: tuple[int, int]
) -> None:
    (rows, weights, starts), (values, labels) = entries, terms
    two = 1.0 if tallies.shape[1] == 4 else 0.0
    for node in range(nodes[0], nodes[1]):
        start, end, total, differs = starts[node], starts[node + 1], zeros(), False
        for entry in range(start, end):
            label, weight = y[rows[entry]], weights[entry]
            second = weight * label * two
            term = four(1.0, weight, weight * two - second, second)
            store(values, entry, 0, term)
            labels[entry], total = label, plus(total, term)
            differs |= label != labels[start]
        store(tallies, node, 0, total)
        mixed[node] = differs
        for entry in range(start, start if two else end):
            tallies[node, 2 + labels[entry]] += weights[entry]


@kernel
def centre(
    y: Floats,
    entries: Entries,
    values: Floats,
    tallies: Floats,
    plain: Floats,
    mixed: Bools,
    nodes: tuple[int, int],
) -> bool:
    """Terms about each node's own mean, so that a large offset costs the variance no precision.

    `plain` gets rows, weight, mean and spread. Returns whether all the sums are finite.
    """
    (rows, weights, starts), finite = entries, True
    for node in range(nodes[0], nodes[1]):
        start, end = starts[node], starts[node + 1]
        if start == end:
            store(tallies, node, 0, zeros())
            store(plain, node, 0, zeros())
            continue
        pivot, weight, offset, differs, total = y[rows[start]], 0.0, 0.0, False, zeros()
        for entry in range(start, end):
            gap = y[rows[entry]] - pivot
            weight, offset = weight + weights[entry], offset + weights[entry] * gap
            differs |= gap != 0
        offset /= weight
        for entry in range(start, end):
            gap, own = y[rows[entry]] - pivot - offset, weights[entry]
            term = four(1.0, own, own * gap, own * gap * gap)
            store(values, entry, 0, term)
            total = plus(total, term)
        store(tallies, node, 0, total)
        spread = np.sqrt(tallies[node, 3] / weight)
        store(plain, node, 0, four(float(end - start), weight, pivot + offset, spread))
        mixed[node], finite = differs, finite and tallies[node, 3] < np.inf
    return bool(finite)
