import pickle

import attrs
import numpy as np
import pytest

from tests.ensembles.tables import mixed_data, numeric_table
from tests.support import table
from treefold import (
    DataError,
    Leaf,
    Split,
    StrategyError,
    cart,
    dataset,
    depth,
    fit,
    gradient_boosting,
    leaves,
    load_sample,
    predict,
    predict_by_round,
    predict_proba,
    predict_scores,
    walk,
)
from treefold.criteria import FeatureCost, NewtonGain, gini, split_score
from treefold.losses import Quantile, absolute, logistic, loss, poisson, softmax, squared
from treefold.metrics import log_loss, mae, rmse

LOSSES = [
    (squared, "numbers"),
    (absolute, "numbers"),
    (Quantile(0.8), "numbers"),
    (poisson, "counts"),
    (logistic, "two"),
    (softmax, "three"),
]


@loss(link="logit")
def own_logistic(y, score):
    chance = 1 / (1 + np.exp(-score))
    return chance - y, chance * (1 - chance)


@split_score(task="boosting", concave=True)
def own_gain(children, *, parent):
    def merit(sums):
        return sums[..., 0, :] ** 2 / (sums[..., 1, :] + 1)

    return merit(children).sum(axis=0) - merit(parent)


def features_of(tree):
    return {node.feature for _, node in walk(tree) if not isinstance(node, Leaf)}


@pytest.mark.parametrize(("objective", "kind"), LOSSES, ids=str)
def test_derivatives_are_those_of_the_value(objective, kind):
    random = np.random.default_rng(0)
    _, y = numeric_table(50, 3, 0, kind=kind)
    y = np.eye(3)[:, y] if kind == "three" else y * 1.0
    score, step = random.normal(size=y.shape), np.zeros(y.shape)
    step[(0,) * (y.ndim - 1)] = 1e-6
    slope = (objective.value(y, score + step) - objective.value(y, score - step)) / 2e-6
    gradient = np.atleast_2d(objective.derivatives(y, score)[0])[0]
    np.testing.assert_allclose(
        slope, gradient * (2 if objective in (squared, poisson) else 1), 1e-5
    )


@pytest.mark.parametrize(("objective", "kind"), LOSSES, ids=str)
@pytest.mark.parametrize("settings", [{}, {"bins": None}, {"bins": 8, "sample": 0.6}], ids=str)
def test_the_history_is_the_loss_of_the_models_own_predictions(objective, kind, settings):
    data = mixed_data(400, 1, kind=kind, weighted=True)
    learner = gradient_boosting(rounds=5, depth=4, loss=objective, validation=data, **settings)
    model = fit(learner, data)
    y, scores = data.y * 1.0, predict_scores(model, data).T
    losses = objective.value(
        *((np.eye(3)[:, data.y], scores) if kind == "three" else (y, scores[0]))
    )
    assert model.history.training[-1] == pytest.approx(np.average(losses, weights=data.weights))
    assert model.history.training == pytest.approx(model.history.validation, rel=1e-12)
    assert (np.diff(model.history.training) < 0).all()


@pytest.mark.parametrize("kind", ["two", "three", "numbers"])
def test_threads_change_no_bit_and_the_seed_decides_the_draws(kind):
    data = mixed_data(70_000, 2, kind=kind, weighted=True)
    for settings in ({}, {"sample": 0.9, "max_features": 3}, {"max_features": 2, "per": "node"}):
        learner = gradient_boosting(rounds=2, depth=4, **settings)
        model = fit(learner, data, threads=1)
        assert model == fit(learner, data, threads=2) == fit(learner, data, threads=5)
        assert (model == fit(attrs.evolve(learner, seed=1), data)) == (not settings)


@pytest.mark.parametrize("kind", ["two", "numbers"])
@pytest.mark.parametrize("rows", [150, 5000])
def test_a_bin_for_every_value_gives_what_exact_search_gives(kind, rows):
    data = mixed_data(rows, 3, kind=kind, weighted=True)
    data = attrs.evolve(data, x=np.round(data.x * 8) / 8)
    binned, exact = (fit(gradient_boosting(rounds=4, depth=4, bins=b), data) for b in (255, None))
    np.testing.assert_allclose(predict_scores(binned, data), predict_scores(exact, data), atol=1e-9)


def test_rows_and_features_are_drawn_as_stated():
    data = mixed_data(200, 4)
    model = fit(gradient_boosting(rounds=12, sample=0.25, max_features=2), data)
    assert {tree.root.summary.rows for tree in model.trees} == {50}
    assert max(len(features_of(tree)) for tree in model.trees) == 2
    assert len(set().union(*map(features_of, model.trees))) > 2
    each_node = fit(gradient_boosting(rounds=3, max_features=1, per="node"), data)
    assert max(len(features_of(tree)) for tree in each_node.trees) > 2


def test_size_limits_hold():
    model = fit(gradient_boosting(rounds=3, depth=3, min_leaf=25), mixed_data(300, 5))
    assert max(map(depth, model.trees)) == 3
    assert min(leaf.summary.rows for tree in model.trees for leaf in leaves(tree)) >= 25


def test_one_split_parts_any_set_of_categories():
    shade = list("abcdef") * 10
    data = dataset({"shade": shade, "y": [float(value in "adf") for value in shade]})
    root = fit(gradient_boosting(rounds=1), data).trees[0].root
    assert isinstance(root, Split)
    assert [sorted(branch.values) for branch in root.branches] == [list("adf"), list("bce")]
    assert depth(root) == 1


