"""Where stand-ins write their steps, and why a formula cannot be traced."""

import sys
import traceback
from collections.abc import Iterable
from types import FrameType
from typing import NoReturn

from treefold.tracing.steps import Step


class Untraceable(Exception):
    """The formula needs real arrays, so NumPy must run it."""

    def __init__(self, operation: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(operation, file, line)
        self.operation, self.file, self.line = operation, file, line

    def __str__(self) -> str:
        return self.operation + (f", at {self.file}:{self.line}" if self.file else "")


class Tape:
    """The steps of one call of a formula. It keeps a refusal, which the formula might catch."""

    __slots__ = ("caller", "length", "refusal", "size", "steps")

    def __init__(self, caller: FrameType) -> None:
        self.steps: list[Step] = []
        self.size = 0
        self.refusal: Untraceable | None = None
        self.length: Length | None = None
        self.caller: FrameType | None = caller
        """The frame that calls the formula, until the formula returns."""

    def refuse(self, operation: str) -> NoReturn:
        if self.caller is None:
            raise Untraceable(
                "an array kept from an earlier call, which was a stand-in with no numbers. Declare "
                "native=False for a formula that keeps its arguments"
            )
        if self.refusal is None:
            frames = []
            for frame, line in traceback.walk_stack(sys._getframe()):
                if frame is self.caller:
                    break
                frames.append((frame, line))
            self.refusal = located(operation, reversed(frames))
        raise Untraceable(*self.refusal.args)


def located(operation: str, frames: Iterable[tuple[FrameType, int]]) -> Untraceable:
    """Blame the innermost line in the user's package: the first that is called, other than ours."""
    places = [
        (str(frame.f_globals.get("__name__")).split("."), frame.f_code.co_filename, line)
        for frame, line in frames
    ]
    user = next((name[0] for name, *_ in places if name[0] not in ("treefold", "numpy")), None)
    for name, file, line in reversed(places):
        if name[0] == user or (user is None and name[:2] == ["treefold", "criteria"]):
            return Untraceable(operation, file, line)
    return Untraceable(operation)


class Length:
    """The number of candidates, in a stand-in's shape. It can be passed on, but not read."""

    __slots__ = ("tape",)

    def __init__(self, tape: Tape) -> None:
        self.tape = tape

    def _refuse(self, *_: object) -> NoReturn:
        self.tape.refuse("using the number of candidates")

    def __repr__(self) -> str:
        return self._refuse() if self.tape.caller else "candidates"

    __index__ = __bool__ = __hash__ = __neg__ = __abs__ = __round__ = __getattr__ = _refuse
    __eq__ = __ne__ = __lt__ = __le__ = __gt__ = __ge__ = _refuse
    __add__ = __sub__ = __mul__ = __truediv__ = __floordiv__ = __mod__ = __pow__ = _refuse
    __radd__ = __rsub__ = __rmul__ = __rtruediv__ = __rfloordiv__ = __rmod__ = __rpow__ = _refuse
