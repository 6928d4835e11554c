"""A digest of all that decides a kernel's machine code, found without importing numba.

It covers the bytecode and constants that the kernel can reach, in whatever file they are. They are
read from memory, so a file that changes under a running process cannot mislabel its code.
"""

import functools
import hashlib
import importlib.util
import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

import numpy as np

_PLAIN = (bool, int, float, complex, str, bytes, np.generic, np.dtype)


class Fingerprint(NamedTuple):
    digest: bytes
    size: int  # bytes of bytecode in the kernel and its helpers


def fingerprint(source: Callable[..., Any], lowerings: Sequence[Callable[[], Any]]) -> Fingerprint:
    """A lowering counts if it names a function that the kernel can reach."""
    reach = _Reach({"treefold", source.__module__.partition(".")[0]})
    parts = list(reach.describe(source))
    size, reached = reach.size, set(reach.seen)
    for define in sorted(lowerings, key=lambda each: (each.__module__, each.__qualname__)):
        if reached & {id(value) for value in _named(getattr(define, "__wrapped__", define))}:
            parts += reach.describe(define)
    return Fingerprint(hashlib.sha256(_toolchain() + repr(parts).encode()).digest(), size)


class _Reach:
    """A walk from a function through the values that it names, within some packages."""

    def __init__(self, packages: set[str]) -> None:
        self.packages = packages
        self.seen: set[int] = set()
        self.size = 0

    def describe(self, value: Any) -> Iterator[object]:
        if isinstance(value, _PLAIN):
            yield repr(value)
        elif isinstance(value, np.ndarray):
            yield value.dtype, value.shape, value.tobytes()
        elif isinstance(value, set | frozenset):
            yield sorted(map(repr, value))
        elif isinstance(value, tuple | list | dict):
            items = value.items() if isinstance(value, dict) else value
            yield getattr(value, "_fields", ()), [list(self.describe(item)) for item in items]
        elif isinstance(value, CodeType):
            self.size += len(value.co_code)
            yield value.co_code, value.co_names, value.co_varnames
            yield from self.describe(value.co_consts)
        elif isinstance(value, ModuleType):
            yield value.__name__
        else:
            yield getattr(value, "__name__", type(value).__name__)
            package = str(getattr(value, "__module__", "")).partition(".")[0]
            if callable(value) and package in self.packages and id(value) not in self.seen:
                self.seen.add(id(value))
                yield from self.describe(_contents(value))


def _contents(value: Any) -> list[object]:
    """What a function or class is made of."""
    if isinstance(value, FunctionType):
        return [value.__code__, value.__defaults__, value.__kwdefaults__, _named(value)]
    if isinstance(value, type):
        methods = [each for each in vars(value).values() if isinstance(each, FunctionType)]
        return [getattr(value, "_fields", ()), getattr(value, "_field_defaults", ()), methods]
    return [getattr(value, "__wrapped__", None)]


def _named(function: Any) -> list[object]:
    """The values of a function's free and global names, and of those as modules' attributes."""
    names = list(dict.fromkeys(_names(function.__code__)))
    values = [function.__globals__[name] for name in names if name in function.__globals__]
    values += [cell.cell_contents for cell in function.__closure__ or ()]
    homes = ("treefold", function.__module__.partition(".")[0])
    for value in values:  # which grows, so that `package.module.helper` is found
        if isinstance(value, ModuleType) and value.__name__.partition(".")[0] in homes:
            inside = [vars(value)[name] for name in names if name in vars(value)]
            values += [each for each in inside if not any(each is known for known in values)]
    return values


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


@functools.cache
def _toolchain() -> bytes:
    """The versions of the compilers, the settings that change their output, and our use of them."""
    specs = [importlib.util.find_spec(name) for name in ("numba", "llvmlite")]
    files = [Path(spec.origin).with_name("_version.py") for spec in specs if spec and spec.origin]
    files += [
        Path(__file__).with_name(name) for name in ("compiler.py", "pipeline.py", "indexing.py")
    ]
    settings = [os.environ.get(name) for name in ("NUMBA_BOUNDSCHECK", "NUMBA_OPT")]
    digest = hashlib.sha256(repr([np.__version__, settings]).encode())
    for file in files:
        with suppress(OSError):  # an application in one archive has no such files
            digest.update(file.read_bytes())
    return digest.digest()
