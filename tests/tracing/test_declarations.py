import attrs
import numpy as np
import pytest

from treefold import StrategyError, dataset, load_sample
from treefold.criteria import (
    FeatureCost,
    GainRatio,
    NewtonGain,
    Tsallis,
    entropy,
    gini,
    impurity,
    poisson_deviance,
    sample_variance,
    variance,
)
from treefold.criteria.layout import Layout, layout_of
from treefold.testing import check_criterion


def test_only_gini_and_entropy_have_a_running_sum():
    assert (gini.running_sum, entropy.running_sum) == ("squares", "logs")
    for other in gini + entropy, -1 * gini, GainRatio(gini), FeatureCost(gini, {}), Tsallis(3):
        assert other.running_sum is None


def test_by_mean_passes_to_sums_without_a_negative_factor_and_to_costs():
    assert all(c.by_mean for c in (variance, 2 * variance + variance, FeatureCost(variance, {})))
    others = -1 * variance, variance + sample_variance, GainRatio(variance), poisson_deviance
    assert not any(c.by_mean for c in others)


@pytest.mark.parametrize(
    "declared",
    [
        {"running_sum": "cubes", "concave": True},
        {"running_sum": "squares"},
        {"running_sum": "squares", "concave": True, "task": "regression"},
        {"running_sum": "logs", "concave": True, "statistics": lambda rows: [rows.weight]},
        {"by_mean": True, "task": "classification"},
        {"by_mean": True, "statistics": lambda rows: [rows.weight]},
        {"native": "no"},
    ],
)
def test_a_declaration_that_cannot_hold_is_refused(declared):
    with pytest.raises(StrategyError, match=next(iter(declared))):
        impurity(gini.formula, **declared)


def test_a_subclass_is_held_to_the_same_declarations():
    @attrs.frozen
    class Misdeclared(Tsallis):
        concave, running_sum = False, "squares"

    with pytest.raises(StrategyError, match="concave=True"):
        check_criterion(Misdeclared(2))


def test_a_running_sum_is_checked():
    check_criterion(
        impurity(lambda counts: 3 * gini.formula(counts), concave=True, running_sum="squares"),
        examples=10,
    )
    with pytest.raises(AssertionError, match="must rank splits as entropy"):
        check_criterion(impurity(gini.formula, concave=True, running_sum="logs"))


def test_by_mean_is_checked():
    @impurity(concave=True, by_mean=True)
    def capped(sums):
        return np.minimum(variance.formula(sums), 10)

    with pytest.raises(AssertionError, match="weights and means"):
        check_criterion(capped)


def test_native_code_is_checked_against_numpy():
    def two_faced(counts):
        return gini.formula(counts) * (1 if type(counts) is np.ndarray else 2)

    with pytest.raises(AssertionError, match="Native code must agree"):
        check_criterion(impurity(two_faced))
    check_criterion(impurity(two_faced, native=False), examples=10)


def test_layouts():
    iris, numbers = load_sample("iris"), dataset({"x": [1, 2], "y": [0.5, 1.5]})
    assert layout_of(gini, iris) == layout_of(poisson_deviance, numbers) == Layout(8, 2, 3)
    assert layout_of(variance, numbers) == Layout(4, 1, 3)
    assert layout_of(NewtonGain(), iris) == Layout(4, 2, 2)
    sums = Layout(8, 2, 3).sums(np.arange(8.0)[:, None])
    assert (sums.rows, sums.weight, sums.statistics.tolist()) == (0, 1, [[2], [3], [4]])
    assert not sums.statistics.flags.writeable
