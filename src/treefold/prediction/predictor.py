"""What a model makes of a block of walked rows: sums, then probabilities, then decisions."""

from collections.abc import Sequence
from typing import assert_never

import attrs
import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold.data.dataset import label_array
from treefold.data.schema import Label, Value
from treefold.model.costs import cheapest, cost_matrix
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.flat import BLEND
from treefold.model.nodes import Leaf
from treefold.model.tree import Tree, derived, flat_form
from treefold.prediction.batch import Block, add_block, outputs_of, tree_walker
from treefold.prediction.links import linked
from treefold.prediction.routing import trees_of
from treefold.prediction.walker import Walker, walker_of


def model_walker(model: Model[Value]) -> Walker:
    """A model's walking form. Get it through `derived`."""
    return derived(model, tree_walker) if isinstance(model, Tree) else walker_of(_walked(model))


def model_outputs(model: Model[Value]) -> Floats:
    """The (node, width) outputs that a model's trees add up. Get them through `derived`."""
    trees = _walked(model)
    if is_voted(model) and not any(map(can_blend, trees)):
        return np.concatenate(list(map(node_votes, trees)))
    return outputs_of(trees)


def _walked(model: Model[Value]) -> Sequence[Tree[Label]]:
    return trees_of(model) or [Tree(Leaf(0.0), attrs.evolve(model.schema, classes=()))]


def is_voted(model: Model[Value]) -> bool:
    """Whether each tree counts for the class that it predicts, not for its probabilities."""
    return isinstance(model, Forest) and model.voting == "majority" and bool(model.classes)


def node_votes(tree: Tree[Value]) -> Floats:
    """(node, class): 1 for the class that each node predicts."""
    codes = flat_form(tree).summaries.value
    return np.asarray(codes[:, None] == np.arange(len(tree.classes)), np.float64)


def can_blend(tree: Tree[Value]) -> bool:
    """Whether any split sends missing values down every branch."""
    return bool((flat_form(tree).rules.missing == BLEND).any())


def labels_of(model: Model[Value]) -> Array:
    """The classes as an array. Get it through `derived`."""
    return label_array(model.classes)


def costs_of(model: Model[Value]) -> Floats | None:
    """The matrix that `cheapest` takes. Get it through `derived`."""
    return None if model.costs is None else cost_matrix(model.costs, model.classes)


def block_sums(model: Model[Value], block: Block) -> Floats:
    """The trees' outputs added up in order, from a boosted model's intercept or from zero."""
    walker, outputs = derived(model, model_walker), derived(model, model_outputs)
    if is_voted(model) and walker.blend_room:
        return _blended_votes(model, block)
    start = model.intercept if isinstance(model, Boosted) else (0.0,) * outputs.shape[1]
    totals = np.empty((len(block.cells), len(start)))
    totals[:] = start
    return add_block(walker, block, outputs, totals)


def block_outputs(model: Model[Value], block: Block) -> Floats:
    """(row, class) probabilities, or (row, 1) numbers."""
    return finished(model, block_sums(model, block))


def finished(model: Model[Value], sums: Floats) -> Floats:
    """The probabilities or numbers that (row, column) sums over the trees stand for."""
    match model:
        case Tree():
            return sums
        case Forest():
            return sums / len(model.trees)
        case Boosted():
            return linked(model, sums)
        case _:
            assert_never(model)


def block_classes(model: Model[Value], block: Block) -> Ints:
    """The position of each row's predicted class."""
    if isinstance(model, Tree):
        return _tree_classes(model, model, block, 0)
    return cheapest(block_outputs(model, block), derived(model, costs_of))


def _tree_classes(model: Model[Value], tree: Tree[Value], block: Block, index: int) -> Ints:
    """What the tree at `index` predicts: its leaf's class, or for a blend the cheapest."""
    walker, flat = derived(model, model_walker), flat_form(tree)
    nodes = block.ends[index] - walker.roots[index]
    codes: Ints = flat.summaries.value.take(nodes).astype(np.intp)
    if walker.blend_room and len(blended := np.flatnonzero(flat.rules.branches[nodes])):
        part = Block(block.cells[blended], block.ends[index, blended].reshape(1, -1))
        shares = np.zeros((len(blended), len(tree.classes)))
        add_block(walker, part, derived(model, model_outputs), shares)
        codes[blended] = cheapest(shares, derived(tree, costs_of))
    return codes


def _blended_votes(model: Model[Value], block: Block) -> Floats:
    rows = np.arange(len(block.cells))
    votes = np.zeros((len(rows), len(model.classes)))
    for index, tree in enumerate(trees_of(model)):
        votes[rows, _tree_classes(model, tree, block, index)] += 1
    return votes
