"""Native code against NumPy, on generated formulas and awkward numbers."""

import itertools
import random

import numpy as np
import pytest

from tests.tracing.twins import assert_same_bits, by_numpy, natively
from treefold.criteria.layout import layout_for
from treefold.criteria.native import traced
from treefold.tracing import Untraceable
from treefold.tracing.compiling import compile_afresh

SIZES = [0.0, 5e-324, 1e-310, 2.0**-1022, 1e-200, 0.1, 0.5, 1, 2, 2.5, 3, 1e17, 1e200, 1.7e308]
AWKWARD = np.array([*SIZES, np.inf, *np.negative(SIZES), -np.inf, np.nan])
THREE = layout_for(3)


def both(formula, seed=0):
    """`formula` takes two branches' (statistic, candidate) and the parent's."""

    def score(candidates):
        return formula(*candidates.children, candidates.parent)

    draws = np.random.default_rng(seed)
    tallies = draws.choice(AWKWARD, (2, 301, THREE.width))
    tallies[:, :100] = draws.normal(size=(2, 100, THREE.width))
    shared = draws.choice(AWKWARD if seed % 2 else [0.3, 2.0, -7.0], 2 * THREE.width)
    return [run(score, THREE, *tallies, shared) for run in (natively, by_numpy)]


# NumPy leaves the sign of a zero from `maximum` and the like open, so 0 is added to those.
SHAPES = """
{} + {} | {} - {} | {} * {} | {} / {} | -{} | abs({}) | {} ** 2 | np.sqrt({} * 1.0) | np.sign({})
{} < {} | {} <= {} | {} > {} | {} >= {} | {} == {} | {} != {} | np.isnan({}) | np.isfinite({})
np.isinf({}) | np.logical_and({}, {}) | np.logical_or({}, {}) | np.logical_not({})
np.logical_xor({}, {}) | ({} > 0) & ({} < 1) | ~({} > 0) | np.where({}, {}, {}) | np.floor({})
np.where({} > 0, 1, 0) | np.where({}, {}, -np.inf) | {} * 3 | 0.1 - {} | {} + True | 1 / {}
np.maximum({}, {}) + 0 | np.minimum({}, {}) + 0 | np.fmax({}, {}) + 0 | np.clip({}, -1, 2) + 0
{}.astype(bool) | {}.astype(float) | {}[::-1] | {}[[2, 0, 0]] | {}.cumsum(axis=0)
{} + {}.sum(axis=0) | {} * {}.prod(axis=0) | {} - {}.mean(axis=0, keepdims=True)
{} * ({}.max(axis=0) + 0) | {} + ({}.T.min(axis=1) + 0) | {} * {}.any(axis=0) | {} + {}.all(axis=0)
np.stack([{}, {}]).sum(axis=0) | np.vstack([{}[:2], {}[1]]) | {} * np.array([[1], [-2], [0]])
""".strip().replace("\n", " | ").split(" | ")  # fmt: skip


def generated(draws, depth):
    if depth == 0:
        return draws.choice("aabbp")
    shape = draws.choice(SHAPES)
    parts = [generated(draws, draws.randrange(depth)) for _ in range(shape.count("{}"))]
    return f"({shape.format(*parts)})"


def test_generated_formulas_give_numpys_bits():
    compared = 0
    for seed in range(200):
        source = generated(random.Random(seed), 5) + f"[{seed % 3}]"
        try:
            found, expected = both(eval(f"lambda a, b, p: {source}"), seed)
        except Untraceable:  # such as a difference of booleans, which NumPy refuses too
            continue
        try:
            assert_same_bits(found, expected)
        except AssertionError as error:
            raise AssertionError(source) from error
        compared += 1
    assert compared > 150


def through_a_view(a, b, p):
    whole = a + b
    first, reverse, copied = whole[0], whole[::-1], whole[[0]]
    whole *= 2
    first += 1
    whole[1:] -= whole[:-1]
    whole[[1, 1]] += p[0]
    return reverse[2] + reverse[1] * copied[0]


def by_masks(a, b, p):
    shares = np.divide(a, b, out=np.zeros_like(a), where=b != 0)
    shares[shares < 0] = 7
    counts = np.ones_like(a, dtype=int)
    counts += a > 0
    p[0] = a[0] > 0
    return (shares * counts + p).sum(axis=0)


MATRIX = np.array([[0, 1, 2.5], [1, 0, 0.5]])


