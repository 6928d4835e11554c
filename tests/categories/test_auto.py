"""`categories="auto"` as a user meets it."""

import pickle
import sqlite3
import warnings
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pytest

from tests.categories.tables import TASKS, shops
from tests.support import table
from treefold import (
    DataWarning,
    StrategyError,
    bagging,
    cart,
    children,
    dataset,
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
    to_python,
    to_sql,
)
from treefold.model.flattening import breadth_first
from treefold.pruning import CostComplexity, ErrorBased, MaxLeaves, ReducedError
from treefold.stopping import MaxDepth, MinRows


def learners(categories):
    return {
        "tree": cart(categories=categories, min_leaf=20),
        "forest": random_forest(cart(categories=categories), trees=8),
        "extra trees": extra_trees(cart(categories=categories), trees=8),
        "boosting": gradient_boosting(categories=categories, rounds=10, rate=0.3, depth=3),
    }


AUTO = learners("auto")
every_learner = pytest.mark.parametrize("name", AUTO)
every_task = pytest.mark.parametrize("classes", TASKS.values(), ids=TASKS)


def squared_error(model, data):
    if data.classes:
        return np.mean((predict_proba(model, data) - np.eye(len(data.classes))[data.y]) ** 2)
    return np.mean((predict(model, data) - data.y) ** 2)


def without_shops(data):
    return attrs.evolve(data, x=np.vstack([data.x[:1] * np.nan, data.x[1:]]))


@every_task
@every_learner
def test_a_column_that_matters_is_learned(name, classes):
    data, new = shops(classes, 1_000, 60), shops(classes, 2_000, 60, seed=1)
    seeing, blind = (fit(AUTO[name], rows) for rows in (data, without_shops(data)))
    assert squared_error(seeing, new) < 0.9 * squared_error(blind, new)


@pytest.mark.parametrize("name", ["tree", "boosting"])
def test_a_column_of_noise_does_little_harm(name):
    data, new = shops(0, effect=0), shops(0, 2_000, effect=0, seed=1)
    blind = squared_error(fit(AUTO[name], without_shops(data)), new)
    assert squared_error(fit(AUTO[name], data), new) < 1.05 * blind
    assert squared_error(fit(learners("subsets")[name], data), new) > 1.15 * blind


@every_learner
def test_few_categories_are_searched_as_subsets(name):
    data = table("breast_cancer")
    assert fit(AUTO[name], data) == fit(learners("subsets")[name], data)


@every_learner
@pytest.mark.parametrize("shop", [np.full(600, np.nan), np.arange(600.0)], ids=["empty", "unique"])
def test_a_column_that_says_nothing_is_not_split(name, shop):
    data = shops(count=600)
    model = fit(AUTO[name], attrs.evolve(data, x=np.vstack([shop, data.x[1:]])))
    nodes = [n for tree in getattr(model, "trees", [model]) for n in breadth_first(tree.root)]
    assert {getattr(node, "feature", "size") for node in nodes} <= {"size", "day"}


@every_learner
def test_a_constant_target_is_predicted(name):
    data = attrs.evolve(shops(0), y=np.full(600, 3.0))
    assert predict(fit(AUTO[name], data), data) == pytest.approx(3.0)


def test_an_out_of_bag_target_shapes_no_tree():
    data, forest = shops(0), random_forest(trees=1)
    model = fit(forest, data)
    y = data.y.copy()
    y[out_of_bag(model, data).rows] *= -5
    assert fit(forest, attrs.evolve(data, y=y)).trees == model.trees


@every_task
def test_the_validation_loss_is_that_of_the_model(classes):
    data, held_out = shops(classes), shops(classes, seed=1)
    model = fit(attrs.evolve(AUTO["boosting"], validation=held_out), data)
    assert model.trees == fit(AUTO["boosting"], data).trees
    if classes:
        loss = -np.log(predict_proba(model, held_out)[np.arange(600), held_out.y]).mean()
    else:
        loss = squared_error(model, held_out)
    assert model.history.validation[-1] == pytest.approx(loss)


@every_learner
def test_exports_agree_with_predict(name, tmp_path):
    model = fit(AUTO[name], shops(5))
    cells = [(shop, 0.3, "mon") for shop in [*(f"s{code}" for code in range(120)), "new", None]]
    rows = [dict(zip(("shop", "size", "day"), row, strict=True)) for row in cells]
    expected = predict(model, rows).tolist()
    assert [predict_one(model, row) for row in rows] == expected
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model
    module = {}
    exec(to_python(model), module)
    assert [module["predict"](row) for row in rows] == expected
    database = sqlite3.connect(":memory:")
    database.execute("CREATE TABLE sales (shop, size, day)")
    database.executemany("INSERT INTO sales VALUES (?, ?, ?)", cells)
    found = database.execute(to_sql(model, table="sales", dialect="sqlite")).fetchall()
    database.close()
    assert [row[-1] for row in found] == expected


