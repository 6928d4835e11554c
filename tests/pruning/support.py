"""Slow, obvious measures that the pruners' tests share."""

import attrs
import numpy as np
from hypothesis import strategies as st

from treefold import (
    Dataset,
    Leaf,
    Numeric,
    Schema,
    Summary,
    ThresholdSplit,
    Tree,
    as_leaf,
    children,
    predict,
    walk,
    with_children,
)
from treefold.data.encoding import encode
from treefold.pruning.training import NoTraining
from treefold.testing import rows, trees


def pruned(tree, pruner):
    return pruner(tree, NoTraining())


def cut_at(tree, *addresses):
    """The tree with leaves at these addresses."""

    def rebuilt(node, address):
        if address in addresses:
            return as_leaf(node)
        below = [rebuilt(child, (*address, i)) for i, child in enumerate(children(node))]
        return with_children(node, below)

    return attrs.evolve(tree, root=rebuilt(tree.root, ()))


def split_addresses(tree):
    return [address for address, node in walk(tree) if children(node)]


def row_losses(tree, data):
    """Each row's cost or squared error, by `predict`."""
    pairs = zip(data.target.tolist(), predict(tree, data).tolist(), strict=True)
    if not tree.classes:
        return np.array([(a - p) ** 2 for a, p in pairs])
    if tree.costs is None:
        return np.array([float(a != p) for a, p in pairs])
    return np.array([tree.costs.of(actual=a, predicted=p) for a, p in pairs])


def loss(tree, data):
    return row_losses(tree, data) @ data.weights


@st.composite
def trees_with_data(draw, **options):
    """A generated tree, and labelled rows that are hard for it."""
    tree = draw(trees(**options))
    table = draw(st.lists(rows(tree), min_size=8, max_size=20))
    column = st.integers(0, len(tree.classes) - 1) if tree.classes else st.integers(-8, 8)
    y = [draw(column) for _ in table]
    weights = [draw(st.sampled_from([1.0, 2.0, 0.5, 0.0])) for _ in table[1:]]
    x = encode(table, tree.schema)
    return tree, Dataset(tree.schema, x, np.array(y), np.array([1.0, *weights]))


def chain(depth):
    """A tree `depth` levels deep that tells even from odd, with its rows."""
    schema = Schema([Numeric("x")], "y", ["even", "odd"])

    def leaf(x):
        weights = (1.0 - x % 2, 1.0 * (x % 2))
        label = schema.classes[x % 2]
        return Leaf(
            label, summary=Summary(label, rows=1, classes=schema.classes, class_weights=weights)
        )

    root = leaf(depth)
    for x in reversed(range(depth)):
        root = ThresholdSplit("x", x + 0.5, leaf(x), root, gain=1.0)
    x = np.arange(depth + 1)
    return Tree(root, schema), Dataset(schema, x[None], x % 2, np.ones(depth + 1))
