"""Which way a value goes at a split. These are the rules that the kernels follow in bulk."""

import operator
from functools import reduce
from typing import TypeAlias, assert_never, cast

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Label, Value
from treefold.errors import DataError
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.flat import BLEND
from treefold.model.nodes import Missing, Split, ThresholdSplit, children
from treefold.model.tree import Tree, derived, flat_form

AnySplit: TypeAlias = ThresholdSplit[Value] | Split[Value]


def listed_branch(node: AnySplit, value: Label | None) -> int | None:
    """The branch whose condition an encoded value meets, if any does."""
    match node:
        case ThresholdSplit():
            return None if value is None else int(cast(float, value) > node.threshold)
        case Split():
            for position, branch in enumerate(node.branches):
                if value in branch.values:
                    return position
            return None
        case _:
            assert_never(node)


def branch_taken(node: AnySplit, value: Label | None) -> Missing:
    """The branch that an encoded value takes, or "blend"."""
    branch = listed_branch(node, value)
    return node.missing if branch is None else branch


def blend_shares(node: AnySplit) -> tuple[tuple[int, float], ...]:
    """Each branch that weighs anything, with its share of the branches' weight."""
    weights = [child.summary.weight for child in children(node)]
    total = reduce(operator.add, weights)  # as the kernels add; `sum` compensates from Python 3.12
    return tuple((branch, weight / total) for branch, weight in enumerate(weights) if weight > 0)


def branch_shares(node: AnySplit, value: Label | None) -> tuple[tuple[int, float], ...]:
    """The branches that an encoded value goes down, each with its share of the row."""
    branch = branch_taken(node, value)
    return blend_shares(node) if branch == "blend" else ((branch, 1.0),)


def divide(
    node: AnySplit, data: Dataset[Value], rows: Ints, weights: Floats
) -> list[tuple[Ints, Floats]]:
    """The rows and weights that go down each branch, in the order they came."""
    taken = _branches_taken(node, data, rows)
    blended = taken == BLEND
    shares = dict(blend_shares(node)) if blended.any() else {}

    def down(branch: int) -> tuple[Ints, Floats]:
        if branch not in shares:
            kept = np.flatnonzero(taken == branch)
            return rows[kept], weights[kept]
        kept = np.flatnonzero((taken == branch) | blended)
        return rows[kept], weights[kept] * np.where(blended[kept], shares[branch], 1.0)

    return [down(branch) for branch in range(len(children(node)))]


def _branches_taken(node: AnySplit, data: Dataset[Value], rows: Ints) -> Ints:
    (values,) = data.matrix.floats(np.array([data.schema.position(node.feature)]), rows)
    missing = BLEND if node.missing == "blend" else node.missing
    match node:
        case ThresholdSplit():
            return np.where(np.isnan(values), missing, values > node.threshold)
        case Split():
            codes = cast(Categorical, data.schema[node.feature]).codes
            branch_of = np.full(len(codes) + 1, missing)
            for position, branch in enumerate(node.branches):
                branch_of[[codes[value] for value in branch.values if value in codes]] = position
            return branch_of[np.where(np.isnan(values), len(codes), values).astype(np.intp)]
        case _:
            assert_never(node)


def trees_of(model: Model[Value]) -> tuple[Tree[Label], ...]:
    """An ensemble's members, or a tree alone."""
    require_model(model)
    return (model,) if isinstance(model, Tree) else model.trees


def require_model(model: object) -> None:
    """Refuse a learner, a bare node or a table given in a model's place."""
    if not isinstance(model, (Tree, Forest, Boosted)):
        raise DataError(
            f"Expected a Tree, Forest or Boosted model, not a {type(model).__name__}. "
            "Get one from fit(learner, data), or wrap a node in Tree(root, schema)."
        )


def used_features(model: Model[Value]) -> frozenset[str]:
    """The features that the model splits on, or its leaves read: the only columns it needs."""
    require_model(model)
    return derived(model, _used_features)


def _used_features(model: Model[Value]) -> frozenset[str]:
    names = model.schema.names
    used = np.zeros(len(names) + 1, np.bool_)  # a leaf's feature, -1, marks the spare place
    for tree in trees_of(model):
        used[flat_form(tree).rules.feature] = True
    read = () if model.schema.estimator is None else model.schema.estimator.features
    return frozenset([*(names[feature] for feature in np.flatnonzero(used[:-1])), *read])
