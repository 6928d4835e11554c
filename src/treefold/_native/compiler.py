"""Kernels and their helpers as numba's functions. Import this only `in_background`."""

import functools
import inspect
import pickle
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy.ma  # noqa: F401  (or numba would, on the caller's thread, where a fork does not wait)
from numba import types
from numba.core import caching, compiler, serialize
from numba.core.imputils import lower_builtin
from numba.core.registry import CPUDispatcher, cpu_target
from numba.core.runtime import rtsys
from numba.core.typing.templates import AbstractTemplate, fold_arguments, infer_global
from numba.extending import type_callable

from treefold._native.background import checkpoint, in_background
from treefold._native.cache import Cache
from treefold._native.pipeline import Pipeline
from treefold._parallel.progress import notify

_OPTIONS = {"nopython": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}
_NOTICE = "treefold is compiling its loops for this machine. Later runs will reuse them."


class Dispatcher(CPUDispatcher):  # type: ignore[misc]
    """A kernel that gets its code for new argument types in the background."""

    has_fixed_types = False

    def __init__(self, source: Callable[..., Any], cache: Cache) -> None:
        super().__init__(source, {}, {**_OPTIONS, "nogil": True}, Pipeline)
        self._cache = _Overloads(cache)

    def _compile_for_args(self, *args: object) -> Any:
        entry = in_background(functools.partial(super()._compile_for_args, *args))
        if self.has_fixed_types and len(self.overloads) > 1:
            raise TypeError(f"{self.py_func.__name__} has fixed types, but got {self.signatures}.")
        return entry


class _Overloads(caching.NullCache):  # type: ignore[misc]
    """A `Cache` as numba expects one. numba compiles whatever it fails to load."""

    has_notified = False

    def __init__(self, cache: Cache) -> None:
        self.cache = cache

    def load_overload(self, args: Any, context: Any) -> Any:
        if (code := self.cache.load(_key(args))) is not None:
            with suppress(Exception):  # such as an argument's class that has moved
                rtsys.initialize(context)
                return compiler.CompileResult._rebuild(context, *pickle.loads(code))
        _Overloads.has_notified = _Overloads.has_notified or notify(_NOTICE)
        return None

    def save_overload(self, args: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:  # which are addresses in this process
            self.cache.save(_key(args), serialize.dumps(result._reduce()))


def _key(args: Sequence[Any]) -> str:
    """The processor and the types. The name of a named tuple's type omits its fields."""

    def spelt(kind: Any) -> object:
        members = map(spelt, kind) if isinstance(kind, types.BaseTuple) else ()
        return str(kind), getattr(kind, "fields", ()), *members

    return repr([cpu_target.target_context.codegen().magic_tuple(), *map(spelt, args)])


def teach(
    at: Callable[..., Any],
    helpers: Mapping[Callable[..., Any], bool],
    lowerings: Sequence[Callable[[], object]],
) -> None:
    """Make known to numba those of the functions that it has not met yet."""
    _teach_at(at)
    for helper, is_inlined in helpers.items():
        _teach_helper(helper, is_inlined)
    for define in lowerings:
        _teach_lowering(define)


@functools.cache
def _teach_at(at: Callable[..., Any]) -> None:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return context.cast(builder, args[0], signature.args[0], types.uint64)

    type_callable(at)(lambda _: lambda index: types.uint64)
    lower_builtin(at, types.Any)(generate)


@functools.cache
def _teach_lowering(define: Callable[[], object]) -> None:
    define()


@functools.cache
def _teach_helper(helper: Callable[..., Any], is_inlined: bool) -> None:
    """Unlike `register_jitable`, this makes no machine code for a helper apart from its kernel."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(helper)

        def generic(self, args: Any, keywords: Any) -> Any:
            checkpoint()
            parameters = inspect.signature(helper)
            given, omitted = (lambda _, __, kind: kind), (lambda _, __, value: types.Omitted(value))
            args = fold_arguments(parameters, args, keywords, given, omitted, None)
            args = tuple(map(types.unliteral, args))  # or each constant would get its own copy
            return _translated(helper, is_inlined, args).signature.replace(pysig=parameters)

    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        result = _translated(helper, is_inlined, signature.args)
        context.add_linking_libs([result.library])
        as_passed = signature.replace(args=result.fndesc.argtypes)
        return context.call_internal(builder, result.fndesc, as_passed, args)

    infer_global(helper, types.Function(Template))
    lower_builtin(helper, types.VarArg(types.Any))(generate)


@functools.cache
def _translated(helper: Callable[..., Any], is_inlined: bool, args: tuple[Any, ...]) -> Any:
    """A helper in LLVM's language, for these argument types."""
    flags = compiler.Flags()
    options = {**_OPTIONS, "forceinline": is_inlined, "no_cpython_wrapper": True}
    cpu_target.options.parse_as_flags(flags, options)
    flags.no_compile = True
    contexts = cpu_target.typing_context, cpu_target.target_context
    return compiler.compile_extra(*contexts, helper, args, None, flags, {}, pipeline_class=Pipeline)
