"""The shape and kind of a step's result, and the proof that the step keeps candidates apart."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from treefold._basics.arrays import Array
from treefold.tracing import steps
from treefold.tracing.scalars import Scalar, needed_for

CANDIDATES = -1
"""In a shape, the length of the candidate axis, which a formula may not know."""

MOST_NUMBERS = 4096  # in one array, for one candidate
MIXES = "it works along the candidate axis"


class Form(NamedTuple):
    shape: tuple[int, ...]
    kind: str
    value: float | None = None
    """Kept only for an exponent, where it decides how the power is computed."""


@functools.lru_cache(maxsize=4096)
def outcome(step: Callable[..., Array], settings: tuple[Any, ...], *of: Form) -> tuple[Form, int]:
    """The form of the result and about how many instructions it needs, or else an exception.

    The step is tried on two candidates and on one. Exactly one axis must follow suit, and no step
    can reorder that axis, since indices and shapes that touch it are refused.
    """
    if step in (steps.index, steps.assign):
        _require_every_candidate(of[0].shape, steps.thawed_key(settings[0]))
    if step is steps.reshape and of[0].shape[-1] != CANDIDATES:
        raise ValueError(MIXES)
    if step in (steps.unary, steps.binary, steps.where):
        return _elementwise(step, settings, of)
    one, two = (step(*(_sample(form, n) for form in of), *settings) for n in (1, 2))
    lengths = list(zip(np.shape(one), np.shape(two), strict=True))
    if [pair for pair in lengths if pair[0] != pair[1]] != [(1, 2)]:
        raise ValueError(MIXES)
    shape = tuple(a if a == b else CANDIDATES for a, b in lengths)
    return Form(shape, one.flat[0].kind), _cells(of[0].shape) if step is steps.fold else 0


def _elementwise(
    step: Callable[..., Array], settings: tuple[Any, ...], of: tuple[Form, ...]
) -> tuple[Form, int]:
    """One element tells the kind and the cost, however large the arrays are."""
    shape = []
    for axis in range(-max(len(form.shape) for form in of), 0):
        lengths = {form.shape[axis] for form in of if len(form.shape) >= -axis} - {1}
        if len(lengths) > 1:
            raise ValueError(MIXES if CANDIDATES in lengths else "the shapes do not match")
        shape.append(lengths.pop() if lengths else 1)
    if shape.count(CANDIDATES) != 1:
        raise ValueError(MIXES)
    result = step(*(_sample(form._replace(shape=()), 1) for form in of), *settings).item()
    cost = sum(bool(scalar.operands) for scalar in needed_for(result))
    return Form(tuple(shape), result.kind), cost * _cells(tuple(shape))


def _cells(shape: tuple[int, ...]) -> int:
    if not 0 < (cells := abs(math.prod(shape))) <= MOST_NUMBERS:
        raise ValueError(f"an array has {cells} numbers for each candidate")
    return cells


def _sample(form: Form, candidates: int) -> Array:
    _cells(form.shape)
    scalar = Scalar(form.kind, "sample")
    scalar.value = form.value
    return np.full([candidates if n == CANDIDATES else n for n in form.shape], scalar, object)


def _require_every_candidate(shape: tuple[int, ...], key: tuple[Any, ...]) -> None:
    def axes_taken(part: object) -> int:
        if isinstance(part, np.ndarray) and part.dtype == bool:
            return part.ndim
        return part is not None and part is not Ellipsis

    axis, spare = 0, len(shape) - sum(map(axes_taken, key))
    for part in key:
        taken = spare if part is Ellipsis else axes_taken(part)
        whole = part is Ellipsis or (isinstance(part, slice) and part == slice(None))
        if CANDIDATES in shape[axis : axis + taken] and not whole:
            raise ValueError(MIXES)
        axis += taken
