"""The values of flags, from their text."""

import math
from argparse import ArgumentTypeError
from collections.abc import Callable
from contextlib import suppress

_DIRECTIONS = {"up": 1, "1": 1, "+1": 1, "down": -1, "-1": -1}


def whole(least: int) -> Callable[[str], int]:
    def convert(text: str) -> int:
        if not (text.isdecimal() and len(text) < 19 and int(text) >= least):
            raise ArgumentTypeError(f"give a whole number of at least {least}, not {text!r}")
        return int(text)

    return convert


def tree_count(text: str) -> int | str:
    return text if text == "all" else whole(0)(text)


def ordering(text: str) -> tuple[str, list[str]]:
    name, _, values = text.partition("=")
    return name, values.split(",") if values else []


# Each of these is cut at its last equals sign, since a class may be called "<=50K".


def class_weight(text: str) -> tuple[str, float | None]:
    if text == "balanced":
        return text, None
    label, _, weight = text.rpartition("=")
    with suppress(ValueError):
        if label and 0 < float(weight) < math.inf:
            return label, float(weight)
    raise ArgumentTypeError(f"give balanced, or CLASS=WEIGHT with a weight above 0, not {text!r}")


def direction(text: str) -> tuple[str, int]:
    name, _, way = text.rpartition("=")
    if not name or way not in _DIRECTIONS:
        raise ArgumentTypeError(f"give NAME=up or NAME=down, not {text!r}")
    return name, _DIRECTIONS[way]


def renaming(text: str) -> tuple[str, str]:
    label, _, name = text.rpartition("=")
    if not (label and name):
        raise ArgumentTypeError(f"give CLASS=NAME, not {text!r}")
    return label, name
