"""A batch of candidate splits, as a criterion sees it."""

from collections.abc import Callable, Iterator
from typing import TypeAlias

import attrs
import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold.data.rows import Rows, joined
from treefold.data.schema import Column

OfRuns: TypeAlias = Callable[[Rows, Ints], Floats]
"""From runs of ordered rows, and where each starts, to the score of the cut after each row."""

AsCuts: TypeAlias = Callable[[OfRuns], Floats]
"""Lines up the rows of some candidates for such a function, and picks out their scores."""

Divisions: TypeAlias = Callable[[Ints], Iterator[tuple[Rows, Ints]]]
"""From some candidates' positions to their `divisions`."""


@attrs.frozen(eq=False)
class Sums:
    """The statistics, weight and row count of some sets of rows, the sets on the last axis."""

    statistics: Floats
    weight: Floats
    rows: Floats

    def take(self, sets: Ints | slice) -> "Sums":
        return Sums(self.statistics[..., sets], self.weight[..., sets], self.rows[..., sets])


@attrs.frozen(eq=False, repr=False)
class Candidates:
    """Candidate splits with equally many branches, none empty. The engine makes these.

    Each property has the candidates on its last axis.

    >>> from treefold import cart, fit, load_sample, depth
    >>> def balanced(candidates, min_leaf):
    ...     return candidates.weights.min(axis=0) >= 0.45 * candidates.weights.sum(axis=0)
    >>> depth(fit(cart(allow=balanced), load_sample("iris"))) < 9
    True
    """

    _branches: Sums
    # Neighbouring candidates divide the same rows, so those rows are summed once for each run.
    _runs: Ints
    _known: Sums
    _left_out: Sums | None
    _column: Column | None
    _partitions: Callable[[Ints], Iterator[tuple[Rows, ...]]] | None  # if there are no divisions
    numeric: bool
    """Whether these are thresholds, not categories."""
    _as_cuts: AsCuts | None = None
    _divisions: Divisions = attrs.field()

    @_divisions.default
    def _one_by_one(self) -> Divisions:
        def divisions(positions: Ints) -> Iterator[tuple[Rows, Ints]]:
            for each in self._partitions(positions) if self._partitions else ():
                yield joined(each), np.arange(len(each)).repeat(list(map(len, each)))[None]

        return divisions

    def __len__(self) -> int:
        return int(self.weights.shape[-1])

    @property
    def children(self) -> Floats:
        """(branch, statistic, candidate)."""
        return self._branches.statistics

    @property
    def weights(self) -> Floats:
        """(branch, candidate): the weight of each branch."""
        return self._branches.weight

    @property
    def rows(self) -> Floats:
        """(branch, candidate): the number of rows in each branch."""
        return self._branches.rows

    @property
    def parent(self) -> Floats:
        """(statistic, candidate): the branches taken together."""
        return self._each(self._known.statistics)

    @property
    def missing(self) -> Floats:
        """(statistic, candidate): rows in no branch. Only `missing="blend"` leaves any out."""
        if self._left_out is None:
            return np.zeros_like(self.parent)
        return self._each(self._left_out.statistics)

    @property
    def missing_weight(self) -> Floats:
        """(candidate,): the weight of those rows."""
        if self._left_out is None:
            return np.zeros_like(self.parent_weight)
        return self._each(self._left_out.weight)

    @property
    def column(self) -> Column:
        """The feature that all the candidates split, for a criterion that is `by_feature`."""
        if self._column is None:
            raise AttributeError("the batch mixes features; set by_feature = True on the criterion")
        return self._column

    @property
    def feature(self) -> str:
        """That feature's name."""
        return self.column.name

    @property
    def partitions(self) -> Iterator[tuple[Rows, ...]]:
        """The raw rows of each branch, one candidate after another. Slow."""
        return (branches_of(rows, own) for rows, taken in self.divisions for own in taken)

    @property
    def divisions(self) -> Iterator[tuple[Rows, Ints]]:
        """The same in batches that divide the same rows: those, and (candidate, row) branches."""
        return self._divisions(np.arange(len(self)))

    def of_parent(self, formula: Callable[[Floats], Floats]) -> Floats:
        """`formula(parent)`, worked out once for all the candidates that share a parent."""
        return self._each(formula(self._known.statistics))

    @property
    def parent_weight(self) -> Floats:
        """(candidate,): the weight of the branches taken together."""
        return self._each(self._known.weight)

    def discounted(self, scores: Floats) -> Floats:
        """Scores made worse in proportion to the weight left out as missing."""
        if self._left_out is None:
            return scores
        known = self._each(self._known.weight / (self._known.weight + self._left_out.weight))
        return np.where(scores > 0, scores * known, scores / known)

    def _each(self, per_run: Floats) -> Floats:
        one_each = self._runs.size == self._branches.weight.shape[-1]  # no run is empty
        return per_run.copy() if one_each else per_run.repeat(self._runs, axis=-1)


def branches_of(rows: Rows, taken: Ints) -> tuple[Rows, ...]:
    """The rows of each branch that some row takes."""
    return tuple(rows[taken == branch] for branch in np.bincount(taken).nonzero()[0])


def scores_as_cuts(candidates: Candidates, of_runs: OfRuns) -> Floats | None:
    """The candidates' scores, if each is a cut in some order of its rows."""
    return None if candidates._as_cuts is None else candidates._as_cuts(of_runs)


def some_of(candidates: Candidates, chosen: Ints) -> Candidates:
    """The candidates at these positions."""
    runs = np.arange(len(candidates._runs)).repeat(candidates._runs)[chosen]
    left_out, as_cuts = candidates._left_out, candidates._as_cuts
    return attrs.evolve(
        candidates,
        branches=candidates._branches.take(chosen),
        runs=np.ones(len(chosen), np.int64),
        known=candidates._known.take(runs),
        left_out=left_out and left_out.take(runs),
        divisions=lambda positions: candidates._divisions(chosen[positions]),
        as_cuts=as_cuts and (lambda of_runs: as_cuts(of_runs)[chosen]),
    )


def for_outcome(candidates: Candidates, name: str, statistics: slice) -> Candidates:
    """The candidates as they are to one of several targets, whose statistics are these."""

    def own(sums: Sums) -> Sums:
        return attrs.evolve(sums, statistics=sums.statistics[..., statistics, :])

    def divisions(positions: Ints) -> Iterator[tuple[Rows, Ints]]:
        return ((rows.of(name), taken) for rows, taken in candidates._divisions(positions))

    left_out, as_cuts = candidates._left_out, candidates._as_cuts
    return attrs.evolve(
        candidates,
        branches=own(candidates._branches),
        known=own(candidates._known),
        left_out=left_out and own(left_out),
        divisions=divisions,
        as_cuts=as_cuts and (lambda runs: as_cuts(lambda rows, at: runs(rows.of(name), at))),
    )
