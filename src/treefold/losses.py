"""What gradient boosting minimises: the built-in losses, and the way to write your own.

A loss sees each row's target `y` and its `score`, which the link turns into a prediction:

| Link | `y` | Prediction |
| --- | --- | --- |
| "identity" | (row,) numbers | the score |
| "log" | (row,) numbers, none negative | exp(score) |
| "logit" | (row,) 1 for the second class, else 0 | the second class's probability |
| "softmax" | (class, row) 1 for the row's own class, else 0 | probabilities, one score a class |
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, TypeAlias, TypedDict, Unpack, assert_never, get_args, overload

import attrs
import numpy as np
from attrs.validators import optional

from treefold._basics.arrays import Floats
from treefold._checks.parts import Decorated
from treefold._checks.settings import is_number, must_be, one_of, proper_share
from treefold.criteria import xlog2
from treefold.criteria.regression import weighted_quantile
from treefold.model.ensembles import Link

__all__ = [
    "Loss",
    "Quantile",
    "Tweedie",
    "absolute",
    "gamma",
    "logistic",
    "loss",
    "poisson",
    "softmax",
    "squared",
]

Derivatives: TypeAlias = tuple[Floats, Floats | float]
BestShift: TypeAlias = Callable[[Floats, Floats, Floats], float]

_LEAST_MEAN = 1e-15  # keeps the first score finite where a class or a count is absent
_HALVINGS = 45  # of the range of the offsets, in the search for a logistic intercept


class Loss(ABC):
    """`@loss` makes one from a function. One with settings is a frozen subclass.

    >>> @attrs.frozen
    ... class Huber(Loss):
    ...     width: float
    ...     def derivatives(self, y, score):
    ...         return (score - y).clip(-self.width, self.width), 1.0
    >>> from treefold import gradient_boosting
    >>> gradient_boosting(loss=Huber(2.0))
    Boosting(loss=Huber(width=2.0))
    """

    @abstractmethod
    def derivatives(self, y: Floats, score: Floats, /) -> Derivatives:
        """Each row's gradient and hessian in its score, unweighted. No hessian is negative."""

    @property
    def value(self) -> Callable[[Floats, Floats], Floats] | None:
        """From `y` and `score` to each row's loss. If None, the link's usual loss is shown."""
        return None

    @property
    def link(self) -> Link:
        """How a score becomes a prediction."""
        return "identity"

    @property
    def rowwise(self) -> bool:
        """Whether rows are treated one by one, so that threads may share them out."""
        return False

    @property
    def max_step(self) -> float:
        """The most that one tree changes a score, before the learning rate."""
        return math.inf

    @property
    def best_shift(self) -> BestShift | None:
        """From `y`, `score` and weights to the best constant to add to those scores.

        If there is such a function, it gives the intercept and the leaves, in place of the mean
        target and Newton's step.
        """
        return None


class Declared(TypedDict, total=False):
    """What `@loss` may declare about its function: see the properties of `Loss`."""

    link: Link
    value: Callable[[Floats, Floats], Floats]
    rowwise: bool
    max_step: float
    best_shift: BestShift


_is_function = optional(must_be("a function", callable))


@attrs.frozen(repr=False, getstate_setstate=False)
class _FromFunction(Decorated, Loss):
    function: Callable[[Floats, Floats], Derivatives]
    link: Link = attrs.field(default="identity", validator=one_of(*get_args(Link)))
    value: Callable[[Floats, Floats], Floats] | None = attrs.field(
        default=None, validator=_is_function
    )
    rowwise: bool = False
    max_step: float = attrs.field(default=math.inf, validator=must_be("above 0", lambda s: s > 0))
    best_shift: BestShift | None = attrs.field(default=None, validator=_is_function)

    def derivatives(self, y: Floats, score: Floats, /) -> Derivatives:
        return self.function(y, score)


@overload
def loss(
    function: Callable[[Floats, Floats], Derivatives], /, **declared: Unpack[Declared]
) -> Loss: ...
@overload
def loss(
    **declared: Unpack[Declared],
) -> Callable[[Callable[[Floats, Floats], Derivatives]], Loss]: ...
def loss(function: Callable[..., Derivatives] | None = None, /, **declared: Any) -> object:
    """Make a loss of a function from `y` and `score` to a gradient and a hessian.

    The keywords are `link`, `value`, `rowwise`, `max_step` and `best_shift`.

    >>> @loss
    ... def log_cosh(y, score):
    ...     return np.tanh(score - y), 1.0
    >>> log_cosh.link
    'identity'
    """
    declare = partial(_FromFunction, **declared)
    return declare if function is None else _FromFunction(function, **declared)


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


@loss(link="log", value=_gamma_deviance, max_step=3.0, rowwise=True)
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


def intercept_beside(link: Link, mean: float, offsets: Floats, weights: Floats) -> float:
    """The constant to add to the offsets, so that the mean prediction is `mean`."""
    alone = float(score_of_mean(link, np.array([mean]))[0])
    if link == "identity":
        return alone - float(np.average(offsets, weights=weights))
    if link == "log":
        top = offsets.max()
        return float(alone - top - np.log(np.average(np.exp(offsets - top), weights=weights)))
    low, high = alone - offsets.max(), alone - offsets.min()
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        chance = np.average((1 + np.tanh((offsets + middle) / 2)) / 2, weights=weights)
        low, high = (middle, high) if chance < mean else (low, middle)
    return float(low)


def score_of_mean(link: Link, mean: Floats) -> Floats:
    """The scores that predict the mean of `y`."""
    logarithm = np.log(np.maximum(mean, _LEAST_MEAN))
    match link:
        case "identity":
            return mean
        case "log":
            return np.log(mean) if mean.all() else logarithm
        case "logit":
            return logarithm - np.log(np.maximum(1 - mean, _LEAST_MEAN))
        case "softmax":
            centred: Floats = logarithm - logarithm.mean()
            return centred
        case _:
            assert_never(link)
