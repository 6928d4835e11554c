"""Running numba and LLVM on a thread of their own, out of the reach of Ctrl-C.

Python raises `KeyboardInterrupt` on the main thread, at any line. In the middle of numba's import
or of a compile, that leaves numba broken; during a long call into LLVM, it comes seconds late.
"""

import logging  # noqa: F401  (a fork must wait for our lock before it takes logging's)
import os
import sys
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import AbstractContextManager, ExitStack, suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

from treefold._parallel.threads import is_abandoned

R = TypeVar("R")

_POLL = 0.05  # seconds between a waiting worker's looks at whether its call was abandoned

_busy = threading.RLock()
_held_for_fork = ExitStack()
_unwanted: ContextVar[threading.Event | None] = ContextVar("unwanted", default=None)


class _Unwanted(BaseException):
    """Not an `Exception`, which numba might take for a fault in the kernel, and remember."""


def in_background(job: Callable[[], R]) -> R:
    """The result of `job`, from another thread. Jobs take turns, and the wait can be interrupted.

    An interrupted job runs on to its next `checkpoint`, and the process does not exit before then.
    """
    if _unwanted.get() is not None:
        return job()
    results: list[R] = []
    errors: list[BaseException] = []
    done, unwanted = threading.Lock(), threading.Event()

    def run() -> None:
        _unwanted.set(unwanted)
        try:
            with _busy:
                checkpoint()
                results.append(job())
        except BaseException as error:
            errors.append(error)
        done.release()

    thread = threading.Thread(
        target=copy_context().run, args=[run], name="treefold_compiler", daemon=False
    )
    done.acquire()
    try:
        try:
            thread.start()
        except RuntimeError:  # no thread can start while Python exits
            with _busy:
                return job()
        while not done.acquire(timeout=_POLL):
            if is_abandoned():
                raise CancelledError
        thread.join()
    finally:
        unwanted.set()
    if errors:
        raise errors.pop()
    return results[0]


def checkpoint() -> None:
    """End the job here if nobody waits for it. Call it only where an error does no harm."""
    if (unwanted := _unwanted.get()) is not None and unwanted.is_set():
        raise _Unwanted


def _before_fork() -> None:
    """A child would inherit locks without the threads that hold them, so a fork waits for them."""
    _hold(_busy)
    llvmlite = getattr(sys.modules.get("llvmlite.binding.ffi"), "lib", None)
    if llvmlite is not None:  # any thread takes its lock, to free machine code
        _hold(llvmlite._lock)


def _hold(lock: AbstractContextManager[object]) -> None:
    while True:
        with suppress(KeyboardInterrupt):  # Python would drop it here, and fork at once
            _held_for_fork.enter_context(lock)
            return


def _after_fork() -> None:
    _held_for_fork.pop_all().close()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_before_fork, after_in_parent=_after_fork, after_in_child=_after_fork
    )
