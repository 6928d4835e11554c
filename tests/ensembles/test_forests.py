import pickle

import attrs
import numpy as np
import pytest

from tests.ensembles.tables import mixed_data
from tests.support import table
from treefold import (
    Costs,
    DataError,
    Forest,
    Leaf,
    StrategyError,
    bagging,
    c45,
    cart,
    dataset,
    depth,
    extra_trees,
    fit,
    gradient_boosting,
    id3,
    join_forests,
    leaves,
    load_sample,
    out_of_bag,
    predict,
    predict_proba,
    random_forest,
    tuned_pruning,
    walk,
)
from treefold.criteria import split_score
from treefold.ensembles.bags import times_drawn
from treefold.metrics import accuracy, r2, rmse
from treefold.pruning import MaxLeaves
from treefold.stopping import MaxDepth, MinRows

FORESTS = {
    "random": random_forest(trees=6),
    "binned": random_forest(trees=6, bins=16),
    "per tree": random_forest(trees=6, per="tree", max_features=3),
    "extra": extra_trees(trees=6),
    "c45": bagging(c45(), trees=4, voting="majority"),
    "pasted": bagging(cart(bins=8), trees=4, bootstrap=False, sample=0.5),
}


def features_of(tree):
    return {node.feature for _, node in walk(tree) if not isinstance(node, Leaf)}


def sample_of(bag, data):
    return attrs.evolve(data, weights=data.weights * times_drawn(bag.seed, bag.draws, len(data)))


@pytest.mark.parametrize("name", FORESTS)
def test_the_seed_alone_decides_the_forest(name):
    learner, data = FORESTS[name], mixed_data(300, 0, kind="three", weighted=True)
    forest = fit(learner, data, threads=1)
    assert forest == fit(learner, data, threads=3)
    assert forest == fit(pickle.loads(pickle.dumps(learner)), data, threads=2)
    assert forest != fit(attrs.evolve(learner, seed=1), data)
    assert len(set(forest.trees)) == learner.trees


@pytest.mark.parametrize("name", FORESTS)
def test_more_trees_leave_the_first_ones_as_they_were(name):
    learner, data = FORESTS[name], mixed_data(150, 1)
    larger = fit(attrs.evolve(learner, trees=13), data)
    assert larger.trees[: learner.trees] == fit(learner, data).trees


@pytest.mark.parametrize(
    "learner", [cart(), cart(min_leaf=4), cart(prune=MaxLeaves(5)), cart(max_features=2)]
)
@pytest.mark.parametrize("kind", ["three", "numbers"])
def test_each_tree_is_the_learners_own_on_its_sample(learner, kind):
    data = mixed_data(200, 2, kind=kind)
    forest = fit(bagging(learner, trees=9), data)
    for tree, bag in zip(forest.trees, forest.bags, strict=True):
        assert tree == fit(attrs.evolve(learner, seed=bag.seed), sample_of(bag, data))


def test_a_bootstrap_sample_holds_about_63_percent_of_the_rows():
    forest = fit(bagging(cart(stop=MaxDepth(0)), trees=20), mixed_data(1000, 3))
    assert {tree.root.summary.weight for tree in forest.trees} == {1000}
    assert np.mean([tree.root.summary.rows for tree in forest.trees]) == pytest.approx(632, abs=8)


def test_a_sample_without_replacement_has_its_share_of_distinct_rows():
    forest = fit(FORESTS["pasted"], mixed_data(100, 3))
    assert {(t.root.summary.rows, t.root.summary.weight) for t in forest.trees} == {(50, 50)}


@pytest.mark.parametrize(
    ("task", "setting", "drawn"),
    [("classification", "auto", 6), ("regression", "auto", 12), ("regression", 0.25, 9)],
)
def test_a_node_draws_the_stated_number_of_features(task, setting, drawn):
    asked = []

    @split_score(native=False)
    def noting(children, *, feature):
        asked.append(feature)
        return children[0, 0]

    random = np.random.default_rng(0)
    data = dataset(random.normal(size=(30, 36)), np.arange(30) % 2, task=task)
    fit(
        random_forest(cart(criterion=noting, stop=MaxDepth(1)), trees=1, max_features=setting), data
    )
    assert len(set(asked)) == drawn


