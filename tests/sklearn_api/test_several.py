"""Trees and forests of several targets are scikit-learn's."""

import numpy as np
import pandas as pd
import pytest
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, r2_score
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor
from sklearn.utils.class_weight import compute_sample_weight

from treefold import DataError, StrategyError, predict_proba
from treefold.sklearn import (
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)

random = np.random.default_rng(2)
X = random.normal(size=(60, 3)).astype(np.float32).astype(float)
NUMBERS = np.exp((X[:, :2] + X[:, 1:] + random.normal(size=(60, 2))) / 2)
CLASSES = np.column_stack(
    [
        np.where(NUMBERS[:, 0] > 1, "yes", "no"),
        np.array([*"cab"])[NUMBERS[:, 1].clip(0, 2).astype(int)],
    ]
)
WEIGHTS = random.uniform(0.5, 2, 60)
TREES = TreeClassifier, DecisionTreeClassifier
EACH = [{"yes": 3, "no": 1}, {"a": 1, "b": 2, "c": 0.5}]


def assert_same_lists(ours, theirs):
    assert isinstance(ours, list)
    for one, other in zip(ours, theirs, strict=True):
        np.testing.assert_allclose(one, other, atol=1e-12)


@pytest.mark.parametrize("limit", [{"max_leaf_nodes": 5}, {"ccp_alpha": 0.03}], ids=str)
@pytest.mark.parametrize("criterion", ["squared_error", "absolute_error", "poisson"])
def test_a_tree_of_numbers(criterion, limit):
    y = NUMBERS * (NUMBERS > 0.8)
    ours, theirs = (
        kind(criterion=criterion, min_samples_leaf=6, **limit).fit(X, y, WEIGHTS)
        for kind in (TreeRegressor, DecisionTreeRegressor)
    )
    assert ours.n_outputs_ == theirs.n_outputs_ == 2 < ours.get_n_leaves()
    np.testing.assert_allclose(ours.predict(X), theirs.predict(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


@pytest.mark.parametrize(
    "more",
    [
        {"criterion": "entropy", "min_impurity_decrease": 0.04},
        {"class_weight": "balanced"},
        {"class_weight": EACH, "ccp_alpha": 0.02},
    ],
    ids=["entropy", "balanced", "list"],
)
def test_a_tree_of_classes(more):
    ours, theirs = (kind(min_samples_leaf=6, **more).fit(X, CLASSES, WEIGHTS) for kind in TREES)
    assert [own.tolist() for own in ours.classes_] == [own.tolist() for own in theirs.classes_]
    np.testing.assert_array_equal(ours.n_classes_, theirs.n_classes_, strict=True)
    np.testing.assert_array_equal(ours.predict(X), theirs.predict(X), strict=True)
    assert_same_lists(ours.predict_proba(X), theirs.predict_proba(X))
    assert_same_lists([*map(np.exp, ours.predict_log_proba(X))], theirs.predict_proba(X))


@pytest.mark.parametrize("class_weight", ["balanced", EACH])
def test_a_forest_of_classes(class_weight):
    shared = {"bootstrap": False, "max_features": None, "min_samples_leaf": 8}
    ours, theirs = (
        kind(2, class_weight=class_weight, **shared).fit(X, CLASSES, WEIGHTS)
        for kind in (ForestClassifier, RandomForestClassifier)
    )
    assert ours.n_classes_ == theirs.n_classes_
    assert_same_lists(ours.predict_proba(X), theirs.predict_proba(X))


def test_each_sample_is_balanced_for_every_target():
    x, limit = X[:, 1:2], {"min_weight_fraction_leaf": 0.15}
    forest = ForestClassifier(1, class_weight="balanced_subsample", random_state=0, **limit)
    (rows,) = forest.fit(x, CLASSES).estimators_samples_
    weights = np.bincount(rows, minlength=60) * compute_sample_weight(
        "balanced", CLASSES, indices=rows
    )
    tree = DecisionTreeClassifier(**limit).fit(x, CLASSES, weights)
    assert_same_lists(predict_proba(forest.model_, x[rows]), tree.predict_proba(x[rows]))


def test_out_of_bag_results_have_scikit_learns_shapes():
    shared = {"oob_score": True, "max_samples": 12, "max_depth": 1, "random_state": 0}
    for kind in (ForestRegressor, RandomForestRegressor):
        forest = kind(6, **shared).fit(X, NUMBERS)
        assert forest.oob_score_ == r2_score(NUMBERS, forest.oob_prediction_)
    for kind in (ForestClassifier, RandomForestClassifier):
        forest = kind(6, **shared).fit(X, X > 0)
        assert (shares := forest.oob_decision_function_).shape == (60, 2, 3)
        assert forest.oob_score_ == accuracy_score(X > 0, shares.argmax(axis=1))
    shares = ForestClassifier(6, **shared).fit(X, CLASSES).oob_decision_function_
    np.testing.assert_allclose(shares.sum(axis=1), np.ones((60, 2)))
    assert not shares[:, 2, 0].any()


def test_a_warm_start_needs_the_same_targets():
    warm = ForestClassifier(1, max_depth=2, warm_start=True, random_state=0).fit(X, CLASSES)
    cold = ForestClassifier(2, max_depth=2, random_state=0).fit(X, CLASSES)
    assert warm.set_params(n_estimators=2).fit(X, CLASSES).model_ == cold.model_
    for other in (CLASSES[:, 0], np.where(CLASSES == "c", "a", CLASSES)):
        with pytest.raises(DataError):
            warm.set_params(n_estimators=3).fit(X, other)
    assert warm.model_ == cold.model_


def test_a_frames_names_reach_the_model_and_one_column_is_one_target():
    y = pd.DataFrame(NUMBERS, columns=["height", "weight"])
    fitted = TreeRegressor(max_depth=1).fit(X, y)
    assert [column.name for column in fitted.model_.schema.outcomes] == ["height", "weight"]
    assert fitted.fit(y, y).predict(y).shape == (60, 2)
    assert (fitted.fit(X, y[["height"]]).predict(X).shape, fitted.n_outputs_) == ((60,), 1)


@pytest.mark.parametrize(
    ("estimator", "y", "error", "words"),
    [
        (TreeClassifier(class_weight=EACH[0]), CLASSES, StrategyError, "a dict for each"),
        (TreeClassifier(class_weight=EACH), CLASSES[:, 0], StrategyError, "a dict for each"),
        (TreeRegressor(monotonic_cst=[1, 0, 0]), NUMBERS, StrategyError, "(?i)monoton"),
        (TreeRegressor(), np.where(NUMBERS > 3, np.nan, NUMBERS), DataError, "missing"),
        (BoostingRegressor(), NUMBERS, ValueError, "1d array"),
    ],
)
def test_what_does_not_suit_several_targets_is_refused(estimator, y, error, words):
    with pytest.raises(error, match=words):
        estimator.fit(X, y)
