"""The part of Universal Binary JSON that XGBoost writes."""

from io import BytesIO
from typing import Any

import numpy as np

_NUMBERS = {b"i": "i1", b"U": "u1", b"I": ">i2", b"l": ">i4", b"L": ">i8", b"d": ">f4", b"D": ">f8"}
_CONSTANTS = {b"Z": None, b"T": True, b"F": False}


def decoded(data: bytes) -> Any:
    """What `json.loads` would give for the same document. A fault is a `ValueError`."""
    stream = BytesIO(data)

    def take(size: int = 1) -> bytes:
        if not 0 <= size <= len(data) - stream.tell():
            raise ValueError("it ends too soon")
        return stream.read(size)

    def skips(mark: bytes) -> bool:
        return data.startswith(mark, stream.tell()) and bool(take())

    def numbers(mark: bytes, count: int) -> Any:
        if mark not in _NUMBERS:
            raise ValueError(f"byte {stream.tell():,} is not UBJSON")
        kind = np.dtype(_NUMBERS[mark])
        return np.frombuffer(take(count * kind.itemsize), kind).tolist()

    def number() -> Any:
        return numbers(take(), 1)[0]

    def members(end: bytes) -> Any:
        return range(number()) if skips(b"#") else iter(lambda: skips(end), True)

    def value() -> Any:
        match mark := take():
            case b"{":
                return {take(number()).decode(): value() for _ in members(b"}")}
            case b"[" if skips(b"$"):
                return numbers(take(2).removesuffix(b"#"), number())
            case b"[":
                return [value() for _ in members(b"]")]
            case b"S":
                return take(number()).decode()
        return _CONSTANTS[mark] if mark in _CONSTANTS else numbers(mark, 1)[0]

    return value()