@pytest.mark.parametrize("name", ["forest", "boosting"])
def test_threads_and_executors_change_nothing(name):
    data = shops(5)
    with ThreadPoolExecutor(2) as pool:
        assert fit(AUTO[name], data, threads=1) == fit(AUTO[name], data, threads=3, executor=pool)


@pytest.mark.parametrize(
    "pruner", [CostComplexity(0.01), ErrorBased(), MaxLeaves(4), ReducedError(shops(seed=1))]
)
def test_pruned_trees_have_summaries_that_add_up(pruner):
    data = shops()
    tree = fit(cart(categories="auto", prune=pruner), data)
    assert 1 < len(leaves(tree)) < len(leaves(fit(cart(categories="auto"), data)))
    assert tree.root.summary.rows == len(data)
    for node in filter(children, breadth_first(tree.root)):
        below = np.sum([child.summary.class_weights for child in children(node)], axis=0)
        assert below == pytest.approx(node.summary.class_weights)


SIZES = ["XS", "S", "M", "L", "XL"]
WORN = ["S", "M", "L"] * 30


@every_learner
@pytest.mark.parametrize(
    "size",
    [pd.Categorical(WORN, SIZES, ordered=True), pl.Series(WORN, dtype=pl.Enum(SIZES))],
    ids=["pandas", "polars"],
)
def test_absent_values_of_an_ordered_column_go_with_their_neighbours(name, size, tmp_path):
    model = fit(AUTO[name], dataset({"size": size, "fits": ["yes", "no", "no"] * 30}))
    assert predict(model, {"size": SIZES}).tolist() == ["yes", "yes", "no", "no", "no"]
    save(model, tmp_path / "model.json")
    assert load(tmp_path / "model.json") == model


@pytest.mark.parametrize(("ordered", "count"), [(True, 3), (False, 2)])
def test_only_an_ordered_column_is_kept_in_order(ordered, count):
    size = pd.Categorical(WORN, SIZES, ordered=ordered)
    data = dataset({"size": size, "fits": ["no", "yes", "no"] * 30}, categorical=["size"])
    assert len(leaves(fit(cart(categories="auto"), data))) == count
    assert len(leaves(fit(cart(), data))) == 2


def test_only_an_order_of_its_own_lets_a_column_be_monotone():
    tree = cart(categories="auto", monotone={"shop": 1})
    size = pd.Categorical(WORN, SIZES, ordered=True)
    ordered = dataset({"shop": size, "y": [1.5, 9.0, 4.0] * 30})
    boosting = gradient_boosting(rounds=3, monotone={"shop": 1})
    for learner in (tree, random_forest(tree, trees=3), boosting):
        with pytest.raises(StrategyError, match="'shop' has categories"):
            fit(learner, shops())
        rises = np.diff(predict(fit(learner, ordered), {"shop": SIZES}))
        assert rises.min() >= 0 < rises.max()


def test_a_forest_takes_auto_unless_its_learner_says_otherwise():
    assert cart().categories == "subsets"
    copied = pickle.loads(pickle.dumps(attrs.evolve(cart(), min_leaf=5)))
    for recipe in (random_forest, extra_trees):
        assert recipe().learner.categories == recipe(copied).learner.categories == "auto"
        assert recipe(cart(categories="subsets")).learner.categories == "subsets"
        assert recipe(id3()).learner.categories == "multiway"
    assert bagging(cart()).learner == cart()
    assert gradient_boosting().categories == "auto"


@pytest.mark.parametrize(("stop", "fewest"), [(None, 6), (MinRows(2), 2)])
def test_a_forest_leaves_small_nodes_unless_told(stop, fewest):
    forest = fit(random_forest(cart(stop=stop), trees=8), shops())
    splits = [node for tree in forest.trees for node in breadth_first(tree.root) if children(node)]
    assert min(node.summary.rows for node in splits) == fewest


def test_a_lone_tree_warns_of_too_many_categories():
    with pytest.warns(DataWarning, match="'shop' has 120 categories with under 200 rows.*'auto'"):
        fit(cart(), shops())
    with warnings.catch_warnings(action="error"):
        for categories in ("auto", "subsets"):
            fit(cart(categories=categories), shops())
        fit(cart(stop=MaxDepth(1)), shops(rows=9_000, count=40))
        fit(cart(), shops(count=20))
