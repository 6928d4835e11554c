"""The objective of one boosted tree."""

from collections.abc import Callable

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.criteria import Candidates, divide
from treefold.growth.entries import ROWS, Plane, Terms
from treefold.growth.objectives import Arrivals, Objective, Observation, summaries_from

GRADIENT, HESSIAN = 2, 3


@attrs.frozen(eq=False)
class Gradients(Objective):
    """Each row's terms are (1, w, w × gradient, w × hessian), whatever node it is in."""

    terms: Terms
    step: Callable[[Floats], Floats]
    """From (statistic, node) sums to each node's value."""
    l2: float

    @property
    def plane(self) -> Plane:
        return Plane(HESSIAN, GRADIENT, HESSIAN, float(self.l2))

    def masses(self, candidates: Candidates) -> Floats:
        return candidates.children[:, 1]

    def observe(self, arrivals: Arrivals) -> Observation:
        tallies = arrivals.tallies
        value = self.step(tallies.T[GRADIENT:])
        moments = np.empty((len(value), 2))
        moments[:, 0], moments[:, 1] = value, np.nan
        summaries = summaries_from(tallies, value, moments)
        return Observation(self.terms, tallies, summaries, tallies[:, ROWS] > 1)

    def category_order(self, tallies: Floats, whole: Floats) -> Floats | None:
        return divide(tallies[:, GRADIENT], tallies[:, HESSIAN] + self.l2)
