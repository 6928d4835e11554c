"""Indexing a C-contiguous array in a few instructions.

numba lets any index count from the end, at a cost on every access, and writes far more for LLVM to
read. In a kernel only a constant may be negative. With bounds checks on, any other raises.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.np import arrayobj

_ITEMS, _DATA, _SHAPE, _STRIDES = 2, 4, 5, 6  # fields of numba's structure for an array


def is_plain(array: Any, index: Any, item: Any) -> bool:
    """Whether the types are those of an array, an index that is handled here, and its item."""
    if not isinstance(array, types.Array) or array.layout != "C":
        return False
    if isinstance(item, types.Array) and item.layout != "C":
        return False
    parts = index.types if isinstance(index, types.BaseTuple) else [index]
    whole = (isinstance(p, types.Integer) and getattr(p, "literal_value", 0) >= 0 for p in parts)
    return bool(index == types.slice2_type or all(whole))


def get(context: Any, builder: Any, kinds: tuple[Any, Any, Any], array: Any, index: Any) -> Any:
    """`array[index]`, for the `kinds` that `is_plain` took."""
    pointer, shape = _located(context, builder, kinds, array, index)
    if not shape:
        return arrayobj.load_item(context, builder, kinds[0], pointer)
    part, items = context.get_value_type(kinds[2])(None), shape[0]
    for axis, size in enumerate(shape):
        stride = builder.extract_value(array, [_STRIDES, kinds[0].ndim - len(shape) + axis])
        part = builder.insert_value(part, size, [_SHAPE, axis])
        part = builder.insert_value(part, stride, [_STRIDES, axis])
        items = builder.mul(items, size) if axis else items
    part = builder.insert_value(part, builder.extract_value(array, _ITEMS + 1), _ITEMS + 1)
    return builder.insert_value(builder.insert_value(part, items, _ITEMS), pointer, _DATA)


def put(
    context: Any, builder: Any, kinds: tuple[Any, Any, Any], array: Any, index: Any, item: Any
) -> None:
    """`array[index] = item`, for one item."""
    pointer, _ = _located(context, builder, kinds, array, index)
    item = context.cast(builder, item, kinds[2], kinds[0].dtype)
    arrayobj.store_item(context, builder, kinds[0], item, pointer)


def _located(
    context: Any, builder: Any, kinds: tuple[Any, Any, Any], array: Any, index: Any
) -> tuple[Any, list[Any]]:
    """The address of the first item that an index takes, and the shape of all that it takes."""
    shape = [builder.extract_value(array, [_SHAPE, axis]) for axis in range(kinds[0].ndim)]
    if kinds[1] == types.slice2_type:
        start, stop = (builder.extract_value(index, field) for field in (0, 1))
        stop = builder.select(builder.icmp_signed("<", stop, shape[0]), stop, shape[0])
        start = builder.select(builder.icmp_signed("<", start, stop), start, stop)
        places, left = [start], [builder.sub(stop, start), *shape[1:]]
        limits = [builder.add(shape[0], shape[0].type(1))]
    else:
        several = isinstance(kinds[1], types.BaseTuple)
        parts = zip(cgutils.unpack_tuple(builder, index), kinds[1], strict=True) if several else ()
        places = [
            context.cast(builder, part, kind, types.intp)
            for part, kind in (parts if several else [(index, kinds[1])])
        ]
        left, limits = shape[len(places) :], shape
    offset = places[0]
    for axis in range(1, len(shape)):
        offset = builder.mul(offset, shape[axis])
        offset = builder.add(offset, places[axis]) if axis < len(places) else offset
    if context.enable_boundscheck:
        for place, limit in zip(places, limits, strict=False):
            cgutils.do_boundscheck(context, builder, place, limit)
    return builder.gep(builder.extract_value(array, _DATA), [offset], inbounds=True), left
