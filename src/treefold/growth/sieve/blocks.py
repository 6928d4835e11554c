"""A first, coarse look at a long slot: sum it in blocks, and open only those near the outline."""

from treefold._basics.arrays import Floats, Ints
from treefold._native.kernel import at, inline, signed
from treefold._native.vectors import add_four, clear_four, copy_four, sum_fours
from treefold.growth.entries import ROWS
from treefold.growth.gathering import FRESH, INDEX, key_between, known_end
from treefold.growth.sieve.outline import Frame, Leader

START, END, NEAR = range(3)
"""The columns of `blocks`: its items or bins, and whether it is to be opened. A block of one value
has no items."""

_MARGIN = 0.505  # half of a block's reach, and a little more for rounding


@inline
def list_blocks(
    items: Ints, size: int, values: Floats, rise: int,
    tallies: Floats, keys: Ints, blocks: Ints, swings: Floats,
) -> int:  # fmt: skip
    """As `gather`. A block's swing is the sum of the sizes of its rises."""
    known, count, start = known_end(items, size), 0, 0
    length = 12 if size < 600 else 20 if size < 6000 else 32
    while start < known:
        end = min(start + length, known)
        while start < end < known and items[at(end)] < FRESH:
            end -= 1
        blocks[at(count), START], blocks[at(count), END], blocks[at(count), NEAR] = start, end, 0
        if end == start:
            end += length
            while end < known and items[at(end)] < FRESH:
                end += 1
        sum_fours(tallies, count, values, items[start:end], INDEX)
        keys[at(count)] = key_between(signed(items[at(end - 1)]), signed(items[at(end)]))
        swings[at(count)], count, start = tallies[at(count + 1), at(rise)], count + 1, end
    sum_fours(tallies, count, values, items[known:size], INDEX)
    return count


@inline
def bin_blocks(
    bins: Floats, steps: Ints, rise: int, tallies: Floats, keys: Ints, blocks: Ints, swings: Floats
) -> int:
    """The same for a histogram. A key is the last bin, with how far back the first is on top."""
    width, count, start = len(bins) - 1, 0, 0
    while start < width:
        if not bins[at(start), ROWS]:
            start += 1
            continue
        end = min(start + len(steps), width)
        while not bins[at(end - 1), ROWS]:
            end -= 1
        sum_fours(tallies, count, bins[start:], steps[: end - start], INDEX)
        blocks[at(count), START], blocks[at(count), END], blocks[at(count), NEAR] = start, end, 0
        keys[at(count)] = (end - 1 - start) << 32 | end - 1
        swings[at(count)], count, start = tallies[at(count + 1), at(rise)], count + 1, end
    sum_fours(tallies, count, bins[width:], steps[: signed(bins[width, ROWS] > 0)], INDEX)
    return count


@inline
def mark_near(
    groups: Floats, side: int, fewest: int, most: int, frame: Frame, leader: Leader,
    cuts: Ints, points: Floats, first: int, end: int, blocks: Ints, swings: Floats,
) -> None:  # fmt: skip
    """Mark the blocks that may reach the outline, and the one with the first cut allowed.

    The outline is the leader's parallelogram, and the chords between `points` `first` to `end`.
    """
    (plane, whole, of_rise, of_run), (_, up, down) = frame, leader
    mass_at, rise_at, run_at = at(plane.mass), at(plane.rise), at(plane.run)
    classes = 1.0 if plane.run != plane.mass else 0.0  # then rise adds to mass too
    mass = excess = 0.0
    if not side:
        mass = groups[-1, mass_at]
        excess = groups[-1, rise_at] * of_rise - groups[-1, run_at] * of_run
    later = first
    for block in range(min(most + 1, len(groups) - 1)):
        swing, run = swings[at(block)] * _MARGIN, groups[at(block), run_at] * _MARGIN
        wider = groups[at(block), mass_at]
        higher = groups[at(block), rise_at] * of_rise - groups[at(block), run_at] * of_run
        x, y = mass + wider / 2, excess + higher / 2
        mass, excess = mass + wider, excess + higher
        reach_up = abs(of_rise - classes * up) * swing + abs(of_run + up) * run
        reach_down = abs(of_rise + classes * down) * swing + abs(of_run - down) * run
        under = (y + reach_up < up * x) & (y + reach_down < down * (whole - x))
        over = (reach_up - y < up * (whole - x)) & (reach_down - y < down * x)
        if not under & over:
            while later < end and cuts[at(later)] >> 1 <= block:
                later += 1
            if classes and not (swing and run) and fewest <= block < most:
                continue  # all of one class, so its cuts lie in a line
            if first < later < end:
                from_x, from_y = points[at(later - 1), 0], points[at(later - 1), 1]
                slope = (points[at(later), 1] - from_y) / (points[at(later), 0] - from_x)
                reach = abs(of_rise - classes * slope) * swing + abs(of_run + slope) * run
                above = y - from_y - slope * (x - from_x)
                under, over = under | (above < -reach), over | (above > reach)
        blocks[at(block), NEAR] |= not under & over
    if fewest < len(groups):
        blocks[fewest - 1, NEAR] = 1


@inline
def opened(
    items: Ints, values: Floats, count: int, tallies: Floats, keys: Ints, blocks: Ints
) -> int:
    """Write the groups again after the blocks, with those marked opened; return as `gather` does.

    With no `items`, `values` is a histogram.
    """
    group = count + 1
    for block in range(count):
        start, end = blocks[at(block), START], blocks[at(block), END]
        if not blocks[at(block), NEAR] or start == end:
            copy_four(tallies, group, tallies, block)
            keys[at(group)], group = keys[at(block)], group + 1
        elif len(items):
            last, following = group, signed(items[at(start)])
            clear_four(tallies, group)
            for position in range(start, end):
                item, following, last = following, signed(items[at(position + 1)]), group + 1
                clear_four(tallies, last)
                add_four(tallies, group, values, item & INDEX)
                keys[at(group)] = key_between(item, following)
                group += following >> 31
            group = last
        else:
            for code in range(start, end):
                copy_four(tallies, group, values, code)
                keys[at(group)] = code
                group += values[at(code), ROWS] > 0
    copy_four(tallies, group, tallies, count)
    return group
