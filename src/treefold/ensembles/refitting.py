"""Trees whose splits and leaves are learned under different weights, alone or in batches."""

from collections.abc import Callable, Sequence
from typing import Generic, Self

import attrs
import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats
from treefold._checks.parts import blaming, name_of, shaped
from treefold._checks.settings import whole
from treefold.categories.encoding import Encoder
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.rows import Rows
from treefold.data.schema import L, Value
from treefold.errors import StrategyError
from treefold.fitting import GrowsTree, Run, require_learner
from treefold.growth.inheriting import Heritage
from treefold.growth.settings import is_function
from treefold.growth.suiting import weighted_rows
from treefold.learner import TreeLearner, training_of
from treefold.limiting import constrained
from treefold.model.tree import Tree
from treefold.pruning.resummarising import refitted
from treefold.pruning.training import Training


@attrs.frozen
class Refitting:
    """A learner that grows and prunes a tree under some weights, and refits it under others.

    In a forest it keeps the speed of the learner inside it, since trees are refitted in batches.

    Attributes:
        learner: Grows the tree. Its leaves are as it, or its own `learner`, would make them; or
            as `cart()` would, if it is a plain function.
        divide: From `Rows` and a seed to (2, row) weights: for the splits, and for the leaves.
        seed: In a forest, it is mixed with each tree's own.

    >>> from treefold import cart, fit, load_sample
    >>> def leaves_from_all(rows, seed):
    ...     return [rows.weight * (rows.positions % 2), rows.weight]
    >>> fit(Refitting(cart(), leaves_from_all), load_sample("iris")).root.summary.rows
    150
    """

    learner: GrowsTree = attrs.field(validator=lambda _, __, value: require_learner(value))
    divide: Callable[[Rows, int], ArrayLike] = attrs.field(validator=is_function)
    seed: int = attrs.field(default=0, kw_only=True, validator=whole(0))

    def __call__(self, data: Dataset[L], run: Run, /) -> Tree[L]:
        growing, filling = divided(self, data, data.weights, run.seed or 0)
        tree = self.learner(attrs.evolve(data, weights=growing), run)
        if not isinstance(tree, Tree):
            raise StrategyError(
                f"Only one tree can be refitted, but {name_of(self.learner)} gave {tree!r:.60}. "
                "For a forest, write random_forest(honest(cart()))."
            )
        inner: object = self.learner
        while not isinstance(inner, TreeLearner):
            inner = getattr(inner, "learner", TreeLearner())
        if tree.schema.estimator != data.schema.estimator:  # the learner brought its own
            data = conform(data, tree.schema)
        rows = weighted_rows(attrs.evolve(data, weights=filling))
        return Filler.of(attrs.evolve(inner, costs=tree.costs), rows)([tree], rows.weights)[0]


def divided(refitting: Refitting, data: Dataset[Value], weights: Floats, seed: int) -> Floats:
    """(2, row) weights, for one tree that has this sample and seed."""
    sample, divide = np.flatnonzero(weights != 0), refitting.divide
    answer = blaming(divide, divide, Rows(data, sample, weights[sample]), seed ^ refitting.seed)
    given = shaped(divide, answer, (2, len(sample)), "(2, row) weights")
    if not (np.isfinite(given).all() and (given >= 0).all() and given.any(axis=1).all()):
        raise StrategyError(
            f"{name_of(divide)} must give finite weights of 0 or more, and some above 0 both for "
            "the splits and for the leaves."
        )
    both = np.zeros((2, len(weights)))
    both[:, sample] = given
    return both


@attrs.frozen(eq=False)
class Filler(Generic[L]):
    """Gives a learner's trees new leaves, within its constraints."""

    training: Training[L]
    heritage: Heritage | None

    @classmethod
    def of(cls, learner: TreeLearner, data: Dataset[L]) -> Self:
        if not learner.constraints:
            return cls(training_of(learner, data), None)
        schema = Encoder.of(data, learner.categories, learner.constraints).blank().training(data)
        return cls(training_of(learner, data), Heritage.of(learner.constraints, schema.schema))

    def __call__(self, trees: Sequence[Tree[L]], weights: Floats) -> list[Tree[L]]:
        return [constrained(t, self.heritage) for t in refitted(trees, self.training, weights)]
