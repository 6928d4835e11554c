"""Warnings and refusals for a tree that would take far more memory than its data."""

import math

from treefold._checks.limits import MAX_MODEL_BYTES, require_depth
from treefold.criteria.layout import ROWS
from treefold.data.advice import option, warn
from treefold.data.dataset import Dataset
from treefold.data.schema import Categorical, Value
from treefold.errors import DataError
from treefold.growth.level import Level
from treefold.growth.settings import Growth
from treefold.growth.splits import Found
from treefold.stopping import MaxDepth, alternatives

_MANY_BRANCHES, _FOR_EACH_ROW = 50_000, 10
_NODE_BYTES = 64  # of the flat form, besides its class weights
_COST_BYTES = 96  # while a matrix of them is checked and frozen
_MANY_BYTES = 2**29
_WORKING_COPIES = 5  # a fit's own arrays, in trees' worth
_MANY_TREES = 50_000


def require_room(level: Level, found: Found) -> None:
    """Refuse splits that would pass a limit, and warn of those whose branches are mostly empty."""
    plan, splits = level.plan, found.splits
    require_depth(level.depth + bool(splits.size))
    if plan.halves or (branches := int(splits["branches"].sum())) < _MANY_BRANCHES:
        return
    if branches > _FOR_EACH_ROW * level.seen.plain[splits["node"], ROWS].sum():
        name = plan.data.schema.names[splits["feature"][splits["branches"].argmax()]]
        problem = f"Column {name!r} has so many values that nearly all its branches are empty"
        way_out = (
            "Give the learner empty_branches=False or categories='auto', or pass "
            f"{option('ignore', name)}."
        )
        if branches * (_NODE_BYTES + 8 * len(plan.data.classes)) > MAX_MODEL_BYTES:
            raise DataError(f"{problem}, and {branches:,} are too many to hold. {way_out}")
        warn(f"{problem}, which makes the tree very large. {way_out}")


def warn_of_wide_nodes(settings: Growth, data: Dataset[Value], trees: int) -> None:
    """A node weighs every class and a one-hot split lists every category. Each needs a leaf too."""
    classes = len(data.classes)
    if (size := _bytes(settings, data, trees, classes)) >= _MANY_BYTES:
        cost = f"every node has a weight for each, so this fit may need {size / 1e9:.1f} GB or more"
        _warn(data, cost, "Limit the trees by max_leaves or min_leaf")
    elif settings.costs == "balanced" and _COST_BYTES * classes**2 >= _MANY_BYTES:
        _warn(data, "balancing them takes a cost for every pair", "Weigh the rows instead")
    for column in data.schema.features if settings.categories == "one_hot" else ():
        count = len(column.values) if isinstance(column, Categorical) else 0
        if _bytes(settings, data, trees, count) >= _MANY_BYTES:
            warn(
                f"Column {column.name!r} has {count:,} categories, and one-hot splits take them "
                "one at a time, so the tree may be as many levels deep. Pass categories='auto', "
                "or limit the tree by max_leaves."
            )


def _bytes(settings: Growth, data: Dataset[Value], trees: int, width: int) -> float:
    """Of trees with `width` numbers at a node, and as many leaves if the settings allow them."""
    depths = [rule.depth for rule in alternatives(settings.stop) if isinstance(rule, MaxDepth)]
    allowed = (
        len(data) / settings.min_leaf,
        settings.max_leaves or math.inf,
        2.0 ** min([*depths, 64]),
    )
    leaves: float = min(width, *allowed)
    return (trees + _WORKING_COPIES) * 16 * leaves * width


def warn_of_class_trees(data: Dataset[Value], rounds: int) -> None:
    """Boosting has a tree for each class in each round, and a score for each class in each row."""
    classes = len(data.classes)
    if classes > 100 and (rounds * classes >= _MANY_TREES or 8 * classes * len(data) > _MANY_BYTES):
        _warn(data, "boosting grows a tree for each in every round", "Try a forest")


def _warn(data: Dataset[Value], cost: str, way_out: str) -> None:
    warn(
        f"Target {data.schema.target!r} has {len(data.classes):,} classes, and {cost}. {way_out}, "
        f"or merge rare classes. If they are numbers, pass {option('task', 'regression')}."
    )
