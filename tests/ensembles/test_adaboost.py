"""AdaBoost equals scikit-learn's, and its model is like any other."""

import pickle

import attrs
import numpy as np
import pytest
from pytest import approx
from sklearn.ensemble import AdaBoostClassifier
from sklearn.tree import DecisionTreeClassifier

from tests.growth.tables import random_table
from treefold import (
    DataError,
    Run,
    StrategyError,
    adaboost,
    c45,
    cart,
    cross_validate,
    dataset,
    fit,
    gain_importance,
    load,
    load_sample,
    predict,
    predict_by_round,
    predict_proba,
    predict_scores,
    random_forest,
    save,
    shap_values,
    to_python,
    to_svg,
    to_text,
)
from treefold.stopping import MaxDepth


def assert_as_scikit_learn(data, depth=1, rounds=12, rate=1.0):
    """Returns how many rounds were kept."""
    learner = adaboost(cart(stop=MaxDepth(depth)), rounds=rounds, rate=rate)
    tree = DecisionTreeClassifier(max_depth=depth)
    peer = AdaBoostClassifier(tree, n_estimators=rounds, learning_rate=rate, random_state=0)
    peer.fit(x := data.x.T, data.target, sample_weight=data.weights)
    model, kept = fit(learner, data), len(peer.estimators_)
    assert [vote for _, vote, _ in learner.votes(data, Run())] == approx(
        peer.estimator_weights_[:kept]
    )
    assert model.history.training == approx(peer.estimator_errors_[:kept])
    if depth == 1:  # deeper down, two features may divide a few rows alike
        assert gain_importance(model).values == approx(peer.feature_importances_)
    rows = data[data.weights > 0]
    x = rows.x.T
    assert predict_proba(model, rows) == approx(peer.predict_proba(x))
    assert predict(model, rows).tolist() == peer.predict(x).tolist()
    assert np.array_equal(list(predict_by_round(model, rows)), list(peer.staged_predict(x)))
    return kept


@pytest.mark.filterwarnings("ignore::RuntimeWarning:sklearn")  # at the rows of weight 0
@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize(("depth", "rate"), [(1, 1.0), (2, 0.3), (1, 1.7)])
def test_it_equals_scikit_learns(classes, depth, rate):
    data = random_table(classes, 120, ["real"] * 3, classes, weights="real")
    data = attrs.evolve(data, weights=data.weights * (np.arange(120) % 9 > 0))
    assert assert_as_scikit_learn(data, depth, rate=rate) == 12


def test_a_perfect_tree_is_the_last():
    assert assert_as_scikit_learn(dataset({"x": [1, 2, 3], "y": list("aab")})) == 1
    assert 1 < assert_as_scikit_learn(dataset({"x": range(9), "y": list("abbbbabba")}), 3) < 12


def test_a_useless_tree_is_left_out():
    data = dataset({"x": [0, 0, 0, 0], "y": list("aaab")})
    assert fit(adaboost(), data).history.training == (0.25,)
    with pytest.raises(DataError, match="'y' no better than chance"):
        fit(adaboost(), data[2:])


def test_one_class_and_a_wild_rate():
    assert predict(fit(adaboost(), dataset({"x": [1, 2], "y": ["a", "a"]})), [[3]]) == ["a"]
    iris = load_sample("iris")[::5]
    assert np.isfinite(predict_proba(fit(adaboost(rate=1e4, rounds=5), iris), iris)).all()


def test_each_round_has_its_own_draws():
    data = random_table(0, 60, ["real"] * 4, 2)
    first, again, other = (
        fit(adaboost(cart(stop=MaxDepth(1), max_features=1), rounds=6, seed=seed), data)
        for seed in (0, 0, 1)
    )
    assert first == again != other
    assert len({tree.root.feature for tree in first.trees}) > 1


@pytest.mark.parametrize("learner", [adaboost(rounds=4), adaboost(c45(), rounds=2)])
def test_the_model_is_like_any_other(learner, tmp_path):
    data = load_sample("penguins")[::4]
    model, module = fit(pickle.loads(pickle.dumps(learner)), data), {}
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model
    exec(to_python(model), module)
    found = shap_values(model, data)
    rows = found.data.tolist()
    assert [module["predict"](row) for row in rows] == predict(model, data).tolist()
    assert found.base_values + found.values.sum(axis=1) == approx(predict_scores(model, data))
    feature = model.trees[0].root.feature
    assert feature in to_text(model) and feature in to_svg(model)
    assert cross_validate(learner, data, folds=2).means["accuracy"] > 0.7


def test_bad_input():
    for name, value in ("rounds", 0), ("rounds", 1.5), ("rate", "1"), ("rate", 0), ("seed", -1):
        with pytest.raises(StrategyError, match=f"{name} must be"):
            adaboost(**{name: value})
    with pytest.raises(DataError, match="'y' is a number"):
        fit(adaboost(), dataset({"x": [1, 2], "y": [0.5, 1.5]}))
    with pytest.raises(StrategyError, match="one tree"):
        fit(adaboost(random_forest(trees=1)), load_sample("weather"))
    with pytest.raises(StrategyError, match="brackets"):
        adaboost(cart)
