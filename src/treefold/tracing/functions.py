"""NumPy's functions and methods, in terms of the recorded steps.

Each takes some stand-in `on` whose tape it writes, and then NumPy's own arguments. An argument
that is not named here is a `TypeError`, which sends the formula to NumPy.
"""

import functools
import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from treefold.tracing import steps
from treefold.tracing.forms import CANDIDATES, MIXES
from treefold.tracing.operations import kind_of
from treefold.tracing.scalars import BOOL, FLOAT
from treefold.tracing.tape import Length

_FOLDS = {
    "sum": np.add, "prod": np.multiply, "max": np.maximum, "min": np.minimum,
    "any": np.logical_or, "all": np.logical_and,
}  # fmt: skip
_PARTIAL = {np.divide, np.log, np.log2, np.log10, np.log1p, np.sqrt, np.power, np.exp}


def apply(on: Any, ufunc: np.ufunc, method: str, inputs: Any, options: dict[str, Any]) -> Any:
    """A call of a ufunc, or of its `reduce` or `accumulate`."""
    if method != "__call__":
        if method not in ("reduce", "accumulate") or ufunc not in _FOLDS.values():
            raise TypeError(f"its {method} has no native form")
        call: Any = _fold if method == "reduce" else _accumulate
        return call(ufunc, on, *inputs, **{"axis": 0} | options)
    if ufunc in _PARTIAL and "raise" in np.geterr().values():
        raise ValueError("under np.errstate, whether it raises depends on the numbers")
    if ufunc is np.matmul:
        result = _matmul(on, *inputs)
    else:
        result = on.record(steps.unary if len(inputs) == 1 else steps.binary, inputs, ufunc)
    return _stored(result, **options) if options else result


def _stored(result: Any, *, out: tuple[Any], where: Any = True) -> Any:
    (target,) = out
    if type(target) is not type(result):
        raise TypeError("it writes into a real array; start from np.zeros_like")
    if not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise TypeError(f"{result.dtype} does not fit in {target.dtype}")
    target[...] = result if where is True else np.where(where, result, target)
    return target


def _axes(a: Any, axis: Any) -> tuple[int, ...]:
    shape = a.form.shape
    if axis is None:
        raise ValueError("with no axis=, " + MIXES)
    one = type(axis) is int
    axes = (normalize_axis_index(axis, len(shape)),) if one else normalize_axis_tuple(axis, a.ndim)
    if shape.index(CANDIDATES) in axes:
        raise ValueError(MIXES)
    return tuple(sorted(axes))


def _foldable(ufunc: np.ufunc, a: Any) -> Any:
    """Sums and products count booleans, and logic takes the truth of numbers."""
    if ufunc is np.logical_or or ufunc is np.logical_and:
        return a.astype(bool)
    return a.astype(np.int64) if a.form.kind == BOOL and ufunc.identity is not None else a


