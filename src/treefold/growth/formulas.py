"""A criterion as the engine calls it: natively where it can be traced, and otherwise in NumPy."""

from collections.abc import Callable
from functools import partial
from typing import TypeVar

import attrs
import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._checks.parts import blaming, decided, shaped
from treefold.criteria import Candidates, Criterion
from treefold.criteria.candidates import AsCuts, Divisions, some_of
from treefold.criteria.layout import ROWS
from treefold.criteria.native import traced
from treefold.data.advice import warn
from treefold.data.schema import Categorical, Column
from treefold.errors import StrategyError
from treefold.growth.gradients import Gradients, refuse_raw_rows
from treefold.growth.inheriting import Heritage
from treefold.growth.objectives import Objective
from treefold.growth.settings import Growth
from treefold.hooks import every_branch
from treefold.tracing import Record, Untraceable

R = TypeVar("R")


class Disagreement(Exception):
    """Native code gave a score that is none, or that NumPy does not give."""


def checked(work: Callable[[bool], R], criterion: object) -> R:
    """`work(native=True)`; or if NumPy does not bear that out, `work(native=False)`."""
    try:
        return work(True)
    except Disagreement:
        pass  # if the criterion is at fault, NumPy will now say how
    result = work(False)
    warn(
        f"The native code made from {criterion!r} gave other scores than NumPy does, so the trees "
        "were grown again in NumPy. If its scores depend on more than its arguments, declare it "
        "native=False."
    )
    return result


@attrs.frozen(eq=False)
class Scorer:
    """A criterion with the `allow` hook and any constraints, over the features of one table."""

    objective: Objective
    settings: Growth
    features: tuple[Column, ...]
    blend: bool  # whether any row is ever left out of the branches
    judge: Heritage | None  # constraints that look at candidates

    @property
    def by_feature(self) -> bool:
        return self.objective.criterion.by_feature or self.judge is not None

    @property
    def inherited(self) -> int:
        """How many numbers the candidates of a node share beside its tallies: see `Job.state`."""
        return (self.judge.judged + 4) // 4 * 4 if self.judge else 0

    def records(self) -> list[Record | None]:
        """Each feature's arithmetic, or None where NumPy must do it."""
        keys = self.features if self.by_feature else list(map(type, self.features))
        alike = dict(zip(keys, self.features, strict=True))
        known = {key: self._record(column) for key, column in alike.items()}
        return [known[key] for key in keys]

    def kinds(self, features: Ints, categorical: Bools) -> Ints:
        """A number for each slot, equal for those that may be scored together."""
        return features if self.by_feature else categorical.astype(np.int64)

    def candidates(
        self, branches: Floats, runs: Ints, shared: Floats, feature: int, divisions: Divisions,
        as_cuts: AsCuts | None = None,
    ) -> Candidates:  # fmt: skip
        """From (branch, tally, candidate), and the (run, number) that each run of them shares."""
        layout, column = self.objective.layout, self.features[feature]
        if isinstance(self.objective, Gradients):
            divisions = as_cuts = partial(refuse_raw_rows, self.objective.criterion)
        shared = np.asfortranarray(shared)
        leaves_out = self.blend and shared[:, layout.width + ROWS].any()
        return Candidates(
            layout.sums(branches),
            runs,
            layout.sums(shared[:, : layout.width].T),
            layout.sums(shared[:, layout.width : 2 * layout.width].T) if leaves_out else None,
            column if self.by_feature else None,
            None,
            type(column) is not Categorical,
            as_cuts,
            divisions,
        )

    def scores(
        self, candidates: Candidates, branches: Floats, state: Floats, checks_axes: bool
    ) -> Floats:
        """In NumPy; `-inf` for a candidate that is not allowed."""
        scores = scored(self.objective.criterion, candidates)
        if checks_axes:
            _check_axes(self.objective.criterion, candidates, scores)
        return self._allowed(scores, candidates, branches, state)

    def _record(self, column: Column) -> Record | None:
        numeric = type(column) is not Categorical
        if not numeric and self.settings.categories == "multiway":
            return None
        try:
            return traced(
                self.objective.criterion.score, self.objective.layout,
                column=column if self.by_feature else None, numeric=numeric, blend=self.blend,
                then=self._allowed, inherited=self.inherited,
            )  # fmt: skip
        except Untraceable:
            return None

    def _allowed(
        self, scores: Floats, candidates: Candidates, branches: Floats, state: Floats
    ) -> Floats:
        """The scan itself applies the default hook. NaN is kept, so that it is reported."""
        allow, verdicts = self.settings.allow, []
        if allow is not every_branch:
            answer = blaming(allow, allow, candidates, self.settings.min_leaf)
            verdicts = [decided(allow, answer, scores.shape, "True or False for each candidate")]
        if self.judge:
            values = self.objective.values(branches, state[0])
            verdicts += self.judge.verdicts(state[1:], candidates.column, values)
        for allowed in verdicts:
            scores = np.where(allowed | ~(scores < np.inf), scores, -np.inf)
        return scores


def scored(criterion: Criterion, candidates: Candidates) -> Floats:
    """The criterion's scores, once they are found to be scores."""
    scores = _scored(criterion, candidates)
    if not scores.max() < np.inf:
        culprit = int(np.argmin(scores < np.inf))
        raise StrategyError(
            f"{criterion!r} gave {scores[culprit]} for a split whose branches have the statistics "
            f"{candidates.children[..., culprit].tolist()}. A score is a finite number, or -inf to "
            "veto a split. A class may weigh 0 in a branch: use treefold.criteria.divide for 0/0 "
            "and xlog2 for 0 log 0."
        )
    return scores


def _scored(criterion: Criterion, candidates: Candidates) -> Floats:
    scores = blaming(criterion, criterion.score, candidates)
    return shaped(criterion, scores, (len(candidates),), "one number for each candidate")


def _check_axes(criterion: Criterion, candidates: Candidates, scores: Floats) -> None:
    """A sum with no `axis=` may still have the right shape, but it makes company matter."""
    for chosen in (np.array([0, 0]), np.array([len(scores) // 2]), np.array([len(scores) - 1])):
        few, together = some_of(candidates, chosen), scores[chosen[0]]
        alone = _scored(criterion, few)[0]
        scale = 1e-6 * abs(np.nan_to_num(scores, neginf=0.0)).max() + 1e-12
        agrees = alone == together or abs(alone - together) <= scale
        if not agrees and np.array_equal(_scored(criterion, few)[0], alone, equal_nan=True):
            raise StrategyError(
                f"{criterion!r} gave {together:.6g} for the statistics "
                f"{few.children[..., 0].tolist()} in one batch and {alone:.6g} in another. "
                "Candidates lie along the last axis and must not mix: check that every sum, mean "
                "and max has its axis=."
            )
