"""Scoring and explaining ask the estimator, and assume nothing else of the target."""

import attrs
import numpy as np
import pytest
from sklearn import metrics as theirs
from sklearn.model_selection import StratifiedKFold

from treefold import (
    ByGroup,
    DataError,
    DataWarning,
    StrategyError,
    cart,
    chart,
    cross_validate,
    dataset,
    evaluate,
    fit,
    k_fold,
    out_of_bag,
    partial_dependence,
    permutation_importance,
    predict,
    predict_proba,
    random_forest,
    shap_values,
    tuned_pruning,
    validated_path,
)
from treefold import metrics as ours
from treefold.criteria import mean_shift
from treefold.estimators import Classes, Estimator
from treefold.stopping import MaxDepth

small = cart(stop=MaxDepth(2))
random = np.random.default_rng(0)
x = random.normal(size=(2, 60))
FEATURES = {"u": x[0], "v": x[1]}
NUMBERS = {"a": x[0] + random.normal(size=60), "b": 3 * x[0] + 9}
LABELS = {"a": np.where(NUMBERS["a"] > 0, "p", "q"), "b": np.where(x[0] > 1, "r", "s")}


@attrs.frozen
class Rate(Estimator):
    """Events per unit of time. Its estimates are the two means, and it predicts their ratio."""

    columns = ("events", "time")
    criterion = mean_shift
    metrics: tuple = ()

    def statistics(self, rows):
        return [rows.weight * rows.outcomes[0]]

    def estimates(self, rows):
        return rows.means(rows.outcomes)

    def value(self, estimates, details):
        return estimates[0] / estimates[1]

    def predictions(self, estimates, features):
        return estimates[0] / estimates[1]

    def risk(self, rows, estimates):
        return (rows.outcomes[0] - rows.outcomes[1] * estimates[0] / estimates[1]) ** 2


def rate_error(actual, predicted):
    return np.mean((actual[:, 0] - actual[:, 1] * np.ravel(predicted)[: len(actual)]) ** 2)


def rates(*metrics):
    columns = {"events": NUMBERS["a"] > 0.5, "time": 1 + abs(x[1])}
    return dataset(FEATURES | columns, Rate(metrics))


def test_the_default_is_the_estimators_metrics_or_else_its_risk():
    by_risk, by_own = (cross_validate(small, d, folds=2) for d in (rates(), rates(rate_error)))
    assert (by_risk.metrics, by_own.metrics) == (("mean_risk",), ("rate_error",))
    assert by_risk.values[0] == pytest.approx(by_own.values[0])
    forest = fit(random_forest(small, trees=3), rates())
    own = out_of_bag(forest, rates(), metric=rate_error).score
    assert out_of_bag(forest, rates()).score == pytest.approx(own)


def test_tuning_and_a_constant_are_judged_by_the_risk():
    data = rates()
    folds = k_fold(data, folds=2)
    pooled, by_fold = (
        validated_path(tuned_pruning(small, folds=folds, metric=m), data)
        for m in (None, ours.mean_risk)
    )
    assert pooled.errors == pytest.approx(by_fold.errors)
    assert evaluate(fit(small, data), data).constants == pytest.approx(pooled.risks[-1:])


def test_a_direction_is_never_guessed_from_a_target_that_is_no_prediction():
    tree = fit(small, rates())
    with pytest.raises(StrategyError, match="maximize="):
        permutation_importance(tree, rates(), metric=rate_error)
    stated = permutation_importance(tree, rates(), metric=rate_error, maximize=False).values
    assert permutation_importance(tree, rates()).values == pytest.approx(stated)
    assert stated[0] > 0
    with pytest.raises(DataError, match="made for this kind of target"):
        evaluate(tree, rates(), metrics=ours.rmse)


@pytest.mark.parametrize("folds", [3, StratifiedKFold(3), ByGroup("u", 3)])
def test_folds_share_out_the_events(folds):
    data = rates()
    assert np.ptp([data.y[test, 0].sum() for _, test in k_fold(data, folds=folds)]) <= 1


