"""Criteria, hooks, rules and a loss, written as a user of 1.0.0 would write them."""

import numpy as np

from treefold.criteria import divide, impurity, median, partition_score, split_score, statistics
from treefold.losses import loss
from treefold.stopping import stopping_rule


@impurity(task="classification")
def undeclared_gini(counts):
    return 1 - ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


@impurity(task="classification", concave=True)
def root_gini(counts):
    shares = counts / counts.sum(axis=0)
    return np.sqrt(shares + 0.01).sum(axis=0)


@impurity(task="classification")
def runner_up(counts):
    """It needs real arrays, and is not concave."""
    return np.sort(np.asarray(counts), axis=0)[-2] / counts.sum(axis=0)


@split_score(task="classification")
def first_branch_purity(children, *, weights):
    """It changes when the branches are swapped."""
    return children[0].max(axis=0) / (weights[0] + 5)


@split_score(task="classification")
def asks_for_everything(children, *, parent, weights, rows, missing_weight, feature):
    purity = ((children**2).sum(axis=1) / weights).sum(axis=0)
    return purity / (parent.sum(axis=0) + missing_weight + len(feature)) - 0.1 / rows.min(axis=0)


@split_score
def balance(children, *, weights):
    return weights.min(axis=0) / weights.sum(axis=0)


@statistics(order=lambda sums: sums[1] / sums[0])
def moments(rows):
    return [rows.weight, rows.weight * rows.target, rows.weight * rows.target**2]


@impurity(task="regression", concave=True, statistics=moments)
def own_variance(sums):
    return sums[2] / sums[0] - (sums[1] / sums[0]) ** 2


@statistics(per_node=True)
def sides_of_the_median(rows):
    above = rows.target > np.median(rows.target)
    return [rows.weight * above, rows.weight * ~above]


@impurity(task="regression", statistics=sides_of_the_median)
def median_gini(sums):
    return 1 - ((sums / sums.sum(axis=0)) ** 2).sum(axis=0)


def by_arm(rows):
    arms = rows.weight * [rows.extra["treated"], 1 - rows.extra["treated"]]
    return [*arms, *(arms * rows.target)]


def effect(sums):
    return divide(sums[2], sums[0]) - divide(sums[3], sums[1])


@split_score(statistics=by_arm, leaf_value=lambda rows: effect(np.sum(by_arm(rows), axis=1)))
def uplift(children, *, parent, weights):
    apart = effect(children.swapaxes(0, 1)) - effect(parent)
    has_both_arms = children[:, :2].min(axis=(0, 1)) > 0.1
    return np.where(has_both_arms, (weights * apart**2).sum(axis=0), -np.inf)


@partition_score(task="regression", leaf_value=median)
def means_apart(branches):
    return np.ptp([rows.target.mean() for rows in branches]) * min(map(len, branches))


@split_score(task="boosting")
def damped_newton(children, *, parent):
    def worth(gradient, hessian):
        return gradient**2 / (hessian + 10)

    return worth(children[:, 0], children[:, 1]).sum(axis=0) - worth(*parent)


@loss
def pseudo_huber(y, score):
    scale = np.sqrt(1 + (score - y) ** 2)
    return (score - y) / scale, 1 / scale


def lower_value(low, high):
    return low


def a_fifth_each(candidates, min_leaf):
    return 5 * candidates.rows.min(axis=0) >= candidates.rows.sum(axis=0)


def charged_for_cuts(offers):
    return offers.score - divide(np.log2(np.maximum(offers.cuts, 1)), offers.weights.sum(axis=0))


@stopping_rule
def light(node):
    return node.weight < 10.5 + node.depth


@stopping_rule
def lopsided(node, split):
    return split.weights.min() < 0.0317 * node.weight
