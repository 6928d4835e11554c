"""Honest trees, and the batches in which a forest refits them."""

import pickle
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest

from tests.estimators.own import columns, remembered
from tests.estimators.test_effect import EFFECT, trial
from treefold import (
    DataError,
    StrategyError,
    bagging,
    c45,
    cart,
    dataset,
    fit,
    gradient_boosting,
    honest,
    join_forests,
    leaves,
    load,
    predict,
    random_forest,
    refit,
    save,
    tuned_pruning,
)
from treefold.criteria import Rows, absolute_error
from treefold.ensembles.bags import times_in
from treefold.estimators import Refitting
from treefold.export.saved.document import version_of
from treefold.pruning import MaxLeaves


def halves(learner, data, seed=0):
    weights = learner.divide(Rows(data, np.arange(len(data)), data.weights), seed)
    return [attrs.evolve(data, weights=own) for own in weights]


CASES = {
    "numbers": (cart(), lambda: dataset(columns(), "y")),
    "medians": (cart(criterion=absolute_error, min_leaf=3), lambda: dataset(columns(), "y")),
    "classes": (c45(), lambda: dataset(columns(), "kind")),
    "details": (cart(), lambda: remembered(least=3)),
    "pruned": (cart(prune=MaxLeaves(3)), remembered),
    "best first": (cart(max_leaves=3), remembered),
    "several": (cart(), lambda: dataset(columns(), ["a", "y"])),
    "effect": (cart(min_leaf=3), lambda: dataset(trial(80), EFFECT)),
}


@pytest.mark.parametrize("case", CASES)
def test_an_honest_tree_is_grown_on_one_half_and_refitted_on_the_other(case):
    learner, data = CASES[case][0], CASES[case][1]()
    splits, rest = halves(honest(learner), data)
    assert splits.weights.sum() == rest.weights.sum() and not splits.weights @ rest.weights
    assert fit(honest(learner), data) == refit(fit(learner, splits), learner, rest)


@pytest.mark.parametrize("case", CASES)
def test_a_batch_gives_the_trees_that_are_refitted_one_by_one(case):
    learner, data = honest(attrs.evolve(CASES[case][0], seed=0)), CASES[case][1]()
    forest = fit(bagging(learner, trees=5), data)
    grown = bagging(learner.learner, trees=5, sampler=lambda _, seed: weights[seed][0].weights)
    weights = {}
    for bag in forest.bags:
        times = times_in(bag, len(data))
        rows, both = times.nonzero()[0], np.zeros((2, len(data)))
        both[:, rows] = learner.divide(Rows(data, rows, 1.0 * times[rows]), bag.seed)
        assert not (both[0] * both[1]).any() and (both.sum(axis=0) == times).all()
        weights[bag.seed] = [attrs.evolve(data, weights=own) for own in both]
    for tree, draft, bag in zip(forest.trees, fit(grown, data).trees, forest.bags, strict=True):
        assert tree == refit(draft, learner.learner, weights[bag.seed][1])


def test_the_leaves_of_noise_are_not_drawn_apart():
    x, y = np.random.default_rng(0).normal(size=(2, 600))
    data, learner = dataset({"x": x}, y), cart(max_leaves=8, min_leaf=10)

    def spread(tree):
        return np.mean([leaf.summary.rows * leaf.value**2 for leaf in leaves(tree)])

    assert spread(fit(honest(learner), data)) < 2 < 3 < spread(fit(learner, data))


def test_any_learner_of_one_tree_can_be_honest():
    data = dataset(columns(), "y")
    for learner in tuned_pruning(cart(), folds=2), lambda rows, run: cart()(rows, run):
        forest = fit(bagging(honest(learner), trees=2, bootstrap=False), data)
        assert [tree.root.summary.rows for tree in forest.trees] == [30, 30]
        assert forest.trees[0].root.summary.mean != forest.trees[1].root.summary.mean
    assert honest(random_forest()) == random_forest(honest(cart()))
    with pytest.raises(StrategyError, match="Only one tree"):
        fit(honest(gradient_boosting(rounds=1)), data)


def test_honest_leaves_keep_a_monotone_constraint():
    x, y = np.random.default_rng(0).normal(size=(2, 120))
    learner, data = honest(cart(monotone={"x": 1})), dataset({"x": x}, x + 2 * y)
    for model in fit(learner, data), fit(random_forest(learner, trees=3), data):
        steps = np.diff(predict(model, {"x": np.sort(x)}))
        assert steps.min() >= 0 < steps.max()


def test_bad_divisions_are_refused():
    data = dataset(columns(), "y")
    with pytest.raises(StrategyError, match="share must be"):
        honest(cart(), share=1.0)
    with pytest.raises(DataError, match="two or more rows"):
        fit(honest(cart()), data[:1])
    with pytest.raises(StrategyError, match="some above 0"):
        fit(Refitting(cart(), lambda rows, seed: [rows.weight, 0 * rows.weight]), data)
    with pytest.raises(StrategyError, match="group needs"):
        random_forest(group=2)


def test_little_bags_share_a_half_however_the_forest_is_grown(tmp_path):
    data = dataset(columns(), "y")
    learner = random_forest(honest(cart()), trees=6, group=3, bootstrap=False, sample=0.4)
    forest = fit(learner, data)
    times = np.array([times_in(bag, 60) for bag in forest.bags])
    assert times.max() == 1 and (times.sum(axis=1) == 24).all()
    assert 24 < times[:3].any(axis=0).sum() <= 30 < times[2:4].any(axis=0).sum()
    parts = attrs.evolve(learner, trees=2), attrs.evolve(learner, trees=4, first=2)
    with ThreadPoolExecutor(2) as pool:
        copies = pickle.loads(pickle.dumps(parts))
        assert join_forests(*(fit(part, data, executor=pool) for part in copies)) == forest
    save(forest, tmp_path / "forest.json")
    assert load(tmp_path / "forest.json") == forest and version_of(forest) == 2
    assert version_of(fit(random_forest(honest(cart()), trees=2), data)) == 1
