"""The objective of one boosted tree."""

from collections.abc import Callable

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._parallel.threads import Threads
from treefold.criteria.layout import ROWS
from treefold.growth.entries import NO_NUMBERS, Entries, Terms
from treefold.growth.objectives import Objective, Observation, summaries_from
from treefold.growth.scan.arrays import Ratio
from treefold.growth.splits import Found
from treefold.model.flat import Summaries

GRADIENT, HESSIAN = 2, 3


@attrs.frozen(eq=False)
class Gradients(Objective):
    """Each row's terms are (1, w, w × gradient, w × hessian), whatever node it is in."""

    step: Callable[[Floats], Floats]
    """From (statistic, node) sums to each node's value."""
    l2: float
    terms: Terms
    root: Floats
    """(1, tally)."""

    by_row = True
    mass = HESSIAN

    def of(self, terms: Terms, root: Floats) -> "Gradients":
        """The same objective, for another tree's gradients."""
        return Gradients(self.criterion, self.layout, self.step, self.l2, terms, root)

    @property
    def category_order(self) -> Ratio:
        return Ratio(GRADIENT, HESSIAN, float(self.l2))

    @property
    def prefixes_suffice(self) -> bool:
        return self.criterion.concave and not self.criterion.by_feature

    def observe(self, entries: Entries, above: Found | None, threads: Threads) -> Observation:
        tallies = self.root if above is None else above.sums[:, :8].reshape(-1, 4)
        mixed = tallies[:, ROWS] > 1
        return Observation(self.terms, tallies, mixed, NO_NUMBERS, tallies, NO_NUMBERS)

    def values(self, tallies: Floats, centre: Floats) -> Floats:
        return self.step(np.moveaxis(tallies[..., GRADIENT:, :], -2, 0))

    def worth(self, gains: Floats, weights: Floats) -> Floats:
        return gains

    def summaries(self, plain: Floats, impurity: Floats, values: Floats) -> Summaries:
        moments = np.full((len(plain), 2), np.nan)
        moments[:, 0] = self.step(plain.T[GRADIENT:])
        return summaries_from(plain, moments[:, 0], impurity, moments)
