import numpy as np
import pytest

from tests.tracing.twins import assert_same_bits, by_numpy, natively, splits
from treefold import criteria, load_sample
from treefold.criteria import (
    FeatureCost,
    GainRatio,
    NewtonGain,
    Tsallis,
    entropy,
    gini,
    how_it_runs,
)
from treefold.criteria.layout import layout_for
from treefold.data.schema import Numeric
from treefold.hooks import c45_sizes, every_branch

TWO, FIVE, MOMENTS = layout_for(2), layout_for(5), layout_for(3, first=1)

EXACT = [
    (gini, TWO),
    (gini, FIVE),
    (gini, layout_for(21)),
    (criteria.misclassification, FIVE),
    (criteria.twoing, FIVE),
    (criteria.hellinger, TWO),
    (criteria.chi_square, FIVE),
    (criteria.variance, MOMENTS),
    (criteria.sample_variance, MOMENTS),
    (Tsallis(0.5), FIVE),
    (NewtonGain(), TWO),
    (NewtonGain(l2=0, l1=3), TWO),
    (FeatureCost(gini, {"x": 4}), TWO),
    (FeatureCost(gini, {"x": 4}, how="subtract"), TWO),
    (criteria.twoing - 0.5 * gini, TWO),
]
CLOSE = [
    (entropy, TWO),
    (entropy, FIVE),
    (criteria.gain_ratio, FIVE),
    (GainRatio(gini), TWO),
    (criteria.poisson_deviance, layout_for(3)),
    (Tsallis(1), TWO),
    (Tsallis(1.7), FIVE),
    (0.7 * gini + 0.3 * entropy, FIVE),
]


def both(score, layout, **options):
    return [run(score, layout, *splits(layout), **options) for run in (natively, by_numpy)]


@pytest.mark.parametrize("blend", [False, True])
@pytest.mark.parametrize(("criterion", "layout"), EXACT, ids=repr)
def test_arithmetic_and_roots_give_numpys_bits(criterion, layout, blend):
    assert_same_bits(*both(criterion.score, layout, blend=blend, column=Numeric("x")))


@pytest.mark.parametrize("blend", [False, True])
@pytest.mark.parametrize(("criterion", "layout"), CLOSE, ids=repr)
def test_logs_and_powers_differ_only_by_rounding(criterion, layout, blend):
    np.testing.assert_allclose(*both(criterion.score, layout, blend=blend), rtol=1e-13, atol=1e-14)


@pytest.mark.parametrize("numeric", [False, True])
@pytest.mark.parametrize("allow", [every_branch, c45_sizes])
def test_size_limits_are_traced_with_the_score(allow, numeric):
    def score(candidates):
        return np.where(allow(candidates, 7), gini.score(candidates), -np.inf)

    found, expected = both(score, TWO, numeric=numeric)
    assert 0 < np.isinf(expected).sum() < len(expected)
    assert_same_bits(found, expected)


def test_a_sum_is_native_only_if_its_parts_are():
    iris, kept = load_sample("iris"), criteria.impurity(gini.formula, native=False)
    assert how_it_runs(gini + entropy, iris) == "native"
    for criterion in kept, gini + kept, GainRatio(kept), FeatureCost(kept, {}):
        assert how_it_runs(criterion, iris) == "NumPy: it is declared native=False"
