import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_iris, make_classification, make_friedman1
from sklearn.exceptions import NotFittedError
from sklearn.impute import SimpleImputer
from sklearn.metrics import accuracy_score, r2_score
from sklearn.model_selection import GridSearchCV, train_test_split
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

import treefold
from tests.support import table_path
from treefold import Categorical, DataError, StrategyError, c45, cart, dataset, fit, losses
from treefold.criteria import split_score, twoing
from treefold.pruning import MaxLeaves
from treefold.sklearn import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)
from treefold.stopping import MaxDepth, MinRows

PENGUINS = pd.read_csv(table_path("penguins"))
FRAME, SPECIES = PENGUINS.drop(columns="species"), PENGUINS["species"]
X, CLASSES = make_classification(200, 5, n_informative=3, n_classes=3, random_state=0)
X = X.astype(np.float32).astype(float)  # as scikit-learn's trees see it
NUMBERS = np.exp(X[:, 0] / 2) + X[:, 1] ** 2
WEIGHTS = np.random.default_rng(0).uniform(0.5, 2, len(X))  # they leave no two splits tied

classifiers = pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(),
        ForestClassifier(5, random_state=0),
        BoostingClassifier(n_estimators=3, learning_rate=0.5),
    ],
    ids=lambda estimator: type(estimator).__name__,
)


def test_the_iris_tutorial_needs_only_another_import():
    train, test, y_train, y_test = train_test_split(*load_iris(return_X_y=True), random_state=0)
    ours, theirs = (
        kind(criterion="entropy", max_depth=3, random_state=42).fit(train, y_train)
        for kind in (TreeClassifier, DecisionTreeClassifier)
    )
    assert ours.score(test, y_test) == theirs.score(test, y_test)
    assert (ours.get_depth(), ours.get_n_leaves()) == (theirs.get_depth(), theirs.get_n_leaves())
    assert (ours.classes_.tolist(), ours.n_classes_, ours.n_features_in_) == ([0, 1, 2], 3, 4)
    assert ours.feature_importances_[2:].sum() == pytest.approx(1)


@pytest.mark.parametrize(
    "parameters",
    [
        {"max_depth": 3},
        {"min_samples_leaf": 12},
        {"min_samples_leaf": 0.052},
        {"min_samples_split": 45},
        {"min_samples_split": 0.222},
        {"min_weight_fraction_leaf": 0.06},
        {"min_impurity_decrease": 0.02},
        {"max_leaf_nodes": 7},
        {"ccp_alpha": 0.02},
        {"max_leaf_nodes": 7, "ccp_alpha": 0.03},
    ],
    ids=str,
)
@pytest.mark.parametrize("criterion", ["gini", "entropy", "squared_error", "poisson"])
def test_parameters_mean_what_they_do_in_scikit_learn(criterion, parameters):
    classes = criterion in ("gini", "entropy")
    kinds = [(TreeRegressor, DecisionTreeRegressor), (TreeClassifier, DecisionTreeClassifier)]
    ours, theirs = (
        kind(criterion=criterion, **parameters).fit(X, CLASSES if classes else NUMBERS, WEIGHTS)
        for kind in kinds[classes]
    )
    answer = "predict_proba" if classes else "predict"
    splits = theirs.tree_.children_left >= 0  # its rounding can split a pure node
    assert ours.get_n_leaves() == 1 + (theirs.tree_.impurity[splits] > 1e-12).sum()
    np.testing.assert_allclose(getattr(ours, answer)(X), getattr(theirs, answer)(X))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 5.0}])
def test_class_weights_and_importances_equal_scikit_learns(class_weight):
    ours, theirs = (
        kind(min_samples_leaf=20, class_weight=class_weight).fit(X, CLASSES, WEIGHTS)
        for kind in (TreeClassifier, DecisionTreeClassifier)
    )
    np.testing.assert_allclose(ours.predict_proba(X), theirs.predict_proba(X))
    np.testing.assert_allclose(ours.feature_importances_, theirs.feature_importances_)


def test_the_pruning_path_equals_scikit_learns():
    ours, theirs = (
        kind(max_depth=3).cost_complexity_pruning_path(X, NUMBERS)
        for kind in (TreeRegressor, DecisionTreeRegressor)
    )
    np.testing.assert_allclose(ours.ccp_alphas, theirs.ccp_alphas)
    np.testing.assert_allclose(ours.impurities, theirs.impurities)


