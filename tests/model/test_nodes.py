"""Nodes as values, and trees written by hand."""

import math
import pickle

import attrs
import pytest
from hypothesis import given

import treefold
from treefold import (
    Branch,
    Categorical,
    Leaf,
    Numeric,
    Schema,
    Split,
    Summary,
    ThresholdSplit,
    Tree,
    as_leaf,
    children,
    depth,
    fold,
    leaves,
    predict,
    predict_proba,
    subtree,
    walk,
    with_children,
)
from treefold.testing.generated_trees import trees

FEATURES = Numeric("x"), Categorical("c", "pqr")
COLOURS = Split("c", (Branch({"p"}, Leaf("b")), Branch({"q", "r"}, Leaf("a"))))
ROOT = ThresholdSplit("x", 1, Leaf("b"), COLOURS)


def test_patterns_take_the_positional_fields():
    def words(node):
        match node:
            case Leaf(value):
                return value
            case ThresholdSplit(feature, threshold, below, above):
                return feature, threshold, words(below), words(above)
            case Split(feature, branches):
                return feature, {branch.values: words(branch.node) for branch in branches}

    assert words(ROOT) == ("x", 1.0, "b", ("c", {frozenset("p"): "b", frozenset("qr"): "a"}))


@pytest.mark.parametrize(
    ("value", "field"),
    [(Leaf("a"), "value"), (ROOT, "below"), (COLOURS, "branches"), (ROOT.summary, "rows")],
)
def test_nodes_are_frozen(value, field):
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        setattr(value, field, None)


@pytest.mark.parametrize(
    "change",
    [
        {"feature": "z"},
        {"threshold": math.nextafter(1, 2)},
        {"below": COLOURS, "above": Leaf("b")},
        {"above": attrs.evolve(COLOURS, branches=COLOURS.branches[::-1])},
        {"missing": "blend"},
        {"gain": 0.5},
        {"summary": Summary("b")},
    ],
)
def test_every_field_counts_for_equality(change):
    assert attrs.evolve(ROOT) == ROOT != attrs.evolve(ROOT, **change)


@pytest.mark.parametrize(
    "node",
    [
        ROOT,
        attrs.evolve(ROOT, missing="blend"),
        Split("c", [Branch({"it's"}, Leaf(1.5))]),
        Split("c", [Branch({1}, Leaf(True)), Branch(set(), Leaf(False))], missing=1),
    ],
)
def test_a_hand_written_node_prints_as_its_source(node):
    names = {kind.__name__: kind for kind in (Leaf, ThresholdSplit, Split, Branch)}
    assert eval(repr(node), names) == node


def test_a_hand_written_leaf_weighs_1_and_a_missing_value_takes_the_first_branch():
    tree = Tree(ROOT, Schema(FEATURES, "y", "ab"))
    assert predict(tree, [[None, "q"], [2, None], [2, "r"]]).tolist() == ["b", "b", "a"]
    assert predict_proba(tree, [[2, "r"]]).tolist() == [[1, 0]]
    assert (ROOT.summary.weight, ROOT.summary.shares) == (3, {"a": 1 / 3, "b": 2 / 3})
    assert tree.root is ROOT


def test_any_subtree_stands_alone():
    alone = Tree(subtree(ROOT, (1,)), Schema(FEATURES[1:], "y", "ab"))
    assert predict(alone, {"c": ["p", "q"]}).tolist() == ["b", "a"]


def test_collections_are_frozen_on_the_way_in():
    listed = Split("c", (Branch(list(b.values), b.node) for b in COLOURS.branches))
    assert {listed} == {COLOURS}
    assert {Summary("a", classes=["a"], class_weights=[1.0])} == {
        Summary("a", classes=("a",), class_weights=(1.0,))
    }


def test_the_schema_decides_whether_leaves_pool_as_numbers_or_classes():
    def collapsed(values, classes):
        first, *rest = map(Leaf, values)
        root = ThresholdSplit("x", 0, first, ThresholdSplit("x", 1, *rest))
        return as_leaf(Tree(root, Schema(FEATURES, "y", classes)).root).value

    assert collapsed([1, 1, 7], ()) == collapsed([1.0, 1, 7], ()) == pytest.approx(3)
    assert collapsed([7.0, 1.0, 7.0], (1.0, 7.0)) == collapsed([7, 1, 7], (1, 7)) == 7


def test_a_leaf_given_another_value_counts_for_that_value():
    changed = attrs.evolve(Leaf("a"), value="b")
    assert as_leaf(ThresholdSplit("x", 0, changed, changed)).value == "b"
    assert predict_proba(Tree(changed, Schema([], "y", "ab")), {"x": [0]}).tolist() == [[0, 1]]


@given(trees())
def test_traversals_equal_plain_recursion(tree):
    def visits(node, address=()):
        below = (visits(child, (*address, i)) for i, child in enumerate(children(node)))
        return [(address, node), *(visit for part in below for visit in part)]

    expected = visits(tree.root)
    assert list(walk(tree)) == expected
    assert all(subtree(tree, address) is node for address, node in expected)
    assert leaves(tree) == tuple(node for _, node in expected if isinstance(node, Leaf))
    assert depth(tree) == depth(tree.root) == max(len(address) for address, _ in expected)
    assert fold(tree, with_children) is tree.root
    assert pickle.loads(pickle.dumps(tree.root)) == tree.root


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: subtree(ROOT, (1, 2)), r"no node at \(1, 2\)"),
        (lambda: subtree(ROOT, (-1,)), "no node at"),
        (lambda: subtree(ROOT, 1), "tuple of branches"),
        (lambda: with_children(ROOT, [ROOT]), "2 branches, not 1"),
        (lambda: children("a"), "str is not a node"),
        (lambda: as_leaf(None), "not a node"),
        (lambda: leaves(treefold.cart()), "Fit a learner"),
    ],
)
def test_a_wrong_argument_is_named(call, words):
    with pytest.raises(treefold.DataError, match=words):
        call()
