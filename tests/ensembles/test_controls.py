"""Validation shares, metrics, continuing from a model, class weights and the log-link losses."""

import pickle
from functools import partial

import attrs
import numpy as np
import pytest
from sklearn import metrics as theirs

from tests.ensembles.tables import mixed_data, numeric_table
from treefold import (
    DataError,
    DataWarning,
    StrategyError,
    dataset,
    fit,
    gradient_boosting,
    load,
    predict,
    predict_by_round,
    predict_proba,
    predict_scores,
    save,
    train_test_split,
)
from treefold.losses import Quantile, Tweedie, gamma, poisson
from treefold.metrics import accuracy, f1, log_loss, mae, r2, roc_auc

small = partial(gradient_boosting, depth=2, rate=0.6)


def test_a_share_holds_out_what_train_test_split_would():
    data = mixed_data(120, 0, kind="three")
    train, held_out = train_test_split(data, test=0.25, seed=3)
    model = fit(small(rounds=3, validation=0.25, seed=3), data)
    assert model == fit(small(rounds=3, validation=held_out, seed=3), train)
    assert model != fit(small(rounds=3, validation=0.25, seed=4), data)


def brier(actual, probabilities):
    return np.mean((probabilities[:, 1] - actual) ** 2)


def bias(actual, predicted):
    return np.mean(predicted - actual)


def closeness(actual, predicted):
    return 1 / np.mean((predicted - actual) ** 2)


@pytest.mark.parametrize(
    ("metric", "kind", "soft", "best"),
    [
        (roc_auc, "two", True, np.argmax),
        (log_loss, "three", True, np.argmin),
        (brier, "two", True, np.argmin),
        (accuracy, "three", False, np.argmax),
        (partial(f1, positive=1), "two", False, np.argmax),
        (theirs.zero_one_loss, "two", False, np.argmin),
        (r2, "numbers", False, np.argmax),
        (mae, "numbers", False, np.argmin),
        (closeness, "numbers", False, np.argmax),
        (bias, "numbers", False, lambda figures: np.argmin(np.abs(figures))),
    ],
)
@pytest.mark.filterwarnings("error")
def test_early_stopping_keeps_the_round_that_the_metric_likes_best(metric, kind, soft, best):
    train, held_out = mixed_data(100, 1, kind=kind), mixed_data(100, 2, kind=kind)
    model = fit(small(rounds=40, validation=held_out, patience=3, metric=metric), train)
    figures = model.history.validation
    whole = fit(small(rounds=len(figures)), train)
    by_round = predict_by_round(whole, held_out, probabilities=soft)
    assert figures == pytest.approx([metric(held_out.target, each) for each in by_round])
    assert model.rounds == best(figures) + 1 == len(figures) - 3


def test_a_stated_direction_wins_and_is_asked_for_when_none_can_be_found():
    def fussy(actual, predicted):
        return np.nan if np.allclose(actual, predicted) else mae(actual, predicted)

    data = mixed_data(100, 3, kind="numbers")
    learner = small(rounds=4, validation=data, patience=2, metric=fussy)
    with pytest.raises(StrategyError, match="maximize="):
        fit(learner, data)
    assert [fit(attrs.evolve(learner, maximize=m), data).rounds for m in (False, True)] == [4, 1]


def test_a_metric_for_probabilities_is_never_given_classes_in_silence():
    data = mixed_data(60, 4)
    one, other = (
        fit(small(validation=0.3, metric=m), data) for m in (theirs.roc_auc_score, roc_auc)
    )
    assert one.history.validation == pytest.approx(other.history.validation)
    with pytest.warns(DataWarning, match="seems to take probabilities"):
        fit(small(rounds=1, validation=0.3, metric=lambda y, p: theirs.roc_auc_score(y, p)), data)


def test_a_metric_judges_the_decisions_that_the_costs_make():
    data = mixed_data(100, 5)
    model = fit(small(rounds=2, history=True, metric=accuracy, class_weights={0: 1, 1: 9}), data)
    assert model.history.training[-1] == accuracy(data.target, predict(model, data))


@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("three", {"sample": 0.6, "max_features": 2, "seed": 5}),
        ("two", {"validation": 0.2, "max_features": 2, "per": "node", "reweight": "balanced"}),
        ("numbers", {"loss": Quantile(0.3), "sample": 0.7, "history": True}),
        ("counts", {"loss": poisson, "bins": None}),
    ],
)
def test_some_rounds_and_then_more_equal_them_all_at_once(kind, settings, tmp_path):
    data = mixed_data(120, 6, kind=kind, weighted=True)
    save(fit(small(rounds=2, **settings), data), tmp_path / "first.json")
    continued = fit(small(rounds=3, start=load(tmp_path / "first.json"), **settings), data)
    assert continued == fit(small(rounds=5, **settings), data)


