"""Inputs that break tree libraries, through every kind of model."""

import copy
import json
import pickle
from datetime import datetime, timedelta

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest
from pytest import approx

from tests.growth.tables import random_table, splits
from treefold import (
    DataError,
    DataWarning,
    Leaf,
    Tree,
    c45,
    cart,
    dataset,
    depth,
    extra_trees,
    fit,
    gradient_boosting,
    id3,
    leaves,
    load,
    out_of_bag,
    predict,
    predict_one,
    predict_proba,
    random_forest,
    save,
    to_dot,
    to_python,
    to_svg,
    to_text,
    walk,
)

NAN, INF = float("nan"), float("inf")
COPIES = 12  # of each row, so that it is in every bootstrap sample and meets every size limit

LEARNERS = {
    "cart": cart(),
    "id3": id3(),
    "c45": c45(),
    "bins": cart(bins=255),
    "forest": random_forest(trees=3),
    "binned forest": random_forest(trees=3, bins=255),
    "extra trees": extra_trees(trees=3),
    "boosting": gradient_boosting(rounds=3, rate=1, l2=0, min_child_weight=0),
}


def kinds(*, but=()):
    names = [name for name in LEARNERS if name not in but]
    return pytest.mark.parametrize("learner", [LEARNERS[name] for name in names], ids=names)


every_kind = kinds()
regressors = kinds(but=["id3", "c45"])
midway = kinds(but=["c45", "extra trees"])
unsampled = kinds(but=["forest", "binned forest"])


def column(x, y):
    data = dataset({"x": x}, list(y))
    return data[np.tile(np.arange(len(data)), COPIES)]


def trees_of(model):
    return [model] if isinstance(model, Tree) else model.trees


def all_splits(model):
    return [splits(tree) for tree in trees_of(model)]


def thresholds(model):
    return {test for tree in all_splits(model) for *_, test in tree}


def assert_learns(learner, x, y):
    model = fit(learner, column(x, y))
    assert predict(model, {"x": x}).tolist() == list(y)
    assert [predict_one(model, {"x": value}) for value in x] == list(y)
    return model


@midway
def test_a_threshold_is_short_and_its_neighbours_fall_either_side(learner):
    model = assert_learns(learner, [0.1, 0.2], "ab")
    assert thresholds(model) == {0.15}
    assert "≤ 0.15 " in to_text(trees_of(model)[0])
    near = [np.nextafter(0.15, 0), 0.15, np.nextafter(0.15, 1)]
    exec(to_python(model), exported := {})
    assert predict(model, {"x": near}).tolist() == list("aab")
    assert [predict_one(model, [x]) for x in near] == list("aab")
    assert [exported["predict"]({"x": x}) for x in near] == list("aab")


@kinds(but=["c45"])
@pytest.mark.parametrize(
    "x",
    [
        [1e-9, 2e-9, 3e-9, 4e-9],
        [0.0, 5e-324, 1e-323, 1.5e-323],
        [0.0, 1.0, np.nextafter(1, 2), 2.0],
        [-1.0, -0.0, 5e-324, 1.0],
    ],
    ids=str,
)
def test_close_numbers_are_told_apart(learner, x):
    assert_learns(learner, x, "aabb")


def test_c45_keeps_wekas_least_gap_unless_told_otherwise():
    x = [1e-9, 2e-9, 3e-9, 4e-9]
    assert isinstance(fit(c45(), column(x, "aabb")).root, Leaf)
    assert_learns(c45(min_gap=0), x, "aabb")


@every_kind
@pytest.mark.parametrize(
    "x",
    [
        [1_700_000_001, 1_700_000_002, 1_700_000_003, 1_700_000_004],
        [0.0, 1e308, 1.7e308, 1.79e308],
        [-1.79e308, -1.7e308, 1.7e308, 1.79e308],
        [0.0, 1e300, np.nextafter(1e300, INF), 2e300],
    ],
    ids=str,
)
def test_large_numbers_get_a_finite_cut(learner, x):
    assert np.isfinite(list(thresholds(assert_learns(learner, x, "aabb")))).all()


