"""The last steps of a tree that has `max_leaves`, a `leaf_value` or constraints."""

import attrs
import numpy as np

from treefold._checks.parts import name_of
from treefold.data.schema import L
from treefold.growth.best_first import Known, best_first
from treefold.growth.inheriting import Heritage
from treefold.growth.plan import Plan
from treefold.growth.settings import Growth
from treefold.model.costs import cheapest, cost_matrix
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.pruning.cutting import cut


def within_leaves(tree: Tree[L], plan: Plan) -> Tree[L]:
    """The tree without the splits that were grown, but that best-first growth does not reach."""
    if (most := plan.settings.max_leaves) is None:
        return tree
    flat = flat_form(tree)
    worth = plan.objective.worth(flat.rules.gain, plan.objective.weights(flat.summaries))
    return cut(tree, ~best_first(Known(worth, flat.rules.branches), most)[0])


def marked(tree: Tree[L], settings: Growth) -> Tree[L]:
    """The tree, naming any `leaf_value` that may not predict the target, so scoring can warn."""
    own = settings.leaf_value or (settings.criterion and settings.criterion.leaf_value)
    if not own or tree.classes or tree.schema.outcomes or hasattr(own, "predicts_target"):
        return tree
    return packed_tree(flat_form(tree), attrs.evolve(tree.schema, leaf_value=name_of(own)))


def constrained(tree: Tree[L], heritage: Heritage | None) -> Tree[L]:
    """The tree with its values moved to those that the constraints allow.

    States are inherited afresh from the tree as it now is, so they hold whatever pruners did.
    """
    if heritage is None or len(tree.classes) not in (0, 2) or tree.schema.outcomes:
        return tree
    flat, classes = flat_form(tree), len(tree.classes)
    summaries, total = flat.summaries, flat.summaries.target.sum(axis=1)
    values = summaries.target[:, 1] / total if classes == 2 else summaries.value
    limited, state, starts = values.copy(), heritage.root, flat.level_starts
    for start, end, following in zip(starts, starts[1:], (*starts[2:], None), strict=False):
        limited[start:end] = heritage.values(state, values[start:end])
        if following is not None:
            nodes = flat.rules.branches[start:end].nonzero()[0]
            splits = flat.rules.feature[start + nodes], flat.rules.branches[start + nodes]
            state = heritage.below(state[nodes], *splits, values[end:following])
    changed = limited != values
    if not changed.any():
        return tree
    if not classes:
        summaries = summaries._replace(value=limited)
    else:
        shares = np.column_stack([1 - limited, limited]).clip(0, 1)
        target = np.where(changed[:, None], total[:, None] * shares, summaries.target)
        decision = cheapest(target, cost_matrix(tree.costs, tree.classes))
        value = np.where(changed, decision, summaries.value)
        summaries = summaries._replace(value=value, target=target)
    return packed_tree(Flat(flat.rules, summaries), tree.schema, tree.costs)
