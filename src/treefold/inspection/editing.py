"""Edits that need no learner. Each returns a new tree that shares the untouched subtrees."""

import math
from collections.abc import Sequence
from itertools import accumulate
from typing import cast

import attrs
import numpy as np

from treefold.data.schema import L
from treefold.errors import DataError
from treefold.model.assembly import root_of
from treefold.model.costs import cheapest, cost_matrix
from treefold.model.nodes import Leaf, Node, as_leaf, children, with_children
from treefold.model.summary import Estimated, Summary, pooled
from treefold.model.traversal import fold, subtree
from treefold.model.tree import Tree, flat_form, require_tree
from treefold.pruning.cutting import with_root


def collapse(tree: Tree[L], at: Sequence[int]) -> Tree[L]:
    """The tree with a leaf in place of the subtree at an address.

    >>> from treefold import fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> subtree(collapse(tree, (2,)), (2,))
    Leaf('no')
    """
    return replace(tree, at, as_leaf(node_at(tree, at)))


def replace(tree: Tree[L], at: Sequence[int], node: Node[L]) -> Tree[L]:
    """The tree with `node` in place of the subtree at an address.

    The same rows come this way as before, so the new subtree's weights are scaled to the old one's
    and blends above keep their proportions. The summaries above are added up again, but an
    estimator's stay as they are, since they were made from those rows.

    >>> from treefold import fit, id3, load_sample, predict_one
    >>> tree = replace(fit(id3(), load_sample("weather")), (0,), Leaf("no"))
    >>> predict_one(tree, {"outlook": "overcast", "humidity": "high", "windy": None})
    'no'
    """
    old = node_at(tree, at)
    alone = Tree(node, tree.schema)  # refuses a node that does not fit, before its summary is used
    if (estimator := tree.schema.estimator) is not None:
        node = alone.root
        if root_of(flat_form(alone), tree.schema).summary.value != node.summary.value:
            raise DataError(f"This subtree does not estimate {estimator!r}. Take one that does.")
    if not len(at):
        return with_root(tree, node)
    new = _weighing_as(old.summary, node, tree.classes)
    alike = estimator is not None or _same_rows(old, new, tree.classes)
    ancestors = accumulate(at[:-1], lambda above, i: children(above)[i], initial=tree.root)
    for parent, branch in reversed(list(zip(ancestors, at, strict=True))):
        below = [new if i == branch else child for i, child in enumerate(children(parent))]
        new = with_children(parent, below)
        if not alike and parent.summary.weight > 0:
            new = attrs.evolve(new, summary=_added_up(tree, parent.summary, below))
    return with_root(tree, new)


def node_at(tree: Tree[L], at: Sequence[int]) -> Node[L]:
    """`subtree`, for the arguments of an edit."""
    require_tree(tree)
    if not isinstance(at, Sequence) or not all(isinstance(i, int | np.integer) for i in at):
        raise DataError(f"An address is a tuple of branch numbers, such as (0, 1), not {at!r}.")
    return subtree(tree, at)


def _weighing_as(place: Summary[L], root: Node[L], classes: tuple[L, ...]) -> Node[L]:
    """A subtree whose weights are scaled to add up to those of its new place."""
    weight = root.summary.weight
    complete = root.summary.classes == classes and root.summary.rows == place.rows
    if complete and math.isclose(weight, place.weight, rel_tol=1e-9):
        return root
    if weight == 0 < place.weight and not isinstance(root, Leaf):
        raise DataError(
            "No training row reached this subtree, so nothing says how rows divide in it. "
            "Write it out with fresh leaves, or use force_split."
        )

    def scaled(node: Node[L], below: Sequence[Node[L]]) -> Node[L]:
        share = node.summary.weight / weight if weight else 1.0
        summary = _with_weight(node, share * place.weight, classes)
        summary = attrs.evolve(summary, rows=place.rows if node is root else 0)
        if isinstance(node, Leaf):
            return Leaf(node.value, summary=summary)
        weights = [child.summary.weight for child in children(node)]
        unblendable = node.missing == "blend" and summary.weight == 0
        missing = weights.index(max(weights)) if unblendable else node.missing
        return with_children(attrs.evolve(node, summary=summary, missing=missing), below)

    return fold(root, scaled)


def _with_weight(node: Node[L], weight: float, classes: tuple[L, ...]) -> Summary[L]:
    """A node's summary at another weight, with its probabilities as they were."""
    summary = attrs.evolve(node.summary, weight=weight)
    if isinstance(summary, Estimated):
        return summary
    if not classes:  # `pooled` would take a hand-written whole number for a class
        return attrs.evolve(summary, value=cast(L, float(cast(float, summary.value))), classes=())
    by_class = summary.shares
    shares = tuple(by_class.get(label, 0.0) for label in classes)
    weights = tuple(share * weight for share in shares)
    inherited = () if weight else shares
    return attrs.evolve(summary, classes=classes, class_weights=weights, inherited=inherited)


def _same_rows(old: Node[L], new: Node[L], classes: tuple[L, ...]) -> bool:
    """Whether two nodes of equal weight add the same to their ancestors."""

    def numbers(node: Node[L]) -> tuple[float, ...]:
        summary = pooled([_with_weight(node, 1.0, classes)])
        return (*summary.class_weights, summary.mean or 0.0, summary.spread or 0.0)

    return old.summary.weight == 0 or np.allclose(numbers(old), numbers(new), rtol=1e-12, atol=0)


def _added_up(tree: Tree[L], old: Summary[L], below: Sequence[Node[L]]) -> Summary[L]:
    """An ancestor's summary over its new children. Its impurity is no longer known."""
    parts = [_with_weight(child, child.summary.weight, tree.classes) for child in below]
    total = attrs.evolve(pooled(parts), rows=old.rows, weight=old.weight)
    if not tree.classes:
        return total
    costs = None if tree.costs is None else cost_matrix(tree.costs, tree.classes)
    best = cheapest(np.array([total.class_weights]), costs)[0]
    return attrs.evolve(total, value=tree.classes[best])
