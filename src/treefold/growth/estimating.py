"""The objective of any `Estimator`, which is asked about a level's nodes at once."""

from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._checks.parts import blaming, decided, name_of, shaped
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion, Rows, Statistics
from treefold.criteria.layout import statistics_of
from treefold.criteria.rows import values_by_node
from treefold.data.estimator import Estimator, risks
from treefold.errors import StrategyError
from treefold.growth.entries import NO_NUMBERS, Entries
from treefold.growth.objectives import Observation, OfData, summaries_from
from treefold.growth.scan.arrays import Ratio
from treefold.growth.splits import Found
from treefold.model.flat import Summaries, packed_details


@attrs.frozen(eq=False)
class Estimating(OfData):
    """A node's plain numbers are its rows, weight, estimates and mean risk."""

    estimator: Estimator[Any]
    is_draft: bool = False  # then its trees are to be refitted, and get no estimates

    @property
    def statistics(self) -> Statistics | None:
        return statistics_of(self.criterion, self.data)

    @property
    def category_order(self) -> Ratio:
        return Ratio(-1, -1)

    @property
    def prefixes_suffice(self) -> bool:
        own = self.criterion.statistics
        return self.criterion.concave and own is not None and own.order is not None

    def observe(self, entries: Entries, above: Found | None, threads: Threads) -> Observation:
        (filled, rows), estimator = self.rows_of(entries), self.estimator
        terms, tallies = self.own_terms(entries, of=(filled, rows))
        with np.errstate(all="ignore"):
            pure = blaming(estimator, estimator.is_pure, rows)
        mixed = np.zeros(len(tallies), bool)
        mixed[filled] = ~decided(estimator, pure, filled.shape, "whether each node is_pure")
        if self.is_draft:
            plain, values = np.column_stack([tallies[:, :2], np.zeros(len(tallies))]), NO_NUMBERS
        else:
            plain, values = self._described(tallies[:, :2], filled, rows)
        return Observation(terms, tallies, mixed, self.impurities(tallies), plain, values)

    def summaries_at(self, entries: Entries) -> Summaries:
        """Without the statistics, unless an impurity is made of them."""
        if type(self.criterion).impurity is not Criterion.impurity:
            return super().summaries_at(entries)
        (filled, rows), sizes = self.rows_of(entries), np.zeros((len(entries.sizes), 2))
        sizes[:, 0], sizes[filled, 1] = entries.sizes, rows.totals(entries.weights)
        plain, values = self._described(sizes, filled, rows)
        return self.summaries(plain, NO_NUMBERS, values)

    def _described(self, sizes: Floats, filled: Ints, rows: Rows) -> tuple[Floats, Array]:
        """The plain numbers and details of nodes of these (node, [rows, weight])."""
        with np.errstate(all="ignore"):
            estimates = self._estimates(rows, len(filled))
            each = risks(self.estimator, rows, estimates.repeat(np.diff(rows.starts), axis=1))
            risk, details = rows.totals(rows.weight * each), self._details(rows, len(filled))
        plain = np.full((len(sizes), len(estimates) + 3), np.nan)
        plain[:, :2], plain[filled, 2:-1] = sizes, estimates.T
        plain[filled, -1] = risk / sizes[filled, 1]
        if details is None:
            return plain, NO_NUMBERS
        values = np.full(len(sizes), b"", object)
        values[filled] = details
        return plain, values

    def summaries(self, plain: Floats, impurity: Floats, values: Array) -> Summaries:
        values = values if values.any() else np.full(len(plain), np.nan)
        return summaries_from(plain, values, impurity, plain[:, 2:].copy())

    def values(self, tallies: Floats, centre: Floats) -> Floats:
        return tallies[..., 0, :] * np.nan

    def _estimates(self, rows: Rows, nodes: int) -> Floats:
        """A `leaf_value` takes the place of the estimator's own."""
        part: object = self.estimator
        found = blaming(part, lambda: np.asarray(self.estimator.estimates(rows)))
        shape = (max(len(found), 1) if found.ndim == 2 else 1, nodes)
        if (own := self.leaf_value) is not None:
            values = values_by_node(part := own, rows)
            found = blaming(own, lambda: np.array(values).reshape(nodes, -1).T)
        estimates = shaped(
            part, found, shape, f"the (number, node) estimates of {self.estimator!r}"
        )
        if np.isinf(estimates).any():
            raise StrategyError(
                f"{name_of(part)} estimated infinity. Give NaN, for the parent's estimate."
            )
        return estimates

    def _details(self, rows: Rows, nodes: int) -> Array | None:
        found = blaming(self.estimator, self.estimator.details, rows)
        details = None if found is None else blaming(self.estimator, packed_details, found)
        if details is not None and len(details) != nodes:
            raise StrategyError(
                f"{self.estimator!r} gave details for {len(details)} nodes, not {nodes}."
            )
        return details
