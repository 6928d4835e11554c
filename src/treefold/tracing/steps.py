"""The few whole-array steps that every formula is recorded as.

Each is a function of arrays of `Scalar`, followed by hashable settings. NumPy itself broadcasts and
indexes those arrays, so views and assignments mean what they mean for numbers.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from treefold._basics.arrays import Array
from treefold.tracing import scalars
from treefold.tracing.operations import DTYPES, elementwise, kind_of
from treefold.tracing.scalars import BOOL, FLOAT, Scalar

Step: TypeAlias = tuple[Callable[..., Array], tuple[int, ...], tuple[Any, ...]]
"""A function below, the positions of the earlier steps that it takes, and its settings."""

Frozen: TypeAlias = tuple[str, tuple[int, ...], bytes]
"""A constant array: its kind, shape and contents."""


class Record(NamedTuple):
    """A formula's arithmetic and constants. The last step gives the scores."""

    steps: tuple[Step, ...]
    width: int
    """How many numbers a branch's tally has."""
    size: int
    """About how many instructions it needs, to which the time to compile is proportional."""


def replayed(record: Record) -> Scalar:
    """The score of one candidate."""
    arrays: list[Array] = []
    for step, operands, settings in record.steps:
        arrays.append(step(*(arrays[i] for i in operands), *settings))
    score: Scalar = arrays[-1].item()
    return score


def frozen(array: Array) -> Frozen:
    return kind_of(array.dtype), array.shape, array.tobytes()


def thawed(kind: str, shape: tuple[int, ...], contents: bytes) -> Array:
    return np.frombuffer(contents, DTYPES[kind]).reshape(shape)


def inputs(sides: tuple[str, ...], width: int) -> Array:
    """(side, position, candidate), each named by the pointer that it is read from."""
    return np.array([[[Scalar(FLOAT, f"{side} {i}")] for i in range(width)] for side in sides])


def constant(kind: str, shape: tuple[int, ...], contents: bytes) -> Array:
    return _each(lambda value: scalars.constant(value, kind), thawed(kind, shape, contents))


def unary(x: Array, ufunc: np.ufunc) -> Array:
    return _each(elementwise(ufunc, (_kind(x),)), x)


def binary(x: Array, y: Array, ufunc: np.ufunc) -> Array:
    return _each(elementwise(ufunc, (_kind(x), _kind(y))), x, y)


def where(condition: Array, x: Array, y: Array) -> Array:
    return _each(scalars.where, convert(condition, BOOL), *_alike(x, y))


def convert(x: Array, kind: str) -> Array:
    return _each(lambda scalar: scalar.converted(kind), x)


def fold(x: Array, ufunc: np.ufunc, axes: tuple[int, ...], keepdims: bool) -> Array:
    """`ufunc.reduce`, from first to last. Starting from the identity makes −0 sum to 0."""
    operation = elementwise(ufunc, (_kind(x),) * 2)
    start = [] if ufunc.identity is None else [scalars.constant(ufunc.identity, _kind(x))]
    first = np.moveaxis(x, axes, range(len(axes)))
    terms = first.reshape(-1, *first.shape[len(axes) :])
    folded = _each(lambda *each: functools.reduce(operation, [*start, *each]), *terms[:1])
    for term in terms[1:]:
        folded = _each(operation, folded, term)
    return np.expand_dims(folded, axes) if keepdims else folded


def index(x: Array, key: tuple[Any, ...]) -> Array:
    part: Array = x[thawed_key(key)]
    return part


def assign(x: Array, values: Array, key: tuple[Any, ...]) -> Array:
    x[thawed_key(key)] = convert(values, _kind(x))
    return x


def transpose(x: Array, axes: tuple[int, ...]) -> Array:
    return x.transpose(axes)


def reshape(x: Array, leading: tuple[int, ...]) -> Array:
    """A new shape for the axes before the last, which is the candidates'."""
    return x.reshape(*leading, x.shape[-1])


def join(x: Array, y: Array, axis: int) -> Array:
    return np.concatenate(_alike(x, y), axis)


def thawed_key(key: tuple[Any, ...]) -> tuple[Any, ...]:
    """An index from its hashable form, in which a slice or an array is (maker, *arguments)."""
    return tuple(part[0](*part[1:]) if isinstance(part, tuple) else part for part in key)


def _kind(x: Array) -> str:
    return str(x.flat[0].kind)


def _alike(x: Array, y: Array) -> tuple[Array, Array]:
    kind = np.promote_types(DTYPES[_kind(x)], DTYPES[_kind(y)]).kind
    return convert(x, kind), convert(y, kind)


def _each(operation: Callable[..., Scalar], *arrays: Array) -> Array:
    with np.errstate(all="ignore"):  # comparing a constant NaN raises the processor's flag
        return np.asarray(np.frompyfunc(operation, len(arrays), 1)(*arrays), object)
