import itertools
import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given

from tests.pruning.support import chain
from tests.support import table
from treefold import (
    Leaf,
    StrategyError,
    ThresholdSplit,
    Tree,
    as_leaf,
    cart,
    children,
    depth,
    fit,
    fold,
    id3,
    leaves,
    prune,
    random_forest,
    subtree,
    walk,
    with_children,
)
from treefold._checks.parts import name_of
from treefold.pruning import (
    CollapseUnhelpful,
    CostComplexity,
    ErrorBased,
    MaxLeaves,
    MergeAlike,
    PrePruning,
    ReducedError,
    prune_where,
)
from treefold.pruning.cutting import has_nodes
from treefold.testing import check_pruner, datasets, trees


def minimum_error(tree, training):
    """Niblett and Bratko's pruning, as a user would write it."""

    def laplace(summary):
        extra = len(tree.classes)
        wrong = summary.weight - max(summary.class_weights)
        return summary.weight * (wrong + extra - 1) / (summary.weight + extra)

    def combine(node, below):
        own, kept = laplace(node.summary), sum(error for _, error in below)
        if not below or own <= kept:
            return as_leaf(node), own
        return with_children(node, [child for child, _ in below]), kept

    return attrs.evolve(tree, root=fold(tree, combine)[0])


@prune_where
def light(node):
    return node.summary.weight < 4


ANY_TASK = [
    CollapseUnhelpful(),
    CostComplexity(0.02),
    CostComplexity(0.02, risk="impurity"),
    MaxLeaves(3),
    MergeAlike(),
    light,
]
CLASSES_ONLY = [ErrorBased(), ErrorBased(0.5, raising=False), minimum_error]


@pytest.mark.parametrize("pruner", ANY_TASK, ids=repr)
def test_pruners_for_any_task_obey_the_laws(pruner):
    check_pruner(pruner, data=datasets(max_rows=20), examples=15)


@pytest.mark.parametrize("pruner", [*CLASSES_ONLY, [CollapseUnhelpful(), ErrorBased()]])
def test_pruners_for_classes_obey_the_laws(pruner):
    check_pruner(pruner, examples=15)


@pytest.mark.parametrize("kind", [ReducedError, PrePruning])
@pytest.mark.parametrize("name", ["labor", "cpu"])
def test_validated_pruners_obey_the_laws(kind, name):
    check_pruner(kind(table(name)[::2]), data=table(name)[1::2], examples=8)


def forgets_costs(tree, training):
    return Tree(tree.root, tree.schema)


def adds_a_leaf(tree, training):
    feature = next((c.name for c in tree.schema.features if not hasattr(c, "values")), None)
    if feature is None:
        return tree
    return attrs.evolve(tree, root=ThresholdSplit(feature, 0, tree.root, tree.root))


def forgets_summaries(tree, training):
    below = [Leaf(as_leaf(child).value) for child in children(tree.root)]
    return attrs.evolve(tree, root=with_children(tree.root, below))


def every_other_time(tree, training, calls=itertools.count()):  # noqa: B008
    return attrs.evolve(tree, root=as_leaf(tree.root)) if next(calls) % 2 else tree


def returns_a_node(tree, training):
    return tree.root


def assumes_a_split(tree, training):
    return tree if tree.root.feature else None


@pytest.mark.parametrize(
    ("pruner", "law", "rows"),
    [
        (forgets_costs, "keep the tree's costs", 1),
        (adds_a_leaf, "add no leaves", 1),
        (forgets_summaries, "add up to their parent", 3),
        (every_other_time, "repeatable", 2),
        (returns_a_node, "must return a Tree", 1),
        (assumes_a_split, "raised AttributeError", 1),
    ],
)
def test_a_faulty_pruner_fails_on_a_few_rows(pruner, law, rows):
    with pytest.raises(AssertionError, match=f"{pruner.__name__} breaks a law.*{law}") as caught:
        check_pruner(pruner)
    shown = str(caught.value).partition("The smallest data found")[2]
    assert len(shown.splitlines()) - 2 <= rows


@pytest.mark.parametrize(
    "pruner", [*ANY_TASK, *CLASSES_ONLY, ReducedError(table("iris")), PrePruning(table("iris"))]
)
def test_pruners_are_values(pruner):
    copy = pickle.loads(pickle.dumps(pruner))
    assert (copy, hash(copy), repr(copy)) == (pruner, hash(pruner), repr(pruner))


