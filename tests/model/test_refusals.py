"""An inconsistent model cannot be made, so no kernel ever sees one."""

import math

import attrs
import pytest

from treefold import (
    Bag,
    Boosted,
    Branch,
    Categorical,
    DataError,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    Summary,
    ThresholdSplit,
    Tree,
)
from treefold._checks import limits

CLASSES = Schema([Numeric("x"), Categorical("c", "pq")], "y", "ab")
NUMBERS = Schema(CLASSES.features, "y")
A, ONE = Leaf("a"), Leaf(1.0)
TREE, REGRESSION = Tree(A, CLASSES), Tree(ONE, NUMBERS)


def leaf(**fields):
    return Leaf("a", summary=Summary("a", **fields))


def blend(child):
    return ThresholdSplit("x", 0, child, child, missing="blend", summary=A.summary)


@pytest.mark.parametrize(
    ("root", "words"),
    [
        (lambda: "a", "str is not a node"),
        (lambda: Leaf("z"), "no class 'z'"),
        (lambda: Leaf(["a"]), "wrong type"),
        (lambda: Leaf("a", summary=None), "summary=None"),
        (lambda: ThresholdSplit("x", 0, "a", A), "Wrap it in Leaf"),
        (lambda: ThresholdSplit("x", 0, "a", A, summary=A.summary), "str is not a node"),
        (lambda: ThresholdSplit("z", 0, A, A), "no feature 'z'"),
        (lambda: ThresholdSplit(0, 0, A, A), "column's name"),
        (lambda: ThresholdSplit("c", 0, A, A), "'c' has categories"),
        (lambda: ThresholdSplit("x", math.nan, A, A), "NaN"),
        (lambda: ThresholdSplit("x", "2024-01-01", A, A), "POSIX seconds"),
        (lambda: ThresholdSplit("x", 0, A, A, missing=2), "missing=2"),
        (lambda: ThresholdSplit("x", 0, A, A, missing=-1), "missing=-1"),
        (lambda: ThresholdSplit("x", 0, A, A, missing=True), "missing=True"),
        (lambda: ThresholdSplit("x", 0, A, A, missing="below"), "missing='below'"),
        (lambda: ThresholdSplit("x", 0, A, A, gain=None), "gain=None"),
        (lambda: ThresholdSplit("x", 0, A, A, summary=Summary("z")), "no class 'z'"),
        (lambda: Split("x", [Branch({"p"}, A)]), "'x' has no categories"),
        (lambda: Split("c", [Branch({"z"}, A)]), "no category 'z'"),
        (lambda: Split("c", [Branch({"p"}, A), Branch({"p", "q"}, A)]), "Two branches.*'p'"),
        (lambda: Split("c", [Branch("pq", A)]), "set of values"),
        (lambda: Split("c", {"p": A}), "tuple of Branch"),
        (lambda: Split("c", (), summary=A.summary), "tuple of Branch"),
        (lambda: blend(leaf(weight=0.0)), "weigh 0 in all"),
        (lambda: blend(leaf(weight=1e308)), "weigh inf in all"),
        (lambda: leaf(weight=-1.0), "negative or not finite"),
        (lambda: leaf(weight=math.nan), "negative or not finite"),
        (lambda: leaf(weight="1"), "wrong type"),
        (lambda: leaf(rows=1.5), "wrong type"),
        (lambda: leaf(classes="ab", class_weights=(1.0,)), "one weight for each class"),
        (lambda: leaf(classes="az", class_weights=(1.0, 1.0)), "no class 'z'"),
        (lambda: leaf(classes="ab", class_weights=(2.0, -1.0)), "negative or not finite"),
        (lambda: leaf(classes="ab", class_weights=(1e308, 1e308)), "negative or not finite"),
    ],
)
def test_a_faulty_node_is_refused(root, words):
    with pytest.raises(DataError, match=words):
        Tree(root(), CLASSES)


@pytest.mark.parametrize("value", ["a", None, True, math.nan, math.inf])
def test_a_regression_leaf_must_be_a_finite_number(value):
    with pytest.raises(DataError, match="'y' is a number"):
        Tree(ThresholdSplit("x", 0, ONE, Leaf(value)), NUMBERS)


def test_a_tree_past_the_depth_limit_is_refused(monkeypatch):
    monkeypatch.setattr(limits, "MAX_DEPTH", 1)
    stump = Tree(ThresholdSplit("x", 0, A, A), CLASSES)
    with pytest.raises(DataError, match="more than 1 levels deep"):
        attrs.evolve(stump, root=ThresholdSplit("x", 0, stump.root, A))


@pytest.mark.parametrize(
    ("model", "words"),
    [
        (lambda: Tree(A, ["x"]), "needs a Schema"),
        (lambda: Forest([]), "one or more"),
        (lambda: Forest(TREE), "tuple of Tree"),
        (lambda: Forest([A]), "tuple of Tree"),
        (lambda: Forest([TREE, REGRESSION]), "different columns, categories, classes"),
        (lambda: Forest([TREE, Tree(A, attrs.evolve(CLASSES, classes="ba"))]), "different"),
        (lambda: Forest([TREE], voting="soft"), "not 'soft'"),
        (lambda: Forest([TREE], bags=[Bag(0, 1, 0)] * 2), "2 bags"),
        (lambda: Forest([TREE], bags=[0]), "tuple of Bag"),
        (lambda: Boosted([ONE], NUMBERS), "tuple of Tree"),
        (lambda: Boosted([], None), "needs a Schema"),
        (lambda: Boosted([TREE], CLASSES, link="logit"), "regression tree"),
        (lambda: Boosted([REGRESSION], Schema(NUMBERS.features[::-1])), "own features"),
        (lambda: Boosted([], CLASSES), "'identity' with 1 intercepts"),
        (lambda: Boosted([], NUMBERS, link="logit"), "does not suit"),
        (lambda: Boosted([], CLASSES, link="softmax"), "does not suit"),
        (lambda: Boosted([REGRESSION], CLASSES, link="softmax", intercept=(0, 0)), "whole rounds"),
        (lambda: Boosted([], NUMBERS, intercept=1.0), "tuple of numbers"),
        (lambda: Boosted([], NUMBERS, intercept=[math.nan]), "finite"),
        (lambda: Boosted([], NUMBERS, history=[1.0]), "must be a History"),
    ],
)
def test_a_faulty_model_is_refused(model, words):
    with pytest.raises(DataError, match=words):
        model()