def test_several_numbers_are_scored_as_in_scikit_learn():
    data = dataset(FEATURES | NUMBERS, ["a", "b"], weights=1 + abs(x[1]))
    tree = fit(small, data)
    own = [ours.mean_risk, ours.rmse, ours.mae, ours.r2]
    other = [
        theirs.mean_squared_error,
        theirs.root_mean_squared_error,
        theirs.mean_absolute_error,
        theirs.r2_score,
    ]
    assert evaluate(tree, data, metrics=own).values == pytest.approx(
        evaluate(tree, data, metrics=other).values
    )
    assert permutation_importance(tree, data, metric=ours.r2).values[0] > 0.5


def test_one_column_of_classes_is_scored_alike_under_its_estimator():
    columns, order = FEATURES | {"a": LABELS["a"]}, {"a": ["q", "p"]}
    metrics = [ours.f1, ours.log_loss, theirs.roc_auc_score, ours.mean_risk]
    plain, wrapped = (dataset(columns, target, categorical=order) for target in ("a", Classes("a")))
    expected = cross_validate(small, plain, folds=2, metrics=metrics).means
    assert cross_validate(small, wrapped, folds=2, metrics=metrics).means == pytest.approx(expected)
    with pytest.raises(StrategyError, match="takes y_score"):
        cross_validate(small, dataset(FEATURES | LABELS, ["a", "b"]), metrics=theirs.roc_auc_score)


@pytest.mark.parametrize(
    ("targets", "output", "names"),
    [
        (NUMBERS, predict, ("a", "b")),
        (
            LABELS,
            lambda *given: np.hstack(predict_proba(*given)),
            ("a = p", "a = q", "b = r", "b = s"),
        ),
    ],
)
def test_several_targets_have_dependence_and_shap_values(targets, output, names):
    data = dataset(FEATURES | targets, ["a", "b"])
    forest = fit(random_forest(small, trees=2), data)
    found = partial_dependence(forest, data, "u", values=[0.5])
    assert np.ravel(found.means) == pytest.approx(
        output(forest, FEATURES | {"u": [0.5] * 60}).mean(0)
    )
    shap = shap_values(forest, data)
    assert np.allclose(shap.base_values + shap.values.sum(axis=1), output(forest, data))
    assert found.outputs == shap.output_names == names
    assert names[1] in chart(shap, output=names[1]).svg


def test_shap_values_are_refused_where_the_prediction_is_no_mean_of_the_leaves():
    data = rates()
    tree = fit(small, data)
    shap = shap_values(tree, data)
    assert np.allclose(shap.base_values + shap.values.sum(axis=1), predict(tree, data))
    with pytest.raises(DataError, match=r"that of Rate.* is not"):
        shap_values(fit(random_forest(trees=3), data), data)


def test_leaves_of_another_meaning_are_not_scored_by_the_target_in_silence():
    data = dataset(FEATURES, NUMBERS["a"])
    learner = cart(stop=MaxDepth(1), leaf_value=lambda rows: float(np.ptp(rows.target)))
    with pytest.warns(DataWarning, match="The leaves hold"):
        cross_validate(learner, data, folds=2)


@ours.less_is_better
def error_of_leaves(actual, leaf_means):
    return np.mean(abs(actual - leaf_means(lambda value: [value, 0.0])[:, 0]))


def test_a_metric_may_average_any_function_of_the_leaves():
    data = dataset(FEATURES, NUMBERS["a"])
    forest = fit(random_forest(small, trees=3), data)
    for figures in (
        lambda metric: out_of_bag(forest, data, metric=metric).score,
        lambda metric: permutation_importance(forest, data, metric=metric, repeats=1).values,
        lambda metric: validated_path(tuned_pruning(small, folds=2, metric=metric), data).errors,
    ):
        assert figures(error_of_leaves) == pytest.approx(figures(ours.mae))
