"""The built-in criteria for classes. Each is written as a user would write it."""

from collections.abc import Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats
from treefold._checks.settings import must_be, positive
from treefold.criteria.arithmetic import divide, xlog2
from treefold.criteria.criterion import TOLERANCE, Criterion, Impurity, SplitScore
from treefold.criteria.decorators import impurity, split_score
from treefold.criteria.sums import Composite
from treefold.data.advice import option
from treefold.errors import StrategyError


@impurity(task="classification", concave=True, running_sum="logs")
def entropy(counts: Array) -> object:
    """Shannon entropy in bits, −Σ p log₂ p. Its gain is ID3's information gain (Quinlan, 1986).

    >>> round(entropy([9, 8]), 3)
    0.998
    """
    return 0.0 - xlog2(counts / counts.sum(axis=0)).sum(axis=0)


@impurity(task="classification", concave=True, running_sum="squares")
def gini(counts: Array) -> object:
    """The Gini index, 1 − Σ p² (Breiman et al., 1984).

    >>> gini([5, 5])
    0.5
    """
    shares = counts / counts.sum(axis=0)
    return 1.0 - (shares * shares).sum(axis=0)


@impurity(task="classification", concave=True)
def misclassification(counts: Array) -> object:
    """The share of weight outside the largest class, 1 − max p.

    >>> misclassification([3, 1])
    0.25
    """
    return 1.0 - counts.max(axis=0) / counts.sum(axis=0)


@attrs.frozen
class Tsallis(Impurity):
    """Tsallis entropy, (1 − Σ pᑫ) / (q − 1): Gini at q = 2, Shannon's in nats at q = 1.

    >>> Tsallis(2)([5, 5])
    0.5
    """

    q: float = attrs.field(validator=positive)
    task = "classification"
    concave = True

    def formula(self, counts: Floats, /) -> Floats:
        if self.q == 1:
            return entropy.formula(counts) * float(np.log(2))
        power: Floats = ((counts / counts.sum(axis=0)) ** self.q).sum(axis=0)
        return (1.0 - power) / (self.q - 1)


@attrs.frozen
class GainRatio(SplitScore, Composite):
    """An impurity's gain over the entropy of the branch sizes, missing values being one branch.

    `gain_ratio` is `GainRatio(entropy)` (Quinlan, 1993).

    >>> round(gain_ratio([[2, 3], [4, 0], [3, 2]]), 3)
    0.156
    """

    of: Impurity = attrs.field(validator=must_be("an impurity", lambda c: isinstance(c, Impurity)))

    @property
    def parts(self) -> Sequence[Criterion]:
        return [self.of]

    def formula(
        self, children: Floats, *, parent: Floats, weights: Floats, missing_weight: Floats
    ) -> Floats:
        before = weights.sum(axis=0) * self.of.impurity(parent)
        drop = before - self.of.total(children, weights)
        sizes = np.vstack([weights, missing_weight])
        gain = np.where(abs(drop) <= TOLERANCE * abs(before), 0.0, drop) / sizes.sum(axis=0)
        return divide(gain, entropy.formula(sizes))


gain_ratio = GainRatio(entropy)


def _beyond_rounding(shares: Floats) -> Floats:
    """With no impurity to scale the tolerance, noise would choose among splits that score 0."""
    return np.where(abs(shares) > TOLERANCE, shares, 0.0)


@split_score(task="classification", concave=True)
def twoing(children: Array, *, weights: Array) -> object:
    """The twoing rule for binary splits, p_L p_R / 4 × (Σ |p(k|L) − p(k|R)|)² (Breiman et al.).

    >>> twoing([[4, 0], [0, 4]])
    0.25
    """
    if len(children) != 2:
        way = option("categories", "subsets")
        raise StrategyError(f"twoing scores two branches. Use {way} or 'one_hot'.")
    left, right = children / weights[:, None]
    apart = _beyond_rounding(abs(left - right).sum(axis=0))
    return (weights / weights.sum(axis=0)).prod(axis=0) / 4 * apart**2


@split_score(classes=2, concave=True)
def hellinger(children: Array) -> object:
    """The Hellinger distance between where the two classes go (Cieslak and Chawla, 2008).

    It ignores how rare either class is.

    >>> hellinger([[1, 10], [1, 10]])
    0.0
    """
    root = np.sqrt(divide(children, children.sum(axis=0)))
    apart = _beyond_rounding(np.sqrt(((root[:, 0] - root[:, 1]) ** 2).sum(axis=0)))
    return apart * children.any(axis=0).all(axis=0)


@split_score(task="classification", concave=True)
def chi_square(children: Array, *, parent: Array, weights: Array) -> object:
    """Pearson's statistic for the table of branch by class, Σ (O − E)² / E.

    >>> chi_square([[4, 0], [0, 4]])
    8.0
    """
    expected = weights[:, None] * parent / weights.sum(axis=0)
    return (expected * _beyond_rounding(divide(children - expected, expected)) ** 2).sum(
        axis=(0, 1)
    )
