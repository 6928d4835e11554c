"""AdaBoost for any number of classes: SAMME (Zhu, Zou, Rosset and Hastie, 2009)."""

import inspect
import math
from collections.abc import Iterator, Mapping, Sequence
from numbers import Integral, Real
from typing import Any, TypeVar

import attrs
import numpy as np

from treefold import (
    Boosted,
    DataError,
    Dataset,
    History,
    Label,
    Leaf,
    Learner,
    Node,
    Run,
    Schema,
    StrategyError,
    Summary,
    Tree,
    cart,
    fold,
    predict,
    walk,
    with_children,
)
from treefold.stopping import MaxDepth

L = TypeVar("L", bound=Label)
_STUMP = cart(stop=MaxDepth(1))


@attrs.frozen
class AdaBoost:
    """Grows a `Boosted` model of trees that vote. `adaboost` makes one.

    >>> from treefold import load_sample
    >>> votes = adaboost(rounds=2).votes(load_sample("iris"), Run())
    >>> [(tree.root.feature, round(weight, 3), round(error, 3)) for tree, weight, error in votes]
    [('petallength', 1.386, 0.333), ('petallength', 2.209, 0.18)]
    """

    learner: Learner
    rounds: int
    rate: float
    seed: int

    def __attrs_post_init__(self) -> None:
        try:
            inspect.signature(self.learner).bind("data", "run")
        except TypeError:
            raise StrategyError(
                f"Give a learner, with its brackets, not {self.learner!r}."
            ) from None
        for name, kind, low in ("rounds", Integral, 0), ("rate", Real, 0), ("seed", Integral, -1):
            if not (
                isinstance(value := getattr(self, name), kind) and low < float(value) < math.inf
            ):
                noun = "a number" if kind is Real else "a whole number"
                raise StrategyError(f"AdaBoost: {name} must be {noun} above {low}, not {value!r}.")

    def votes(self, data: Dataset[L], run: Run) -> Iterator[tuple[Tree[L], float, float]]:
        """Each round's tree, the weight of its vote, and the share of the weight that it missed."""
        target, count, weights = data.schema.target, len(data.classes), data.weights
        if (estimator := data.schema.estimator) is not None:
            raise DataError(f"adaboost needs plain classes, not {estimator!r}. Use random_forest.")
        if not count:
            raise DataError(f"Target {target!r} is a number. Use gradient_boosting, not adaboost.")
        seeds = np.random.default_rng([self.seed, run.seed or 0]).integers(2**32, size=self.rounds)
        for done, seed in enumerate(seeds.tolist()):
            own = attrs.evolve(run, seed=seed, progress=False)
            if not isinstance(tree := self.learner(attrs.evolve(data, weights=weights), own), Tree):
                raise StrategyError(f"adaboost needs a learner of one tree, not {self.learner!r}.")
            wrong = predict(tree, data, threads=run.threads.count) != data.target
            if not (error := float(np.average(wrong, weights=weights))):
                yield tree, 1.0, error
                return
            if error >= (1 - 1 / count) * (1 - 1e-12):
                if done:
                    return
                raise DataError(
                    f"The first tree predicts {target!r} no better than chance. Use deeper trees, "
                    "as in adaboost(cart(stop=MaxDepth(3)))."
                )
            vote = self.rate * math.log((1 - error) / error * (count - 1))
            yield tree, vote, error
            weights = weights * np.exp(-vote * ~wrong)  # shrinking the rest cannot overflow
            shares = np.maximum(weights / weights.sum(), np.finfo(float).eps * (data.weights > 0))
            weights = shares * data.weights.sum()

    def __call__(self, data: Dataset[L], run: Run, /) -> Boosted[L]:
        rounds = []
        with run.reporting(self.rounds, "AdaBoost") as advance:
            for each in self.votes(data, run):
                rounds.append(each)
                advance(1)
        classes, total = data.classes, sum(vote for _, vote, _ in rounds)
        count, scored = len(classes), classes[1:] if len(classes) == 2 else classes
        unit = 2 / total if count == 2 else 1 / total / max(count - 1, 1) ** 2
        trees = (
            _valued(tree, vote, {c: unit * (count * (c == label) - 1) for c in classes})
            for tree, vote, _ in rounds
            for label in scored
        )
        return Boosted(
            tuple(trees),
            data.schema,
            intercept=(0.0,) * len(scored),
            link="logit" if count == 2 else "softmax",
            history=History("weighted error", training=tuple(error for _, _, error in rounds)),
        )


def _valued(tree: Tree[L], vote: float, values: Mapping[L, float]) -> Tree[float]:
    """The regression tree that has a number in place of each class. Its gains add up to `vote`."""
    splits = (node for _, node in walk(tree) if not isinstance(node, Leaf))
    gained = sum(split.gain * split.summary.weight for split in splits) or 1.0

    def valued(node: Node[Any], below: Sequence[Node[float]]) -> Node[float]:
        own = node.summary
        summary = Summary(vote * values[own.value], rows=own.rows, weight=own.weight)
        if isinstance(node := with_children(node, below), Leaf):
            return Leaf(summary.value, summary=summary)
        return attrs.evolve(node, summary=summary, gain=vote * node.gain * own.weight / gained)

    return Tree(fold(tree, valued), Schema(tree.schema.features, tree.schema.target))


def adaboost(
    learner: Learner = _STUMP, *, rounds: int = 50, rate: float = 1.0, seed: int = 0
) -> AdaBoost:
    """Trees that vote, each grown with more weight on the rows that the last one missed.

    It stops early at a tree that misses nothing, or that is no better than chance.

    Args:
        learner: Grows each tree; by default a stump.
        rounds: The most trees.
        rate: Multiplies the weight of each vote.
        seed: Decides the draws of a learner that makes any.

    >>> from treefold import fit, load_sample, predict_one
    >>> predict_one(fit(adaboost(rounds=10), load_sample("iris")), [5.1, 3.5, 1.4, 0.2])
    'Iris-setosa'
    """
    return AdaBoost(learner, rounds, rate, seed)
