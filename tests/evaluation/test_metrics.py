import math

import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import calibration
from sklearn import metrics as theirs

from treefold import Costs, DataError, StrategyError
from treefold import metrics as ours

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


@st.composite
def cases(draw, classes="abcd"):
    """Actual and predicted classes, probabilities with ties, and perhaps weights."""
    row = st.tuples(
        st.sampled_from(classes),
        st.sampled_from(classes),
        st.tuples(*[st.integers(0, 3)] * len(classes)).filter(any),
        st.sampled_from([1.0, 0.5, 3.0, 0.0]),
    )
    actual, predicted, counts, weights = zip(*draw(st.lists(row, min_size=8)), strict=True)
    shares = np.array(counts) / np.sum(counts, axis=1, keepdims=True)
    weighted = any(weights) and draw(st.booleans())
    return list(actual), list(predicted), shares, list(weights) if weighted else None


def counted(actual, weights):
    return {label for i, label in enumerate(actual) if weights is None or weights[i]}


@given(cases())
def test_class_metrics_equal_scikit_learns(case):
    actual, predicted, _, weights = case
    assert ours.accuracy(actual, predicted, weights=weights) == pytest.approx(
        theirs.accuracy_score(actual, predicted, sample_weight=weights)
    )
    expected = theirs.confusion_matrix(actual, predicted, sample_weight=weights)
    assert np.allclose(ours.confusion_matrix(actual, predicted, weights=weights).counts, expected)
    for own, other in [
        ({"average": "macro"}, {"average": "macro"}),
        ({"average": "weighted"}, {"average": "weighted"}),
        ({"positive": "b"}, {"average": "macro", "labels": ["b"]}),
    ]:
        found = [
            metric(actual, predicted, weights=weights, classes=list("abcde"), **own)
            for metric in (ours.precision, ours.recall, ours.f1)
        ]
        expected = theirs.precision_recall_fscore_support(
            actual, predicted, sample_weight=weights, zero_division=0, **other
        )
        assert found == pytest.approx(expected[:3])


@given(cases("abc"))
def test_probability_metrics_equal_scikit_learns(case):
    actual, _, shares, weights = case
    assert ours.log_loss(actual, shares, classes=list("abc"), weights=weights) == pytest.approx(
        theirs.log_loss(actual, shares, labels=list("abc"), sample_weight=weights)
    )
    assume(len(counted(actual, weights)) == 3)
    assert ours.roc_auc(actual, shares, weights=weights) == pytest.approx(
        theirs.roc_auc_score(actual, shares, multi_class="ovr", sample_weight=weights)
    )


@given(cases("ab"))
def test_roc_curves_equal_scikit_learns(case):
    actual, _, shares, weights = case
    assume(len(counted(actual, weights)) == 2)
    for column, positive in enumerate("ab"):
        curve = ours.roc_curve(actual, shares, positive=positive, weights=weights)
        assert curve == ours.roc_curve(
            actual, shares[:, column], positive=positive, weights=weights
        )
        expected = theirs.roc_curve(
            actual,
            shares[:, column],
            pos_label=positive,
            sample_weight=weights,
            drop_intermediate=False,
        )
        found = curve.false_positive_rates, curve.true_positive_rates, curve.thresholds
        assert np.allclose(found, expected)
    assert ours.roc_auc(actual, shares[:, 1], weights=weights) == pytest.approx(
        theirs.roc_auc_score(actual, shares[:, 1], sample_weight=weights)
    )
    assert ours.log_loss(actual, shares[:, 1]) == pytest.approx(theirs.log_loss(actual, shares))


@given(st.lists(st.tuples(st.integers(-9, 9), st.integers(-9, 9), st.integers(1, 3)), min_size=2))
def test_regression_metrics_equal_scikit_learns(rows):
    actual, predicted, weights = np.array(rows, float).T
    for own, other in [
        (ours.rmse, theirs.root_mean_squared_error),
        (ours.mae, theirs.mean_absolute_error),
        (ours.r2, theirs.r2_score),
    ]:
        expected = other(actual, predicted, sample_weight=weights)
        assert own(actual, predicted, weights=weights) == pytest.approx(expected, abs=1e-12)


@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_squares_neither_overflow_nor_vanish(scale):
    assert ours.rmse([0, 0], [3 * scale] * 2) / scale == pytest.approx(3)
    assert ours.r2([0, 4 * scale], [scale, 3 * scale]) == pytest.approx(0.75)


def test_a_constant_that_floats_cannot_average_has_no_variance():
    assert ours.r2([0.1] * 3, [0.2] * 3) == 0


def test_cost_reads_its_axes_by_name():
    costs = Costs([[1, 0], [0, 5]], actual=["good", "bad"], predicted=["bad", "good"])
    assert ours.cost(["bad", "good"], ["good", "bad"], costs=costs, weights=[3, 1]) == 4


