"""The working behind a tree: what each feature offered at each node, and why growth stopped."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion
from treefold.criteria.criterion import TOLERANCE
from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import DataError
from treefold.growth.choosing import best_splits, merit_tolerances
from treefold.growth.deciding import stopped_by, without_specks
from treefold.growth.level import Decisions, Level, descend, facts_of, roots
from treefold.growth.plan import plan_for, weighted_rows
from treefold.growth.proposals import Found
from treefold.growth.settings import Categories, MissingRule
from treefold.inspection.nodewise import conditions, every_best, replay_plan, worded
from treefold.inspection.working_results import Gain, Gains, NodeGains
from treefold.learner import TreeLearner, all_rows
from treefold.model.flat import Rules
from treefold.model.traversal import Address
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import label_text
from treefold.stopping import StoppingRule, alternatives, verdicts

_Place: TypeAlias = tuple[Address, tuple[str, ...]]


def gain(
    criterion: Criterion,
    data: Dataset[Label],
    feature: str,
    *,
    categories: Categories = "multiway",
    missing: MissingRule = "blend",
) -> Gain:
    """One feature's best split of all the rows, with its score and threshold. Nothing is fitted.

    By default categories and missing values are treated as the textbooks, and `id3`, treat them.

    >>> from treefold import load_sample
    >>> from treefold.criteria import entropy
    >>> round(gain(entropy, load_sample("weather"), "outlook").score, 3)
    0.247
    """
    if not isinstance(data, Dataset):
        raise DataError(f"gain needs a Dataset, not a {type(data).__name__}. Use dataset(table).")
    learner = TreeLearner(criterion=criterion, categories=categories, missing=missing)
    plan = plan_for(learner, weighted_rows(data), Threads())
    only = np.array([data.schema.position(feature)])
    level = roots(attrs.evolve(plan, features=only), all_rows(plan.data))
    return next(worded(level, *every_best(level)), Gain(feature, 0.0))


def gains(tree: Tree[Label], learner: TreeLearner, data: Dataset[Label]) -> Gains:
    """For every node: each feature's best split and score, the ties, and why a leaf is one.

    `learner` and `data` are those that grew the tree, which may since have been pruned or edited.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> print(gains(fit(id3(), data), id3(), data)[()])
    all rows  (14 rows, impurity 0.9403)
      feature       score  note    split
      outlook      0.2467  chosen  = overcast | = rainy | = sunny
      temperature  0.0292          = cool | = hot | = mild
      humidity     0.1518          = high | = normal
      windy        0.0481          = FALSE | = TRUE
    """
    plan = replay_plan(tree, learner, data)
    level: Level | None = roots(plan, all_rows(plan.data))
    places: list[_Place] = [((), ())]
    found: list[NodeGains] = []
    for layer in flat_form(tree).levels():
        assert level is not None
        found += _described(level, learner.stop, layer.rules, places)
        nodes = layer.rules.branches.nonzero()[0]
        rules = layer.rules.take(nodes)
        places = list(_places_below(level, nodes, rules, places))
        level = descend(level, Decisions(level.seen.summaries, nodes, rules), stated=True)
    return Gains(tuple(sorted(found, key=lambda node: node.address)))


def _places_below(level: Level, nodes: Ints, rules: Rules, above: list[_Place]) -> Iterator[_Place]:
    names = level.plan.data.schema.names
    for node, feature, branches in zip(
        nodes, rules.feature, conditions(level, nodes, rules), strict=True
    ):
        address, path = above[node]
        for branch, condition in enumerate(branches):
            yield (*address, branch), (*path, f"{label_text(names[feature])} {condition}")


def _described(
    level: Level, stop: StoppingRule | None, rules: Rules, places: list[_Place]
) -> Iterator[NodeGains]:
    names, (_, rows, weight, impurity, _) = level.plan.data.schema.names, level.seen.summaries
    found, merit = every_best(level)
    offers = {
        (n, gain.feature): gain
        for n, gain in zip(found.node, worded(level, found, merit), strict=True)
    }
    leading = _leading(level, found, merit)
    best = set(zip(found.node[leading], found.rules.feature[leading], strict=True))
    reasons = _reasons(level, stop)
    for node, (address, path) in enumerate(places):
        offered = names if level.seen.mixed[node] else ()
        yield NodeGains(
            address,
            path,
            int(rows[node]),
            float(weight[node]),
            None if math.isnan(impurity[node]) else float(impurity[node]),
            tuple(offers.get((node, name), Gain(name, 0.0)) for name in offered),
            names[rules.feature[node]] if rules.branches[node] else None,
            tuple(name for feature, name in enumerate(offered) if (node, feature) in best),
            None if rules.branches[node] else reasons[node],
        )


def _leading(level: Level, found: Found, merit: Floats) -> Bools:
    top = np.full(len(level.seen.mixed), -np.inf)
    np.maximum.at(top, found.node, merit)
    slack = merit_tolerances(level, found.node)
    slack = np.where(np.isnan(slack), TOLERANCE * abs(np.nan_to_num(top[found.node])), slack)
    leading: Bools = (merit > -np.inf) & (merit >= top[found.node] - slack)
    return leading


def _reasons(level: Level, stop: StoppingRule | None) -> list[str]:
    """Why each node would be a leaf. The reasons that growth meets first are written last."""
    reasons = np.full(len(level.seen.mixed), "no split is allowed", object)
    best, nodes = without_specks(level, best_splits(level)), level.frontier.open
    reasons[best.node] = "pruned or edited"
    for rule in reversed(alternatives(stop) if len(best.node) else ()):
        if rule.uses_split:
            reasons[best.node[stopped_by(rule, level, best)]] = repr(rule)
    if level.plan.settings.require_gain:
        reasons[best.node[best.rules.gain <= 0]] = "no gain"
    for rule in reversed(alternatives(stop) if len(nodes) else ()):
        if not rule.uses_split:
            facts = facts_of(level.plan, level.depth, level.seen, nodes)
            reasons[nodes[verdicts(rule, facts)]] = repr(rule)
    reasons[~level.seen.mixed] = "pure"
    reasons[level.seen.summaries.rows == 0] = "no rows"
    return list(reasons)
