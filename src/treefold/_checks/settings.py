"""attrs validators for the settings of learners and strategies."""

import math
from collections.abc import Callable
from numbers import Integral, Real
from typing import Any, TypeAlias

import attrs

from treefold.errors import StrategyError

Validator: TypeAlias = Callable[[object, "attrs.Attribute[Any]", Any], None]


def must_be(expected: str, holds: Callable[[Any], object]) -> Validator:
    """Refuse a value for which `holds` is false, saying what was `expected`."""

    def validate(owner: object, field: "attrs.Attribute[Any]", value: object) -> None:
        if not holds(value):
            raise StrategyError(
                f"{type(owner).__name__}: {field.name} must be {expected}, not {value!r}."
            )

    return validate


def is_whole(value: Any, low: float, high: float = math.inf) -> bool:
    return isinstance(value, Integral) and is_number(value, low, high)


def is_number(value: Any, low: float = -math.inf, high: float = math.inf) -> bool:
    real = isinstance(value, Real) and not isinstance(value, bool)
    try:
        return real and bool(low <= value <= high) and math.isfinite(value)
    except OverflowError:  # an integer that no float can hold
        return False


def whole(low: int, high: float = math.inf) -> Validator:
    bounds = f"of at least {low}" if high == math.inf else f"from {low} to {high:,}"
    return must_be(f"a whole number {bounds}", lambda value: is_whole(value, low, high))


def number(low: float = -math.inf) -> Validator:
    bound = f" of at least {low:g}" if math.isfinite(low) else ""
    return must_be(f"a finite number{bound}", lambda value: is_number(value, low))


def one_of(*choices: object) -> Validator:
    return must_be(" or ".join(map(repr, choices)), lambda value: value in choices)


positive = must_be("a number above 0", lambda value: is_number(value, 0) and value > 0)
share = must_be("above 0 and at most 1", lambda value: is_number(value, 0, 1) and value > 0)
proper_share = must_be("between 0 and 1", lambda value: is_number(value) and 0 < value < 1)
