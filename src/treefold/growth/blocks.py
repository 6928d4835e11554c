"""NumPy's part in the scan: ordering a block's categories, and scoring its candidates."""

from collections.abc import Iterator
from functools import cache, partial

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints, offsets, spans
from treefold._native.kernel import kernel
from treefold.criteria import Rows
from treefold.criteria.candidates import AsCuts, OfRuns
from treefold.criteria.layout import WEIGHT
from treefold.growth.level import Level
from treefold.growth.lineups import cut_scores
from treefold.growth.plan import Plan
from treefold.growth.routing import branches_taken
from treefold.growth.scan.arrays import CUTS, MULTIWAY, PREFIXES, Block, Job
from treefold.growth.scan.driver import describe_candidates
from treefold.growth.splits import SPLIT, Found

_MOST_ENTRIES = 1_000_000  # routed at a time, for a criterion of raw rows


def slots_in(block: Block) -> Array:
    return block.slots[: block.cursor[0]["slots"]]


def order_categories(plan: Plan, block: Block) -> None:
    slots = slots_in(block)
    slots = slots.compress(slots["kind"] == PREFIXES)
    groups = spans(slots["group"], slots["groups"])
    with np.errstate(all="ignore"):
        keys = plan.objective.category_keys(block.groups[groups])
        if keys is None:
            keys = _main_direction(block.groups[groups], slots["groups"])
    block.order[groups] = keys


def score_block(level: Level, job: Job, block: Block) -> None:
    """Score the slots that have no native code, those of one kind together."""
    plan, slots = level.plan, slots_in(block)
    kinds = plan.scorer.kinds(slots["feature"], slots["kind"] != CUTS)
    kinds = 2 * kinds + (slots["kind"] == PREFIXES)
    kinds += slots["groups"] * (slots["kind"] == MULTIWAY) << 32
    kinds[plan.options.formulas[slots["feature"]] != 0] = -1
    with np.errstate(all="ignore"):
        for kind in np.unique(kinds) if kinds.min() < kinds.max() else kinds[:1]:
            if kind >= 0:
                _score_alike(level, job, block, (kinds == kind).nonzero()[0])


def described(plan: Plan, job: Job, block: Block, candidates: Ints) -> Found:
    """Some of a block's candidates as splits. `cuts` is 1 for those within the size limits."""
    slots = slots_in(block)
    owners = slots["candidate"].searchsorted(candidates, side="right") - 1
    starts = offsets(slots["groups"][owners] * (slots["kind"][owners] != CUTS))
    splits, sums = np.zeros(len(owners), SPLIT), np.empty((len(owners), _numbers(block)))
    splits["start"] = starts[:-1]
    found = Found(splits, sums, np.empty((starts[-1], 2), np.int32))
    indices = candidates - slots["candidate"][owners]
    describe_candidates(plan.columns, plan.options, job, block, owners, indices, found)
    return found


def _numbers(block: Block) -> int:
    return int(2 * block.below.shape[1] + block.shared.shape[1])


def _score_alike(level: Level, job: Job, block: Block, chosen: Ints) -> None:
    """A block can overflow by a long slot, so it is scored in pieces that stay in the cache."""
    plan, slots = level.plan, block.slots.take(chosen)
    bounds, first, feature = offsets(slots["candidates"]), slots["candidate"], slots[0]["feature"]
    total, is_run = int(bounds[-1]), chosen[-1] - chosen[0] == len(chosen) - 1
    places = np.arange(first[0], first[0] + total) if is_run else spans(first, slots["candidates"])
    checks = level.depth == 0 and plan.checks_axes and not plan.traced[feature]
    step = -(-total // max(round(total / block.target), 1))
    in_order = slots[0]["kind"] in (CUTS, PREFIXES)
    every_cut = cache(partial(cut_scores, level, job, block, chosen))  # for all the pieces
    for start in range(0, total, step):
        own = places[start : start + step]
        piece = slice(own[0], own[-1] + 1) if is_run else own
        if slots[0]["kind"] == MULTIWAY:
            members = np.arange(slots[0]["groups"])[:, None] + slots["group"][start : start + step]
            branches = block.groups[members].swapaxes(1, 2).copy()
        else:
            branches = np.empty((2, block.below.shape[1], len(own)))
            used = own.max() + 1  # the whole of a block is large enough to start a compile
            transpose_branches(block.below[:used], block.above[:used], own, branches)
        low, high = bounds.searchsorted([start + 1, start + len(own)])
        runs = np.minimum(bounds[low : high + 1], start + step) - np.maximum(
            bounds[low - 1 : high], start
        )
        shared = block.shared.take(chosen[low - 1 : high], axis=0)
        rows = partial(_divisions, level, job, block, own)
        cuts = partial(_some_cuts, every_cut, slice(start, start + step)) if in_order else None
        candidates = plan.scorer.candidates(branches, runs, shared, feature, rows, cuts)
        state = shared[:, 2 * block.below.shape[1] :].T.repeat(runs, axis=1)
        block.scores[piece] = plan.scorer.scores(candidates, branches, state, checks)


def _some_cuts(every_cut: AsCuts, piece: slice, of_runs: OfRuns) -> Floats:
    return every_cut(of_runs)[piece].copy()


@kernel
def transpose_branches(below: Floats, above: Floats, chosen: Ints, branches: Floats) -> None:
    """Write some candidates as (branch, tally, candidate), a few at a time to stay in the cache."""
    for first in range(0, len(chosen), 256):
        some = chosen[first : first + 256]
        for number in range(below.shape[1]):
            lower, upper = branches[0, number][first:], branches[1, number][first:]
            for place in range(len(some)):
                lower[place], upper[place] = below[some[place], number], above[some[place], number]


def _divisions(
    level: Level, job: Job, block: Block, places: Ints, positions: Ints
) -> Iterator[tuple[Rows, Ints]]:
    """The raw rows of each slot of some candidates, and the (candidate, row) branches."""
    plan, entries = level.plan, level.entries
    step = max(_MOST_ENTRIES // int(entries.sizes.max()), 1)
    for first in range(0, len(positions), step):
        found = described(plan, job, block, places[positions[first : first + step]])
        nodes, taken = found.splits["node"], branches_taken(plan.columns, entries, found)
        firsts = np.flatnonzero(np.diff([nodes, found.splits["feature"]], prepend=-1).any(axis=0))
        ends = offsets(entries.sizes[nodes])[firsts[1:]]
        for node, own in zip(nodes[firsts], np.split(taken, ends), strict=True):
            (rows, weights), known = entries.at(node), own[: entries.sizes[node]] >= 0
            yield Rows(plan.data, rows[known], weights[known]), own.reshape(-1, len(rows))[:, known]


def _main_direction(tallies: Floats, sizes: Ints) -> Floats:
    """Each category's place along the first principal component of its slot's class shares.

    This is the ordering of Coppersmith, Hong and Hosking (1999), found by power iteration.
    """
    first, weight = offsets(sizes)[:-1], tallies[:, WEIGHT, None]
    whole = np.add.reduceat(tallies, first)
    centre = whole[:, 2:] / whole[:, WEIGHT, None]
    profiles = np.round(tallies[:, 2:] / weight - centre.repeat(sizes, axis=0), 12)
    place: Floats = (profiles * np.sin(1.0 + np.arange(profiles.shape[1]))).sum(axis=1)
    for _ in range(10):
        direction = np.add.reduceat(profiles * (weight * place[:, None]), first)
        direction /= np.maximum(abs(direction).max(axis=1, keepdims=True), 1e-300)
        place = (profiles * direction.repeat(sizes, axis=0)).sum(axis=1)
    return place
