"""Loops over arrays that run as plain Python on small input and compiled by numba on large.

Both ways run the same source and give the same bits. numba is imported, and a kernel compiled or
read from the disk cache, only when a call is large or the process has already spent a while
interpreting kernels.
"""

import functools
import time
from collections.abc import Callable
from typing import Any, Generic, ParamSpec, TypeVar, cast

import numpy as np

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

LARGE = 60_000  # elements in a call's largest array
PATIENCE = 1.5  # seconds of interpreting, over all kernels, before compiling pays
_BRIEFLY = 0.005  # seconds of interpreting one kernel, once numba has started

at = cast(Callable[[Any], np.uint64], functools.partial(int))
"""Marks an index as never negative, which spares compiled code a wrap-around check."""

signed = cast(Callable[[Any], int], np.int64)
"""A kernel's `int`. In compiled code `int` leaves an unsigned number unsigned."""


class Kernel(Generic[P, R]):
    """A function of arrays, scalars and tuples. It allocates nothing, and releases the GIL."""

    interpreted_seconds = 0.0

    def __init__(self, source: Callable[P, R]) -> None:
        self.source = source
        self.compiled: Callable[P, R] | None = None
        self.own_seconds = 0.0
        functools.update_wrapper(self, source)

    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if self.compiled is None:
            if _is_small(args) and not self._has_waited():
                return self._interpret(*args, **kwargs)
            self.compiled = _compile(self.source)
        return self.compiled(*args, **kwargs)

    def _interpret(self, *args: P.args, **kwargs: P.kwargs) -> R:
        started = time.thread_time()
        with np.errstate(all="ignore"):
            result = self.source(*args, **kwargs)
        self.own_seconds += (spent := time.thread_time() - started)
        Kernel.interpreted_seconds += spent
        return result

    def _has_waited(self) -> bool:
        """Most of the cost of compiled code is in starting numba, so later kernels wait less."""
        started = _compile.cache_info().currsize > 0
        return Kernel.interpreted_seconds >= PATIENCE or (started and self.own_seconds > _BRIEFLY)


def kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Declare a kernel. It takes positional arguments only."""
    return Kernel(source)


_helpers: list[Callable[..., Any]] = []


@functools.cache
def _define_at() -> None:
    from numba import types
    from numba.extending import lower_builtin, type_callable

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.uint64)

    type_callable(at)(lambda _: lambda index: types.uint64)
    lower_builtin(at, types.Any)(generate)


_lowerings: list[Callable[[], object]] = [_define_at]


def inline(source: F) -> F:
    """Declare a helper that kernels may call.

    numba's cache watches only a kernel's own file: after editing a helper that other files use,
    delete their `__pycache__`.
    """
    _helpers.append(source)
    return source


def lowered(define: Callable[[], object]) -> None:
    """Have `define` teach numba a helper, just before the next kernel is compiled."""
    _lowerings.append(define)


def _is_small(args: tuple[object, ...]) -> bool:
    return all(
        _is_small(arg) if isinstance(arg, tuple) else arg.size < LARGE
        for arg in args
        if isinstance(arg, np.ndarray | tuple)
    )


@functools.cache
def _compile(source: Callable[P, R]) -> Callable[P, R]:
    import numba
    from numba.extending import register_jitable

    options = {"error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
    for helper in tuple(_helpers):
        _register(register_jitable, helper, **options)
    for define in _lowerings:
        define()
    compiled: Callable[P, R]
    try:
        compiled = numba.njit(nogil=True, cache=True, **options)(source)
    except RuntimeError:  # neither the package's folder nor the user's cache can be written
        compiled = numba.njit(nogil=True, **options)(source)
    return compiled


@functools.cache
def _register(register: Callable[..., Any], helper: Callable[..., Any], **options: object) -> None:
    register(forceinline=True, **options)(helper)
