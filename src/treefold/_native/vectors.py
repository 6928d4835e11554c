"""Single instructions that numba would not find alone, each with its meaning in plain NumPy.

The arrays that they take are C-contiguous, and those of the "four" functions have four columns.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import lowered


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


def sum_fours(target: Floats, row: int, source: Floats, picks: Ints, mask: int) -> None:
    """Set a row to the sum of the rows `picks & mask`, and the next to the sum of their sizes."""
    picked = np.vstack([np.zeros(4), source[picks & mask]])
    target[row], target[row + 1] = picked.cumsum(axis=0)[-1], abs(picked).cumsum(axis=0)[-1]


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

    def pointer(
        context: Any, builder: Any, kind: Any, array: Any, row: Any, whole: bool = False
    ) -> Any:
        """To a row of four, or with `whole` to a row of any width."""
        array = context.make_array(kind)(context, builder, array)
        rows, width = cgutils.unpack_tuple(builder, array.shape)
        if context.enable_boundscheck:
            cgutils.do_boundscheck(context, builder, row, rows)
        cell = builder.mul(row, width if whole else row.type(4))
        return builder.bitcast(builder.gep(array.data, [cell]), four.as_pointer())

    def on_rows(function: Callable[..., None], typer: Any, emit: Callable[..., object]) -> None:
        """`emit` takes a pointer for each (array, row) pair of arguments."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def each(first: int) -> Any:
                row = context.cast(builder, args[first + 1], signature.args[first + 1], types.intp)
                kind = signature.args[first]
                return pointer(context, builder, kind, args[first], row, function is prefetch)

            emit(builder, *map(each, range(0, len(args), 2)))
            return context.get_dummy_value()

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)

    def summed(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (target, row, source, picks, mask), kinds = args, signature.args
        picks = context.make_array(kinds[3])(context, builder, picks)
        sums = [cgutils.alloca_once_value(builder, four(None)) for _ in range(2)]
        size = cgutils.get_or_insert_function(
            builder.module, ir.FunctionType(four, [four]), "llvm.fabs.v4f64"
        )
        with cgutils.for_range(builder, picks.nitems) as loop:
            pick = builder.zext(builder.load(builder.gep(picks.data, [loop.index])), mask.type)
            own = pointer(context, builder, kinds[2], source, builder.and_(pick, mask))
            own = builder.load(own, align=8)
            for total, amount in zip(sums, (own, builder.call(size, [own])), strict=True):
                builder.store(builder.fadd(builder.load(total), amount), total)
        for step, total in enumerate(sums):
            to = pointer(context, builder, kinds[0], target, builder.add(row, row.type(step)))
            builder.store(builder.load(total), to, align=8)
        return context.get_dummy_value()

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
    type_callable(sum_fours)(lambda _: lambda target, row, source, picks, mask: types.none)
    lower_builtin(sum_fours, types.Array, types.int64, types.Array, types.Array, types.int64)(
        summed
    )
    type_callable(lowest_bit)(lambda _: lambda word: types.int64)
    lower_builtin(lowest_bit, types.int64)(
        lambda context, builder, signature, args: builder.cttz(args[0], cgutils.true_bit)
    )


lowered(_define)
