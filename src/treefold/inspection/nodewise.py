"""The engine's view of one node of a finished tree."""

import math
from collections.abc import Iterator, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._parallel.threads import Threads
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
from treefold.growth.choosing import every_best, merits
from treefold.growth.entries import Entries
from treefold.growth.finishing import rules_of
from treefold.growth.level import Level, facts_of, roots
from treefold.growth.plan import Plan
from treefold.growth.planning import in_numpy, plan_for
from treefold.growth.splits import Found
from treefold.growth.suiting import weighted_rows
from treefold.inspection.working_results import Gain
from treefold.learner import TreeLearner
from treefold.model.assembly import nodes_of
from treefold.model.flat import Flat, Rules
from treefold.model.nodes import Leaf, children
from treefold.model.traversal import root_node, subtree
from treefold.model.tree import Tree
from treefold.model.wording import branch_conditions
from treefold.prediction.routing import divide


def replay_plan(tree: Tree[Label], learner: TreeLearner, data: Dataset[Label]) -> Plan:
    """The learner's plan for these rows, but with no stopping rule to keep a node from search."""
    root_node(tree)
    if not isinstance(learner, TreeLearner):
        raise StrategyError(f"Expected the tree's learner, such as id3(), not {learner!r:.60}.")
    if not isinstance(data, Dataset):
        raise DataError(f"Expected the tree's training Dataset, not a {type(data).__name__}.")
    rows = weighted_rows(conform(data, tree.schema))
    plan = in_numpy(plan_for(attrs.evolve(learner, stop=None), rows, Threads()))
    return plan._replace(options=plan.options._replace(require_gain=False))


def level_at(tree: Tree[Label], plan: Plan, at: Sequence[int]) -> Level:
    """A level that holds just the node at an address."""
    subtree(tree, at)
    rows: Ints = np.arange(len(plan.data))
    node, weights = tree.root, plan.data.weights
    for branch in at:
        assert not isinstance(node, Leaf)
        rows, weights = divide(node, plan.data, rows, weights)[branch]
        node = children(node)[branch]
    if not len(rows):
        raise DataError(f"No row reaches the node at {tuple(at)}. Choose another.")
    return roots(plan, Entries.of((rows, weights)), depth=len(at))


def offered(level: Level) -> tuple[Found, Floats]:
    """Each feature's best split at each open node, drawn there or not, and its merit."""
    found = every_best(level)
    return found, merits(level, found)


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
    for split in nodes_of(bare, [Leaf[Label](0.0)] * int(rules.branches.sum()), schema):
        assert not isinstance(split, Leaf)
        yield tuple(branch_conditions(split, schema))
