"""Edits of a whole tree in the light of some rows: pruning and refitting."""

import attrs

from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import L, Value
from treefold.data.splitting import require_dataset
from treefold.errors import DataError, StrategyError
from treefold.learner import TreeLearner, training_of
from treefold.model.costs import costs_for
from treefold.model.tree import Tree, require_tree
from treefold.preparing import require_no_offset
from treefold.pruning import ErrorBased
from treefold.pruning.resummarising import resummarised
from treefold.pruning.training import NoTraining, Pruners, Training, apply_pruners, in_sequence


def prune(
    tree: Tree[L],
    pruner: Pruners,
    learner: TreeLearner | None = None,
    data: Dataset[Value] | None = None,
) -> Tree[L]:
    """Apply a pruner, or a sequence of them, to a tree that is already fitted.

    `learner` and `data` are those that grew the tree. Of the built-in pruners, only `ErrorBased`
    needs them.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> from treefold.pruning import MaxLeaves
    >>> len(leaves(prune(fit(cart(), load_sample("iris")), MaxLeaves(3))))
    3
    """
    require_tree(tree)
    _ = tree.root  # built now, so that the result shares them
    if learner is None and data is None:
        return apply_pruners(pruner, tree, NoTraining())
    learner = learner_for(tree, learner)
    if any(isinstance(own, ErrorBased) for own in in_sequence(pruner)):
        warn_of_constraints("ErrorBased after the fit", learner)
    return apply_pruners(pruner, tree, training_for(tree, learner, data))


def refit(tree: Tree[L], learner: TreeLearner, data: Dataset[Value]) -> Tree[L]:
    """The same splits, with the leaves and summaries that `learner` gives them on other rows.

    A branch that no row takes predicts as its parent does. If the learner has costs, they replace
    the tree's. The splits keep the gains that chose them.

    >>> from treefold import cart, fit, load_sample
    >>> iris = load_sample("iris")
    >>> refit(fit(cart(), iris[::2]), cart(), iris).root.summary.rows
    150
    """
    require_tree(tree)
    if isinstance(learner, TreeLearner) and learner.costs is not None:
        require_dataset(data)
        tree = attrs.evolve(tree, costs=costs_for(learner.costs, conform(data, tree.schema)))
    training = training_for(tree, learner_for(tree, learner), data)
    warn_of_constraints("refit", learner)
    return resummarised(tree, training, everywhere=True)


def warn_of_constraints(edit: str, learner: TreeLearner) -> None:
    if learner.constraints:
        warn(
            f"{edit} does not keep the learner's constraints, so the new tree may break them. "
            "Fit afresh if they must hold, or give the learner without them to confirm."
        )


def learner_for(tree: Tree[Value], learner: TreeLearner | None) -> TreeLearner:
    """The learner, deciding by the tree's costs."""
    if not isinstance(learner, TreeLearner):
        raise StrategyError(
            f"Expected a learner of one tree, such as cart(), not {learner!r:.60}. "
            "For one from tuned_pruning or bagging, give its `.learner`."
        )
    if learner.costs not in (None, tree.costs, tree.costs and "balanced"):
        raise StrategyError(
            "The learner's costs are not the tree's, so parts of the result would decide "
            "differently. Change the tree's first, with refit(tree, learner, data)."
        )
    return attrs.evolve(learner, costs=tree.costs)


def training_for(tree: Tree[L], learner: TreeLearner, data: Dataset[Value] | None) -> Training[L]:
    """Any rows, as the training of a tree that has its own schema."""
    require_dataset(data)
    if data is None or not data.weights.any():
        raise DataError("The data has no rows that weigh anything. Give at least one.")
    require_no_offset(data)
    return training_of(learner, conform(data, tree.schema))
