"""An array with no numbers in it, which records what is done to it."""

import functools
import operator
import sys
import traceback
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import numpy as np

from treefold._basics.arrays import Array
from treefold.tracing import functions, steps
from treefold.tracing.forms import CANDIDATES, MOST_NUMBERS, Form, outcome
from treefold.tracing.operations import DTYPES
from treefold.tracing.scalars import BOOL, FLOAT
from treefold.tracing.steps import Record
from treefold.tracing.tape import Length, Tape, Untraceable, located

MOST_INSTRUCTIONS = 20_000
_HASHABLE = {int, type(None), type(Ellipsis)}  # parts of an index


def trace(formula: Callable[[Any, Any], object], width: int, shared: int) -> Record:
    """Record one call of a formula that gives a number for each candidate.

    It receives read-only stand-ins for the (branch, `width`, candidate) tallies of two branches,
    and for (`shared`, candidate) numbers that are the same for all candidates.
    """
    tape = Tape(sys._getframe())
    try:
        branches = _input(tape, ("below", "above"), width)
        with np.errstate(all="ignore"):
            scores = formula(branches, _input(tape, ("shared",), shared)[0])
        if type(scores) is not StandIn or scores.form.shape != (CANDIDATES,):
            tape.refuse("a result that is not one number for each candidate")
        branches.record(steps.convert, (scores,), FLOAT)
    except Exception as error:
        cause = error.__cause__ or error
        frames = traceback.walk_tb(cause.__traceback__)
        raise tape.refusal or located(f"{type(cause).__name__}: {cause}", frames) from None
    finally:
        tape.caller = None
    if tape.refusal is not None:
        raise tape.refusal
    return Record(tuple(tape.steps), width, tape.size)


def _input(tape: Tape, sides: tuple[str, ...], width: int) -> "StandIn":
    if len(sides) * width > MOST_NUMBERS:
        tape.refuse("too many statistics to be worth compiling")
    tape.steps.append((steps.inputs, (), (sides, width)))
    return StandIn(tape, Form((len(sides), width, CANDIDATES), FLOAT), writable=False)


def _refusing(operation: str) -> Callable[..., NoReturn]:
    def refuse(self: "StandIn", *_: object, **__: object) -> NoReturn:
        self.tape.refuse(operation)

    return refuse


