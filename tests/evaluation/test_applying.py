"""Wherever a metric is taken, it gives the right figure or a message."""

import warnings
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import attrs
import numpy as np
import pytest
from sklearn import metrics as theirs

from treefold import (
    Costs,
    DataError,
    DataWarning,
    StrategyError,
    cart,
    compare,
    constant,
    cross_validate,
    dataset,
    evaluate,
    fit,
    gradient_boosting,
    out_of_bag,
    permutation_importance,
    predict,
    random_forest,
    tuned_pruning,
    validated_path,
)
from treefold import metrics as ours
from treefold.stopping import MaxDepth

small = cart(stop=MaxDepth(2))


def loans(classes=(0, 1), weighted=False):
    """The classes are declared in the order given, which need not be the sorted one."""
    random = np.random.default_rng(0)
    x = random.normal(size=(2, 90))
    codes = np.digitize(x[0] + random.normal(size=90), [0.5, -0.5][: len(classes) - 1])
    columns = {"a": x[0], "b": x[1], "amount": random.integers(1, 9, 90)}
    return dataset(
        columns | {"y": [classes[code] for code in codes]},
        extra="amount",
        weights=1.0 + np.arange(90) % 3 if weighted else None,
        categorical={"y": classes},
    )


def boosted(data, metric):
    return fit(gradient_boosting(rounds=2, depth=1, validation=data, metric=metric), data)


PLACES = {
    "cross_validate": lambda d, m: cross_validate(small, d, folds=2, metrics=m).values[0],
    "evaluate": lambda d, m: evaluate(fit(small, d), d, metrics=m).values,
    "tuning": lambda d, m: validated_path(tuned_pruning(small, folds=2, metric=m), d).errors,
    "importance": lambda d, m: permutation_importance(fit(small, d), d, metric=m, repeats=1).values,
    "boosting": lambda d, m: boosted(d, m).history.validation,
}
everywhere = pytest.mark.parametrize("figures", PLACES.values(), ids=PLACES)


@everywhere
def test_scikit_learns_auc_is_of_the_probabilities(figures):
    data = loans((1, 0))
    assert figures(data, theirs.roc_auc_score) == pytest.approx(figures(data, ours.roc_auc))


@pytest.mark.parametrize(
    ("classes", "other", "own"),
    [
        ((1, 0), theirs.average_precision_score, partial(ours.average_precision, positive=1)),
        (
            ("good", "bad"),
            partial(theirs.average_precision_score, pos_label="bad"),
            partial(ours.average_precision, positive="bad"),
        ),
        (("good", "bad"), theirs.brier_score_loss, ours.brier_score),
        ((True, False), theirs.log_loss, ours.log_loss),
        (("c", "a", "b"), theirs.log_loss, ours.log_loss),
        (("c", "a", "b"), partial(theirs.roc_auc_score, multi_class="ovr"), ours.roc_auc),
        ((0, 1), theirs.f1_score, partial(ours.f1, positive=1)),
        ((0, 1), theirs.balanced_accuracy_score, ours.recall),
    ],
)
def test_scikit_learns_metrics_get_its_order_of_classes_and_the_weights(classes, other, own):
    data = loans(classes, weighted=True)
    found = evaluate(fit(small, data), data, metrics={"theirs": other, "ours": own})
    assert found.values[0] == pytest.approx(found.values[1])


def test_the_weights_of_cohens_kappa_are_not_the_rows():
    data = loans(weighted=True)
    tree = fit(small, data)
    expected = theirs.cohen_kappa_score(
        data.target, predict(tree, data), sample_weight=data.weights
    )
    assert evaluate(tree, data, metrics=theirs.cohen_kappa_score).values == (expected,)


@everywhere
def test_a_metric_that_hides_its_need_of_probabilities_gets_a_message(figures):
    with pytest.warns(DataWarning, match="seems to take probabilities"):
        figures(loans(), lambda y, p: theirs.roc_auc_score(y, p))
    with pytest.raises(StrategyError, match="takes pred_decision"):
        figures(loans(), theirs.hinge_loss)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (theirs.get_scorer("roc_auc"), "scorer of estimators"),
        (theirs.average_precision_score, "pos_label=1, which is no class"),
        (lambda actual, probs: 0.0, "takes probs"),
        (lambda actual, predicted, extra: extra["age"].sum(), "no extra column 'age'"),
        (lambda actual, predicted: np.nan, "Fold 1: .* undefined"),
    ],
)
def test_a_misapplied_metric_is_refused(metric, message):
    with pytest.raises((StrategyError, DataError), match=message):
        cross_validate(small, loans(("bad", "good")), metrics=metric)