def test_features_are_drawn_afresh_at_each_node_or_once_for_a_tree():
    data = mixed_data(200, 4)
    each_node = fit(random_forest(trees=5, max_features=1), data)
    each_tree = fit(random_forest(trees=12, max_features=2, per="tree"), data)
    assert min(len(features_of(tree)) for tree in each_node.trees) > 2
    assert max(len(features_of(tree)) for tree in each_tree.trees) == 2
    assert set().union(*map(features_of, each_tree.trees)) == set(data.schema.names)


def test_any_learner_of_one_tree_can_be_bagged():
    data = mixed_data(120, 5)
    learner = bagging(tuned_pruning(cart(), folds=3), trees=3, max_features=2, per="tree")
    forest = fit(learner, data)
    assert max(len(features_of(tree)) for tree in forest.trees) in (1, 2)
    assert len(out_of_bag(forest, data).rows) > 60


@pytest.mark.parametrize(
    "learner",
    [
        bagging(lambda data, run: cart(max_features=1)(data, run), trees=12),
        bagging(lambda data, run: cart(max_features=1, seed=run.seed)(data, run), trees=12),
        bagging(lambda data, run: cart(max_features=1, seed=7)(data, run), trees=12),
        random_forest(lambda data, run: cart()(data, run), max_features=1, trees=12),
        random_forest(tuned_pruning(cart(), folds=2), max_features=1, trees=12),
    ],
)
def test_each_tree_of_a_users_learner_draws_its_own_features(learner):
    forest = fit(learner, load_sample("iris"))
    assert len({tree.root.feature for tree in forest.trees}) > 2


def test_a_sampler_gives_each_tree_its_weights():
    data = load_sample("iris")
    forest = fit(bagging(cart(), trees=3, sampler=lambda d, seed: d.weights * (d.y > 0)), data)
    assert {tree.root.summary.class_weights for tree in forest.trees} == {(0.0, 50.0, 50.0)}
    with pytest.raises(DataError, match="no sampler"):
        out_of_bag(forest, data)
    with pytest.raises(DataError, match="weight must be"):
        fit(bagging(cart(), sampler=lambda d, seed: -d.weights), data)


def test_forests_of_one_seed_join_into_the_larger_forest():
    data = load_sample("iris")
    parts = [fit(random_forest(trees=2, first=first), data) for first in (0, 2)]
    assert join_forests(*parts) == fit(random_forest(trees=4), data)


def test_a_learner_that_cannot_serve_is_refused():
    with pytest.raises(StrategyError, match="one tree"):
        fit(bagging(gradient_boosting(rounds=1), trees=1), load_sample("iris"))
    with pytest.raises(StrategyError, match="brackets"):
        bagging(cart)


@pytest.mark.parametrize(
    "setting",
    [{"trees": 0}, {"sample": 0}, {"max_features": "all"}, {"per": "level"}, {"voting": "soft"}],
)
def test_a_bad_setting_is_named(setting):
    with pytest.raises(StrategyError, match=next(iter(setting))):
        random_forest(**setting)


def test_voting_counts_classes_and_averaging_pools_probabilities():
    data = mixed_data(200, 6, kind="three")
    learner = bagging(cart(stop=MaxDepth(2)), trees=7)
    averaged, voted = fit(learner, data), fit(attrs.evolve(learner, voting="majority"), data)
    shares = np.mean([predict_proba(tree, data) for tree in averaged.trees], axis=0)
    votes = np.mean([predict(t, data)[:, None] == data.classes for t in voted.trees], axis=0)
    np.testing.assert_allclose(predict_proba(averaged, data), shares)
    np.testing.assert_allclose(predict_proba(voted, data), votes)


