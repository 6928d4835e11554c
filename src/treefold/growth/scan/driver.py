"""The scan's loop. It handles a block of slots at a time, in four stages:

    feed      tally each slot's groups
    propose   sum the groups into each candidate's branches
    score     call the criterion's native code
    pick      keep the candidates that lead

Where NumPy must order categories or score candidates, the kernel returns and says so. The caller
does that for the whole block, and calls again to go on from the same stage.
"""

import numpy as np

from treefold._basics.arrays import Bools, Floats, Ints
from treefold._native.kernel import inline, kernel, kernel_of_fixed_types
from treefold._native.vectors import call_formula, load, store
from treefold.growth.columns import Columns
from treefold.growth.scan.arrays import PREFIXES, Block, Job, Options, Task
from treefold.growth.scan.feeding import code_of, feed_slot
from treefold.growth.scan.picking import NOT_A_SCORE, bar_for, describe, is_allowed, leader
from treefold.growth.scan.proposing import count_candidates, propose
from treefold.growth.splits import CONSTANT, UNSPLIT, Found

START, FEED, ORDER, SCORE, DONE, FAULT = range(6)


@kernel_of_fixed_types
def scan(
    columns: Columns, options: Options, job: Job, task: Task, block: Block, found: Found, stage: int
) -> int:
    """Fill in the result of each of the task's (node, lane) pairs. Returns the stage reached."""
    return _scan(columns, options, job, task, block, found, stage)


@kernel_of_fixed_types
def scan_fours(
    columns: Columns, options: Options, job: Job, task: Task, block: Block, found: Found, stage: int
) -> int:
    """`scan` for tallies of four. Told that, the compiler drops each loop over a tally's parts."""
    narrow = block.groups.shape[1] == block.below.shape[1] == block.above.shape[1] == 4
    if narrow and block.table.shape[1] == job.terms.shape[1] == job.histograms.shape[1] == 4:
        return _scan(columns, options, job, task, block, found, stage)
    return FAULT


@inline
def _scan(
    columns: Columns, options: Options, job: Job, task: Task, block: Block, found: Found, stage: int
) -> int:
    if stage == START:
        _begin(job, task, block, found)
    while True:
        if stage <= FEED:
            unordered = _feed(columns, options, job, task, block, found)
            if not block.cursor[0]["slots"]:
                return DONE
            if unordered:
                return ORDER
        slots = block.slots[: block.cursor[0]["slots"]]
        if stage <= ORDER:
            for index in range(len(slots)):
                propose(options, job, block, index, columns.info[slots[index]["feature"]]["width"])
            if not _score(options, block, len(slots)):
                return SCORE
        if not _pick(columns, options, job, block, found):
            return FAULT
        stage = FEED


@inline
def _begin(job: Job, task: Task, block: Block, found: Found) -> None:
    """Each result gets room for as many categories as its node can have."""
    (first_node, end_node, first_rank, end_rank), lanes = task, job.lanes[-1] + 1
    cursor = block.cursor[0]
    cursor["index"], cursor["rank"], cursor["vetoed"] = first_node, first_rank, 0
    for index in range(first_node, end_node):
        start, end = job.starts[job.nodes[index]], job.starts[job.nodes[index] + 1]
        first, each = lanes * min(start, index * job.most_listed), min(end - start, job.most_listed)
        for lane in range(job.lanes[first_rank], job.lanes[end_rank - 1] + 1):
            split = found.splits[index * lanes + lane]
            split["feature"], split["bar"], split["start"] = CONSTANT, -np.inf, first + lane * each


@inline
def _feed(
    columns: Columns, options: Options, job: Job, task: Task, block: Block, found: Found
) -> bool:
    """Fill the block with the next slots that have candidates. Say if NumPy must order any.

    A node whose drawn features are all constant draws on, as far as `job.drawn` goes.
    """
    cursor, lanes = block.cursor[0], job.lanes[-1] + 1
    index, rank, unordered = cursor["index"], cursor["rank"], False
    _, end_node, first_rank, end_rank = task
    slots = groups = candidates = 0
    while index < end_node and candidates < block.target and groups < 4 * block.target:
        feature = job.drawn[min(index, len(job.drawn) - 1), rank]
        slot, result = block.slots[slots], index * lanes + job.lanes[min(rank, end_rank - 1)]
        rank, split = rank + 1, found.splits[result]
        if feature >= 0 and split["bar"] < np.inf:
            slot["node"], slot["feature"], slot["result"] = job.nodes[index], feature, result
            slot["group"], slot["candidate"] = groups, candidates
            feed_slot(columns, options, job, block, slot)
            categorical = columns.info[feature]["categorical"]
            count = slot["candidates"] = count_candidates(options, slot, categorical)
            for group in range(slot["groups"] if categorical and slot["listed"] else 0):
                block.keys[groups + group] = code_of(columns, job, block.keys, slot, group, 0)
            if count:
                unordered |= slot["kind"] == PREFIXES and not options.random_cuts
                slots, candidates = slots + 1, candidates + count
                groups += (slot["groups"] + 1) << categorical
                split["feature"] = max(split["feature"], UNSPLIT)
        draws_on = lanes == 1 and split["feature"] == CONSTANT and rank < job.drawn.shape[1]
        if rank >= end_rank and not draws_on:
            index, rank = index + 1, first_rank
        if slots and job.first_wins and options.formulas[max(feature, 0)]:
            break  # the node's other features will probably not be needed
    cursor["index"], cursor["rank"], cursor["slots"] = index, rank, slots
    return unordered and options.order.top < 0


