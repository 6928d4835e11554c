from itertools import pairwise

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import make_classification, make_friedman1
from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

from tests.pruning.support import cut_at, pruned, split_addresses
from tests.support import reference, table, table_path
from treefold import (
    DataError,
    StrategyError,
    as_leaf,
    cart,
    children,
    dataset,
    fit,
    leaves,
    predict,
    read_csv,
    subtree,
)
from treefold.criteria import twoing
from treefold.pruning import CostComplexity, pruning_path
from treefold.stopping import MaxDepth, MinRows
from treefold.testing import trees

risks = st.sampled_from(["error", "impurity"])


def risk_of(tree, node, kind):
    """The risk of a subtree, per unit of the root's weight."""

    def own(leaf):
        summary = leaf.summary
        if kind == "impurity":
            return summary.weight * (summary.impurity or 0)
        if not tree.classes:
            return summary.weight * summary.spread**2
        return sum(
            weight
            * (tree.costs.of(actual=c, predicted=leaf.value) if tree.costs else c != leaf.value)
            for c, weight in zip(summary.classes, summary.class_weights, strict=True)
        )

    return sum(map(own, leaves(node))) / tree.root.summary.weight


def slow_path(tree, kind):
    """(alpha, subtree) pairs, by cutting the weakest link again and again."""

    def strength(address):
        node = subtree(tree, address)
        saved = risk_of(tree, as_leaf(node), kind) - risk_of(tree, node, kind)
        return saved / (len(leaves(node)) - 1)

    path = [(0.0, tree)]
    while children(tree.root):
        weakest = min(split_addresses(tree), key=strength)
        alpha, tree = strength(weakest), cut_at(tree, weakest)
        path.append((path.pop()[0] if alpha < path[-1][0] + 1e-11 else alpha, tree))
    return path


@settings(max_examples=100)
@given(trees(), risks)
def test_the_path_equals_cutting_one_weakest_link_at_a_time(tree, risk):
    path, (alphas, subtrees) = (
        pruning_path(tree, risk=risk),
        zip(*slow_path(tree, risk), strict=True),
    )
    assert path.alphas == pytest.approx(alphas)
    assert path.leaves == tuple(len(leaves(one)) for one in subtrees)
    assert path.risks == pytest.approx([risk_of(tree, one.root, risk) for one in subtrees])
    for given_alphas in (alphas, path.alphas):
        assert tuple(pruned(tree, CostComplexity(a, risk=risk)) for a in given_alphas) == subtrees


@given(trees(), risks)
def test_the_path_is_nested(tree, risk):
    subtrees = [
        pruned(tree, CostComplexity(a, risk=risk)) for a in pruning_path(tree, risk=risk).alphas
    ]
    for larger, smaller in pairwise(subtrees):
        assert set(split_addresses(smaller)) < set(split_addresses(larger))
    assert subtrees[-1].root == as_leaf(tree.root)


def rpart_data(name):
    if name == "penguins_complete":
        return table("penguins")[~np.isnan(table("penguins").x).any(axis=0)]
    if name == "cats_weight":
        return read_csv(table_path("cats"), "weight", ignore=["cat"])
    return table(name)


RPART_RUNS = [(name, "standard") for name in ("iris", "lenses", "credit_g", "diabetes", "cpu")]
RPART_RUNS += [("penguins_complete", "standard"), ("diamonds", "standard")]
RPART_RUNS += [(name, "full") for name in ("iris", "lenses", "fish", "loan", "cats", "cats_weight")]
RPART_RUNS += [(name, "full") for name in ("weather", "weather_numeric")]
RPART_RUNS += [("watermelon_2", "full"), ("watermelon_3", "full")]


@pytest.mark.parametrize(("name", "run"), RPART_RUNS)
def test_the_path_equals_rparts(name, run):
    answers = reference("rpart")
    options, answer = answers["options"][run], answers["sets"][name][run]
    stop = MinRows(options["minsplit"]) | MaxDepth(30)
    path = pruning_path(fit(cart(stop=stop, min_leaf=options["minbucket"]), rpart_data(name)))
    found = np.column_stack([path.alphas, np.subtract(path.leaves, 1), path.risks])[::-1]
    expected = np.array(answer.get("exact_cptable") or answer["cptable"])
    assert found / [path.risks[-1], 1, path.risks[-1]] == pytest.approx(expected, abs=1e-8)


@pytest.mark.parametrize("task", ["classification", "regression"])
def test_the_path_and_its_trees_equal_scikit_learns(task):
    if task == "regression":
        (x, y), theirs = make_friedman1(600, noise=1, random_state=0), DecisionTreeRegressor
    else:
        x, y = make_classification(1500, 6, flip_y=0.4, random_state=1)
        theirs = DecisionTreeClassifier
    x, weights = x.astype(np.float32), np.random.default_rng(0).uniform(0.5, 2, len(y))
    tree = fit(cart(min_leaf=25), dataset(x, y, weights=weights))
    path = pruning_path(tree, risk="impurity")
    expected = theirs(min_samples_leaf=25).cost_complexity_pruning_path(x, y, weights)
    assert path.alphas == pytest.approx(expected.ccp_alphas)
    assert path.risks == pytest.approx(expected.impurities)
    alpha = np.mean(path.alphas[6:8])
    expected = theirs(min_samples_leaf=25, ccp_alpha=alpha).fit(x, y, weights).predict(x)
    smaller = pruned(tree, CostComplexity(alpha, risk="impurity"))
    assert predict(smaller, x) == pytest.approx(expected)


def test_the_path_does_not_depend_on_the_scale_of_weights_or_targets():
    cpu = table("cpu")
    path = pruning_path(fit(cart(min_leaf=5), cpu))
    scaled = attrs.evolve(cpu, y=cpu.y * 1e-9, weights=cpu.weights * 1e-7)
    other = pruning_path(fit(cart(min_leaf=5), scaled))
    assert other.leaves == path.leaves
    assert np.multiply(other.alphas, 1e18) == pytest.approx(path.alphas)


def test_a_path_prints_and_converts():
    path = pruning_path(fit(cart(), table("iris")))
    assert str(path).splitlines()[-1].split() == ["0.3333", "1", "0.6667"]
    assert path.to_frame()["leaves"].tolist() == list(path.leaves)


def test_mistakes_are_named():
    with pytest.raises(StrategyError, match="Use risk='error'"):
        fit(cart(criterion=twoing, prune=CostComplexity(0.1, risk="impurity")), table("iris"))
    with pytest.raises(StrategyError, match="'gini'"):
        pruning_path(fit(cart(), table("iris")), risk="gini")
    with pytest.raises(StrategyError, match="alpha"):
        CostComplexity(-1)
    with pytest.raises(DataError, match="Expected a Tree"):
        pruning_path(cart())
