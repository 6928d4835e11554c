"""Criteria, losses and columns mean what they do in scikit-learn."""

import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.ensemble import (
    GradientBoostingClassifier,
    GradientBoostingRegressor,
    HistGradientBoostingClassifier,
    HistGradientBoostingRegressor,
)
from sklearn.tree import DecisionTreeRegressor

from treefold import Categorical, DataError, DataWarning, StrategyError, dataset
from treefold.criteria import how_it_runs
from treefold.sklearn import BoostingClassifier, BoostingRegressor, TreeRegressor
from treefold.sklearn.objectives import HalfPoisson

random = np.random.default_rng(0)
X = random.normal(size=(60, 3)).astype(np.float32).astype(float)
NUMBERS = X[:, 0] + X[:, 1] * X[:, 2] + random.normal(size=60)
COUNTS = random.poisson(np.exp(NUMBERS / 2 - 0.5)) * random.uniform(0.9, 1.1, 60)  # many are 0
WEIGHTS = random.uniform(0.5, 2, 60)
TARGETS = {"squared_error": NUMBERS, "absolute_error": NUMBERS, "poisson": COUNTS}
TREES = TreeRegressor, DecisionTreeRegressor


@pytest.mark.parametrize("criterion", TARGETS)
def test_impurity_is_on_scikit_learns_scale(criterion):
    y, shared = TARGETS[criterion], {"criterion": criterion, "min_samples_leaf": 6}
    ours, theirs = (kind(**shared).cost_complexity_pruning_path(X, y, WEIGHTS) for kind in TREES)
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)
    for name in ("ccp_alpha", "min_impurity_decrease"):
        limit = {name: theirs.ccp_alphas[-2:].mean()}
        one, other = (kind(**shared | limit).fit(X, y, WEIGHTS) for kind in TREES)
        assert 1 < one.get_n_leaves() < len(theirs.ccp_alphas)
        np.testing.assert_allclose(one.predict(X), other.predict(X))
        np.testing.assert_allclose(one.feature_importances_, other.feature_importances_)


def test_no_poisson_leaf_predicts_zero():
    ours, theirs = (kind(criterion="poisson", max_depth=4).fit(X, COUNTS) for kind in TREES)
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    assert ours.predict(X).min() > 0
    assert "native" in str(how_it_runs(HalfPoisson(), dataset(X, COUNTS)))


def test_missing_values_and_rows_of_no_weight():
    holed, weights = np.where(X[::-1] > 1, np.nan, X), WEIGHTS * (np.arange(60) % 5 > 0)
    ours, theirs = (kind(min_samples_leaf=0.08).fit(holed, NUMBERS, weights) for kind in TREES)
    np.testing.assert_allclose(ours.predict(holed[weights > 0]), theirs.predict(holed[weights > 0]))


@pytest.mark.parametrize("setting", [None, "sqrt", "log2", 7, 0.29, 0.001, 1.0])
def test_how_many_features_are_tried(setting):
    wide = np.tile([[0], [1]], 100)
    ours, theirs = (kind(max_features=setting).fit(wide, [0, 1]) for kind in TREES)
    assert ours.max_features_ == theirs.max_features_


FRAME = pd.DataFrame([[1, 0.0], [2, 0.0], [3, 0.0]], columns=[1, 0])


@pytest.mark.parametrize("wanted", [[0], [True, False], np.array([0]), {0: [3, 2, 1]}])
def test_an_integer_is_a_position_whatever_the_labels(wanted):
    fitted = TreeRegressor(categorical_features=wanted, max_depth=1).fit(FRAME, [0, 5, 0])
    assert [isinstance(c, Categorical) for c in fitted.model_.schema.features] == [True, False]
    assert fitted.predict(FRAME).tolist() == [0, 5, 0]


@pytest.mark.parametrize(
    ("wanted", "error"), [([True], StrategyError), ([2], DataError), (["target"], DataError)]
)
def test_categorical_features_that_fit_no_column_are_refused(wanted, error):
    with pytest.raises(error, match=r"mask of 1|no column"):
        TreeRegressor(categorical_features=wanted).fit(FRAME, [0, 5, 0])


@pytest.mark.parametrize("frame", [pd.DataFrame, pl.DataFrame, pa.table])
def test_columns_are_checked_by_name_in_any_frame(frame):
    a, b = [0, 1], [1, 0]
    fitted = TreeRegressor().fit(frame({"a": a, "b": b}), a)
    assert fitted.feature_names_in_.tolist() == ["a", "b"]
    assert fitted.predict(pl.DataFrame({"a": a, "b": b})).tolist() == a
    with pytest.raises(DataError, match="same order"):
        fitted.predict(frame({"b": b, "a": a}))
    with pytest.raises(DataError, match=r"unseen at fit time:\n- c\n.*missing:\n- b"):
        fitted.predict(frame({"a": a, "c": b}))
    with pytest.warns(UserWarning, match="X does not have valid feature names"):
        fitted.predict([[0, 1]])
    with pytest.warns(UserWarning, match="X has feature names"):
        fitted.fit([[0, 1], [1, 0]], a).predict(frame({"a": a, "b": b}))