def _fold(ufunc: np.ufunc, on: Any, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return on.record(steps.fold, (_foldable(ufunc, a),), ufunc, _axes(a, axis), bool(keepdims))


def _accumulate(ufunc: np.ufunc, on: Any, a: Any, axis: Any = None) -> Any:
    (axis,), result = _axes(a, axis), _foldable(ufunc, a).copy()
    rows = result.swapaxes(0, axis)
    for i in range(1, len(rows)):
        rows[i] = ufunc(rows[i - 1], rows[i])
    return result


def _count(a: Any, axis: Any) -> int:
    return math.prod(a.shape[i] for i in _axes(a, axis))


def _mean(on: Any, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return a.astype(float).sum(axis, keepdims=keepdims) / _count(a, axis)


def _var(on: Any, a: Any, axis: Any = None, *, ddof: int = 0, keepdims: bool = False) -> Any:
    squares = np.square(a - a.mean(axis, keepdims=True)).sum(axis, keepdims=keepdims)
    return squares / max(_count(a, axis) - ddof, 0)


def _nansum(on: Any, a: Any, axis: Any = None, *, keepdims: bool = False) -> Any:
    return np.where(np.isnan(a), False, a).sum(axis, keepdims=keepdims)


def _nan_to_num(on: Any, x: Any, *, nan: Any = 0.0, posinf: Any = None, neginf: Any = None) -> Any:
    if x.form.kind != FLOAT:
        return x.copy()
    largest = np.finfo(float).max
    finite = np.where(x == np.inf, largest if posinf is None else posinf, x)
    finite = np.where(x == -np.inf, -largest if neginf is None else neginf, finite)
    return np.where(np.isnan(x), nan, finite)


def _clip(on: Any, a: Any, min: Any = None, max: Any = None) -> Any:
    raised = a if min is None else np.maximum(min, a)
    return np.positive(raised) if max is None else np.minimum(max, raised)


def _matmul(on: Any, a: Any, b: Any) -> Any:
    a, b = (x if type(x) is type(on) else np.asarray(x) for x in (a, b))
    if a.shape[-1] != b.shape[-min(b.ndim, 2)] or a.dtype == b.dtype == bool:
        raise ValueError("it needs numbers, in shapes that match")
    if b.ndim == 1:
        return (a * b).sum(axis=-1)
    return (a[..., None] * (b if a.ndim == 1 else b[..., None, :, :])).sum(axis=-2)


def _dot(on: Any, a: Any, b: Any) -> Any:
    if np.ndim(b) > 2:
        raise ValueError("it has no native form above two dimensions; use @")
    return _matmul(on, a, b)


def _astype(on: Any, a: Any, dtype: Any, *, copy: bool = True) -> Any:
    kind = kind_of(np.dtype(dtype))
    return on.record(steps.convert, (a,), kind) if copy or kind != a.form.kind else a


def _full_like(on: Any, a: Any, fill_value: Any, dtype: Any = None) -> Any:
    filled = a.astype(bool).astype(a.dtype if dtype is None else dtype)
    filled[...] = fill_value
    return filled


def _transpose(on: Any, a: Any, axes: Any = None, *more: int) -> Any:
    order = range(a.ndim)[::-1] if axes is None else (axes, *more) if more else axes
    return a.view_by(steps.transpose, normalize_axis_tuple(order, a.ndim))


def _rearranged(move: Callable[..., Any], on: Any, a: Any, *args: Any, **options: Any) -> Any:
    """An array whose axis i has length i shows where NumPy puts each axis."""
    return a.transpose(move(np.empty(range(a.ndim)), *args, **options).shape)


def _reshape(on: Any, a: Any, shape: Any, *more: Any) -> Any:
    *leading, last = shape if type(shape) in (tuple, list) else (shape, *more)
    if type(last) is not Length and (last != -1 or -1 in leading):
        raise ValueError(MIXES)
    a.writable[0] = False  # whether NumPy gives a view or a copy depends on the memory's layout
    return a.view_by(steps.reshape, tuple(map(operator.index, leading)))


def _expand_dims(on: Any, a: Any, axis: int) -> Any:
    return a[(slice(None),) * normalize_axis_index(axis, a.ndim + 1) + (None,)]


def _along(a: Any, axis: Any, part: Any) -> Any:
    (axis,) = _axes(a, axis)
    return a[(slice(None),) * axis + (part,)]


def _concatenate(on: Any, arrays: Any, axis: int = 0) -> Any:
    first, *others = arrays
    (axis,) = _axes(first, axis)
    return functools.reduce(lambda x, y: on.record(steps.join, (x, y), axis), others, first.copy())


def _stack(on: Any, arrays: Any, axis: int = 0) -> Any:
    return _concatenate(on, [np.expand_dims(a, axis) for a in arrays], axis)


METHODS: dict[str, Callable[..., Any]] = {
    **{name: functools.partial(_fold, ufunc) for name, ufunc in _FOLDS.items()},
    "cumsum": functools.partial(_accumulate, np.add),
    "cumprod": functools.partial(_accumulate, np.multiply),
    "mean": _mean,
    "var": _var,
    "std": lambda *args, **options: np.sqrt(_var(*args, **options)),
    "clip": _clip,
    "dot": _dot,
    "astype": _astype,
    "copy": lambda on, a: on.record(steps.convert, (a,), a.form.kind),
    "transpose": _transpose,
    "swapaxes": functools.partial(_rearranged, np.swapaxes),
    "reshape": _reshape,
    "take": lambda on, a, indices, axis=None: _along(a, axis, np.asarray(indices, np.int64)),
}

FUNCTIONS: dict[str, Callable[..., Any]] = METHODS | {
    "amax": METHODS["max"],
    "amin": METHODS["min"],
    "ptp": lambda on, a, *args, **options: a.max(*args, **options) - a.min(*args, **options),
    "count_nonzero": lambda on, a, *args, **options: a.astype(bool).sum(*args, **options),
    "clip": lambda on, a, a_min=None, a_max=None, *, min=None, max=None: _clip(
        on, a, min if a_min is None else a_min, max if a_max is None else a_max
    ),
    "nansum": _nansum,
    "nan_to_num": _nan_to_num,
    "where": lambda on, condition, x, y: on.record(steps.where, (condition, x, y)),
    "full_like": _full_like,
    "zeros_like": lambda on, a, dtype=None: _full_like(on, a, False, dtype),
    "ones_like": lambda on, a, dtype=None: _full_like(on, a, True, dtype),
    "moveaxis": functools.partial(_rearranged, np.moveaxis),
    "expand_dims": _expand_dims,
    "flip": lambda on, m, axis=None: _along(m, axis, slice(None, None, -1)),
    "concatenate": _concatenate,
    "stack": _stack,
    "vstack": lambda on, tup: _concatenate(on, [a[None] if a.ndim == 1 else a for a in tup]),
    "ndim": lambda on, a: a.ndim,
    "shape": lambda on, a: a.shape,
}
