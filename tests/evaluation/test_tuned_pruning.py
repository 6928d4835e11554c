import pickle
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from hypothesis import given

from tests.pruning.support import row_losses, trees_with_data
from tests.support import table
from treefold import (
    Costs,
    Leaf,
    StrategyError,
    bagging,
    cart,
    compare,
    dataset,
    fit,
    id3,
    k_fold,
    leaves,
    predict_proba,
    prune,
    random_forest,
    tuned_pruning,
    validated_path,
)
from treefold.evaluation.subtrees import losses_by_step
from treefold.metrics import log_loss, mae, roc_auc
from treefold.pruning import CostComplexity
from treefold.pruning.cost_complexity import weakest_links
from treefold.pruning.outputs import Scorer


@given(trees_with_data())
def test_scoring_a_path_in_one_pass_equals_predicting_with_each_subtree(case):
    tree, data = case
    path, steps = weakest_links(tree, "impurity")
    subtrees = [prune(tree, CostComplexity(alpha, risk="impurity")) for alpha in path.alphas]
    losses = np.array([row_losses(subtree, data) for subtree in subtrees])
    expected = np.array([losses, losses**2]) @ data.weights
    assert losses_by_step(Scorer(tree, data), steps) == pytest.approx(expected, abs=1e-7)


@pytest.mark.parametrize(
    ("name", "learner"),
    [
        ("cpu", cart(min_leaf=8)),
        ("vote", id3(min_weight=1)),
        ("credit_g", cart(min_leaf=30, costs=Costs.from_class_weights({"bad": 5, "good": 1}))),
    ],
)
def test_the_validated_path_equals_a_loop_over_folds_and_alphas(name, learner):
    data = table(name)
    path = validated_path(tuned_pruning(learner, folds=3, seed=1), data)
    middles = [*np.sqrt(np.multiply(path.alphas[:-1], path.alphas[1:])), 1e300]
    losses = np.zeros((len(middles), len(data)))
    for train, test in k_fold(data, folds=3, seed=1):
        tree = fit(learner, data[train])
        losses[:, test] = [row_losses(prune(tree, CostComplexity(a)), data[test]) for a in middles]
    assert path.errors == pytest.approx(losses.mean(axis=1))
    assert path.standard_errors == pytest.approx(losses.std(axis=1) / np.sqrt(len(data)))


def test_each_rule_picks_its_subtree():
    data, base = table("diabetes"), cart(min_leaf=7)
    learners = [tuned_pruning(base, folds=4, rule=rule) for rule in ("minimum", "one_se")]
    least, simple = (validated_path(learner, data) for learner in learners)
    errors, limit = np.array(least.errors), min(least.errors) + least.standard_errors[least.chosen]
    assert errors[least.chosen] == pytest.approx(errors.min())
    assert errors[simple.chosen] <= limit < errors[simple.chosen + 1 :].min()
    for learner, path in zip(learners, (least, simple), strict=True):
        expected = fit(attrs.evolve(base, prune=CostComplexity(path.alphas[path.chosen])), data)
        assert fit(learner, data) == expected
        assert len(leaves(expected)) == path.leaves[path.chosen]
    assert simple.to_frame()["chosen"].sum() == 1


def test_it_is_a_learner_like_any_other():
    learner, iris = tuned_pruning(cart(), folds=3), table("iris")
    assert pickle.loads(pickle.dumps(learner)) == learner
    assert len(fit(bagging(learner, trees=3), iris).trees) == 3
    result = compare({"grown": cart(), "tuned": learner}, iris, folds=2)
    assert sum(result["tuned"].leaves) < sum(result["grown"].leaves)


def test_an_executor_changes_no_figure():
    learner, data = tuned_pruning(cart(), folds=3), table("vote")
    with ThreadPoolExecutor(2) as executor:
        assert validated_path(learner, data, executor=executor) == validated_path(learner, data)


def test_few_rows_get_fewer_folds():
    iris = table("iris")
    assert isinstance(fit(tuned_pruning(cart()), iris[:1]).root, Leaf)
    assert len(leaves(fit(tuned_pruning(cart()), iris[[0, 1, 2, 50, 51, 52]]))) == 2


def test_mistakes_are_named():
    with pytest.raises(StrategyError, match=r"bagging\(tuned_pruning"):
        fit(tuned_pruning(random_forest(trees=2)), table("iris"))
    with pytest.raises(StrategyError, match="'minimum' or 'one_se'"):
        tuned_pruning(cart(), rule="1se")


@pytest.mark.parametrize(("metric", "best"), [(roc_auc, np.argmax), (log_loss, np.argmin)])
def test_a_metrics_path_equals_cross_validating_each_alpha(metric, best):
    data, base = table("diabetes"), cart(min_leaf=60)
    path = validated_path(tuned_pruning(base, folds=2, metric=metric), data)
    middles = [*np.sqrt(np.multiply(path.alphas[:-1], path.alphas[1:])), 1e300]
    grown = [(fit(base, data[train]), data[test]) for train, test in k_fold(data, folds=2)]
    figures = np.array(
        [
            [
                metric(
                    held.target,
                    predict_proba(prune(tree, CostComplexity(alpha, risk="impurity")), held),
                )
                for alpha in middles
            ]
            for tree, held in grown
        ]
    )
    assert path.errors == pytest.approx(figures.mean(axis=0))
    assert path.standard_errors == pytest.approx(figures.std(axis=0, ddof=1) / np.sqrt(2))
    assert path.errors[path.chosen] == path.errors[best(path.errors)]


def test_a_metric_of_probabilities_keeps_a_split_that_changes_no_class():
    risky = np.arange(200) % 2 == 0
    data = dataset({"risky": risky, "bad": risky & (np.arange(200) % 3 == 0)})
    sizes = [
        len(leaves(fit(tuned_pruning(cart(), folds=2, **options), data)))
        for options in ({}, {"metric": roc_auc}, {"metric": roc_auc, "maximize": False})
    ]
    assert sizes == [1, 2, 1]


def test_a_long_path_is_thinned_but_keeps_both_ends():
    data = dataset({"x": np.arange(150.0), "y": np.random.default_rng(0).normal(size=150)})
    whole = validated_path(tuned_pruning(cart(), folds=2), data).leaves
    tried = validated_path(tuned_pruning(cart(), folds=2, metric=mae), data).leaves
    assert len(tried) <= 60 < len(whole)
    assert set(whole) > set(tried) > {whole[0], *whole[-3:]}
