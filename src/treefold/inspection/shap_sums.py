"""SHAP values of a sum of trees: the arrays that the kernel needs, and the blocks of rows."""

from collections.abc import Sequence
from functools import cache
from itertools import groupby
from typing import NamedTuple

import attrs
import numpy as np
from numpy.polynomial.legendre import leggauss

from treefold._basics.arrays import Array, Floats, Ints, offsets, read_only
from treefold._parallel.threads import Threads
from treefold.data.schema import Value
from treefold.inspection.shap_kernels import add_shap
from treefold.model.tree import Tree, flat_form
from treefold.prediction.kernels import note_branches
from treefold.prediction.walker import forks_of, joined_rules

GROUP_NODES = 2**13  # small trees go to the kernel together, about this many nodes at a time
BLOCK_ROWS = 128
SCRATCH_CELLS = 2**23  # fewer rows make a block where a tree is very deep or large


@attrs.frozen(eq=False)
class Group:
    """Some trees end to end. `shares` is each node's part of its parent's training weight."""

    forks: Array
    listed: Ints
    features: Ints
    shares: Floats
    outputs: Floats
    roots: Ints
    depth: int
    points: int
    expected: Floats


def groups_of(trees: Sequence[Tree[Value]], outputs: Sequence[Floats]) -> list[Group]:
    """Trees made ready for the kernel, given each one's (node, output) table."""
    starts = offsets(np.array([len(table) for table in outputs], np.int64))
    runs = (list(run) for _, run in groupby(range(len(trees)), lambda i: starts[i] // GROUP_NODES))
    return [_group([trees[i] for i in run], [outputs[i] for i in run]) for run in runs]


def _group(trees: Sequence[Tree[Value]], tables: Sequence[Floats]) -> Group:
    rules, roots, first = joined_rules(trees)
    forks, listed = forks_of(trees, rules, first)
    outputs = np.ascontiguousarray(np.concatenate(tables))
    parents = _parents(rules.branches, roots)
    shares = _shares(forks["weight"], parents, roots)
    reach = np.where(rules.branches == 0, _path_products(shares, parents), 0.0)
    depth = max(flat_form(tree).depth for tree in trees)
    distinct = min(depth, len(np.unique(rules.feature)) - 1)  # the most features on one path
    features, points = rules.feature.astype(np.int32), max((distinct + 1) // 2, 1)
    expected = (reach[:, None] * outputs).sum(axis=0)
    return Group(forks, listed, features, shares, outputs, roots, depth, points, expected)


def _parents(branches: Ints, roots: Ints) -> Ints:
    """Each node's parent; a root's is itself."""
    parents = np.arange(len(branches))
    parents[np.delete(parents, roots)] = parents.repeat(branches)
    return parents


def _shares(weights: Floats, parents: Ints, roots: Ints) -> Floats:
    """Branches that all weigh nothing share alike."""
    is_child = np.ones(len(parents))
    is_child[roots] = 0.0
    weighty = np.bincount(parents, weights * is_child)[parents] > 0
    weights = np.where(weighty, weights, 1.0) * is_child
    totals = np.bincount(parents, weights)[parents]
    shares: Floats = np.divide(weights, totals, out=np.ones(len(parents)), where=is_child > 0)
    return shares


def _path_products(shares: Floats, parents: Ints) -> Floats:
    """The product of the shares from the root to each node, doubling the steps in each pass."""
    while True:
        shares, further = shares * shares[parents], parents[parents]
        if np.array_equal(further, parents):
            return shares
        parents = further


def shap_of_sum(groups: Sequence[Group], x: Floats, width: int, threads: Threads) -> Floats:
    """The (row, feature, output) SHAP values of the trees' outputs added together."""
    features, count = x.shape
    values = np.empty((count, features, width))
    cells = (len(g.forks) + (g.depth + 1) * g.points * (width + 2) for g in groups)
    size = min(BLOCK_ROWS, max(SCRATCH_CELLS // max(cells, default=1), 1))

    def fill(start: int) -> None:
        block = np.zeros((features, width, min(size, count - start)))
        for group in groups:
            _add_group(group, read_only(x), start, block)
        values[start : start + size] = block.transpose(2, 0, 1)

    threads.map(fill, range(0, count, size))
    return values


class _Scratch(NamedTuple):
    path: Ints
    latest: Ints
    hidden: Floats
    known: Floats
    inverse: Floats
    product: Floats
    beneath: Floats


def _add_group(group: Group, x: Floats, start: int, values: Floats) -> None:
    features, width, rows = values.shape
    taken = np.empty((len(group.forks), rows), np.int32)
    note_branches(group.forks, group.listed, group.features, x, start, taken)
    points, weights = _quadrature(group.points)
    levels = group.depth + 1
    scratch = _Scratch(
        path=np.zeros((levels, 3), np.int64),
        latest=np.zeros(features, np.int64),
        hidden=np.ones(levels),
        known=np.ones((levels, rows)),
        inverse=np.ones((levels, len(points), rows)),
        product=np.tile(weights[:, None], (levels, 1, rows)),
        beneath=np.zeros((levels, width, len(points), rows)),
    )
    add_shap(
        group.forks,
        group.features,
        group.shares,
        group.outputs,
        group.roots,
        taken,
        points,
        *scratch,
        values,
    )


@cache
def _quadrature(count: int) -> tuple[Floats, Floats]:
    """Points and weights on [0, 1] that integrate a polynomial of degree below 2 × count."""
    points, weights = leggauss(count)
    return (points + 1) / 2, weights / 2
