"""Criteria that are not sums, but can score every cut of some ordered rows in one pass."""

from abc import abstractmethod
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from treefold._basics.arrays import Floats, Ints, offsets, spans
from treefold._checks.parts import blaming, keywords_wanted, shaped
from treefold.criteria.candidates import Candidates, scores_as_cuts
from treefold.criteria.criterion import PartitionScore
from treefold.data.rows import Rows, joined, like


class CutScore(PartitionScore):
    """A criterion that is given a node's rows in a feature's order, and scores every cut of them.

    >>> from treefold.criteria import absolute_error
    >>> isinstance(absolute_error, CutScore)
    True
    """

    @abstractmethod
    def cuts(self, *rows: Any, **context: Any) -> Floats:
        """From n `Rows` to n − 1 scores: that of the cut after each row but the last.

        If it has a parameter called `starts`, it gets many runs of rows end to end, with where
        each starts and then where the last ends. A score between two runs is never read.
        """

    def formula(self, branches: Sequence[Rows], /) -> float:
        """The score of a split that lies in no order, found by putting its branches end to end.

        With more than two, each branch is cut from those after it, and the scores are added in
        proportion to the weight that each cut divides. For an impurity's gain that is exact.
        """
        whole = joined(branches)
        firsts = offsets(np.array([len(rows) for rows in branches]))
        sizes = len(whole) - firsts[:-2]
        runs, starts = whole[spans(firsts[:-2], sizes)], offsets(sizes)
        scores = self.of_runs(runs, starts)[starts[:-1] + np.diff(firsts[:-1]) - 1]
        weights = np.add.reduceat(runs._weight, starts[:-1])
        return float((scores * (weights / weights[0])).sum())

    def score(self, candidates: Candidates) -> Floats:
        scores = scores_as_cuts(candidates, self.of_runs)
        return super().score(candidates) if scores is None else candidates.discounted(scores)

    @cached_property
    def _takes_runs(self) -> bool:
        return bool(keywords_wanted(self.cuts, ("starts",)))

    def of_runs(self, rows: Rows, starts: Ints) -> Floats:
        """What `cuts` gives for runs of rows end to end, whether or not it takes `starts`."""
        if self._takes_runs:
            runs = like(rows, rows._positions, rows._weight, starts)
            return self._checked(runs, starts=runs.starts)
        scores = np.zeros(len(rows) - 1)
        for start, end in pairwise(starts.tolist()):
            scores[start : end - 1] = self._checked(rows[start:end])
        return scores

    def _checked(self, rows: Rows, **context: Ints) -> Floats:
        result = blaming(self, self.cuts, rows, **context)
        meaning = f"one score for each cut between its {len(rows)} rows"
        return shaped(self, result, (len(rows) - 1,), meaning)
