"""Recursion that keeps its frames on the heap, so that depth is no limit.

A recursive function is written as a generator that yields each recursive call and receives its
result: `below = yield size(node.below)`. `run` drives it.
"""

from collections.abc import Generator, Iterable
from typing import Any, TypeAlias, TypeVar

T = TypeVar("T")
Recursion: TypeAlias = Generator[Any, Any, T]


def run(call: Recursion[T]) -> T:
    """The result of a recursive call."""
    frames: list[Recursion[Any]] = [call]
    result: Any = None
    while frames:
        try:
            frames += [frames[-1].send(result)]
            result = None
        except StopIteration as returned:
            del frames[-1]
            result = returned.value
    final: T = result
    return final


def each(calls: Iterable[Recursion[T]]) -> Recursion[list[T]]:
    """The results of several recursive calls, in order."""
    results = []
    for call in calls:
        results.append((yield call))
    return results
