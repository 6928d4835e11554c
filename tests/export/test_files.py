"""`load` undoes `save`, and a failed `save` does no harm."""

import json
import math
import os
import stat

import attrs
import numpy as np
import pytest
from hypothesis import given, settings

from tests.export import models
from tests.export.models import AB, NUMBER, packed, staircase
from treefold import (
    Bag,
    Boosted,
    Branch,
    Categorical,
    DataError,
    Forest,
    FormatError,
    History,
    Leaf,
    Numeric,
    Schema,
    Split,
    StrategyError,
    Summary,
    ThresholdSplit,
    Tree,
    cart,
    dataset,
    fit,
    load,
    predict,
    save,
)
from treefold.export import files
from treefold.export.saved import document
from treefold.model.tree import flat_form, is_packed

LEAF = Tree(Leaf("a"), AB)


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.json"


def reloaded(model, path):
    save(model, path)
    json.loads(path.read_text(encoding="utf-8"), parse_constant=pytest.fail)
    return load(path)


@pytest.mark.parametrize("kind", models.GENERATED)
def test_load_undoes_save(kind, path):
    @settings(max_examples=25)
    @given(models.GENERATED[kind])
    def undoes(model):
        assert reloaded(model, path) == model
        assert reloaded(packed(model), path) == packed(model)

    undoes()


@pytest.mark.parametrize(("learner", "name"), models.FITTED)
def test_fitted_models_come_back_equal_and_predict_alike(learner, name, path):
    model, data = models.fitted(learner, name), models.blanked(name)
    again = reloaded(model, path)
    assert again == model
    assert predict(again, data).tolist() == predict(model, data).tolist()


ODD_SUMMARY = Summary("b", rows=2**40, classes=("b",), class_weights=(1.0,), impurity=math.inf)
MIXED = ("1", 2, 2.5, False, math.inf, 10**30, "\udc80")


@pytest.mark.parametrize(
    "model",
    [
        LEAF,
        Tree(Leaf("a", summary=ODD_SUMMARY), AB),
        Tree(ThresholdSplit("x", 0, Leaf("b"), Leaf("a"), gain=math.inf), AB),
        Tree(ThresholdSplit("x", 0, *[Leaf(1)] * 2), NUMBER),
        Tree(Leaf(np.int64(1)), Schema([Numeric("x")], "y", np.arange(2))),
        Tree(Leaf("float"), Schema([Categorical("float", ["inf"])], "inf", ["float", "inf"])),
        staircase([-math.inf, *models.hard_floats(20), math.inf]),
        models.awkward_tree(),
        Forest([models.awkward_tree("blend")], bags=[Bag(2**100, 3, 2**64 - 1)]),
        Boosted([], NUMBER, history=History("mine", training=(1.0, math.inf))),
        Boosted([Tree(Leaf(1.0), attrs.evolve(NUMBER, target="score"))], AB, link="logit"),
    ],
    ids=lambda model: type(model).__name__,
)
def test_hand_written_models_come_back_equal(model, path):
    assert reloaded(model, path) == model


def test_labels_keep_their_types(path):
    root = Split("x", [Branch({value}, Leaf(value)) for value in MIXED[:2]])
    tree = reloaded(Tree(root, Schema([Categorical("x", MIXED)], "y", MIXED)), path)
    assert repr(tree.classes) == repr(tree.schema["x"].values) == repr(MIXED)


def test_a_tree_fitted_on_infinities_is_valid_json(path):
    tree = fit(cart(), dataset({"x": [-math.inf, 0, 1, math.inf], "y": list("abbc")}, "y"))
    assert predict(reloaded(tree, path), {"x": [-math.inf, 1, math.inf]}).tolist() == list("abc")


def test_depth_5000(path):
    tree = staircase(range(5000), schema=AB)
    forest = Forest([tree, packed(tree)])
    assert reloaded(tree, path) == tree
    assert reloaded(forest, path) == forest


def test_a_tree_is_readable_with_a_node_to_a_line(path):
    save(Tree(ThresholdSplit("年齢", 17, Leaf(1.0), Leaf(2.0)), Schema([Numeric("年齢")])), path)
    *_, root, below, _, _, _ = path.read_text(encoding="utf-8").splitlines()
    assert root.startswith('  {"feature": "年齢", "threshold": 17.0, "children": [1, 2],')
    assert below == '  {"value": 1.0, "summary": {"value": 1.0, "rows": 0, "weight": 1.0}},'


