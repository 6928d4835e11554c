"""What a loss is, and what it may declare."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any, TypeAlias, TypedDict, Unpack, get_args, overload

import attrs
from attrs.validators import optional

from treefold._basics.arrays import Floats
from treefold._checks.parts import Decorated
from treefold._checks.settings import must_be, one_of
from treefold.errors import StrategyError
from treefold.model.ensembles import Link, are_outputs

Derivatives: TypeAlias = tuple[Floats, Floats | float]
Function: TypeAlias = Callable[..., Derivatives]
Value: TypeAlias = Callable[..., Floats]
BestShift: TypeAlias = Callable[..., Any]
Outputs: TypeAlias = Mapping[str, Link] | tuple[tuple[str, Link], ...]


class Loss(ABC):
    """`@loss` makes one from a function. One with settings is a frozen subclass.

    Any of its functions that has a parameter called `extra` is also given the rows' extra columns.

    >>> import attrs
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
    def value(self) -> Value | None:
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
        target and Newton's step. With several outputs it returns a constant for each.
        """
        return None

    @property
    def intercept(self) -> BestShift | None:
        """Like `best_shift`, but it gives only the intercept."""
        return None

    @property
    def outputs(self) -> Outputs:
        """The name and link of each score, if a row has several. `score` is then (output, row)."""
        return ()

    @property
    def support(self) -> tuple[float, float]:
        """A numeric target must lie strictly between these."""
        return -math.inf, math.inf

    @property
    def needs_early_stopping(self) -> bool:
        """Whether overfitting makes the model mislead, so that a fit with no `patience` warns."""
        return False


class Declared(TypedDict, total=False):
    """What `@loss` may declare about its function: see the properties of `Loss`."""

    link: Link
    value: Value
    rowwise: bool
    max_step: float
    best_shift: BestShift
    intercept: BestShift
    outputs: Outputs
    support: tuple[float, float]
    needs_early_stopping: bool


_is_function = optional(must_be("a function", callable))
_is_range = must_be(
    "a pair (low, high)", lambda ends: type(ends) is tuple and len(ends) == 2 and ends[0] < ends[1]
)


def _pairs(outputs: Outputs) -> tuple[tuple[str, Link], ...]:
    return tuple(outputs.items()) if isinstance(outputs, Mapping) else outputs


@attrs.frozen(repr=False, getstate_setstate=False)
class _FromFunction(Decorated, Loss):
    function: Function
    link: Link = attrs.field(default="identity", validator=one_of(*get_args(Link)))
    value: Value | None = attrs.field(default=None, validator=_is_function)
    rowwise: bool = False
    max_step: float = attrs.field(default=math.inf, validator=must_be("above 0", lambda s: s > 0))
    best_shift: BestShift | None = attrs.field(default=None, validator=_is_function)
    intercept: BestShift | None = attrs.field(default=None, validator=_is_function)
    outputs: Outputs = attrs.field(default=(), converter=_pairs)
    support: tuple[float, float] = attrs.field(default=(-math.inf, math.inf), validator=_is_range)
    needs_early_stopping: bool = attrs.field(default=False, validator=one_of(False, True))

    @property
    def derivatives(self) -> Function:
        return self.function


@overload
def loss(function: Function, /, **declared: Unpack[Declared]) -> Loss: ...
@overload
def loss(**declared: Unpack[Declared]) -> Callable[[Function], Loss]: ...
def loss(function: Function | None = None, /, **declared: Any) -> object:
    """Make a loss of a function from `y` and `score` to a gradient and a hessian.

    The keywords are the properties of `Loss`.

    >>> import numpy as np
    >>> @loss
    ... def log_cosh(y, score):
    ...     return np.tanh(score - y), 1.0
    >>> log_cosh.link
    'identity'
    """
    declare = partial(_FromFunction, **declared)
    return declare if function is None else _FromFunction(function, **declared)


def require_coherent(loss: Loss) -> None:
    """Refuse declarations that contradict each other."""
    if loss.outputs and not (loss.link == "identity" and are_outputs(_pairs(loss.outputs))):
        raise StrategyError(
            f"{loss!r} has the outputs {loss.outputs!r:.80}. Give two or more names, each with the "
            "link 'identity' or 'log', and leave the loss's own link out."
        )
    if loss.link == "softmax" and loss.best_shift is not None:
        raise StrategyError(f"{loss!r} has a score for each class, so it cannot have best_shift.")
