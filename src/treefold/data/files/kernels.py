"""Compiled loops over the UTF-8 bytes of a block of rows. Each declines what is not routine."""

import math
from functools import cache

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel

_NEWLINE, _SPACE, _QUOTE, _PLUS, _MINUS, _ZERO, _E, _SMALL_E = b'\n "+-0Ee'
_MAY_START_A_SPACE = (0xC2, 0xE1, 0xE2, 0xE3)  # first bytes of Unicode's other spaces
_MAX_POWER = 270  # beyond it, the small terms of `_scaled` could leave the range of floats

DECLINED = math.inf
"""What `parse_numbers` gives for a cell that it leaves to Python."""


@kernel
def cut_cells(data: Array, separator: int, starts: Ints, ends: Ints) -> bool:
    """Fill in the (row, column) bounds of the cells, quotes included; False if a line is not one
    full row that is clearly not blank."""
    rows, width = starts.shape
    i = 0
    for row in range(rows):
        is_filled = False
        for column in range(width):
            while data[at(i)] == _SPACE and separator != _SPACE:
                i += 1
            starts[row, column] = i
            first = data[at(i)]
            if first == _QUOTE:
                first = data[at(i + 1)]
                i = _after_quotes(data, i)
                if i < 0:
                    return False
            else:
                while data[at(i)] != separator and data[at(i)] != _NEWLINE:
                    i += 1
            if data[at(i)] != (separator if column < width - 1 else _NEWLINE):
                return False
            if not is_filled and first > _SPACE and first != separator and first != _QUOTE:
                is_filled = first not in _MAY_START_A_SPACE
            ends[row, column] = i
            i += 1
        if not is_filled:
            return False
    return True


@inline
def _after_quotes(data: Array, i: int) -> int:
    """Where the quoted cell at `i` ends, or -1 if its line ends first. `""` is one mark."""
    while data[at(i)] == _QUOTE:
        i += 1
        while data[at(i)] != _QUOTE:
            if data[at(i)] == _NEWLINE:
                return -1
            i += 1
        i += 1
    return i


@kernel
def parse_numbers(
    data: Array, starts: Ints, ends: Ints, columns: Ints, decimal: int, powers: Floats, out: Floats
) -> None:
    """Fill in (column, row) exactly what `float` gives, NaN for an empty cell, or `DECLINED`."""
    for row in range(len(starts)):
        for k in range(len(columns)):
            start, end = int(starts[row, at(columns[k])]), int(ends[row, at(columns[k])])
            quotes = 1 if data[at(start)] == _QUOTE else 0
            out[k, row] = _number(data, start + quotes, end - quotes, decimal, powers)


@inline
def _number(data: Array, i: int, end: int, decimal: int, powers: Floats) -> float:
    if i == end:
        return math.nan
    sign = -1.0 if data[at(i)] == _MINUS else 1.0
    i += 1 if data[at(i)] == _MINUS or data[at(i)] == _PLUS else 0
    # The number is (whole + tail) × 10^power: 18 digits in `whole`, any others in `tail`.
    whole, tail, place, power, digits, points = 0, 0.0, 1.0, 0, 0, 0
    while i < end:
        digit = int(data[at(i)]) - _ZERO
        if 0 <= digit <= 9:
            digits += 1
            if whole < 10**17:
                whole = whole * 10 + digit
                power -= points
            else:
                place /= 10
                tail += digit * place
                power += 1 - points
        elif data[at(i)] == decimal and points == 0:
            points = 1
        else:
            break
        i += 1
    power += _exponent(data, i, end)
    if digits == 0 or abs(power) > _MAX_POWER:
        return DECLINED
    size = _scaled(
        whole, tail, powers[at(power + _MAX_POWER), 0], powers[at(power + _MAX_POWER), 1]
    )
    return DECLINED if size == DECLINED else sign * size


@inline
def _exponent(data: Array, i: int, end: int) -> int:
    """The value of what follows the digits: 0 for nothing, and absurdly much unless like e-12."""
    if i == end:
        return 0
    is_exponent = data[at(i)] == _E or data[at(i)] == _SMALL_E
    sign = -1 if data[at(i + 1)] == _MINUS else 1
    i += 2 if data[at(i + 1)] == _MINUS or data[at(i + 1)] == _PLUS else 1
    is_exponent = is_exponent and 1 <= end - i <= 3
    exponent = 0
    while is_exponent and i < end:
        digit = int(data[at(i)]) - _ZERO
        is_exponent = 0 <= digit <= 9
        exponent = exponent * 10 + digit
        i += 1
    return sign * exponent if is_exponent else 2**62


@inline
def _scaled(whole: int, tail: float, scale: float, scale_rest: float) -> float:
    """(whole + tail) × (scale + scale_rest), correctly rounded, or `DECLINED` near a tie.

    Dekker's product gives the rounding error of `big × scale` exactly, so `product + rest` is
    right to about 100 bits. If 90 of them settle the rounding, the answer is the true one.
    """
    big = float(whole)
    small = (whole - int(big)) + tail
    product = big * scale
    big_high, scale_high = _high_half(big), _high_half(scale)
    big_low, scale_low = big - big_high, scale - scale_high
    error = big_high * scale_high - product + big_high * scale_low + big_low * scale_high
    rest = error + big_low * scale_low + (big * scale_rest + small * scale)
    doubt = product * 2.0**-90
    return product + rest if product + (rest - doubt) == product + (rest + doubt) else DECLINED


@inline
def _high_half(number: float) -> float:
    """The leading 26 bits, by Veltkamp's split."""
    spread = number * (2.0**27 + 1)
    return spread - (spread - number)


@cache
def powers_of_ten() -> Floats:
    """Each power that `parse_numbers` uses, as the nearest float and what that leaves over."""
    from fractions import Fraction

    exact = (Fraction(10) ** power for power in range(-_MAX_POWER, _MAX_POWER + 1))
    return np.array([(float(power), float(power - Fraction(float(power)))) for power in exact])


@kernel
def code_cells(
    data: Array, starts: Ints, ends: Ints, slots: Ints, codes: Ints, firsts: Ints
) -> int:
    """Give equal cells equal `codes`, note each code's first row, and count the codes.

    `slots` is a hash table of codes: all -1, a power of two long, and longer than the column.
    """
    mask, count = len(slots) - 1, 0
    for row in range(len(starts)):
        start, end = int(starts[row]), int(ends[row])
        key = 0
        for i in range(start, end):
            key = (key + int(data[at(i)])) * 0x3D4D51CB & 0xFFFFFFFF
        slot = (key ^ key >> 15) & mask
        while slots[at(slot)] >= 0:
            other = firsts[at(slots[at(slot)])]
            if _is_same(data, start, end, int(starts[at(other)]), int(ends[at(other)])):
                break
            slot = (slot + 1) & mask
        if slots[at(slot)] < 0:
            slots[at(slot)], firsts[count] = count, row
            count += 1
        codes[row] = slots[at(slot)]
    return count


@inline
def _is_same(data: Array, start: int, end: int, other_start: int, other_end: int) -> bool:
    if end - start != other_end - other_start:
        return False
    while start < end and data[at(start)] == data[at(other_start)]:
        start += 1
        other_start += 1
    return start == end
