"""Tallying sorted lists for three or more classes, where most cuts may fall inside a run of one."""

import numpy as np

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold.growth.entries import ROWS, WEIGHT, Groups, Slots, Terms
from treefold.growth.gathering import FRESH, INDEX, Source, key_between, known_end
from treefold.growth.search import Frontier, Shortcut


def class_runs(source: Source, frontier: Frontier, slots: Slots, edges: Shortcut) -> Groups:
    """A cut is skipped if it lies between two lone values of one class, inside the `edges`."""
    sizes, terms = frontier.entries.sizes[slots.node], frontier.terms
    total, most = int(sizes.sum()), int(sizes.max())
    groups = Groups.room_for(slots, np.empty((total, terms.width)), np.empty(total, np.int64))
    runs = np.empty((most, 3), np.uint32), np.empty(most)
    limits = int(edges.rows), float(edges.weight)
    _scan(source.items, source.places, sizes, terms, *limits, *runs, groups)
    return groups


@inline
def _inner_cut(items: Ints, values: Floats, edge: int, far: int, rows: int, weight: float) -> int:
    """Walking from `edge` towards `far`, the first cut with enough rows and weight behind."""
    step = 1 if far > edge else -1
    if rows >= abs(far - edge):
        return far
    cut, behind = edge, 0.0
    while cut != far:
        behind += values[at(items[at(min(cut, cut + step))] & INDEX), 0]
        cut += step
        if abs(cut - edge) >= rows and behind >= weight and items[at(cut)] & FRESH:
            break
    return cut


@kernel
def _scan(
    lists: Ints, places: Ints, sizes: Ints, terms: Terms,
    edge_rows: int, edge_weight: float, runs: Ints, run_weights: Floats, groups: Groups,
) -> None:  # fmt: skip
    """First sum runs of one class with no branching, then add the far fewer runs to their groups.

    A row of `runs` is: where it ends, its class, and its group.
    """
    _, first, count, tallies, keys, known, missing = groups
    base, values, labels = 0, terms.values, terms.labels
    for slot in range(len(sizes)):
        items, start = lists[places[slot] :], 0
        end = known_end(items, sizes[slot])
        for position in range(end, sizes[slot]):
            entry = at(items[at(position)] & INDEX)
            missing[slot, ROWS] += 1.0
            missing[slot, WEIGHT] += values[entry, 0]
            missing[slot, 2 + labels[entry]] += values[entry, 0]
        first[slot], count[slot] = base, 0
        if end == start:
            continue
        low = _inner_cut(items, values, start, end, edge_rows, edge_weight)
        high = _inner_cut(items, values, end, start, edge_rows, edge_weight)
        run, group, previous, was_fresh, weight = -1, 0, -1, 1, 0.0
        fresh, item = 0, signed(items[at(start)])
        for position in range(start, end):
            entry, item = at(item & INDEX), signed(items[at(position + 1)])
            label = signed(labels[entry])
            same = signed(label == previous)
            inside = (
                same & was_fresh & (item >> 31) & signed(position > low) & signed(position < high)
            )
            cut = fresh & ~inside
            goes_on = same & ~cut
            run += 1 - goes_on
            group += cut
            weight = weight * goes_on + values[entry, 0]
            runs[at(run), 0], runs[at(run), 1], runs[at(run), 2] = position + 1, label, group
            run_weights[at(run)] = weight
            previous, was_fresh, fresh = label, fresh, item >> 31
        tallies[base : base + group + 1] = 0.0
        for index in range(run + 1):
            to, weight = at(base + runs[at(index), 2]), run_weights[at(index)]
            tallies[to, ROWS] += signed(runs[at(index), 0]) - start
            tallies[to, WEIGHT] += weight
            tallies[to, at(2 + runs[at(index), 1])] += weight
            known[at(slot), at(2 + runs[at(index), 1])] += weight
            start = signed(runs[at(index), 0])
            keys[to] = key_between(signed(items[at(start - 1)]), signed(items[at(start)]))
        known[slot, ROWS] = end
        for part in range(2, known.shape[1]):
            known[slot, WEIGHT] += known[slot, part]
        count[slot] = group + 1
        base += group + 1