@given(trees())
def test_untouched_subtrees_are_shared(tree):
    for pruner in ANY_TASK[:4] + ANY_TASK[5:]:
        smaller = prune(tree, pruner)
        assert smaller.costs == tree.costs
        for address, node in walk(smaller):
            assert (node is subtree(tree, address)) == (node == subtree(tree, address))


@pytest.mark.parametrize("pruner", [*ANY_TASK, ErrorBased()], ids=repr)
def test_cutting_arrays_equals_cutting_nodes(pruner):
    data, learner = table("breast_cancer"), id3()
    during = fit(id3(prune=pruner), data)
    by_hand = Tree(fit(learner, data).root, data.schema)
    assert during == prune(by_hand, pruner, learner, data) == Tree(during.root, data.schema)


def test_every_pruner_takes_a_tree_5000_levels_deep():
    tree, data = chain(5000)
    few = data[[0, 1, 4999, 5000]]
    gentle = [CollapseUnhelpful(), CostComplexity(0), MaxLeaves(9999), MergeAlike(), light]
    assert depth(prune(tree, [*gentle, ReducedError(few, strict=True)])) > 4990
    assert depth(prune(tree, PrePruning(few, strict=False))) > 0
    assert len(leaves(prune(tree, ErrorBased(raising=False), cart(), few))) < 5


def test_a_users_pruner_can_route_and_summarise_rows():
    def recount(tree, training):
        data = training.data
        parts = training.route(tree.root, np.arange(len(data)), data.weights)
        summaries = [training.summarise(*part) for part in parts]
        below = [Leaf(summary.value, summary=summary) for summary in summaries]
        return attrs.evolve(tree, root=with_children(tree.root, below))

    found, expected = (fit(id3(prune=p), table("vote")) for p in (recount, MaxLeaves(2)))
    for ours, theirs in zip(leaves(found), leaves(expected), strict=True):
        assert ours.summary.class_weights == pytest.approx(theirs.summary.class_weights)


@pytest.mark.parametrize(
    ("rows", "weights", "message"),
    [
        ([], [], "at least one row"),
        ([0], [0.0], "at least one row"),
        ([150], [1.0], "from 0 to 149"),
        ([-1], [1.0], "from 0 to 149"),
        ([True], [1.0], "flatnonzero"),
        ([0], [np.nan], "finite"),
        ([0, 1], [1.0, 1.0, 1.0], "broadcast"),
    ],
)
def test_a_pruner_that_summarises_impossible_rows_is_named(rows, weights, message):
    def careless(tree, training):
        training.summarise(rows, weights)

    with pytest.raises(StrategyError, match=f"careless raised .*{message}"):
        fit(cart(prune=careless), table("iris"))


def test_a_pruner_that_fails_only_once_is_still_reported():
    calls = itertools.count()

    def unseeded(tree, training):
        return tree if next(calls) else Tree(Leaf(tree.classes[0]), tree.schema)

    with pytest.raises(AssertionError, match="unseeded breaks a law"):
        check_pruner(unseeded, data=table("iris"))


@pytest.mark.parametrize(
    "pruner", [*ANY_TASK, *CLASSES_ONLY, ReducedError(table("vote")[1::2])], ids=name_of
)
def test_a_pruner_in_a_forest_prunes_each_tree(pruner):
    data = table("vote")[::2]
    grown, smaller = (fit(random_forest(cart(prune=p), trees=3), data) for p in (None, pruner))
    assert sum(len(leaves(t)) for t in smaller.trees) <= sum(len(leaves(t)) for t in grown.trees)
    for before, after in zip(grown.trees, smaller.trees, strict=True):
        if isinstance(pruner, ErrorBased):  # it needs the tree's own sample, which it must keep
            assert after.root.summary.class_weights == before.root.summary.class_weights
            assert len(leaves(after)) < len(leaves(before))
        else:
            assert after == prune(before, pruner)


@pytest.mark.parametrize(
    "pruner", [*ANY_TASK[:5], ErrorBased(), PrePruning(table("vote"))], ids=repr
)
def test_built_in_pruners_build_no_nodes_in_a_forest(pruner):
    forest = fit(random_forest(cart(prune=pruner), trees=3), table("vote"))
    assert not any(map(has_nodes, forest.trees))
