"""A progress bar and notices for long work, where someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from typing import TypeAlias

Advance: TypeAlias = Callable[[float], object]

DELAY = 1.0  # seconds before a bar that nobody asked for appears

_quiet = ContextVar("quiet", default=False)


def ignore(amount: float) -> None:
    """Progress that is not shown."""


@contextmanager
def progress_bar(total: float, label: str, wanted: bool | None) -> Iterator[Advance]:
    """If `wanted` is None, the bar shows only in a terminal or notebook, and after a delay."""
    if not (_is_watched() if wanted is None else wanted):
        yield ignore
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    delay = 0 if wanted else DELAY
    with tqdm(total=total, desc=label, leave=False, delay=delay, bar_format=layout) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))


@contextmanager
def quiet(wanted: bool) -> Iterator[None]:
    """If `wanted`, show no notice from this thread, nor from the workers that it starts."""
    token = _quiet.set(wanted or _quiet.get())
    try:
        yield
    finally:
        _quiet.reset(token)


def notify(line: str) -> bool:
    """Show a line in a terminal or notebook, above any bar. Returns whether it was shown."""
    with suppress(OSError, ValueError):  # stderr is closed
        if _is_watched() and not _quiet.get():
            from tqdm import tqdm

            tqdm.write(line, file=sys.stderr, nolock=True)
            return True
    return False


def _is_watched() -> bool:
    return "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
