"""Logarithms, exponentials and powers, with no branch and no table, so that they suit vectors."""

import math
from collections.abc import Sequence

from treefold.tracing.scalars import FLOAT, INT, Operand, Scalar, call, constant, is_nan, where

_LN2, _LOG2E = math.log(2), math.log2(math.e)
_LN2_HIGH, _LN2_LOW = 0.6931471803691238, 1.9082149292705877e-10  # the first has only 32 bits
_ONE, _ROOT_HALF, _TWO_TO_52 = 0x3FF << 52, 0x3FE6A09E667F3BCD, 0x433 << 52  # as bits

# (ln(1 + f) − f) / f², interpolated at 20 Chebyshev points of √½ ≤ 1 + f ≤ √2. The shorter series
# in f / (2 + f) needs a division, and the formulas themselves keep the divider busy.
_LOG_SERIES = (
    -0.5, 0.3333333333333326, -0.24999999999992914, 0.2000000000003205,
    -0.16666666668629757, 0.1428571428268799, -0.1249999978954668, 0.11111111107647632,
    -0.10000011277649974, 0.09090921328672855, -0.0833299913609137, 0.076916546465268,
    -0.07148420480023412, 0.06682375886233116, -0.062025600107261776, 0.056865855373398735,
    -0.056696437725659285, 0.06444421108963665, -0.05943771258765675, 0.026259864395059406,
)  # fmt: skip
_EXP_SERIES = [1 / math.factorial(n) for n in range(2, 14)]  # (eʳ − 1 − r) / r²


def log(x: Scalar) -> Scalar:
    exponent, rest = _log_parts(x)
    return _or_limit(x, call("fmuladd", exponent, _LN2, rest))


def log2(x: Scalar) -> Scalar:
    exponent, rest = _log_parts(x)
    return _or_limit(x, call("fmuladd", rest, _LOG2E, exponent))


def log1p(x: Scalar) -> Scalar:
    rounded = x + 1
    lost = (x - (rounded - 1)) / rounded
    return where(rounded.equals(1), x, log(rounded) + where(is_nan(lost), 0, lost))


def exp(x: Scalar) -> Scalar:
    x = _within(x, 750)
    exponent = call("rint", x * _LOG2E)
    return _scaled_exp(x - exponent * _LN2_HIGH - exponent * _LN2_LOW, exponent)


def exp2(x: Scalar, correction: Operand = 0.0) -> Scalar:
    """2 to the power of a sum that is never rounded."""
    exponent = call("rint", _within(x + correction, 1100))
    return _scaled_exp(_within(x - exponent + correction, 1) * _LN2, exponent)


def expm1(x: Scalar) -> Scalar:
    return where(abs(x) < 0.4, call("copysign", _series(x, _EXP_SERIES), x), exp(x) - 1)


def power(x: Scalar, y: Scalar) -> Scalar:
    """As C's `pow`, but for an error that grows to about |y| units in the last place."""
    if y.value is not None and y.value in range(9):
        return _multiplied(x, int(y.value))
    if x.kind != FLOAT:
        raise TypeError("the exponent of an integer must be a constant from 0 to 8")
    if y.value in (0.5, -1):  # NumPy makes the same exceptions
        return call("sqrt", x) if y.value == 0.5 else constant(1) / x
    size, huge = abs(x), abs(y) > 1e300
    exponent, rest = _log_parts(size)
    high = (y.reinterpreted(INT) & -4096).reinterpreted(FLOAT)  # its product below is exact
    usual = exp2(high * exponent, (y - high) * exponent + y * rest * _LOG2E)
    limit = where(is_nan(x) | is_nan(y), math.nan, where((size > 1) ^ (y > 0), 0, math.inf))
    found = where((size > 0) & (size < math.inf) & ~huge, usual, limit)
    whole = _is_whole(y)
    found = where(whole & ~_is_whole(y * 0.5), call("copysign", found, x), found)
    found = where((x < 0) & (size < math.inf) & ~whole, math.nan, found)
    return where(y.equals(0) | x.equals(1) | size.equals(1) & huge, 1, found)


def cbrt(x: Scalar) -> Scalar:
    """A third is no float, so one step of Newton's method follows the power."""
    root = call("copysign", power(abs(x), constant(1 / 3)), x)
    step = (root - x / (root * root)) / 3
    return where(is_nan(step), root, root - step)


def _is_whole(x: Scalar) -> Scalar:
    return call("floor", x).equals(x)


def _multiplied(x: Scalar, times: int) -> Scalar:
    if times < 2:
        return x if times else constant(1, x.kind)
    return _multiplied(x, times // 2) * _multiplied(x, times - times // 2)


def _log_parts(x: Scalar) -> tuple[Scalar, Scalar]:
    """e and ln m, where a positive finite x is m × 2ᵉ with √½ ≤ m < √2."""
    subnormal = x < 2.0**-1022
    bits = where(subnormal, x * 2.0**54, x).reinterpreted(INT) + (_ONE - _ROOT_HALF)
    m = ((bits & (2**52 - 1)) + _ROOT_HALF).reinterpreted(FLOAT)
    biased = (bits >> 52 | _TWO_TO_52).reinterpreted(FLOAT)
    exponent = biased - where(subnormal, 2**52 + 1023 + 54, 2**52 + 1023)
    return exponent, _series(m - 1, _LOG_SERIES)


def _or_limit(x: Scalar, logarithm: Scalar) -> Scalar:
    at_zero_or_below = where(x.equals(0), -math.inf, math.nan)
    return where(x > 0, where(x < math.inf, logarithm, x), at_zero_or_below)


def _scaled_exp(small: Scalar, exponent: Scalar) -> Scalar:
    """exp(small) × 2^exponent. The power comes in halves, since the whole may be no float."""
    half = call("floor", exponent * 0.5)
    result = _series(small, _EXP_SERIES) + 1
    for part in (half, exponent - half):
        result *= ((part + (2**52 + 1023)).reinterpreted(INT) << 52).reinterpreted(FLOAT)
    return result


def _within(x: Scalar, bound: float) -> Scalar:
    return where(x > bound, bound, where(x < -bound, -bound, x))


def _series(x: Scalar, coefficients: Sequence[float]) -> Scalar:
    """x + x² (c₀ + c₁x + …). Even and odd terms are summed apart, to halve the wait."""
    square = x * x
    *lower, even, odd = map(constant, coefficients)
    while lower:
        odd = call("fmuladd", odd, square, lower.pop())
        even = call("fmuladd", even, square, lower.pop())
    return call("fmuladd", call("fmuladd", odd, x, even), square, x)
