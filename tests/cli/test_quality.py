"""Cross-validation, tuning and `treefold evaluate`."""

import warnings
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics as theirs

from tests.cli.conftest import figures
from treefold import (
    ByGroup,
    ByTime,
    cart,
    compare,
    constant,
    cross_validate,
    dataset,
    evaluate,
    fit,
    gradient_boosting,
    k_fold,
    leaves,
    load,
    predict_by_round,
    predict_proba,
    read_table,
    save,
    tuned_pruning,
)
from treefold.losses import poisson
from treefold.metrics import accuracy, average_precision, brier_score, log_loss, roc_auc
from treefold.stopping import MaxDepth

FIT = "fit loans.csv --ignore id"
near = partial(pytest.approx, abs=6e-5)


def table(result):
    assert (result.status, result.err) == (0, "")
    return figures(result.out.split("\nmetric")[1].partition("\n")[2].split("\n\n")[0])


@pytest.mark.parametrize(
    ("flags", "folds"),
    [("", 3), ("--group GRADE", ByGroup("grade", 3)), ("--time month", ByTime("month", 3))],
)
def test_cross_validation_is_the_librarys_beside_a_constants(treefold, loans, flags, folds):
    found = table(treefold(f"{FIT} --max-depth 1 --cv 3 --seed 2 --metric brier_score {flags}"))
    data = read_table("loans.csv", ignore="id", extra=[folds.column] if flags else [])
    metrics = [brier_score, accuracy, roc_auc, partial(average_precision, positive="bad")]
    learners = {"model": cart(stop=MaxDepth(1)), "constant": constant()}
    model, plain = compare(learners, data, folds=folds, metrics=metrics, seed=2).results
    for name in model.metrics:
        assert found[name] == near([model.means[name], plain.means[name], model.spreads[name]])


def test_a_model_that_calls_everyone_good_is_no_better_than_the_constant(treefold, loans):
    found = table(treefold(f"{FIT} --max-depth 0 --cv 3"))
    assert all(model == plain for model, plain, _ in found.values())
    assert [found[name][0] for name in ("recall", "roc_auc", "lift")] == [0, 0.5, 1]


def test_under_class_weights_the_constants_cost_is_that_of_the_cheapest_class(treefold, loans):
    found = table(treefold(f"{FIT} --max-depth 1 --cv 2 --class-weights bad=50"))
    good = np.mean(loans.target == "good")
    assert (found["cost"][1], found["accuracy"][1]) == near((good, good))


@pytest.mark.parametrize(("flags", "lacking"), [("", "roc_auc"), ("--target price", "r2")])
def test_folds_too_small_for_a_usual_metric_go_without_it(treefold, flags, lacking):
    result = treefold(f"fit sales.csv --cv 4 {flags}")
    assert result.out.endswith(f"so there is no {lacking}.\n") and lacking not in table(result)


@pytest.mark.parametrize(
    ("flags", "metric", "folds"),
    [
        ("", brier_score, 5),
        ("--metric roc_auc --metric lift --group grade", roc_auc, ByGroup("grade", 5)),
    ],
)
def test_a_tuned_tree_is_the_librarys_and_keeps_a_rare_classs_splits(
    treefold, loans, flags, metric, folds
):
    out = treefold(f"{FIT} --min-leaf 20 --tune --save m {flags}").out
    data = read_table("loans.csv", ignore="id", extra=["grade"] if flags else [])
    expected = fit(tuned_pruning(cart(min_leaf=20), folds=folds, metric=metric), data)
    assert load("m") == expected and len(leaves(expected)) > 1
    assert f"of {metric.__name__} chose {len(leaves(expected))} leaves." in out


def test_tuning_within_folds_makes_do_with_the_groups_that_are_left(treefold, loans):
    Path("t.csv").write_text("g,x,y\n" + "".join(f"{i % 3},{i},{i > 20}\n" for i in range(40)))
    assert table(treefold("fit t.csv --tune --cv 3 --group g"))["accuracy"][0] > 0.9


def test_tuned_boosting_ends_at_the_round_that_is_best_over_the_folds(treefold, loans):
    flags = "--algorithm boosting --max-depth 3 --tune --metric log_loss --save m"
    out = treefold(f"{FIT} {flags} --trees 25").out
    losses = []
    for train, test in k_fold(loans):
        model = fit(gradient_boosting(rounds=25, depth=3), loans[train])
        staged = predict_by_round(model, loans[test], probabilities=True)
        losses.append([log_loss(loans[test].target, chances) for chances in staged])
    best = int(np.mean(losses, axis=0).argmin()) + 1
    assert 2 < best < 25 and "raise --trees" not in out
    assert load("m") == fit(gradient_boosting(rounds=best, depth=3), loans)
    assert "raise --trees" in treefold(f"{FIT} {flags} --trees 2").out


def test_many_categories_are_warned_of_once_however_many_folds_there_are(treefold):
    shops = {"shop": [f"s{i % 70}" for i in range(103)], "y": ["a", "b", "b"] * 34 + ["a"]}
    pd.DataFrame(shops).to_csv("t.csv", index=False)
    err = treefold("fit t.csv --tune --cv 2").err
    assert err.count("\n") == 1 and "--categories auto" in err
    with warnings.catch_warnings(record=True, action="default") as caught:
        cross_validate(tuned_pruning(cart(), folds=3), dataset(shops), folds=3)
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        fit(constant(), dataset(shops))


@pytest.mark.parametrize("algorithm", ["cart", "forest --trees 2", "boosting --trees 2"])
def test_evaluate_gives_scikit_learns_figures(treefold, loans, algorithm):
    treefold(f"{FIT} --max-depth 2 --algorithm {algorithm} --save m")
    frame = pd.read_csv("loans.csv")[::2].rename(columns={"status": "outcome"})
    frame.to_csv("new.csv", index=False)
    frame.to_parquet("new.parquet")
    result = treefold("evaluate m new.csv --target outcome --weights id")
    assert treefold("evaluate m new.parquet --target outcome --weights id") == result
    is_bad, risk, found = (
        frame.outcome == "bad",
        predict_proba(load("m"), frame)[:, 0],
        table(result),
    )
    for name in ("roc_auc", "average_precision"):
        score = partial(getattr(theirs, f"{name}_score"), is_bad, sample_weight=frame.id)
        assert found[name] == near([score(risk), score(0 * risk)])


def test_evaluate_reads_a_file_in_the_models_terms(treefold):
    Path("t.csv").write_text("grade,unused,y\n01,5,1\n1,5,2\n2+,5,3\n")
    Path("new.csv").write_text("Y;GRADE\n2,0;1\n1;01\n1;1\n")
    treefold("fit t.csv --categorical grade --save m")
    result = treefold("evaluate m new.csv --decimal ,")
    assert table(result)["accuracy"] == near([2 / 3, 2 / 3])
    assert "The rows lack a class, so there is no roc_auc." in result.out
    assert result.out.splitlines()[-3].split() == ["1", "1", "1", "0"]


@pytest.mark.parametrize(
    ("learner", "roles"),
    [
        (gradient_boosting(rounds=2, loss=poisson), {"target": "rate", "offset": "month"}),
        (cart(stop=MaxDepth(2)), {"target": ["rate", "id"], "task": "regression"}),
    ],
)
def test_evaluate_takes_models_that_only_python_can_fit(treefold, loans, learner, roles):
    data = read_table("loans.csv", ignore=[] if "task" in roles else "id", **roles)
    save(model := fit(learner, data), "m")
    assert str(evaluate(model, data)) in treefold("evaluate m loans.csv").out
