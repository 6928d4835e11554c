"""What each of NumPy's elementwise functions does to scalars."""

import math
import operator
from collections.abc import Callable
from functools import partial

import numpy as np

from treefold.tracing import elementary
from treefold.tracing.scalars import BOOL, FLOAT, INT, Scalar, call, constant, is_nan, where

DTYPES: dict[str, np.dtype[np.generic]] = {
    FLOAT: np.dtype("f8"),
    INT: np.dtype("i8"),
    BOOL: np.dtype("?"),
}


def kind_of(dtype: np.dtype[np.generic]) -> str:
    if dtype not in DTYPES.values():
        raise TypeError(f"only float64, int64 and bool are compiled, not {dtype}")
    return dtype.kind


def elementwise(ufunc: np.ufunc, kinds: tuple[str, ...]) -> Callable[..., Scalar]:
    """`ufunc` for scalars of these kinds, which are first converted as NumPy converts them."""
    if ufunc not in _OPERATIONS:
        raise TypeError("it has no native form")
    if ufunc is np.power and kinds[0] == BOOL:
        raise TypeError("the type of a power of booleans depends on how it is written")
    loop = [*map(kind_of, ufunc.resolve_dtypes((*map(DTYPES.__getitem__, kinds), None)))]
    return lambda *operands: _OPERATIONS[ufunc](*map(Scalar.converted, operands, loop))


def _sign(x: Scalar) -> Scalar:
    return where(is_nan(x), x, (x > 0).converted(x.kind) - (x < 0).converted(x.kind))


def _logical(operation: Callable[..., Scalar]) -> Callable[..., Scalar]:
    return lambda *operands: operation(*(x.converted(BOOL) for x in operands))


def _rounding(name: str) -> Callable[[Scalar], Scalar]:
    return lambda x: call(name, x) if x.kind == FLOAT else x


_OPERATIONS: dict[np.ufunc, Callable[..., Scalar]] = {
    np.add: operator.add,
    np.subtract: operator.sub,
    np.multiply: operator.mul,
    np.divide: operator.truediv,
    np.negative: operator.neg,
    np.positive: lambda x: x,
    np.absolute: abs,
    np.fabs: abs,
    np.sign: _sign,
    np.copysign: partial(call, "copysign"),
    np.square: lambda x: x * x,
    np.reciprocal: lambda x: constant(1, x.kind) / x,
    np.sqrt: partial(call, "sqrt"),
    np.cbrt: elementary.cbrt,
    np.power: elementary.power,
    np.log: elementary.log,
    np.log2: elementary.log2,
    np.log10: lambda x: elementary.log2(x) * math.log10(2),
    np.log1p: elementary.log1p,
    np.exp: elementary.exp,
    np.exp2: elementary.exp2,
    np.expm1: elementary.expm1,
    np.floor: _rounding("floor"),
    np.ceil: _rounding("ceil"),
    np.trunc: _rounding("trunc"),
    np.rint: _rounding("rint"),
    np.maximum: lambda x, y: where(is_nan(x), x, where(x > y, x, y)),
    np.minimum: lambda x, y: where(is_nan(x), x, where(x < y, x, y)),
    np.fmax: lambda x, y: where(is_nan(y), x, where(x > y, x, y)),
    np.fmin: lambda x, y: where(is_nan(y), x, where(x < y, x, y)),
    np.less: operator.lt,
    np.less_equal: operator.le,
    np.greater: operator.gt,
    np.greater_equal: lambda x, y: y <= x,
    np.equal: Scalar.equals,
    np.not_equal: lambda x, y: ~x.equals(y),
    np.isnan: is_nan,
    np.isinf: lambda x: abs(x.converted(FLOAT)).equals(math.inf),
    np.isfinite: lambda x: abs(x.converted(FLOAT)) < math.inf,
    np.bitwise_and: operator.and_,
    np.bitwise_or: operator.or_,
    np.bitwise_xor: operator.xor,
    np.invert: operator.invert,
    np.logical_and: _logical(operator.and_),
    np.logical_or: _logical(operator.or_),
    np.logical_xor: _logical(operator.xor),
    np.logical_not: _logical(operator.invert),
}