@pytest.mark.parametrize(
    ("estimator", "learner"),
    [
        (TreeClassifier(random_state=1), cart()),
        (TreeClassifier(learner=c45()), c45()),
        (TreeClassifier(learner=c45(), prune=()), c45(prune=None)),
        (
            TreeClassifier(criterion=twoing, stop=MinRows(30), max_depth=3, prune=MaxLeaves(5)),
            cart(criterion=twoing, stop=MinRows(30) | MaxDepth(3), prune=MaxLeaves(5)),
        ),
        (TreeClassifier(splitter="random", random_state=4), cart(random_cuts=True, seed=4)),
        (ForestClassifier(3, random_state=4), treefold.random_forest(trees=3, seed=4)),
        (
            ForestClassifier(3, max_samples=100, max_bins=8, voting="majority", random_state=4),
            treefold.random_forest(trees=3, sample=100 / 344, bins=8, voting="majority", seed=4),
        ),
        (
            ForestClassifier(3, splitter="random", bootstrap=False, n_jobs=-1, random_state=4),
            treefold.extra_trees(trees=3, seed=4),
        ),
        (
            BoostingClassifier(n_estimators=2, subsample=0.5, max_depth=2, random_state=4),
            treefold.gradient_boosting(rounds=2, sample=0.5, depth=2, seed=4),
        ),
    ],
)
def test_the_model_is_the_one_that_fit_gives(estimator, learner):
    assert estimator.fit(FRAME, SPECIES).model_ == fit(learner, dataset(PENGUINS, "species"))


@pytest.mark.parametrize(
    ("word", "loss"),
    [
        ("squared_error", losses.squared),
        ("absolute_error", losses.absolute),
        ("quantile", losses.Quantile(0.25)),
        ("poisson", losses.poisson),
        (losses.Quantile(0.6), losses.Quantile(0.6)),
    ],
)
def test_losses_go_by_scikit_learns_names(word, loss):
    estimator = BoostingRegressor(loss=word, alpha=0.25, n_estimators=2, max_depth=2)
    learner = treefold.gradient_boosting(loss=loss, rounds=2, depth=2)
    assert estimator.fit(X, NUMBERS).model_ == fit(learner, dataset(X, NUMBERS))


@classifiers
def test_a_pipeline_passes_text_columns_through(estimator):
    filling = make_column_transformer((SimpleImputer(), ["body_mass_g"]), remainder="passthrough")
    pipeline = make_pipeline(filling.set_output(transform="pandas"), clone(estimator))
    assert pipeline.fit(FRAME[::2], SPECIES[::2]).score(FRAME[1::2], SPECIES[1::2]) > 0.8
    assert isinstance(pipeline[-1].model_.schema["remainder__island"], Categorical)


@classifiers
def test_calibration_on_text_columns(estimator):
    calibrated = CalibratedClassifierCV(estimator, cv=2).fit(FRAME[::2], SPECIES[::2])
    assert calibrated.score(FRAME[1::2], SPECIES[1::2]) > 0.85
    np.testing.assert_allclose(calibrated.predict_proba(FRAME).sum(axis=1), 1)


def test_a_search_in_two_processes_takes_a_criterion_defined_on_the_spot():
    @split_score
    def largest_classes(children):
        return children.max(axis=1).sum(axis=0) / children.sum(axis=(0, 1))

    grid = [
        {"step": [TreeClassifier(max_depth=2)], "step__criterion": ["entropy", largest_classes]},
        {
            "step": [
                ForestClassifier(2, random_state=0),
                BoostingClassifier(n_estimators=1, max_depth=2),
            ]
        },
    ]
    pipeline = Pipeline([("step", TreeClassifier())])
    apart, here = (
        GridSearchCV(pipeline, grid, cv=2, n_jobs=jobs, error_score="raise")
        .fit(FRAME[::4], SPECIES[::4])
        .cv_results_["mean_test_score"]
        for jobs in (2, None)
    )
    np.testing.assert_array_equal(apart, here)
    assert apart.min() > 0.6


@classifiers
def test_any_table_gives_the_same_predictions(estimator):
    fitted = pickle.loads(pickle.dumps(clone(estimator).fit(FRAME, SPECIES)))
    expected = fitted.predict_proba(FRAME)
    assert fitted.feature_names_in_.tolist() == list(FRAME)
    np.testing.assert_array_equal(treefold.predict_proba(fitted.model_, FRAME), expected)
    for table in (pl.from_pandas(FRAME), FRAME.to_numpy(), FRAME.to_numpy().tolist()):
        found = clone(estimator).fit(table, SPECIES.tolist()).predict_proba(table)
        np.testing.assert_array_equal(found, expected)
    with pytest.raises(ValueError, match="same order"):
        fitted.predict(FRAME.iloc[:, ::-1])


def test_classes_are_sorted_whatever_order_a_series_declares():
    y = pd.Series(pd.Categorical(["low", "high"], ["low", "mid", "high"]))
    fitted = TreeClassifier().fit([[0], [1]], y)
    assert fitted.classes_.tolist() == ["high", "low"]
    assert fitted.predict_proba([[0]]).tolist() == [[0, 1]]


