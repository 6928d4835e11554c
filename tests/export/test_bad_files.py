"""Each kind of faulty file gets a `FormatError` that says what is wrong."""

import json
import math

import pytest

from tests.export.damage import column_of, put
from tests.export.models import counted, packed, staircase
from treefold import (
    Branch,
    Categorical,
    Forest,
    FormatError,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Tree,
    load,
    save,
)
from treefold.export import files
from treefold.export.saved import node_list, soundness

COLOURS = Split("c", [Branch({"a", "c"}, counted(2, 1)), Branch({"b"}, counted(0, 3))])
TREE = Tree(
    ThresholdSplit("x", 0.5, COLOURS, counted(4, 0), missing="blend"),
    Schema([Numeric("x"), Categorical("c", "abc")], "y", "ab"),
)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def document_of(model, path):
    save(model, path)
    return json.loads(path.read_bytes())


def assert_refused(path, message):
    with pytest.raises(FormatError, match=r"Cannot load '.*model\.json'") as caught:
        load(path)
    assert message in str(caught.value)


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (b"", "is not JSON"),
        (b"\x80\x04\x95 a pickle", "is not JSON"),
        (b"[" * 200_000, "nested far deeper"),
        (b'{"format": "treefold", "version": NaN}', "NaN is not a JSON value"),
        (b'{"format": "treefold", "version": ' + b"9" * 5000 + b"}", "is not JSON"),
        (b'{"format": "treefold", "format": "treefold"}', "same key twice"),
        (b'{"outlook": {"sunny": "no"}}', "not a treefold model"),
        (b"[]", "not a treefold model"),
        (b'{"format": "treefold", "version": 3, "new": 1}', "version 3, and this release reads"),
    ],
    ids=lambda value: str(value)[:24],
)
def test_other_files_are_refused(contents, message, path):
    path.write_bytes(contents)
    assert_refused(path, message)


def test_a_file_cut_anywhere_is_refused(path):
    save(TREE, path)
    whole = path.read_bytes().rstrip()
    for size in range(0, len(whole), 7):
        path.write_bytes(whole[:size])
        assert_refused(path, "cut short")


@pytest.mark.parametrize(
    ("place", "value", "message"),
    [
        (("nodes", 1, "children"), [0, 4], "$.nodes[1] has the child 0"),
        (("nodes", 1, "children"), [1, 4], "$.nodes[1] has the child 1"),
        (("nodes", 1, "children"), [3, 5], "$.nodes[1] has the child 5"),
        (("nodes", 1, "children"), [3, 3], "$.nodes[1] has the child 3"),
        (("nodes", 0, "children"), [1, 3], "$.nodes[0] has the child 3"),
        (("nodes", 1, "children"), [3, -1], "$.nodes[1].children[1] is -1"),
        (("nodes", 0, "children"), [1], "one child for each branch"),
        (("nodes", 1), {"value": "a", "summary": {"value": "a", "rows": 0, "weight": 1}}, "not 3"),
        (("nodes",), [], "must hold one tree"),
        (("nodes", 0, "missing"), 2, "missing=2"),
        (("nodes", 0, "missing"), True, "$.nodes[0].missing is True"),
        (("nodes", 0, "threshold"), "0.5", "$.nodes[0].threshold is '0.5', but must be a number"),
        (("nodes", 0, "threshold"), 10**400, "must be a number"),
        (("nodes", 0, "threshold"), {"float": "nan"}, "is NaN"),
        (("nodes", 0, "treshold"), 1, "unknown key 'treshold'"),
        (("nodes", 0, "feature"), "z", "no feature 'z'"),
        (("nodes", 1, "categories"), [["a"], ["z"]], "no category 'z'"),
        (("nodes", 2, "value"), "z", "no class 'z'"),
        (("nodes", 2, "summary"), {}, "$.nodes[2].summary lacks the key"),
        (("nodes", 2, "summary", "class_weights"), [0], "one weight for each class"),
        (("nodes", 2, "summary", "class_weights"), [1e308, 1e308], "too large to add"),
        (("nodes", 2, "summary", "weight"), -1, "negative"),
        (("classes",), ["a", "a"], "'a' twice"),
        (("costs",), {"matrix": [[0]], "actual": ["z"], "predicted": ["z"]}, "costs are for"),
        (("model",), "jungle", "$.model is 'jungle'"),
        (("version",), 0, "at least 1"),
    ],
)
def test_a_faulty_node_list_is_refused(place, value, message, path):
    document = document_of(TREE, path)
    put(document, place, value)
    path.write_text(json.dumps(document))
    assert_refused(path, message)


