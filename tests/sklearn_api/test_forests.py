"""A forest's samples, weights and out-of-bag score are scikit-learn's."""

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.metrics import accuracy_score, f1_score, mean_absolute_error, r2_score
from sklearn.tree import DecisionTreeClassifier
from sklearn.utils.class_weight import compute_sample_weight

from treefold import DataError, DataWarning, dataset, load, out_of_bag, predict_proba, save
from treefold.sklearn import ForestClassifier, ForestRegressor

random = np.random.default_rng(1)
X = random.normal(size=(90, 1)).astype(np.float32).astype(float)  # one feature, so no ties
NUMBERS = X[:, 0] + random.normal(size=90)
CLASSES = np.where(NUMBERS > 1, "yes", "no")
WEIGHTS = np.where(CLASSES == "yes", 3, 1) * random.integers(0, 3, 90) / 2
FORESTS = ForestClassifier, RandomForestClassifier


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("class_weight", [None, "balanced", "balanced_subsample", {"yes": 5}])
def test_rows_are_drawn_as_often_as_scikit_learn_draws_them(class_weight, weights):
    shared = {"class_weight": class_weight, "max_samples": 30_000, "max_depth": 1}
    ours, theirs = (
        np.bincount(
            kind(1, random_state=0, **shared).fit(X, CLASSES, weights).estimators_samples_[0]
        )
        for kind in FORESTS
    )
    np.testing.assert_array_equal(ours > 0, theirs > 0)
    assert (abs(ours - theirs) <= 4 * np.sqrt(ours + theirs)).all()


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
@pytest.mark.parametrize("size", [None, 40, 200, 0.33, 1.5])
def test_a_sample_has_scikit_learns_size(size, weights):
    ours, theirs = (
        kind(1, max_samples=size, max_depth=1).fit(X, CLASSES, weights) for kind in FORESTS
    )
    assert ours.model_.trees[0].root.summary.weight == len(theirs.estimators_samples_[0])


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
@pytest.mark.parametrize(
    "limit",
    [{"min_weight_fraction_leaf": 0.13}, {"min_impurity_decrease": 0.02}, {"ccp_alpha": 0.02}],
    ids=str,
)
def test_each_tree_is_scikit_learns_on_its_sample(class_weight, limit):
    forest = ForestClassifier(2, class_weight=class_weight, random_state=0, **limit)
    forest.fit(X, CLASSES, WEIGHTS)
    for tree, rows in zip(forest.model_.trees, forest.estimators_samples_, strict=True):
        weights = np.bincount(rows, minlength=len(X))
        if class_weight == "balanced_subsample":
            weights = weights * compute_sample_weight("balanced", CLASSES, indices=rows)
        expected = DecisionTreeClassifier(**limit).fit(X, CLASSES, weights).predict_proba(X[rows])
        np.testing.assert_allclose(predict_proba(tree, X[rows]), expected, atol=1e-12)


@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample", {"no": 0.3}])
def test_without_bootstrap_the_forest_is_scikit_learns(class_weight):
    shared = {"class_weight": class_weight, "bootstrap": False, "min_weight_fraction_leaf": 0.1}
    ours, theirs = (kind(2, **shared).fit(X, CLASSES, WEIGHTS) for kind in FORESTS)
    seen = X[WEIGHTS > 0]
    np.testing.assert_allclose(ours.predict_proba(seen), theirs.predict_proba(seen))


@pytest.mark.parametrize(
    ("kind", "y", "setting", "metric"),
    [
        (ForestClassifier, CLASSES, True, accuracy_score),
        (RandomForestClassifier, CLASSES, True, accuracy_score),
        (ForestClassifier, CLASSES, f1_score, f1_score),
        (RandomForestClassifier, CLASSES, f1_score, f1_score),
        (ForestRegressor, NUMBERS, True, r2_score),
        (RandomForestRegressor, NUMBERS, True, r2_score),
        (ForestRegressor, NUMBERS, mean_absolute_error, mean_absolute_error),
    ],
)
def test_the_out_of_bag_score_counts_every_row_once(kind, y, setting, metric):
    forest = kind(12, oob_score=setting, max_depth=2, max_samples=20, random_state=0)
    forest.fit(X, y, WEIGHTS)
    if y is CLASSES:
        y, found = y == "yes", forest.oob_decision_function_.argmax(axis=1)
    else:
        found = forest.oob_prediction_
    assert forest.oob_score_ == pytest.approx(metric(y, found))


def test_a_row_is_predicted_by_the_trees_that_did_not_draw_it():
    with pytest.warns(DataWarning, match="leaves them out"):
        forest = ForestClassifier(3, oob_score=True, random_state=0).fit(X, CLASSES, WEIGHTS)
    each = np.array([predict_proba(tree, X) for tree in forest.model_.trees])
    for shares, rows in zip(each, forest.estimators_samples_, strict=True):
        shares[rows] = np.nan
    expected = np.ma.masked_invalid(each).mean(axis=0).filled(np.nan)
    np.testing.assert_allclose(forest.oob_decision_function_, expected)


@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_a_warm_forest_is_that_of_one_fit(weights):
    warm = ForestRegressor(2, max_depth=2, max_samples=9, warm_start=True, random_state=0)
    cold = clone(warm).set_params(n_estimators=6, oob_score=True).fit(X, NUMBERS, weights)
    warm.fit(X, NUMBERS, weights).set_params(n_estimators=6, oob_score=True)
    assert warm.fit(X, NUMBERS, weights).model_ == cold.model_
    assert warm.oob_score_ == cold.oob_score_
    with pytest.raises(DataError, match="other rows"):
        warm.set_params(n_estimators=7).fit(X[::-1], NUMBERS[::-1], weights)
    assert len(warm.estimators_samples_) == 6


def test_a_share_of_small_weights_gets_a_warning():
    with pytest.warns(DataWarning, match="share of the total weight"):
        ForestRegressor(1, max_samples=0.5).fit(X, NUMBERS, 1 / 90)


def test_verbose_shows_progress(capsys):
    ForestRegressor(2, max_depth=1, verbose=1).fit(X, NUMBERS)
    assert "Forest" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Every tree saw")
@pytest.mark.parametrize("class_weight", ["balanced", "balanced_subsample"])
@pytest.mark.parametrize("weights", [None, WEIGHTS], ids=["unweighted", "weighted"])
def test_a_weighted_forest_keeps_its_bags_for_out_of_bag(class_weight, weights, tmp_path):
    forest = ForestClassifier(20, oob_score=True, class_weight=class_weight, random_state=0)
    save(forest.fit(X, CLASSES, weights).model_, tmp_path / "forest.json")
    found = out_of_bag(load(tmp_path / "forest.json"), dataset(X, CLASSES, weights=weights))
    assert len(found.rows) > 40
    assert np.allclose(found.probabilities, forest.oob_decision_function_[found.rows])
