"""Running numba and LLVM on a thread of their own, out of the reach of Ctrl-C.

Python raises `KeyboardInterrupt` on the main thread, at any line. In the middle of numba's import
or of a compile, that leaves numba broken; during a long call into LLVM, it comes seconds late.
"""

import logging  # noqa: F401  (a fork must wait for our lock before it takes logging's)
import os
import threading
from collections.abc import Callable
from concurrent.futures import CancelledError
from contextlib import suppress
from contextvars import ContextVar, copy_context
from typing import TypeVar

from treefold._parallel.threads import is_abandoned

R = TypeVar("R")

_POLL = 0.05  # seconds between a waiting worker's looks at whether its call was abandoned

_busy = threading.RLock()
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


def _finish_job() -> None:
    """A child would inherit a job's locks without its thread, so a fork waits for the job."""
    while True:
        with suppress(KeyboardInterrupt):  # Python would drop it here, and fork at once
            _busy.acquire()
            return


if hasattr(os, "register_at_fork"):
    os.register_at_fork(
        before=_finish_job, after_in_parent=_busy.release, after_in_child=_busy.release
    )