@pytest.mark.parametrize(
    "formula",
    [
        through_a_view,
        by_masks,
        lambda a, b, p: (a[0] > 0) + (b[0] > 0),
        lambda a, b, p: (a > 0).sum(axis=0) ** 3,
        lambda a, b, p: 1 / -(a > 0).sum(axis=0),
        lambda a, b, p: np.count_nonzero(a, axis=0),
        lambda a, b, p: sum(x * y for x, y in zip(a, b, strict=True)) / len(a),
        lambda a, b, p: np.moveaxis(np.stack([a, b], axis=-1), 2, 0)[1, 2],
        lambda a, b, p: np.concatenate([a, b]).reshape(3, 2, a.shape[1])[1].prod(axis=0),
        lambda a, b, p: np.expand_dims(a, 1).swapaxes(0, 2)[:, 0, 1],
        lambda a, b, p: np.take(np.flip(a, axis=0), [0, 2], axis=0).cumprod(axis=0)[1],
        lambda a, b, p: a[np.array([True, False, True])][np.int64(1)],
        lambda a, b, p: np.nansum(a, axis=0) + np.nan_to_num(b[0], neginf=-3),
        lambda a, b, p: a.std(axis=0, ddof=1) + np.var(b, axis=0) + np.ptp(a, axis=0),
        lambda a, b, p: np.copysign(np.rint(a[0]), np.ceil(a[1] > 0) - 0.5) + np.trunc(b[0]),
        lambda a, b, p: a[0] ** 0.5 + b[0] ** -1 + a[1] ** 0 + a[2] ** 1,
        lambda a, b, p: a[0] if isinstance(a, np.ndarray) else b[0],
        lambda a, b, p: p[0] / p[1],
        lambda a, b, p: np.full_like(a[0], 4),
    ],
)
def test_types_views_and_assignments_mean_what_they_mean_in_numpy(formula):
    assert_same_bits(*both(formula))


@pytest.mark.parametrize(
    "formula",
    [
        lambda a, b, p: (MATRIX @ a)[1],
        lambda a, b, p: (a.T @ MATRIX.T)[:, 0],
        lambda a, b, p: [1, 2, 3] @ a + a.T.dot(MATRIX[1]),
        lambda a, b, p: (MATRIX @ np.stack([a, b]))[1, 0] + np.dot(MATRIX[0], np.stack([a, b])[1]),
    ],
)
def test_products_with_a_constant_matrix(formula):
    found, expected = both(formula)
    np.testing.assert_allclose(found[:100], expected[:100], atol=1e-14)


def elementwise(function, x, y=0.0):
    tallies = np.zeros((len(x), 4))
    tallies[:, 2], tallies[:, 3] = x, y

    def score(candidates):
        return function(*candidates.children[0])

    return [
        run(score, layout_for(2), tallies, tallies, np.zeros(8)) for run in (natively, by_numpy)
    ]


def assert_within(units, found, expected):
    """Limits and signs are exact, and the rest is within some units in the last place."""
    usual = np.isfinite(expected) & (expected != 0)
    assert_same_bits(found[~usual], expected[~usual])
    error = abs(found[usual] - expected[usual]) / np.spacing(abs(expected[usual]))
    assert error.max() <= units


def spread_widely():
    draws = np.random.default_rng(0)
    sizes = [2 ** draws.uniform(-1074, 1024, 20_000), 2 ** draws.uniform(-3, 3, 50_000)]
    sizes += [1 + draws.normal(size=5000) * 1e-8, draws.uniform(0, 1100, 20_000)]
    return np.concatenate([AWKWARD, *sizes, *map(np.negative, sizes)])


@pytest.mark.parametrize(
    ("function", "units"),
    [
        (np.log, 2),
        (np.log2, 2),
        (np.exp, 2),
        (np.exp2, 2),
        (np.log10, 4),
        (np.log1p, 4),
        (np.expm1, 4),
    ],
)
def test_logs_and_exponentials_are_right_everywhere(function, units):
    assert_within(units, *elementwise(lambda x, _: function(x), spread_widely()))


def test_logs_of_one_and_of_powers_of_two_are_exact():
    exponents = np.arange(-1074.0, 1024)
    assert_same_bits(elementwise(lambda x, _: np.log2(x), 2**exponents)[0], exponents)
    assert_same_bits(elementwise(lambda x, _: np.log(x), np.ones(1))[0], np.zeros(1))


@pytest.mark.parametrize("exponent", [3, 4, 8, 9, -2, -3, 1.5, 1 / 3, -0.5, 2.7])
def test_constant_powers(exponent):
    assert_within(4 + abs(exponent), *elementwise(lambda x, _: x**exponent, spread_widely()))


def test_cube_roots():
    assert_within(4, *elementwise(lambda x, _: np.cbrt(x), spread_widely()))


def test_powers_of_every_awkward_pair():
    assert_within(6, *elementwise(np.power, *np.array([*itertools.product(AWKWARD, AWKWARD)]).T))


@pytest.mark.parametrize("lanes", [4, 8])
@pytest.mark.parametrize("count", [2, 6, 10])
def test_every_position_of_every_candidate_is_read_at_either_vector_width(lanes, count):
    layout, draws = layout_for(count), np.random.default_rng(0)
    factors = draws.normal(size=(2, count, 1))

    def score(candidates):
        mixed = (candidates.children * factors - candidates.missing).sum(axis=(0, 1))
        return mixed + (np.exp(candidates.rows) / candidates.weights[::-1]).sum(axis=0)

    code = compile_afresh(traced(score, layout, column=None, numeric=True, blend=True), lanes)
    for candidates in 1, 4, 8, 9, 23:
        inputs = *draws.normal(size=(2, candidates, layout.width)), draws.random(2 * layout.width)
        np.testing.assert_allclose(code(*inputs), by_numpy(score, layout, *inputs, blend=True))
