"""Limits hold at once and on every side, and a fit that outgrows its data says so first."""

import json
import tracemalloc
import warnings

import numpy as np
import pytest

import treefold as tf
from treefold._checks import limits
from treefold._native import kernel
from treefold.data import features
from treefold.export.saved import node_list
from treefold.growth import room
from treefold.prediction import kernels
from treefold.stopping import MaxDepth
from treefold.targets import Survival

STAIRS = tf.dataset({"x": np.arange(9) + 0.5, "y": list("ababababa")})
NUMBERS = tf.dataset({"x": np.arange(9) + 0.5, "y": np.arange(9) % 2 + 0.5})


def pairs(classes):
    x = np.random.default_rng(0).normal(size=(2 * classes, 1))
    return tf.dataset(x, np.arange(2 * classes) // 2, task="classification")


def many_valued(values, rows):
    codes = np.random.default_rng(0).integers(0, [values, values, 2], (rows, 3))
    with warnings.catch_warnings(action="ignore"):
        return tf.dataset(dict(zip("aby", codes.T, strict=True)), categorical=["a", "b"])


@pytest.mark.parametrize(
    ("learner", "data"),
    [
        (tf.cart(), STAIRS),
        (tf.bagging(tf.cart(), trees=2, bootstrap=False), STAIRS),
        (tf.gradient_boosting(rounds=1, depth=None, l2=0), NUMBERS),
    ],
)
def test_a_tree_too_deep_to_load_is_refused_at_the_fit(learner, data, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DEPTH", 8)
    tf.fit(learner, data)
    monkeypatch.setattr(limits, "MAX_DEPTH", 7)
    with pytest.raises(tf.DataError, match="more than 7 levels deep"):
        tf.fit(learner, data)


def test_too_many_classes_are_refused_before_their_spellings_are_compared(monkeypatch):
    monkeypatch.setattr(features, "_likeness", None)
    with pytest.raises(tf.DataError, match="10,001 classes"):
        tf.dataset(np.zeros((10_001, 1)), [f"c{n}" for n in range(10_001)])


def test_too_many_categories_are_refused_before_their_spellings_are_compared(monkeypatch):
    monkeypatch.setattr("treefold.data.schema.MAX_CATEGORIES", 2)
    monkeypatch.setattr(features, "_warn_of_twins", None)
    for declared in (None, ["x"]):
        with pytest.raises(tf.DataError, match="3 categories"):
            tf.dataset({"x": list("abc"), "y": [0, 1, 0]}, categorical=declared)


def test_what_could_not_be_loaded_is_not_saved(tmp_path, monkeypatch):
    long = tf.Tree(tf.Leaf(0), tf.Schema([], "y", [0, 10**5000]))
    with pytest.raises(tf.FormatError, match="integer too long"):
        tf.save(long, tmp_path / "model.json")
    monkeypatch.setattr(node_list, "MAX_MODEL_BYTES", 100)
    with pytest.raises(tf.FormatError, match="too many nodes"):
        tf.save(tf.fit(tf.cart(), STAIRS), tmp_path / "model.json")


def each_number_replaced(value):
    """Copies of a document, each with "?" for one of its numbers."""
    if isinstance(value, dict):
        for key in value.keys() - {"outcomes"}:  # an integer of any size may be a category
            yield from (value | {key: new} for new in each_number_replaced(value[key]))
    elif isinstance(value, list) and value:
        yield from ([new, *value[1:]] for new in each_number_replaced(value[0]))
    elif type(value) in (int, float):
        yield "?"


@pytest.mark.parametrize("huge", [str(10**400), "1e400", "-1e400"], ids=["int", "float", "below"])
def test_a_huge_number_anywhere_in_a_file_is_a_format_error(huge, tmp_path):
    path, costs = tmp_path / "model.json", {"a": 1, "b": 2}
    lives = tf.dataset({"x": [0, 1], "t": [1.0, 2.0], "e": [0, 1]}, Survival("t", "e"))
    for learner, data in [
        (tf.cart(class_weights=costs), STAIRS),
        (tf.cart(), NUMBERS),
        (tf.cart(), lives),
        (tf.random_forest(trees=2, group=2, bootstrap=False, sample=0.5), NUMBERS),
        (tf.gradient_boosting(rounds=1, history=True), NUMBERS),
    ]:
        tf.save(tf.fit(learner, data), path)
        for document in each_number_replaced(json.loads(path.read_text())):
            path.write_text(json.dumps(document).replace('"?"', huge))
            with pytest.raises(tf.FormatError):
                tf.load(path)


def test_a_bag_has_no_more_draws_than_a_table_has_rows():
    with pytest.raises(tf.StrategyError, match="draws must be a whole number from 1 to"):
        tf.Bag(0, 2**40, 0)


@pytest.mark.parametrize(
    ("learner", "data", "words"),
    [
        (tf.cart(), lambda: pairs(10_000), "10,000 classes.*GB.*max_leaves"),
        (tf.cart(max_leaves=2, class_weights="balanced"), lambda: pairs(3000), "every pair"),
        (tf.random_forest(), lambda: pairs(1000), "1,000 classes.*GB.*max_leaves"),
        (tf.gradient_boosting(), lambda: pairs(1000), "1,000 classes.*forest"),
        (tf.cart(categories="one_hot"), lambda: many_valued(5000, 9000), "'a'.*one-hot.*auto"),
        (tf.id3(), lambda: many_valued(500, 900), "branches are empty.*empty_branches=False"),
    ],
)
def test_a_fit_that_outgrows_its_data_warns_first(learner, data, words):
    data = data()
    with warnings.catch_warnings(action="error"), pytest.raises(tf.DataWarning, match=words):
        tf.fit(learner, data)


@pytest.mark.filterwarnings("error")
def test_the_ways_out_work(monkeypatch):
    monkeypatch.setattr(room, "_MANY_BYTES", 20_000)
    for settings in ({"max_leaves": 4}, {"min_leaf": 10}, {"stop": MaxDepth(2)}):
        assert len(tf.leaves(tf.fit(tf.cart(**settings), pairs(20)))) <= 4
    assert len(tf.leaves(tf.fit(tf.id3(empty_branches=False), many_valued(500, 900)))) <= 900


def test_more_branches_than_could_be_held_are_refused(monkeypatch):
    monkeypatch.setattr(room, "MAX_MODEL_BYTES", 10**6)
    with pytest.raises(tf.DataError, match="too many to hold"):
        tf.fit(tf.id3(), many_valued(500, 900))


def test_predicting_classes_holds_no_table_of_rows_by_classes():
    schema = tf.Schema([tf.Numeric("x")], "y", range(2000))
    tree = tf.Tree(tf.ThresholdSplit("x", 0, tf.Leaf(0), tf.Leaf(1)), schema)
    forest, x = tf.Forest([tree]), np.ones((10_000, 1))
    tf.predict(forest, x)  # any compiling
    tracemalloc.start()
    try:
        assert tf.predict(forest, x, threads=1).all()
        assert tracemalloc.get_traced_memory()[1] < 8 * 2000 * len(x) / 2
    finally:
        tracemalloc.stop()


def test_few_rows_down_a_deep_tree_run_compiled(monkeypatch):
    root = tf.Leaf(0.0)
    for step in range(1000):
        root = tf.ThresholdSplit("x", step, root, tf.Leaf(1.0))
    fresh = kernel.Kernel(kernels.step_down.source)
    monkeypatch.setattr(kernels, "step_down", fresh)
    monkeypatch.setattr(fresh, "interpreted", None)
    monkeypatch.setattr(kernel.Kernel, "all_spent", 0.0)
    assert not tf.predict(tf.Tree(root, tf.Schema([tf.Numeric("x")])), np.zeros((1000, 1))).any()
