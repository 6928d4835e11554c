"""The laws of a pruner."""

from collections.abc import Iterator
from functools import partial

import numpy as np
from hypothesis import reject

from treefold._basics.arrays import Floats
from treefold.data.dataset import Dataset
from treefold.data.schema import Label, Value
from treefold.errors import DataError
from treefold.fitting import fit
from treefold.learner import TreeLearner, training_of
from treefold.model.costs import Costs
from treefold.model.nodes import Node, children
from treefold.model.summary import Estimated
from treefold.model.traversal import leaves, walk
from treefold.model.tree import Tree
from treefold.pruning.training import Pruners, apply_pruners, in_sequence
from treefold.recipes import cart, id3
from treefold.testing.checking import Broken, Datasets, check, drawn_from
from treefold.testing.generated_data import datasets


def check_pruner(
    pruner: Pruners, *, data: Datasets | Dataset[Value] | None = None, examples: int = 100
) -> None:
    """Raise an `AssertionError` with the smallest counter-example if a pruner breaks a law.

    The laws, tried on `cart()` and `id3()` trees, with and without costs:

    - The result is a tree with the same schema and costs.
    - It has no more leaves than before.
    - The root weighs what it did, and each split's children add up to it.
    - Pruning the same tree again gives the same result.

    Args:
        pruner: The pruner to check, or a sequence of them.
        data: From `datasets`, or a data set to sample rows from, as a pruner that holds a
            validation set needs. By default, generated classification data.
        examples: How many data sets to try.

    >>> from treefold import as_leaf
    >>> def fell(tree, training):
    ...     return Tree(as_leaf(tree.root), tree.schema)
    >>> check_pruner(fell)
    Traceback (most recent call last):
    AssertionError: fell breaks a law. The result must keep the tree's costs...
    """
    in_sequence(pruner)
    drawn = drawn_from(datasets(task="classification") if data is None else data, max_rows=40)
    check(pruner, partial(_laws, pruner), drawn, examples)


def _laws(pruner: Pruners, data: Dataset[Value]) -> None:
    for learner in _learners(data):
        try:
            tree, training = fit(learner, data, threads=1), training_of(learner, data)
        except DataError:  # a small sample may not suit its estimator
            reject()
        pruned = apply_pruners(pruner, tree, training)
        for law in _broken(tree, pruned, apply_pruners(pruner, tree, training)):
            raise Broken(f"{law}\nBefore: {tree.root!r}\nAfter:  {pruned.root!r}")


def _learners(data: Dataset[Value]) -> Iterator[TreeLearner]:
    yield cart()
    if data.classes:
        yield id3()
        weights = {label: 1.0 + code for code, label in enumerate(data.classes)}
        yield cart(costs=Costs.from_class_weights(weights))
    else:
        yield cart(categories="multiway", missing="blend")


def _broken(tree: Tree[Value], pruned: Tree[Value], again: Tree[Value]) -> Iterator[str]:
    if pruned.costs != tree.costs:
        yield "The result must keep the tree's costs. Build it with attrs.evolve(tree, root=…)."
    amounts = partial(_amounts, classes=tree.classes)
    before, after = len(leaves(tree)), len(leaves(pruned))
    if after > before:
        yield f"Pruning must add no leaves, but {before} became {after}."
    if not np.allclose(amounts(tree.root), amounts(pruned.root)):
        yield "The root must keep its summary. Make a leaf with as_leaf(node), not Leaf(value)."
    for address, node in walk(pruned):
        if children(node) and not np.allclose(sum(map(amounts, children(node))), amounts(node)):
            yield (
                f"Children must add up to their parent, but those at {address} do not. Make a "
                "leaf with as_leaf(node), and give moved rows to training.summarise."
            )
    if pruned != again:
        yield f"Pruning must be repeatable, but a second run gave {again.root!r}. Seed it."


def _amounts(node: Node[Value], classes: tuple[Label, ...]) -> Floats:
    """What must add up: a node's weight, then its class weights or the sum of its targets."""
    if isinstance(summary := node.summary, Estimated):
        return np.array([summary.weight])
    shares, mean = summary.shares, summary.value if summary.mean is None else summary.mean
    per_unit = [shares.get(label, 0.0) for label in classes] if classes else [float(mean)]
    return np.array([summary.weight * amount for amount in (1.0, *per_unit)])
