"""Pruners that look only at the tree."""

import heapq
from collections.abc import Callable, Sequence
from itertools import chain

import attrs
import numpy as np
from toolz import groupby

from treefold._basics.arrays import Array, Bools
from treefold._checks.parts import Decorated
from treefold._checks.settings import whole
from treefold.data.schema import L, Value
from treefold.errors import StrategyError
from treefold.model.flat import Flat
from treefold.model.flattening import breadth_first
from treefold.model.nodes import (
    Branch,
    Leaf,
    Node,
    Split,
    ThresholdSplit,
    as_leaf,
    with_children,
)
from treefold.model.summary import pooled
from treefold.model.traversal import fold
from treefold.model.tree import Tree, flat_form
from treefold.pruning.cutting import cut, with_root
from treefold.pruning.flow import sibling_sums, upwards
from treefold.pruning.training import Pruner, Training


@attrs.frozen
class MaxLeaves:
    """Keeps the splits that best-first growth would make before it had more than `leaves` leaves.

    The next split is the one with the most gain times weight. One with too many branches to fit
    is passed over.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> len(leaves(fit(cart(prune=MaxLeaves(4)), load_sample("iris"))))
    4
    """

    leaves: int = attrs.field(validator=whole(1))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        flat = flat_form(tree)
        first, merits = (
            flat.first_child.tolist(),
            (flat.rules.gain * flat.summaries.weight).tolist(),
        )
        unopened, spare = np.ones(len(flat), np.bool_), self.leaves - 1
        frontier = [(-merits[0], 0)]
        while frontier:
            _, node = heapq.heappop(frontier)
            below = range(first[node], first[node + 1])
            if 0 < len(below) <= spare + 1:
                unopened[node], spare = False, spare + 1 - len(below)
                for child in below:
                    heapq.heappush(frontier, (-merits[child], child))
        return cut(tree, unopened)


@attrs.frozen
class MergeAlike:
    """Merges sibling leaves that predict the same value, and drops a split left with one branch.

    Under an estimator it only makes a leaf of a split whose nodes all have one value, since the
    estimates of merged branches would need their rows.

    >>> from treefold import Numeric, Schema, prune
    >>> root = ThresholdSplit("x", 0, Leaf("a"), ThresholdSplit("x", 1, Leaf("b"), Leaf("b")))
    >>> prune(Tree(root, Schema([Numeric("x")], "y", ["a", "b"])), MergeAlike()).root
    ThresholdSplit('x', 0.0, Leaf('a'), Leaf('b'))
    """

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        flat = flat_form(tree)
        if tree.schema.estimator is not None:
            values = (node.summary.value for node in breadth_first(tree.root))
            return cut(tree, _unanimous(flat, np.fromiter(values, object)))
        tree = cut(tree, _unanimous(flat, flat.summaries.value))  # usually all, in a two-way tree
        return with_root(tree, fold(tree, _merged)) if _can_merge(flat_form(tree)) else tree


def _unanimous(flat: Flat, values: Array) -> Bools:
    """The nodes whose every descendant has the node's own value."""
    agreed = np.ones(len(flat), np.bool_)
    for level, below, counts in upwards(flat):
        differs = ~agreed[below] | (values[below] != values[level].repeat(counts))
        agreed[level] = sibling_sums(differs * 1.0, counts) == 0
    return agreed


def _can_merge(flat: Flat) -> bool:
    """Whether a leaf is an only child, or has a sibling leaf of its own value."""
    counts = flat.rules.branches
    parents = np.arange(len(flat)).repeat(counts)[counts[1:] == 0]
    values = flat.summaries.value[1:][counts[1:] == 0]
    order = np.lexsort((values, parents))
    twins = (parents[1:] == parents[:-1]) & (values[order[1:]] == values[order[:-1]])
    return bool(twins.any() or (counts[parents] == 1).any())


def _merged(node: Node[L], below: Sequence[Node[L]]) -> Node[L]:
    def prediction(branch: int) -> tuple[bool, object]:
        child = below[branch]
        return (True, child.value) if isinstance(child, Leaf) else (False, branch)

    node = with_children(node, below)
    groups = list(groupby(prediction, range(len(below))).values())
    if len(groups) == 1 and isinstance(first := below[0], Leaf):
        return Leaf(first.value, summary=attrs.evolve(node.summary, value=first.value))
    if not isinstance(node, Split) or len(groups) == len(below):
        return node
    branches = tuple(_joined([node.branches[branch] for branch in group]) for group in groups)
    moved = {old: new for new, group in enumerate(groups) for old in group}
    missing = node.missing if node.missing == "blend" else moved[node.missing]
    return attrs.evolve(node, branches=branches, missing=missing)


def _joined(branches: Sequence[Branch[L]]) -> Branch[L]:
    """One branch for several that end in leaves of one value."""
    if len(branches) == 1:
        return branches[0]
    summaries = [branch.node.summary for branch in branches]
    filled = [summary for summary in summaries if summary.weight > 0]
    value = as_leaf(branches[0].node).value
    summary = attrs.evolve(filled[0] if len(filled) == 1 else pooled(summaries), value=value)
    values = chain.from_iterable(branch.values for branch in branches)
    return Branch(values, Leaf(value, summary=summary))


Predicate = Callable[[ThresholdSplit[Value] | Split[Value]], bool | np.bool_]


@attrs.frozen(repr=False, getstate_setstate=False)
class _PruneWhere(Decorated):
    function: Predicate

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        def pruned(node: Node[L], below: Sequence[Node[L]]) -> Node[L]:
            node = with_children(node, below)
            return as_leaf(node) if not isinstance(node, Leaf) and self._holds(node) else node

        return with_root(tree, fold(tree, pruned))

    def _holds(self, node: ThresholdSplit[Value] | Split[Value]) -> bool:
        answer: object = self.function(node)
        if not isinstance(answer, bool | np.bool_):
            raise StrategyError(f"{self!r} must return True or False, not {answer!r}.")
        return bool(answer)


def prune_where(predicate: Predicate) -> Pruner:
    """A pruner that makes a leaf of each split for which `predicate` holds, from the leaves up.

    The predicate sees a split after its children have been pruned.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> @prune_where
    ... def nearly_pure(node):
    ...     return max(node.summary.shares.values()) > 0.9
    >>> len(leaves(fit(cart(prune=nearly_pure), load_sample("iris"))))
    3
    """
    return _PruneWhere(predicate)
