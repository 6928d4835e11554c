"""The held-out figures of the subtrees along a pruning path."""

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.model.tree import flat_form
from treefold.pruning.outputs import Scorer, summed


def losses_by_step(scorer: Scorer, steps: Ints) -> Floats:
    """(2, step): the weighted sums of losses and squared losses under each subtree of a path."""
    rows, when, outputs = _outputs_along(scorer, steps)
    count = int(steps[0]) + 1
    ends = np.append(np.where(rows[1:] == rows[:-1], when[1:], count), count)
    losses = scorer.losses(rows, outputs)
    amounts = scorer.data.weights[rows] * np.array([losses, losses**2])
    changes = [np.bincount(when, a, count + 1) - np.bincount(ends, a, count + 1) for a in amounts]
    sums: Floats = np.maximum(np.cumsum(changes, axis=1)[:, :count], 0.0)
    return sums


def _outputs_along(scorer: Scorer, steps: Ints) -> tuple[Ints, Ints, Floats]:
    """Each row with each step at which its output changes, in order, and the new output.

    A node is a leaf from its own step until its parent's. So each entry joins its row's output at
    the one step and leaves at the other, and a running sum gives every output.
    """
    count = int(steps[0]) + 1
    until = np.append(count, steps.repeat(flat_form(scorer.tree).rules.branches))
    keys, changes = [], []
    for flow in scorer.flows():
        flow = flow.only(steps[flow.nodes] < until[flow.nodes])
        nodes, parts = flow.nodes[flow.at], scorer.contributions(flow)
        keys += [flow.rows * (count + 1) + bound[nodes] for bound in (steps, until)]
        changes += [parts, -parts]
    distinct, groups = np.unique(np.concatenate(keys), return_inverse=True)
    outputs = summed(np.concatenate(changes), groups, len(distinct)).cumsum(axis=0)
    rows, when = np.divmod(distinct, count + 1)
    return rows[when < count], when[when < count], outputs[when < count]
