"""The objective of one boosted tree, and the criteria that suit it."""

from collections.abc import Callable
from typing import NoReturn

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion
from treefold.criteria.decorators import misdeclared
from treefold.criteria.layout import ROWS
from treefold.criteria.sums import reads_rows
from treefold.errors import StrategyError
from treefold.growth.entries import NO_NUMBERS, Entries, Terms
from treefold.growth.objectives import Objective, Observation, summaries_from
from treefold.growth.scan.arrays import Ratio
from treefold.growth.splits import Found
from treefold.model.flat import Summaries

GRADIENT, HESSIAN = 2, 3


def require_of_gradients(criterion: Criterion) -> None:
    """Refuse a criterion that is not a score of (Σ gradient, Σ hessian), and say why it is not."""
    if reads_rows(criterion):
        refuse_raw_rows(criterion)
    if criterion.statistics:
        fault = (
            "has statistics of its own, but in boosting they are always (Σ gradient, Σ hessian). "
            "Take statistics= away, and put what it reads in a loss, which may ask for `extra`"
        )
    elif criterion.leaf_value:
        fault = (
            "has a leaf_value, but a boosted leaf is a step in the score, which the loss decides. "
            "Take leaf_value= away, and give the loss a best_shift"
        )
    elif criterion.task != "boosting":
        fault = (
            "is not a score of (Σ gradient, Σ hessian). Use NewtonGain, or declare your own with "
            "@split_score(task='boosting')"
        )
    elif criterion.classes:
        fault = "declares classes=, but a boosted tree sees gradients, not classes. Take that away"
    elif contradiction := misdeclared(criterion):
        raise StrategyError(contradiction)
    else:
        return
    raise StrategyError(f"{criterion!r} {fault}.")


def refuse_raw_rows(criterion: Criterion, *_: object) -> NoReturn:
    raise StrategyError(
        f"{criterion!r} reads raw rows, but a boosted tree has only the sums of their gradients "
        "and hessians. Score those with @split_score(task='boosting'), or choose a loss, such as "
        "treefold.losses.absolute."
    )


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
