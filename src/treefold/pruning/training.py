"""What a pruner is, and what it is given."""

from collections.abc import Callable, Sequence
from typing import Generic, Protocol, TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._checks.parts import blaming, name_of
from treefold.data.dataset import Dataset
from treefold.data.schema import L
from treefold.errors import StrategyError
from treefold.model.assembly import summaries_of
from treefold.model.flat import Summaries
from treefold.model.nodes import Split, ThresholdSplit
from treefold.model.summary import Summary
from treefold.model.tree import Tree
from treefold.prediction.routing import divide


@attrs.frozen(eq=False)
class Training(Generic[L]):
    """The rows that a tree was grown on.

    Attributes:
        data: The rows, none of weight 0.

    >>> from treefold import cart, fit, load_sample
    >>> def report(tree, training):
    ...     print(len(training.data))
    ...     return tree
    >>> tree = fit(cart(prune=report), load_sample("weather"))
    14
    """

    data: Dataset[L]
    _summaries: Callable[[Ints, Floats, Ints], Summaries] = attrs.field(kw_only=True, repr=False)

    def summarise(self, rows: Ints, weights: Floats) -> Summary[L]:
        """The summary that the learner would give a node of these positions in `data`."""
        positions, amounts = self._checked(rows, weights)
        if not amounts.any():
            raise ValueError("summarise needs at least one row that weighs something")
        kept = np.flatnonzero(amounts)
        found = in_bulk(self, positions[kept], amounts[kept], np.array([0, len(kept)], np.int64))
        return summaries_of(found, self.data.schema)[0]

    def route(
        self, split: ThresholdSplit[L] | Split[L], rows: Ints, weights: Floats
    ) -> list[tuple[Ints, Floats]]:
        """Of these positions in `data` and their weights, those that go down each branch."""
        return divide(split, self.data, *self._checked(rows, weights))

    def _checked(self, rows: Ints, weights: Floats) -> tuple[Ints, Floats]:
        """Plain errors, so that `blaming` names the pruner whose call this was."""
        positions, count = np.asarray(rows), len(self.data)
        if positions.ndim != 1 or (len(positions) and positions.dtype.kind not in "iu"):
            raise TypeError("rows must be a list of positions; for a mask, give its np.flatnonzero")
        if not ((positions >= 0) & (positions < count)).all():
            raise IndexError(f"rows must be positions from 0 to {count - 1}")
        amounts = np.broadcast_to(np.asarray(weights, np.float64), positions.shape)
        if not ((amounts >= 0) & (amounts < np.inf)).all():
            raise ValueError("weights must be finite and not negative")
        return positions.astype(np.int64, copy=False), amounts


def in_bulk(training: Training[L], rows: Ints, weights: Floats, starts: Ints) -> Summaries:
    """`summarise`, unchecked, for many nodes whose entries lie end to end from `starts`."""
    return training._summaries(rows.astype(np.uint32), weights, starts)


class NoTraining(Training[L]):
    """Stands in for the training rows of a tree that is pruned without them."""

    def __init__(self) -> None:
        pass

    def __repr__(self) -> str:
        return "NoTraining()"

    def __getattr__(self, name: str) -> object:
        if name not in attrs.fields_dict(Training):
            raise AttributeError(name)
        raise StrategyError(
            "This pruner needs the training rows. Call prune(tree, pruner, learner, data)."
        )


class Pruner(Protocol):
    """Any function from a tree and its `Training` to a tree on the same schema.

    >>> from treefold import Tree, as_leaf, cart, fit, load_sample
    >>> def fell(tree, training):
    ...     return Tree(as_leaf(tree.root), tree.schema)
    >>> fit(cart(prune=fell), load_sample("weather")).root
    Leaf('yes')
    """

    def __call__(self, tree: Tree[L], training: Training[L], /) -> Tree[L]: ...


Pruners: TypeAlias = Pruner | Sequence["Pruners"] | None


def in_sequence(pruners: Pruners) -> tuple[Pruner, ...]:
    """None, one pruner or a sequence of them, as a flat tuple."""
    if pruners is None:
        return ()
    if isinstance(pruners, Sequence) and not isinstance(pruners, str):
        return tuple(pruner for part in pruners for pruner in in_sequence(part))
    if not callable(pruners) or isinstance(pruners, type):
        raise StrategyError(
            f"prune must be a pruner such as CostComplexity(0.01), a list of them, or None, "
            f"not {pruners!r}."
        )
    return (pruners,)


def apply_pruners(pruners: Pruners, tree: Tree[L], training: Training[L]) -> Tree[L]:
    """Run each pruner on the last one's result."""
    for pruner in in_sequence(pruners):
        pruned = blaming(pruner, pruner, tree, training)
        if not isinstance(pruned, Tree) or pruned.schema != tree.schema:
            raise StrategyError(
                f"{name_of(pruner)} returned {pruned!r:.60}. A pruner must return a Tree on the "
                "same schema: attrs.evolve(tree, root=…)."
            )
        tree = pruned
    return tree
