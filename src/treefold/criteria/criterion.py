"""What a criterion is, and its three kinds."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from treefold._basics.arrays import Floats, Ints
from treefold._checks.parts import blaming, keywords_wanted, shaped
from treefold.criteria.candidates import Candidates, branches_of
from treefold.criteria.rows import Rows, Statistics
from treefold.data.schema import Label, Task
from treefold.errors import StrategyError

TOLERANCE = 1e-11
"""Scores this close, as a share of the parent's impurity or else of the best score, are tied."""

Purpose: TypeAlias = Task | Literal["boosting"]
"""What a criterion may be declared for. In boosting the statistics are (Σ gradient, Σ hessian)."""

RunningSum: TypeAlias = Literal["squares", "logs"]
"""The sum over a branch's class weights c that ranks cuts: Σ c², or Σ c log c."""

ON_OFFER = ("parent", "weights", "rows", "missing", "missing_weight", "feature", "column")
"""What a split score may ask for by name."""

_PER_CANDIDATE = "one number for each candidate"


class Criterion(ABC):
    """Scores candidate splits; larger is better, and `-inf` is a veto.

    Most criteria come from `@impurity`, `@split_score` or `@partition_score`. One with settings is
    a frozen subclass of `Impurity`, `SplitScore` or `PartitionScore` that defines `formula` and
    overrides the properties below as needed. Criteria add and scale into criteria.

    >>> from treefold.criteria import entropy, gini
    >>> 0.7 * gini + 0.3 * entropy
    0.7 * gini + 0.3 * entropy
    """

    __array_ufunc__ = None  # so that a NumPy number times a criterion is a criterion

    @abstractmethod
    def score(self, candidates: Candidates) -> Floats:
        """One score for each candidate."""

    def impurity(self, statistics: Floats) -> Floats | None:
        """The impurity of each of (statistic, node), if the criterion has such a thing."""
        return None

    @property
    def task(self) -> Purpose | None:
        """The only kind of target that it suits, if there is one."""
        return None

    @property
    def classes(self) -> int | None:
        """The only number of classes that it suits, if there is one."""
        return None

    @property
    def concave(self) -> bool:
        """Whether it is the gain of a concave impurity, or convex like one.

        The search may then skip cuts inside a run of one class, and try only the prefixes of
        sorted categories.
        """
        return False

    @property
    def by_mean(self) -> bool:
        """Whether, at one node, a regression score depends only on the branches' weights and means.

        If it is also concave, the best subset of categories is a prefix in order of their means.
        """
        return False

    @property
    def running_sum(self) -> RunningSum | None:
        """Whether it ranks one feature's cuts at a node as Gini ("squares") or entropy ("logs").

        With three or more classes, the search then finds the best few cuts by a running sum.
        """
        return None

    @property
    def native(self) -> bool:
        """Whether it may be traced and compiled. If not, NumPy always runs it."""
        return True

    @property
    def statistics(self) -> Statistics | None:
        """What is summed per branch, if not class weights or (Σw, Σwd, Σwd²)."""
        return None

    @property
    def leaf_value(self) -> Callable[[Rows], Label] | None:
        """What a leaf predicts from its rows, if not the majority or the mean."""
        return None

    @property
    def by_feature(self) -> bool:
        """Whether each batch must hold candidates of one feature, so that it can ask which."""
        return False

    @property
    def features(self) -> Sequence[str]:
        """The features that it names, which the data must have."""
        return ()

    def __add__(self, other: "Criterion") -> "Criterion":
        from treefold.criteria.sums import weighted_sum

        return weighted_sum([(1.0, self), (1.0, other)])

    def __sub__(self, other: "Criterion") -> "Criterion":
        return self + -1.0 * other

    def __mul__(self, factor: float) -> "Criterion":
        from treefold.criteria.sums import weighted_sum

        return weighted_sum([(factor, self)])

    def __rmul__(self, factor: float) -> "Criterion":
        return self * factor

    def __call__(self, sums: ArrayLike, /, **context: object) -> float:
        """The criterion of one node's statistics, or of one split's (branch, statistic)."""
        raise StrategyError(f"{self!r} needs more than counts. Use gain(criterion, data, feature).")