@every_kind
@pytest.mark.parametrize(("x", "y"), [([-INF, 0, 1, INF], "abbc"), ([-INF, INF], "ab")])
def test_infinities_are_values_and_save_as_valid_json(learner, x, y, tmp_path):
    model = assert_learns(learner, x, y)
    save(model, path := tmp_path / "model.json")
    json.loads(path.read_text(), parse_constant=pytest.fail)
    assert load(path) == model


def test_integers_that_floats_confuse_are_refused():
    with pytest.raises(DataError, match="'x'"):
        dataset({"x": [2**53, 2**53 + 1]}, ["a", "b"])


@regressors
@pytest.mark.parametrize(
    "y", [1e9 + np.array([0, 0, 0, 1, 1, 1]), np.array([1, 1, 3, 3]) * 1e-9], ids=["far", "small"]
)
def test_a_targets_offset_and_scale_cost_no_precision(learner, y):
    x = np.arange(len(y))
    model = fit(learner, column(x, y))
    assert predict(model, {"x": x}) == approx(y, rel=0, abs=1e-5 * np.ptp(y))
    first = trees_of(model)[0]
    assert all((node.summary.impurity or 0) >= 0 for _, node in walk(first))
    if learner is not LEARNERS["extra trees"]:
        assert (len(leaves(first)), first.root.threshold) == (2, x.mean())


@regressors
def test_a_constant_target_gives_one_leaf(learner):
    weights = np.random.default_rng(0).uniform(0.1, 3, 50)
    model = fit(learner, dataset({"x": range(50)}, [1234.567] * 50, weights=weights))
    assert not any(all_splits(model))
    assert predict_one(model, [3]) == approx(1234.567, rel=1e-15)


@every_kind
def test_times_split_in_any_unit_and_print_as_times(learner):
    times = np.datetime64("2024-05-01T12:00:00") + 30 * np.arange(4)
    model = fit(learner, column(times, "aabb"))
    stamps = [datetime(2024, 5, 1, 12) + timedelta(seconds=30 * n) for n in range(4)]
    for x in (times, times.astype("datetime64[ns]"), stamps):
        assert predict(model, {"x": x}).tolist() == list("aabb")
    assert "2024-05-01 12:0" in to_text(trees_of(model)[0])


@kinds(but=["id3", "c45"])
@pytest.mark.parametrize("value", [5.0, INF, "five"])
def test_a_split_on_presence_reads_is_missing(learner, value):
    model = assert_learns(learner, [value, value, None, None], "aabb")
    text = to_text(trees_of(model)[0])
    assert "is missing" in text
    assert "inf" not in text


@every_kind
def test_every_way_of_writing_missing_gives_the_same_model(learner):
    def model(x):
        return fit(learner, column(x, "aabbb"))

    expected = model([1.0, 2.0, 3.0, 4.0, NAN])
    cells = [1, 2, 3, 4, None]
    for x in (cells, [1, 2, 3, 4, pd.NA], pd.Series(cells, dtype="Int64"), pl.Series(cells)):
        assert model(x) == expected
    shares = [predict_proba(expected, {"x": [x]}).tolist() for x in (NAN, None, pd.NA, pd.NaT)]
    assert shares == shares[:1] * 4


@every_kind
@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
@pytest.mark.parametrize("kind", [float, object, "datetime64[ns]", "category"])
def test_a_column_with_no_values_is_never_split_on(learner, kind):
    empty = pd.Series([None] * 40, dtype=kind)
    frame = pd.DataFrame({"empty": empty, "x": [1, 2] * 20, "y": ["a", "b"] * 20})
    assert {split[1] for tree in all_splits(fit(learner, dataset(frame))) for split in tree} == {
        "x"
    }
    assert not any(all_splits(fit(learner, dataset(frame[["empty", "y"]]))))


