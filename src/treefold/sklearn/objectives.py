"""The criteria and losses of scikit-learn that differ from treefold's of the same name."""

from collections.abc import Callable

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold.criteria import Candidates, Impurity, poisson_deviance
from treefold.criteria.regression import weighted_quantile
from treefold.data.schema import L
from treefold.losses import Derivatives, Loss, loss
from treefold.model.flat import Flat
from treefold.model.tree import Tree, flat_form, packed_tree
from treefold.prediction.walker import node_outputs
from treefold.pruning.flow import Descent
from treefold.pruning.training import Training


@attrs.frozen
class HalfPoisson(Impurity):
    """Half of `poisson_deviance`. No branch may have only zeros, so no leaf predicts 0."""

    task = "regression"
    concave = True
    statistics = poisson_deviance.statistics

    def formula(self, sums: Floats, /) -> Floats:
        return poisson_deviance.formula(sums) / 2

    def score(self, candidates: Candidates) -> Floats:
        only_zeros = (candidates.children[:, 1] <= 0) & (candidates.weights > 0)
        return np.where(only_zeros.any(axis=0), -np.inf, super().score(candidates))


def with_deviations(tree: Tree[L], training: Training[L]) -> Tree[L]:
    """With each node's mean absolute error as its impurity, which `absolute_error` leaves out."""
    flat, data = flat_form(tree), training.data
    summaries, errors = flat.summaries, np.zeros(len(flat))
    y, medians = data.y.reshape(len(data), -1), node_outputs(tree)
    for flow in Descent(flat, data.matrix, relearn=True).flows(data.weights):
        residuals = y[flow.rows] - medians[flow.nodes[flow.at]]
        errors[flow.nodes] = flow.totals(flow.weights * abs(residuals).mean(axis=1))
    impurity = errors / np.where(summaries.weight > 0, summaries.weight, 1)
    return packed_tree(Flat(flat.rules, summaries._replace(impurity=impurity)), tree.schema, None)


def _exponential_loss(y: Floats, score: Floats) -> Floats:
    return np.exp((0.5 - y) * score)


@loss(link="logit", value=_exponential_loss, rowwise=True)
def exponential(y: Floats, score: Floats) -> Derivatives:
    """AdaBoost's loss. The score is the log-odds, which is twice AdaBoost's own."""
    size = _exponential_loss(y, score)
    return (0.5 - y) * size, size / 4


@attrs.frozen
class Huber(Loss):
    """Squared error for the share `level` of the rows that are fitted best, and absolute beyond."""

    level: float

    def derivatives(self, y: Floats, score: Floats, /) -> Derivatives:
        width = weighted_quantile(abs(score - y), np.ones(len(y)), self.level)
        return (score - y).clip(-width, width), 1.0

    @property
    def value(self) -> Callable[[Floats, Floats], Floats]:
        return self._value

    def _value(self, y: Floats, score: Floats) -> Floats:
        slope = self.derivatives(y, score)[0]
        return slope * (score - y - slope / 2)
