"""The working and edits of trees grown with constraints, `max_leaves` or `categories="auto"`."""

import numpy as np
import pandas as pd
import pytest

import treefold as tf
from treefold.pruning import ErrorBased
from treefold.stopping import MaxDepth

random = np.random.default_rng(1)
A, B = random.integers(10, size=(2, 100)).astype(float)
Y = A / 3 + B / 3 + 2 * random.normal(size=100)
DATA = tf.dataset({"a": A, "b": B, "y": Y})
SHOPS = tf.dataset(
    {"shop": [f"s{n % 40}" for n in range(100)], "a": A, "y": Y + np.arange(100) % 40}
)
SIZES = pd.Categorical.from_codes(A.astype(int), list("jihgfedcba"), ordered=True)
ORDERED = tf.dataset({"size": SIZES, "y": Y})
MONOTONE = tf.cart(monotone={"a": 1, "b": 1}, stop=MaxDepth(4))


def is_rising(tree):
    grid = {"a": np.arange(100.0) // 10, "b": np.arange(100.0) % 10}
    found = tf.predict(tree, grid).reshape(10, 10)
    return all((np.diff(found, axis=axis) >= 0).all() for axis in (0, 1))


@pytest.mark.parametrize("learner", [MONOTONE, tf.cart(interactions=[["a"]], stop=MaxDepth(3))])
def test_the_working_sees_what_a_node_inherits(learner):
    tree = tf.fit(learner, DATA)
    table = tf.gains(tree, learner, DATA)
    for at, node in tf.walk(tree):
        if not isinstance(node, tf.Leaf):
            scores = [tf.threshold_scores(tree, learner, DATA, f, at=at).scores for f in "ab"]
            assert max(scores[0] + scores[1]) == pytest.approx(node.gain)
            found = tf.arithmetic(tree, learner, DATA, node.feature, at=at)
            assert found.score == pytest.approx(node.gain)
            assert node.feature in table[at].best


def test_a_leaf_may_be_due_to_max_leaves():
    learner = tf.cart(max_leaves=2)
    assert "max_leaves=2" in str(tf.gains(tf.fit(learner, DATA), learner, DATA)[(0,)])


def test_tuned_pruning_keeps_a_tree_monotone():
    pruned = tf.fit(tf.tuned_pruning(MONOTONE, folds=3), DATA)
    assert 1 < len(tf.leaves(pruned)) < len(tf.leaves(tf.fit(MONOTONE, DATA)))
    assert is_rising(pruned)


def test_edits_warn_that_they_do_not_keep_constraints():
    tree = tf.fit(MONOTONE, DATA)
    with pytest.warns(tf.DataWarning, match="refit does not keep"):
        assert not is_rising(tf.refit(tree, MONOTONE, tf.dataset({"a": A, "b": B, "y": -Y})))
    with pytest.warns(tf.DataWarning, match="force_split does not keep"):
        tf.force_split(tree, MONOTONE, DATA, "b", threshold=2)
    classes = tf.dataset({"a": A, "b": B, "y": Y > 3})
    with pytest.warns(tf.DataWarning, match="ErrorBased after the fit does not keep"):
        tf.prune(tf.fit(MONOTONE, classes), ErrorBased(), MONOTONE, classes)


@pytest.mark.parametrize(("data", "name"), [(SHOPS, "shop"), (ORDERED, "size")])
def test_the_working_warns_of_a_column_that_was_cut_in_an_order(data, name):
    learner = tf.cart(categories="auto", stop=MaxDepth(2))
    tree = tf.fit(learner, data)
    with pytest.warns(tf.DataWarning, match=f"cuts '{name}' in an order"):
        tf.gains(tree, learner, data)
    with pytest.warns(tf.DataWarning, match=f"cuts '{name}' in an order"):
        tf.arithmetic(tree, learner, data, name)
    assert tf.arithmetic(tree, learner, data).feature == tree.root.feature
    assert tf.force_split(tree, learner, data, name).root.feature == name
    assert tf.refit(tree, learner, data).root.summary.rows == 100
    assert tf.fit(tf.tuned_pruning(learner, folds=2), data).schema == data.schema


def test_only_ordered_categories_can_be_monotone():
    learner = tf.cart(categories="auto", monotone={"size": 1})
    tree = tf.fit(learner, ORDERED)
    steps = np.diff(tf.predict(tree, {"size": list(SIZES.categories)}))
    assert steps.min() >= 0 < steps.max()
    with pytest.raises(tf.StrategyError, match="cannot follow"):
        tf.gains(tree, learner, ORDERED)
    with pytest.raises(tf.StrategyError, match="'shop' has categories"):
        tf.fit(tf.cart(categories="auto", monotone={"shop": 1}), SHOPS)
