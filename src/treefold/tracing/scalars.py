"""One number of one candidate, as the LLVM instruction that computes it."""

import itertools
import struct
from typing import TypeAlias

FLOAT, INT, BOOL = "f", "i", "b"  # NumPy's kinds; numbers have 64 bits

Operand: TypeAlias = "Scalar | float"

_serials = itertools.count()


class Scalar:
    """An instruction and its operands, which are always older than it.

    In `text`, {0} is the first operand and {f}, {i} and {b} are types, so that the same text serves
    for one number and for a vector. Constants and inputs have no operands.
    """

    __slots__ = ("kind", "operands", "serial", "text", "value")

    def __init__(self, kind: str, text: str, *operands: Operand) -> None:
        self.kind, self.text = kind, text
        self.operands = [x if isinstance(x, Scalar) else constant(x) for x in operands]
        self.serial = next(_serials)
        self.value: float | None = None

    def __add__(self, other: Operand) -> "Scalar":
        return self.combined(other, f="fadd", i="add", b="or")

    def __sub__(self, other: Operand) -> "Scalar":
        return self.combined(other, f="fsub", i="sub")

    def __mul__(self, other: Operand) -> "Scalar":
        return self.combined(other, f="fmul", i="mul", b="and")

    def __truediv__(self, other: Operand) -> "Scalar":
        return self.combined(other, f="fdiv")

    def __and__(self, other: Operand) -> "Scalar":
        return self.combined(other, i="and", b="and")

    def __or__(self, other: Operand) -> "Scalar":
        return self.combined(other, i="or", b="or")

    def __xor__(self, other: Operand) -> "Scalar":
        return self.combined(other, i="xor", b="xor")

    def __lshift__(self, other: Operand) -> "Scalar":
        return self.combined(other, i="shl")

    def __rshift__(self, other: Operand) -> "Scalar":
        return self.combined(other, i="lshr")

    def __lt__(self, other: Operand) -> "Scalar":
        return self.combined(other, BOOL, f="fcmp olt", i="icmp slt", b="icmp ult")

    def __le__(self, other: Operand) -> "Scalar":
        return self.combined(other, BOOL, f="fcmp ole", i="icmp sle", b="icmp ule")

    def __gt__(self, other: Operand) -> "Scalar":
        return self.combined(other, BOOL, f="fcmp ogt", i="icmp sgt", b="icmp ugt")

    def equals(self, other: Operand) -> "Scalar":
        return self.combined(other, BOOL, f="fcmp oeq", i="icmp eq", b="icmp eq")

    def __invert__(self) -> "Scalar":
        return self ^ -1

    def __neg__(self) -> "Scalar":
        return Scalar(FLOAT, "fneg {f} {0}", self) if self.kind == FLOAT else self * -1

    def __abs__(self) -> "Scalar":
        return call("fabs", self) if self.kind == FLOAT else where(self < 0, -self, self)

    def combined(self, other: Operand, result: str = "", **by_kind: str) -> "Scalar":
        """The instruction that suits this kind of number. A plain number takes the same kind."""
        other = other if isinstance(other, Scalar) else constant(other, self.kind)
        text = by_kind[self.kind] + " {" + self.kind + "} {0}, {1}"
        return Scalar(result or self.kind, text, self, other)

    def reinterpreted(self, kind: str) -> "Scalar":
        """The same 64 bits, read as another kind of number."""
        return Scalar(kind, "bitcast {" + self.kind + "} {0} to {" + kind + "}", self)

    def converted(self, kind: str) -> "Scalar":
        """As `astype`, but not from float to integer, where machines differ."""
        if kind == self.kind:
            return self
        if kind == BOOL:
            return ~self.equals(0)
        if self.kind == BOOL:
            return where(self, constant(1, kind), constant(0, kind))
        if kind == INT:
            raise TypeError("floats cannot be made integers")
        if self.value is not None:
            return constant(self.value)
        return Scalar(FLOAT, "sitofp {i} {0} to {f}", self)


def constant(value: float, kind: str = FLOAT) -> Scalar:
    if kind == FLOAT:
        scalar = Scalar(kind, "0x" + struct.pack(">d", value).hex())
    else:
        scalar = Scalar(kind, str(int(bool(value) if kind == BOOL else value)))
    scalar.value = value
    return scalar


def where(condition: Scalar, chosen: Operand, other: Operand) -> Scalar:
    kind = chosen.kind if isinstance(chosen, Scalar) else FLOAT
    text = "select {b} {0}, {" + kind + "} {1}, {" + kind + "} {2}"
    return Scalar(kind, text, condition, chosen, other)


INTRINSICS = dict.fromkeys(["fabs", "sqrt", "floor", "ceil", "trunc", "rint"], 1) | {
    "copysign": 2,
    "fmuladd": 3,
}
"""The functions of floats that LLVM makes into instructions, and how many operands each takes."""


def call(name: str, *operands: Operand) -> Scalar:
    listed = ", ".join("{f} {" + str(i) + "}" for i in range(INTRINSICS[name]))
    return Scalar(FLOAT, "call {f} @llvm." + name + ".{suffix}(" + listed + ")", *operands)


def is_nan(x: Scalar) -> Scalar:
    return x.combined(x, BOOL, f="fcmp uno", i="icmp ne", b="icmp ne")


def needed_for(result: Scalar) -> list[Scalar]:
    """All that `result` depends on, and then itself.

    The farthest from it come first. That interleaves independent chains of instructions, so that
    the processor can overlap them, and keeps a number in a register no longer than it must.
    """
    distance, waiting = {result: 0}, [result]
    while waiting:
        for operand in waiting.pop().operands:
            if operand not in distance:
                distance[operand] = 0
                waiting.append(operand)
    by_age = sorted(distance, key=lambda scalar: scalar.serial)
    for scalar in reversed(by_age):
        for operand in scalar.operands:
            distance[operand] = max(distance[operand], distance[scalar] + 1)
    return sorted(by_age, key=lambda scalar: -distance[scalar])
