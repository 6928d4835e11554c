"""Stopping rules."""

import numpy as np
import pytest
import scipy.stats
from pytest import approx

from tests.growth.tables import random_table, splits
from treefold import (
    Leaf,
    StrategyError,
    cart,
    children,
    dataset,
    fit,
    id3,
    load_sample,
    subtree,
    walk,
)
from treefold.criteria import split_score
from treefold.stopping import MaxDepth, MinGain, MinRows, NotSignificant, stopping_rule

DATA = random_table(0, 120, ["real", "abcd", 6], 3, 0.1, "whole")


@stopping_rule
def light(node):
    return node.weight < 40


@stopping_rule
def lopsided(node, split):
    return split.rows.min() < 0.1 * node.rows


@pytest.mark.parametrize("bins", [None, 8])
@pytest.mark.parametrize(
    ("rule", "stops"),
    [
        (MaxDepth(0), lambda depth, node: True),
        (MaxDepth(3), lambda depth, node: depth >= 3),
        (MinRows(20), lambda depth, node: node.summary.rows < 20),
        (MinGain(0.04), lambda depth, node: node.gain < 0.04),
        (light, lambda depth, node: node.summary.weight < 40),
        (lopsided, lambda _, n: min(c.summary.rows for c in children(n)) < 0.1 * n.summary.rows),
        (MaxDepth(4) | MinGain(0.04), lambda depth, node: depth >= 4 or node.gain < 0.04),
        (MaxDepth(2) & MinGain(0.1), lambda depth, node: depth >= 2 and node.gain < 0.1),
        (MaxDepth(2) & ~light, lambda depth, node: depth >= 2 and node.summary.weight >= 40),
        (~(MinGain(0.2) | light), lambda _, n: n.gain >= 0.2 and n.summary.weight >= 40),
    ],
    ids=lambda value: "" if hasattr(value, "__code__") else str(value),
)
def test_a_rule_cuts_the_full_tree_where_it_holds(rule, stops, bins):
    full = fit(cart(bins=bins), DATA)
    expected = [
        split
        for split in splits(full)
        if not any(stops(n, subtree(full, split[0][:n])) for n in range(len(split[0]) + 1))
    ]
    assert splits(fit(cart(stop=rule, bins=bins), DATA)) == expected


def test_a_limit_that_is_just_met_does_not_stop():
    data = dataset({"x": [1, 2, 3]}, list("abb"))
    assert fit(cart(stop=MinRows(3) | MinGain(4 / 9)), data).root.threshold == 1.5


def test_a_predicate_is_shown_the_node_and_its_split():
    shown = []
    spy = stopping_rule(lambda node, split: not shown.append((node, split)))
    fit(id3(stop=spy), load_sample("weather"))
    ((node, split),) = shown
    assert (node.depth, node.rows, node.weight, node.statistics.tolist()) == (0, 14, 14, [5, 9])
    assert (node.impurity, split.gain) == approx((0.9403, 0.2467), abs=1e-4)
    assert (split.feature, split.children.tolist()) == ("outlook", [[0, 4], [2, 3], [3, 2]])
    assert split.rows.tolist() == split.weights.tolist() == [4, 5, 5]


def test_a_rule_that_ignores_the_split_saves_the_search():
    never_called = split_score(lambda children: 1 / 0)
    learner = cart(criterion=never_called, stop=MinGain(0.1) | stopping_rule(lambda node: True))
    assert isinstance(fit(learner, DATA).root, Leaf)


def test_a_rule_adds_to_the_recipes_own_conditions():
    exclusive_or = dataset({"a": list("ttff"), "b": list("tftf")}, list("nyyn"))
    assert len(list(walk(fit(id3(stop=MaxDepth(5)), exclusive_or)))) == 1
    assert len(list(walk(fit(cart(stop=MaxDepth(5)), exclusive_or)))) == 7


@pytest.mark.parametrize("shape", [(2, 2), (3, 2), (4, 2), (3, 3), (6, 4)])
def test_significance_is_that_of_the_chi_square_test(shape):
    counts = np.random.default_rng(1).integers(1, 12, shape)
    values, labels = np.indices(shape).reshape(2, -1).repeat(counts.ravel(), axis=1)
    data = dataset({"c": values}, labels, categorical=["c"])
    p = scipy.stats.chi2_contingency(counts, correction=False).pvalue
    assert isinstance(fit(id3(stop=NotSignificant(p * 0.9999)), data).root, Leaf)
    assert not isinstance(fit(id3(stop=NotSignificant(p * 1.0001)), data).root, Leaf)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: MaxDepth(-1), "depth"),
        (lambda: MaxDepth(2.5), "2.5"),
        (lambda: MinGain(np.nan), "nan"),
        (lambda: NotSignificant(5), "alpha"),
        (lambda: MaxDepth(2) or MinRows(3), "Join stopping rules with"),
        (lambda: MaxDepth(2) | (lambda node: True), "a stopping rule"),
        (lambda: cart(stop=lambda node: True), "@stopping_rule"),
        (lambda: fit(cart(stop=NotSignificant()), random_table(0, 9, ["real"], 0)), "class counts"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(StrategyError, match=message):
        make()
