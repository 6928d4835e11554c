"""C4.5's two pruners, which need no validation set. They follow Weka's J48 to its margins."""

from statistics import NormalDist

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets
from treefold._basics.recursion import Recursion, run
from treefold._checks.settings import is_number, must_be, number, one_of
from treefold.data.dataset import Dataset
from treefold.data.schema import L, Value
from treefold.errors import StrategyError
from treefold.model.costs import cheapest, cost_matrix
from treefold.model.tree import Tree, flat_form
from treefold.pruning.cutting import any_leaf, cut, grafted
from treefold.pruning.flow import Descent, Flow, at_root, sibling_sums, upwards
from treefold.pruning.resummarising import resummarised
from treefold.pruning.risk import cost_unit, leaf_risks, mistake_costs
from treefold.pruning.training import Training

_SMALL = 1e-6  # weights closer than this are equal
_MARGIN = 0.1 + _SMALL  # a simpler tree may make this many more estimated errors


@attrs.frozen
class CollapseUnhelpful:
    """Makes a leaf of each subtree that does not lower the training error by more than `margin`.

    The margin is a weight of misclassified rows, a sum of squares, or of an estimator's risks.

    >>> from treefold import Leaf, Numeric, Schema, ThresholdSplit, prune
    >>> root = ThresholdSplit("x", 0, Leaf("a"), Leaf("a"))
    >>> prune(Tree(root, Schema([Numeric("x")], "y", ["a", "b"])), CollapseUnhelpful()).root
    Leaf('a')
    """

    margin: float = attrs.field(default=0.001, validator=number(0))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        flat, as_leaf = flat_form(tree), leaf_risks(tree)
        as_grown = as_leaf.copy()
        for level, below, counts in upwards(flat):
            summed = sibling_sums(as_grown[below], counts)
            as_grown[level] = np.where(counts > 0, summed, as_leaf[level])
        return cut(tree, as_grown >= as_leaf - self.margin * cost_unit(tree))


@attrs.frozen
class ErrorBased:
    """C4.5's pruning (Quinlan, 1993), by an upper confidence bound on each leaf's error rate.

    From the leaves up, a split gives way to a leaf, or with `raising` to its heaviest branch,
    when that is estimated to do as well. A lower `confidence` prunes more.

    >>> from treefold import fit, id3, leaves, load_sample
    >>> lenses = load_sample("lenses")
    >>> [len(leaves(fit(id3(prune=pruner), lenses))) for pruner in ((), ErrorBased())]
    [9, 4]
    """

    confidence: float = attrs.field(
        default=0.25,
        validator=must_be("above 0 and at most 0.5", lambda c: is_number(c, 0, 0.5) and c > 0),
    )
    raising: bool = attrs.field(default=True, kw_only=True, validator=one_of(True, False))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        if not tree.classes:
            target, estimator = tree.schema.target, tree.schema.estimator
            what = f"the target is {estimator!r}" if estimator else f"{target!r} is a number"
            raise StrategyError(
                f"ErrorBased counts misclassified rows, but {what}. "
                "Use CostComplexity or ReducedError."
            )
        surgery = _Surgery(self, tree, training.data)
        run(surgery.prune(at_root(training.data.weights)))
        return resummarised(grafted(tree, surgery.sources), training, everywhere=False)


