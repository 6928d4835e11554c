"""Checks of a tree's settings against the training data, made before anything grows."""

from typing import TypeVar

import attrs

from treefold.data.advice import worded
from treefold.data.dataset import Dataset
from treefold.data.outcomes import suited
from treefold.data.schema import Value
from treefold.data.weighting import warn_of_scale
from treefold.errors import StrategyError
from treefold.growth.room import warn_of_wide_nodes
from treefold.growth.settings import Growth
from treefold.hooks import c45_sizes
from treefold.model.costs import costs_for
from treefold.pruning import ErrorBased
from treefold.pruning.training import Pruners, in_sequence

G = TypeVar("G", bound=Growth)


def prepared(settings: G, pruners: Pruners, data: Dataset[Value], trees: int = 1) -> G:
    """The settings with "balanced" turned into costs, once they are found to suit the data."""
    require_no_offset(data)
    suited(data)
    warn_of_wide_nodes(settings, data, trees)
    limits: dict[str, float] = {}
    if settings.allow is c45_sizes:
        name = f"{worded('min_leaf=', '--min-leaf ')}{settings.min_leaf} (a weight, in C4.5)"
        limits[name] = settings.min_leaf
    if any(isinstance(pruner, ErrorBased) for pruner in in_sequence(pruners)):
        limits["the single errors that ErrorBased counts"] = 1
    stated = {f"min_weight={settings.min_weight:g}": settings.min_weight}
    warn_of_scale(data, data.weights.sum(), for_counts=limits, stated=stated)
    costs = settings.costs if data.schema.outcomes else costs_for(settings.costs, data)
    return settings if costs is settings.costs else attrs.evolve(settings, costs=costs)


def require_plain_target(data: Dataset[Value]) -> None:
    if data.schema.estimator is not None:
        raise StrategyError(
            f"Boosting learns one column of classes or numbers, not {data.schema.estimator!r}. Fit "
            "random_forest(), or write a loss that reads the other columns as extra."
        )


def require_no_offset(data: Dataset[Value]) -> None:
    if data.offset is not None:
        raise StrategyError(
            f"The data has the offset {data.offset!r}, which trees and forests cannot use. Fit "
            "gradient_boosting(), or leave offset out and learn the rate, with the exposure as "
            "weights."
        )
