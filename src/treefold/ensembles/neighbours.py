"""A forest as weights on its training rows: those that share a row's leaves are its neighbours."""

from collections.abc import Callable, Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._native.kernel import kernel, prepare
from treefold.criteria import divide
from treefold.data.dataset import Dataset
from treefold.data.encoding import Table, Unseen
from treefold.data.matrices import Matrix, as_matrix
from treefold.data.schema import Value
from treefold.ensembles.membership import (
    Averaging,
    as_forest,
    each_count,
    require_room,
    sample_weights,
)
from treefold.model.ensembles import Forest
from treefold.model.tree import Tree, derived, flat_form
from treefold.prediction.batch import Block, each_block, threads_for
from treefold.prediction.leafwise import node_numbers
from treefold.prediction.predict import encoded
from treefold.prediction.predictor import model_walker
from treefold.pruning.flow import Descent, upwards

_Leaves = tuple[Ints, Floats, Ints, Floats]  # as `_by_leaf` gives them


def forest_weights(
    forest: Averaging,
    training: Dataset[Value],
    table: Table,
    *,
    bagged: bool = True,
    unseen: Unseen = "missing",
    threads: int | None = None,
) -> Floats:
    """(row, training row): each training row's share of the weight in a row's leaf, over the trees.

    A training row weighs its own weight times its `in_bag` count. With `bagged=False` it counts
    once in every tree, and `training` may be any rows. A row that is blended has a part in several
    leaves, and a leaf with no training rows takes those of its parent. Each line adds up to 1.

    >>> from treefold import dataset, fit, predict, random_forest
    >>> data = dataset({"x": [1, 2, 3, 4, 5], "y": [1.5, 2.0, 4.0, 8.0, 9.5]}, "y")
    >>> forest = fit(random_forest(trees=10), data)
    >>> np.allclose(forest_weights(forest, data, data) @ data.target, predict(forest, data))
    True
    """
    forest = as_forest(forest, training)
    x = as_matrix(encoded(forest, table, unseen))
    require_room(x.shape[1], len(training), "Give the table in pieces, of fewer rows.")
    found = np.zeros((x.shape[1], len(training)))

    def fill(rows: slice, neighbours: Neighbours) -> None:
        prepare(neighbours.seconds(), _add_weights)
        _add_weights(neighbours, found[rows])

    places = np.arange(len(training))
    each_neighbourhood(forest, training, x, places, fill, bagged=bagged, threads=threads)
    return found


class Neighbours(NamedTuple):
    """A row visits some leaves, and each visit is to a run of members."""

    visits: Ints  # where each row's start, then where the last one's end
    runs: Ints  # (visit, 2): where its members start and end
    shares: Floats  # the visit's part of its row, over the trees and the members' total weight
    members: Ints  # training rows, by the places that they were given
    weights: Floats  # theirs

    def seconds(self) -> float:
        """About how long Python would take over them all."""
        return 1e-6 * float(np.diff(self.runs).sum())


def each_neighbourhood(
    forest: Forest[Value], training: Dataset[Value], x: Matrix, places: Ints,
    use: Callable[[slice, Neighbours], None], *, bagged: bool, threads: int | None,
) -> None:  # fmt: skip
    """Hand the rows of `x` to `use` in blocks, with their neighbours, on several threads."""
    trees, walker = forest.trees, derived(forest, model_walker)
    times = each_count(forest, training) if bagged else [np.ones(1, np.int64)] * len(trees)
    cells, roots = as_matrix(encoded(forest, training, "missing")), walker.roots.astype(np.int64)
    ends = np.empty((len(trees), len(training)), np.uint32)

    def note(rows: slice, block: Block) -> None:
        ends[:, rows] = block.ends

    def grouped(number: int, times: Ints) -> _Leaves:
        tree, own = trees[number], ends[number] - roots[number]
        weights = sample_weights(tree, training, times) if bagged else training.weights
        return _by_leaf(tree, *_reached(tree, cells, own, weights))

    def visit(rows: slice, block: Block) -> None:
        count = block.ends.shape[1]
        if walker.blend_room:
            some, local = x.take(np.arange(rows.start, rows.stop)), block.ends - roots[:, None]
            each = list(map(_reached, trees, repeat(some), local, repeat(np.ones(count))))
            at, nodes, shares = map(np.concatenate, zip(*each, strict=True))
            order, visits = at.argsort(kind="stable"), offsets(np.bincount(at))
            nodes = (nodes + roots.repeat([len(reached) for reached, _, _ in each]))[order]
            own, shares = runs[nodes], shares[order] * parts[nodes]
        else:  # looked up tree by tree, which stays in the cache
            visits, shares = np.arange(count + 1) * len(trees), parts.take(block.ends).T.ravel()
            own = np.ascontiguousarray(runs.take(block.ends, axis=0).swapaxes(0, 1)).reshape(-1, 2)
        use(rows, Neighbours(visits, own, shares, members, weights))

    with threads_for((x.shape[1] + len(training)) * len(trees), threads) as team:
        each_block(walker, cells, team, note)
        members, weights, runs, parts = _joined(
            team.map(lambda pair: grouped(*pair), list(enumerate(times))), places
        )
        each_block(walker, x, team, visit)


