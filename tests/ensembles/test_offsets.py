"""An offset is part of the score wherever a score is made, or else the call is refused."""

import pickle
import sqlite3
from contextlib import closing

import attrs
import numpy as np
import pandas as pd
import pytest

import treefold as tf
from treefold import DataError, FormatError, StrategyError, dataset, fit, gradient_boosting, predict
from treefold.cli import main
from treefold.losses import absolute, poisson
from treefold.metrics import rmse

RANDOM = np.random.default_rng(0)
FRAME = pd.DataFrame({"risk": RANDOM.integers(0, 2, 200), "time": RANDOM.uniform(-2, 2, 200)})
FRAME["claims"] = np.exp(FRAME.time) * np.where(FRAME.risk, 6.0, 2.0)
DATA = dataset(FRAME, "claims", offset="time")
LEARNER = gradient_boosting(loss=poisson, rounds=6, rate=1, depth=1, l2=0)


@pytest.fixture(scope="module")
def model():
    return fit(LEARNER, DATA)


def test_the_trees_learn_the_rate_and_every_verb_adds_the_offset(model):
    assert model.schema.names == ("risk",)
    assert predict(attrs.evolve(model, offset=None), {"risk": [0, 1]}) == pytest.approx([2, 6])
    row = FRAME.iloc[7]
    for table in (DATA, FRAME, FRAME.to_dict("records")):
        assert predict(model, table) == pytest.approx(DATA.y)
        assert list(tf.predict_by_round(model, table))[-1] == pytest.approx(DATA.y)
        shap = tf.shap_values(model, table)
        assert shap.base_values + shap.values.sum(axis=1) == pytest.approx(np.log(DATA.y))
    why = tf.explain(model, row)
    assert [tf.predict_one(model, row), why.prediction] == pytest.approx([row.claims] * 2)
    assert why.base + why.contributions[0].amount == pytest.approx(np.log(row.claims))
    assert "offset, added too: time" in tf.to_text(model)


def test_rows_with_no_offset_are_refused(model):
    for verb in (predict, tf.predict_scores, tf.predict_by_round, tf.shap_values):
        for table in (FRAME[["risk"]], np.ones((2, 1)), dataset(FRAME, "claims", ignore="time")):
            with pytest.raises(DataError, match="offset 'time'"):
                verb(model, table)
    for verb in (tf.predict_one, tf.explain):
        with pytest.raises(DataError, match="offset 'time'"):
            verb(model, [1])
    with pytest.raises(DataError, match=r"'time' has nan in row 1.*finite"):
        predict(model, {"risk": [0, 1], "time": [0.0, None]})


def test_slices_pickles_and_files_keep_the_offset(model, tmp_path, capsys):
    assert pickle.loads(pickle.dumps(DATA[::3])).offsets.tolist() == FRAME.time[::3].tolist()
    assert attrs.evolve(DATA, offset=None) != DATA
    rows, saved = tmp_path / "rows.csv", tmp_path / "model.json"
    FRAME.to_csv(rows, index=False)
    assert tf.read_csv(rows, offset="time") == DATA
    tf.save(model, saved)
    assert tf.load(saved) == pickle.loads(pickle.dumps(model)) == model
    main(["predict", str(saved), str(rows)])
    assert list(map(float, capsys.readouterr().out.split()[1:])) == pytest.approx(DATA.y)


def test_held_out_rows_are_judged_with_their_offsets(model):
    assert tf.cross_validate(LEARNER, DATA, folds=2).means["rmse"] < 1e-6
    watched = fit(attrs.evolve(LEARNER, validation=0.3, metric=rmse), DATA)
    assert watched.history.validation[-1] < 1e-6
    assert tf.permutation_importance(model, DATA, repeats=1).values[0] > 1
    first = fit(attrs.evolve(LEARNER, rounds=2), DATA)
    assert fit(attrs.evolve(LEARNER, rounds=4, start=first), DATA) == model


