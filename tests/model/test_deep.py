"""Nothing that takes a tree recurses over it."""

import copy
import pickle
import sys
from types import SimpleNamespace

import attrs
import pytest

import treefold
from treefold import (
    Boosted,
    Branch,
    Categorical,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Tree,
    dataset,
    depth,
    fold,
    leaves,
    predict,
    subtree,
    walk,
    with_children,
)
from treefold.model.tree import flat_form, packed_tree

LEVELS = 5000
SCHEMA = Schema([Numeric("x"), Categorical("c", "pq")], "y")
ROW = {"x": 1e9, "c": "q"}


def chain(last=-1.0):
    node = Leaf(last)
    for level in reversed(range(LEVELS)):
        if level % 10:
            node = ThresholdSplit("x", level, Leaf(float(level)), node, gain=1.0)
        else:
            node = Split("c", (Branch({"p"}, Leaf(float(level))), Branch({"q"}, node)))
    return node


@pytest.fixture(scope="module")
def tree():
    assert sys.getrecursionlimit() < LEVELS
    return Tree(chain(), SCHEMA)


def test_equality_and_hash_reach_the_last_leaf(tree):
    twin = chain()
    other = fold(twin, changed)
    assert tree.root == twin != other
    assert hash(tree.root) == hash(twin) != hash(other)
    assert tree == Tree(twin, SCHEMA) != Tree(other, SCHEMA)
    assert hash(tree) == hash(Tree(twin, SCHEMA))


def changed(node, below):
    return attrs.evolve(node, value=7.0) if node == Leaf(-1.0) else with_children(node, below)


def test_repr_shows_every_node(tree):
    assert repr(tree).count("Leaf(") == repr(tree.root).count("Split(") + 1 == LEVELS + 1


@pytest.mark.parametrize(
    "wrap",
    [
        lambda tree: tree.root,
        lambda tree: tree.root.branches[1],
        lambda tree: tree,
        lambda tree: packed_tree(flat_form(tree), SCHEMA),
        lambda tree: Forest([tree]),
        lambda tree: Boosted([tree], SCHEMA),
    ],
    ids=["node", "branch", "tree", "packed", "forest", "boosted"],
)
def test_copies_are_equal(tree, wrap):
    value = wrap(tree)
    for twin in (copy.copy(value), copy.deepcopy(value), pickle.loads(pickle.dumps(value))):
        assert twin == value
        assert hash(twin) == hash(value)


def test_a_notebook_keeps_only_the_top_as_text(tree):
    printed = []
    tree._repr_pretty_(SimpleNamespace(text=printed.append), False)
    assert "x ≤ 2" in printed[0]
    assert len(printed[0]) < 1000


def test_traversals(tree):
    assert fold(tree, lambda _, sizes: 1 + sum(sizes)) == 2 * LEVELS + 1
    assert depth(tree) == depth(tree.root) == max(len(address) for address, _ in walk(tree))
    assert [leaf.value for leaf in leaves(tree)] == [*range(LEVELS), -1]
    assert subtree(tree, (1,) * LEVELS) == Leaf(-1.0)
    assert packed_tree(flat_form(tree), SCHEMA).root == tree.root


def test_predictions_and_their_reasons(tree):
    assert predict(tree, [ROW]).tolist() == [treefold.predict_one(tree, ROW)] == [-1]
    assert treefold.explain(tree, ROW).routes[0].address == (1,) * LEVELS
    assert treefold.gain_importance(tree).values == (1, 0)


def test_a_file_gives_it_back(tree, tmp_path):
    treefold.save(tree, tmp_path / "deep.json")
    assert treefold.load(tmp_path / "deep.json") == tree


@pytest.mark.parametrize("view", ["to_text", "to_rules", "to_dot", "to_python", "to_html"])
def test_a_view_reaches_the_bottom(tree, view):
    assert str(LEVELS - 1) in str(getattr(treefold, view)(tree))


def test_a_tree_grown_1199_levels_deep():
    data = dataset({"x": range(1200), "y": [x % 2 for x in range(1200)]})
    grown = treefold.fit(treefold.cart(), data)
    assert depth(grown) == 1199
    assert predict(grown, data).tolist() == data.target.tolist()
    assert len({grown, pickle.loads(pickle.dumps(grown)), Tree(grown.root, grown.schema)}) == 1
