"""`max_leaves` gives the tree that splitting the best leaf again and again gives."""

import attrs
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.tree import DecisionTreeRegressor

from tests.growth.tables import random_table, splits, tables
from treefold import Leaf, cart, children, depth, fit, gradient_boosting, id3, leaves, predict
from treefold import random_forest as forest
from treefold.stopping import stopping_rule


def obviously(full, most, worth=lambda node: node.gain * node.summary.weight):
    """The splits of a full tree that are made, one at a time. Ties go to the nearest the root."""
    waiting, made = {(): full.root}, set()
    while splittable := [at for at, node in waiting.items() if not isinstance(node, Leaf)]:
        at = min(splittable, key=lambda at: (-worth(waiting[at]), len(at), at))
        if len(waiting) + len(children(waiting[at])) - 1 > most:
            break
        made.add(at)
        waiting |= {(*at, n): child for n, child in enumerate(children(waiting.pop(at)))}
    return [split for split in splits(full) if split[0] in made]


@given(tables(weights=("real",), most_rows=80), st.integers(1, 12), st.booleans())
def test_it_is_the_top_of_the_full_tree(data, most, multiway):
    learner = cart(categories="multiway" if multiway else "subsets")
    tree = fit(attrs.evolve(learner, max_leaves=most), data)
    assert splits(tree) == obviously(fit(learner, data), most)
    assert len(leaves(tree)) <= most


def test_it_is_scikit_learns_tree():
    data = random_table(1, 2000, [50, 40, 30], 0, weights="real")
    theirs = DecisionTreeRegressor(max_leaf_nodes=31).fit(data.x.T, data.y, data.weights)
    assert predict(fit(cart(max_leaves=31), data), data) == pytest.approx(theirs.predict(data.x.T))


def test_the_whole_tree_is_not_grown():
    data, searched = random_table(1, 5000, ["real", "real"], 0), []
    tree = fit(cart(max_leaves=8, stop=stopping_rule(lambda n: bool(searched.append(n)))), data)
    assert len(leaves(tree)) == 8 and len(searched) < 50


def test_ensembles_count_each_trees_leaves():
    data = random_table(2, 1500, ["real", "real", "abcde"], 2)
    assert {len(leaves(t)) for t in fit(forest(cart(max_leaves=7), trees=8), data).trees} == {7}
    assert len(leaves(fit(id3(max_leaves=6), data))) <= 6
    (full,) = fit(gradient_boosting(rounds=1, depth=None), data).trees
    (tree,) = fit(gradient_boosting(rounds=1, depth=None, max_leaves=40), data).trees
    assert splits(tree) == obviously(full, 40, lambda node: node.gain) and depth(tree) > 6


@pytest.mark.parametrize("seed", range(6))
def test_class_weights_rank_splits_as_row_weights_do(seed):
    data = random_table(seed, 150, ["real", "real"], 2, weights="real")
    heavier = attrs.evolve(data, weights=data.weights * (1 + 9 * data.y))
    costly = fit(cart(max_leaves=6, class_weights={"p": 1, "q": 10}), data)
    assert [s[::3] for s in splits(costly)] == [
        s[::3] for s in splits(fit(cart(max_leaves=6), heavier))
    ]


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("most", [4, 6, 9])
def test_a_split_too_wide_to_fit_ends_the_growth(seed, most):
    data = random_table(seed, 120, ["real", "abcdef", "real"], 0, weights="real")
    tree, full = (fit(cart(categories="multiway", max_leaves=own), data) for own in (most, None))
    assert splits(tree) == obviously(full, most)
