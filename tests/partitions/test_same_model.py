"""Given the same edges, a model of partitions is the local one."""

import attrs
import numpy as np
import pandas as pd
import pytest

from tests.partitions.support import (
    ON_THE_CLUSTER,
    assert_alike,
    both_ways,
    cluster_of,
    data_of,
    dd,
    mixed,
)
from treefold import cart, dataset, fit, gradient_boosting, leaves, predict, random_forest
from treefold.binning import Edges, bin_edges
from treefold.criteria import entropy, impurity, poisson_deviance, split_score, statistics
from treefold.losses import loss
from treefold.metrics import accuracy
from treefold.partitions import boosting, searching
from treefold.pruning import CostComplexity
from treefold.stopping import MaxDepth, NotSignificant

pytestmark = ON_THE_CLUSTER


@statistics
def with_count(rows):
    count = rows.extra["count"]
    return [rows.weight, rows.weight * (rows.target + count), rows.weight * (rows.positions > 700)]


@split_score(statistics=with_count)
def spread_of_means(children):
    return (children[:, 1:] ** 2 / children[:, :1]).sum(axis=(0, 1)) / children[:, 0].sum(axis=0)


@impurity(native=False)
def root_gini(counts):
    return np.sqrt(1 - ((counts / counts.sum(axis=0)) ** 2).sum(axis=0) + 1e-9)


@loss
def log_cosh(y, score):
    return np.tanh(score - y), 1.0


@split_score(task="boosting")
def steepness(children):
    return (abs(children[:, 0]) ** 1.5 / (children[:, 1] + 3) ** 0.5).sum(axis=0)


SHALLOW = {"stop": MaxDepth(3)}
TREES = {
    "in full": ("two", {"categories": "subsets"}),
    "three classes": ("three", {"categories": "auto", "criterion": entropy, "max_leaves": 12}),
    "numbers": ("number", {"categories": "auto", "monotone": {"a": 1, "size": 1}, **SHALLOW}),
    "costs": ("two", {"categories": "one_hot", "class_weights": "balanced", **SHALLOW}),
    "rules": ("two", {"stop": NotSignificant(1e-4), "prune": CostComplexity(0.002)}),
    "a user's impurity": ("three", {"criterion": root_gini, "min_leaf": 30, **SHALLOW}),
}


@pytest.mark.filterwarnings("ignore:Column 'town' has 60 categories")
@pytest.mark.parametrize("name", TREES)
def test_a_tree(client, name):
    target, settings = TREES[name]
    tree, _ = both_ways(client, lambda bins: cart(bins=bins, **settings), target)
    assert len(leaves(tree)) > 4


def test_a_tree_of_a_users_own_statistics(client):
    settings = {"criterion": spread_of_means, "categories": "auto", **SHALLOW}
    both_ways(client, lambda bins: cart(bins=bins, **settings), "three", extra="count")


FORESTS = {
    "by default": ("three", {}),
    "numbers": ("number", {"learner": cart(**SHALLOW), "bootstrap": False, "sample": 0.6}),
    "features by tree": ("two", {"learner": cart(**SHALLOW), "per": "tree", "first": 5}),
}


@pytest.mark.parametrize("name", FORESTS)
def test_a_forest(client, name):
    target, settings = FORESTS[name]
    both_ways(client, lambda bins: random_forest(bins=bins, trees=3, **settings), target)


BOOSTERS = {
    "two classes": ("two", {"reweight": "balanced", "sample": 0.7, "max_features": 0.6}),
    "three classes": ("three", {"rounds": 2, "max_features": 3, "per": "node"}),
    "constraints": ("number", {"monotone": {"b": -1}, "interactions": [["a", "town"], ["b"]]}),
    "few leaves": ("number", {"max_leaves": 5, "min_gain": 100.0, "categories": "subsets"}),
    "a user's parts": ("number", {"loss": log_cosh, "criterion": steepness}),
}


@pytest.mark.parametrize("name", BOOSTERS)
def test_boosting(client, name):
    target, settings = BOOSTERS[name]
    settings = {"rounds": 2, "depth": 3, "rate": 0.5} | settings
    both_ways(client, lambda bins: gradient_boosting(bins=bins, **settings), target)