def amount_missed(actual, predicted, extra):
    return extra["amount"][actual != predicted].sum() / extra["amount"].sum()


@everywhere
def test_a_metric_reads_the_extra_columns_of_its_own_rows(figures):
    data = loans()
    data = attrs.evolve(data, extra={"amount": data.y + 0.0})
    expected = figures(data, lambda a, p: np.mean(p[a == 1] != 1))
    assert figures(data, amount_missed) == pytest.approx(expected)


RARE = dataset({"x": np.arange(12.0), "y": ["a"] * 5 + ["b"] * 5 + ["c"] * 2})


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        (partial(ours.recall, positive="c"), r"Fold 1: The recall of 'c' is 0 / 0"),
        (partial(ours.precision, positive="c"), "precision of 'c' is 0 / 0"),
        (ours.roc_auc, "Fold 1: The mean roc_auc leaves out 'c'"),
    ],
)
def test_a_fold_where_a_metric_rests_on_a_convention_is_named(metric, message):
    with ThreadPoolExecutor(1) as executor, pytest.warns(DataWarning, match=message):
        cross_validate(constant(), RARE, folds=3, metrics=metric, executor=executor)


def test_a_fold_where_a_metric_has_no_value_is_named():
    with pytest.raises(DataError, match=r"Fold 1, for 'cart': .* needs rows that are 'c'"):
        compare({"cart": small}, RARE, folds=3, metrics=partial(ours.roc_auc, positive="c"))


def test_r2_of_a_constant_target_warns_out_of_bag_too():
    data = dataset({"x": np.arange(9.0), "y": np.ones(9)})
    with pytest.warns(DataWarning, match="r2 is undefined"):
        out_of_bag(fit(random_forest(trees=3), data), data)


def test_headings_say_which_average_and_the_released_names_stay():
    metrics = [
        ours.recall,
        partial(ours.f1, positive=0),
        ours.lift,
        ours.roc_auc,
        theirs.f1_score,
    ]
    result = compare({"cart": small}, loans(), folds=2, metrics=metrics)
    for shown in (str(result), str(result["cart"]), result._repr_html_()):
        for heading in ("recall (macro)", "f1 (of 0)", "lift (of 1)", "f1_score (of 1)"):
            assert heading in shown
        assert "roc_auc (" not in shown
    assert list(result["cart"].means) == ["recall", "f1", "lift", "roc_auc", "f1_score"]
    assert "recall" in result.to_frame()


def test_a_constant_is_the_best_one_for_the_rows_and_says_nothing_of_its_own_gaps():
    data = loans()
    costs = Costs.from_class_weights({0: 1, 1: 9})
    metrics = [ours.accuracy, ours.brier_score, ours.roc_auc, partial(ours.cost, costs=costs)]
    with warnings.catch_warnings(action="error"):
        found = evaluate(fit(small, data), data, metrics=[*metrics, ours.precision])
    rate = data.y.mean()
    expected = (1 - rate, rate * (1 - rate), 0.5, 1 - rate, (1 - rate) / 2)
    assert found.constants == pytest.approx(expected)


def test_a_constant_keeps_a_models_offset():
    offsets = np.arange(20.0)
    data = dataset({"x": np.arange(20) % 2}, offsets + np.arange(20) % 2, offset=offsets)
    found = evaluate(fit(gradient_boosting(rounds=1), data), data)
    assert found.metrics == ("rmse", "mae", "r2")
    assert found.constants[0] == pytest.approx(0.5)


def test_the_usual_metrics_suit_rows_of_one_class():
    assert evaluate(fit(small, RARE), RARE[:5]).metrics == ("accuracy", "log_loss")


def test_a_declared_direction_holds_through_partial_and_yields_to_a_stated_one():
    @ours.more_is_better
    def missed(actual, predicted, scale):
        return scale * np.mean(actual != predicted)

    data, metric = loans(), partial(missed, scale=2)
    declared, stated = (
        permutation_importance(fit(small, data), data, metric=metric, maximize=maximize).values[0]
        for maximize in (None, False)
    )
    assert -declared == stated > 0
