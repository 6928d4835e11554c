"""What a tree is fitted to: the terms that its rows add up, and the summaries of its nodes."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple, Protocol

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints, read_only
from treefold._checks.parts import blaming, name_of, shaped
from treefold._checks.settings import is_number
from treefold._native.kernel import at, kernel
from treefold._native.vectors import aligned
from treefold.criteria import Candidates, Criterion, Rows
from treefold.criteria.candidates import Sums
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
from treefold.growth.entries import NO_LABELS, ROWS, WEIGHT, Entries, Plane, Terms
from treefold.growth.tallying import node_tallies
from treefold.model.costs import Costs, cheapest, cost_matrix
from treefold.model.flat import Summaries


class Arrivals(Protocol):
    """The rows that reach some nodes. Each form is worked out only if it is asked for."""

    @property
    def entries(self) -> Entries: ...
    @property
    def tallies(self) -> Floats: ...


class Observation(NamedTuple):
    """All that is known of some nodes before any search."""

    terms: Terms
    tallies: Floats  # (node, tally)
    summaries: Summaries
    mixed: Bools  # whether its rows differ in target


@attrs.frozen(eq=False)
class Objective(ABC):
    criterion: Criterion

    @abstractmethod
    def observe(self, arrivals: Arrivals) -> Observation: ...

    @abstractmethod
    def category_order(self, tallies: Floats, whole: Floats) -> Floats | None:
        """A key for each category's tally, given its node's, whose prefixes are best subsets."""

    @property
    @abstractmethod
    def plane(self) -> Plane | None:
        """The two sums that tell a branch, if there are such."""

    def masses(self, candidates: Candidates) -> Floats:
        """(branch, candidate): what `min_weight` measures."""
        return candidates.weights

    @property
    def first_statistic(self) -> int:
        """Where in a tally the criterion's statistics start."""
        return 2

    def sums(self, tallies: Floats) -> Sums:
        """Read-only views of (…, tally, set)."""
        fixed = read_only(tallies)
        statistics = fixed[..., self.first_statistic :, :]
        return Sums(statistics, fixed[..., WEIGHT, :], fixed[..., ROWS, :])

    def impurities(self, tallies: Floats) -> Floats:
        """NaN for an empty node, or if the criterion has no impurity."""
        found, filled = np.full(len(tallies), np.nan), tallies[:, ROWS] > 0
        with np.errstate(all="ignore"):
            impurity = self.criterion.impurity(self.sums(tallies[filled].T.copy()).statistics)
        if impurity is not None:
            found[filled] = np.where(np.isfinite(impurity), impurity, np.nan)
        return found


