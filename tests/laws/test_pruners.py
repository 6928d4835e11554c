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
    subtree,
    walk,
    with_children,
)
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