def test_rows_outside_a_rounds_sample_follow_its_tree(client):
    """Its cuts fall in bins that the sample leaves empty, and workers know only a row's bin."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame(random.random((200, 2)), columns=["x", "y"])
    edges = Edges({"x": np.arange(1, 20) / 20})
    learner = gradient_boosting(bins=edges, rounds=2, depth=3, sample=0.1, min_leaf=1, history=True)
    there = fit(learner, dataset(dd.from_pandas(frame, npartitions=2), "y"), executor=client)
    assert_alike(there, fit(learner, dataset(frame, "y")))
    errors = predict(there, frame) - frame["y"]
    assert there.history.training[-1] == pytest.approx(np.mean(errors**2))


def test_a_sample_may_have_no_row_of_a_partition(client):
    frame = pd.DataFrame({"x": np.arange(12), "y": np.arange(12.0) ** 2})
    learner = random_forest(cart(criterion=poisson_deviance), bins=16, trees=1, sample=0.25)
    there = fit(learner, dataset(dd.from_pandas(frame, npartitions=4), "y"), executor=client)
    assert_alike(there, fit(learner, dataset(frame, "y")))


def test_a_wide_level_is_searched_in_batches(client, monkeypatch):
    monkeypatch.setattr(searching, "MOST_NUMBERS", 4000)
    monkeypatch.setattr(boosting, "MOST_NUMBERS", 4000)
    monkeypatch.setattr(
        boosting, "TASK_ROWS", 1000
    )  # so that entries are kept at every other level
    both_ways(client, lambda bins: gradient_boosting(bins=bins, rounds=1, depth=5), "two")
    both_ways(client, lambda bins: random_forest(cart(**SHALLOW), bins=bins, trees=2), "number")


def test_boosting_stops_early_on_a_frame_or_on_local_rows(client, monkeypatch):
    monkeypatch.setattr(boosting, "REBASE", 3)
    frame, later = mixed(300), mixed(200, seed=1)
    spread = data_of(dd.from_pandas(frame, npartitions=2), "two")
    settings = {"rate": 1.5, "depth": 2, "patience": 3, "validation": data_of(later, "two")}
    learner = gradient_boosting(**settings)
    here = fit(learner, data_of(frame, "two"))
    held_out = data_of(dd.from_pandas(later, npartitions=3), "two")
    there = fit(attrs.evolve(learner, validation=held_out), spread, executor=client)
    assert_alike(there, here)
    assert 3 < len(there.history.validation) < 20
    assert there.history.validation == pytest.approx(here.history.validation)
    assert there.history.training == pytest.approx(here.history.training)
    judged = attrs.evolve(learner, metric=accuracy, rounds=2)
    assert (
        fit(judged, spread, executor=client).history == fit(judged, data_of(frame, "two")).history
    )


def test_stated_edges_may_leave_bins_empty(client):
    frame = mixed()
    edges = Edges({"a": [-9, -1, 0, 1e-9, 1, 9], "b": [], "count": [2, 3, 3.5], "day": [0]})
    learner = gradient_boosting(bins=edges, rounds=2, depth=3)
    there = fit(learner, data_of(dd.from_pandas(frame, npartitions=2), "two"), executor=client)
    assert_alike(there, fit(learner, data_of(frame, "two")))


def test_edges_are_exact_for_few_values_and_near_the_quantiles_for_many(client):
    frame = mixed(30_000).assign(w=1.0)
    spread = data_of(dd.from_pandas(frame, npartitions=5), "two")
    there = dict(bin_edges(spread, 10, executor=client).features)
    here = dict(bin_edges(data_of(frame, "two"), 10).features)
    assert (there["count"], there["day"]) == (here["count"], here["day"])
    shares = [(frame["a"] <= edge).mean() for edge in there["a"]]
    assert shares == pytest.approx(np.arange(1, 10) / 10, abs=0.002)


def test_no_bit_depends_on_the_workers(client):
    frame = dd.from_pandas(mixed(400), npartitions=10)
    learners = gradient_boosting(rounds=2, depth=2), cart(bins=50, categories="auto", max_leaves=2)
    with cluster_of(1, processes=False, threads_per_worker=9) as other:
        persisted = data_of(other.persist(frame), "number")
        expected = [fit(learner, persisted, executor=other) for learner in learners]
    data = data_of(frame, "number")
    assert [fit(learner, data, executor=client) for learner in learners] == expected
    assert len(set(predict(expected[0], mixed()))) > 4