class StandIn(np.lib.mixins.NDArrayOperatorsMixin):
    """The result of the step last written on a tape. It acts as an array does, or refuses."""

    __slots__ = ("form", "position", "tape", "writable")
    stands_in = True

    def __init__(self, tape: Tape, form: Form, writable: bool = True) -> None:
        self.tape, self.form, self.position = tape, form, len(tape.steps) - 1
        self.writable = [writable]  # views share the list

    def record(self, step: Callable[..., Array], operands: Any, *settings: object) -> "StandIn":
        """Write a step on this stand-in's tape. An operand is a stand-in or a constant."""
        tape, positions, forms = self.tape, [], []
        for operand in operands:
            if type(operand) is StandIn:
                if operand.tape is not tape or tape.caller is None:
                    tape.refuse("an array kept from an earlier call")
                positions.append(operand.position)
                forms.append(operand.form)
            else:
                kind, shape, _ = constant = steps.frozen(_plain(operand))
                positions.append(len(tape.steps))
                tape.steps.append((steps.constant, (), constant))
                exponent = bool(forms) and not shape and np.power in settings
                forms.append(Form(shape, kind, float(operand) if exponent else None))
        form, size = outcome(step, settings, *forms)
        tape.steps.append((step, tuple(positions), settings))
        tape.size += size
        if tape.size > MOST_INSTRUCTIONS or len(tape.steps) > MOST_INSTRUCTIONS:
            tape.refuse("too much arithmetic to be worth compiling")
        return StandIn(tape, form)

    def view_by(self, step: Callable[..., Array], *settings: object) -> "StandIn":
        view = self.record(step, (self,), *settings)
        view.writable = self.writable
        return view

    def _attempt(self, name: str, call: Callable[..., Any], /, *args: Any, **options: Any) -> Any:
        try:
            return call(*args, **options)
        except Untraceable:
            raise
        except Exception as error:
            self.tape.refuse(f"{name} ({error})")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        return self._attempt(ufunc.__name__, functions.apply, self, ufunc, method, inputs, options)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        if (name := function.__name__) not in functions.FUNCTIONS:
            self.tape.refuse(f"{name} (it has no native form)")
        return self._attempt(name, functions.FUNCTIONS[name], self, *args, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("__"):  # NumPy asks for protocols that an array may lack
            raise AttributeError(name)
        if name not in functions.METHODS:
            self.tape.refuse(f"{name} (it has no native form)")
        return functools.partial(self._attempt, name, functions.METHODS[name], self, self)

    def __getitem__(self, key: Any) -> Any:
        return self._attempt("indexing", self._part, key)

    def _part(self, key: Any) -> "StandIn":
        for part in (parts := _frozen_key(key)):
            if type(part) is tuple and part[0] is steps.thawed:  # an array as an index makes a copy
                return self.record(steps.index, (self,), parts)
        return self.view_by(steps.index, parts)

    def __setitem__(self, key: Any, values: Any) -> None:
        self._attempt("assignment", self._assign, key, values)

    def _assign(self, key: Any, values: Any) -> None:
        if not self.writable[0]:
            raise ValueError("the array is read-only, or has been reshaped")
        if type(key) is StandIn and key.form == (self.form.shape, BOOL, None):
            if np.ndim(values):
                raise ValueError("how many values a mask takes depends on the numbers")
            key, values = ..., np.where(key, np.asarray(values, self.dtype), self)
        target = self._part(key)
        if self.record(steps.where, (True, target, values)).form.shape != target.form.shape:
            raise ValueError("the shapes do not match")
        self.record(steps.assign, (self, values), _frozen_key(key))

    @property
    def shape(self) -> tuple[Any, ...]:
        if (length := self.tape.length) is None:
            length = self.tape.length = Length(self.tape)
        return tuple([length if n == CANDIDATES else n for n in self.form.shape])

    @property
    def ndim(self) -> int:
        return len(self.form.shape)

    @property
    def dtype(self) -> np.dtype[Any]:
        return DTYPES[self.form.kind]

    @property
    def T(self) -> Any:
        return self.transpose()

    @property  # type: ignore[misc]
    def __class__(self) -> type:
        """So that a formula which asks `isinstance(x, np.ndarray)` takes its usual path."""
        return np.ndarray

    def __len__(self) -> int:
        return operator.index(self.shape[0])

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __repr__(self) -> str:
        return self.tape.refuse("printing an array") if self.tape.caller else "<stand-in array>"

    def __format__(self, specification: str) -> str:
        return repr(self)

    __bool__ = __contains__ = _refusing("a decision on an array's values, such as `if`")
    __float__ = __int__ = __index__ = __round__ = _refusing("conversion to a Python number")
    __array__ = __reduce_ex__ = __hash__ = _refusing("conversion to a real array")


def _plain(constant: object) -> Array:
    if isinstance(constant, np.ndarray) and type(constant) is not np.ndarray:
        raise TypeError(f"a {type(constant).__name__} has its own arithmetic")
    return np.asarray(constant)


def _frozen_key(key: Any) -> tuple[Any, ...]:
    parts = key if type(key) is tuple else (key,)
    return tuple([part if type(part) in _HASHABLE else _frozen_part(part) for part in parts])


def _frozen_part(part: Any) -> Any:
    if type(part) is slice:
        if part.start is part.stop is part.step is None:
            return slice, None
        bounds = (part.start, part.stop, part.step)
        return (slice, *[bound if bound is None else operator.index(bound) for bound in bounds])
    if type(part) is StandIn:
        raise TypeError("the index depends on an array's values")
    if isinstance(part, np.integer):
        return int(part)
    return (steps.thawed, *steps.frozen(_plain(part)))
