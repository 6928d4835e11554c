"""A record as the LLVM text of a loop over vectors of candidates."""

from collections.abc import Iterable

from treefold.tracing.scalars import BOOL, FLOAT, INT, INTRINSICS, Scalar, needed_for
from treefold.tracing.steps import Record, replayed

_TYPES = {FLOAT: "double", INT: "i64", BOOL: "i1"}

_FUNCTION = """
define void @score(double* %below, double* %above, double* %shared, double* %out, i64 %n)
nounwind {{
entry:
{before}
br label %loop
loop:
%i = phi i64 [0, %entry], [%next, %loop]
%start = mul i64 %i, {width}
{inside}
%next = add i64 %i, {lanes}
%more = icmp slt i64 %next, %n
br i1 %more, label %loop, label %done
done:
ret void
}}
"""


def loop_text(record: Record, most_lanes: int) -> str:
    """The function `score`, which takes 4 candidates at a time, or 8 if that is allowed and pays.

    Only the series of a log or an exponential gains from 8. Other formulas wait on division, which
    is no faster in wide vectors, and some processors slow their clock for those.
    """
    needed = needed_for(score := replayed(record))
    lanes = most_lanes if any("fmuladd" in scalar.text for scalar in needed) else 4
    loop = _Loop(record.width, lanes)
    for scalar in needed:
        loop.write(scalar)
    target = loop.pointer("%out", "%i", lanes)
    store = f"store {loop.floats} {loop.vector(score)}, {loop.floats}* {target}, align 8"
    declarations = [
        f"declare {kind} @llvm.{name}.{suffix}({', '.join([kind] * operands)})"
        for name, operands in INTRINSICS.items()
        for kind, suffix in (("double", "f64"), (loop.floats, f"v{lanes}f64"))
    ]
    before, inside = (
        [f"{name} = {text}" for text, name in block.items()] for block in (loop.before, loop.inside)
    )
    return "\n".join(declarations) + _FUNCTION.format(
        before="\n".join(before), inside="\n".join([*inside, store]), width=loop.width, lanes=lanes
    )


class _Loop:
    """Instructions by their text, so that each is written once.

    What is the same for all candidates is computed before the loop, as one number.
    """

    def __init__(self, width: int, lanes: int) -> None:
        self.width, self.lanes = width, lanes
        self.types = {kind: f"<{lanes} x {name}>" for kind, name in _TYPES.items()}
        self.floats = self.types[FLOAT]
        self.before: dict[str, str] = {}
        self.inside: dict[str, str] = {}
        self.numbers: dict[Scalar, str] = {}
        self.vectors: dict[Scalar, str] = {}

    def write(self, scalar: Scalar) -> None:
        if scalar.value is not None:
            self.numbers[scalar] = scalar.text
        elif not scalar.operands:
            side, position = scalar.text.split()
            if side == "shared":
                at = self._once(f"getelementptr double, double* %shared, i64 {position}")
                self.numbers[scalar] = self._once(f"load double, double* {at}, align 8")
            else:
                self.vectors[scalar] = self._column(f"%{side}", int(position))
        elif all(operand in self.numbers for operand in scalar.operands):
            numbers = [self.numbers[operand] for operand in scalar.operands]
            self.numbers[scalar] = self._once(scalar.text.format(*numbers, **_TYPES, suffix="f64"))
        else:
            vectors = map(self.vector, scalar.operands)
            text = scalar.text.format(*vectors, **self.types, suffix=f"v{self.lanes}f64")
            self.vectors[scalar] = self._each_time(text)

    def vector(self, scalar: Scalar) -> str:
        if scalar in self.vectors:
            return self.vectors[scalar]
        kind, number = self.types[scalar.kind], f"{_TYPES[scalar.kind]} {self.numbers[scalar]}"
        if scalar.value is not None:
            return f"<{', '.join([number] * self.lanes)}>"
        first = self._once(f"insertelement {kind} undef, {number}, i32 0")
        return self._once(_shuffle(kind, first, "undef", [0] * self.lanes))

    def pointer(self, base: str, offset: object, count: int) -> str:
        at = self._each_time(f"getelementptr double, double* {base}, i64 {offset}")
        return self._each_time(f"bitcast double* {at} to <{count} x double>*")

    def _column(self, side: str, position: int) -> str:
        """One position of every tally, by transposing the four positions that it is among.

        With four lanes, c is found so:   abcd abcd   abcd abcd   are loaded,
                                            cd cd       cd cd     are their second pairs,
                                                  cccc            are the first of each pair.
        """
        base = self._each_time(f"getelementptr double, double* {side}, i64 %start")
        step = self.width * self.lanes // 4
        loaded = [self._fours(base, position // 4 * 4 + i * step) for i in range(4)]
        pair = [i for i in range(2 * self.lanes) if i & 2 == position & 2]
        first = self._each_time(_shuffle(self.floats, loaded[0], loaded[1], pair))
        second = self._each_time(_shuffle(self.floats, loaded[2], loaded[3], pair))
        own = range(position % 2, 2 * self.lanes, 2)
        return self._each_time(_shuffle(self.floats, first, second, own))

    def _fours(self, base: str, offset: int) -> str:
        """A vector of four positions from each of one or two tallies."""
        if self.width == 4 or self.lanes == 4:
            return self._load(base, offset, self.lanes)
        first, second = (self._load(base, at, 4) for at in (offset, offset + self.width))
        return self._each_time(_shuffle("<4 x double>", first, second, range(8)))

    def _load(self, base: str, offset: int, count: int) -> str:
        kind = f"<{count} x double>"
        return self._each_time(f"load {kind}, {kind}* {self.pointer(base, offset, count)}, align 8")

    def _once(self, text: str) -> str:
        return self.before.setdefault(text, f"%s{len(self.before)}")

    def _each_time(self, text: str) -> str:
        return self.inside.setdefault(text, f"%v{len(self.inside)}")


def _shuffle(kind: str, first: str, second: str, chosen: Iterable[int]) -> str:
    mask = [f"i32 {i}" for i in chosen]
    return f"shufflevector {kind} {first}, {kind} {second}, <{len(mask)} x i32> <{', '.join(mask)}>"
