"""Making many instances of a frozen class at once, from values that are known to be sound."""

import gc
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache
from itertools import repeat
from typing import Any, TypeVar, cast

T = TypeVar("T")


def many(cls: type[T], count: int, **fields: Iterable[object]) -> list[T]:
    """As `cls(**row)` for each row of the fields, with no validators, but far faster."""
    draft, fill = _filling(cast(type, cls), tuple(fields))
    made: list[T] = list(map(object.__new__, repeat(draft, count)))
    fill(made, *fields.values())
    return made


@cache
def _filling(cls: type, names: tuple[str, ...]) -> tuple[type, Callable[..., None]]:
    """A writable twin of the class, and a loop that fills its instances and then freezes them.

    The loop is generated, as attrs generates an `__init__`, so that each field is a plain store.
    """
    writable = {"__setattr__": object.__setattr__, "__delattr__": object.__delattr__}
    draft = type(f"_Draft{cls.__name__}", (cls,), {"__slots__": (), **writable})
    targets = ", ".join(f"each.{name}" for name in names)
    scope: dict[str, Any] = {"frozen": cls}
    loop = f"for each, {targets} in zip(*columns): each.__class__ = frozen"
    exec(f"def fill(*columns):\n    {loop}", scope)
    return draft, scope["fill"]


@contextmanager
def uncollected() -> Iterator[None]:
    """Nodes form no cycles, yet the collector would search them again and again as they come."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()
