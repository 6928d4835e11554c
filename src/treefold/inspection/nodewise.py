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
from treefold.growth.choosing import merits
from treefold.growth.deciding import without_specks
from treefold.growth.entries import Entries, Slots
from treefold.growth.level import Given, Level, roots
from treefold.growth.plan import Plan, plan_for, weighted_rows
from treefold.growth.proposals import Found
from treefold.growth.rules import final_rules
from treefold.growth.survey import survey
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
    return plan_for(attrs.evolve(learner, stop=None), rows, Threads())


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
    return roots(plan, Given(Entries.of((rows, weights))), depth=len(at))


def every_best(level: Level) -> tuple[Found, Floats]:
    """Each feature's best split at each open node, drawn there or not, and its merit."""
    nodes, features = level.frontier.open, level.plan.features
    found = survey(level, Slots(nodes.repeat(len(features)), np.tile(features, len(nodes))))
    return without_specks(level, found), merits(level, found)


def worded(level: Level, found: Found, merit: Floats) -> Iterator[Gain]:
    """Each of some candidates in the user's terms."""
    rules, has_hook = final_rules(level, found), level.plan.settings.choose is not None
    numbers = (rules.feature, rules.gain, rules.threshold, merit)
    names = level.plan.data.schema.names
    for branches, feature, score, cut, own in zip(
        conditions(level, found.node, rules), *(part.tolist() for part in numbers), strict=True
    ):
        threshold = None if math.isnan(cut) else cut
        yield Gain(names[feature], score, threshold, branches, own if has_hook else None)


def conditions(level: Level, nodes: Ints, rules: Rules) -> Iterator[tuple[str, ...]]:
    """The wording of each rule's branches."""
    schema = level.plan.data.schema
    bare = Flat(rules._replace(missing=rules.missing.clip(-1)), level.seen.summaries.take(nodes))
    for split in nodes_of(bare, [Leaf[Label](0.0)] * int(rules.branches.sum()), schema):
        assert not isinstance(split, Leaf)
        yield tuple(branch_conditions(split, schema))
