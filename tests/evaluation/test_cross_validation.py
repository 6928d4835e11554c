import multiprocessing
import pickle
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import partial

import attrs
import numpy as np
import pytest
from sklearn.metrics import balanced_accuracy_score

from tests.support import table
from treefold import (
    DataError,
    StrategyError,
    c45,
    cart,
    compare,
    cross_validate,
    fit,
    gradient_boosting,
    k_fold,
    leaves,
    predict,
    predict_proba,
    random_forest,
)
from treefold.metrics import accuracy, cost, f1, log_loss, r2, rmse, roc_auc
from treefold.stopping import MaxDepth

small = cart(stop=MaxDepth(3))


def test_it_equals_a_loop_over_the_folds_with_the_rows_weights():
    data = attrs.evolve(table("vote"), weights=1.0 + np.arange(435) % 3)
    democrats = partial(f1, positive="democrat")
    result = cross_validate(small, data, folds=3, seed=4, metrics=[accuracy, democrats, log_loss])
    for i, (train, test) in enumerate(k_fold(data, folds=3, seed=4)):
        tree, held = fit(small, data[train]), data[test]
        guess, shares = predict(tree, held), predict_proba(tree, held)
        assert {name: values[i] for name, values in result.scores.items()} == {
            "accuracy": accuracy(held.target, guess, weights=held.weights),
            "f1": democrats(held.target, guess, weights=held.weights),
            "log_loss": log_loss(held.target, shares, weights=held.weights),
        }
        assert result.leaves[i] == len(leaves(tree))
    assert result.means["f1"] == pytest.approx(np.mean(result.scores["f1"]))
    assert result.spreads["f1"] == pytest.approx(np.std(result.scores["f1"], ddof=1))


def test_a_users_metrics_take_the_same_door():
    def brier(actual, probabilities, *, classes):
        return ((probabilities - (actual[:, None] == np.array(classes))) ** 2).sum(axis=1).mean()

    metrics = {"brier": brier, "balanced": balanced_accuracy_score}
    means = cross_validate(cart(stop=MaxDepth(0)), table("iris"), metrics=metrics).means
    assert means == pytest.approx({"brier": 2 / 3, "balanced": 1 / 3})


def test_compare_gives_every_learner_the_same_folds():
    learners = {
        "cart": small,
        "c45": c45(),
        "forest": random_forest(trees=3),
        "boosting": gradient_boosting(rounds=3),
    }
    options = {"folds": 3, "seed": 2, "metrics": [accuracy, roc_auc]}
    result = compare(learners, table("iris"), **options)
    for name, learner in learners.items():
        assert result[name] == cross_validate(learner, table("iris"), **options)
    frame = result.to_frame()
    assert frame["learner"].tolist() == list(learners)
    assert frame["roc_auc"].tolist() == [result[name].means["roc_auc"] for name in learners]
    assert pickle.loads(pickle.dumps(result)) == result


@pytest.mark.parametrize(
    "pool",
    [
        ThreadPoolExecutor,
        partial(ProcessPoolExecutor, mp_context=multiprocessing.get_context("spawn")),
    ],
)
def test_an_executor_changes_nothing(pool):
    with pool(1) as executor:
        result = cross_validate(small, table("iris"), executor=executor)
    assert result == cross_validate(small, table("iris"), threads=2)


def test_ensembles_compare_on_a_dask_cluster_as_they_do_here():
    distributed = pytest.importorskip("distributed")
    learners = {"forest": random_forest(trees=3), "boosting": gradient_boosting(rounds=3)}
    options = {"folds": 2, "metrics": [rmse, r2]}
    loopback = {"protocol": "tcp://", "host": "127.0.0.1", "dashboard_address": None}
    with (
        distributed.LocalCluster(n_workers=1, processes=False, **loopback) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        result = compare(learners, table("cpu"), executor=client, **options)
    assert result == compare(learners, table("cpu"), **options)


@pytest.mark.parametrize("learner", [random_forest(trees=3), gradient_boosting(rounds=3)])
def test_an_ensembles_scores_and_size_are_those_of_fitting_it(learner):
    data = table("penguins")
    train, test = fold = k_fold(data)[0]
    result, model = (
        cross_validate(learner, data, folds=[fold], metrics=log_loss),
        fit(learner, data[train]),
    )
    assert result.values == ((log_loss(data[test].target, predict_proba(model, data[test])),),)
    assert result.leaves == (sum(len(leaves(tree)) for tree in model.trees),)


def test_folds_can_be_given_and_a_single_one_prints():
    data, fold = table("cpu"), (range(150), np.arange(209) >= 150)
    result = cross_validate(small, data, folds=iter([fold]))
    expected = rmse(data[150:].target, predict(fit(small, data[:150]), data[150:]))
    assert result.scores == {"rmse": (expected,)}
    assert [line.split()[0] for line in str(result).splitlines()] == ["fold", "1", "mean", "spread"]


@pytest.mark.parametrize(
    ("fold", "message"),
    [
        (([0, 1], [1, 2]), "both trains and tests on row 1"),
        (([0], [999]), "Fold 1 is not"),
        (([0], []), "Fold 1 is not"),
        ((0, 1), "Fold 1 is not"),
        (3, "Fold 1 is not"),
    ],
)
def test_bad_folds_are_refused(fold, message):
    with pytest.raises(DataError, match=message):
        cross_validate(small, table("iris"), folds=[fold])


@pytest.mark.parametrize(
    ("name", "metrics", "message"),
    [
        ("cpu", [r2, accuracy], "accuracy is for classes"),
        ("iris", "accuracy", "A metric is a function"),
        ("iris", [], "empty"),
        ("iris", [f1, partial(f1, average="weighted")], "Two columns would be called 'f1'"),
        ("iris", cost, r"partial\(cost, costs=…\)"),
        ("iris", lambda actual, predicted: actual == predicted, "must give a number"),
        ("iris", lambda actual, predicted: np.nan, "must give a number"),
        ("iris", lambda actual, predicted: 1 / 0, "raised ZeroDivisionError"),
    ],
)
def test_unsuitable_metrics_are_refused(name, metrics, message):
    with pytest.raises(StrategyError, match=message):
        cross_validate(small, table(name), metrics=metrics)


def test_weights_are_never_dropped_silently():
    data = attrs.evolve(table("iris"), weights=np.arange(150.0))
    with pytest.raises(StrategyError, match="would ignore"):
        cross_validate(small, data, metrics=lambda actual, predicted: np.mean(actual == predicted))


def test_learners_must_be_named_and_called():
    with pytest.raises(StrategyError, match="named learners"):
        compare([small], table("iris"))
    with pytest.raises(StrategyError, match="brackets"):
        cross_validate(cart, table("iris"))
