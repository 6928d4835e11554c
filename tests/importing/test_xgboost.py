import json

import attrs
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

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
    contributions,
    on_boundaries,
    outputs,
)
from treefold import DataError, DataWarning, gain_importance, predict
from treefold.importing import from_xgboost

xgb = pytest.importorskip("xgboost")
CLOSE = {"rtol": 1e-5, "atol": 1e-5}
SMALL = {"n_estimators": 4, "max_depth": 3, "n_jobs": 1}


def trained(y, **settings):
    data = xgb.DMatrix(X, y, label_lower_bound=AMOUNT, label_upper_bound=AMOUNT, nthread=1)
    return xgb.train({"max_depth": 3, "nthread": 1} | settings, data, 4)


def boundary_rows(booster):
    kind = json.loads(booster.save_raw("json"))["learner"]["gradient_booster"]
    return on_boundaries(
        (feature, cut)
        for tree in kind.get("gbtree", kind)["model"]["trees"]
        for feature, cut, left in zip(
            tree["split_indices"], tree["split_conditions"], tree["left_children"], strict=True
        )
        if left >= 0
    )


def assert_same(model, booster, rows, **options):
    data = xgb.DMatrix(rows, enable_categorical=True, nthread=1, **options)
    assert_allclose(outputs(model, rows), booster.predict(data), **CLOSE)
    some = slice(None, None, len(rows) // 10)
    theirs = booster.predict(data, pred_contribs=True)[some]
    assert_allclose(contributions(model, rows[some]), theirs, **CLOSE)


@pytest.mark.parametrize(
    ("y", "settings"),
    [
        (SCORE, {}),
        (SCORE, {"tree_method": "exact", "gamma": 20, "max_depth": 5}),
        (SCORE, {"tree_method": "approx", "base_score": -3}),
        (SCORE, {"booster": "dart", "rate_drop": 0.5}),
        (SCORE, {"gamma": 1e9}),
        (SCORE, {"objective": "reg:quantileerror", "quantile_alpha": 0.8}),
        (SCORE, {"objective": "reg:quantileerror", "quantile_alpha": [0.1, 0.5, 0.9]}),
        (np.column_stack([SCORE, AMOUNT]), {"num_parallel_tree": 2}),
        (np.column_stack([THREE, AMOUNT]), {"objective": "count:poisson"}),
        (TWO, {"objective": "binary:logistic", "base_score": 0.9999}),
        (THREE, {"objective": "multi:softprob", "num_class": 3}),
        (TWO, {"objective": "multi:softprob", "num_class": 2, "base_score": 0.2}),
        (THREE, {"objective": "multi:softprob", "num_class": 3, "num_parallel_tree": 2}),
        (THREE, {"objective": "multi:softprob", "num_class": 3, "booster": "dart", "one_drop": 1}),
        *(
            (y, {"objective": name})
            for y, names in [
                (AMOUNT, "reg:squaredlogerror reg:pseudohubererror reg:absoluteerror reg:gamma"),
                (AMOUNT, "count:poisson reg:tweedie survival:cox survival:aft"),
                (TWO, "binary:logistic binary:logitraw reg:logistic"),
                (TWO, "rank:pairwise rank:ndcg rank:map"),
            ]
            for name in names.split()
        ),
    ],
    ids=lambda value: str(value) if isinstance(value, dict) else "",
)
def test_predictions_and_shap_values_are_the_same(y, settings):
    booster = trained(y, **settings)
    assert_same(from_xgboost(booster), booster, boundary_rows(booster))


@pytest.mark.parametrize("suffix", ["json", "ubj"])
def test_a_file_gives_the_objects_model(tmp_path, suffix):
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True, booster="dart", rate_drop=0.5)
    fitted.fit(FRAME, SALES).save_model(path := tmp_path / f"model.{suffix}")
    model = from_xgboost(fitted)
    assert from_xgboost(path) == from_xgboost(str(path)) == from_xgboost(path.read_bytes()) == model


@pytest.mark.parametrize(
    "fitted",
    [
        xgb.XGBClassifier(**SMALL, objective="multi:softmax"),
        xgb.XGBRFClassifier(**SMALL),
    ],
    ids=["softmax", "forest"],
)
def test_classifiers_decide_alike(fitted):
    model = from_xgboost(fitted.fit(X, THREE), classes=["a", "b", "c"], target="grade")
    assert_array_equal(predict(model, X), np.array(["a", "b", "c"])[fitted.predict(X)])
    assert_allclose(outputs(model, X), fitted.predict_proba(X), **CLOSE)
    assert model.schema.target == "grade"


def test_an_estimator_stops_at_its_best_round_and_a_booster_does_not(tmp_path):
    fitted = xgb.XGBClassifier(n_jobs=1, learning_rate=1, num_parallel_tree=2, max_depth=3)
    fitted.set_params(early_stopping_rounds=2)
    fitted.fit(X[:200], THREE[:200], eval_set=[(X[200:], THREE[200:])], verbose=False)
    booster = fitted.get_booster()
    fitted.save_model(tmp_path / "estimator.json")
    booster.save_model(tmp_path / "booster.json")
    best, whole = from_xgboost(fitted), from_xgboost(booster)
    assert best.rounds == 2 * (fitted.best_iteration + 1) == whole.rounds - 4
    assert_allclose(outputs(best, X), fitted.predict_proba(X), **CLOSE)
    assert_allclose(outputs(whole, X), booster.predict(xgb.DMatrix(X)), **CLOSE)
    assert from_xgboost(tmp_path / "estimator.json") == best
    assert from_xgboost(tmp_path / "booster.json") == whole