@pytest.mark.parametrize("y", [["a", None, "b", None], [1.5, NAN, 2.5, NAN]])
def test_a_missing_target_is_refused_with_its_count(y):
    with pytest.raises(DataError, match=r"'price'.* 2 "):
        dataset({"x": [1, 2, 3, 4], "price": y})


@every_kind
def test_an_unseen_category_counts_as_missing(learner):
    model = fit(learner, column(list("uuv"), "aab"))
    new, missing = predict_proba(model, {"x": ["new", None]}).tolist()
    assert new == missing
    assert predict(model, {"x": ["new"]}).tolist() == [predict_one(model, ["new"])] == ["a"]
    with pytest.raises(DataError, match="'new'"):
        predict(model, {"x": ["new"]}, unseen="error")


@every_kind
def test_a_category_that_never_reached_a_node_goes_with_the_majority(learner):
    data = dataset(
        {"x": list("uvv") * COPIES}, list("abb") * COPIES, categorical={"x": list("uvw")}
    )
    model = fit(learner, data)
    assert predict(model, {"x": ["w"]}).tolist() == [predict_one(model, ["w"])] == ["b"]


def frame():
    cells = {"n": [1, 2, 3, 4] * COPIES, "c": ["1", "z", "z", "1"] * COPIES}
    return pd.DataFrame(cells).astype({"c": "category"}), list("abcd") * COPIES


@every_kind
def test_columns_match_by_name_and_categories_by_value(learner):
    table, y = frame()
    model = fit(learner, dataset(table, y))
    recoded = table.assign(c=table.c.cat.set_categories(["q", "z", "1"]))
    for other in (table[["c", "n"]], table.assign(more=0)[["more", "n", "c"]], recoded):
        assert predict(model, other).tolist() == y


@every_kind
def test_a_wrong_column_is_named(learner):
    model = fit(learner, column(["1", "z"], "ab"))
    twice = pd.DataFrame([["1", "z"]], columns=["x", "x"])
    for table in ({"other": ["1"]}, {"x": [1]}, twice):
        with pytest.raises(DataError, match="'x'"):
            predict(model, table)
    with pytest.raises(DataError, match="'x'"):
        dataset(twice, ["a"])


def test_a_stray_word_among_numbers_is_named():
    cells = pd.Series([*range(17), "n/a", 18.5], dtype=object)
    with pytest.raises(DataError, match=r"(?s)(?=.*'age')(?=.*17)(?=.*'n/a')(?=.*categorical)"):
        dataset({"age": cells}, ["a"] * 19)


@every_kind
@pytest.mark.parametrize("classes", [2, 4])
def test_ten_thousand_categories_warn_and_are_searched_quickly(learner, classes):
    names = [f"id{n}" for n in range(10_000)]
    with pytest.warns(DataWarning, match="'name'"):
        data = dataset({"name": names}, np.arange(10_000) % classes)
    right = np.mean(predict(fit(learner, data), data) == data.target)
    is_auto = getattr(getattr(learner, "learner", learner), "categories", None) == "auto"
    by_heart = not is_auto and learner is not LEARNERS["c45"]
    assert right > 1 / classes + 0.01 if by_heart else right == 1 / classes


@every_kind
def test_no_rows_one_row_and_one_class(learner):
    with pytest.raises(DataError, match="no rows"):
        fit(learner, column([1, 2], "ab")[:0])
    for data in (dataset({"x": [1]}, ["a"]), column([1, 2], "aa"), column([1, 2], "ab")[:1]):
        model = fit(learner, data)
        assert not any(all_splits(model))
        assert predict(model, {"x": [7]}).tolist() == ["a"]
    assert predict(model, {"x": []}).shape == (0,)
    assert predict_proba(model, {"x": []}).shape == (0, 2)


