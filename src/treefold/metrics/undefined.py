"""Saying that a figure rests on a convention, because its formula has no value on these rows."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from treefold.data.advice import warn

_NOTES: ContextVar[list[str] | None] = ContextVar("notes", default=None)


def undefined(message: str) -> None:
    """Give a `DataWarning`, unless a caller is `noting`."""
    notes = _NOTES.get()
    if notes is None:
        warn(message)
    else:
        notes.append(message)


@contextmanager
def noting() -> Iterator[list[str]]:
    """Collect the messages, for a caller that knows the fold or that runs in another process."""
    notes: list[str] = []
    token = _NOTES.set(notes)
    try:
        yield notes
    finally:
        _NOTES.reset(token)
