"""Strict JSON with one list item to a line, and with a spelling for infinities."""

import json
import math
from collections.abc import Iterator, Mapping

import numpy as np

from treefold.errors import FormatError

_NOT_FINITE = ("inf", "-inf", "nan")
_MOST_BITS = 14_000  # Python reads no integer of more than 4,300 digits


def json_pieces(document: Mapping[str, object], *, escaped: bool) -> Iterator[bytes]:
    """A document as UTF-8. A value that is an iterator is written as it comes, a line an item."""
    encoder = json.JSONEncoder(ensure_ascii=escaped, allow_nan=False)

    def encoded(value: object) -> bytes:
        # A lone surrogate has no UTF-8, but its Python escape is also its JSON escape.
        return encoder.encode(_spelled(value)).encode("utf-8", "backslashreplace")

    for position, (key, value) in enumerate(document.items()):
        yield (b",\n " if position else b"{\n ") + encoded(key) + b": "
        if isinstance(value, Iterator):
            yield b"["
            for line, item in enumerate(value):
                yield b",\n  " if line else b"\n  "
                yield encoded(item)
            yield b"\n ]"
        else:
            yield encoded(value)
    yield b"\n}\n"


def _spelled(value: object) -> object:
    match value:
        case float() if not math.isfinite(value):
            return {"float": repr(float(value))}
        case int() if value.bit_length() > _MOST_BITS:
            raise FormatError("The model holds an integer too long for a file. Give it as text.")
        case str() | int() | float() | None:
            return value
        case dict():
            return {key: _spelled(item) for key, item in value.items()}
        case list() | tuple():
            return list(map(_spelled, value))
        case np.bool_() | np.integer():
            return value.item()
        case np.floating():
            return _spelled(float(value))
    raise FormatError(
        f"The model holds {value!r}, which a model file cannot. Use text, numbers and booleans."
    )


def parsed(data: bytes) -> object:
    """Undo `json_pieces`."""
    try:
        return json.loads(
            data, object_pairs_hook=_object, parse_float=_finite, parse_constant=_finite
        )
    except RecursionError:
        raise FormatError("Its JSON is nested far deeper than a model's.") from None
    except ValueError as error:
        raise FormatError(f"It is cut short, or is not JSON ({error}).") from None


def _object(pairs: list[tuple[str, object]]) -> object:
    match pairs:
        case [("float", str(text))] if text in _NOT_FINITE:
            return float(text)
    members = dict(pairs)
    if len(members) < len(pairs):
        raise FormatError("One of its objects has the same key twice.")
    return members


def _finite(text: str) -> float:
    if not math.isfinite(number := float(text)):
        raise ValueError(f"{text:.30} is not a JSON value that a double can hold")
    return number
