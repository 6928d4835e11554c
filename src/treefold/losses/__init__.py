"""What gradient boosting minimises: the built-in losses, and the way to write your own.

A loss sees each row's target `y` and its `score`, which the link turns into a prediction:

| Link | `y` | Prediction |
| --- | --- | --- |
| "identity" | (row,) numbers | the score |
| "log" | (row,) numbers, none negative | exp(score) |
| "logit" | (row,) 1 for the second class, else 0 | the second class's probability |
| "softmax" | (class, row) 1 for the row's own class, else 0 | probabilities, one score a class |

A loss with several `outputs` sees (output, row) scores, each with its own link.
"""

import math
from collections.abc import Callable

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_number, must_be, proper_share
from treefold.criteria import xlog2
from treefold.criteria.regression import weighted_quantile
from treefold.losses.outputs import normal, one_output
from treefold.losses.protocol import BestShift, Loss, loss
from treefold.losses.protocol import Derivatives as Derivatives
from treefold.losses.protocol import _FromFunction as _FromFunction  # as 1.0.0's pickles name it
from treefold.model.ensembles import Link

__all__ = [
    "Loss",
    "Quantile",
    "Tweedie",
    "absolute",
    "gamma",
    "logistic",
    "loss",
    "normal",
    "one_output",
    "poisson",
    "softmax",
    "squared",
]


def _squared_error(y: Floats, score: Floats) -> Floats:
    return (score - y) ** 2


@loss(value=_squared_error, rowwise=True)
def squared(y: Floats, score: Floats) -> Derivatives:
    """Squared error: the model predicts the mean. The derivatives are those of its half.

    >>> squared.derivatives(np.array([1.0]), np.array([3.0]))
    (array([2.]), 1.0)
    """
    return score - y, 1.0


def _absolute_error(y: Floats, score: Floats) -> Floats:
    return abs(score - y)


def _median_residual(y: Floats, score: Floats, weights: Floats) -> float:
    return weighted_quantile(y - score, weights, 0.5)


@loss(value=_absolute_error, best_shift=_median_residual, rowwise=True)
def absolute(y: Floats, score: Floats) -> Derivatives:
    """Absolute error: the model predicts the median. A leaf is its rows' median residual.

    >>> absolute.derivatives(np.array([1.0]), np.array([3.0]))
    (array([1.]), 1.0)
    """
    return np.sign(score - y), 1.0


@attrs.frozen
class Quantile(Loss):
    """The pinball loss: the model predicts the value with `level` of the targets below it.

    >>> Quantile(0.75).value(np.array([0.0, 8.0]), np.array([4.0, 4.0]))
    array([1., 3.])
    """

    level: float = attrs.field(validator=proper_share)
    rowwise = True

    def derivatives(self, y: Floats, score: Floats, /) -> Derivatives:
        return (score > y) * (1 - self.level) - (score < y) * self.level, 1.0

    @property
    def value(self) -> Callable[[Floats, Floats], Floats]:
        return lambda y, score: (score - y) * self.derivatives(y, score)[0]

    @property
    def best_shift(self) -> BestShift:
        return lambda y, score, weights: weighted_quantile(y - score, weights, self.level)


def _poisson_deviance(y: Floats, score: Floats) -> Floats:
    return 2 * (xlog2(y) * math.log(2) - y * score - y + np.exp(score))


@loss(link="log", value=_poisson_deviance, max_step=3.0, rowwise=True)
def poisson(y: Floats, score: Floats) -> Derivatives:
    """Poisson deviance, for counts. Steps are capped, as Newton's overshoots from a low mean.

    >>> poisson.derivatives(np.array([3.0]), np.array([0.0]))
    (array([-2.]), array([1.]))
    """
    mean = np.exp(score)
    return mean - y, mean


def _gamma_deviance(y: Floats, score: Floats) -> Floats:
    return 2 * (score - np.log(y) + y * np.exp(-score) - 1)


@loss(link="log", value=_gamma_deviance, max_step=3.0, rowwise=True, support=(0, math.inf))
def gamma(y: Floats, score: Floats) -> Derivatives:
    """Gamma deviance, for amounts above 0 whose spread grows in proportion to their mean.

    >>> gamma.derivatives(np.array([3.0]), np.array([0.0]))
    (array([-2.]), array([3.]))
    """
    ratio = y * np.exp(-score)
    return 1 - ratio, ratio


@attrs.frozen
class Tweedie(Loss):
    """Tweedie deviance, for amounts that are often exactly 0, such as a year's claims.

    The variance is the mean to the `power`, which lies between `poisson`'s 1 and `gamma`'s 2.

    >>> Tweedie(1.5).value(np.array([0.0, 1.0]), np.array([0.0, 0.0]))
    array([4., 0.])
    """

    power: float = attrs.field(
        default=1.5,
        validator=must_be(
            "between 1 and 2 (for those, use poisson and gamma)",
            lambda power: is_number(power) and 1 < power < 2,
        ),
    )
    link = "log"
    max_step = 3.0
    rowwise = True

    def derivatives(self, y: Floats, score: Floats, /) -> Derivatives:
        seen, expected = self._terms(y, score)
        return expected - seen, (2 - self.power) * expected + (self.power - 1) * seen

    @property
    def value(self) -> Callable[[Floats, Floats], Floats]:
        return self._deviance

    def _deviance(self, y: Floats, score: Floats) -> Floats:
        seen, expected = self._terms(y, score)
        below, above = self.power - 1, 2 - self.power
        deviance: Floats = 2 * (seen / below + expected / above - y**above / (below * above))
        return deviance

    def _terms(self, y: Floats, score: Floats) -> tuple[Floats, Floats]:
        return y * np.exp((1 - self.power) * score), np.exp((2 - self.power) * score)


def _binary_log_loss(y: Floats, score: Floats) -> Floats:
    against = score * (1 - 2 * y)
    return np.maximum(against, 0.0) + np.log1p(np.exp(-abs(against)))


@loss(link="logit", value=_binary_log_loss, rowwise=True)
def logistic(y: Floats, score: Floats) -> Derivatives:
    """Log loss for two classes.

    >>> logistic.derivatives(np.array([1.0]), np.array([0.0]))
    (array([-0.5]), array([0.25]))
    """
    chance = 1 / (1 + np.exp(-score))
    return chance - y, chance * (1 - chance)


def _log_loss(y: Floats, score: Floats) -> Floats:
    behind = score - score.max(axis=0)
    losses: Floats = np.log(np.exp(behind).sum(axis=0)) - (y * behind).sum(axis=0)
    return losses


@loss(link="softmax", value=_log_loss, rowwise=True)
def softmax(y: Floats, score: Floats) -> Derivatives:
    """Log loss for any number of classes, with XGBoost's bound 2p(1 − p) as the hessian.

    >>> softmax.derivatives(np.array([[1.0], [0.0]]), np.zeros((2, 1)))[0].tolist()
    [[-0.5], [0.5]]
    """
    odds = np.exp(score - score.max(axis=0))
    chance = odds / odds.sum(axis=0)
    return chance - y, 2 * chance * (1 - chance)


def usual_loss(link: Link) -> Loss:
    """The built-in loss that the link is made for."""
    return {"identity": squared, "log": poisson, "logit": logistic, "softmax": softmax}[link]