class Impurity(Criterion):
    """A criterion whose score is the parent's impurity less the weighted mean of its children's.

    >>> import attrs
    >>> @attrs.frozen
    ... class Renyi(Impurity):
    ...     order: float
    ...     def formula(self, counts):
    ...         shares = counts / counts.sum(axis=0)
    ...         return np.log2((shares**self.order).sum(axis=0)) / (1 - self.order)
    >>> Renyi(2.0)([5, 5])
    1.0
    """

    @abstractmethod
    def formula(self, statistics: Floats, /) -> Floats:
        """From (statistic, candidate) to (candidate,)."""

    def impurity(self, statistics: Floats) -> Floats:
        result = blaming(self, self.formula, statistics)
        return shaped(self, result, statistics.shape[1:], _PER_CANDIDATE)

    def score(self, candidates: Candidates) -> Floats:
        inside = self.total(candidates.children, candidates.weights)
        gain = candidates.of_parent(self.impurity) - inside / candidates.parent_weight
        return candidates.discounted(gain)

    def total(self, children: Floats, weights: Floats) -> Floats:
        """The sum over (branch, statistic, candidate) of each branch's weight × impurity."""
        if len(children) == 2:
            below: Floats = weights[0] * self.impurity(children[0])
            above: Floats = weights[1] * self.impurity(children[1])
            return below + above
        side_by_side = children.swapaxes(0, 1).reshape(children.shape[1], -1)
        each = self.impurity(side_by_side).reshape(weights.shape)
        return np.asarray((weights * each).sum(axis=0))

    def __call__(self, sums: ArrayLike, /, **context: object) -> float:
        return float(self.impurity(_one_candidate(self, sums, "statistic"))[0])


class SplitScore(Criterion):
    """A criterion that scores the branches' statistics as a whole.

    After them, `formula` may name any of these properties of `Candidates` as parameters: `parent`,
    `weights`, `rows`, `missing`, `missing_weight`, `feature` and `column`. Unless it asks about
    the missing rows, its score is discounted by their share.

    >>> from treefold.criteria import hellinger
    >>> round(hellinger([[4, 0], [0, 6]]) ** 2, 9)
    2.0
    """

    @abstractmethod
    def formula(self, *children: Any, **context: Any) -> Floats:
        """From (branch, statistic, candidate) to (candidate,)."""

    @cached_property
    def _wanted(self) -> tuple[str, ...]:
        return keywords_wanted(self.formula, ON_OFFER)

    @property
    def by_feature(self) -> bool:
        return "feature" in self._wanted or "column" in self._wanted

    def score(self, candidates: Candidates) -> Floats:
        context = {name: getattr(candidates, name) for name in self._wanted}
        scores = self._apply(candidates.children, context)
        handles_missing = "missing" in context or "missing_weight" in context
        return scores if handles_missing else candidates.discounted(scores)

    def __call__(self, sums: ArrayLike, /, **context: object) -> float:
        children = _one_candidate(self, sums, "branch", "statistic")
        counted = self.task in (None, "classification") and self.statistics is None
        weights = children.sum(axis=1) if counted else children[:, 0]
        known: dict[str, object] = {"parent": children.sum(axis=0), "weights": weights}
        known |= {"rows": weights, "missing": 0 * children[0], "missing_weight": np.zeros(1)}
        for name, value in context.items():
            known[name] = np.asarray(value, float)[..., None] if name in known else value
        return float(self._apply(children, {n: known[n] for n in self._wanted if n in known})[0])

    def _apply(self, children: Floats, context: dict[str, object]) -> Floats:
        result = blaming(self, self.formula, children, **context)
        return shaped(self, result, children.shape[2:], _PER_CANDIDATE)


class PartitionScore(Criterion):
    """A criterion that scores the raw rows of each branch: slow, but fully general.

    >>> from treefold.criteria import absolute_error
    >>> isinstance(absolute_error, PartitionScore)
    True
    """

    @abstractmethod
    def formula(self, branches: Sequence[Rows], /) -> float:
        """From the rows of each branch to one number."""

    def divided(self, rows: Rows, taken: Ints) -> ArrayLike:
        """The `formula` of each of (candidate, row) branch numbers. Override it to share work."""
        each = (blaming(self, self.formula, branches_of(rows, own)) for own in taken)
        return [shaped(self, score, (), "one number") for score in each]

    def score(self, candidates: Candidates) -> Floats:
        scores = [
            shaped(self, blaming(self, self.divided, rows, taken), taken.shape[:1], _PER_CANDIDATE)
            for rows, taken in candidates.divisions
        ]
        return candidates.discounted(np.concatenate(scores))


def _one_candidate(criterion: Criterion, sums: ArrayLike, *axes: str) -> Floats:
    array = np.asarray(sums)
    if array.dtype.kind not in "fiu" or array.ndim != len(axes):
        raise StrategyError(
            f"{criterion!r} takes numbers by ({', '.join(axes)}), not {sums!r:.60}. "
            "class_counts turns labels into counts, and `.formula` takes a batch."
        )
    counted = criterion.statistics is None and (
        criterion.task == "classification" or criterion.classes
    )
    if counted and (array.min(initial=0) < 0 or criterion.classes not in (None, array.shape[-1])):
        raise StrategyError(
            f"{criterion!r} takes counts of 0 or more for {criterion.classes or 'any number of'} "
            f"classes, not {sums!r:.60}."
        )
    return array.astype(np.float64)[..., None]