@pytest.mark.parametrize("wanted", [["code"], [1], [False, True], {"code": [3, 2, 1]}])
def test_numbers_can_be_declared_categories(wanted):
    frame = pd.DataFrame({"idle": 0.0, "code": [1, 2, 3]})
    fitted = TreeRegressor(categorical_features=wanted, max_depth=1).fit(frame, [0, 5, 0])
    assert fitted.predict(frame).tolist() == [0, 5, 0]


def test_one_weight_for_all_rows_is_not_taken_for_a_column():
    fitted = TreeClassifier(max_depth=1).fit(abs(X), CLASSES, sample_weight=2)
    assert (fitted.model_.root.summary.weight, len(fitted.model_.schema.features)) == (400, 5)


@pytest.mark.filterwarnings("ignore:Every tree saw")
def test_out_of_bag_results_have_a_row_for_each_row():
    forest = ForestClassifier(3, oob_score=True, random_state=0).fit(X, CLASSES)
    judged = ~np.isnan(shares := forest.oob_decision_function_).any(axis=1)
    assert 100 < judged.sum() < len(X) == len(shares)
    assert forest.oob_score_ == accuracy_score(CLASSES[judged], shares[judged].argmax(axis=1))
    assert not hasattr(forest.set_params(oob_score=False).fit(X, CLASSES), "oob_score_")

    forest = ForestRegressor(3, oob_score=True, random_state=0).fit(X, NUMBERS)
    judged = ~np.isnan(numbers := forest.oob_prediction_)
    assert forest.oob_score_ == pytest.approx(r2_score(NUMBERS[judged], numbers[judged]))


def test_early_stopping_keeps_the_best_round():
    x, y = make_friedman1(100, noise=3, random_state=0)
    fitted = BoostingRegressor(learning_rate=0.6, n_iter_no_change=2, random_state=0).fit(x, y)
    validation = fitted.model_.history.validation
    assert fitted.n_estimators_ == np.argmin(validation) + 1 == len(validation) - 2
    stages = list(fitted.staged_predict(x))
    assert len(stages) == fitted.n_estimators_
    np.testing.assert_array_equal(stages[-1], fitted.predict(x))


@pytest.mark.parametrize("loss", ["log_loss", losses.softmax])
def test_the_decision_function_of_two_classes_is_the_log_odds(loss):
    fitted = BoostingClassifier(loss=loss, n_estimators=2, max_depth=None).fit(X, CLASSES == 1)
    *_, shares = fitted.staged_predict_proba(X)
    *_, labels = fitted.staged_predict(X)
    np.testing.assert_allclose(fitted.decision_function(X), np.log(shares[:, 1] / shares[:, 0]))
    np.testing.assert_array_equal(labels, fitted.predict(X), strict=True)


@pytest.mark.parametrize(
    ("estimator", "words"),
    [
        (TreeClassifier(max_depth=-1), "TreeClassifier: max_depth must be .* not -1"),
        (TreeClassifier(min_samples_leaf=0), "min_samples_leaf must be"),
        (TreeClassifier(min_samples_split=1), "min_samples_split must be"),
        (TreeClassifier(criterion="poisson"), "'gini', 'entropy'.* not 'poisson'"),
        (TreeClassifier(learner=c45), "learner must be"),
        (TreeClassifier(stop=3), "stop must be"),
        (TreeClassifier(n_jobs=0), "n_jobs must be"),
        (TreeClassifier(random_state=-1), "random_state must be"),
        (ForestClassifier(0), "n_estimators must be"),
        (ForestClassifier(max_samples=201, bootstrap=False), "more than the 200 rows"),
        (ForestClassifier(class_weight="even"), "class_weight must be"),
        (TreeClassifier(class_weight="balanced_subsample"), "for a forest"),
        (TreeClassifier(max_features=1.5), "max_features must be"),
        (ForestClassifier(oob_score=True, bootstrap=False), "needs bootstrap=True"),
        (BoostingClassifier(learning_rate=0), "learning_rate must be"),
        (BoostingRegressor(loss="ls"), "'squared_error'.* not 'ls'"),
    ],
)
def test_a_wrong_parameter_is_named_as_the_user_wrote_it(estimator, words):
    with pytest.raises(StrategyError, match=words):
        estimator.fit(X, CLASSES)


def test_a_failed_fit_leaves_no_stale_model():
    fitted = TreeRegressor().fit([[0], [1]], [0, 1])
    with pytest.raises(DataError, match="missing"):
        fitted.fit([[0], [1]], [0, np.nan])
    with pytest.raises(NotFittedError):
        fitted.predict([[0]])
