"""The criterion of gradient boosting."""

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.settings import number
from treefold.criteria.arithmetic import divide
from treefold.criteria.candidates import Candidates
from treefold.criteria.criterion import Criterion

_ROUNDING = 1e-13  # of the parent's merit: no gain this small is real


@attrs.frozen
class NewtonGain(Criterion):
    """The second-order gain over (Σ gradient, Σ hessian), as in XGBoost (Chen and Guestrin, 2016).

    A node's merit is max(|G| − l1, 0)² / (H + l2), and the gain is the children's less the
    parent's.

    >>> NewtonGain(l2=0).merit(np.array([[6.0], [2.0]])).tolist()
    [18.0]
    """

    l2: float = attrs.field(default=1.0, kw_only=True, validator=number(0))
    l1: float = attrs.field(default=0.0, kw_only=True, validator=number(0))
    task = "boosting"
    concave = True

    def step(self, sums: Floats) -> Floats:
        """The best change of score for each (statistic, node): −G / (H + l2), G shrunk by l1."""
        gradient, hessian = sums
        return divide(gradient.clip(-self.l1, self.l1) - gradient, hessian + self.l2)

    def merit(self, sums: Floats) -> Floats:
        """From (…, statistic, candidate) to (…, candidate)."""
        gradient, hessian = sums[..., 0, :], sums[..., 1, :]
        shrunk = np.maximum(abs(gradient) - self.l1, 0.0) if self.l1 else gradient
        return shrunk * shrunk / (hessian + self.l2) if self.l2 else divide(shrunk**2, hessian)

    def score(self, candidates: Candidates) -> Floats:
        before = candidates.of_parent(lambda sums: self.merit(sums) * (1 + _ROUNDING))
        gain: Floats = self.merit(candidates.children).sum(axis=0) - before
        return gain