@attrs.frozen(eq=False)
class Target(Objective):
    """The data's own target: classes or numbers."""

    data: Dataset[Label]
    costs: Costs | None
    leaf_value: Callable[[Rows], Label] | None

    @property
    def first_statistic(self) -> int:
        """In regression the weight doubles as the first of (Σw, Σwd, Σwd²)."""
        return 2 if self.data.classes or self.criterion.statistics else WEIGHT

    @property
    def plane(self) -> Plane | None:
        planes = {0: Plane(WEIGHT, 2, WEIGHT), 2: Plane(WEIGHT, 3, 2)}
        return None if self.criterion.statistics else planes.get(len(self.data.classes))

    def observe(self, arrivals: Arrivals) -> Observation:
        entries, plainly = arrivals.entries, self._classes if self.data.classes else self._numbers
        terms, tallies, plain, mixed = plainly(entries)
        if self.costs is not None:
            emphasis = self._emphasis[self.data.y.take(entries.rows)]
            entries = entries._replace(weights=entries.weights * emphasis)
            terms = self._class_terms(entries)
        if self.criterion.statistics is not None:
            terms = self._custom_terms(entries)
        if self.costs is not None or self.criterion.statistics is not None:
            tallies = node_tallies(entries, terms)
        value = plain.value if self.leaf_value is None else self._custom_values(arrivals.entries)
        summaries = plain._replace(value=value, impurity=self.impurities(tallies))
        return Observation(terms, tallies, summaries, mixed)

    def category_order(self, tallies: Floats, whole: Floats) -> Floats | None:
        if (statistics := self.criterion.statistics) is not None:
            if statistics.order is None:
                return None
            key = blaming(statistics.order, statistics.order, self.sums(tallies.T).statistics)
            keys = shaped(statistics.order, key, (len(tallies),), "one key for each category")
            if not np.isfinite(keys).all():
                raise StrategyError(
                    f"{name_of(statistics.order)} gave {keys[~np.isfinite(keys)][0]} for a "
                    "category. Give a finite key: treefold.criteria.divide makes 0/0 equal 0."
                )
            return keys
        if len(self.data.classes) > 2:
            return None
        if self.data.classes:
            return tallies[:, -1] / tallies[:, WEIGHT]
        spread = np.sqrt(whole[:, 3] / whole[:, WEIGHT])
        return np.round(tallies[:, 2] / tallies[:, WEIGHT] / spread, 9)

    def _classes(self, entries: Entries) -> Observation:
        terms = self._class_terms(entries)
        tallies = node_tallies(entries, terms)
        weights = tallies[:, 2:].copy()
        value = cheapest(weights, None if self.costs is None else self._costs).astype(np.float64)
        return Observation(
            terms, tallies, summaries_from(tallies, value, weights), (weights > 0).sum(axis=1) > 1
        )

    def _class_terms(self, entries: Entries) -> Terms:
        if len(self.data.classes) != 2:
            labels = self.data.y.take(entries.rows)
            return Terms(entries.weights[:, None], labels, False, 2 + len(self.data.classes))
        values = aligned(len(entries.rows), 4)
        _two_classes(self.data.y, entries.rows, entries.weights, values)
        return Terms(values, NO_LABELS, False, 4)

    def _numbers(self, entries: Entries) -> Observation:
        nodes = len(entries.starts) - 1
        values, tallies = aligned(len(entries.rows), 4), np.zeros((nodes, 4))
        moments, mixed = np.zeros((nodes, 2)), np.zeros(nodes, bool)
        _centre(self.data.y, *entries, values, tallies, moments, mixed)
        if not np.isfinite(tallies).all():
            raise DataError(
                f"Target {self.data.schema.target!r} reaches {abs(self.data.y).max():g}, so its "
                "weighted squares overflow. Divide it by a constant."
            )
        summaries = summaries_from(tallies, moments[:, 0].copy(), moments)
        return Observation(Terms(values, NO_LABELS, False, 4), tallies, summaries, mixed)

    @cached_property
    def _costs(self) -> Floats:
        return cost_matrix(self.costs, self.data.classes)

    @cached_property
    def _emphasis(self) -> Floats:
        """Breiman's altered priors: a class counts by what its mistakes cost. The total is kept."""
        regret = (self._costs - self._costs.min(axis=1, keepdims=True)).sum(axis=1)
        regret = np.maximum(regret, 1e-9 * regret.max() or 1.0)
        scaled: Floats = regret / np.average(regret[self.data.y], weights=self.data.weights)
        return scaled

    def _custom_terms(self, entries: Entries) -> Terms:
        statistics = self.criterion.statistics
        assert statistics is not None
        filled = map(entries.at, entries.sizes.nonzero()[0].tolist())
        parts = filled if statistics.per_node else [(entries.rows, entries.weights)]
        with np.errstate(all="ignore"):
            found = [statistics(Rows(self.data, *part)) for part in parts]
        if len(counts := {len(part) for part in found}) > 1:
            raise StrategyError(
                f"{statistics!r} must always give as many statistics, not {counts}."
            )
        values = np.vstack([np.ones(len(entries.rows)), entries.weights, np.hstack(found)])
        return Terms(values.T.copy(), NO_LABELS, False, len(values))

    def _custom_values(self, entries: Entries) -> Floats:
        values = np.zeros(len(entries.starts) - 1)
        for node in entries.sizes.nonzero()[0].tolist():
            values[node] = self._custom_value(Rows(self.data, *entries.at(node)))
        return values

    def _custom_value(self, rows: Rows) -> float:
        assert self.leaf_value is not None
        value, classes = blaming(self.leaf_value, self.leaf_value, rows), self.data.classes
        if bool(np.isscalar(value)) and (value in classes if classes else is_number(value)):
            return classes.index(value) if classes else float(value)
        expected = f"one of {classes!r}" if classes else "a finite number"
        raise StrategyError(
            f"{name_of(self.leaf_value)} gave {value!r} for a node of {len(rows)} rows. "
            f"A leaf's value must be {expected}."
        )


def summaries_from(tallies: Floats, value: Floats, target: Floats) -> Summaries:
    """Summaries with no impurity yet."""
    rows, weight = tallies[:, ROWS].astype(np.int64), tallies[:, WEIGHT].copy()
    return Summaries(value, rows, weight, weight * np.nan, target)


@kernel
def _two_classes(y: Ints, rows: Ints, weights: Floats, values: Floats) -> None:
    for entry in range(len(rows)):
        own = at(entry)
        second = weights[own] * y[rows[own]]
        values[own, 0], values[own, 1] = 1.0, weights[own]
        values[own, 2], values[own, 3] = weights[own] - second, second


@kernel
def _centre(
    y: Floats, rows: Ints, weights: Floats, starts: Ints,
    values: Floats, tallies: Floats, moments: Floats, mixed: Bools,
) -> None:  # fmt: skip
    """Terms about each node's own mean, so that a large offset costs the variance no precision."""
    for node in range(len(tallies)):
        if starts[node] == starts[node + 1]:
            continue
        pivot, weight, offset, differs = y[rows[starts[node]]], 0.0, 0.0, False
        for entry in range(starts[node], starts[node + 1]):
            gap = y[rows[at(entry)]] - pivot
            weight += weights[at(entry)]
            offset += weights[at(entry)] * gap
            differs |= gap != 0
        offset /= weight
        total = squares = 0.0
        for entry in range(starts[node], starts[node + 1]):
            gap, own = y[rows[at(entry)]] - pivot - offset, at(entry)
            values[own, 0], values[own, 1] = 1.0, weights[own]
            values[own, 2], values[own, 3] = weights[own] * gap, weights[own] * gap * gap
            total += values[own, 2]
            squares += values[own, 3]
        tallies[node, 0], tallies[node, 1] = starts[node + 1] - starts[node], weight
        tallies[node, 2], tallies[node, 3] = total, squares
        moments[node, 0], moments[node, 1] = pivot + offset, np.sqrt(squares / weight)
        mixed[node] = differs