def test_a_large_tree_is_saved_as_columns_unless_they_would_lose_something(path, monkeypatch):
    monkeypatch.setattr(document, "READABLE_NODES", 10)
    grown = models.fitted("c45", "credit_g")
    for tree, form in [(grown, "columns"), (models.awkward_tree(), "nodes")]:
        assert reloaded(tree, path) == tree
        assert form in json.loads(path.read_bytes())


def test_equal_models_give_equal_files(path):
    grown = packed(models.fitted("cart", "credit_g"))
    save(Forest([grown]), path)
    first = path.read_bytes()
    save(Forest([Tree(grown.root, grown.schema)]), path)
    assert path.read_bytes() == first


def test_loaded_columns_are_the_arrays_that_kernels_are_compiled_for(path):
    tree = models.awkward_tree()
    [loaded] = reloaded(packed(Forest([tree])), path).trees
    assert is_packed(loaded)
    assert "root" not in vars(loaded)
    ours, theirs = ((*flat.rules, *flat.summaries) for flat in map(flat_form, (loaded, tree)))
    for array, model in zip(ours, theirs, strict=True):
        assert (array.dtype, array.shape) == (model.dtype, model.shape)
        assert array.flags.carray


@pytest.mark.parametrize("weight", [127, 128, 32_768, 2.0**31, 2.0**63, 0.5])
def test_no_column_is_stored_too_narrowly(weight, path):
    forest = packed(Forest([Tree(models.counted(weight, 0), AB)]))
    assert reloaded(forest, path) == forest


def test_labels_and_kind_are_checked(path):
    save(LEAF, path)
    assert load(path, str, kind=Tree) == LEAF
    with pytest.raises(FormatError, match="predicts str, not int"):
        load(path, labels=int)
    with pytest.raises(FormatError, match="holds a Tree, not a Forest"):
        load(path, kind=Forest)
    with pytest.raises(StrategyError, match="labels must be"):
        load(path, Tree)
    with pytest.raises(StrategyError, match="kind must be"):
        load(path, kind="tree")
    save(Tree(Leaf(1.0), NUMBER), path)
    assert load(path, float).classes == ()
    with pytest.raises(FormatError, match="predicts float, not str"):
        load(path, str)


def fill_the_disk(descriptor):
    raise OSError(28, "No space left on device")


def interrupt(descriptor):
    raise KeyboardInterrupt


@pytest.mark.parametrize(
    ("owner", "name", "value", "error"),
    [
        (os, "fsync", fill_the_disk, OSError),
        (os, "fsync", interrupt, KeyboardInterrupt),
        (files, "MAX_MODEL_BYTES", 500, FormatError),
    ],
)
def test_a_failed_save_leaves_the_old_file_and_no_other(owner, name, value, error, path):
    save(LEAF, path)
    with pytest.MonkeyPatch.context() as patch, pytest.raises(error):
        patch.setattr(owner, name, value)
        save(staircase(range(9)), path)
    assert load(path) == LEAF
    assert list(path.parent.iterdir()) == [path]


@pytest.mark.skipif(os.name != "posix", reason="POSIX permissions and links")
def test_saving_keeps_ordinary_permissions_and_follows_a_link(path):
    ordinary, link = path.with_name("ordinary"), path.with_name("link")
    ordinary.touch()
    save(staircase([1]), path)
    assert path.stat().st_mode == ordinary.stat().st_mode
    path.chmod(0o640)
    link.symlink_to(path)
    save(LEAF, link)
    assert (link.is_symlink(), stat.S_IMODE(path.stat().st_mode), load(path)) == (True, 0o640, LEAF)


def test_mistakes_name_what_was_given(path):
    with pytest.raises(FileNotFoundError, match=r"absent.model\.json"):
        save(LEAF, path.parent / "absent" / "model.json")
    with pytest.raises(FormatError, match="is a folder"):
        save(LEAF, path.parent)
    with pytest.raises(FormatError, match="is a folder"):
        load(path.parent)
    with pytest.raises(DataError, match="not a Leaf"):
        save(Leaf("a"), path)
    with pytest.raises(FormatError, match="holds b'a'"):
        save(Tree(Leaf(b"a"), Schema([], "y", [b"a"])), path)
    with pytest.raises(FileNotFoundError):
        load(path)
