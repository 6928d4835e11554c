"""Predicting one encoded row, by matching on nodes."""

from collections.abc import Mapping
from typing import TypeAlias, assert_never, cast

import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.schema import Categorical, L, Label, Schema, Value
from treefold.model.costs import cheapest
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit, children
from treefold.model.tree import Tree, derived, flat_form
from treefold.prediction.batch import walk_block
from treefold.prediction.predictor import (
    block_outputs,
    costs_of,
    finished,
    is_voted,
    model_walker,
)
from treefold.prediction.routing import blend_shares, branch_taken, trees_of

MANY_NODES = 60_000  # a larger ensemble is walked in its flat form, so its nodes are never built

Values: TypeAlias = Mapping[str, Label | None]
"""An encoded row."""


def descend(node: Node[L], row: Values) -> Node[L]:
    """The leaf that a row reaches from `node`, or the first split that blends it."""
    while True:
        match node:
            case ThresholdSplit() if (value := row[node.feature]) is not None:
                node = node.below if value <= node.threshold else node.above  # type: ignore[operator]
            case Leaf():
                return node
            case ThresholdSplit() | Split():
                branch = branch_taken(node, row[node.feature])
                if branch == "blend":
                    return node
                node = children(node)[branch]
            case _:
                assert_never(node)


def leaves_reached(node: Node[L], row: Values) -> list[tuple[Leaf[L], float]]:
    """The leaves that a row reaches, in branch order, each with its share of the row."""
    reached, waiting = [], [(node, 1.0)]
    while waiting:
        node, share = waiting.pop()
        node = descend(node, row)
        if isinstance(node, Leaf):
            reached.append((node, share))
        else:
            below = children(node)
            waiting += [(below[i], share * part) for i, part in reversed(blend_shares(node))]
    return reached


def leaf_shares(leaf: Leaf[L]) -> Mapping[L, float]:
    """A leaf's probabilities. One that counts no classes is certain of its own value."""
    summary = leaf.summary
    return summary.shares if any(summary.inherited or summary.class_weights) else {leaf.value: 1.0}


def tree_number(tree: Tree[Value], row: Values) -> float:
    """What a regression tree predicts."""
    node = descend(tree.root, row)
    if isinstance(node, Leaf):
        return float(node.value)
    total = 0.0
    for leaf, share in leaves_reached(node, row):
        total += share * float(leaf.value)
    return total


def tree_shares(tree: Tree[L], row: Values) -> dict[L, float]:
    """A classification tree's probabilities."""
    totals = dict.fromkeys(tree.classes, 0.0)
    for leaf, share in leaves_reached(tree.root, row):
        for label, probability in leaf_shares(leaf).items():
            totals[label] += share * probability
    return totals


def row_sums(model: Model[Value], row: Values) -> list[float]:
    """The trees' outputs added up in order, from a boosted model's intercept or from zero."""
    sums = list(model.intercept) if isinstance(model, Boosted) else [0.0] * len(model.classes)
    trees = (model,) if isinstance(model, Tree) else model.trees
    if isinstance(model, Boosted) or not model.classes:
        sums = sums or [0.0]
        for index, tree in enumerate(trees):
            sums[index % len(sums)] += tree_number(tree, row)
    elif is_voted(model):
        for tree in trees:
            sums[model.classes.index(row_prediction(tree, row))] += 1
    else:
        for tree in trees:
            sums = [a + b for a, b in zip(sums, tree_shares(tree, row).values(), strict=True)]
    return sums


def row_outputs(model: Model[Value], row: Values) -> Floats:
    """(1, class) probabilities, or a (1, 1) number."""
    if not isinstance(model, Tree) and derived(model, _node_count) > MANY_NODES:
        walker = derived(model, model_walker)
        return block_outputs(model, walk_block(walker, row_matrix(model.schema, row), slice(0, 1)))
    return finished(model, np.array([row_sums(model, row)], np.float64))


def _node_count(model: Model[Value]) -> int:
    return sum(len(flat_form(tree)) for tree in trees_of(model))


def row_matrix(schema: Schema[Value], row: Values) -> Floats:
    """The row as the (feature, 1) matrix that kernels take."""
    x = np.full((len(schema.features), 1), np.nan)
    for position, column in enumerate(schema.features):
        if (value := row.get(column.name)) is not None:
            x[position, 0] = column.codes[value] if isinstance(column, Categorical) else value
    return x


def row_prediction(model: Model[L], row: Values) -> L:
    """The class or number that a model predicts."""
    match model:
        case Tree() if not model.classes:
            return cast(L, tree_number(model, row))
        case Tree() if isinstance(end := descend(model.root, row), Leaf):
            return end.value
        case Tree() | Forest() | Boosted():
            outputs = row_outputs(model, row)
            if not model.classes:
                return cast(L, outputs.item())
            return model.classes[cheapest(outputs, derived(model, costs_of)).item()]
        case _:
            assert_never(model)
