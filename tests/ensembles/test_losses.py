"""Losses that read extra columns or have several outputs, and the criteria that boosting takes."""

import json
import pickle
import warnings
from functools import partial

import attrs
import numpy as np
import pytest
from pytest import approx
from scipy import stats

from treefold import (
    Boosted,
    DataError,
    DataWarning,
    FormatError,
    StrategyError,
    dataset,
    explain,
    fit,
    gradient_boosting,
    load,
    predict,
    predict_by_round,
    predict_one,
    predict_scores,
    save,
    shap_values,
    to_onnx,
    to_python,
    to_sql,
    to_text,
)
from treefold.criteria import (
    Criterion,
    FeatureCost,
    NewtonGain,
    cut_score,
    gini,
    impurity,
    median,
    partition_score,
    split_score,
)
from treefold.ensembles.scores import _pieces
from treefold.losses import Loss, Quantile, absolute, loss, normal, one_output, squared


def uneven(rows, seed=0, unit=1.0, **roles):
    """The mean goes with a and the spread with b. Returns the data and those two."""
    random = np.random.default_rng(seed)
    a, b = random.uniform(size=(2, rows))
    mean, spread = 4 * np.sin(3 * a), np.exp(2 * b - 1.5)
    table = {"a": a, "b": b, "known": a - b, "y": unit * random.normal(mean, spread)}
    return dataset(table, "y", **roles or {"extra": ["known"]}), mean, spread


pytestmark = pytest.mark.filterwarnings("ignore:normal needs early stopping")

SMALL = uneven(60)[0]
BRIEF = {"rounds": 4, "depth": 2}


@pytest.fixture(scope="module")
def model():
    return fit(gradient_boosting(loss=normal, history=True, **BRIEF), SMALL)


@attrs.frozen
class NetAbsolute(Loss):
    rowwise = True

    def derivatives(self, y, score, extra):
        return absolute.derivatives(y - extra["known"], score)

    def value(self, y, score, extra):
        return absolute.value(y - extra["known"], score)

    def best_shift(self, y, score, weights, *, extra):
        return absolute.best_shift(y - extra["known"], score, weights)


@pytest.mark.parametrize("piece", [40_000, 16])
def test_each_function_of_a_loss_reads_its_own_rows_extra_columns(piece, monkeypatch):
    monkeypatch.setattr("treefold.ensembles.scores._PIECE", piece)
    monkeypatch.setattr("treefold.ensembles.scores._pieces", _pieces.__wrapped__)
    data = attrs.evolve(SMALL, weights=np.arange(60.0) % 7)
    own = BRIEF | {"validation": 0.3, "sample": 0.8}
    found = fit(gradient_boosting(loss=NetAbsolute(), **own), data)
    net = attrs.evolve(data, y=data.y - data.extra["known"])
    expected = fit(gradient_boosting(loss=absolute, **own), net)
    assert (found.trees, found.intercept) == (expected.trees, expected.intercept)
    assert found.history.validation == expected.history.validation


def test_an_absent_extra_column_is_named():
    reads = loss(lambda y, score, extra: (score - extra["cap"], 1.0))
    with pytest.raises(DataError, match="no extra column 'cap'"):
        fit(gradient_boosting(loss=reads), SMALL)


def test_a_users_loss_declares_its_support():
    share = loss(squared.derivatives, support=(0, 1))
    for value, need in (0.0, "more than 0"), (1.0, "less than 1"):
        with pytest.raises(DataError, match=f"'y' has the value {value}.* needs {need}"):
            fit(gradient_boosting(loss=share), dataset({"x": [1, 2], "y": [0.5, value]}))


def test_a_declared_intercept_leaves_the_leaves_to_newton():
    from_nine = loss(squared.derivatives, intercept=lambda y, score, weights: 9)
    found = fit(gradient_boosting(loss=from_nine, rounds=1, depth=0, rate=1, l2=0), SMALL)
    assert found.intercept == (9.0,)
    assert predict(found, SMALL) == approx(SMALL.y.mean())


