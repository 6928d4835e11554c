import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from scipy import stats

from tests.support import table
from treefold import DataError, Significance, StrategyError, cart, compare, constant
from treefold.evaluation.significance import corrected_t_test, friedman_test, signed_rank_test
from treefold.metrics import accuracy, brier_score
from treefold.stopping import MaxDepth

LEARNERS = {"two": cart(stop=MaxDepth(2)), "one": cart(stop=MaxDepth(1)), "none": constant()}


@pytest.mark.parametrize("count", [2, 3, 10, 100, 5_000])
@pytest.mark.parametrize("shift", [0, 0.01, 0.5, 3, 40])
def test_with_no_overlap_the_t_test_is_students(count, shift):
    differences = np.random.default_rng(count).normal(shift, size=count)
    expected = stats.ttest_1samp(differences, 0).pvalue
    assert corrected_t_test(differences, 0) == pytest.approx(expected, rel=1e-8, abs=1e-300)


@pytest.mark.parametrize(
    ("differences", "method"),
    [
        (np.random.default_rng(0).normal(0.4, size=40), "exact"),
        ([1.0, -2.0], "exact"),
        ([1, 1, -1, 2, 2, 3, 5], stats.PermutationMethod()),
        ([0, 0, 1, 2, -2, 4, 4], stats.PermutationMethod()),
    ],
)
def test_the_signed_rank_test_is_scipys(differences, method):
    expected = stats.wilcoxon(differences, method=method).pvalue
    assert signed_rank_test(np.array(differences, float)) == pytest.approx(expected)


@settings(max_examples=25)
@given(st.integers(2, 12), st.integers(3, 8), st.integers(0, 99))
def test_friedmans_test_is_scipys(tables, learners, seed):
    figures = np.random.default_rng(seed).integers(0, 4, (tables, learners)) / 10
    assume(np.ptp(figures, axis=1).any())
    assert friedman_test(figures) == pytest.approx(stats.friedmanchisquare(*figures.T).pvalue)


def test_holms_adjustment_never_falls_as_p_rises():
    found = Significance("", (), (), (0.04, 0.01, 0.03, 0.9))
    assert found.adjusted == pytest.approx((0.09, 0.04, 0.09, 0.9))


def test_one_table_is_tested_with_the_folds_overlap():
    result = compare(LEARNERS | {"same": LEARNERS["two"]}, table("iris"), folds=3, repeats=2)
    gaps = np.subtract(result["two"].values[0], result["one"].values[0])
    t = gaps.mean() / np.sqrt(gaps.var(ddof=1) * (1 / 6 + 50 / 100))
    found = result.significance()
    assert found.pairs[:3] == (("two", "one"), ("two", "none"), ("two", "same"))
    assert found.differences[0] == pytest.approx(gaps.mean())
    assert found.p_values[0] == pytest.approx(2 * stats.t.sf(t, 5))
    assert found.p_values[2] == 1


def test_several_tables_are_ranked_and_tested_by_their_means():
    tables = {name: table(name) for name in ("iris", "penguins", "labor")}
    result = compare(LEARNERS, tables, folds=2, metrics=iter([accuracy, brier_score]))
    assert result["iris"] == compare(
        LEARNERS, table("iris"), folds=2, metrics=[accuracy, brier_score]
    )
    means = result.to_frame()["brier_score"].to_numpy().reshape(3, 3)
    assert list(result.ranks("brier_score").values()) == list(stats.rankdata(means, axis=1).mean(0))
    assert result.ranks()["none"] == 3
    assert result.ranks(maximize=False)["none"] == 1
    found = result.significance("brier_score")
    assert found.overall == pytest.approx(stats.friedmanchisquare(*means.T).pvalue)
    assert found.p_values[1] == pytest.approx(stats.wilcoxon(means[:, 0], means[:, 2]).pvalue)


def test_what_cannot_be_compared_or_tested_is_refused():
    iris = table("iris")
    with pytest.raises(DataError, match="same kind of target"):
        compare(LEARNERS, {"iris": iris, "cpu": table("cpu")})
    with pytest.raises(DataError, match="Table 'few': 5 folds need"):
        compare(LEARNERS, {"iris": iris, "few": iris[:3]})
    alone = compare({"none": constant()}, iris, folds=2)
    with pytest.raises(DataError, match="two or more learners"):
        alone.significance()
    with pytest.raises(StrategyError, match="no metric 'f1'"):
        alone.significance("f1")