def test_costs_are_paid_once_whichever_way_the_trees_vote():
    data, costs = mixed_data(300, 7), Costs.from_class_weights({0: 1, 1: 5})
    learner = bagging(cart(stop=MinRows(60), costs=costs), trees=7)
    averaged, voted = fit(learner, data), fit(attrs.evolve(learner, voting="majority"), data)
    assert (predict(averaged, data) == (predict_proba(averaged, data)[:, 1] > 1 / 6)).all()
    assert (predict(voted, data) == (predict_proba(voted, data)[:, 1] > 1 / 2)).all()


def test_extra_trees_see_every_row_and_fit_them_exactly():
    data = load_sample("iris")
    forest = fit(extra_trees(trees=5), data)
    assert len({tree.root.threshold for tree in forest.trees}) == 5
    assert all((predict(tree, data) == data.target).all() for tree in forest.trees)


@pytest.mark.parametrize("kind", ["three", "numbers"])
def test_out_of_bag_is_each_rows_forest_of_the_trees_that_missed_it(kind):
    data = mixed_data(60, 8, kind=kind, weighted=True)
    forest = fit(random_forest(trees=4), data)
    missed = np.array([sample_of(bag, data).weights == 0 for bag in forest.bags])
    rows = missed.any(axis=0).nonzero()[0]
    expected = [
        predict(Forest([forest.trees[t] for t in missed[:, row].nonzero()[0]]), data[[row]])[0]
        for row in rows
    ]
    found, metric = out_of_bag(forest, data), accuracy if data.classes else r2
    assert found.rows.tolist() == rows.tolist() != list(range(60))
    assert found.predictions.tolist() == pytest.approx(expected)
    score = metric(data.target[rows], expected, weights=data.weights[rows])
    assert found.score == pytest.approx(score)


def test_out_of_bag_reports_positions_in_data_that_has_weightless_rows():
    data = mixed_data(80, 9)
    weighted = attrs.evolve(data, weights=np.arange(80) % 2.0)
    found = out_of_bag(fit(random_forest(trees=40), weighted), weighted)
    assert found.rows.tolist() == list(range(1, 80, 2))


def test_out_of_bag_refuses_other_rows_and_forests_without_bags():
    data = load_sample("iris")
    forest = fit(random_forest(trees=3), data)
    for other in (data[:100], data[np.r_[1, 0, 2:150]]):
        with pytest.raises(DataError, match="not the rows"):
            out_of_bag(forest, other)
    with pytest.raises(DataError, match="bootstrap=True"):
        out_of_bag(fit(extra_trees(trees=2), data), data)


def test_joined_forests_keep_their_trees_and_bags():
    data = load_sample("penguins")
    first, second = (fit(bagging(id3(), trees=n, seed=n), data) for n in (2, 3))
    joined = join_forests(first, second)
    assert joined.trees == first.trees + second.trees
    rows = np.union1d(out_of_bag(first, data).rows, out_of_bag(second, data).rows)
    assert out_of_bag(joined, data).rows.tolist() == rows.tolist()
    with pytest.raises(DataError, match="different columns"):
        join_forests(first, fit(random_forest(trees=1), load_sample("iris")))
    with pytest.raises(DataError, match="voting"):
        join_forests(first, attrs.evolve(second, voting="majority"))


def test_a_forests_trees_are_ordinary_trees():
    tree = fit(random_forest(trees=2), load_sample("penguins")).trees[0]
    assert sum(leaf.summary.weight for leaf in leaves(tree)) == 344
    assert depth(tree) == depth(tree.root) > 1


def test_accuracy_on_adult():
    data = table("adult")
    train, test = data[:32561], data[32561:]
    assert accuracy(test.target, predict(fit(random_forest(), train), test)) >= 0.852


def test_error_on_diamonds():
    data = table("diamonds")
    held_out = np.arange(len(data)) % 5 == 0
    forest = fit(random_forest(), data[~held_out])
    assert rmse(data[held_out].target, predict(forest, data[held_out])) <= 585