def test_the_normal_loss_is_accurate_and_calibrated():
    learner = gradient_boosting(loss=normal, rounds=300, depth=2, validation=0.2, patience=10)
    found, (test, mean, spread) = fit(learner, uneven(4000)[0]), uneven(4000, seed=1)
    assert found.rounds == len(found.history.validation) - 10
    centre, width = predict(found, test).T
    truth = stats.norm.logpdf(test.y, mean, spread).mean()
    assert stats.norm.logpdf(test.y, centre, width).mean() > truth - 0.05
    for rows in spread < 0.4, spread > 1:
        assert (abs(test.y - centre) < 1.645 * width)[rows].mean() == approx(0.9, abs=0.035)


def test_the_history_is_the_likelihood_of_each_rounds_predictions(model):
    staged = list(predict_by_round(model, SMALL))
    losses = [-stats.norm.logpdf(SMALL.y, *each.T).mean() for each in staged]
    assert model.history.training == approx(losses)
    assert staged[-1] == approx(predict(model, SMALL))
    assert predict_one(model, SMALL.x[:, 0].tolist()) == approx(staged[-1][0].tolist())
    assert predict(model, SMALL[:0]).shape == (0, 2)


@pytest.mark.parametrize("unit", [1e-6, 1e6])
def test_the_targets_units_change_nothing(model, unit):
    scaled = fit(gradient_boosting(loss=normal, **BRIEF), uneven(60, unit=unit)[0])
    assert predict(scaled, SMALL) / unit == approx(predict(model, SMALL))


def test_a_loss_may_insist_on_early_stopping():
    own = loss(squared.derivatives, needs_early_stopping=True)
    for insistent in (normal, own):
        with pytest.warns(DataWarning, match="needs early stopping.*patience=10"):
            fit(gradient_boosting(loss=insistent, validation=0.2, rounds=1), SMALL)
        with warnings.catch_warnings(action="error"):
            fit(gradient_boosting(loss=insistent, validation=0.2, patience=10, rounds=1), SMALL)


def test_a_constant_target_has_no_spread():
    data = dataset({"x": [1, 2], "y": [0.5, 0.5]})
    assert predict(fit(gradient_boosting(loss=normal), data), data) == approx(
        np.array([[0.5, 0]] * 2)
    )


def test_many_categories_are_ordered_for_each_output():
    random = np.random.default_rng(0)
    shop = random.integers(0, 60, 3000)
    data = dataset({"shop": [f"s{n}" for n in shop], "y": random.normal(0, 1 + 4 * (shop % 2))})
    found = fit(gradient_boosting(loss=normal, rounds=3, rate=1, depth=1), data)
    assert predict(found, data)[:, 1] == approx(1 + 4 * (shop % 2), rel=0.25)


def test_each_output_may_have_its_best_shift():
    levels = {"low": Quantile(0.1), "high": Quantile(0.9)}

    def shifts(y, score, weights):
        return [q.best_shift(y, s, weights) for q, s in zip(levels.values(), score, strict=True)]

    @loss(outputs=dict.fromkeys(levels, "identity"), best_shift=shifts)
    def band(y, score):
        return [q.derivatives(y, s)[0] for q, s in zip(levels.values(), score, strict=True)], 1.0

    both = fit(gradient_boosting(loss=band, **BRIEF), SMALL)
    for name, alone in levels.items():
        assert (
            one_output(both, name).trees == fit(gradient_boosting(loss=alone, **BRIEF), SMALL).trees
        )
    with pytest.raises(StrategyError, match="no value to record"):
        fit(gradient_boosting(loss=band, history=True), SMALL)


def test_a_metric_gets_every_output():
    def width(actual, predicted):
        return predicted[:, 1].mean()

    found = fit(gradient_boosting(loss=normal, metric=width, history=True, **BRIEF), SMALL)
    assert found.history.training[-1] == approx(predict(found, SMALL)[:, 1].mean())


