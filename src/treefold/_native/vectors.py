"""Single instructions that numba would not find alone, each with its meaning in plain NumPy.

A `Four` is four neighbouring numbers of a C-contiguous matrix. Compiled, it is one register.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import lowered

Four: TypeAlias = Floats

_ZEROS = np.zeros(4)


def aligned(rows: int, width: int) -> Floats:
    """An empty matrix that starts on a cache line, so that no `Four` straddles two."""
    room = np.empty(rows * width + 7)
    return np.ndarray((rows, width), float, room, -room.__array_interface__["data"][0] % 64)


def zeros() -> Four:
    return _ZEROS


def four(first: float, second: float, third: float, fourth: float) -> Four:
    return np.array([first, second, third, fourth])


def load(matrix: Floats, row: int, column: int) -> Four:
    return matrix[row, column : column + 4].copy()


def store(matrix: Floats, row: int, column: int, numbers: Four) -> None:
    matrix[row, column : column + 4] = numbers


def add_to(matrix: Floats, row: int, column: int, numbers: Four) -> None:
    matrix[row, column : column + 4] += numbers


def plus(first: Four, second: Four) -> Four:
    return first + second


def minus(first: Four, second: Four) -> Four:
    return first - second


def unless(flag: int, numbers: Four) -> Four:
    """Zeros if `flag` is 1, and `numbers` if it is 0, with no jump to mispredict."""
    return _ZEROS if flag else numbers


def all_within(numbers: Floats, first: int, low: float, high: float) -> bool:
    """Whether `low < number <= high` for the four numbers of a vector from `first` on."""
    own = numbers[first : first + 4].tolist()
    return all(low < number <= high for number in own)


def word_at(data: Ints, byte: int) -> int:
    """The little-endian number in the four bytes from `byte` on."""
    return int.from_bytes(data[byte : byte + 4].data, "little")


def prefetch(matrix: Array, row: int, column: int) -> None:
    """Start to bring a cell into the cache."""


def call_formula(
    address: int, below: Floats, above: Floats, shared: Floats, scores: Floats
) -> None:
    """Call the native code that `treefold.tracing` made, to fill `scores`."""
    import ctypes

    formula = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * 4, ctypes.c_int64)(int(address))
    formula(*(array.ctypes.data for array in (below, above, shared, scores)), len(scores))


@functools.cache
def _define() -> None:
    """Teach numba each function above."""
    from llvmlite import ir
    from numba import types
    from numba.core import cgutils
    from numba.extending import lower_builtin, models, register_model, type_callable

    vector, whole = ir.VectorType(ir.DoubleType(), 4), ir.IntType(64)
    four_type = type("Four", (types.Type,), {})("Four")
    register_model(type(four_type))(lambda m, kind: models.PrimitiveModel(m, kind, vector))

    def define(function: Any, result: Any, typer: Any, emit: Callable[..., Any]) -> None:
        """`emit` takes the builder, then arrays as structures and integers widened to 64 bits."""

        def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            def plain(kind: Any, value: Any) -> Any:
                if isinstance(kind, types.Array):
                    return context.make_array(kind)(context, builder, value)
                is_whole = isinstance(kind, types.Integer | types.Boolean)
                return context.cast(builder, value, kind, types.int64) if is_whole else value

            values = list(map(plain, signature.args, args))
            if context.enable_boundscheck and function in (load, store, add_to, word_at):
                for index, size in zip(
                    values[1:3], cgutils.unpack_tuple(builder, values[0].shape), strict=False
                ):
                    cgutils.do_boundscheck(context, builder, index, size)
            answer = emit(builder, *values)
            return context.get_dummy_value() if result is types.none else answer

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(generate)

    def cell(b: Any, matrix: Any, row: Any, column: Any, kind: Any = vector) -> Any:
        index = b.add(b.mul(row, b.extract_value(matrix.shape, 1)), column)
        return b.bitcast(b.gep(matrix.data, [index]), kind.as_pointer())

    def gathered(b: Any, *numbers: Any) -> Any:
        made = ir.VectorType(numbers[0].type, 4)(None)
        for lane, number in enumerate(numbers):
            made = b.insert_element(made, number, cgutils.int32_t(lane))
        return made

    def add(b: Any, matrix: Any, row: Any, column: Any, numbers: Any) -> None:
        place = cell(b, matrix, row, column)
        b.store(b.fadd(b.load(place, align=8), numbers), place, align=8)

    def mask(b: Any, flag: Any, numbers: Any) -> Any:
        bits = gathered(b, *[b.sub(flag, whole(1))] * 4)
        return b.bitcast(b.and_(b.bitcast(numbers, bits.type), bits), vector)

    def within(b: Any, numbers: Any, first: Any, low: Any, high: Any) -> Any:
        own = b.load(b.bitcast(b.gep(numbers.data, [first]), vector.as_pointer()), align=8)
        above = b.fcmp_ordered(">", own, gathered(b, *[low] * 4))
        both = b.and_(above, b.fcmp_ordered("<=", own, gathered(b, *[high] * 4)))
        return b.icmp_unsigned("==", b.bitcast(both, ir.IntType(4)), ir.IntType(4)(15))

    def word(b: Any, data: Any, byte: Any) -> Any:
        place = b.bitcast(b.gep(data.data, [byte]), cgutils.int32_t.as_pointer())
        return b.zext(b.load(place, align=1), whole)

    def fetch(b: Any, matrix: Any, row: Any, column: Any) -> None:
        flags = [cgutils.int32_t(flag) for flag in (0, 3, 1)]  # to read, to keep, as data
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t, *[cgutils.int32_t] * 3])
        intrinsic = cgutils.get_or_insert_function(b.module, kind, "llvm.prefetch.p0")
        b.call(intrinsic, [cell(b, matrix, row, column, cgutils.int8_t), *flags])

    def call(b: Any, address: Any, *arrays: Any) -> None:
        values = [*(array.data for array in arrays), arrays[-1].nitems]
        kind = ir.FunctionType(ir.VoidType(), [value.type for value in values])
        b.call(b.inttoptr(address, kind.as_pointer()), values)

    def put(b: Any, matrix: Any, row: Any, column: Any, numbers: Any) -> None:
        b.store(numbers, cell(b, matrix, row, column), align=8)

    one, none = four_type, types.none
    define(zeros, one, lambda: one, lambda b: vector(None))
    define(four, one, lambda a, b, c, d: one, gathered)
    define(load, one, lambda m, r, c: one, lambda b, *at: b.load(cell(b, *at), align=8))
    define(store, none, lambda m, r, c, x: none, put)
    define(add_to, none, lambda m, r, c, x: none, add)
    define(plus, one, lambda x, y: one, lambda b, x, y: b.fadd(x, y))
    define(minus, one, lambda x, y: one, lambda b, x, y: b.fsub(x, y))
    define(unless, one, lambda flag, x: one, mask)
    define(all_within, types.boolean, lambda numbers, first, low, high: types.boolean, within)
    define(word_at, types.int64, lambda data, byte: types.int64, word)
    define(prefetch, none, lambda m, r, c: none, fetch)
    define(call_formula, none, lambda address, b, a, shared, scores: none, call)


lowered(_define)
