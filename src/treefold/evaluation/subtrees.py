"""The held-out figures of the subtrees along a pruning path."""

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.model.tree import flat_form
from treefold.pruning.outputs import Scorer, summed


def losses_by_step(scorer: Scorer, steps: Ints) -> Floats:
    """(2, step): the weighted sums of losses and squared losses under each subtree of a path.

    They are infinite where some row has no finite loss.
    """
    rows, when, outputs = _outputs_along(scorer, steps)
    count = int(steps[0]) + 1
    ends = np.append(np.where(rows[1:] == rows[:-1], when[1:], count), count)

    def by_step(amounts: Floats) -> Floats:
        """Summed from the root's end, so that a small leaf's huge loss swamps no smaller tree's."""
        changes = np.bincount(ends, amounts, count + 1) - np.bincount(when, amounts, count + 1)
        return changes[:0:-1].cumsum()[::-1]

    with np.errstate(all="ignore"):
        losses, weights = scorer.losses(rows, outputs), scorer.data.weights[rows]
    losses = np.where(finite := np.isfinite(losses), losses, 0.0)
    sums = np.array([by_step(weights * losses), by_step(weights * losses**2)])
    sums = sums if (losses < 0).any() else np.maximum(sums, 0.0)  # as a log-likelihood's may be
    return np.where(by_step(1.0 - finite) > 0, np.inf, sums)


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
