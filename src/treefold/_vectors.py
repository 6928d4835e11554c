"""One vector instruction that numba would not find alone, with its meaning in plain NumPy."""

import functools
from typing import Any

from treefold._arrays import Floats
from treefold._kernel import lowered


def add_four(target: Floats, row: int, source: Floats, source_row: int) -> None:
    """Add a row of `source` to a row of `target`. Both are C-contiguous with four columns."""
    target[row] += source[source_row]


@functools.cache
def _define_add_four() -> None:
    from llvmlite import ir
    from numba import types
    from numba.extending import lower_builtin, type_callable

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        def row_pointer(array: int) -> Any:
            data = context.make_array(signature.args[array])(context, builder, args[array]).data
            row = context.cast(builder, args[array + 1], signature.args[array + 1], types.intp)
            cell = builder.gep(data, [builder.shl(row, row.type(2))])
            return builder.bitcast(cell, ir.VectorType(ir.DoubleType(), 4).as_pointer())

        target, source = row_pointer(0), row_pointer(2)
        total = builder.fadd(builder.load(target, align=8), builder.load(source, align=8))
        builder.store(total, target, align=8)
        return context.get_dummy_value()

    type_callable(add_four)(lambda _: lambda target, row, source, source_row: types.none)
    lower_builtin(add_four, types.Array, types.Integer, types.Array, types.Integer)(generate)


lowered(_define_add_four)