def _joined(each: Sequence[_Leaves], places: Ints) -> _Leaves:
    """All the trees' as one, with each row by its place, and 1 over (total × trees) for a total.

    Most leaves of a full tree have one row. They share a list of all the rows, which is short
    enough to stay in the cache.
    """
    members, weights, done = [places], [np.ones(len(places))], len(places)
    for rows, amounts, runs, totals in each:
        alone = np.flatnonzero(runs[:, 1] - runs[:, 0] == 1)
        own = rows[runs[alone, 0]]
        runs += done
        runs[alone, 0], runs[alone, 1], totals[alone] = own, own + 1, 1.0
        members.append(places[rows])
        weights.append(amounts)
        done += len(rows)
    runs, totals = np.concatenate([own[2] for own in each]), np.hstack([own[3] for own in each])
    return np.concatenate(members), np.concatenate(weights), runs, divide(1 / len(each), totals)


def _reached(
    tree: Tree[Value], x: Matrix, ends: Ints, weights: Floats
) -> tuple[Ints, Ints, Floats]:
    """The rows that weigh anything, their leaves in the flat form, and their weights there.

    `ends` is each row's leaf, or the first split that blends it.
    """
    flat, rows = flat_form(tree), (weights > 0).nonzero()[0]
    if not flat.rules.branches.take(ends).any():
        return rows, ends[rows], weights[rows]
    flows = (f.only(flat.rules.branches[f.nodes] == 0) for f in Descent(flat, x).flows(weights))
    each = [(flow.rows, flow.nodes[flow.at], flow.weights) for flow in flows]
    rows, nodes, amounts = map(np.concatenate, zip(*each, strict=True))
    return rows, nodes, amounts


def _by_leaf(tree: Tree[Value], rows: Ints, nodes: Ints, weights: Floats) -> _Leaves:
    """The rows and weights in the order of their leaves; each leaf's run of them, and its total."""
    flat = flat_form(tree)
    totals = np.bincount(nodes, weights, len(flat)).astype(np.float64, copy=False)
    has_empty = not (totals + flat.rules.branches).all()
    # From left to right, the leaves beneath any node make one run.
    numbers = node_numbers(tree).astype(np.int64) if has_empty else np.arange(len(flat))
    order = np.sort(numbers[nodes] << 32 | np.arange(len(nodes))) & 2**32 - 1
    bounds = offsets(np.bincount(numbers[nodes], minlength=len(flat)))
    runs = np.column_stack([bounds[numbers], bounds[numbers + 1]])
    if has_empty:
        for level, below, counts in upwards(flat):
            splits, firsts = level.start + counts.nonzero()[0], offsets(counts[counts > 0])
            totals[splits] = np.add.reduceat(totals[below], firsts[:-1])
            runs[splits] = np.array([runs[below][firsts[:-1], 0], runs[below][firsts[1:] - 1, 1]]).T
        parents = np.append(0, np.arange(len(flat)).repeat(flat.rules.branches))
        while len(empty := np.flatnonzero(totals == 0)):
            runs[empty], totals[empty] = runs[parents[empty]], totals[parents[empty]]
    return rows[order], weights[order], runs, totals


@kernel
def _add_weights(near: Neighbours, found: Floats) -> None:
    for row in range(len(found)):
        for visit in range(near.visits[row], near.visits[row + 1]):
            for entry in range(near.runs[visit, 0], near.runs[visit, 1]):
                found[row, near.members[entry]] += near.shares[visit] * near.weights[entry]
