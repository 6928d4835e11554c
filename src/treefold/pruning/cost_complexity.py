"""Weakest-link pruning (Breiman, Friedman, Olshen and Stone, 1984) and its path."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple, get_args

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._checks.settings import number, one_of
from treefold._display.table import Tabular
from treefold._native.kernel import inline, kernel
from treefold.data.schema import L, Value
from treefold.model.tree import Tree, flat_form, require_tree
from treefold.pruning.cutting import cut
from treefold.pruning.flow import sibling_sums
from treefold.pruning.risk import Risk, leaf_risks
from treefold.pruning.training import Training

_TIE = 1e-9  # alphas closer than this share of themselves differ only by rounding
_NOISE = 1e-12  # a saving below this share of a node's risk is rounding too


@attrs.frozen
class CostComplexity:
    """Keeps the smallest subtree with the least `risk + alpha * leaves`.

    Risk is per unit of training weight: the error rate, mean cost or mean squared error with
    `risk="error"` (rpart's; its `cp` is `alpha` over the root's risk), or the leaves' mean impurity
    with `risk="impurity"` (where `alpha` is scikit-learn's `ccp_alpha`).

    >>> from treefold import cart, fit, leaves, load_sample
    >>> len(leaves(fit(cart(prune=CostComplexity(0.02)), load_sample("iris"))))
    3
    """

    alpha: float = attrs.field(validator=number(0))
    risk: Risk = attrs.field(default="error", kw_only=True, validator=one_of(*get_args(Risk)))

    def __call__(self, tree: Tree[L], training: Training[L]) -> Tree[L]:
        return weakest_links(tree, self.risk).cut_at(tree, self.alpha)


@attrs.frozen
class PruningPath(Tabular):
    """The nested subtrees that `CostComplexity` can give, from the largest to the root alone.

    Attributes:
        alphas: The least alpha that gives each subtree; the first is 0.
        leaves: Its number of leaves.
        risks: Its risk on the training rows, per unit of weight.

    >>> print(PruningPath((0.0, 0.25), (2, 1), (0.25, 0.5)))
     alpha  leaves    risk
    0.0000       2  0.2500
    0.2500       1  0.5000
    """

    alphas: tuple[float, ...]
    leaves: tuple[int, ...]
    risks: tuple[float, ...]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The path as the columns alpha, leaves and risk."""
        return {"alpha": self.alphas, "leaves": self.leaves, "risk": self.risks}


def pruning_path(tree: Tree[Value], *, risk: Risk = "error") -> PruningPath:
    """Every subtree that `CostComplexity(alpha, risk=risk)` gives as alpha rises from 0.

    >>> from treefold import cart, fit, load_sample
    >>> pruning_path(fit(cart(), load_sample("iris"))).leaves
    (9, 7, 4, 3, 2, 1)
    """
    require_tree(tree)
    return weakest_links(tree, CostComplexity(0, risk=risk).risk).path


class Links(NamedTuple):
    """A pruning path, and where on it each node stops being a split."""

    path: PruningPath
    steps: Ints  # the first subtree of the path in which each node is a leaf or gone

    def steps_at(self, alphas: Floats) -> Ints:
        """The subtree of the path that each alpha gives."""
        return np.searchsorted(self.path.alphas, alphas * (1 + _TIE / 2), side="right") - 1

    def cut_at(self, tree: Tree[L], alpha: float) -> Tree[L]:
        return cut(tree, self.steps <= self.steps_at(np.array([alpha])))


def weakest_links(tree: Tree[Value], risk: Risk) -> Links:
    flat = flat_form(tree)
    risks = leaf_risks(tree, risk) / (flat.summaries.weight[0] or 1.0)
    counts = flat.rules.branches
    savings = np.where(counts > 0, risks - sibling_sums(risks[1:], counts), 0.0)
    savings[np.abs(savings) <= _NOISE * np.abs(risks)] = 0.0
    added = np.maximum(counts - 1.0, 0.0)

    critical, (top, left, right) = np.zeros(len(flat)), np.full((3, len(flat)), -1)
    _find_critical_alphas(
        flat.first_child, savings.copy(), added.copy(), top, left, right, critical
    )
    distinct, ranks = np.unique(critical, return_inverse=True)
    is_new = np.concatenate([[True], distinct[1:] > distinct[:-1] * (1 + _TIE)])
    steps = (is_new.cumsum() - 1)[ranks]

    leaves = 1 + added.sum() - np.bincount(steps, added).cumsum()
    path_risks = risks[counts == 0].sum() + np.bincount(steps, savings).cumsum()
    columns = distinct[is_new], leaves.astype(np.int64), path_risks
    return Links(PruningPath(*(tuple(column.tolist()) for column in columns)), steps)


@kernel
def _find_critical_alphas(
    first: Ints, savings: Floats, added: Floats, top: Ints, left: Ints, right: Ints, alphas: Floats
) -> None:
    """Set the alpha at which each split goes, in O(n log n).

    A split's alpha is the risk that it saves per leaf that it adds. A descendant with a larger
    alpha cannot outlive it, so the two go together and count as one. The descendants that still go
    on their own wait in a heap, largest alpha on top, which each node inherits from its children.
    """
    for node in range(len(alphas) - 1, -1, -1):
        if first[node] == first[node + 1]:
            continue
        heap = -1
        for child in range(first[node], first[node + 1]):
            heap = _merged(heap, top[child], left, right, alphas)
        while heap >= 0 and (added[node] == 0 or alphas[heap] * added[node] >= savings[node]):
            savings[node] += savings[heap]
            added[node] += added[heap]
            heap = _merged(left[heap], right[heap], left, right, alphas)
        if savings[node] > 0 and added[node] > 0:  # or else it is gone from the start
            alphas[node] = savings[node] / added[node]
            left[node], top[node] = heap, node
    for node in range(len(alphas)):
        for child in range(first[node], first[node + 1]):
            alphas[child] = min(alphas[child], alphas[node])


@inline
def _merged(one: int, other: int, left: Ints, right: Ints, keys: Floats) -> int:
    """The union of two skew heaps; -1 is the empty one."""
    root = last = -1
    while one >= 0 or other >= 0:
        if one < 0 or (other >= 0 and keys[other] > keys[one]):
            one, other = other, one
        if last < 0:
            root = one
        else:
            left[last] = one
        if other < 0:
            break
        last, one = one, right[one]
        right[last] = left[last]
    return root
