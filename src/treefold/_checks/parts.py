"""What all pluggable parts share: being made from a function, and being blamed for a fault."""

import functools
import inspect
import sys
import types
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar, cast

import attrs
import numpy as np

from treefold._basics.arrays import Array, Bools, Floats
from treefold.errors import StrategyError, TreefoldError

P = ParamSpec("P")
R = TypeVar("R")


def name_of(part: object) -> str:
    return part.__name__ if inspect.isroutine(part) else repr(part)


def blaming(part: object, call: Callable[P, R], /, *args: P.args, **kwargs: P.kwargs) -> R:
    """Make a call on behalf of `part`. If it raises, name the part and keep the traceback."""
    try:
        return call(*args, **kwargs)
    except (TreefoldError, MemoryError):
        raise
    except Exception as error:
        raise StrategyError(f"{name_of(part)} raised {type(error).__name__}: {error}") from error


def shaped(part: object, result: object, shape: tuple[int, ...], meaning: str) -> Floats:
    """What `part` returned, as floats, provided that it has the right shape."""
    return _checked(part, result, "fiub", shape, meaning).astype(np.float64, copy=False)


def decided(part: object, result: object, shape: tuple[int, ...], meaning: str) -> Bools:
    """What `part` returned, provided that it is booleans of the right shape."""
    return _checked(part, result, "b", shape, meaning)


def _checked(
    part: object, result: object, kinds: str, shape: tuple[int, ...], meaning: str
) -> Array:
    ready = type(result) is np.ndarray or hasattr(type(result), "stands_in")  # as when tracing
    array: Any = result if ready else blaming(part, np.asarray, result)
    if array.dtype.kind not in kinds:
        raise StrategyError(f"{name_of(part)} returned {result!r:.80}. It must return {meaning}.")
    if array.shape != shape:
        raise StrategyError(
            f"{name_of(part)} returned shape {array.shape}, but must return {meaning}, shape "
            f"{shape}. Check that every sum, mean and max has its axis=."
        )
    return cast(Array, array)


def keywords_wanted(function: Callable[..., object], offered: tuple[str, ...]) -> tuple[str, ...]:
    """Which of the `offered` names appear among a function's parameters, after its first."""
    try:
        names = list(inspect.signature(function).parameters)[1:]
    except ValueError:  # a built-in with no signature
        return ()
    return tuple(name for name in names if name in offered)


class Decorated:
    """A base for attrs classes that stand in for their first field, `function`.

    The part prints as the function's name and pickles as the function would have: by name, or by
    value where cloudpickle sends a script's own functions to other machines.
    """

    function: Callable[..., Any]

    def __attrs_post_init__(self) -> None:
        if not callable(self.function):
            raise StrategyError(f"Expected a function to decorate, not {self.function!r}.")
        names = ("__module__", "__name__", "__qualname__", "__doc__")
        vars(self).update(
            {n: getattr(self.function, n) for n in names if hasattr(self.function, n)}
        )
        vars(self).update(__wrapped__=self.function)

    def __repr__(self) -> str:
        return name_of(self.function)

    @functools.cached_property
    def _named(self) -> Callable[..., Any]:
        """A copy of the function under a name that leads to it: its own now leads to the part."""
        source = self.function
        assert isinstance(source, types.FunctionType)
        copy = types.FunctionType(
            source.__code__, source.__globals__, None, source.__defaults__, source.__closure__
        )
        copy.__kwdefaults__ = source.__kwdefaults__
        copy.__name__, copy.__module__ = source.__name__, source.__module__
        copy.__qualname__ = f"{source.__qualname__}._named"
        vars(copy).update(vars(source))
        return copy

    def __reduce__(self) -> tuple[object, ...]:
        part: Any = self
        fields = attrs.asdict(part, recurse=False)
        if (owner := _owner(self.function)) is not None:
            fields["function"] = owner._named
        return _restored, (type(self), fields)


def _owner(function: Any) -> Decorated | None:
    """The part that has taken over a function's name in its module."""
    if not isinstance(function, types.FunctionType):
        return None
    found: object = sys.modules.get(function.__module__)
    for name in function.__qualname__.removesuffix("._named").split("."):
        found = getattr(found, name, None)
    if isinstance(found, Decorated) and function in (found.function, vars(found).get("_named")):
        return found
    return None


def _restored(cls: type[Decorated], fields: dict[str, Any]) -> Decorated:
    if (owner := _owner(fields["function"])) is None:
        return cls(**fields)
    part = cls(**fields | {"function": owner.function})
    # An earlier release's pickle lacks the declarations that were added since.
    is_owner = type(owner) is cls and all(getattr(part, n) == getattr(owner, n) for n in fields)
    return owner if is_owner else part


def settings_repr(value: Any) -> str:
    """An attrs value with only the fields that differ from their defaults."""
    fields = [(f, getattr(value, f.name)) for f in attrs.fields(type(value))]
    shown = (
        f"{f.name}={name_of(own)}" for f, own in fields if own is not f.default and own != f.default
    )
    return f"{type(value).__name__}({', '.join(shown)})"
