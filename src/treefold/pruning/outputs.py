"""Scoring many subtrees of one tree on held-out rows, without predicting with each.

A row's output is the sum, over its entries at leaves, of what each contributes, so it can be
updated as splits come and go.
"""

from collections.abc import Iterator

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.data.dataset import Dataset
from treefold.data.estimator import risks
from treefold.data.rows import Rows
from treefold.data.schema import Value
from treefold.estimation.plain import estimator_of, warn_of_leaf_value
from treefold.model.costs import cheapest, cost_matrix
from treefold.model.tree import Tree, flat_form
from treefold.prediction.walker import node_outputs
from treefold.pruning.flow import Descent, Flow


@attrs.frozen
class Scorer:
    """The outputs and losses of a tree's nodes on rows that are in its schema.

    An output is the estimates, less the root's so that sums stay exact. For plain classes it is the
    class shares, then one more than the position of the class that an unblended row's leaf has
    decided, or 0 for a blended row.
    """

    tree: Tree[Value]
    data: Dataset[Value]

    def __attrs_post_init__(self) -> None:
        warn_of_leaf_value(self.tree.schema)

    def flows(self) -> Iterator[Flow]:
        """The rows at each depth. An entry's weight is its share of its row."""
        return Descent(flat_form(self.tree), self.data.matrix).flows(np.sign(self.data.weights))

    def contributions(self, flow: Flow) -> Floats:
        """(entry, output): what each entry would add to its row's output, were its node a leaf."""
        if not self.tree.classes:
            estimates = node_outputs(self.tree)
            return np.asarray(
                (estimates[flow.nodes] - estimates[0])[flow.at] * flow.weights[:, None]
            )
        summaries = flat_form(self.tree).summaries
        values = summaries.value[flow.nodes][flow.at]
        weights = summaries.target[flow.nodes]
        shares = (weights / weights.sum(axis=1, keepdims=True))[flow.at] * flow.weights[:, None]
        return np.column_stack([shares, np.where(flow.blended, 0.0, values + 1)])

    def losses(self, rows: Ints, outputs: Floats) -> Floats:
        """Each row's misclassification cost, or its estimator's risk, unweighted."""
        actual, tree = self.data.y[rows], self.tree
        if not len(rows):
            return np.zeros(0)
        if not tree.classes:
            own, estimates = (
                Rows(self.data, rows, self.data.weights[rows]),
                outputs + node_outputs(tree)[0],
            )
            return risks(estimator_of(tree.schema), own, estimates.T)
        costs = None if tree.costs is None else cost_matrix(tree.costs, tree.classes)
        predicted = outputs[:, -1].astype(np.intp) - 1
        blended = predicted < 0
        predicted[blended] = cheapest(outputs[blended, :-1], costs)
        losses: Floats = (actual != predicted) * 1.0 if costs is None else costs[actual, predicted]
        return losses


def summed(outputs: Floats, groups: Ints, count: int) -> Floats:
    """The sum of the (entry, output) rows in each of `count` groups."""
    sums = [np.bincount(groups, column, count) for column in outputs.T]
    return np.column_stack(sums).astype(np.float64, copy=False)
