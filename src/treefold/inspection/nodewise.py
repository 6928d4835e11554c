"""The engine's view of one node of a finished tree."""

import math
from collections.abc import Collection, Iterator, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoder
from treefold.constraints import Monotone
from treefold.data.advice import warn
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import Categorical, Value
from treefold.errors import DataError, StrategyError
from treefold.growth.choosing import every_best, merits
from treefold.growth.entries import Entries
from treefold.growth.level import Level, descend, facts_of, roots
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy, plan_for
from treefold.growth.ruling import rules_of
from treefold.growth.splits import Found
from treefold.growth.suiting import weighted_rows
from treefold.inspection.working_results import Gain
from treefold.learner import TreeLearner
from treefold.model.assembly import nodes_of
from treefold.model.flat import Flat, Rules
from treefold.model.flattening import flatten
from treefold.model.nodes import Leaf, children
from treefold.model.traversal import root_node, subtree
from treefold.model.tree import Tree
from treefold.model.wording import branch_conditions
from treefold.prediction.routing import divide

_FIRST = np.zeros(1, np.int64)


def replay_plan(tree: Tree[Value], learner: TreeLearner, data: Dataset[Value]) -> Plan:
    """The learner's plan for these rows, but with no stopping rule to keep a node from search."""
    root_node(tree)
    if not isinstance(learner, TreeLearner):
        raise StrategyError(f"Expected the tree's learner, such as id3(), not {learner!r:.60}.")
    if not isinstance(data, Dataset):
        raise DataError(f"Expected the tree's training Dataset, not a {type(data).__name__}.")
    rows = weighted_rows(conform(data, tree.schema))
    for rule in (rule for rule in learner.constraints if isinstance(rule, Monotone)):
        for name, direction in rule.directions:
            if direction and isinstance(tree.schema[name], Categorical):
                raise StrategyError(
                    f"The working cannot follow a monotone order of the categories of {name!r}. "
                    "Give that column as numbers, or give the learner without the constraint."
                )
    plan = in_numpy(plan_for(attrs.evolve(learner, stop=None), rows, Threads()))
    return plan._replace(options=plan.options._replace(require_gain=False))


def warn_of_orders(plan: Plan, features: Collection[str]) -> None:
    """Speak up if the working will search the subsets of a column that was cut in an order."""
    encoder, names = Encoder.of(plan.data, plan.settings.categories), plan.data.schema.names
    if cut := [names[at] for at in (*encoder.ordered, *encoder.codes) if names[at] in features]:
        warn(
            f"categories='auto' cuts {', '.join(map(repr, cut))} in an order, which the working "
            "does not follow. It shows the best of all subsets, which may score more than any "
            "split that the learner tried. Give categories='subsets' to confirm."
        )


def level_at(tree: Tree[Value], plan: Plan, at: Sequence[int]) -> Level:
    """A level that holds just the node at an address, with the state that it inherits."""
    subtree(tree, at)
    rows: Ints = np.arange(len(plan.data))
    node, weights = tree.root, plan.data.weights
    level = roots(plan, Entries.of((rows, weights)))
    for depth, branch in enumerate(at, 1):
        assert not isinstance(node, Leaf)
        state = level.state
        if plan.heritage:
            rule = flatten(node, tree.schema).rules.take(_FIRST)
            state = descend(level, Found.stated(_FIRST, rule)).state[[branch]]
        rows, weights = divide(node, plan.data, rows, weights)[branch]
        if not len(rows):
            raise DataError(f"No row reaches the node at {tuple(at)}. Choose another.")
        node = children(node)[branch]
        level = roots(plan, Entries.of((rows, weights)), depth=depth)._replace(state=state)
    return level


def offered(level: Level) -> tuple[Found, Floats]:
    """Each feature's best split at each open node, drawn there or not, and its merit."""
    found = every_best(level)
    found = found.where(permitted(level, found))
    return found, merits(level, found)


def permitted(level: Level, found: Found) -> Bools:
    """Which candidates are of a feature that the constraints let their node search."""
    if not level.plan.heritage:
        return np.ones(len(found.splits), bool)
    by_node = level.plan.heritage.features(level.state)
    allowed: Bools = by_node[found.splits["node"], found.splits["feature"]]
    return allowed


def final_rules(level: Level, found: Found) -> Rules:
    impurity = facts_of(level.plan, level.depth, level.seen, found.splits["node"]).impurity
    return rules_of(level.plan, found, found.splits["score"], impurity)


def worded(level: Level, found: Found, merit: Floats) -> Iterator[Gain]:
    """Each of some candidates in the user's terms."""
    rules, has_hook = final_rules(level, found), level.plan.settings.choose is not None
    numbers = (rules.feature, rules.gain, rules.threshold, merit)
    names = level.plan.data.schema.names
    for branches, feature, score, cut, own in zip(
        conditions(level, found.splits["node"], rules),
        *(part.tolist() for part in numbers),
        strict=True,
    ):
        threshold = None if math.isnan(cut) else cut
        yield Gain(names[feature], score, threshold, branches, own if has_hook else None)


def conditions(level: Level, nodes: Ints, rules: Rules) -> Iterator[tuple[str, ...]]:
    """The wording of each rule's branches."""
    schema, seen = level.plan.data.schema, level.seen
    summaries = level.plan.objective.summaries(seen.plain, seen.impurity, seen.values)
    bare = Flat(rules._replace(missing=rules.missing.clip(-1)), summaries.take(nodes))
    for split in nodes_of(bare, [Leaf[Value](0.0)] * int(rules.branches.sum()), schema):
        assert not isinstance(split, Leaf)
        yield tuple(branch_conditions(split, schema))