def test_early_stopping_never_cuts_the_start_model():
    train, held_out = mixed_data(60, 7), mixed_data(100, 8)
    learner = gradient_boosting(rate=1, l2=0.1, min_child_weight=0, rounds=8)
    overfitted = fit(learner, train)
    model = fit(attrs.evolve(learner, start=overfitted, validation=held_out, patience=2), train)
    assert np.argmin(model.history.validation) < 7
    assert model.trees == overfitted.trees


def test_continuing_on_other_rows_reads_them_in_the_models_terms():
    first = fit(small(rounds=1), dataset({"k": list("bcbc"), "y": [0.0, 4, 0, 4]}))
    with pytest.warns(DataWarning, match="'k'.* missing in 1 rows"):
        model = fit(small(start=first, l2=0), dataset({"k": list("abc"), "y": [9.0, 9, 1]}))
    assert predict(model, {"k": ["b", "c"]}) == pytest.approx([9, 1])
    with pytest.raises(DataError, match="features 'z'"):
        fit(small(start=first), dataset({"k": ["b"], "z": [1], "y": [1.0]}))


@pytest.mark.parametrize("loss", [poisson, Quantile(0.9)], ids=str)
def test_continuing_does_not_slip_into_another_loss(loss):
    data = mixed_data(40, 9, kind="counts")
    with pytest.raises(StrategyError, match="Give loss="):
        fit(small(start=fit(small(rounds=1, loss=loss), data)), data)


def test_reweight_is_a_factor_on_the_rows_weights():
    data = mixed_data(100, 10, weighted=True)
    learner = small(rounds=3, reweight={1: 4, 0: 1})
    assert hash(pickle.loads(pickle.dumps(learner))) == hash(learner)
    heavier = attrs.evolve(data, weights=data.weights * np.where(data.y, 4, 1))
    assert fit(learner, data) == fit(small(rounds=3), heavier)
    even = fit(gradient_boosting(rounds=1, depth=0, reweight="balanced"), data)
    assert predict_proba(even, data[:1])[0] == pytest.approx([0.5, 0.5])


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"validation": 1.0}, "a share between 0 and 1"),
        ({"validation": 0.001}, "validation=0.001 of 30 rows"),
        ({"validation": mixed_data(30, 0, kind="three")}, "validation set has the classes 2"),
        ({"metric": accuracy}, "validation="),
        ({"validation": 0.5, "metric": "auc"}, "metric must be a function"),
        ({"maximize": True}, "metric="),
        ({"start": gradient_boosting()}, "start must be a model"),
        ({"reweight": {0: 1}}, "each class of target 'y', which has 0, 1"),
        ({"reweight": {0: 1, 1: -1}}, "above 0"),
        ({"reweight": "even"}, "'balanced'"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises((StrategyError, DataError), match=message):
        fit(gradient_boosting(**settings), mixed_data(30, 0))


@pytest.mark.parametrize(
    ("loss", "power", "options"),
    [
        (gamma, 2, {"objective": "reg:gamma"}),
        (Tweedie(1.3), 1.3, {"objective": "reg:tweedie", "tweedie_variance_power": 1.3}),
    ],
    ids=["gamma", "tweedie"],
)
def test_scores_with_an_offset_are_xgboosts_and_deviances_scikit_learns(loss, power, options):
    xgboost = pytest.importorskip("xgboost")
    x, counts = numeric_table(200, 3, 0, kind="counts")
    random = np.random.default_rng(1)
    y, offsets = random.gamma(3, size=200) * (counts + (power == 2)), random.normal(0, 0.3, 200)
    data = dataset(x, y, offset=offsets)
    model = fit(small(rounds=4, loss=loss, bins=None, history=True), data)
    matrix = xgboost.DMatrix(x, y, base_margin=offsets + model.intercept[0])
    options |= {"tree_method": "exact", "max_depth": 2, "eta": 0.6, "max_delta_step": 3}
    margins = xgboost.train(options | {"nthread": 1}, matrix, 4).predict(matrix, output_margin=True)
    np.testing.assert_allclose(predict_scores(model, data)[:, 0], margins, atol=1e-4)
    deviance = theirs.mean_tweedie_deviance(y, predict(model, data), power=power)
    assert model.history.training[-1] == pytest.approx(deviance)


def test_gamma_refuses_zero_and_tweedie_a_power_out_of_range():
    with pytest.raises(DataError, match=r"'y' has the value 0.0.*Tweedie"):
        fit(small(loss=gamma), mixed_data(30, 0, kind="counts"))
    with pytest.raises(StrategyError, match="between 1 and 2"):
        Tweedie(2)
