"""The parts of messages about data: where the fault is, and the option that mends it."""

import inspect
import shlex
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeAlias

import attrs

from treefold.errors import DataError, DataWarning

Place: TypeAlias = Callable[[int], str]
"""Words for where a row is: "row 3" in a table, "line 5" in a file."""

_FLAGS = ContextVar("flags", default=False)
_TAKE_LISTS = ("categorical", "columns", "extra", "ignore", "missing")


def row_number(row: int) -> str:
    return f"row {row}"


@attrs.frozen
class Origin:
    """The column that some cells came from."""

    name: str
    place: Place = row_number

    def fault(self, row: int, value: object, problem: str) -> DataError:
        """An error about one cell; `problem` finishes the sentence and gives the way out."""
        return DataError(f"Column {self.name!r} has {shown(value)} in {self.place(row)}{problem}")


def shown(value: object) -> str:
    """A user's value, cut short if it is long."""
    text = repr(value)
    return text if len(text) <= 60 else f"{text[:57]}..."


def listed(values: Sequence[object], most: int = 12) -> str:
    return ", ".join(map(shown, values[:most])) + (", ..." if len(values) > most else "")


def option(name: str, *values: str) -> str:
    """How the user would give this option: as a keyword, or as a flag on the command line."""
    value = ",".join(values)
    if _FLAGS.get():
        return f"--{name.replace('_', '-')}{'=' if value[:1] == '-' else ' '}{shlex.quote(value)}"
    return f"{name}={[*values] if name in _TAKE_LISTS else value!r}"


def worded(in_python: str, in_flags: str) -> str:
    """Advice that takes other words on the command line."""
    return in_flags if _FLAGS.get() else in_python


@contextmanager
def options_as_flags(are_flags: bool = True) -> Iterator[None]:
    """Make messages name command-line flags instead of keywords."""
    token = _FLAGS.set(are_flags)
    try:
        yield
    finally:
        _FLAGS.reset(token)


def warn(message: str) -> None:
    """Give a `DataWarning` that points at the first caller outside this package."""
    frame, level = inspect.currentframe(), 1
    while frame and frame.f_globals.get("__name__", "").startswith("treefold."):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, DataWarning, stacklevel=level)
