"""Only a `FormatError` comes out of a bad file, and whatever loads is a sound model."""

import base64
import json
import math
from pathlib import Path

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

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
    predict,
    save,
)
from treefold.export import files
from treefold.export.saved import node_list, soundness
from treefold.model.tree import flat_form, is_packed
from treefold.prediction.routing import trees_of

REAL_FILES = sorted((Path(__file__).parent / "saved").glob("*.model.json"))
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
        (b'{"format": "treefold", "version": 2, "new": 1}', "version 2, and this release reads"),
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


def put(document, place, value):
    *steps, last = place
    for step in steps:
        document = document[step]
    document[last] = value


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


def array_of(column):
    return np.frombuffer(base64.b64decode(column["data"]), column["type"])


def column_of(values):
    is_whole = all(type(value) is int for value in values)
    array = np.array(values, np.int32 if is_whole else np.float64)
    return {"type": array.dtype.name, "data": base64.b64encode(array.tobytes()).decode()}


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


def assert_refused_or_sound(path):
    """The vectorised checks must let through only what the node-by-node ones would."""
    try:
        model = load(path)
    except FormatError:
        return
    for tree in filter(is_packed, trees_of(model)):
        assert flat_form(attrs.evolve(tree)).same_as(flat_form(tree))
    with np.errstate(all="ignore"):
        assert len(predict(model, [dict.fromkeys(model.schema.names)])) == 1


def places(value, place=()):
    items = value.items() if isinstance(value, dict) else enumerate(value)
    for key, item in items:
        yield (*place, key), item
        if isinstance(item, dict | list):
            yield from places(item, (*place, key))


ODD_NUMBERS = [-2, -1, 0, 1, 2, 3, 100, 2**31 - 1, -(2**31), 0.5, 1e308, -1e308, 5e-324]
ODD_VALUES = [*ODD_NUMBERS, 10**400, None, True, "", "blend", [], [[]], {}, {"float": "nan"}]


@pytest.mark.parametrize("real", REAL_FILES, ids=lambda real: real.name)
def test_files_with_changed_values(real, path):
    known = list(places(json.loads(real.read_bytes())))
    by_role = {}
    for place, _ in known:
        by_role.setdefault(tuple(step for step in place if type(step) is str), []).append(place)
    somewhere = st.sampled_from(list(by_role.values())).flatmap(st.sampled_from)
    anything = st.sampled_from(ODD_VALUES) | st.sampled_from(known).map(lambda pair: pair[1])

    @settings(max_examples=100)
    @given(somewhere, anything)
    def survives(place, value):
        document = json.loads(real.read_bytes())
        put(document, place, value)
        path.write_text(json.dumps(document))
        assert_refused_or_sound(path)

    survives()


@pytest.mark.parametrize("real", [r for r in REAL_FILES if "tree" not in r.name], ids=str)
def test_files_with_changed_columns(real, path):
    @settings(max_examples=100)
    @given(st.data())
    def survives(data):
        document = json.loads(real.read_bytes())
        columns = document["trees"][0]["columns"]
        name = data.draw(st.sampled_from([name for name in columns if columns[name]["data"]]))
        values = array_of(columns[name]).tolist()
        i, j = data.draw(st.tuples(*[st.integers(0, len(values) - 1)] * 2))
        if data.draw(st.booleans()):
            values[i], values[j] = values[j], values[i]
        else:
            values[i] = data.draw(st.sampled_from([*ODD_NUMBERS, NAN, INF]))
        columns[name] = column_of(values)
        path.write_text(json.dumps(document))
        assert_refused_or_sound(path)

    survives()


def test_files_with_changed_bytes(path):
    @settings(max_examples=100)
    @given(st.sampled_from(REAL_FILES), st.floats(0, 1), st.integers(0, 3), st.binary(max_size=3))
    def survives(real, where, cut, pasted):
        contents = real.read_bytes()
        start = int(where * len(contents))
        path.write_bytes(contents[:start] + pasted + contents[start + cut :])
        assert_refused_or_sound(path)

    survives()
