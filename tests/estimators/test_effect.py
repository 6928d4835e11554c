"""Causal trees, against differences of means."""

import numpy as np
import pytest

from treefold import (
    DataError,
    cart,
    dataset,
    fit,
    leaf_numbers,
    leaves,
    predict,
    random_forest,
    tuned_pruning,
    walk,
)
from treefold.criteria import how_it_runs
from treefold.stopping import MaxDepth
from treefold.targets import Effect

EFFECT = Effect(outcome="spent", treatment="mailed")


def trial(rows=400, seed=0, noise=1.0):
    """Those of high `a` gain 2 by the treatment, and `b` moves only the outcome."""
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    mailed = random.random(rows) < 0.4
    spent = 2 * (a > 0) * mailed + 2 * b + noise * random.normal(size=rows)
    return {"a": a, "b": b, "c": c, "mailed": mailed, "spent": spent}


def difference(table, weights):
    means = [
        np.average(table["spent"], weights=weights * (table["mailed"] == arm)) for arm in (0, 1)
    ]
    return means[1] - means[0]


def test_each_leaf_has_both_arms_and_their_weighted_difference():
    table, weights = trial(150), np.random.default_rng(1).uniform(0.1, 3, 150)
    tree = fit(cart(min_leaf=2), dataset(table, EFFECT, weights=weights))
    numbers = leaf_numbers(tree, table)
    expected = [difference(table, weights * (numbers == n)) for n in range(len(leaves(tree)))]
    assert len(expected) > 20
    assert [leaf.value for leaf in leaves(tree)] == pytest.approx(expected)
    assert predict(tree, table) == pytest.approx(np.take(expected, numbers))


def test_a_split_is_the_regression_split_of_the_pseudo_outcomes():
    table = trial(200)
    w, y = (table[name] - table[name].mean() for name in ("mailed", "spent"))
    pull = w * (y - w * difference(table, 1.0)) / w.var()
    stump = cart(stop=MaxDepth(1), min_leaf=10)
    ours = fit(stump, dataset(table, EFFECT)).root
    plain = fit(stump, dataset({name: table[name] for name in "abc"}, pull)).root
    assert (ours.feature, ours.threshold) == (plain.feature, plain.threshold)
    assert ours.gain == pytest.approx(plain.gain)
    assert how_it_runs(EFFECT.criterion, dataset(table, EFFECT)) == "native"


def test_tuned_pruning_of_a_noisy_trial_keeps_the_real_structure():
    data = dataset(trial(1500), EFFECT)
    assert len(leaves(fit(cart(), data))) > 60
    tree = fit(tuned_pruning(cart(), folds=4), data)
    assert tree.root.feature == "a" and abs(tree.root.threshold) < 0.3
    assert [leaf.value for leaf in leaves(tree)] == pytest.approx([0, 2], abs=0.4)


def test_a_forest_gives_the_estimate_under_its_weights():
    table = trial(120)
    forest = fit(random_forest(trees=4, bootstrap=False), dataset(table, EFFECT))
    numbers = leaf_numbers(forest, table)
    together = numbers[:, None] == numbers
    weights = (together / together.sum(axis=1, keepdims=True)).mean(axis=2)
    assert predict(forest, table) == pytest.approx([difference(table, own) for own in weights])


def test_an_outcome_that_only_the_arm_decides_is_not_split():
    table = trial(60)
    tree = fit(cart(), dataset(table | {"spent": 0.1 + 0.3 * table["mailed"]}, EFFECT))
    assert [node.value for _, node in walk(tree)] == pytest.approx([0.3])


def test_any_spelling_of_the_columns_gives_the_same_effects():
    table = trial(100)
    table["spent"] = table["spent"] > 0
    mailed, expected = table["mailed"], predict(fit(cart(), dataset(table, EFFECT)), table)
    for changes, treated, sign in (
        ({"mailed": mailed * 1}, None, 1),
        ({"mailed": mailed * 1.0, "spent": table["spent"] + 1e9}, None, 1),
        ({"mailed": np.where(mailed, "card", "none")}, "card", 1),
        ({"mailed": mailed + 1}, 1, -1),
    ):
        tree = fit(cart(), dataset(table | changes, Effect("spent", "mailed", treated)))
        assert sign * predict(tree, table) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"mailed": [1, 1, 1, 1]}, "'mailed' has 1 arm,"),
        ({"mailed": [0, 1, 2, 1]}, "'mailed' has 3 arms"),
        ({"mailed": [1, 2, 2, 1]}, "'mailed' is 1 or 2.*treated="),
        ({"mailed": list("abab")}, "'mailed' is 'a' or 'b'.*treated="),
        ({"mailed": [0, 1, None, 1]}, "'mailed' is missing"),
        ({"spent": [1.0, np.nan, 2.0, 3.0]}, "'spent' is missing"),
        ({"spent": list("wxyz")}, "'spent' holds text"),
        ({"expected mailed": [0.5, None, 0.5, 0.5]}, "'expected mailed' must be a finite"),
    ],
)
def test_bad_input_is_refused_by_its_column(changes, message):
    table = {"x": [1, 2, 3, 4], "mailed": [0, 1, 0, 1], "spent": [1.0, 2.0, 3.0, 4.0]} | changes
    with pytest.raises(DataError, match=message):
        dataset(table, EFFECT, extra=[name for name in changes if "expected" in name])


def test_rows_of_one_arm_are_refused_at_the_fit():
    table = trial(40)
    with pytest.raises(DataError, match="'mailed' has 1 arm"):
        fit(cart(), dataset(table, EFFECT)[table["mailed"]])
