"""A value for each partition, held by Dask's workers; and sums of those, in one fixed order.

Partitions are the leaves of a binary tree, numbered as in a heap. Two values are added only if they
are siblings, so a total is the same wherever each part of it was taken:

            1
        2       3           one worker holds partitions 4, 5 and 6, and sends the sums 2 and 6;
      4   5   6   7         another holds 7
"""

import asyncio
import warnings
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import CancelledError, wait
from functools import reduce
from typing import Any, Generic, TypeVar

import attrs
import dask
import distributed
import numpy as np
from toolz import concat, groupby, merge, partition_all

from treefold.errors import StrategyError, TreefoldError

T = TypeVar("T")
R = TypeVar("R")

_FAN_IN = 8  # sums that one task, or the client, takes in


def client_of(executor: object) -> Any:
    """The executor, or else Dask's current client."""
    try:
        client = executor or distributed.get_client()
    except ValueError:
        client = None
    if not isinstance(client, distributed.Client):
        raise StrategyError(
            f"A Dask frame is read on a Dask cluster, but the executor is {executor!r:.60}. "
            "Start a dask.distributed.Client, and pass it as executor=."
        )
    if client.status == "closed":
        raise StrategyError("The Dask client is closed. Pass a running one as executor=.")
    return client


@attrs.frozen(eq=False)
class Spread(Generic[T]):
    """Each future is a group of partitions on one worker: a dict from their places to values."""

    client: Any
    groups: Sequence[Any]

    @classmethod
    def of(cls, client: Any, parts: Sequence[Any], read: Callable[[int, Any], T]) -> "Spread[T]":
        """`read(number, partition)` of each delayed partition, as a group of its own.

        Partitions that are not yet anywhere are dealt in runs, whose sums collapse on their worker.
        """
        first = 1 << (len(parts) - 1).bit_length()
        task = dask.delayed(_Call(_placed, read, first), pure=False)
        tasks = [task(number, part) for number, part in enumerate(parts)]
        seats = list(concat([worker] * count for worker, count in client.nthreads().items()))
        if not seats or _have_inputs(parts):
            return cls(client, client.compute(tasks))
        runs = groupby(lambda n: seats[n * len(seats) // len(parts)], range(len(parts)))
        dealt = (
            client.compute([tasks[n] for n in run], workers=[worker], allow_other_workers=True)
            for worker, run in runs.items()
        )
        return cls(client, list(concat(dealt)))

    def grouped(self) -> "Spread[T]":
        """With one group for each of a worker's threads. Nothing moves."""
        client = self.client
        _gathered(client, _mapped(client, _Call(len), self.groups))
        holders, threads = client.who_has(self.groups), client.nthreads()
        held = groupby(lambda future: min(holders[future.key], default=""), self.groups)
        runs = [
            [futures[n] for n in run]
            for worker, futures in held.items()
            for run in np.array_split(range(len(futures)), threads.get(worker, 1))
        ]
        return Spread(client, _mapped(client, _Call(merge), list(filter(None, runs))))

    def map(self, function: Callable[..., R], *others: "Spread[Any]") -> "Spread[R]":
        """`function` of each partition's value here and in the others."""
        groups = (spread.groups for spread in (self, *others))
        return Spread(self.client, _mapped(self.client, _Call(_each, function), *groups))

    def total(
        self, function: Callable[..., R], plus: Callable[[R, R], R], *others: "Spread[Any]"
    ) -> R:
        """The sum of what `map` would give."""
        client, groups = self.client, (spread.groups for spread in (self, *others))
        futures = _mapped(client, _Call(_summed, function, plus), *groups)
        while len(futures) > _FAN_IN:
            runs = list(map(list, partition_all(_FAN_IN, futures)))
            futures = _mapped(client, _Call(_joined, plus), runs)
        sums: dict[int, R] = _joined(plus, _gathered(client, futures))
        in_order = [sums[place] for place in sorted(sums, key=bin)]
        return reduce(plus, in_order[1:], in_order[0])


class _Call:
    """Keeps Dask from searching a function's arguments for tasks, or printing them for a name."""

    def __init__(self, function: Callable[..., Any], *first: Any) -> None:
        named = first[0] if first else function
        self.__name__ = f"treefold_{getattr(named, 'func', named).__name__.strip('_')}"
        self.function, self.first = function, first

    def __call__(self, *arguments: object) -> Any:
        return self.function(*self.first, *arguments)


def _have_inputs(parts: Sequence[Any]) -> bool:
    """Whether they are on workers already, or take more than one task to make."""
    graph = parts[0].dask
    return bool(distributed.futures_of(parts[0])) or len(graph.cull({parts[0].key})) > 1


def _placed(read: Callable[[int, Any], T], first: int, number: int, part: Any) -> dict[int, T]:
    return {first + number: read(number, part)}


def _each(function: Callable[..., R], *groups: dict[int, Any]) -> dict[int, R]:
    return {place: function(*(group[place] for group in groups)) for place in groups[0]}


def _summed(
    function: Callable[..., R], plus: Callable[[R, R], R], *groups: dict[int, Any]
) -> dict[int, R]:
    return _joined(plus, ({at: function(*(group[at] for group in groups))} for at in groups[0]))


def _joined(plus: Callable[[R, R], R], parts: Iterable[dict[int, R]]) -> dict[int, R]:
    sums: dict[int, R] = {}
    for place, value in concat(part.items() for part in parts):
        while place ^ 1 in sums:
            sibling = sums.pop(place ^ 1)
            place, value = place >> 1, plus(sibling, value) if place & 1 else plus(value, sibling)
        sums[place] = value
    return sums


def _mapped(client: Any, call: _Call, *arguments: Sequence[Any]) -> list[Any]:
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")
        return list(client.map(call, *arguments, pure=False))


def _gathered(client: Any, futures: Sequence[Any]) -> list[Any]:
    """Dask repeats the work of a lost worker, but for a cluster that is stuck it waits for ever."""
    patience = dask.utils.parse_timedelta(dask.config.get("distributed.comm.timeouts.connect"))
    fetching = client.gather(futures, asynchronous=True)
    pending, idle = asyncio.run_coroutine_threadsafe(fetching, client.loop.asyncio_loop), 0
    try:
        while not wait([pending], timeout=1).done:
            if (idle := idle + 1 if (why := _why_stuck(client)) else 0) > patience:
                raise TreefoldError(f"The cluster has run no task for {idle} s. {why}")
        return list(pending.result())
    except (CancelledError, distributed.KilledWorker) as error:
        raise TreefoldError(
            f"Dask lost some rows and could not make them again ({error}). Read the frame from "
            "files, and give the workers more memory or the frame smaller partitions."
        ) from error
    finally:
        pending.cancel()


def _why_stuck(client: Any) -> str | None:
    """A paused worker keeps the tasks that it was given, and one that is running may free it."""
    if not (workers := client.scheduler_info(n_workers=-1)["workers"].values()):
        return "It has no worker. Start some."
    paused = sum(worker["status"] == "paused" for worker in workers)
    tasks = (worker["metrics"].get("task_counts", {}) for worker in workers)
    if not paused or any(own.get("executing") or own.get("long-running") for own in tasks):
        return None
    return (
        f"Dask has paused {paused} of its {len(workers)} workers for lack of memory. Give them a "
        "higher memory_limit, add workers, or give the frame smaller partitions."
    )
