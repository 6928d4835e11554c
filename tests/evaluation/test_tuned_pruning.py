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
    fit,
    id3,
    k_fold,
    leaves,
    prune,
    random_forest,
    tuned_pruning,
    validated_path,
)
from treefold.evaluation.tuned_pruning import losses_by_step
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