def test_labels_that_are_not_text_go_by_position_but_not_in_silence():
    fitted = TreeRegressor().fit(FRAME, [0, 5, 0])
    assert not hasattr(fitted, "feature_names_in_")
    with pytest.warns(DataWarning, match="by position"):
        fitted.predict(FRAME[[0, 1]])
    with warnings.catch_warnings(action="error"):
        assert fitted.predict(FRAME.to_numpy()).tolist() == [0, 5, 0]


PLAIN = {"n_estimators": 3, "max_depth": 2, "learning_rate": 0.5, "min_samples_leaf": 6}
UNREGULARISED = {"l2_regularization": 0, "min_child_weight": 0}


@pytest.mark.parametrize("more", [{}, {"max_leaf_nodes": 3}, {"min_samples_leaf": 0.21}], ids=str)
def test_least_squares_boosting_is_scikit_learns(more):
    ours = BoostingRegressor(criterion="friedman_mse", **PLAIN | UNREGULARISED | more)
    theirs = GradientBoostingRegressor(**PLAIN | more)
    stages = ([*each.fit(X, NUMBERS, WEIGHTS).staged_predict(X)] for each in (ours, theirs))
    np.testing.assert_allclose(*stages)
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)
    assert ours.n_trees_per_iteration_ == theirs.n_trees_per_iteration_


@pytest.mark.parametrize("loss", ["poisson", "gamma", "log_loss"])
def test_second_order_boosting_is_scikit_learns(loss):
    shared = {"loss": loss, "max_depth": 2, "min_samples_leaf": 6, "l2_regularization": 2.0}
    kinds, y, answer = (BoostingRegressor, HistGradientBoostingRegressor), COUNTS + 1, "predict"
    if loss == "log_loss":
        kinds, y = (BoostingClassifier, HistGradientBoostingClassifier), NUMBERS > 0.5
        shared, answer = shared | {"class_weight": "balanced"}, "decision_function"
    ours = kinds[0](n_estimators=3, min_child_weight=0, **shared).fit(X.round(), y)
    theirs = kinds[1](max_iter=3, **shared).fit(X.round(), y)
    found, expected = (getattr(each, answer)(X.round()) for each in (ours, theirs))
    np.testing.assert_allclose(found, expected, atol=1e-6)


def test_the_exponential_loss_takes_scikit_learns_steps():
    shared, x, y = {"loss": "exponential", "n_estimators": 3}, X[:, :1] > 0, NUMBERS > 0.5
    ours = BoostingClassifier(**shared | UNREGULARISED).fit(x * 1, y, WEIGHTS)
    theirs = GradientBoostingClassifier(**shared).fit(x * 1, y, WEIGHTS)
    np.testing.assert_allclose(ours.decision_function(x * 1), theirs.decision_function(x * 1))
    np.testing.assert_allclose(ours.predict_proba(x * 1), theirs.predict_proba(x * 1))


def test_hubers_loss_resists_outliers_as_scikit_learns_does():
    spoilt = np.where(np.arange(60) % 20 == 0, 1e6, NUMBERS)
    shared = PLAIN | {"loss": "huber", "alpha": 0.8, "n_estimators": 10}
    ours, theirs = (
        abs(kind(**shared).fit(X, spoilt).predict(X) - NUMBERS).mean()
        for kind in (BoostingRegressor, GradientBoostingRegressor)
    )
    assert ours < 1.2 * theirs < NUMBERS.std()


def test_apply_groups_the_rows_as_scikit_learn_does():
    ours, theirs = (
        kind(max_depth=2, min_samples_leaf=6).fit(X, NUMBERS).apply(X) for kind in TREES
    )
    np.testing.assert_array_equal(ours, np.unique(theirs, return_inverse=True)[1])
    for y in (NUMBERS > 0, NUMBERS.clip(-1, 1).round()):
        kinds = BoostingClassifier, GradientBoostingClassifier
        assert len({kind(**PLAIN).fit(X, y).apply(X).shape for kind in kinds}) == 1


@pytest.mark.parametrize(
    "y",
    [["a", None, "b"], ["a", np.nan, "b"], pd.Series(["a", None, "b"], dtype="string")],
    ids=["None", "NaN", "NA"],
)
def test_a_gap_among_text_classes_is_named(y):
    with pytest.raises(DataError, match=r"target 'target' is missing .* first in row 1"):
        BoostingClassifier().fit(X[:3], y)