def test_labels_of_any_container_and_mixed_types_keep_their_identity():
    assert ours.accuracy(pd.Series(["a", "b"], dtype="category"), np.array(["a", "a"])) == 0.5
    assert ours.accuracy([1, "1"], ["1", "1"]) == 0.5
    assert ours.accuracy(np.array([1, 2]), [np.int64(1), 2.0]) == 1
    assert len(ours.confusion_matrix([1, "1"], [1, "1"]).columns()) == 3


def test_results_convert_to_frames():
    assert ours.confusion_matrix(["a", "b"], ["a", "a"]).to_frame()["predicted a"].sum() == 2
    assert len(ours.roc_curve([0, 1], [0.1, 0.9]).to_frame()) == 3


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: ours.accuracy([1, 2], [1]), "actual has 2 and predicted has 1"),
        (lambda: ours.accuracy([], []), "at least one"),
        (lambda: ours.accuracy([1, 2], [[1], [2]]), r"shape \(2, 1\)"),
        (lambda: ours.rmse([1, 2], [[1], [2]]), r"shape \(2, 1\)"),
        (lambda: ours.accuracy(["1"], [1]), "the same labels"),
        (lambda: ours.accuracy([0, 1], [0.2, 0.9]), "predicted has 0.2"),
        (lambda: ours.accuracy(["a", None], ["a", "a"]), "None at row 1"),
        (lambda: ours.accuracy([1, math.nan], [1, 1]), "nan at row 1"),
        (lambda: ours.accuracy([1], [1], weights=[-1]), "weights must be"),
        (lambda: ours.accuracy([1], [2], classes=[1]), "predicted has 2"),
        (lambda: ours.f1(["a"], ["a"], positive="A"), "positive='A'"),
        (lambda: ours.rmse(["a"], [1]), "must be numbers"),
        (lambda: ours.mae([1, 2], [1, math.inf]), "inf at row 1"),
        (lambda: ours.r2([1], [1]), "two rows"),
        (lambda: ours.log_loss(["a", "b"], [[1, 0, 0]] * 2), "classes=model.classes"),
        (lambda: ours.log_loss(["a", "b"], [[3, 1], [0, 4]]), "add up to 1"),
        (lambda: ours.roc_auc([1, 1], [0.1, 0.2]), "rows that are not"),
        (lambda: ours.roc_curve([1, 2, 3], [0.1, 0.2, 0.3]), "positive="),
    ],
)
def test_bad_arrays_are_refused(call, message):
    with pytest.raises(DataError, match=message):
        call()


def test_bad_settings_are_refused():
    with pytest.raises(StrategyError, match="'micro'"):
        ours.f1([1], [1], average="micro")
    with pytest.raises(StrategyError, match="Costs"):
        ours.cost([1], [1], costs=[[0]])


@settings(max_examples=20)
@given(cases("abc"))
def test_average_precision_and_the_brier_score_equal_scikit_learns(case):
    actual, _, shares, weights = case
    assume(len(counted(actual, weights)) == 3)
    for average in ("macro", "weighted"):
        assert ours.average_precision(
            actual, shares, average=average, weights=weights
        ) == pytest.approx(
            theirs.average_precision_score(actual, shares, average=average, sample_weight=weights)
        )
    for truth, given_ in ((actual, shares), (np.array(actual) == "b", shares[:, 1])):
        assert ours.brier_score(truth, given_, weights=weights) == pytest.approx(
            theirs.brier_score_loss(truth, given_, sample_weight=weights)
        )


@pytest.mark.parametrize("strategy", ["uniform", "quantile"])
@pytest.mark.parametrize("digits", [1, 9])
def test_calibration_equals_scikit_learns_and_weights_count_as_copies(strategy, digits):
    random = np.random.default_rng(0)
    chances = random.beta(1, 3, 200).round(digits)
    actual, copies = random.random(200) < chances, random.integers(0, 3, 200)
    curve = ours.calibration_curve(actual, chances, strategy=strategy)
    expected = calibration.calibration_curve(actual, chances, n_bins=10, strategy=strategy)
    assert np.allclose([curve.observed, curve.predicted], expected)
    weighted = ours.calibration_curve(actual, chances, strategy=strategy, weights=copies)
    copied = ours.calibration_curve(
        actual.repeat(copies), chances.repeat(copies), strategy=strategy
    )
    assert np.allclose(weighted.to_frame(), copied.to_frame())


def test_lift_is_precision_over_the_base_rate_and_ties_count_in_proportion():
    random = np.random.default_rng(0)
    scores = random.random(200)
    actual = random.random(200) < scores
    tops = [scores >= np.sort(scores)[-count] for count in (50, 100, 150, 200)]
    expected = [theirs.precision_score(actual, top) / actual.mean() for top in tops]
    assert ours.lift_curve(actual, scores, steps=4).lifts == pytest.approx(expected)
    assert ours.lift(actual, scores, top=0.25) == pytest.approx(expected[0])
    assert ours.lift(np.sort(actual), np.zeros(200)) == pytest.approx(1)