@inline
def _score(options: Options, block: Block, count: int) -> bool:
    """Score neighbouring slots that share a parent and a formula in one call. Say if all were."""
    start, complete = 0, True
    for index in range(count):
        slot, following = block.slots[index], block.slots[min(index + 1, count - 1)]
        formula, end = options.formulas[slot["feature"]], slot["candidate"] + slot["candidates"]
        alike = (
            slot["node"] == following["node"] and formula == options.formulas[following["feature"]]
        )
        own_parent = options.blend and (slot["missing"] or following["missing"])
        if alike and not own_parent and index + 1 < count:
            continue
        if formula:
            below, above = block.below[start:], block.above[start:]
            call_formula(formula, below, above, block.shared[index], block.scores[start:end])
        start, complete = end, complete and formula != 0
    return complete


@inline
def _pick(columns: Columns, options: Options, job: Job, block: Block, found: Found) -> bool:
    """Of the slots that compete for one result, only the last to lead is written down."""
    count, which, best = block.cursor[0]["slots"], -1, -1
    for index in range(count):
        slot = block.slots[index]
        own = leader(columns, options, job, block, slot, found.splits[slot["result"]])
        if own == NOT_A_SCORE:
            return False
        if own >= 0:
            which, best = index, own
        if which >= 0 and (
            index + 1 == count or block.slots[index + 1]["result"] != slot["result"]
        ):
            describe(columns, options, job, block, which, best, found, slot["result"])
            which = -1
    return True


@kernel_of_fixed_types
def keep_winners(
    options: Options, job: Job, found: Found, merits: Floats, unsplit: Bools
) -> tuple[int, int]:
    """Move each node's best lane to the front, and count the splits and categories there.

    Lanes compete by their scores, or by `merits` if there are any. `unsplit` marks the nodes with
    no allowed candidate, for which another feature might have one.
    """
    lanes, count, listed = job.lanes[-1] + 1, 0, 0
    for index in range(len(job.nodes)):
        best, bar = -1, -np.inf
        impurity = job.impurity[job.nodes[index]] if len(job.impurity) else np.nan
        for lane in range(index * lanes, (index + 1) * lanes):
            merit = merits[lane] if len(merits) else found.splits[lane]["score"]
            if found.splits[lane]["feature"] >= 0 and merit > bar:
                best, bar = lane, bar_for(merit, options, np.nan if len(merits) else impurity)
                bar = np.inf if job.first_wins else bar
        if len(unsplit):
            tried_all = lanes == 1 and job.drawn.shape[1] == job.features
            constant = tried_all and found.splits[index]["feature"] == CONSTANT
            unsplit[index] = best < 0 and not constant
        split = found.splits[max(best, 0)]
        if best >= 0 and abs(split["score"]) <= bar_for(0.0, options, impurity):
            split["score"] = 0.0
        if best < 0 or (options.require_gain and split["score"] <= 0):
            continue
        for place in range(split["listed"]):
            code, branch = found.listed[split["start"] + place]
            found.listed[listed + place, 0], found.listed[listed + place, 1] = code, branch
        for part in range(0, found.sums.shape[1], 4):
            store(found.sums, count, part, load(found.sums, best, part))
        split["start"], listed = listed, listed + split["listed"]
        found.splits[count], count = split, count + 1
    return count, listed


@kernel
def describe_candidates(
    columns: Columns, options: Options, job: Job, block: Block, slots: Ints, indices: Ints,
    found: Found,
) -> None:  # fmt: skip
    """Write any of a block's candidates as splits. `cuts` is 1 for one within the limits."""
    for result in range(len(slots)):
        slot, index = slots[result], indices[result]
        describe(columns, options, job, block, slot, index, found, result)
        allowed = is_allowed(columns, options, job, block, block.slots[slot], index)
        found.splits[result]["cuts"] = allowed
