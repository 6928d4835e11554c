"""Pruners that keep a split only if it helps on a validation set."""

from collections.abc import Iterator

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._checks.settings import must_be, one_of
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import L, Value
from treefold.model.tree import Tree, flat_form
from treefold.pruning.cutting import cut
from treefold.pruning.flow import Flow
from treefold.pruning.outputs import Scorer, summed
from treefold.pruning.training import Training

_TIE = 1e-12  # losses closer than this share of themselves differ only by rounding

_has_rows = must_be(
    "a Dataset with rows that weigh something",
    lambda data: isinstance(data, Dataset) and data.weights.any(),
)


@attrs.frozen
class ReducedError:
    """From the leaves up, makes a leaf of each split if the tree is then no worse on `validation`.

    With `strict`, only if it is better. The measure is the weighted misclassification cost or
    squared error of what `predict` gives (Quinlan, 1987).

    >>> from treefold import cart, fit, leaves, load_sample
    >>> penguins = load_sample("penguins")
    >>> train, validation = penguins[::2], penguins[1::2]
    >>> [len(leaves(fit(cart(prune=p), train))) for p in (None, ReducedError(validation))]
    [6, 3]
    """

    validation: Dataset[Value] = attrs.field(validator=_has_rows)
    strict: bool = attrs.field(default=False, kw_only=True, validator=one_of(True, False))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        validation = conform(self.validation, tree.schema, "validation set")
        flat, scorer = flat_form(tree), Scorer(tree, validation)
        levels = list(scorer.flows())
        splits, leaves = flat.rules.branches > 0, flat.rules.branches == 0
        trial = _Trial(scorer, [flow.only(leaves[flow.nodes]) for flow in levels], self.strict)
        below, standing = levels[-1], scorer.contributions(levels[-1])
        for flow in reversed(levels[:-1]):
            as_leaf = scorer.contributions(flow)
            as_split = summed(standing, below.origins, len(flow.at))
            leaves[flow.nodes] |= trial.adopt(flow, splits[flow.nodes], as_leaf - as_split)
            below, standing = flow, np.where(leaves[flow.nodes][flow.at, None], as_leaf, as_split)
        return cut(tree, leaves)


@attrs.frozen
class PrePruning:
    """From the root down, keeps a split only if it makes the tree better on `validation`.

    Each split is judged with leaves for children, so the result is the tree that growth would give
    if it stopped at the others. With `strict=False`, a split that is no worse is kept too.

    >>> from treefold import cart, fit, leaves, load_sample
    >>> penguins = load_sample("penguins")
    >>> train, validation = penguins[::2], penguins[1::2]
    >>> [len(leaves(fit(cart(prune=p), train))) for p in (None, PrePruning(validation))]
    [6, 3]
    """

    validation: Dataset[Value] = attrs.field(validator=_has_rows)
    strict: bool = attrs.field(default=True, kw_only=True, validator=one_of(True, False))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        validation = conform(self.validation, tree.schema, "validation set")
        flat, scorer = flat_form(tree), Scorer(tree, validation)
        levels = scorer.flows()
        flow, reached = next(levels), np.ones(1, np.bool_)
        trial, opened = _Trial(scorer, [flow], self.strict), np.zeros(len(flat), np.bool_)
        for below in levels:
            counts = flat.rules.branches[flow.nodes]
            as_split = summed(scorer.contributions(below), below.origins, len(flow.at))
            changes = as_split - scorer.contributions(flow)
            opened[flow.nodes] = trial.adopt(flow, reached & (counts > 0), changes)
            flow, reached = below, opened[flow.nodes].repeat(counts)
            if not reached.any():
                break
        return cut(tree, ~opened)


class _Trial:
    """The validation rows' outputs under a tree that changes one node at a time."""

    def __init__(self, scorer: Scorer, at_leaves: list[Flow], strict: bool) -> None:
        self.scorer, self.strict = scorer, strict
        rows = np.concatenate([flow.rows for flow in at_leaves])
        parts = np.concatenate([scorer.contributions(flow) for flow in at_leaves])
        self.outputs = summed(parts, rows, len(scorer.data))

    def adopt(self, flow: Flow, candidates: Bools, changes: Floats) -> Bools:
        """Try each candidate node's `changes` to its rows' outputs; keep and mark the good."""
        adopted = candidates & (not self.strict)  # a node that no row reaches changes nothing
        for entries in _independent(flow, candidates):
            nodes, at = np.unique(flow.at[entries], return_inverse=True)
            rows = flow.rows[entries]
            tried = self.outputs[rows] + changes[entries]
            before, after = (
                np.bincount(at, self.scorer.losses(rows, outputs) * self.scorer.data.weights[rows])
                for outputs in (self.outputs[rows], tried)
            )
            tie = _TIE * np.sign(before)  # an estimator's risk may be negative
            passed = after < before * (1 - tie) if self.strict else after <= before * (1 + tie)
            adopted[nodes] = passed
            self.outputs[rows[passed[at]]] = tried[passed[at]]
        return adopted


def _independent(flow: Flow, candidates: Bools) -> Iterator[Ints]:
    """The candidates' entries, in batches whose nodes have no row in common."""
    entangled = candidates & (flow.totals(flow.weights * flow.blended) > 0)
    yield np.flatnonzero((candidates & ~entangled)[flow.at])
    if entangled.any():
        part = flow.only(entangled)
        order, starts = part.by_node()
        yield from np.split(part.origins[order], starts[1:-1])
