"""Forcing a split on a tree, and regrowing beneath it."""

from collections.abc import Iterable, Sequence
from datetime import date
from typing import TypeAlias, cast

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform, encode_row
from treefold.data.rows import every_row
from treefold.data.schema import Categorical, L, Label, Schema, Value
from treefold.errors import DataError
from treefold.inspection.editing import node_at, replace
from treefold.inspection.editing_by_rows import learner_for, training_for, warn_of_constraints
from treefold.learner import TreeLearner, best_split, regrow, score_split
from treefold.model.nodes import (
    Branch,
    Leaf,
    Missing,
    Node,
    Split,
    ThresholdSplit,
    children,
    with_children,
)
from treefold.model.summary import Summary, empty_below
from treefold.model.tree import Tree
from treefold.prediction.routing import divide
from treefold.pruning import CostComplexity, MaxLeaves, PrePruning, Pruner, ReducedError
from treefold.pruning.resummarising import resummarised
from treefold.pruning.training import Pruners, in_sequence

AnySplit: TypeAlias = ThresholdSplit[L] | Split[L]


def force_split(
    tree: Tree[L],
    learner: TreeLearner,
    data: Dataset[Value],
    feature: str,
    *,
    at: Sequence[int] = (),
    threshold: float | date | None = None,
    groups: Iterable[Iterable[Label]] | None = None,
    missing: Missing | None = None,
) -> Tree[L]:
    """The tree with a split on `feature` at an address, and new subtrees beneath it.

    Args:
        tree: The tree to edit.
        learner: Settles whatever is not given here, then grows and prunes each branch. Its depths
            count from the tree's root. It never prunes the forced split.
        data: The training rows, all of them.
        feature: The column to split on.
        at: The address; by default the root.
        threshold: For a number or time, the largest value that goes below.
        groups: For categories, those of each branch. Any others get one more branch.
        missing: The branch that missing values take, or "blend".

    >>> from treefold import cart, fit, load_sample
    >>> iris = load_sample("iris")
    >>> root = force_split(fit(cart(), iris), cart(), iris, iris.schema.names[0], threshold=5).root
    >>> root.threshold, root.below.summary.rows
    (5.0, 32)
    """
    node_at(tree, at)
    learner = learner_for(tree, learner)
    warn_of_constraints("force_split", learner)
    training = training_for(tree, learner, data)
    everything = training.data

    def refitted(whole: Tree[L], address: Sequence[int]) -> Node[L]:
        """A node summed up with those above it, from which it may inherit estimates."""
        return node_at(resummarised(whole, training, everywhere=True), address)

    here = _reaching(tree.root, at, everything)
    if not len(here):
        raise DataError(f"No row of the data reaches {tuple(at)}. Use replace for such a place.")
    if tree.schema.estimator is None:
        summary = training_for(tree, learner, here).summarise(np.arange(len(here)), here.weights)
    else:
        summary = refitted(tree, at).summary
    split = _test(learner, here, summary, feature, threshold, groups)
    if missing is not None:
        split = attrs.evolve(split, missing=missing)
    elif threshold is not None or groups is not None:
        split = _with_missing_rule(split, learner, here)
    stump = replace(tree, at, split)

    def grown(branch: int) -> Node[L]:
        rows = _reaching(split, [branch], here)
        if not len(rows):
            return Leaf(summary.value, summary=empty_below(summary))
        share = float(rows.weights.sum() / everything.weights.sum())
        pruners = in_sequence([learner.tidy, learner.prune])
        local = [_local(pruner, stump, (*at, branch), share) for pruner in pruners]
        if not _suffices(rows):
            return refitted(stump, (*at, branch))
        return regrow(attrs.evolve(learner, tidy=None, prune=local), rows, len(at) + 1)

    scored = attrs.evolve(split, gain=score_split(learner, here, split))
    return replace(tree, at, with_children(scored, list(map(grown, range(len(children(split)))))))


def _suffices(data: Dataset[Value]) -> bool:
    """Whether a tree can grow from these rows alone. They may hold no event, or only one arm."""
    if (estimator := data.schema.estimator) is None:
        return True
    try:
        estimator.suited(rows := every_row(data))
    except DataError:
        return False
    return not np.isnan(estimator.estimates(rows)).any()


