import math

import attrs
import pytest
from hypothesis import given

from tests.export.models import AB, awkward_tree, hard_floats, staircase
from tests.support import reference, table
from treefold import (
    Branch,
    Categorical,
    DataError,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Time,
    Tree,
    fit,
    from_dict,
    id3,
    leaves,
    predict_one,
    to_dict,
)
from treefold.testing import trees


@pytest.mark.parametrize("name", ["fish", "watermelon_2"])
def test_id3_gives_the_textbook_dict(name):
    assert to_dict(fit(id3(), table(name))) == reference("textbook")[name]["tree"]


def test_a_typed_in_tree_predicts():
    tree = from_dict({"surfaces": {1: {"flippers": {True: "yes", False: "no"}}, 0: "no"}})
    features = [Categorical("surfaces", [0, 1]), Categorical("flippers", [False, True])]
    assert tree.schema == Schema(features, classes=["no", "yes"])
    assert [predict_one(tree, row) for row in ([1, True], [1, False])] == ["yes", "no"]


@given(trees())
def test_from_dict_undoes_to_dict(tree):
    nested = to_dict(tree)
    again = from_dict(nested, tree.schema)
    assert again.schema == tree.schema
    assert to_dict(again) == nested
    assert [leaf.value for leaf in leaves(again)] == [leaf.value for leaf in leaves(tree)]


def test_the_keys_of_subsets_thresholds_and_presence():
    colour = Split("c", [Branch({"b", "a"}, Leaf(1.0)), Branch(set(), Leaf(2.0))], missing=1)
    present = ThresholdSplit("x", math.inf, colour, Leaf(3.0), missing=1)
    root = ThresholdSplit("t", 86_400.25, present, ThresholdSplit("x", 0.15, Leaf(4.0), Leaf(5.0)))
    nested = {
        "t": {
            "<= 1970-01-02 00:00:00.25": {
                "x": {"is not missing": {"c": {("a", "b"): 1.0, (): 2.0}}, "is missing": 3.0}
            },
            "> 1970-01-02 00:00:00.25": {"x": {"<= 0.15": 4.0, "> 0.15": 5.0}},
        }
    }
    tree = Tree(root, Schema([Time("t"), Numeric("x"), Categorical("c", "ab")]))
    assert to_dict(tree) == nested
    assert from_dict(nested) == tree


@pytest.mark.parametrize(("column", "finest"), [(Numeric("x"), 0), (Time("x"), 1e-9)])
def test_no_threshold_is_rounded(column, finest):
    thresholds = [number for number in hard_floats(30) if abs(number) >= finest]
    tree = staircase([-math.inf, *thresholds, math.inf], schema=Schema([column]))
    assert from_dict(to_dict(tree)) == tree


@pytest.mark.parametrize("values", [("<= 30", "> 30"), ("is missing", "is not missing")])
def test_categories_that_look_like_a_threshold_stay_categories(values):
    root = Split("x", [Branch({values[0]}, Leaf("a")), Branch({values[1]}, Leaf("b"))])
    tree = Tree(root, Schema([Categorical("x", values)], classes="ab"))
    assert from_dict(to_dict(tree)) == tree
    assert from_dict({"x": dict(zip(values, "ab", strict=True))}, tree.schema) == tree


def test_awkward_text_is_intact():
    tree = awkward_tree()
    assert from_dict(to_dict(tree), tree.schema) == tree


def test_a_lone_leaf_is_its_value():
    assert to_dict(Tree(Leaf("a"), AB)) == "a"
    assert from_dict(2.5) == Tree(Leaf(2.5), Schema([]))


def test_depth_5000():
    tree = staircase(range(5000), schema=attrs.evolve(AB, target="target"))
    assert from_dict(to_dict(tree)) == tree


def test_one_dict_may_stand_in_two_places():
    twice = {"z": {0: "a", 1: "b"}}
    assert to_dict(from_dict({"x": {0: twice, 1: twice}})) == {"x": {0: twice, 1: twice}}


def endless():
    nested = {"x": {}}
    nested["x"]["a"] = nested
    return nested


@pytest.mark.parametrize(
    ("nested", "message"),
    [
        ({}, "is no split"),
        ({"x": {}}, "is no split"),
        ({"x": "a"}, "is no split"),
        ({"x": {1: "a"}, "z": {1: "b"}}, r"\['x', 'z'\]"),
        ({"x": {1: None}}, "is None"),
        ({"x": {1: ["a"]}}, r"is \['a'\]"),
        ({"x": {"<= 1": {"x": {"red": "a"}}, "> 1": "b"}}, "under 'x' mix"),
        ({"x": {("a", "b"): 1, "b": 2}}, "Two branches on 'x' list 'b'"),
        (endless(), "holds itself"),
    ],
)
def test_a_faulty_dict_is_refused(nested, message):
    with pytest.raises(DataError, match=message):
        from_dict(nested)


def test_a_dict_must_fit_the_schema_given():
    with pytest.raises(DataError, match="no class 'c'"):
        from_dict({"x": {"<= 1": "a", "> 1": "c"}}, AB)


def test_an_ensemble_is_refused():
    with pytest.raises(DataError, match="to_dict needs a Tree, not a Forest"):
        to_dict(Forest([Tree(Leaf("a"), AB)]))
