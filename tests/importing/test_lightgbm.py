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
from treefold import DataError, predict
from treefold.importing import from_lightgbm, records

lgb = pytest.importorskip("lightgbm")
QUIET = {"verbose": -1, "n_jobs": 1, "num_leaves": 8, "min_data_per_group": 5, "cat_smooth": 1}
FOREST = {"boosting": "rf", "bagging_freq": 1, "bagging_fraction": 0.7}


def trained(x, y, categorical="auto", **settings):
    data = lgb.Dataset(x, y, group=[ROWS], categorical_feature=categorical)
    return lgb.train(QUIET | settings, data, 4)


def boundary_rows(booster):
    def thresholds(node):
        if "threshold" in node:
            yield node["split_feature"], node["threshold"]
            yield from thresholds(node["left_child"])
            yield from thresholds(node["right_child"])

    trees = booster.dump_model()["tree_info"]
    return on_boundaries(cut for tree in trees for cut in thresholds(tree["tree_structure"]))


def assert_same(model, booster, rows, scale=1):
    assert_allclose(outputs(model, rows), booster.predict(rows, num_threads=1), rtol=1e-12)
    some = rows[:: len(rows) // 10]
    ours = contributions(model, some).reshape(len(some), -1)
    assert_allclose(
        ours, booster.predict(some, pred_contrib=True, num_threads=1) * scale, atol=1e-9
    )


@pytest.mark.parametrize(
    ("y", "settings"),
    [
        (SCORE, {}),
        (SCORE, {"use_missing": False}),
        (SCORE, {"zero_as_missing": True, "num_leaves": 16, "min_data_in_leaf": 5}),
        (-SCORE, {"zero_as_missing": True, "extra_trees": True, "min_data_in_leaf": 5}),
        (SCORE, {"boosting": "dart", "drop_rate": 0.5, "skip_drop": 0}),
        (SCORE, {"data_sample_strategy": "goss", "learning_rate": 0.5}),
        (SCORE, {"min_data_in_leaf": ROWS}),
        (SCORE, {"objective": lambda score, data: (score - SCORE, np.ones(ROWS))}),
        (SCORE, FOREST),
        (TWO, {"objective": "binary", "sigmoid": 0.7}),
        (TWO, {"objective": "binary"} | FOREST),
        (THREE, {"objective": "multiclass", "num_class": 4}),
        (THREE, {"objective": "multiclass", "num_class": 3} | FOREST),
        *(
            (y, {"objective": name})
            for y, names in [
                (AMOUNT, "l1 huber fair quantile mape poisson gamma tweedie"),
                (TWO, "binary cross_entropy lambdarank rank_xendcg"),
            ]
            for name in names.split()
        ),
    ],
    ids=lambda value: "-".join(value) if isinstance(value, dict) else "",
)
def test_predictions_and_shap_values_are_the_same(y, settings):
    booster = trained(X, y, **settings)
    scale = settings.get("sigmoid", 1) / (4 if settings.get("boosting") == "rf" else 1)
    assert_same(from_lightgbm(booster), booster, boundary_rows(booster), scale)


def test_a_file_gives_the_objects_model(tmp_path):
    booster = trained(FRAME, SALES)
    booster.save_model(path := tmp_path / "model.txt")
    windows = b"\xef\xbb\xbf" + path.read_bytes().replace(b"\n", b"\r\n")
    for source in (path, str(path), path.read_text(), windows, lgb.Booster(model_file=path)):
        assert from_lightgbm(source) == from_lightgbm(booster)


@pytest.mark.filterwarnings("ignore:The argument .eval_set. is deprecated")
@pytest.mark.parametrize("labels", [["no", "yes"], [False, True], [5, -1, 2]])
def test_an_estimator_keeps_its_labels_and_its_best_round(labels):
    y = np.array(labels)[THREE % len(labels)]
    fitted = lgb.LGBMClassifier(learning_rate=1, early_stopping_round=2, **QUIET)
    model = from_lightgbm(fitted.fit(X[:200], y[:200], eval_set=[(X[200:], y[200:])]))
    assert model.classes == tuple(sorted(labels))
    assert model.rounds == fitted.best_iteration_ < 100
    assert_array_equal(predict(model, X), fitted.predict(X))


def test_a_booster_that_kept_later_rounds_stops_at_its_best():
    booster = trained(X, SCORE)
    booster.best_iteration = 2
    assert from_lightgbm(booster).rounds == 2
    assert_same(from_lightgbm(booster), booster, X)


@pytest.mark.parametrize(
    ("ordered", "settings"),
    [
        ([], {}),
        (["colour"], {}),
        (["colour", "shop"], {"zero_as_missing": True}),
        ([], {"categorical": ["shop"]}),
    ],
)
def test_categories_from_pandas(ordered, settings):
    frame = FRAME.assign(**{name: FRAME[name].cat.as_ordered() for name in ordered})
    frame.insert(0, "constant", pd.Categorical(["same"] * ROWS))
    booster = trained(frame, SALES, **settings)
    model = from_lightgbm(booster)
    assert model.schema["shop"].values == (10, 20, 300)
    assert_same(model, booster, frame)
    colours = pd.Categorical(np.resize(["new", "unused", "red", None], ROWS))
    assert_same(model, booster, frame.assign(colour=colours, shop=pd.Categorical(THREE * 10)))


def test_categories_whose_column_is_in_doubt_must_be_given():
    grade = pd.Categorical.from_codes(THREE, [2, 1, 0], ordered=True)
    frame = pd.DataFrame({"children": CODES[:, 2], "grade": grade})
    booster = trained(frame, BY_CODE)
    with pytest.raises(DataError, match="could be 'children' or 'grade'"):
        from_lightgbm(booster)
    assert_same(from_lightgbm(booster, categories={"grade": grade.categories}), booster, frame)


def test_categories_as_codes():
    booster = trained(CODES, BY_CODE, [1, 2])
    assert_same(from_lightgbm(booster), booster, np.vstack([NEW_CODES, [0, -1, -5]]))


def test_many_categories():
    frame = pd.DataFrame({"town": pd.Categorical(np.arange(ROWS) % 80 * 7)})
    booster = trained(frame, SCORE, min_data_in_leaf=5)
    assert_same(from_lightgbm(booster), booster, frame)


def test_names_with_spaces_can_be_restored():
    frame = FRAME.rename(columns={"size": "size in cm"})
    booster = trained(frame, SALES)
    assert from_lightgbm(booster).schema.names[0] == "size_in_cm"
    assert_same(from_lightgbm(booster, features=frame.columns), booster, frame)


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"linear_tree": True}, "linear_tree"),
        ({"reg_sqrt": True}, "reg_sqrt"),
        ({"objective": "cross_entropy_lambda"}, "cross_entropy_lambda"),
        ({"objective": "multiclassova", "num_class": 2}, "multiclassova"),
        ({"zero_as_missing": True}, "zero_as_missing"),
    ],
)
def test_what_cannot_be_expressed_is_refused_by_name(settings, words, monkeypatch):
    monkeypatch.setattr(records, "MAX_REPEATS", 1)
    with pytest.raises(DataError, match=words):
        from_lightgbm(trained(X, TWO, **settings))


def test_the_boosters_of_a_cross_validation_are_not_one_model():
    with pytest.raises(DataError, match="not a CVBooster"):
        from_lightgbm(lgb.CVBooster())
