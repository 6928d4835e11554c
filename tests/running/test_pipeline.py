"""Helpers mean the same compiled as interpreted, however their arguments are passed."""

from typing import NamedTuple

import numpy as np
import pytest

from treefold._native.kernel import called, forced, inline, kernel, kernel_of_fixed_types


class Inner(NamedTuple):
    values: np.ndarray
    is_doubled: bool


class Outer(NamedTuple):
    inner: Inner
    spare: np.ndarray


@inline
def last_two(values, other, turns):
    while turns:
        values, other, turns = other, values, turns - 1
    return values[-2:], turns


@called
def shared(inner, extra=None):
    tail, _ = last_two(inner.values, inner.values[:3], 1)
    return tail[0] * (2 if inner.is_doubled else 1) + (0 if extra is None else extra[0])


@inline
def write(outer, out):
    for turns in range(2):
        tail, left = last_two(outer.inner.values, outer.spare, turns)
        out[turns] = tail[1] + left + shared(outer.inner)
    out[2] = shared(Inner(outer.spare, False), outer.spare)


@kernel
def fill(outer, out):
    write(outer, out)


def test_tuples_and_reassigned_arguments_survive_compiling():
    outer = Outer(Inner(np.arange(1.0, 6), True), np.arange(10.0, 50, 10))
    for compiled in (False, True):
        with forced(compiled=compiled):
            fill(outer, out := np.zeros(3))
        assert out.tolist() == [5 + 4, 40 + 4, 20 + 10]


def summed(values):
    return values[0] + values[1]


def test_with_bounds_checks_a_kernel_of_fixed_types_refuses_others(monkeypatch):
    monkeypatch.setenv("NUMBA_BOUNDSCHECK", "1")
    fixed = kernel_of_fixed_types(summed)
    with forced(compiled=True):
        assert fixed(np.ones(2)) == fixed(np.ones(3)) == 2
        with pytest.raises(TypeError, match="fixed types"):
            fixed(np.ones(2, np.int32))
