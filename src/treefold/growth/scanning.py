"""Kernels that tally the sorted lists of exact search into groups. A key is where one ends."""

from treefold._arrays import Floats, Ints
from treefold._kernel import at, inline, kernel, signed
from treefold.growth.entries import ROWS, WEIGHT

FRESH, ABSENT, INDEX = 1 << 31, 1 << 30, (1 << 30) - 1


@inline
def _known_end(items: Ints, start: int, end: int) -> int:
    while end > start and items[at(end - 1)] & ABSENT:
        end -= 1
    return end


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
def scan_classes(
    order: Ints, lists: Ints, places: Ints, sizes: Ints, values: Floats, labels: Ints,
    edge_rows: int, edge_weight: float, runs: Ints, run_weights: Floats,
    first: Ints, count: Ints, tallies: Floats, keys: Floats, known: Floats, missing: Floats,
) -> None:  # fmt: skip
    """First sum runs of one class with no branching, then add the far fewer runs to their groups.

    A cut is skipped if it lies between two lone values of one class, inside the edges. A row of
    `runs` is: where it ends, its class, and its group.
    """
    base = 0
    for slot in range(len(lists)):
        items, start = order[lists[slot]], signed(places[slot])
        end = _known_end(items, start, start + sizes[slot])
        for position in range(end, start + sizes[slot]):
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
            keys[to] = start
        known[slot, ROWS] = end - places[slot]
        for part in range(2, known.shape[1]):
            known[slot, WEIGHT] += known[slot, part]
        count[slot] = group + 1
        base += group + 1


@kernel
def scan_values(
    order: Ints, lists: Ints, places: Ints, sizes: Ints, values: Floats, rows: Ints, by_row: bool,
    first: Ints, count: Ints, tallies: Floats, keys: Floats, known: Floats, missing: Floats,
) -> None:  # fmt: skip
    group = -1
    for slot in range(len(lists)):
        items, start = order[lists[slot]], signed(places[slot])
        first[slot] = group + 1
        for position in range(start, start + sizes[slot]):
            item = signed(items[at(position)])
            term = at(rows[at(item & INDEX)]) if by_row else at(item & INDEX)
            if item & ABSENT:
                for part in range(values.shape[1]):
                    missing[at(slot), at(part)] += values[term, at(part)]
                continue
            fresh = item >= FRESH or position == start
            group += fresh
            keys[at(group)] = position + 1
            for part in range(values.shape[1]):
                so_far = 0.0 if fresh else tallies[at(group), at(part)]
                tallies[at(group), at(part)] = so_far + values[term, at(part)]
                known[at(slot), at(part)] += values[term, at(part)]
        count[slot] = group + 1 - first[slot]
