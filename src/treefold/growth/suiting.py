"""Checking that settings suit the data, before anything is grown."""

from typing import Any

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.parts import blaming
from treefold.constraints import Constraint
from treefold.criteria import Criterion
from treefold.criteria.decorators import misdeclared
from treefold.criteria.layout import layout_for, layout_of
from treefold.data.advice import option, worded
from treefold.data.dataset import Dataset, working_copy
from treefold.data.estimator import Estimator
from treefold.data.rows import every_row
from treefold.data.schema import L, Value
from treefold.errors import DataError, StrategyError
from treefold.estimation.plain import estimator_of
from treefold.growth.estimating import Estimating
from treefold.growth.objectives import OfData, Target
from treefold.growth.settings import Growth
from treefold.model.costs import cost_matrix, costs_for


def target_of(settings: Growth, data: Dataset[Value]) -> OfData:
    """The objective that these settings give, once they are found to suit the data."""
    criterion = settings.criterion or estimator_of(data.schema).criterion
    if (estimator := data.schema.estimator) is not None:
        return _estimating(settings, data, estimator, criterion)
    require_suitable(criterion, data)
    stated = costs_for(settings.costs, data)
    costs = None if stated is None else cost_matrix(stated, data.classes)
    emphasis = None if costs is None else _emphasis(costs, data)
    leaf_value = settings.leaf_value or criterion.leaf_value
    layout = layout_of(criterion, data)
    if settings.constraints and criterion.statistics:  # with room for the plain sums too
        layout = attrs.evolve(layout, width=layout_for(layout.count + 2).width)
    return Target(criterion, layout, data, leaf_value, costs, emphasis, bool(settings.constraints))


def _estimating(
    settings: Growth, data: Dataset[Value], estimator: Estimator[Any], criterion: object
) -> Estimating:
    if not isinstance(criterion, Criterion):
        raise StrategyError(
            f"{estimator!r} has the criterion {criterion!r:.60}. Give it one from "
            "treefold.criteria, or a function under @impurity or @split_score."
        )
    limits = [c for c in settings.constraints if type(c).allows is not Constraint.allows]
    for unfit in (*limits, *["costs or class_weights"] * (settings.costs is not None)):
        raise StrategyError(
            f"The target is {estimator!r}, which cannot be grown with {unfit}. Leave that out."
        )
    criterion = blaming(estimator, estimator.adapted, criterion, every_row(data))
    for feature in criterion.features:
        data.schema.position(feature)
    leaf_value = settings.leaf_value or criterion.leaf_value
    return Estimating(criterion, layout_of(criterion, data), data, leaf_value, estimator)


def _emphasis(costs: Floats, data: Dataset[Value]) -> Floats:
    """Breiman's altered priors: a class counts by what its mistakes cost. The total is kept."""
    regret = (costs - costs.min(axis=1, keepdims=True)).sum(axis=1)
    regret = np.maximum(regret, 1e-9 * regret.max() or 1.0)
    scaled: Floats = regret / np.average(regret[data.y], weights=data.weights)
    return scaled


def require_suitable(criterion: Criterion, data: Dataset[Value]) -> None:
    if contradiction := misdeclared(criterion):
        raise StrategyError(contradiction)
    schema = data.schema
    task = criterion.task or ("classification" if criterion.classes else schema.task)
    if task == "boosting":
        booster = worded("gradient_boosting", "--algorithm boosting")
        raise StrategyError(f"{criterion!r} scores gradients. Give it to {booster}.")
    if task != schema.task:
        usual = "gini or entropy" if data.classes else "variance"
        raise StrategyError(
            f"{criterion!r} is for {task}, but target {schema.target!r} was read for "
            f"{schema.task}. Use {worded('criterion=', '--criterion ')}{usual}, or read the data "
            f"with {option('task', task)}."
        )
    if criterion.classes not in (None, len(data.classes)):
        raise StrategyError(
            f"{criterion!r} is for {criterion.classes} classes, but target {schema.target!r} has "
            f"{len(data.classes)}. Use another criterion, such as gini."
        )
    for feature in criterion.features:
        schema.position(feature)


def weighted_rows(data: Dataset[L]) -> Dataset[L]:
    """The data without its rows of weight 0, which must shape nothing, not even a threshold."""
    if not len(data):
        raise DataError("The data has no rows to learn from. Give at least one.")
    lightest, total = data.weights.min(), data.weights.sum()
    if not (lightest >= 0 and 0 < total < np.inf):
        raise DataError(
            f"The least weight is {lightest} and their sum is {total}. "
            "Give weights of 0 or more, not all 0, with a finite sum."
        )
    low, high = (0, len(data.classes) - 1) if data.classes else (-1e308, 1e308)
    if not low <= data.y.min() <= data.y.max() <= high:
        raise DataError(
            f"Target {data.schema.target!r} is out of range. Make the data with `dataset`."
        )
    return data if lightest > 0 else working_copy(data, data.weights.nonzero()[0])
