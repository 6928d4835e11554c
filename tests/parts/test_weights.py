"""Balanced class weights, and row weights that are too small for a learner's limits."""

from functools import partial

import attrs
import numpy as np
import pytest
from sklearn.utils.class_weight import compute_class_weight

import treefold as tf
from tests.ensembles.tables import mixed_data
from treefold import DataWarning, StrategyError, c45, cart, fit, gradient_boosting, id3
from treefold.pruning import ErrorBased, MaxLeaves

IRIS = tf.load_sample("iris")
UNEVEN = mixed_data(80, 0, kind="three", weighted=True)


def balanced(data):
    classes = np.array(data.classes)
    found = compute_class_weight("balanced", classes=classes, y=data.y, sample_weight=data.weights)
    return dict(zip(data.classes, found, strict=True))


@pytest.mark.parametrize(
    "recipe",
    [
        cart,
        id3,
        c45,
        partial(gradient_boosting, rounds=2, depth=2),
        lambda **given: tf.random_forest(c45(**given), trees=3),
        lambda **given: tf.extra_trees(cart(**given), trees=2),
    ],
)
def test_balanced_is_scikit_learns_weights_for_the_training_data(recipe):
    model = fit(recipe(class_weights="balanced"), UNEVEN)
    weights = {label: max(row) for label, row in enumerate(model.costs.matrix)}
    assert weights == pytest.approx(balanced(UNEVEN))
    assert model == fit(recipe(class_weights=weights), UNEVEN)


def test_a_balanced_learner_serves_the_verbs_that_take_a_learner():
    learner = cart(class_weights="balanced")
    tree = fit(learner, UNEVEN)
    stated = cart(costs=tree.costs)
    assert str(tf.gains(tree, learner, UNEVEN)) == str(tf.gains(tree, stated, UNEVEN))
    assert tf.prune(tree, MaxLeaves(3), learner=learner, data=UNEVEN).costs == tree.costs
    assert tf.refit(tree, learner, UNEVEN[:40]).costs == fit(learner, UNEVEN[:40]).costs
    assert fit(tf.tuned_pruning(learner, folds=2), UNEVEN).costs == tree.costs


def test_balanced_allows_an_absent_class_but_not_a_number():
    assert np.max(fit(cart(class_weights="balanced"), IRIS[:100]).costs.matrix) == 1
    with pytest.raises(StrategyError, match="'y' is a number"):
        fit(cart(class_weights="balanced"), mixed_data(9, 0, kind="numbers"))


def weighing(weight):
    return attrs.evolve(IRIS, weights=np.full(150, weight))


@pytest.mark.parametrize("weight", [1 / 150, 1e-9])
@pytest.mark.parametrize(
    ("learner", "setting"),
    [
        (gradient_boosting(rounds=1), "min_child_weight=1 and l2=1"),
        (gradient_boosting(rounds=1, l1=2, min_gain=3), "l2=1 and l1=2 and min_gain=3"),
        (gradient_boosting(rounds=1, min_child_weight=0), "beside l2=1,"),
        (gradient_boosting(rounds=1, min_child_weight=0.3, l2=0), "min_child_weight=0.3,"),
        (c45(), "min_leaf=2"),
        (cart(min_weight=1), "min_weight=1"),
        (cart(prune=ErrorBased()), "ErrorBased"),
        (tf.random_forest(c45(), trees=1), "min_leaf=2"),
    ],
)
def test_small_weights_get_a_warning_that_names_the_setting(learner, setting, weight):
    with pytest.warns(DataWarning, match=setting):
        fit(learner, weighing(weight))


@pytest.mark.parametrize(
    ("learner", "weight"),
    [
        (gradient_boosting(rounds=2, min_child_weight=1 / 150, l2=1 / 150), 1 / 150),
        (gradient_boosting(rounds=2), 0.7),
        (cart(min_weight=0.05), 1 / 150),
        (cart(), 1e-9),
        (id3(), 1e-9),
        (c45(), 0.7),
    ],
)
@pytest.mark.filterwarnings("error")
def test_limits_that_suit_the_weights_learn_in_silence(learner, weight):
    assert (tf.predict(fit(learner, weighing(weight)), IRIS) == IRIS.target).mean() > 0.9


def test_a_forest_of_wrapped_learners_balances_by_their_mean():
    data = tf.dataset({"x": np.arange(200) % 7}, np.arange(200) < 40)
    forest = fit(tf.bagging(lambda d, run: cart(class_weights="balanced")(d, run), trees=4), data)
    each = [tree.costs.of(actual=True, predicted=False) for tree in forest.trees]
    assert forest.costs.of(actual=True, predicted=False) == pytest.approx(np.mean(each))
    assert len(set(each)) > 1