@kinds(but=["forest", "binned forest", "extra trees", "boosting"])
def test_of_two_equal_columns_the_first_wins_whatever_the_order_and_scale(learner):
    x = np.random.default_rng(0).normal(size=60)
    y, weights = np.sin(3 * x) > 0, np.random.default_rng(1).uniform(1, 3, 60)
    data = dataset({"first": x, "second": -x}, y, weights=weights)
    expected = splits(fit(learner, data))
    assert {feature for _, feature, *_ in expected} == {"first"}
    assert splits(fit(learner, data[np.random.default_rng(2).permutation(60)])) == expected
    if learner is not LEARNERS["c45"]:  # whose limits are in weight
        assert splits(fit(learner, attrs.evolve(data, weights=weights * 0.1))) == expected


@every_kind
def test_the_same_rows_and_seed_give_the_same_model(learner):
    data = random_table(0, 80, ["real", "abc", 4], 3, 0.1, "real")
    assert fit(learner, data, threads=1) == fit(learner, data, threads=3)
    if learner is not LEARNERS["c45"]:
        lighter = attrs.evolve(data, weights=data.weights * 0.1)
        assert all_splits(fit(learner, lighter))[0] == all_splits(fit(learner, data))[0]


@every_kind
def test_a_weight_of_zero_drops_the_row(learner):
    data = random_table(1, 80, ["real", "abc", 4], 2, 0.1)
    kept = np.arange(80) % 3 > 0
    assert fit(learner, attrs.evolve(data, weights=kept)) == fit(learner, data[kept])


@unsampled
def test_a_weight_of_three_repeats_the_row(learner):
    data, times = random_table(2, 80, ["real", "abc", 4], 2, 0.1), np.arange(80) % 2 * 2 + 1
    weighted = fit(learner, attrs.evolve(data, weights=times))
    assert all_splits(weighted) == all_splits(fit(learner, data[np.arange(80).repeat(times)]))


@every_kind
@pytest.mark.parametrize("weights", [[1, -1], [1, NAN], [1, INF], [0, 0]], ids=str)
def test_bad_weights_are_refused(learner, weights):
    with pytest.raises(DataError, match="eight"):
        dataset({"x": [1, 2]}, ["a", "b"], weights=weights)
    with pytest.raises(DataError, match="eight"):
        fit(learner, attrs.evolve(dataset({"x": [1, 2]}, ["a", "b"]), weights=np.array(weights)))


@regressors
def test_one_row_with_all_the_weight_decides(learner):
    data = dataset({"x": [1, 2, 3, 4]}, [7.0, 1.0, 1.0, 1.0], weights=[1, 0, 0, 0])
    assert predict(fit(learner, data), data).tolist() == [7] * 4


def test_rows_never_out_of_bag_are_left_out_of_the_score():
    data = dataset({"x": range(100)}, np.random.default_rng(0).normal(size=100))
    forest = fit(random_forest(trees=1), data)
    unseen = np.flatnonzero(abs(predict(forest, data) - data.y) > 1e-12)
    errors, y = (predict(forest, data) - data.y)[unseen], data.y[unseen]
    found = out_of_bag(forest, data)
    assert found.rows.tolist() == unseen.tolist()
    assert found.score == approx(1 - np.mean(errors**2) / y.var())


@pytest.mark.parametrize("learner", [cart(), cart(bins=2000)], ids=["exact", "bins"])
def test_a_tree_as_deep_as_it_has_rows(learner, tmp_path):
    data = dataset({"x": range(1200)}, np.arange(1200) % 2)
    tree = fit(learner, data)
    assert depth(tree) == depth(tree.root) == 1199
    assert predict(tree, data).tolist() == data.target.tolist()
    assert predict_one(tree, [1199]) == 1
    assert all("0.5" in show(tree) for show in (repr, to_text, to_svg, to_dot))
    save(tree, tmp_path / "deep.json")
    pickled = Tree(pickle.loads(pickle.dumps(tree.root)), tree.schema)
    for twin in (
        pickled,
        pickle.loads(pickle.dumps(tree)),
        copy.deepcopy(tree),
        load(tmp_path / "deep.json"),
    ):
        assert (twin, twin.root, hash(twin), hash(twin.root)) == (
            tree,
            tree.root,
            hash(tree),
            hash(tree.root),
        )
