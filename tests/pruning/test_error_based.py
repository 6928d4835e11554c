import math
from statistics import NormalDist

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.pruning.support import pruned
from tests.support import table
from treefold import (
    Costs,
    Leaf,
    StrategyError,
    as_leaf,
    c45,
    cart,
    children,
    fit,
    id3,
    leaves,
    prune,
    refit,
    walk,
    with_children,
)
from treefold.prediction.routing import listed_branch
from treefold.pruning import CollapseUnhelpful, ErrorBased
from treefold.testing import datasets, trees


def added_errors(weight, errors, confidence):
    if errors < 1:
        base = weight * (1 - confidence ** (1 / weight))
        return base + errors * (added_errors(weight, 1, confidence) - base)
    if errors + 0.5 >= weight:
        return max(weight - errors, 0)
    z, f, n = NormalDist().inv_cdf(1 - confidence), (errors + 0.5) / weight, weight
    spread = math.sqrt(f / n - f * f / n + z * z / (4 * n * n))
    return (f + z * z / (2 * n) + z * spread) / (1 + z * z / n) * n - errors


@attrs.frozen
class SlowErrorBased:
    """C4.5's pruning by plain recursion, over lists of (row, weight)."""

    data: object
    confidence: float
    raising: bool

    def totals(self, entries):
        y = self.data.y
        return [sum(w for row, w in entries if y[row] == c) for c in range(len(self.data.classes))]

    def as_leaf(self, entries):
        totals = self.totals(entries)
        weight, errors = sum(totals), sum(totals) - max(totals)
        return errors + added_errors(weight, errors, self.confidence) if weight > 1e-6 else 0

    def divided(self, node, entries):
        column = self.data.schema[node.feature]
        parts, torn = [[] for _ in children(node)], []
        for row, weight in entries:
            cell = self.data.x[self.data.schema.position(node.feature), row]
            value = (
                cell if cell != cell or not hasattr(column, "values") else column.values[int(cell)]
            )
            branch = None if cell != cell else listed_branch(node, value)
            branch = node.missing if branch is None else branch
            (torn if branch == "blend" else parts[branch]).append((row, weight))
        known = [sum(w for _, w in part) for part in parts]
        shares = [k / sum(known) if sum(known) else 1 / len(known) for k in known]
        return [p + [(r, w * s) for r, w in torn if s] for p, s in zip(parts, shares, strict=True)]

    def errors(self, node, entries):
        if isinstance(node, Leaf):
            return self.as_leaf(entries)
        return sum(map(self.errors, children(node), self.divided(node, entries)))

    def prune(self, node, entries):
        if isinstance(node, Leaf):
            return node
        parts = self.divided(node, entries)
        node = with_children(node, list(map(self.prune, children(node), parts)))
        weights = [sum(w for _, w in part) for part in parts]
        heaviest = [
            c for c, w in zip(children(node), weights, strict=True) if w > max(weights) - 1e-6
        ]
        as_branch = self.errors(heaviest[-1], entries) if self.raising else math.inf
        as_tree = self.errors(node, entries)
        if self.as_leaf(entries) < min(as_tree, as_branch) + 0.100001:
            return as_leaf(node)
        return self.prune(heaviest[-1], entries) if as_branch < as_tree + 0.100001 else node

    def assert_same(self, found, expected, entries, parent=None):
        """The same tests, and summaries of the rows that now reach each node."""
        assert found.summary.class_weights == pytest.approx(self.totals(entries))
        assert found.summary.rows == len(entries)
        if not entries:
            assert found.summary.shares == pytest.approx(parent.summary.shares)
        assert type(found) is type(expected)
        if not isinstance(found, Leaf):
            assert found.feature == expected.feature
            assert getattr(found, "threshold", 0) == getattr(expected, "threshold", 0)
            parts = self.divided(found, entries)
            for triple in zip(children(found), children(expected), parts, strict=True):
                self.assert_same(*triple, found)


def assert_equals_twin(learner, data, confidence=0.25, raising=True):
    twin, entries = SlowErrorBased(data, confidence, raising), list(enumerate(data.weights))
    tree = fit(attrs.evolve(learner, prune=ErrorBased(confidence, raising=raising)), data)
    twin.assert_same(tree.root, twin.prune(fit(learner, data).root, entries), entries)
    assert tree == prune(fit(learner, data), ErrorBased(confidence, raising=raising), learner, data)
    return tree


@settings(max_examples=30)
@given(
    datasets(task="classification", max_rows=50),
    st.sampled_from([id3, cart]),
    st.sampled_from([0.25, 0.5, 0.05]),
    st.booleans(),
)
def test_it_equals_a_plain_recursion(data, recipe, confidence, raising):
    assert_equals_twin(recipe(), data, confidence, raising)


@pytest.mark.parametrize("name", ["labor", "soybean", "titanic"])
def test_raising_equals_a_plain_recursion_on_real_tables_with_missing_values(name):
    learner, data = c45(prune=None), table(name)
    assert assert_equals_twin(learner, data) != assert_equals_twin(learner, data, raising=False)


def test_costs_change_the_pruning_but_their_unit_does_not():
    data = table("credit_g")

    def shape(dear, cheap):
        costs = Costs.from_class_weights({"bad": dear, "good": cheap})
        learner = cart(costs=costs)
        tree = fit(cart(), data)
        tree = prune(refit(tree, learner, data), [CollapseUnhelpful(), ErrorBased()], learner, data)
        assert tree.costs == costs
        return [address for address, _ in walk(tree)]

    plain = fit(cart(prune=[CollapseUnhelpful(), ErrorBased()]), data)
    assert shape(1, 1) == shape(1e-6, 1e-6) == [address for address, _ in walk(plain)]
    assert shape(5, 1) == shape(5000, 1000) != shape(1, 1)


@given(trees(task="classification", costs=False), st.sampled_from([0.001, 1.1]))
def test_collapsing_equals_a_plain_recursion(tree, margin):
    def errors(node):
        return sum(leaf.summary.weight - max(leaf.summary.class_weights) for leaf in leaves(node))

    def collapsed(node):
        if errors(node) >= errors(as_leaf(node)) - margin:
            return as_leaf(node)
        return with_children(node, list(map(collapsed, children(node))))

    assert pruned(tree, CollapseUnhelpful(margin)).root == collapsed(tree.root)


def test_mistakes_are_named():
    with pytest.raises(StrategyError, match="Use CostComplexity"):
        fit(cart(prune=ErrorBased()), table("cpu"))
    for confidence in (0, 0.75, np.nan, "0.25"):
        with pytest.raises(StrategyError, match="confidence must be above 0 and at most"):
            ErrorBased(confidence)
    with pytest.raises(StrategyError, match=r"prune\(tree, pruner, learner, data\)"):
        prune(fit(cart(), table("iris")), ErrorBased())
