"""Running the scan over a level: sharing it among threads, and answering its calls for NumPy."""

import math
from collections.abc import Iterator
from functools import lru_cache, partial
from itertools import pairwise

import numpy as np

from treefold._basics.arrays import Ints
from treefold.growth.blocks import described, order_categories, score_block
from treefold.growth.formulas import Disagreement
from treefold.growth.inheriting import NO_STATE
from treefold.growth.level import Level
from treefold.growth.nonzeros import Nonzeros
from treefold.growth.plan import Plan
from treefold.growth.scan.arrays import NO_SKIP, Block, Job, Task
from treefold.growth.scan.driver import DONE, FAULT, ORDER, START
from treefold.growth.scan.sparse import Room, feed_nonzeros
from treefold.growth.splits import NO_CATEGORIES, NO_SPLITS, SPLIT, Found

_SHARE = 15_000  # the least work, in entries × features, that is worth another thread
_LONGEST = 4_000_000  # the most work in one call of the scan, so that Ctrl-C is heard
_MOST_LANES = 16
_LARGE_NODE = 2**17  # entries


def searched(
    level: Level, nodes: Ints, drawn: Ints, count: int, each_feature: bool, first_wins: bool = False
) -> tuple[Job, Found]:
    """Scan the first `count` features drawn at each node, and give the best split of each lane.

    A lane is some of a node's features, or with `each_feature` just one. The caller picks each
    node's winner from among its lanes. How features are divided into lanes depends on the data
    alone, so the number of threads changes no result.
    """
    plan, starts = level.plan, level.entries.starts
    work = level.histograms.shape[0] // 2 or starts[-1] * count * nodes.size // (starts.size - 1)
    if plan.nonzeros is not None:
        work = int(work * (plan.nonzeros.by_row.size / math.prod(plan.data.matrix.shape)))
    lanes, tasks = 1, [(0, nodes.size, 0, count)]
    if work >= 2 * _SHARE:
        parts = min(plan.threads.count, int(work) // _SHARE) * (1 + int(work) // _LONGEST)
        sizes = starts[nodes + 1] - starts[nodes]
        if level.histograms.size or 4 * sizes.max() > sizes.sum():
            lanes, tasks = _by_lane(nodes.size, count, parts)
        else:
            tasks = _by_node(sizes.cumsum(), count, parts)
    job, found = _job(
        level, nodes, drawn, _lanes(count, count if each_feature else lanes), first_wins
    )
    if True in plan.threads.map(partial(_scanned, level, job, found), tasks) and job.skip:
        # The best candidate that is allowed may have been skipped for one that is vetoed.
        plan.threads.map(partial(_scanned, level, job._replace(skip=NO_SKIP), found), tasks)
    if starts[-1] > _LARGE_NODE and level.lists.size and level.entries.sizes.max() > _LARGE_NODE:
        plan.blocks.spare.clear()  # long lists filled these buffers; the next level needs the room
    return job, found


def every_candidate(level: Level, feature: int) -> Found:
    """All the candidates of one feature at a level's one node. The plan scores in NumPy."""
    plan, block = level.plan, level.plan.blocks.new()
    job, room = _job(level, level.open, np.array([[feature]]), _lanes(1, 1), False)
    job, task = job._replace(skip=NO_SKIP), (0, level.open.size, 0, 1)
    if next(_stops(plan, job, task, block, room), DONE) == DONE:
        return NO_SPLITS
    score_block(level, job, block)
    found = described(plan, job, block, np.arange(block.slots[0]["candidates"]))
    gap = plan.options.min_gap * plan.columns.info[feature]["measured"]
    return found.where(~(found.splits["low"] + gap >= found.splits["high"]))


def _job(
    level: Level, nodes: Ints, drawn: Ints, lane_of: Ints, first_wins: bool
) -> tuple[Job, Found]:
    """All that the scan reads of a level, and empty arrays for the splits that it will find."""
    plan, (rows, _, starts), seen = level.plan, level.entries, level.seen
    terms, labels = seen.terms
    if plan.objective.by_row and not level.histograms.size:
        terms = terms.take(rows, axis=0)
    state = NO_STATE
    if judge := plan.scorer.judge:
        state = np.zeros((len(seen.plain), plan.scorer.inherited))
        state[:, 0] = plan.objective.centres(seen.plain)
        state[:, 1 : 1 + judge.judged] = level.state[:, : judge.judged]
    job = Job(
        rows, starts, terms, labels, seen.tallies, seen.impurity, state, level.keys,
        level.lists, level.histograms, plan.bins, nodes, drawn, lane_of, plan.features.size,
        plan.most_categories, plan.skip, first_wins,
    )  # fmt: skip
    lanes, listed = lane_of[-1] + 1, NO_CATEGORIES
    results = nodes.size * lanes
    if categories := nodes.size * plan.most_categories:
        listed = np.empty((lanes * (rows.size if rows.size < categories else categories), 2), "i4")
    numbers = 4 * plan.objective.layout.width + job.state.shape[1]
    return job, Found(np.empty(results, SPLIT), np.empty((results, numbers)), listed)


def _scanned(level: Level, job: Job, found: Found, task: Task) -> bool:
    """Run one thread's part of the scan, and say whether the criterion vetoed any candidate."""
    plan = level.plan
    try:
        block = plan.blocks.spare.pop()
    except IndexError:
        block = plan.blocks.new()
    for stage in _stops(plan, job, task, block, found):
        if stage == FAULT:
            raise Disagreement
        if stage == ORDER:
            order_categories(plan, block)
        else:
            score_block(level, job, block)
    vetoed = bool(block.cursor[0]["vetoed"])
    plan.blocks.spare.append(block)
    return vetoed


def _stops(plan: Plan, job: Job, task: Task, block: Block, found: Found) -> Iterator[int]:
    """Run the scan, pausing at each stage where it needs NumPy."""
    scan, starts = partial(plan.scan, plan.columns, plan.options), iter([START])
    if plan.nonzeros is not None:  # the scan is left nothing to feed, and takes each block as fed
        starts, lanes = _fed(plan, plan.nonzeros, job, task, block, found), job.lanes[-1] + 1
        task = (*task[:2], int(job.lanes[task[2]]), int(job.lanes[task[3] - 1]) + 1)
        job = job._replace(drawn=np.full((1, lanes), -1), lanes=np.arange(lanes))
    for stage in starts:
        while (stage := scan(job, task, block, found, stage)) != DONE:
            yield stage


def _fed(
    plan: Plan, cells: Nonzeros, job: Job, task: Task, block: Block, found: Found
) -> Iterator[int]:
    """The stage at which to start the scan, and then at which to go on with each sparse block."""
    yield START
    try:
        room = plan.blocks.rooms.pop()
    except IndexError:
        room = Room.of(cells)
    if room.place["stamp"] + job.rows.size >= 2**31:
        room = Room.of(cells)
    room.place[["index", "next", "marked"]] = task[0], -1, -1
    while feed_nonzeros(plan.columns, cells, plan.options, job, task, block, room, found):
        yield ORDER
    plan.blocks.rooms.append(room)


@lru_cache(1024)
def _lanes(count: int, lanes: int) -> Ints:
    return np.arange(count) * lanes // count


@lru_cache(1024)
def _by_lane(nodes: int, count: int, parts: int) -> tuple[int, list[Task]]:
    """With few nodes, threads share the features instead."""
    lanes = min(count, _MOST_LANES)
    firsts = sorted({lanes * part // parts for part in range(parts + 1)})
    ranks = _lanes(count, lanes).searchsorted(firsts).tolist()
    return lanes, [(0, nodes, first, end) for first, end in pairwise(ranks)]


def _by_node(ends: Ints, count: int, parts: int) -> list[Task]:
    bounds = ends.searchsorted(np.arange(1, parts) * ends[-1] // parts).tolist()
    return [(first, end, 0, count) for first, end in pairwise([0, *bounds, ends.size])]