@pytest.mark.parametrize("missing", [0, -2.0])
def test_a_number_that_stands_for_missing(missing):
    fitted = xgb.XGBRegressor(**SMALL | {"max_depth": 5}, missing=missing).fit(X, SCORE)
    booster, model = fitted.get_booster(), from_xgboost(fitted)
    assert_same(model, booster, boundary_rows(booster), missing=missing)
    assert from_xgboost(booster, missing=missing) == model != from_xgboost(booster)


@pytest.mark.parametrize("one_hot", [1, 10])
def test_categories_keep_their_names(one_hot):
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=one_hot)
    model = from_xgboost(fitted.fit(FRAME, SALES))
    assert model.schema["shop"].values == (10, 20, 300)
    assert_same(model, fitted.get_booster(), FRAME)
    gaps = FRAME.assign(colour=FRAME.colour.where(np.zeros(ROWS, bool)))
    new = FRAME.assign(colour=["red", *["new"] * (ROWS - 1)])
    assert_allclose(predict(model, new)[1:], fitted.predict(gaps)[1:], **CLOSE)


@pytest.mark.parametrize("kind", ["uint8", "int16", "int8", "int64"])
def test_integer_categories_of_any_width(kind):
    values = np.array([1, np.iinfo(kind).max], kind)
    frame = pd.DataFrame({"id": pd.Categorical(values[TWO])})
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(frame, SCORE)
    assert from_xgboost(fitted).schema["id"].values == tuple(values.tolist())


@pytest.mark.parametrize("one_hot", [1, 10])
def test_codes_that_no_split_lists_are_not_missing(one_hot):
    types = ["q", "c", "c"]
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True, max_cat_to_onehot=one_hot)
    fitted.set_params(feature_types=types).fit(CODES, BY_CODE)
    assert_same(from_xgboost(fitted), fitted.get_booster(), NEW_CODES, feature_types=types)
    with pytest.raises(DataError, match="'x1' has 2 categories, but the model uses the code"):
        from_xgboost(fitted, categories={"x1": ["a", "b"]})


@pytest.mark.filterwarnings("error::treefold.DataWarning")
def test_categories_that_the_best_round_lost_are_asked_for():
    stop = xgb.callback.EarlyStopping(rounds=1, save_best=True)
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True, callbacks=[stop])
    fitted.fit(FRAME, SALES, eval_set=[(FRAME, SALES)], verbose=False)
    with pytest.warns(DataWarning, match="not kept the categories of 'colour', 'shop'"):
        from_xgboost(fitted)
    given = {name: FRAME[name].cat.categories for name in ("colour", "shop")}
    model = from_xgboost(fitted, categories=given)
    assert_allclose(predict(model, FRAME), fitted.predict(FRAME), **CLOSE)


def test_names_beyond_ascii_must_be_given():
    frame = pd.DataFrame({"town": pd.Categorical.from_codes(TWO, ["éa", "zz"])})
    fitted = xgb.XGBRegressor(**SMALL, enable_categorical=True).fit(frame, SCORE)
    with pytest.raises(DataError, match="'town' are not all ASCII"):
        from_xgboost(fitted)
    model = from_xgboost(fitted, categories={"town": frame.town.cat.categories})
    assert_allclose(predict(model, frame), fitted.predict(frame), **CLOSE)


def test_a_base_margin_can_be_added_again():
    fitted = xgb.XGBRegressor(**SMALL, objective="count:poisson")
    model = from_xgboost(fitted.fit(X, AMOUNT, base_margin=X[:, 0]))
    model = attrs.evolve(model, offset="margin", intercept=(0.0,))
    rows = dict(zip(model.schema.names, X.T, strict=True), margin=X[:, 0])
    assert_allclose(predict(model, rows), fitted.predict(X, base_margin=X[:, 0]), **CLOSE)


def test_gains_carry_over():
    booster = trained(SCORE)
    theirs = np.array(list(booster.get_score(importance_type="total_gain").values()))
    ours = gain_importance(from_xgboost(booster))
    assert_allclose(ours.values, theirs / theirs.sum(), **CLOSE)


@pytest.mark.parametrize(
    ("estimator", "y", "words"),
    [
        (xgb.XGBRegressor(booster="gblinear"), SCORE, "gblinear"),
        (xgb.XGBClassifier(objective="binary:hinge"), TWO, "binary:hinge"),
        (xgb.XGBClassifier(objective="binary:logitraw"), TWO, "predicts a number"),
        (xgb.XGBClassifier(multi_strategy="multi_output_tree"), THREE, "multi_output_tree"),
        (xgb.XGBClassifier(), np.column_stack([TWO, 1 - TWO]), "2 targets"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_expressed_is_refused_by_name(estimator, y, words):
    with pytest.raises(DataError, match="not fitted"):
        from_xgboost(estimator)
    with pytest.raises(DataError, match=words):
        from_xgboost(estimator.set_params(n_estimators=1, n_jobs=1).fit(X, y))
