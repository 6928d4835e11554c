"""Warm starts, early stopping and validation sets, under scikit-learn's names."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.metrics import get_scorer, make_scorer, mean_squared_error

from tests.ensembles.tables import numeric_table
from treefold import DataError, DataWarning, StrategyError, dataset, fit, gradient_boosting
from treefold.losses import Tweedie, gamma
from treefold.sklearn import BoostingClassifier, BoostingRegressor, ForestClassifier

x, NUMBERS = numeric_table(200, 3, 0)
X = pd.DataFrame(x, columns=list("abc")).assign(k=np.where(x[:, 0] > 0, "p", "q"))
CLASSES = np.where(NUMBERS > 0.5, "yes", "no")
WEIGHTS = np.random.default_rng(0).integers(0, 3, 100)
SMALL = {"max_depth": 2, "learning_rate": 0.7}


def test_a_warm_start_gives_the_model_of_one_fit():
    warm = BoostingClassifier(n_estimators=2, subsample=0.7, warm_start=True, **SMALL)
    warm.set_params(random_state=np.random.RandomState(0))
    cold = clone(warm).set_params(n_estimators=4).fit(X, CLASSES)
    first = warm.fit(X, CLASSES).model_
    assert warm.set_params(n_estimators=4).fit(X, CLASSES).model_ == cold.model_
    assert warm.model_.trees[0] is first.trees[0]
    assert warm.fit(X, CLASSES).model_ == cold.model_


@pytest.mark.filterwarnings("ignore:Every tree saw")
def test_a_warm_forest_keeps_its_trees_and_adds_others():
    forest = ForestClassifier(2, max_depth=2, warm_start=True, oob_score=True, random_state=0)
    first = forest.fit(X, CLASSES).model_
    trees = forest.set_params(n_estimators=4).fit(X, CLASSES).model_.trees
    assert trees[:2] == first.trees
    assert len(set(trees)) == 4
    with pytest.warns(DataWarning, match="n_estimators"):
        forest.fit(X, CLASSES)


@pytest.mark.parametrize("kind", [BoostingClassifier, ForestClassifier])
def test_a_warm_start_that_fails_keeps_the_model(kind):
    estimator = kind(n_estimators=2, max_depth=1, warm_start=True).fit(X, NUMBERS.round() % 3)
    model = estimator.model_
    with pytest.raises(StrategyError, match="fewer than the 2"):
        estimator.set_params(n_estimators=1).fit(X, NUMBERS.round() % 3)
    with pytest.raises(DataError, match="classes"):
        estimator.set_params(n_estimators=3).fit(X, NUMBERS.round() % 2)
    assert estimator.model_ is model
    assert len(estimator.classes_) == 3


@pytest.mark.parametrize(
    ("kind", "y", "scoring"),
    [
        (BoostingClassifier, CLASSES, "roc_auc"),
        (BoostingClassifier, CLASSES, "neg_log_loss"),
        (BoostingClassifier, CLASSES, None),
        (BoostingRegressor, NUMBERS, "neg_mean_absolute_error"),
        (BoostingRegressor, NUMBERS, make_scorer(mean_squared_error)),
    ],
    ids=["auc", "log loss", "score", "error", "more is better"],
)
def test_scoring_judges_the_validation_set(kind, y, scoring):
    estimator = kind(scoring=scoring, n_iter_no_change=2, **SMALL)
    estimator.fit(X[:100], y[:100], X_val=X[100:], y_val=y[100:], sample_weight_val=WEIGHTS)
    figures = estimator.model_.history.validation
    scorer = get_scorer(scoring or "accuracy")
    assert max(figures) == pytest.approx(scorer(estimator, X[100:], y[100:], sample_weight=WEIGHTS))
    assert estimator.n_estimators_ == np.argmax(figures) + 1 == len(figures) - 2


@pytest.mark.parametrize(
    ("settings", "stops", "rows"),
    [
        ({}, False, 200),
        ({"early_stopping": True}, True, 180),
        ({"early_stopping": "auto", "n_iter_no_change": 2}, False, 200),
        ({"early_stopping": False, "n_iter_no_change": 2}, False, 200),
        ({"n_iter_no_change": 2, "validation_fraction": 50}, True, 150),
        ({"n_iter_no_change": 2, "validation_fraction": None}, True, 200),
    ],
)
def test_which_rows_are_held_out(settings, stops, rows):
    fitted = BoostingRegressor(n_estimators=1, max_depth=1, **settings).fit(X, NUMBERS)
    assert fitted.do_early_stopping_ == bool(fitted.model_.history.validation) == stops
    assert fitted.model_.trees[0].root.summary.rows == rows


def test_a_validation_set_that_cannot_be_used_is_refused():
    with pytest.raises(DataError, match="y_val"):
        BoostingRegressor().fit(X, NUMBERS, X_val=X)
    with pytest.raises(StrategyError, match="early_stopping=True"):
        BoostingRegressor(early_stopping=False).fit(X, NUMBERS, X_val=X, y_val=NUMBERS)
    with pytest.raises(DataError, match="validation set has the classes 'maybe'"):
        BoostingClassifier().fit(X, CLASSES, X_val=X[:1], y_val=["maybe"])


@pytest.mark.parametrize(("word", "loss"), [("gamma", gamma), ("tweedie", Tweedie(1.2))])
def test_the_log_link_losses_by_name(word, loss):
    fitted = BoostingRegressor(loss=word, power=1.2, n_estimators=2).fit(x, np.exp(NUMBERS))
    assert fitted.model_ == fit(gradient_boosting(loss=loss, rounds=2), dataset(x, np.exp(NUMBERS)))


def test_small_sample_weights_get_the_warning():
    with pytest.warns(DataWarning, match="min_child_weight=1"):
        BoostingClassifier(n_estimators=1).fit(X, CLASSES, sample_weight=1 / 200)
