"""Sharing independent pieces of work among threads."""

import os
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

import attrs

from treefold._settings import is_whole
from treefold.errors import StrategyError

T = TypeVar("T")
R = TypeVar("R")


@attrs.frozen
class Threads:
    """The calling thread and `count - 1` others."""

    count: int = 1
    pool: ThreadPoolExecutor | None = None

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`function` of each item, in order. After an error or Ctrl-C no further item starts."""
        if self.pool is None or len(items) < 2:
            return [function(item) for item in items]
        waiting = iter(list(enumerate(items)))
        results: dict[int, R] = {}

        def work() -> None:
            try:
                for index, item in waiting:
                    results[index] = function(item)
            finally:
                list(waiting)

        others = [self.pool.submit(work) for _ in range(min(self.count, len(items)) - 1)]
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
            yield Threads(count, pool)
