"""Sharing independent pieces of work among threads."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager
from contextvars import ContextVar, copy_context
from queue import SimpleQueue
from typing import Any, TypeAlias, TypeVar

import attrs

from treefold._checks.settings import is_whole
from treefold.errors import StrategyError

T = TypeVar("T")
R = TypeVar("R")

# A worker holds the lock while it does the work. If the caller gets it first, the offer is void.
_Offer: TypeAlias = tuple[Callable[[], None], threading.Lock, list[BaseException]]

# On a worker, the `abandoned` event of its call and of each call around that one.
_serving: ContextVar[tuple[threading.Event, ...]] = ContextVar("serving", default=())


class Pool:
    """Workers that take offers of work from one queue. None starts before it is needed."""

    def __init__(self, size: int, abandoned: threading.Event) -> None:
        self.offers: SimpleQueue[_Offer | None] = SimpleQueue()
        self.unstarted = size
        self._abandoned = abandoned
        self._context = copy_context()
        self._workers: list[threading.Thread] = []
        self._starting = threading.Lock()

    def start(self, count: int) -> None:
        """Start up to `count` more workers."""
        with self._starting:
            for _ in range(min(count, self.unstarted)):
                run, name = self._context.copy().run, f"treefold_{len(self._workers)}"
                worker = threading.Thread(target=run, args=[self._serve], name=name, daemon=True)
                self.unstarted -= 1
                self._workers.append(worker)
                worker.start()

    def close(self) -> None:
        """Let each worker finish its item, and wait for it to end."""
        self._abandoned.set()
        self.offers.put(None)
        with self._starting:
            self.unstarted = 0
        for worker in self._workers:
            if worker.is_alive():
                worker.join()

    def _serve(self) -> None:
        _serving.set((*_serving.get(), self._abandoned))
        while offer := self.offers.get():
            work, lock, errors = offer
            if lock.acquire(False):
                try:
                    work()
                except BaseException as error:
                    errors.append(error)
                lock.release()
            del offer, work, errors  # or an idle worker would keep the results alive
        self.offers.put(None)  # for the next worker


@attrs.frozen
class Threads:
    """The calling thread and `count - 1` others."""

    count: int = 1
    pool: Pool | None = None
    abandoned: threading.Event = attrs.field(factory=threading.Event)

    def alone(self) -> "Threads":
        """One thread, for work inside an item of `map`. It gives up when the whole call does."""
        return Threads(abandoned=self.abandoned)

    def map(self, function: Callable[[T], R], items: Sequence[T]) -> list[R]:
        """`function` of each item, in order. After an error or Ctrl-C no further item starts."""
        if self.abandoned.is_set():
            raise CancelledError
        if (size := len(items)) == 1:
            return [function(items[0])]
        waiting = enumerate(list(items))
        results: list[Any] = [None] * size
        errors: list[BaseException] = []

        def work() -> None:
            try:
                for index, item in waiting:
                    if index > 1 and self.abandoned.is_set():
                        raise CancelledError
                    results[index] = function(item)
            finally:
                list(waiting)

        locks: list[threading.Lock] = []
        if self.pool:
            helpers = (self.count if self.count < size else size) - 1
            if self.pool.unstarted:
                self.pool.start(helpers)
            for _ in range(helpers):
                locks += [threading.Lock()]
                self.pool.offers.put((work, locks[-1], errors))
        work()
        for lock in locks:
            lock.acquire()
            if errors:
                raise errors[0]
        return results


def is_abandoned() -> bool:
    """Whether this thread is a worker whose caller has stopped waiting for it."""
    return any(event.is_set() for event in _serving.get())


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
        abandoned = threading.Event()
        pool = Pool(count - 1, abandoned)
        try:
            yield Threads(count, pool, abandoned)
        finally:
            pool.close()