class _Surgery:
    """One run of `ErrorBased`. Each step treats many nodes at once, none an ancestor of another."""

    def __init__(self, settings: ErrorBased, tree: Tree[Value], data: Dataset[Value]) -> None:
        self.settings, self.flat, self.data = settings, flat_form(tree), data
        self.descent = Descent(self.flat, data.matrix, relearn=True)
        unit = cost_unit(tree) or 1.0
        self.costs = None if tree.costs is None else cost_matrix(tree.costs, tree.classes) / unit
        self.mistake_costs = mistake_costs(tree) / unit
        self.sources = np.arange(len(self.flat))  # whose split now stands in each node's place

    def prune(self, flow: Flow) -> Recursion[Floats]:
        """Prune the subtrees at the flow's nodes, and return their estimated errors."""
        totals, counts = flow.class_totals(self.data), self.branches(flow.nodes)
        as_leaf = self.leaf_errors(totals)
        if not (splits := counts > 0).any():
            return as_leaf
        below = self.descend(flow)
        as_tree = sibling_sums((yield self.prune(below)), counts)

        heaviest, as_branch = flow.nodes.copy(), np.full(len(counts), np.inf)
        if self.settings.raising:
            heaviest[splits] = below.nodes[_last_largest(below.totals(below.weights), counts)]
            tried = splits & (self.branches(heaviest) > 0)  # a raised leaf is `as_leaf` again
            if tried.any():
                as_branch[tried] = self.errors(flow._replace(nodes=heaviest).only(tried))

        to_leaf = splits & (as_leaf < np.minimum(as_tree, as_branch) + _MARGIN)
        raised = ~to_leaf & (as_branch < as_tree + _MARGIN)
        self.sources[flow.nodes[to_leaf]] = any_leaf(self.flat)
        self.sources[flow.nodes[raised]] = self.sources[heaviest[raised]]
        errors = np.where(splits & ~to_leaf, as_tree, as_leaf)
        if raised.any():
            errors[raised] = yield self.prune(flow.only(raised))
        return errors

    def errors(self, flow: Flow) -> Floats:
        """The estimated errors of the subtrees at the flow's nodes, were these their rows."""
        tops, totals, owners = np.arange(len(flow.nodes)), [], []
        while len(tops):
            counts = self.branches(flow.nodes)
            totals.append(flow.class_totals(self.data)[counts == 0])
            owners.append(tops[counts == 0])
            tops = tops.repeat(counts)
            flow = self.descend(flow) if len(tops) else flow
        errors = np.bincount(np.concatenate(owners), self.leaf_errors(np.concatenate(totals)))
        return errors.astype(np.float64, copy=False)

    def leaf_errors(self, totals: Floats) -> Floats:
        """The estimated errors of leaves with these (leaf, class) weights."""
        nodes, predicted = np.arange(len(totals)), cheapest(totals, self.costs)
        weight = totals.sum(axis=1)
        wrong = weight - totals[nodes, predicted]
        seen = wrong if self.costs is None else (totals @ self.costs)[nodes, predicted]
        unseen = _added_errors(np.maximum(weight, _SMALL), wrong, self.settings.confidence)
        return np.where(weight < _SMALL, 0.0, seen + unseen * self.mistake_costs[predicted])

    def branches(self, nodes: Ints) -> Ints:
        return self.flat.rules.branches[self.sources[nodes]]

    def descend(self, flow: Flow) -> Flow:
        return self.descent.below(flow._replace(nodes=self.sources[flow.nodes]))


def _last_largest(weights: Floats, counts: Ints) -> Ints:
    """The position of each split's heaviest child; the last on a tie."""
    counts = counts[counts > 0]
    starts = offsets(counts)[:-1]
    tied = weights > np.maximum.reduceat(weights, starts).repeat(counts) * (1 - 1e-15) - _SMALL
    last: Ints = np.maximum.reduceat(np.arange(len(weights)) * tied, starts)
    return last


def _added_errors(weight: Floats, errors: Floats, confidence: float) -> Floats:
    """How far the upper confidence bound on a leaf's errors lies above those seen.

    From one error up it is Wilson's bound with a continuity correction; with none it is the exact
    binomial bound; in between it is interpolated.
    """
    z, counted = -NormalDist().inv_cdf(confidence), np.maximum(errors, 1.0)
    rate, pull = np.minimum((counted + 0.5) / weight, 1.0), z * z / weight
    bound = (rate + pull / 2 + np.sqrt(pull * rate * (1 - rate) + pull * pull / 4)) / (1 + pull)
    wilson = np.maximum(bound * weight - counted, 0.0)
    faultless = weight * (1 - confidence ** (1 / weight))
    added: Floats = faultless + np.minimum(errors, 1.0) * (wilson - faultless)
    return added
