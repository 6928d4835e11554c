"""Names for the array types that the package passes around."""

from typing import Any, TypeAlias, TypeVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats: TypeAlias = NDArray[np.float64]
Ints: TypeAlias = NDArray[np.integer[Any]]
Bools: TypeAlias = NDArray[np.bool_]
Array: TypeAlias = NDArray[Any]

A = TypeVar("A", bound=Array)


def read_only(array: A) -> A:
    """A view of `array` that refuses writes."""
    view = array.view()
    view.flags.writeable = False
    return view


def frozen(values: ArrayLike) -> Array:
    """The converter of a frozen value's array."""
    return read_only(np.asarray(values))


def plain(array: A) -> A:
    """`array`, or a copy, that is contiguous and writable: the kind a kernel is compiled for."""
    return array if array.flags.carray else array.copy()


def offsets(sizes: Ints) -> Ints:
    """Where each of several runs laid end to end starts, then where the last one ends."""
    bounds = np.zeros(len(sizes) + 1, np.int64)
    np.add.accumulate(sizes, out=bounds[1:], dtype=np.int64)
    return bounds


def spans(starts: Ints, sizes: Ints) -> Ints:
    """The indices of the runs `start, …, start + size - 1`, laid end to end."""
    bounds = offsets(sizes)
    indices: Ints = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(sizes)
    return indices