def _test(
    learner: TreeLearner,
    data: Dataset[L],
    summary: Summary[L],
    feature: str,
    threshold: float | date | None,
    groups: Iterable[Iterable[Label]] | None,
) -> AnySplit[L]:
    """The split as a stump whose leaves have the proportions to blend by."""
    column, leaf = data.schema[feature], Leaf(summary.value, summary=summary)
    split: AnySplit[L] | None
    if isinstance(column, Categorical) and threshold is not None:
        raise DataError(f"Column {feature!r} has categories, so no threshold. Give groups=.")
    if groups is not None:
        if not isinstance(column, Categorical):
            raise DataError(f"Column {feature!r} has no categories to group. Give threshold=.")
        split = Split(feature, _branches(column, groups, leaf), summary=summary)
    elif threshold is not None:
        cut = encode_row({feature: threshold}, Schema([column]))[feature]
        if cut is None:
            raise DataError(f"The threshold on {feature!r} is {threshold!r}. Give a number.")
        split = ThresholdSplit(feature, float(cut), leaf, leaf, summary=summary)
    elif (split := best_split(learner, data, feature)) is None:
        raise DataError(
            f"The learner finds no split on {feature!r} among the {len(data):,} rows here. "
            "Give threshold= or groups=, or lower min_leaf."
        )
    Tree(split, data.schema)  # refuses unknown and repeated categories
    known = np.flatnonzero(~np.isnan(data.matrix[data.schema.position(feature)]))
    if not len(known):
        raise DataError(f"Column {feature!r} is missing in every row here. Choose another.")
    weights = [float(part.sum()) for _, part in divide(split, data, known, data.weights[known])]
    below = [Leaf(leaf.value, summary=attrs.evolve(summary, weight=w)) for w in weights]
    return cast(AnySplit[L], with_children(split, below))


def _branches(
    column: Categorical, groups: Iterable[Iterable[Label]], leaf: Leaf[L]
) -> tuple[Branch[L], ...]:
    branches = [Branch(group, leaf) for group in groups]
    if others := set(column.values).difference(*(branch.values for branch in branches)):
        branches.append(Branch(others, leaf))
    if len(branches) < 2:
        raise DataError(f"The groups make one branch on {column.name!r}. Give two or more.")
    return tuple(branches)


def _with_missing_rule(split: AnySplit[L], learner: TreeLearner, data: Dataset[L]) -> AnySplit[L]:
    """Missing values blend, or take the branch that scores best, or with none seen the heaviest."""
    if learner.missing == "blend":
        return attrs.evolve(split, missing="blend")
    weights = [child.summary.weight for child in children(split)]
    options = [attrs.evolve(split, missing=branch) for branch in range(len(weights))]
    if not np.isnan(data.matrix[data.schema.position(split.feature)]).any():
        return options[weights.index(max(weights))]
    return max(options, key=lambda option: score_split(learner, data, option))


def _reaching(node: Node[L], at: Sequence[int], data: Dataset[L]) -> Dataset[L]:
    """The rows that reach an address, each with the weight that gets there."""
    rows: Ints = np.flatnonzero(data.weights)
    weights: Floats = data.weights[rows]
    for branch in at:
        assert not isinstance(node, Leaf)
        rows, weights = divide(node, data, rows, weights)[branch]
        node = children(node)[branch]
    return attrs.evolve(data[rows], weights=weights)


def _local(pruner: Pruner, tree: Tree[L], at: Sequence[int], share: float) -> Pruners:
    """A pruner that does to one branch alone what `pruner` would do to it within the tree."""
    match pruner:
        case CostComplexity():
            return attrs.evolve(pruner, alpha=pruner.alpha / share)
        case ReducedError() | PrePruning():
            validation = conform(pruner.validation, tree.schema, "validation set")
            rows = _reaching(tree.root, at, validation)
            if len(rows):
                return attrs.evolve(pruner, validation=rows)
            keeps_untried_splits = pruner.strict == isinstance(pruner, ReducedError)
            return None if keeps_untried_splits else MaxLeaves(1)
        case _:
            return pruner
