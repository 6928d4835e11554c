import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.ensemble import GradientBoostingClassifier as ExactClassifier
from sklearn.ensemble import GradientBoostingRegressor as ExactRegressor
from sklearn.ensemble import HistGradientBoostingClassifier as BinnedClassifier
from sklearn.ensemble import HistGradientBoostingRegressor as BinnedRegressor
from sklearn.linear_model import LinearRegression

from tests.importing.tables import (
    AMOUNT,
    BY_CODE,
    CODES,
    FRAME,
    NEW_CODES,
    ROWS,
    SALES,
    SCORE,
    THREE,
    TWO,
    X,
    on_boundaries,
)
from treefold import DataError, gain_importance, predict, predict_proba, predict_scores, shap_values
from treefold.sklearn import from_sklearn

WORDS = np.array(["low", "middle", "high"])
WHOLE = np.nan_to_num(X)


def assert_same(fitted, rows):
    model = from_sklearn(fitted)
    if model.classes:
        assert_array_equal(predict(model, rows), fitted.predict(rows))
        assert_allclose(predict_proba(model, rows), fitted.predict_proba(rows), rtol=1e-12)
    else:
        assert_allclose(predict(model, rows), fitted.predict(rows), rtol=1e-12, atol=1e-14)


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (ExactRegressor(subsample=0.7), SCORE),
        (ExactRegressor(loss="huber", init="zero", max_leaf_nodes=5), SCORE),
        (ExactRegressor(loss="quantile"), SCORE),
        (ExactClassifier(), WORDS[TWO]),
        (ExactClassifier(loss="exponential"), TWO),
        (ExactClassifier(n_iter_no_change=1, tol=1), WORDS[THREE]),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else repr(value),
)
def test_exact_boosting_is_the_same_on_every_boundary(estimator, y):
    estimator.set_params(n_estimators=3, random_state=0).fit(WHOLE, y, sample_weight=AMOUNT)
    trees = [member.tree_ for member in estimator.estimators_.ravel()]
    cuts = [cut for t in trees for cut in zip(t.feature, t.threshold, strict=True) if cut[0] >= 0]
    assert_same(estimator, np.nan_to_num(on_boundaries(cuts)))


@pytest.mark.parametrize(
    ("estimator", "y"),
    [
        (BinnedRegressor(), SCORE),
        (BinnedRegressor(loss="absolute_error"), SCORE),
        (BinnedRegressor(loss="poisson"), AMOUNT),
        (BinnedRegressor(loss="gamma"), AMOUNT),
        (BinnedClassifier(class_weight="balanced"), TWO == 1),
        (BinnedClassifier(early_stopping=True), WORDS[THREE]),
    ],
    ids=lambda value: "" if isinstance(value, np.ndarray) else repr(value),
)
def test_binned_boosting_is_the_same_on_every_boundary(estimator, y):
    estimator.set_params(max_iter=3, max_leaf_nodes=8, random_state=0).fit(X, y)
    nodes = np.concatenate([tree.nodes for own in estimator._predictors for tree in own])
    assert_same(estimator, on_boundaries(nodes[["feature_idx", "num_threshold"]].tolist()))


def test_categories_by_name_by_interval_and_by_code():
    frame = FRAME.assign(band=pd.cut(SCORE, 4))
    fitted = BinnedRegressor(max_iter=4).fit(frame, SALES)
    assert_same(fitted, frame)
    colours = pd.Categorical(np.resize(["new", "unused", "red", None], ROWS))
    assert_same(fitted, frame.assign(colour=colours, shop=pd.Categorical(THREE * 10)))
    fitted = BinnedRegressor(max_iter=4, categorical_features=[1, 2]).fit(CODES, BY_CODE)
    assert_same(fitted, NEW_CODES)


@pytest.mark.parametrize("estimator", [ExactRegressor(n_estimators=3), BinnedRegressor(max_iter=3)])
def test_the_base_of_shap_values_is_the_mean_score_in_training(estimator):
    model = from_sklearn(estimator.fit(WHOLE, SCORE))
    base = shap_values(model, WHOLE[:1]).base_values
    assert_allclose(base, predict_scores(model, WHOLE).mean())


def test_gains_carry_over():
    fitted = ExactRegressor(n_estimators=3).fit(WHOLE, SCORE)
    ours = gain_importance(from_sklearn(fitted))
    assert_allclose(ours.values, fitted.feature_importances_)


def test_what_cannot_be_expressed_is_refused_by_name():
    with pytest.raises(DataError, match="not fitted"):
        from_sklearn(BinnedRegressor())
    with pytest.raises(DataError, match="init=LinearRegression"):
        from_sklearn(ExactRegressor(n_estimators=1, init=LinearRegression()).fit(WHOLE, SCORE))
