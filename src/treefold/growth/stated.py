"""A split that the caller states, put in the form that a criterion scores."""

from collections.abc import Iterator

import numpy as np

from treefold._basics.arrays import Ints
from treefold.criteria import Candidates, Rows
from treefold.growth.entries import ROWS
from treefold.growth.level import Level
from treefold.growth.routing import branches_taken
from treefold.growth.search import plain_cells
from treefold.growth.tallying import branch_tallies
from treefold.model.flat import Rules


def stated_candidate(level: Level, rule: Rules) -> tuple[Candidates, Ints]:
    """The one candidate that a rule makes at a level's first node, and its non-empty branches."""
    data, sums, node = level.plan.data, level.plan.objective.sums, np.zeros(1, np.int64)
    entries, terms = level.frontier.entries, level.frontier.terms
    taken = branches_taken(plain_cells(data), entries, node, rule)
    count = rule.branches[0]  # rows to be blended are tallied as one more branch
    tallies = branch_tallies(entries, terms, node, taken % (count + 1), rule.branches + 1)
    filled = tallies[:count, ROWS].nonzero()[0]

    def partitions(positions: Ints) -> Iterator[tuple[Rows, ...]]:
        rows, weights = entries.at(0)
        yield tuple(Rows(data, rows[taken == b], weights[taken == b]) for b in filled)

    candidates = Candidates(
        sums(tallies[filled, :, None]),
        np.ones(1, np.int64),
        sums(tallies[filled].sum(axis=0)[:, None]),
        sums(tallies[count, :, None]) if tallies[count, ROWS] else None,
        data.schema.features[rule.feature[0]],
        partitions,
        not np.isnan(rule.threshold[0]),
    )
    return candidates, filled