NAN, INF = math.nan, math.inf


@pytest.mark.parametrize(
    ("name", "values", "message"),
    [
        ("gain", [0, 0, 0, 0], "gain must have 5 items"),
        ("codes", [0, 1], "codes must have 3 items"),
        ("target", [1] * 5, "target must have 10 items"),
        ("feature", [0.0, 1.0, -1.0, -1.0, -1.0], "feature.type is 'float64'"),
        ("gain", {"type": "float64", "data": "AAAA"}, "not base64 of float64"),
        ("gain", {"type": "int8", "data": "AAAA!AAA="}, "not base64"),
        ("gain", {"type": "int8", "data": "年"}, "not base64"),
        ("branches", [2, 3, 0, 0, -1], "negative number of branches"),
        ("branches", [2, 2**31 - 1, 0, 0, 0], "exactly the 5 nodes"),
        ("branches", [2, 0, 0, 2, 0], "no parent before it"),
        ("branches", [2, 0, 2, 0, 0], "a leaf has branches"),
        ("branches", [3, 1, 0, 0, 0], "other than two branches"),
        ("feature", [2, 1, -1, -1, -1], "feature is out of range"),
        ("feature", [0, 1, -2, -1, -1], "feature is out of range"),
        ("feature", [1, 1, -1, -1, -1], "threshold does not suit"),
        ("threshold", [NAN] * 5, "threshold does not suit"),
        ("threshold", [0.5, NAN, 0.5, NAN, NAN], "threshold does not suit"),
        ("missing", [2, 0, 0, 0, 0], "`missing` is out of range"),
        ("missing", [-2, 0, 0, 0, 0], "`missing` is out of range"),
        ("missing", [0, 0, -1, 0, 0], "a leaf has a split's fields"),
        ("listed", [3, 0, 0, 0, 0], "`listed` is out of range"),
        ("listed", [0, 4, -1, 0, 0], "`listed` is out of range"),
        ("codes", [0, 1, 3], "category is out of range"),
        ("codes", [-1, 1, 2], "category is out of range"),
        ("codes", [0, 1, 1], "ascending order"),
        ("code_branch", [0, 2, 0], "branch is out of range"),
        ("value", [0, 0, 2, 0, 0], "class is out of range"),
        ("value", [0, 0, 0.5, 0, 0], "class is out of range"),
        ("rows", [0, 0, -1, 0, 0], "negative number of rows"),
        ("weight", [1, 1, INF, 1, 1], "weight is negative or not finite"),
        ("weight", [1, 0, 0, 1, 1], "weigh nothing"),
        ("target", [2, -1] * 5, "class weight is negative"),
        ("target", [0, 0] * 5, "give no shares"),
    ],
)
def test_faulty_columns_are_refused(name, values, message, path):
    document = document_of(packed(Forest([TREE])), path)
    document["trees"][0]["columns"][name] = column_of(values) if type(values) is list else values
    path.write_text(json.dumps(document))
    assert_refused(path, message)


@pytest.mark.parametrize(
    ("module", "limit", "model", "message"),
    [
        (files, "MAX_MODEL_BYTES", TREE, "the limit is 8"),
        (node_list, "MAX_MODEL_BYTES", TREE, "too many nodes for 2 classes"),
        (soundness, "MAX_DEPTH", packed(Forest([staircase(range(9))])), "more than 8 levels"),
    ],
)
def test_limits_are_kept(module, limit, model, message, path, monkeypatch):
    save(model, path)
    monkeypatch.setattr(module, limit, 8)
    assert_refused(path, message)
