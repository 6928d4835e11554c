"""NumPy has the last word: it scores the chosen splits again, and its scores are the gains."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import kernel
from treefold.criteria import Rows
from treefold.growth.formulas import Disagreement, scored
from treefold.growth.plan import Plan
from treefold.growth.splits import Found

BATCH = 30_000
"""So many of the splits' sums are scored at a time. A level with fewer waits for its tree's end.

It is no power of 2, or the rows of their transpose would all compete for one set of the cache.
"""

_AGREEMENT = 1e-6  # as a share of the node's impurity, or of the largest score


def rescored(plan: Plan, found: Found, impurity: Floats) -> Floats:
    """The gains. A split whose formula was not traced had NumPy's score from the first."""
    splits, width = found.splits, plan.objective.layout.width
    scores, feature = splits["score"].copy(), splits["feature"].astype(np.intp)
    kinds = np.where(plan.traced[feature], plan.scorer.kinds(feature, np.isnan(splits["low"])), -1)
    gains, step = scores.copy(), max(2 * BATCH // (4 * width), 2)
    for kind in np.bincount(kinds + 1)[1:].nonzero()[0]:
        alike = (kinds == kind).nonzero()[0]
        for own in (alike[first : first + step] for first in range(0, alike.size, step)):
            sums = np.empty((found.sums.shape[1], own.size))
            transpose_sums(found, own, width, sums)
            branches, shared = sums[: 2 * width].reshape(2, width, -1), sums[2 * width :].T
            runs = np.ones(own.size, np.int64)
            candidates = plan.scorer.candidates(branches, runs, shared, feature[own[0]], _no_rows)
            with np.errstate(all="ignore"):
                gains[own] = scored(plan.objective.criterion, candidates)
    scale = np.fmax(abs(impurity), abs(scores).max(initial=0.0))
    slack = _AGREEMENT * scale + (plan.settings.tolerance or 0.0)
    if plan.native and not (abs(gains - scores) <= slack).all():
        raise Disagreement
    return gains


def _no_rows(positions: Ints) -> Iterator[tuple[Rows, Ints]]:
    raise Disagreement  # a formula that was traced did not ask for them then


@kernel
def transpose_sums(found: Found, chosen: Ints, width: int, sums: Floats) -> None:
    """Write (number, split), with the two branches in the order that the criterion saw."""
    for place in range(len(chosen)):
        own, turn = found.sums[chosen[place]], width * found.splits[chosen[place]]["swapped"]
        for number in range(width):
            sums[number, place] = own[turn + number]
            sums[width + number, place] = own[width - turn + number]
        for number in range(2 * width, len(own)):
            sums[number, place] = own[number]
