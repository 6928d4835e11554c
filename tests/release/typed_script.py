"""A user's script that must pass `mypy --strict`, and run."""

from typing import assert_never, assert_type

import attrs
import numpy as np
from numpy.typing import NDArray

import treefold
from treefold import Boosted, Forest, Label, Leaf, Node, Split, ThresholdSplit, Tree, fit
from treefold.criteria import Criterion, Rows, gini, impurity, mean_shift, split_score
from treefold.estimators import Estimator
from treefold.losses import loss
from treefold.pruning import CostComplexity, MergeAlike, prune_where
from treefold.stopping import MaxDepth, MinGain, NodeFacts, stopping_rule
from treefold.targets import Curve, Linear, Survival

Floats = NDArray[np.float64]


def labels(node: Node[str]) -> set[str]:
    match node:
        case Leaf(value):
            return {assert_type(value, str)}
        case ThresholdSplit(_, threshold, below, above):
            assert_type(threshold, float)
            return labels(below) | labels(above)
        case Split(_, branches):  # the case to forget
            return {label for branch in branches for label in labels(branch.node)}  # and its body
        case _:
            assert_never(node)


@impurity(concave=True)
def minority(counts: Floats) -> Floats:
    share: Floats = 1 - counts.max(axis=0) / counts.sum(axis=0)
    return share


@split_score
def balance(children: Floats, *, weights: Floats) -> Floats:
    least: Floats = weights.min(axis=0) / weights.sum(axis=0)
    return least


@stopping_rule
def small(node: NodeFacts) -> bool:
    return node.rows < 3


@prune_where
def weak(split: ThresholdSplit[Label] | Split[Label]) -> bool:
    return split.gain < 1e-6


@loss
def log_cosh(y: Floats, score: Floats) -> tuple[Floats, float]:
    return np.tanh(score - y), 1.0


data = treefold.load_sample("weather")
learner = treefold.cart(
    criterion=gini + 0.1 * minority + 0.01 * balance,
    stop=MaxDepth(4) | MinGain(0.0) & small,
    prune=[CostComplexity(0.001), MergeAlike(), weak],
)
tree = assert_type(fit(attrs.evolve(learner, min_leaf=2), data), Tree[str])
forest = assert_type(fit(treefold.random_forest(learner, trees=2), data), Forest[str])
assert_type(fit(treefold.gradient_boosting(rounds=2), data), Boosted[str])
assert_type(treefold.predict_one(forest, ["sunny", "hot", "high", "TRUE"]), str)
assert_type(treefold.leaves(tree)[0].value, str)
assert_type(treefold.collapse(tree, ()), Tree[str])
assert_type(treefold.dataset({"x": [1], "y": ["a"]}), treefold.Dataset[Label])

numbers = treefold.dataset({"x": [1, 2], "y": [1.0, 2.0]}, labels=float)
model = fit(treefold.gradient_boosting(loss=log_cosh, rounds=2), numbers)
assert_type(treefold.predict_one(model, [1]), float)


@attrs.frozen
class Span:
    low: float
    high: float


@attrs.frozen
class Spanning(Estimator[Span]):
    @property
    def columns(self) -> list[str]:
        return ["y"]

    @property
    def criterion(self) -> Criterion:
        return mean_shift

    def statistics(self, rows: Rows) -> list[Floats]:
        return [rows.weight * rows.target]

    def estimates(self, rows: Rows) -> Floats:
        return np.array([[own.target.min(), own.target.max()] for own in rows.by_node()]).T

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> Span:
        return Span(*estimates)

    def risk(self, rows: Rows, estimates: Floats) -> Floats:
        return np.asarray(abs(rows.target - estimates).sum(axis=0))


table = {"x": [1, 2], "y": [1.0, 2.0], "died": [True, True]}
spans = assert_type(fit(treefold.cart(), treefold.dataset(table, Spanning())), Tree[Span])
assert_type(treefold.leaves(spans)[0].value.high, float)
assert_type(treefold.prune(spans, CostComplexity(0.1)), Tree[Span])
treefold.to_text(spans)
treefold.predict(spans, table)
lives = treefold.dataset(table, Survival(time="y", event="died"))
assert_type(fit(treefold.random_forest(trees=1), lives), Forest[Curve])
assert_type(treefold.leaves(fit(treefold.model_tree(), numbers))[0].value, Linear)

wider: Tree[Label] = tree
treefold.save(tree, "tree.json")
assert_type(treefold.load("tree.json", labels=str), treefold.Model[str])
print(*sorted(labels(tree.root)))
