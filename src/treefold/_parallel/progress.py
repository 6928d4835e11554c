"""A progress bar for long work, where someone is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

Advance: TypeAlias = Callable[[float], object]

DELAY = 1.0  # seconds before a bar that nobody asked for appears


def ignore(amount: float) -> None:
    """Progress that is not shown."""


@contextmanager
def progress_bar(total: float, label: str, wanted: bool | None) -> Iterator[Advance]:
    """If `wanted` is None, the bar shows only in a terminal or notebook, and after a delay."""
    watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
    if not (watched if wanted is None else wanted):
        yield ignore
        return
    from tqdm import tqdm

    layout = "{desc} {percentage:3.0f}%|{bar}| {elapsed}<{remaining}"
    delay = 0 if wanted else DELAY
    with tqdm(total=total, desc=label, leave=False, delay=delay, bar_format=layout) as bar:
        yield lambda amount: bar.update(min(amount, total - bar.n))
