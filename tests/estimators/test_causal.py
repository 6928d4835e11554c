"""Causal forests, their intervals, and the Qini curve."""

import warnings
from functools import cache

import attrs
import numpy as np
import pytest

from tests.benchmarks.causal import as_dataset, confounded, study
from tests.estimators.test_effect import EFFECT, trial
from treefold import (
    DataError,
    DataWarning,
    StrategyError,
    cart,
    causal_forest,
    chart,
    cross_validate,
    dataset,
    effect_intervals,
    fit,
    honest,
    load,
    out_of_bag,
    predict,
    random_forest,
    save,
)
from treefold.stopping import MaxDepth
from treefold.targets import centred, qini, qini_curve

NEW = {"a": [-1.0, 1.0], "b": [0.0, 0.0], "c": [0.0, 0.0]}


@cache
def grown():
    data = dataset(trial(800), EFFECT)
    return fit(causal_forest(trees=60), data), data


def observed(rows, strength):
    """The treatment adds 1, but those of high `x` both take it and do better anyway."""
    random = np.random.default_rng(0)
    x, noise = random.normal(size=(2, rows))
    mailed = random.random(rows) < 1 / (1 + np.exp(-strength * x))
    return dataset({"x": x, "mailed": mailed, "spent": mailed + 2 * x + noise / 2}, EFFECT)


def test_a_causal_forest_finds_who_responds_and_says_how_surely():
    forest, data = grown()
    low, high = effect_intervals(forest, data, NEW).T
    assert (low + high) / 2 == pytest.approx(predict(forest, NEW))
    assert low[0] < 0 < high[0] < 2 < high[1] and 0 < low[1] < 2
    half = np.diff(effect_intervals(forest, data, NEW, level=0.5))[:, 0]
    assert half == pytest.approx((high - low) * 0.67449 / 1.95996, rel=1e-4)
    unseen = out_of_bag(forest, data)
    assert np.corrcoef(unseen.predictions, data.x[0, unseen.rows] > 0)[0, 1] > 0.8


def test_intervals_have_the_width_of_the_textbook_in_a_forest_of_stumps_without_splits():
    table = trial(400)
    data, arms = dataset(table, EFFECT), (table["mailed"], ~table["mailed"])
    learner = causal_forest(cart(stop=MaxDepth(0)), trees=600, sample=0.5, centre=False)
    error = np.sqrt(sum(table["spent"][arm].var() / arm.sum() for arm in arms))
    widths = np.diff(effect_intervals(fit(learner, data), data, NEW))
    assert widths == pytest.approx(2 * 1.96 * error, rel=0.25)


def test_error_and_coverage_on_the_confounded_simulation():
    """Over ten such studies, EconML 0.17's forest of 200 trees had 0.063 and 0.865."""
    errors, covered = [], []
    for work in (study(confounded, 10, seed) for seed in range(2)):
        forest = fit(causal_forest(trees=100), data := as_dataset(work))
        low, high = effect_intervals(forest, data, work.test_x).T
        errors.append((low + high) ** 2 / 4)
        covered.append((low < 0) & (high > 0))
    assert np.mean(errors) < 0.063 and np.mean(covered) > 0.93


def test_centring_takes_confounding_away():
    data, root = observed(1500, 1.0), cart(stop=MaxDepth(0))
    assert fit(root, data).root.value > 2.4
    assert fit(root, centred(data, trees=20)).root.value == pytest.approx(1, abs=0.1)
    effects = predict(fit(causal_forest(trees=20), data), data)
    assert effects.mean() == pytest.approx(1, abs=0.15)


def test_known_chances_of_treatment_are_kept():
    data = observed(200, 1.0)
    known = {"expected mailed": 1 / (1 + np.exp(-data.x[0]))}
    extra = centred(attrs.evolve(data, extra=known), trees=4).extra
    assert (extra["expected mailed"] == known["expected mailed"]).all() and len(extra) == 2


def test_poor_overlap_is_warned_of_but_a_small_arm_is_not():
    with pytest.warns(DataWarning, match="'mailed' overlap poorly"):
        fit(causal_forest(trees=2), observed(300, 8.0))
    with warnings.catch_warnings(action="error"):
        fit(causal_forest(trees=20), dataset(trial(400) | {"mailed": np.arange(400) < 20}, EFFECT))


def test_a_causal_forest_survives_a_file(tmp_path):
    forest, data = grown()
    save(forest, tmp_path / "forest.json")
    loaded = load(tmp_path / "forest.json")
    assert loaded == forest
    assert (effect_intervals(loaded, data, NEW) == effect_intervals(forest, data, NEW)).all()


def test_intervals_are_refused_unless_the_forest_was_grown_for_them():
    forest, data = grown()
    few, little = data[:60], {"group": 2, "bootstrap": False, "sample": 0.5, "trees": 10}
    for learner in cart(), honest(random_forest(trees=2)), random_forest(**little):
        with pytest.raises(DataError, match="not a forest of honest trees in little bags"):
            effect_intervals(fit(learner, few), few, NEW)
    with pytest.raises(DataError, match="2 little bags"):
        effect_intervals(fit(causal_forest(trees=4, centre=False), few), few, NEW)
    with pytest.raises(DataError, match="not the rows"):
        effect_intervals(forest, few, NEW)
    with pytest.raises(StrategyError, match="level must be"):
        effect_intervals(forest, data, NEW, level=95)


def test_bad_data_and_settings_are_refused():
    table = trial(40)
    with pytest.raises(DataError, match="not a treatment's effect"):
        fit(causal_forest(), dataset(table, "spent"))
    with pytest.raises(DataError, match="'mailed' has 1 arm"):
        fit(causal_forest(), dataset(table, EFFECT)[table["mailed"]])
    for settings in {"sample": 0.8}, {"trees": 0}, {"centre": "no"}:
        with pytest.raises(StrategyError, match=next(iter(settings))):
            causal_forest(**settings)


def test_the_qini_curve_is_its_definition():
    random = np.random.default_rng(0)
    y, treated = random.normal(size=40), random.random(40) < 0.4
    scores, weights = random.integers(0, 5, 40), random.integers(1, 4, 40)
    curve = qini_curve(np.column_stack([y, treated]), scores, weights=weights)
    y, treated, scores = (column.repeat(weights) for column in (y, treated, scores))
    for cut, top, gain in zip(range(4, -1, -1), curve.tops[1:], curve.gains[1:], strict=True):
        own, others = y[(scores >= cut) & treated], y[(scores >= cut) & ~treated]
        assert top == pytest.approx(np.mean(scores >= cut))
        assert gain == pytest.approx((own.sum() - others.mean() * len(own)) / treated.sum())
    assert qini(np.column_stack([y, treated]), 0 * y) == 0
    with pytest.raises(DataError, match="one arm"):
        qini([[1, 1], [2, 1]], [0, 1])


def test_qini_scores_folds_and_is_drawn():
    forest, data = grown()
    found = cross_validate(cart(stop=MaxDepth(1), min_leaf=100), data, folds=3, metrics=[qini])
    assert np.mean(found.columns()["qini"][:3]) == pytest.approx(0.25, abs=0.12)
    curve = qini_curve(data.target, predict(forest, data))
    assert f"area over chance {curve.area:.3g}" in chart(curve).svg
    assert chart({"a": curve, "b": qini_curve(data.target, data.x[1])}).title == "Qini curves"
