"""Running tasks that share one large argument on a user's executor or Dask client."""

import math
import warnings
from collections.abc import Callable, Sequence
from typing import Any, Protocol

import attrs
from toolz import partition_all

from treefold._parallel.progress import Advance

_MOST_COPIES = 16  # a plain executor is sent the shared argument with every task


class Executor(Protocol):
    """A `concurrent.futures.Executor` or a `dask.distributed.Client`."""

    @property
    def submit(self) -> Callable[..., Any]: ...


@attrs.frozen(eq=False)
class _Sealed:
    """Keeps Dask from searching a value for tasks of its own."""

    value: Any


def results_from(
    executor: Executor,
    function: Callable[[Any, Any], object],
    shared: object,
    items: Sequence[object],
    advance: Advance,
) -> list[Any]:
    """`function(shared, item)` for each item, in order."""
    is_dask = hasattr(executor, "scatter")
    options = {"pure": False} if is_dask else {}
    sealed: object = _Sealed(shared)
    if is_dask:
        # As a task's result, not scattered, it reaches each worker once and outlives any of them.
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Sending large graph")
            sealed = executor.submit(_same, sealed, **options)
    size = 1 if is_dask else max(1, math.ceil(len(items) / _MOST_COPIES))
    futures = [
        executor.submit(_task, _Sealed((function, part)), sealed, **options)
        for part in partition_all(size, items)
    ]
    results: list[Any] = []
    try:
        for future in futures:
            results += (part := future.result())
            advance(len(part))
    finally:
        for future in futures:
            future.cancel()
    return results


def _same(sealed: _Sealed) -> _Sealed:
    return sealed


def _task(work: _Sealed, shared: _Sealed) -> list[object]:
    function, items = work.value
    return [function(shared.value, item) for item in items]
