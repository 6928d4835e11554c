"""`cart()` against rpart's recorded trees and scikit-learn's trees, wherever no tie decides."""

import numpy as np
import pytest
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.support import reference, table
from treefold import Leaf, Split, ThresholdSplit, cart, children, dataset, fit
from treefold.criteria import absolute_error, entropy, gini, poisson_deviance, variance
from treefold.stopping import MaxDepth, MinRows


def rpart_table(name):
    data = table(name.removesuffix("_complete"))
    return data[~np.isnan(data.x).any(axis=0)]


def left_and_right(node, theirs):
    """Our children in rpart's order, or None if the two splits differ."""
    if node.feature != theirs["column"]:
        return None
    if isinstance(node, ThresholdSplit):
        same = node.threshold == pytest.approx(theirs["threshold"])
        return children(node)[:: 1 if theirs["left"] == "<" else -1] if same else None
    below = {branch.values: branch.node for branch in node.branches}
    sides = [frozenset(theirs[side]) for side in ("left", "right")]
    return [below[side] for side in sides] if set(sides) == set(below) else None


def nodes_equal_to_rparts(node, recorded, number, complete):
    """How many nodes agree. Where the splits differ they must be equally good."""
    if (theirs := recorded.get(number)) is None:
        return 0
    summary = node.summary
    assert summary.rows == theirs["n"]
    assert summary.value == pytest.approx(theirs["value"])
    if "column" not in theirs:
        assert isinstance(node, Leaf) or not complete
        return 1
    scale = summary.rows if summary.classes else 1 / summary.impurity
    assert node.gain * scale == pytest.approx(theirs["improve"])
    if (sides := left_and_right(node, theirs)) is None:
        assert theirs.get("tied") or node.feature == theirs["column"]
        return 1
    return 1 + sum(
        nodes_equal_to_rparts(child, recorded, 2 * number + side, complete)
        for side, child in enumerate(sides)
    )


@pytest.mark.parametrize(
    ("name", "run"),
    [(name, "grown") for name in ("lenses", "iris", "credit_g", "diabetes", "penguins_complete")]
    + [("cpu", "standard"), ("diamonds", "standard")],
)
def test_cart_grows_rparts_tree(name, run):
    nodes = reference("rpart")["sets"][name][run]["nodes"]
    stop = MinRows(20) | MaxDepth(8 if name == "diamonds" else 30)
    tree = fit(cart(min_leaf=7, stop=stop, require_gain=True), rpart_table(name))
    recorded = {node["id"]: node for node in nodes}
    assert nodes_equal_to_rparts(tree.root, recorded, 1, run == "grown") >= 0.9 * len(nodes)


def size_of(theirs, index):
    sides = [theirs.children_left[index], theirs.children_right[index]]
    return 1 + sum(size_of(theirs, side) for side in sides if side >= 0)


def nodes_equal_to_sklearns(node, theirs, scale, index, x):
    """How many nodes agree, given the rows `x` that reach this one."""
    assert not isinstance(node, Split)
    assert node.summary.rows == theirs.n_node_samples[index]
    assert node.summary.weight == pytest.approx(theirs.weighted_n_node_samples[index])
    own = list(node.summary.shares.values()) if node.summary.classes else [node.summary.value]
    assert own == pytest.approx(theirs.value[index, 0].tolist())
    sides = [theirs.children_left[index], theirs.children_right[index]]
    if isinstance(node, Leaf):
        assert sides[0] < 0 or theirs.impurity[index] < 1e-9  # rounding makes it split pure nodes
        return size_of(theirs, index)
    assert sides[0] >= 0
    weights = theirs.weighted_n_node_samples[sides]
    drop = theirs.impurity[index] - np.average(theirs.impurity[sides], weights=weights)
    assert node.gain == pytest.approx(drop * scale, abs=1e-9)
    below = x[:, int(node.feature[1:])] <= node.threshold
    if (below != (x[:, theirs.feature[index]] <= theirs.threshold[index])).any():
        return 1
    parts = zip(children(node), sides, (x[below], x[~below]), strict=True)
    return 1 + sum(nodes_equal_to_sklearns(child, theirs, scale, *rest) for child, *rest in parts)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(
    ("criterion", "name", "classes", "rows"),
    [
        (gini, "gini", 2, 2000),
        (gini, "gini", 5, 2000),
        (entropy, "entropy", 3, 2000),
        (variance, "squared_error", 0, 2000),
        (poisson_deviance, "poisson", 0, 2000),
        (absolute_error, "absolute_error", 0, 90),
    ],
    ids=str,
)
def test_cart_grows_scikit_learns_tree(criterion, name, classes, rows, weighted):
    if classes:
        x, y = make_classification(rows, 8, n_informative=5, n_classes=classes, random_state=0)
    else:
        x, y = make_friedman1(rows, 5, noise=0.5, random_state=0)
    x = x.astype(np.float32).astype(np.float64)  # as scikit-learn holds them
    weights = np.random.default_rng(0).uniform(0.5, 2, rows) if weighted else np.ones(rows)
    kind = DecisionTreeClassifier if classes else DecisionTreeRegressor
    peer = kind(criterion=name, min_samples_leaf=12, max_depth=8, random_state=0)
    theirs = peer.fit(x, y, sample_weight=weights).tree_
    learner = cart(criterion=criterion, min_leaf=12, stop=MaxDepth(8))
    tree = fit(learner, dataset(x, y, weights=weights))
    scale = 2 if name == "poisson" else 1  # theirs is half the deviance
    assert nodes_equal_to_sklearns(tree.root, theirs, scale, 0, x) >= 0.85 * theirs.node_count