def test_early_stopping_keeps_the_best_round_and_the_whole_history():
    train, held_out = mixed_data(150, 6), mixed_data(150, 7)
    model = fit(gradient_boosting(rate=0.5, validation=held_out, patience=4), train)
    losses = model.history.validation
    assert model.rounds == np.argmin(losses) + 1 == len(losses) - 4 < 50
    assert model.trees == fit(gradient_boosting(rate=0.5, rounds=model.rounds), train).trees
    by_round = predict_by_round(model, held_out, probabilities=True)
    expected = [log_loss(held_out.target, chances) for chances in by_round]
    assert losses[: model.rounds] == pytest.approx(expected)


@pytest.mark.parametrize("level", [0.1, 0.5, 0.9])
def test_a_quantile_model_has_its_share_of_the_targets_below_it(level):
    train, test = (mixed_data(3000, seed, kind="numbers") for seed in (8, 9))
    model = fit(gradient_boosting(rounds=30, rate=0.2, depth=3, loss=Quantile(level)), train)
    assert (test.y < predict(model, test)).mean() == pytest.approx(level, abs=0.03)


def test_absolute_loss_ignores_wild_targets():
    data = mixed_data(600, 10, kind="numbers")
    spoilt = attrs.evolve(data, y=np.where(np.arange(600) % 40, data.y, 1e6))
    learner = gradient_boosting(rounds=20, rate=0.3, depth=3, min_leaf=20, loss=absolute)
    assert mae(data.y, predict(fit(learner, spoilt), data)) < 0.8


def test_poisson_boosting_reaches_very_unequal_means():
    data = dataset({"x": [0] * 500 + [1] * 2, "y": [0.0] * 499 + [1.0, 5000.0, 7000.0]})
    model = fit(
        gradient_boosting(rounds=40, rate=0.5, l2=0, min_child_weight=0, loss=poisson), data
    )
    assert predict(model, {"x": [0, 1]}) == pytest.approx([1 / 500, 6000], rel=1e-3)


def test_a_users_loss_and_criterion_do_what_the_built_in_ones_do():
    data = mixed_data(300, 11, weighted=True)
    learner = gradient_boosting(rounds=4, depth=3, history=True)
    own = pickle.loads(pickle.dumps(attrs.evolve(learner, loss=own_logistic, criterion=own_gain)))
    built_in, theirs = fit(learner, data), fit(own, data)
    np.testing.assert_allclose(predict_proba(theirs, data), predict_proba(built_in, data))
    assert theirs.history.training == pytest.approx(built_in.history.training)


def test_the_newton_gain_composes():
    data = mixed_data(300, 12)
    dear = FeatureCost(NewtonGain(), {"x0": 1e6}, how="subtract")
    assert "x0" in features_of(fit(gradient_boosting(rounds=1), data).trees[0])
    assert "x0" not in features_of(fit(gradient_boosting(rounds=1, criterion=dear), data).trees[0])


def test_a_loss_sees_all_the_rows_at_once_unless_it_is_rowwise():
    data = mixed_data(70_000, 13, kind="numbers")
    offsets = np.linspace(0, 1, len(data))
    shifted = loss(lambda y, score: (score + offsets - y, 1.0))
    model = fit(gradient_boosting(rounds=1, depth=0, rate=1, loss=shifted), data)
    assert model.trees[0].root.value == pytest.approx(-0.5, abs=1e-4)


def test_class_weights_move_decisions_but_not_probabilities():
    data = mixed_data(300, 14)
    plain = fit(gradient_boosting(rounds=5), data)
    wary = fit(gradient_boosting(rounds=5, class_weights={0: 1, 1: 4}), data)
    assert wary.trees == plain.trees
    assert (predict(wary, data) == (predict_proba(plain, data)[:, 1] > 0.2)).all()


@pytest.mark.parametrize(
    ("derivatives", "message"),
    [
        (lambda y, score: score - y, "a pair"),
        (lambda y, score: ((score - y).mean(), 1.0), "shape"),
        (lambda y, score: (np.log(-1 - abs(y)), 1.0), "gradient nan"),
        (lambda y, score: (score - y, -1.0), "hessian -1"),
        (lambda y, score: 1 / 0, "ZeroDivisionError"),
    ],
)
def test_a_faulty_loss_is_named(derivatives, message):
    with pytest.raises(StrategyError, match=f"<lambda>.*{message}"):
        fit(gradient_boosting(loss=loss(derivatives)), mixed_data(30, 0, kind="numbers"))


def test_parts_that_do_not_suit_are_refused():
    iris = load_sample("iris")
    with pytest.raises(StrategyError, match="has 3 classes"):
        fit(gradient_boosting(loss=logistic), iris)
    with pytest.raises(DataError, match="'y' has the value -"):
        fit(gradient_boosting(loss=poisson), mixed_data(30, 0, kind="numbers"))
    with pytest.raises(StrategyError, match="task='boosting'"):
        gradient_boosting(criterion=gini)
    with pytest.raises(StrategyError, match="gradient_boosting"):
        fit(cart(criterion=NewtonGain()), iris)
    with pytest.raises(StrategyError, match="validation="):
        gradient_boosting(patience=5)


def test_log_loss_on_adult():
    data = table("adult")
    train, test = data[:32561], data[32561:]
    assert log_loss(test.target, predict_proba(fit(gradient_boosting(), train), test)) <= 0.279


def test_error_on_diamonds():
    data = table("diamonds")
    held_out = np.arange(len(data)) % 5 == 0
    model = fit(gradient_boosting(), data[~held_out])
    assert rmse(data[held_out].target, predict(model, data[held_out])) <= 552