def test_it_continues(model):
    first = fit(gradient_boosting(loss=normal, rounds=1, depth=2), SMALL)
    more = gradient_boosting(loss=normal, rounds=3, depth=2, start=first, history=True)
    assert fit(more, SMALL) == model
    with pytest.raises(StrategyError, match="has the outputs"):
        fit(gradient_boosting(start=first), SMALL)


def test_shap_values_add_up_to_each_score(model):
    found = shap_values(model, SMALL)
    assert found.base_values + found.values.sum(axis=1) == approx(predict_scores(model, SMALL))


def test_files(model, tmp_path):
    for each, version in (model, 2), (one_output(model, "spread"), 1):
        save(each, path := tmp_path / "model.json")
        assert load(path) == each == pickle.loads(pickle.dumps(each))
        assert json.loads(path.read_text())["version"] == version


@pytest.mark.parametrize(
    "export", [to_python, to_onnx, partial(to_sql, table="t", dialect="sqlite")]
)
def test_exports_take_one_output_at_a_time(model, export):
    with pytest.raises(FormatError, match=r"\['mean', 'spread'\].*one_output"):
        export(model)
    spread = one_output(model, "spread")
    assert export(spread)
    assert predict(spread, SMALL) == approx(predict(model, SMALL)[:, 1])


def test_views_name_the_outputs(model):
    assert "tree 1, for spread" in to_text(model)
    with pytest.raises(FormatError, match="explain takes a model of one output"):
        explain(model, [0.5, 0.5])


def test_what_several_outputs_cannot_do_is_refused(model):
    with pytest.raises(StrategyError, match="offset 'known' belongs to no one score"):
        fit(gradient_boosting(loss=normal), uneven(9, offset="known")[0])
    with pytest.raises(StrategyError, match="monotone would bind them all"):
        fit(gradient_boosting(loss=normal, monotone={"a": 1}), SMALL)
    with pytest.raises(StrategyError, match="two or more names"):
        fit(gradient_boosting(loss=loss(squared.derivatives, outputs={"p": "logit"})), SMALL)
    with pytest.raises(DataError, match="no output 'sd'"):
        one_output(model, "sd")
    with pytest.raises(DataError, match="outputs must be"):
        Boosted((), model.schema, intercept=(0, 0), outputs=(("a", "log"), ("a", "log")))


def _first(children):
    return children[0, 0]


_OF_ROWS = partition_score(len, task="boosting")


@pytest.mark.parametrize(
    ("criterion", "reason"),
    [
        (gini, "is not a score of"),
        (_OF_ROWS, "reads raw rows"),
        (cut_score(len, task="boosting"), "reads raw rows"),
        (FeatureCost(NewtonGain() + _OF_ROWS, {"a": 2}), "reads raw rows"),
        (split_score(_first, task="boosting", statistics=len), "statistics of its own"),
        (split_score(_first, task="boosting", leaf_value=median), "has a leaf_value"),
        (split_score(_first, task="boosting", classes=2), "declares classes"),
        (type("ByMean", (NewtonGain,), {"by_mean": True})(), "declares by_mean"),
    ],
)
def test_a_criterion_that_boosting_cannot_take_is_refused_at_once(criterion, reason):
    with pytest.raises(StrategyError, match=reason):
        gradient_boosting(criterion=criterion)


def test_so_is_one_that_turns_out_to_read_rows():
    class Hidden(Criterion):
        task = "boosting"

        def score(self, candidates):
            return _OF_ROWS.score(candidates)

    with pytest.raises(StrategyError, match="reads raw rows"):
        fit(gradient_boosting(criterion=Hidden()), SMALL)


def test_an_impurity_of_gradients_works():
    spread = impurity(lambda sums: -((sums[0] / sums[1]) ** 2), task="boosting")
    found, expected = (
        fit(gradient_boosting(criterion=each, l2=0, **BRIEF), SMALL) for each in (spread, None)
    )
    assert predict(found, SMALL) == approx(predict(expected, SMALL))
