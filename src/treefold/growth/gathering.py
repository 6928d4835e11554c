"""Tallying one slot's rows in groups, from a sorted list, a column of codes or a histogram.

Each way writes the groups from row `base` of `tallies` on, then the tally of the missing rows,
and returns the row of that last. It may spoil one row more.
"""

from typing import NamedTuple

import numpy as np

from treefold._basics.arrays import Array, Floats, Ints
from treefold._native.kernel import at, inline, kernel, signed
from treefold._native.vectors import add_four, aligned, clear_four, copy_four, lowest_bit
from treefold.growth.entries import NO_KEY, ROWS, Entries, Groups, Slots, Terms
from treefold.growth.tallying import add_term

FRESH, ABSENT, INDEX = 1 << 31, 1 << 30, (1 << 30) - 1
"""An item of a sorted list is an entry's index with two flags on top: FRESH if its value differs
from the previous item's, and ABSENT if it is missing (such items come last)."""


class Source(NamedTuple):
    """Where some slots' groups come from: histograms if there are any, else a list, else codes."""

    codes: Array  # (feature, row); a missing cell has its feature's width
    widths: Ints
    items: Ints = np.zeros(0, np.uint32)  # sorted lists, and one spare item
    places: Ints = np.zeros(0, np.int64)  # where each slot's list starts, if it has no width
    histograms: Floats = np.zeros((0, 4))  # (bin, tally), node after node
    first_bin: Ints = np.zeros(0, np.int64)  # of each feature within a node, then their number


