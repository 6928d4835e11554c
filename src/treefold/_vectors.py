"""Single instructions that numba would not find alone, each with its meaning in plain NumPy.

The arrays that they take are C-contiguous, and those of the "four" functions have four columns.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from treefold._arrays import Array, Floats
from treefold._kernel import lowered


def aligned(*shape: int) -> Floats:
    """An empty array that starts on a cache line, so that no row of four straddles two."""
    room = np.empty(math.prod(shape) + 7)
    start = -room.ctypes.data % 64 // 8
    return room[start : start + len(room) - 7].reshape(shape)


def add_four(target: Floats, row: int, source: Floats, source_row: int) -> None:
    target[row] += source[source_row]


def copy_four(target: Floats, row: int, source: Floats, source_row: int) -> None:
    target[row] = source[source_row]


def clear_four(target: Floats, row: int) -> None:
    target[row] = 0.0


def prefetch(matrix: Array, row: int) -> None:
    """Start to bring a row into the cache."""


def lowest_bit(word: int) -> int:
    """The position of the lowest set bit."""
    return (int(word) & -int(word)).bit_length() - 1


@functools.cache
def _define() -> None:
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, type_callable

    four = ir.VectorType(ir.DoubleType(), 4)

    def on_rows(function: Callable[..., None], typer: Any, emit: Callable[..., object]) -> None:
        """`emit` takes a pointer for each (array, row) pair of arguments."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def pointer(first: int) -> Any:
                array = context.make_array(signature.args[first])(context, builder, args[first])
                row = context.cast(builder, args[first + 1], signature.args[first + 1], types.intp)
                rows, width = cgutils.unpack_tuple(builder, array.shape)
                if context.enable_boundscheck:
                    cgutils.do_boundscheck(context, builder, row, rows)
                cell = builder.mul(row, width if function is prefetch else row.type(4))
                return builder.bitcast(builder.gep(array.data, [cell]), four.as_pointer())

            emit(builder, *map(pointer, range(0, len(args), 2)))
            return context.get_dummy_value()

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)

    def add(builder: Any, target: Any, source: Any) -> None:
        total = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)

    def fetch(builder: Any, row: Any) -> None:
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, to keep, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        call = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(call, [builder.bitcast(row, cgutils.voidptr_t), *flags])

    one, two = (lambda a, i: types.none), (lambda a, i, b, j: types.none)
    on_rows(add_four, two, add)
    on_rows(copy_four, two, lambda b, to, source: b.store(b.load(source, align=8), to, align=8))
    on_rows(clear_four, one, lambda b, target: b.store(four(None), target, align=8))
    on_rows(prefetch, one, fetch)
    type_callable(lowest_bit)(lambda _: lambda word: types.int64)
    lower_builtin(lowest_bit, types.int64)(
        lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)
    )


lowered(_define)
