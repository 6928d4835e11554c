"""The learner that the flags of `fit` describe."""

import argparse
from typing import Any

from toolz import valfilter

from treefold.cli.names import class_named, feature_named, positive_class, require_classes
from treefold.cli.output import UsageError
from treefold.cli.parts import CRITERIA, criterion_named
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.ensembles.bagging import Bagging, random_forest
from treefold.ensembles.boosting import Boosting, gradient_boosting
from treefold.learner import TreeLearner
from treefold.model.costs import Costs, costs_for
from treefold.recipes import c45, cart, id3
from treefold.stopping import MaxDepth

_RECIPES = {"id3": id3, "c45": c45, "cart": cart}

ALGORITHMS = (*_RECIPES, "forest", "boosting")
TREES = 100


def require_agreement(options: argparse.Namespace) -> None:
    """Refuse, before the file is read, a flag that the algorithm has no use for."""
    algorithm = options.algorithm
    if algorithm in _RECIPES and options.trees is not None:
        raise UsageError("--trees needs --algorithm forest or --algorithm boosting.")
    if algorithm not in _RECIPES and options.report:
        raise UsageError("--report lists the rules of one tree. Use --algorithm cart, id3 or c45.")
    if algorithm == "forest" and options.tune:
        raise UsageError(
            "--tune has no size to choose for a forest, since more trees do not overfit. Limit "
            "its trees with --min-leaf, and compare with --cv."
        )
    if algorithm == "boosting" and options.criterion in CRITERIA:
        raise UsageError(
            f"--criterion {options.criterion} scores targets, but boosted trees learn gradients. "
            "Leave it out, or name one of your own under @split_score(task='boosting')."
        )
    if options.ordered and options.categories not in (None, "auto"):
        raise UsageError("Only --categories auto keeps to an order. Leave it or --ordered out.")
    if options.ordered and options.categories is None and algorithm in ("id3", "c45"):
        raise UsageError(
            f"{algorithm} gives each category a branch, so --ordered would do nothing. Add "
            "--categories auto."
        )
    if algorithm == "boosting" and options.categories == "multiway":
        raise UsageError("Boosted trees split two ways. Use --categories auto, subsets or one_hot.")


def learner_of(
    options: argparse.Namespace, data: Dataset[Value]
) -> TreeLearner | Bagging | Boosting:
    given = {
        "criterion": None if options.criterion is None else criterion_named(options.criterion),
        "min_leaf": options.min_leaf,
        "categories": "auto" if options.ordered else options.categories,
        "costs": costs_of(options.class_weights, data),
        "monotone": _monotone(options, data),
    }
    settings: dict[str, Any] = valfilter(lambda value: value is not None, given)
    depth, trees, seed = options.max_depth, options.trees or TREES, options.seed
    if options.algorithm == "boosting":
        depth = 6 if depth is None else depth
        return gradient_boosting(rounds=trees, depth=depth, seed=seed, **settings)
    settings["stop"] = None if depth is None else MaxDepth(depth)
    if options.algorithm == "forest":
        return random_forest(cart(**settings), trees=trees, seed=seed)
    return _RECIPES[options.algorithm](**settings)


def costs_of(given: list[tuple[str, float | None]], data: Dataset[Value]) -> Costs | None:
    """A class that is not named weighs 1. "balanced" comes with no weight."""
    if not given:
        return None
    require_classes("--class-weights", data.schema)
    if given == [("balanced", None)]:
        return costs_for("balanced", data)
    named = {
        class_named("--class-weights", text, data.schema): weight
        for text, weight in given
        if weight is not None
    }
    if len(named) < len(given):
        raise UsageError("Give --class-weights balanced alone, or CLASS=WEIGHT once for a class.")
    return Costs.from_class_weights(dict.fromkeys(data.classes, 1.0) | named)


def _monotone(options: argparse.Namespace, data: Dataset[Value]) -> dict[str, int] | None:
    """The flag is about the class of interest, and the setting about the second class."""
    if not options.monotone:
        return None
    sign = 1
    if len(data.classes) == 2 and positive_class(options.positive, data) != data.classes[1]:
        if options.positive is None:  # the rarer class and the second would give opposite models
            raise UsageError(
                "--monotone could be about the probability of {!r} or of {!r}. Name one with "
                "--positive CLASS.".format(*data.classes)
            )
        sign = -1
    directions = {feature_named(name, data.schema): sign * up for name, up in options.monotone}
    if len(directions) < len(options.monotone):
        raise UsageError("--monotone names a column twice. Give each one direction.")
    return directions