class Desk(NamedTuple):
    """The arrays that gathering writes to."""

    tallies: Floats
    keys: Ints
    by_code: Floats  # zeros, and left so
    seen: Ints  # a bit for each code: zeros too

    @classmethod
    def of(cls, groups: int, codes: int, width: int) -> "Desk":
        room = aligned(groups + codes + 3, width)
        room[groups + 2 :] = 0.0
        keys, seen = np.empty(groups + 2, np.int64), np.zeros(codes // 64 + 1, np.int64)
        return cls(room[: groups + 2], keys, room[groups + 2 :], seen)


def gathered(source: Source, entries: Entries, terms: Terms, slots: Slots, most: int) -> Groups:
    """The groups of all the slots, which number `most` at most."""
    desk = Desk.of(most, int(source.widths[slots.feature].max()), terms.width)
    groups = Groups.room_for(slots, desk.tallies, desk.keys)
    _gather_all(source, entries.rows, entries.starts, terms, desk, groups)
    return groups


@kernel
def _gather_all(
    source: Source, rows: Ints, starts: Ints, terms: Terms, desk: Desk, groups: Groups
) -> None:
    base, four = signed(0), terms.values.shape[1] == 4
    for slot in range(len(groups.first)):
        node, feature = groups.slots.node[slot], groups.slots.feature[slot]
        own = rows, starts[node], starts[node + 1]
        end = gather(source, slot, node, feature, own, terms, desk, base, four)
        groups.first[slot], groups.sizes[slot] = base, end - base
        _copy(groups.missing, slot, desk.tallies, end, four)
        for part in range(0, terms.width, 2):  # two at a time, for speed
            one, two = at(part), at(min(part + 1, terms.width - 1))
            total = also = 0.0
            for group in range(base, end):
                total, also = (
                    total + desk.tallies[at(group), one],
                    also + desk.tallies[at(group), two],
                )
            groups.known[slot, one], groups.known[slot, two] = total, also
        base = end


@inline
def gather(
    source: Source, slot: int, node: int, feature: int, own: tuple[Ints, int, int],
    terms: Terms, desk: Desk, base: int, four: bool,
) -> int:  # fmt: skip
    """`own` is the level's rows and the node's stretch of them; `four`, that terms have 4 parts."""
    width, (rows, start, end) = signed(source.widths[feature]), own
    if len(source.histograms):
        first = node * source.first_bin[-1] + source.first_bin[feature]
        last = _from_table(source.histograms, first, width, desk, base, four)
    elif len(source.places) and not width:
        items = source.items[source.places[slot] :]
        last = _from_list(items, end - start, rows, terms, desk, base, four)
    else:
        last = _from_codes(source.codes[feature], width, own, terms, desk, base, four)
    desk.keys[at(last)] = NO_KEY
    return last


@inline
def known_end(items: Ints, end: int) -> int:
    while end and items[at(end - 1)] & ABSENT:
        end -= 1
    return end


@inline
def key_between(item: int, following: int) -> int:
    """The key of a group in a sorted list: its last entry, and the next group's first."""
    return (item & INDEX) << 32 | following & INDEX


@inline
def _from_list(
    items: Ints, size: int, rows: Ints, terms: Terms, desk: Desk, base: int, four: bool
) -> int:
    known, tallies = known_end(items, size), desk.tallies
    group, last, following = base, base, signed(items[0])
    _clear(tallies, base, four)
    for position in range(known):
        item, following, last = following, signed(items[at(position + 1)]), group + 1
        _clear(tallies, last, four)
        _add(tallies, group, terms, rows, item & INDEX, four)
        desk.keys[at(group)] = key_between(item, following)
        group += following >> 31
    for position in range(known, size):
        _add(tallies, last, terms, rows, signed(items[at(position)]) & INDEX, four)
    return last


@inline
def _from_table(table: Floats, first: int, width: int, desk: Desk, base: int, four: bool) -> int:
    """Row counts subtract exactly, so they tell an empty bin from rounding left in its sums."""
    group = base
    for code in range(width):
        _copy(desk.tallies, group, table, first + code, four)
        desk.keys[at(group)] = code
        group += table[at(first + code), ROWS] > 0
    _copy(desk.tallies, group, table, first + width, four)
    if not table[at(first + width), ROWS]:
        _clear(desk.tallies, group, four)
    return group


@inline
def _from_codes(
    column: Array, width: int, own: tuple[Ints, int, int],
    terms: Terms, desk: Desk, base: int, four: bool,
) -> int:  # fmt: skip
    """A small node notes the codes that it holds, so as to pay for no others."""
    (rows, start, end), by_code, seen = own, desk.by_code, desk.seen
    if end - start > width:
        for entry in range(start, end):
            _add(by_code, signed(column[rows[at(entry)]]), terms, rows, entry, four)
        group = _from_table(by_code, 0, width, desk, base, four)
        for code in range(width + 1):
            _clear(by_code, code, four)
        return group
    for entry in range(start, end):
        code = signed(column[rows[at(entry)]])
        _add(by_code, code, terms, rows, entry, four)
        seen[at(code >> 6)] |= 1 << (code & 63)
    seen[width >> 6] |= 1 << (width & 63)
    group = base
    for word in range((width >> 6) + 1):
        bits, seen[at(word)] = signed(seen[at(word)]), 0
        while bits:
            code = 64 * word + lowest_bit(bits)
            _copy(desk.tallies, group, by_code, code, four)
            _clear(by_code, code, four)
            desk.keys[at(group)] = code
            bits, group = bits & (bits - 1), group + 1
    return group - 1


@inline
def _add(tallies: Floats, to: int, terms: Terms, rows: Ints, entry: int, four: bool) -> None:
    term = signed(rows[at(entry)]) if terms.by_row else entry
    if four:
        add_four(tallies, to, terms.values, term)
    else:
        add_term(tallies, to, terms.values, terms.labels, term)


@inline
def _copy(tallies: Floats, to: int, table: Floats, row: int, four: bool) -> None:
    if four:
        copy_four(tallies, to, table, row)
    else:
        for part in range(tallies.shape[1]):
            tallies[at(to), at(part)] = table[at(row), at(part)]


@inline
def _clear(tallies: Floats, row: int, four: bool) -> None:
    if four:
        clear_four(tallies, row)
    else:
        for part in range(tallies.shape[1]):
            tallies[at(row), at(part)] = 0.0
