"""Sharing independent pieces of work among threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import attrs

from treefold._checks.settings import is_whole
from treefold.errors import StrategyError

T = TypeVar("T")
R = TypeVar("R")


@attrs.frozen
class Threads:
    """The calling thread and `count - 1` others."""

    count: int = 1
    pool: ThreadPoolExecutor | None = None
    abandoned: threading.Event = attrs.field(factory=threading.Event)

    def alone(self) -> "Threads":
        """One thread, for work inside an item of `map`. It gives up when the whole call does."""
        return Threads(abandoned=self.abandoned)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`function` of each item, in order. After an error or Ctrl-C no further item starts."""
        waiting = iter(list(enumerate(items)))
        results: dict[int, R] = {}

        def work() -> None:
            try:
                for index, item in waiting:
                    if self.abandoned.is_set():
                        raise CancelledError
                    results[index] = function(item)
            finally:
                list(waiting)

        helping = range(min(self.count, len(items)) - 1)
        others = [self.pool.submit(work) for _ in helping] if self.pool else []
        work()
        for other in others:
            if not other.cancel():
                other.result()
        return [results[index] for index in range(len(items))]


def thread_count(threads: int | None) -> int:
    """The number of threads that a `threads=` argument asks for: None means one per core."""
    if threads is None:
        cores = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(cores) if cores else os.cpu_count() or 1
    if not is_whole(threads, 1):
        raise StrategyError(f"threads must be at least 1, or None for all cores, not {threads!r}.")
    return threads


@contextmanager
def started(threads: int | None) -> Iterator[Threads]:
    """Threads that live for one call, so that none is left behind to trouble a fork."""
    count = thread_count(threads)
    if count == 1:
        yield Threads()
    else:
        with ThreadPoolExecutor(count - 1, thread_name_prefix="treefold") as pool:
            team = Threads(count, pool)
            try:
                yield team
            finally:
                team.abandoned.set()
