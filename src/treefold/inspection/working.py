"""The working behind a tree: what each feature offered at each node, and why growth stopped."""

import math
from collections.abc import Iterator
from typing import TypeAlias

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._parallel.threads import Threads
from treefold.criteria import Criterion
from treefold.criteria.criterion import TOLERANCE
from treefold.criteria.layout import ROWS
from treefold.data.dataset import Dataset
from treefold.data.schema import Value
from treefold.errors import DataError
from treefold.growth.choosing import best_splits
from treefold.growth.deciding import stopped_by
from treefold.growth.level import Level, descend, facts_of, roots
from treefold.growth.planning import all_rows, in_numpy, plan_for
from treefold.growth.settings import Categories, MissingRule
from treefold.growth.splits import Found
from treefold.growth.suiting import weighted_rows
from treefold.inspection.nodewise import conditions, offered, replay_plan, warn_of_orders, worded
from treefold.inspection.working_results import Gain, Gains, NodeGains
from treefold.learner import TreeLearner
from treefold.model.flat import Rules
from treefold.model.traversal import Address
from treefold.model.tree import Tree, flat_form
from treefold.model.wording import label_text
from treefold.stopping import StoppingRule, alternatives, verdicts

_Place: TypeAlias = tuple[Address, tuple[str, ...]]


def gain(
    criterion: Criterion,
    data: Dataset[Value],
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
    learner = TreeLearner(criterion=criterion, categories=categories, missing=missing, min_leaf=1)
    plan = in_numpy(plan_for(learner, weighted_rows(data), Threads()))
    warn_of_orders(plan, [feature])
    only = np.array([data.schema.position(feature)])
    level = roots(plan._replace(features=only), all_rows(plan.data))
    return next(worded(level, *offered(level)), Gain(feature, 0.0))


def gains(tree: Tree[Value], learner: TreeLearner, data: Dataset[Value]) -> Gains:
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
    warn_of_orders(plan, tree.schema.names)
    level = roots(plan, all_rows(plan.data))
    places: list[_Place] = [((), ())]
    found: list[NodeGains] = []
    for layer in flat_form(tree).levels():
        found += _described(level, learner.stop, layer.rules, places)
        nodes = layer.rules.branches.nonzero()[0]
        rules = layer.rules.take(nodes)
        places = list(_places_below(level, nodes, rules, places))
        level = descend(level, Found.stated(nodes, rules)) if len(nodes) else level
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
    names, everyone = level.plan.data.schema.names, np.arange(len(places))
    facts = facts_of(level.plan, level.depth, level.seen, everyone)
    rows, weight, impurity = facts.rows, facts.weight, facts.impurity
    found, merit = offered(level)
    offers = {
        (n, gain.feature): gain
        for n, gain in zip(found.splits["node"], worded(level, found, merit), strict=True)
    }
    leading = _leading(level, found, merit)
    best = set(zip(found.splits["node"][leading], found.splits["feature"][leading], strict=True))
    reasons = _reasons(level, stop)
    for node, (address, path) in enumerate(places):
        searched = names if level.seen.mixed[node] else ()
        yield NodeGains(
            address,
            path,
            int(rows[node]),
            float(weight[node]),
            None if math.isnan(impurity[node]) else float(impurity[node]),
            tuple(offers.get((node, name), Gain(name, 0.0)) for name in searched),
            names[rules.feature[node]] if rules.branches[node] else None,
            tuple(name for feature, name in enumerate(searched) if (node, feature) in best),
            None if rules.branches[node] else reasons[node],
        )


def _leading(level: Level, found: Found, merit: Floats) -> Bools:
    top = np.full(len(level.seen.mixed), -np.inf)
    np.maximum.at(top, found.splits["node"], merit)
    settings, nodes = level.plan.settings, found.splits["node"]
    scale = np.nan_to_num(top[nodes])
    if settings.choose is None and level.seen.impurity.size:  # merits have a scale of their own
        scale = np.where(np.isnan(level.seen.impurity[nodes]), scale, level.seen.impurity[nodes])
    slack = TOLERANCE * abs(scale) if settings.tolerance is None else settings.tolerance
    leading: Bools = (merit > -np.inf) & (merit >= top[nodes] - slack)
    return leading


def _reasons(level: Level, stop: StoppingRule | None) -> list[str]:
    """Why each node would be a leaf. The reasons that growth meets first are written last."""
    reasons = np.full(len(level.seen.mixed), "no split is allowed", object)
    best, nodes = best_splits(level), level.open
    reasons[best.splits["node"]] = "pruned or edited"
    if (most := level.plan.settings.max_leaves) is not None:
        reasons[best.splits["node"]] = f"max_leaves={most}, pruned or edited"
    for rule in reversed(alternatives(stop) if len(best.splits["node"]) else ()):
        if rule.uses_split:
            reasons[best.splits["node"][stopped_by(rule, level, best)]] = repr(rule)
    if level.plan.settings.require_gain:
        reasons[best.splits["node"][best.splits["score"] <= 0]] = "no gain"
    for rule in reversed(alternatives(stop) if len(nodes) else ()):
        if not rule.uses_split:
            facts = facts_of(level.plan, level.depth, level.seen, nodes)
            reasons[nodes[verdicts(rule, facts)]] = repr(rule)
    reasons[~level.seen.mixed] = "pure"
    reasons[level.seen.plain[:, ROWS] == 0] = "no rows"
    return list(reasons)
