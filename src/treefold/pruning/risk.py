"""What each node would lose on its training rows as a leaf."""

from typing import Literal, TypeAlias

import numpy as np

from treefold._basics.arrays import Floats
from treefold.data.schema import Value
from treefold.errors import StrategyError
from treefold.estimation.plain import warn_of_leaf_value
from treefold.model.costs import cost_matrix
from treefold.model.tree import Tree, flat_form

Risk: TypeAlias = Literal["error", "impurity"]


def leaf_risks(tree: Tree[Value], risk: Risk = "error") -> Floats:
    """Each node's total risk, as its estimator has it; or its weight times its impurity."""
    summaries = flat_form(tree).summaries
    with np.errstate(over="ignore", invalid="ignore"):
        if risk == "impurity":
            risks = summaries.weight * summaries.impurity
        elif tree.schema.estimator is not None:
            risks = summaries.weight * summaries.target[:, -1]
        else:
            warn_of_leaf_value(tree.schema)
            risks = _misclassification(tree) if tree.classes else _squared_error(tree)
    risks = np.where(summaries.weight > 0, risks, 0.0)
    if risk == "impurity" and np.isnan(risks).any():
        raise StrategyError(
            "risk='impurity' needs every node's impurity, and this tree was edited, written by "
            "hand, or grown by a criterion that has none. Use risk='error'."
        )
    if tree.schema.estimator is not None and not np.isfinite(risks).all():
        raise StrategyError(
            f"{tree.schema.estimator!r} gives a node an infinite risk, which cannot be pruned by. "
            "Bound the risk, or raise min_leaf."
        )
    if not np.isfinite(risks).all():
        raise StrategyError(
            f"The errors on {tree.schema.target!r} are too large to add up. Rescale the target."
        )
    return risks


def _misclassification(tree: Tree[Value]) -> Floats:
    summaries = flat_form(tree).summaries
    predicted = summaries.value.astype(np.intp)
    if tree.costs is None:
        costs = predicted[:, None] != np.arange(len(tree.classes))
    else:
        costs = cost_matrix(tree.costs, tree.classes).T[predicted]
    risks: Floats = (summaries.target * costs).sum(axis=1)
    return risks


def _squared_error(tree: Tree[Value]) -> Floats:
    summaries = flat_form(tree).summaries
    mean, spread = summaries.target.T  # NaN in a hand-written leaf, which is exact
    bias, spread = (
        np.where(np.isnan(part), 0.0, part) for part in (summaries.value - mean, spread)
    )
    risks: Floats = summaries.weight * (spread**2 + bias**2)
    return risks


def mistake_costs(tree: Tree[Value]) -> Floats:
    """For each predicted class, the mean cost of its mistakes, by the root's class weights."""
    if tree.costs is None:
        return np.ones(len(tree.classes))
    wrong = flat_form(tree).summaries.target[0][:, None] * cost_matrix(None, tree.classes)
    total, cost = wrong.sum(axis=0), (wrong * cost_matrix(tree.costs, tree.classes)).sum(axis=0)
    means: Floats = np.divide(cost, total, out=np.zeros(len(total)), where=total > 0)
    return means


def cost_unit(tree: Tree[Value]) -> float:
    """The cost of a typical mistake. Margins counted in mistakes then hold in any currency."""
    return 1.0 if tree.costs is None else float(mistake_costs(tree).mean())