@pytest.mark.parametrize("loss", [None, absolute], ids=str)
def test_under_the_identity_link_an_offset_is_taken_off_the_target(loss):
    learner, x = gradient_boosting(rounds=2, loss=loss), FRAME[["risk"]]
    shifted = predict(fit(learner, dataset(x, FRAME.claims - FRAME.time)), x)
    model = fit(learner, dataset(x, FRAME.claims, offset=FRAME.time))
    assert predict(model, x.assign(offset=FRAME.time)) == pytest.approx(shifted + FRAME.time)


def test_the_intercept_makes_the_mean_prediction_the_mean_target(model):
    assert predict(attrs.evolve(model, trees=()), DATA).mean() == pytest.approx(DATA.y.mean())
    data = dataset(FRAME.assign(claims=FRAME.claims > 9), "claims", offset="time")
    bare = attrs.evolve(fit(gradient_boosting(rounds=1), data), trees=())
    chances = tf.predict_proba(bare, data)[:, 1]
    assert chances.mean() == pytest.approx(data.y.mean())
    assert (predict(bare, data) == (chances > 0.5)).all()


@pytest.mark.parametrize(
    "learner",
    [
        tf.cart(),
        tf.random_forest(trees=1),
        tf.tuned_pruning(tf.cart()),
        tf.bagging(tf.tuned_pruning(tf.cart()), trees=1),
    ],
)
def test_other_learners_refuse_an_offset_by_name(learner):
    with pytest.raises(StrategyError, match="offset 'time'"):
        fit(learner, DATA)


@pytest.mark.parametrize("loss", [poisson, None], ids=["numbers", "classes"])
def test_sql_and_python_add_the_offset(loss):
    frame = FRAME if loss else FRAME.assign(claims=FRAME.claims > 9)
    model = fit(attrs.evolve(LEARNER, loss=loss, l2=1), dataset(frame, "claims", offset="time"))
    expected, module = predict(model, frame).astype(float), {}
    exec(tf.to_python(model), module)
    exported = [float(module["predict"](row)) for row in frame.to_dict("records")]
    assert exported == pytest.approx(expected)
    with pytest.raises(ValueError, match="offset 'time'"):
        module["predict"]({"risk": 1, "time": None})
    with closing(sqlite3.connect(":memory:")) as database:
        frame.to_sql("t", database)
        database.execute("INSERT INTO t (risk) VALUES (1)")
        *found, last = database.execute(tf.to_sql(model, table="t", dialect="sqlite"))
    assert np.ravel(found) == pytest.approx(expected)
    assert last == (None,)


def test_a_pickle_with_no_offset_field_opens():
    model = fit(LEARNER, attrs.evolve(DATA, offset=None))
    earlier = attrs.evolve(model)
    del vars(earlier)["offset"]
    assert pickle.loads(pickle.dumps(earlier)) == model


def test_what_cannot_carry_the_offset_is_refused(model):
    with pytest.raises(FormatError, match="offset 'time'"):
        tf.to_onnx(model)
    without = attrs.evolve(DATA, offset=None)
    with pytest.raises(StrategyError, match="offset 'time'"):
        tf.refit(fit(tf.cart(min_leaf=80), without), tf.cart(), DATA)
    with pytest.raises(DataError, match="validation set has None"):
        fit(attrs.evolve(LEARNER, validation=without), DATA)
    with pytest.raises(DataError, match="start model has the offset 'time'"):
        fit(attrs.evolve(LEARNER, start=model), without)
    with pytest.raises(StrategyError, match=r"softmax.*offset 'time'"):
        fit(gradient_boosting(), dataset(FRAME.assign(claims=np.arange(200) % 3), offset="time"))
    with pytest.raises(DataError, match=r"'offset' has -inf in row 0"):
        dataset([[1], [2]], [1.0, 2.0], offset=[-np.inf, 0])
