"""Loops over arrays that run as plain Python on small input and compiled by numba on large.

Both ways run the same source and give the same bits. Large work is compiled at once. Small work
follows the ski-rental rule: it is interpreted until that has cost as much as compiled code would.
"""

import functools
import operator
import os
import sys
import time
import weakref
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any, ClassVar, Generic, ParamSpec, TypeVar, cast

import numpy as np

from treefold._native.background import in_background
from treefold._native.cache import Cache, cache_for
from treefold._native.fingerprint import Fingerprint, fingerprint

P = ParamSpec("P")
R = TypeVar("R")
F = TypeVar("F", bound=Callable[..., Any])

LARGE = 60_000  # elements in a call's largest array
MANY_STEPS = 1_000_000
LONG = 1.0  # seconds that a fit would take interpreted

# What compiled code costs, in seconds.
_TO_START = 0.5  # numba, once in a process
_TO_LOAD = 0.005  # a kernel from the cache
_TO_COMPILE = 0.3  # the smallest kernel
_TO_COMPILE_A_BYTE = 0.0004  # of the bytecode of a kernel and its helpers

at = cast(Callable[[Any], np.uint64], functools.partial(int))
"""A kernel's unsigned `int`."""

signed = cast(Callable[[Any], int], np.int64)
"""A kernel's `int`. In compiled code `int` leaves an unsigned number unsigned."""


class Kernel(Generic[P, R]):
    """A function of arrays, scalars and tuples. It allocates nothing, and releases the GIL."""

    every: ClassVar["weakref.WeakSet[Kernel[..., Any]]"] = weakref.WeakSet()
    forced: ClassVar[bool | None] = False if os.environ.get("NUMBA_DISABLE_JIT") == "1" else None
    all_spent: ClassVar[float] = 0.0

    def __init__(self, source: Callable[P, R]) -> None:
        self.source = source
        self.compiled: Callable[..., R] | None = None
        self.spent = 0.0  # seconds that compiled code would have saved so far
        self.is_prepared = False
        self.run: Callable[..., R] = self._choose
        functools.update_wrapper(self, source)
        Kernel.every.add(self)

    if TYPE_CHECKING:

        def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...
    else:
        __call__ = property(operator.attrgetter("run"))  # which costs no Python frame

    def use(self, dispatcher: Any) -> None:
        """Run compiled from now on."""
        self.run = dispatcher

    def expect(self, steps: int) -> None:
        """Run compiled if the next call takes many steps, which small arguments would not show."""
        if steps >= MANY_STEPS and self.compiled is None and Kernel.forced is None:
            self.use(_compiled(self))

    def interpreted(self, *args: P.args, **kwargs: P.kwargs) -> R:
        """Run as Python, whatever has been decided."""
        with np.errstate(all="ignore"):
            return self.source(*args, **kwargs)

    def _choose(self, *args: P.args, **kwargs: P.kwargs) -> R:
        if Kernel.forced is None and self.compiled is None:
            wanted = not self.is_prepared and (_is_large(args) or _has_paid([self]))
        else:
            wanted = Kernel.forced is not False
        if wanted:
            self.use(_compiled(self))
            return self.run(*args, **kwargs)
        started = time.thread_time()
        result = self.interpreted(*args, **kwargs)
        if not self.is_prepared:
            _spend(time.thread_time() - started, [self])
        return result

    @functools.cached_property
    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.source, _lowerings)

    @functools.cached_property
    def cache(self) -> Cache:
        return cache_for(self.source, self.fingerprint.digest)

    @functools.cached_property
    def price(self) -> float:
        """The seconds that it takes to get this kernel's code, once numba has started."""
        if self.cache.is_warm():
            return _TO_LOAD
        return _TO_COMPILE + _TO_COMPILE_A_BYTE * self.fingerprint.size


def kernel(source: Callable[P, R]) -> Kernel[P, R]:
    """Declare a kernel. It takes positional arguments only."""
    return Kernel(source)


def kernel_of_fixed_types(source: Callable[P, R]) -> Kernel[P, R]:
    """Declare a kernel that is called often, with many arrays, and always with the same types.

    After its first call they are no longer looked up. With bounds checks on, a change raises.
    """
    return _Fixed(source)


class _Fixed(Kernel[P, R]):
    def use(self, dispatcher: Any) -> None:
        def first(*args: object) -> Any:
            dispatcher.has_fixed_types = True
            result = dispatcher(*args)
            checks = os.environ.get("NUMBA_BOUNDSCHECK") == "1"
            entry = dispatcher if checks else dispatcher.get_overload(dispatcher.signatures[0])
            self.run = vars(self)["entry"] = entry
            return result

        self.run = vars(self).get("entry", first)


def prepare(seconds: float, *kernels: Kernel[..., Any]) -> bool:
    """Decide whether these kernels run compiled in a fit that would take `seconds` interpreted.

    They no longer decide by their arguments. A kernel that is compiled stays so, even if another
    fit asked for that: call its `interpreted` with any argument that only Python can take.
    """
    waiting = [each for each in kernels if each.compiled is None]
    for each in waiting:
        each.is_prepared = True
    if Kernel.forced is not None:
        return Kernel.forced
    if waiting and seconds < LONG:
        _spend(seconds, waiting)
        if not _has_paid(waiting):
            return False
    for each in kernels:
        each.use(_compiled(each))
    return True


@contextmanager
def forced(*, compiled: bool) -> Iterator[None]:
    """For tests: run every kernel, on every thread, compiled or interpreted."""

    def switch(way: bool | None) -> None:
        Kernel.forced = way
        for each in Kernel.every:
            each.run = each._choose

    before = Kernel.forced
    switch(compiled)
    try:
        yield
    finally:
        switch(before)


_helpers: dict[Callable[..., Any], bool] = {}  # whether each is inlined
_lowerings: list[Callable[[], object]] = []


def inline(source: F) -> F:
    """Declare a helper that kernels may call. Its code is copied to each place that calls it."""
    _helpers[source] = True
    return source


def called(source: F) -> F:
    """Declare a helper that need not be inlined. A long one with many callers compiles sooner."""
    _helpers[source] = False
    return source


def lowered(define: Callable[[], object]) -> None:
    """Have `define` teach numba the helpers that it names, before the next kernel is compiled."""
    _lowerings.append(define)


def _is_large(arg: object) -> bool:
    if isinstance(arg, tuple):
        return any(map(_is_large, arg))
    return isinstance(arg, np.ndarray) and arg.size >= LARGE


def _spend(seconds: float, kernels: Sequence[Kernel[..., Any]]) -> None:
    Kernel.all_spent += seconds
    for each in kernels:
        each.spent += seconds


def _has_paid(kernels: Sequence[Kernel[..., Any]]) -> bool:
    """Kernels pay for their own code. The time of all kernels counts towards starting numba."""
    if Kernel.all_spent < _TO_START and "treefold._native.compiler" not in sys.modules:
        return False
    spent = min(each.spent for each in kernels)
    return spent >= _TO_LOAD and spent >= sum(each.price for each in kernels)


def _compiled(kernel: Kernel[..., R]) -> Callable[..., R]:
    """The kernel as numba's function, which loads or compiles code for the types that it meets."""

    def start() -> Callable[..., R]:
        from treefold._native import compiler

        if kernel.compiled is None:
            compiler.teach(at, dict(_helpers), list(_lowerings))
            kernel.compiled = compiler.Dispatcher(kernel.source, kernel.cache)
        return kernel.compiled

    return kernel.compiled or in_background(start)
