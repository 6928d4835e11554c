"""Taking typed values out of parsed JSON. Anything unexpected is a `FormatError` with its place."""

import reprlib
import sys
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias, TypeVar

from treefold.data.schema import Label
from treefold.errors import FormatError

T = TypeVar("T")

Reader: TypeAlias = Callable[[object, str], T]
"""Checks and converts a value, given its place in the file, such as `nodes[3].threshold`."""


def unexpected(value: object, place: str, expected: str) -> FormatError:
    return FormatError(f"{place} is {reprlib.repr(value)}, but must be {expected}.")


def text(value: object, place: str) -> str:
    if not isinstance(value, str):
        raise unexpected(value, place, "a string")
    return value


def whole(value: object, place: str) -> int:
    if type(value) is not int or value < 0:
        raise unexpected(value, place, "a whole number of at least 0")
    return value


def number(value: object, place: str) -> float:
    if type(value) is float or (type(value) is int and abs(value) <= sys.float_info.max):
        return float(value)
    raise unexpected(value, place, "a number")


def label(value: object, place: str) -> Label:
    if not isinstance(value, Label) or value != value:
        raise unexpected(value, place, "a string, a number or a boolean")
    return value


def choice(*choices: str) -> Reader[str]:
    def read(value: object, place: str) -> str:
        if value not in choices:
            raise unexpected(value, place, " or ".join(map(repr, choices)))
        return str(value)

    return read


def list_of(item: Reader[T]) -> Reader[tuple[T, ...]]:
    def read(value: object, place: str) -> tuple[T, ...]:
        if not isinstance(value, list):
            raise unexpected(value, place, "a list")
        return tuple([item(each, f"{place}[{index}]") for index, each in enumerate(value)])

    return read


def record(
    required: Mapping[str, Reader[object]], optional: Mapping[str, Reader[object]] | None = None
) -> Reader[dict[str, Any]]:
    """An object with all of the `required` keys, any of the `optional` ones, and no others."""
    readers = {**required, **(optional or {})}

    def read(value: object, place: str) -> dict[str, Any]:
        if not isinstance(value, dict):
            raise unexpected(value, place, "an object")
        for key in (key for key in required if key not in value):
            raise FormatError(f"{place} lacks the key {key!r}.")
        for key in (key for key in value if key not in readers):
            raise FormatError(f"{place} has the unknown key {reprlib.repr(key)}.")
        return {key: readers[key](each, f"{place}.{key}") for key, each in value.items()}

    return read


def either(key: str, having: Reader[T], lacking: Reader[T]) -> Reader[T]:
    """One of two kinds of object, told apart by whether it has `key`."""

    def read(value: object, place: str) -> T:
        return (having if isinstance(value, dict) and key in value else lacking)(value, place)

    return read


def built(make: Callable[..., T], fields: Reader[dict[str, Any]]) -> Reader[T]:
    """What `make` gives for a record's keys as its keyword arguments."""
    return lambda value, place: make(**fields(value, place))


def unread(value: object, place: str) -> object:
    """For a value whose meaning depends on others, and which is checked once those are read."""
    return value


numbers = list_of(number)
labels = list_of(label)
