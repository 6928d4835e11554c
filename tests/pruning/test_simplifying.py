import pickle

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import make_friedman1
from sklearn.tree import DecisionTreeRegressor

from tests.pruning.support import pruned, trees_with_data
from tests.support import table
from treefold import (
    Branch,
    Categorical,
    Leaf,
    Schema,
    Split,
    StrategyError,
    Tree,
    cart,
    children,
    dataset,
    fit,
    fold,
    id3,
    leaves,
    predict,
    walk,
)
from treefold.pruning import MaxLeaves, MergeAlike, prune_where
from treefold.pruning.simplifying import _merged
from treefold.testing import trees


@pytest.mark.parametrize("count", [2, 7, 30])
def test_max_leaves_equals_scikit_learns_best_first_growth(count):
    x, y = make_friedman1(500, noise=1, random_state=0)
    x = x.astype(np.float32)
    tree = fit(cart(prune=MaxLeaves(count)), dataset(x, y))
    expected = DecisionTreeRegressor(max_leaf_nodes=count).fit(x, y).predict(x)
    assert predict(tree, x) == pytest.approx(expected)


@given(trees(), st.integers(1, 12))
def test_max_leaves_is_a_cap_and_leaves_a_smaller_tree_alone(tree, count):
    smaller = pruned(tree, MaxLeaves(count))
    assert len(leaves(smaller)) <= count
    assert (smaller is tree) == (len(leaves(tree)) <= count)


def test_max_leaves_passes_over_a_split_that_is_too_wide():
    counts = [len(leaves(fit(id3(prune=MaxLeaves(n)), table("weather")))) for n in range(1, 6)]
    assert counts == [1, 1, 3, 4, 5]


@given(trees_with_data())
def test_merging_keeps_every_prediction_and_leaves_no_siblings_alike(case):
    tree, data = case
    merged = pruned(tree, MergeAlike())
    assert predict(merged, data).tolist() == pytest.approx(predict(tree, data).tolist())
    for _, node in walk(merged):
        values = [child.value for child in children(node) if isinstance(child, Leaf)]
        assert len(set(values)) == len(values)


@given(trees(task="classification"))
def test_merging_equals_a_pass_over_every_node(tree):
    assert pruned(tree, MergeAlike()).root == fold(tree, _merged)


def test_merging_joins_some_branches_and_follows_the_missing_one():
    schema = Schema([Categorical("c", "pqrs")], "y", "ab")
    root = Split("c", tuple(map(Branch, map(set, "pqrs"), map(Leaf, "aabb"))), missing=3)
    merged = pruned(Tree(root, schema), MergeAlike()).root
    assert [branch.values for branch in merged.branches] == [set("pq"), set("rs")]
    assert merged.missing == 1


@prune_where
def over_leaves(node):
    return all(isinstance(child, Leaf) for child in children(node))


def test_a_predicate_sees_children_that_are_already_pruned():
    assert isinstance(fit(cart(prune=over_leaves), table("iris")).root, Leaf)


def test_a_decorated_predicate_prints_and_pickles_by_name():
    assert repr(over_leaves) == "over_leaves"
    assert pickle.loads(pickle.dumps(over_leaves)) is over_leaves


def test_a_faulty_predicate_is_named():
    def forgot_to_return(node):
        pass

    def divides(node):
        return 1 / 0

    with pytest.raises(StrategyError, match="forgot_to_return must return True or False"):
        fit(cart(prune=prune_where(forgot_to_return)), table("iris"))
    with pytest.raises(StrategyError, match="divides raised ZeroDivisionError") as caught:
        fit(cart(prune=prune_where(divides)), table("iris"))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)
