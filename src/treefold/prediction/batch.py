"""Walking many rows at once. `x` is always an encoded (feature, row) matrix."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Floats, Ints, read_only
from treefold._parallel.threads import Threads, started, thread_count
from treefold.data.matrices import Dense, Held, Matrix, Sparse
from treefold.data.schema import Value
from treefold.model.tree import Tree, derived, flat_form
from treefold.prediction import kernels
from treefold.prediction.sweep import swept
from treefold.prediction.walker import Walker, node_outputs, walker_of

BLOCK_CELLS = 100_000  # they stay in the second-level cache, with room for a tree
SPARSE_CELLS = 2**21  # few of which are ever touched
SWEPT_ROWS, SWEPT_WALKS = 128, 60_000  # the fewest rows, and rows × trees, that repay a sweep
THREADED_WALKS = 20_000  # rows × trees below which starting threads costs more than it saves


class Block(NamedTuple):
    """Some rows, and the leaf or blending split that each has reached in each tree."""

    cells: Floats
    ends: Ints


def walk_block(walker: Walker, x: Held, rows: slice) -> Block:
    """Walk a run of rows down every tree."""
    count, sweep = rows.stop - rows.start, walker.sweep
    if sweep and count >= SWEPT_ROWS and count * len(walker.roots) >= SWEPT_WALKS:
        cells = _cells(x, rows, sweep.features, np.full(len(sweep.features), np.nan))
        return Block(cells, swept(sweep, walker.roots, cells))
    return _stepped(walker, _cells(x, rows, walker.features, walker.for_missing))


def _stepped(walker: Walker, cells: Floats) -> Block:
    ends = np.empty((len(walker.roots), len(cells)), np.uint32)
    lanes = np.empty(kernels.LANES, np.uint32)
    steps = walker.steps, walker.sets, walker.bits
    kernels.step_down.expect(len(cells) * walker.levels)
    kernels.step_down(*steps, walker.roots, walker.passes, cells, lanes, ends)
    if len(walker.forks):
        kernels.pass_forks.expect(len(cells) * walker.levels)
        kernels.pass_forks(*steps, walker.forks, walker.listed, cells, ends)
    return Block(cells, ends)


def _cells(x: Held, rows: slice, features: Ints, for_missing: Floats) -> Floats:
    """A run of rows as (row, slot). Leaves read slot 0, so there is always one."""
    count, first = rows.stop - rows.start, rows.start
    if not len(features):
        return np.zeros((count, 1))
    if isinstance(x, Dense) and x.kinds.any():
        used, features = np.unique(features, return_inverse=True)
        x, first = x.floats(used, rows), 0
    elif isinstance(x, Matrix):
        x = x.dense
    if not x.flags.forc:
        x, first = x[:, first : first + count].copy("K"), 0
    # As one run of numbers, `x` has the same type in either order, and the kernel compiles once.
    across, down = (x.shape[1], 1) if x.flags.c_contiguous else (1, len(x))
    starts, cells = features * np.int64(across) + first * down, np.empty((count, len(features)))
    kernels.load_rows(read_only(x.ravel("K")), starts, down, for_missing, cells)
    return cells


def add_block(walker: Walker, block: Block, outputs: Floats, totals: Floats) -> Floats:
    """Add the trees' (node, width) `outputs` to a block's (row, column) `totals`, in place."""
    if walker.blend_room:
        waiting, blend = np.empty((walker.blend_room, 2)), np.empty(outputs.shape[1])
        splits = walker.steps, walker.sets, walker.bits, walker.forks, walker.listed
        kernels.add_blends.expect(len(totals) * walker.levels)
        kernels.add_blends(*splits, block.cells, outputs, block.ends, waiting, blend, totals)
    else:
        kernels.add_leaves(outputs, block.ends, block.cells, totals)
    return totals


def each_block(
    walker: Walker, x: Held, threads: Threads, use: Callable[[slice, Block], None], width: int = 1
) -> None:
    """Walk all rows, and hand each block to `use` in the thread that walked it.

    Blocks are small enough for `use` to hold `width` numbers for each row.
    """
    if isinstance(x, Sparse) and len(walker.features):
        _each_sparse_block(walker, x, threads, use)
        return
    count = x.shape[1]
    size = BLOCK_CELLS // max(len(walker.features), len(walker.roots) // 4, width // 16, 1)
    size = max(size // kernels.LANES, 1) * kernels.LANES
    size = min(size, max(-(-count // threads.count), 1))
    blocks = [slice(start, min(start + size, count)) for start in range(0, count, size)]
    threads.map(lambda rows: use(rows, walk_block(walker, x, rows)), blocks)


def _each_sparse_block(
    walker: Walker, x: Sparse, threads: Threads, use: Callable[[slice, Block], None]
) -> None:
    """Each thread has one block of zeros, in which it writes some rows' cells and then rubs out."""
    table, count = x.array[:, walker.features].tocsr(), x.shape[1]
    values = np.where(np.isnan(table.data), walker.for_missing[table.indices], table.data)
    size = max(min(SPARSE_CELLS // table.shape[1], 4096, -(-count // threads.count)), 1)

    def walk(thread: int) -> None:
        cells = np.zeros((0, 0))
        for start in range(thread * size, count, threads.count * size):
            bounds = table.indptr[start : start + size + 1]
            own, rows = slice(bounds[0], bounds[-1]), np.arange(len(bounds) - 1)
            if len(cells) != len(rows):  # neighbouring rows go the same way, so they lie together
                cells = np.zeros((len(rows), table.shape[1]), order="F")
            cells[places := (rows.repeat(np.diff(bounds)), table.indices[own])] = values[own]
            use(slice(start, start + len(rows)), _stepped(walker, cells))
            cells[places] = 0.0

    threads.map(walk, range(threads.count))


def threads_for(walks: int, threads: int | None) -> AbstractContextManager[Threads]:
    """The threads asked for, or just this one if there is little to do."""
    if walks >= THREADED_WALKS:
        return started(threads)
    thread_count(1 if threads is None else threads)
    return nullcontext(Threads())


def outputs_of(trees: Sequence[Tree[Value]]) -> Floats:
    """The trees' (node, width) outputs end to end, in an array of their own."""
    return np.ascontiguousarray(np.concatenate([node_outputs(tree) for tree in trees]))


def tree_walker(tree: Tree[Value]) -> Walker:
    """One tree's walking form. Get it through `derived`."""
    return walker_of([tree])


def add_outputs(trees: Sequence[Tree[float]], x: Held, scores: Floats, threads: Threads) -> Floats:
    """New (score, row) sums: `scores`, plus tree i's value on score `i % len(scores)`."""
    totals = np.array(scores.T, np.float64, order="C")
    if trees:
        _add(walker_of(trees), outputs_of(trees), x, totals, threads)
    return np.ascontiguousarray(totals.T)


def tree_outputs(
    tree: Tree[Value], x: Held, threads: Threads, outputs: Floats | None = None
) -> Floats:
    """Each row's (row, width) outputs: its leaf's own, unless other (node, width) are given."""
    outputs = outputs_of([tree]) if outputs is None else outputs
    totals = np.zeros((x.shape[1], outputs.shape[1]))
    _add(derived(tree, tree_walker), outputs, x, totals, threads)
    return totals


def _add(walker: Walker, outputs: Floats, x: Held, totals: Floats, threads: Threads) -> None:
    def add(rows: slice, block: Block) -> None:
        add_block(walker, block, outputs, totals[rows])

    each_block(walker, x, threads, add)


def leaf_indices(tree: Tree[Value], x: Held, threads: Threads) -> Ints:
    """Each row's leaf as a position in the flat form; -1 for a row that is blended."""
    walker, found = derived(tree, tree_walker), np.empty(x.shape[1], np.intp)

    def note(rows: slice, block: Block) -> None:
        found[rows] = block.ends[0]

    each_block(walker, x, threads, note)
    if walker.blend_room:
        found[flat_form(tree).rules.branches[found] > 0] = -1
    return found
