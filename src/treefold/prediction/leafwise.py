"""Which leaves rows reach, and means over those leaves."""

from collections.abc import Callable
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._checks.parts import blaming, name_of
from treefold.data.encoding import Table, Unseen
from treefold.data.schema import L, Value
from treefold.errors import DataError, StrategyError
from treefold.model.assembly import summaries_of
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.tree import Tree, derived, flat_form
from treefold.prediction.batch import Block, each_block, threads_for, tree_outputs
from treefold.prediction.predict import encoded
from treefold.prediction.predictor import model_walker
from treefold.prediction.routing import trees_of


def leaf_numbers(
    model: Model[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> Ints:
    """Each row's leaf, as its position in `leaves(tree)`: (row,), or (row, tree) for an ensemble.

    A row that is blended over several leaves gets −1. The options are those of `predict`.

    >>> from treefold import fit, id3, leaves, load_sample
    >>> data = load_sample("weather")
    >>> tree = fit(id3(), data)
    >>> [leaves(tree)[number].value for number in leaf_numbers(tree, data[:3])]
    ['no', 'no', 'yes']
    """
    x, count = encoded(model, table, unseen), len(trees_of(model))
    found = np.empty((count, x.shape[1]), np.int32)

    def note(rows: slice, block: Block) -> None:
        found[:, rows] = numbers.take(block.ends)

    if count:
        numbers = derived(model, _numbers_of)
        with threads_for(found.size, threads) as team:
            each_block(derived(model, model_walker), x, team, note)
    return found[0] if isinstance(model, Tree) else found.T


def _numbers_of(model: Model[Value]) -> Ints:
    return np.concatenate(list(map(node_numbers, trees_of(model))))


def node_numbers(tree: Tree[Value]) -> Ints:
    """For each node of the flat form, its place among the leaves; −1 for a split."""
    flat = flat_form(tree)
    branches, starts, first = flat.rules.branches, flat.level_starts, flat.first_child
    splits = [start + branches[start:end].nonzero()[0] for start, end in pairwise(starts[:-1])]
    beneath, before = (branches == 0).astype(np.int32), np.zeros(len(flat), np.int32)
    for nodes in reversed(splits):
        children = slice(first[nodes[0]], first[nodes[-1] + 1])
        running, firsts = offsets(beneath[children]), first[nodes] - children.start
        before[children] = running[:-1] - running[firsts].repeat(branches[nodes])  # among siblings
        beneath[nodes] = np.add.reduceat(beneath[children], firsts)
    for nodes in splits:
        before[first[nodes[0]] : first[nodes[-1] + 1]] += before[nodes].repeat(branches[nodes])
    return np.where(branches == 0, before, -1)


def leaf_means(
    model: Tree[L] | Forest[L],
    table: Table,
    function: Callable[[L], ArrayLike],
    *,
    unseen: Unseen = "missing",
    threads: int | None = None,
) -> Floats:
    """(row, …): the mean of `function(leaf.value)` over the leaves that each row reaches.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> leaf_means(fit(id3(), data), data[:3], len).tolist()
    [2.0, 2.0, 3.0]
    """
    x, trees = encoded(model, table, unseen), trees_of(model)
    if isinstance(model, Boosted):
        raise DataError("A boosted model's leaves are added, not averaged. Use predict_scores.")
    total: Any = 0.0
    for tree in trees:
        flat = flat_form(tree)
        leaves = np.flatnonzero(flat.rules.branches == 0)
        summaries: list[Any] = summaries_of(flat.summaries.take(leaves), tree.schema)
        found = blaming(function, _applied, function, [summary.value for summary in summaries])
        outputs = np.zeros((len(flat), found[0].size))
        outputs[leaves] = found.reshape(len(leaves), -1)
        if np.ndim(total) and total.shape[1:] != found.shape[1:]:
            raise StrategyError(f"{name_of(function)} must give equally many numbers for any leaf.")
        with threads_for(x.shape[1], threads) as team:
            total += tree_outputs(tree, x, team, outputs).reshape(x.shape[1], *found.shape[1:])
    return np.asarray(total / len(trees))


def _applied(function: Callable[[L], ArrayLike], values: list[L]) -> Floats:
    return np.array(list(map(function, values)), np.float64)
