"""Kernels that add entries into tallies: by node, by category or bin, and by branch."""

import numpy as np

from treefold._arrays import Array, Floats, Ints, offsets
from treefold._kernel import at, inline, kernel, signed
from treefold.growth.entries import ROWS, WEIGHT, Entries, Groups, Slots, Terms

# The position of a word's lowest set bit, by de Bruijn multiplication.
_DE_BRUIJN = 0x077CB531
_BIT_AT = np.argsort([((_DE_BRUIJN << bit) >> 27) & 31 for bit in range(32)])


def node_tallies(entries: Entries, terms: Terms) -> Floats:
    """(node, tally)."""
    tallies = np.zeros((len(entries.starts) - 1, terms.width))
    _tally_nodes(entries.rows, entries.starts, *terms[:3], tallies)
    return tallies


def coded_groups(
    codes: Array, widths: Ints, entries: Entries, terms: Terms, slots: Slots
) -> Groups:
    """A group for each code present. In (feature, row) `codes`, NaN or the width is missing."""
    slot_widths = widths[slots.feature]
    room = np.minimum(slot_widths, entries.starts[slots.node + 1] - entries.starts[slots.node])
    groups = Groups.room_for(slots, int(room.sum()), terms.width)
    widest = int(slot_widths.max())
    by_code, seen = np.zeros((widest + 1, terms.width)), np.zeros(widest // 32 + 1, np.int64)
    source = (codes, widths, entries.rows, entries.starts, *terms[:3])
    _group_codes(*source, *slots, by_code, seen, *groups[1:])
    return groups


def branch_tallies(
    entries: Entries, terms: Terms, nodes: Ints, taken: Ints, branches: Ints
) -> Floats:
    """(branch, tally) for the splits of `nodes`, end to end. `taken` is -1 for no branch."""
    first = offsets(branches)
    tallies = np.zeros((first[-1], terms.width))
    _tally_branches(entries.rows, entries.starts, *terms[:3], nodes, taken, first, tallies)
    return tallies


@inline
def add_term(tallies: Floats, target: int, values: Floats, labels: Ints, source: int) -> None:
    to, term = at(target), at(source)
    if len(labels):
        tallies[to, ROWS] += 1.0
        tallies[to, WEIGHT] += values[term, 0]
        tallies[to, at(2 + labels[term])] += values[term, 0]
    else:
        for part in range(values.shape[1]):
            tallies[to, at(part)] += values[term, at(part)]


@kernel
def _tally_nodes(
    rows: Ints, starts: Ints, values: Floats, labels: Ints, by_row: bool, tallies: Floats
) -> None:
    for node in range(len(tallies)):
        for entry in range(starts[node], starts[node + 1]):
            add_term(tallies, node, values, labels, rows[at(entry)] if by_row else entry)


@kernel
def _tally_branches(
    rows: Ints, starts: Ints, values: Floats, labels: Ints, by_row: bool,
    nodes: Ints, taken: Ints, first: Ints, tallies: Floats,
) -> None:  # fmt: skip
    position = 0
    for split in range(len(nodes)):
        for entry in range(starts[nodes[split]], starts[nodes[split] + 1]):
            branch = taken[at(position)]
            if branch >= 0:
                source = rows[at(entry)] if by_row else entry
                add_term(tallies, first[split] + branch, values, labels, source)
            position += 1


@kernel
def _group_codes(
    codes: Array, widths: Ints, rows: Ints, starts: Ints,
    values: Floats, labels: Ints, by_row: bool,
    nodes: Ints, features: Ints, by_code: Floats, seen: Ints,
    first: Ints, count: Ints, tallies: Floats, keys: Floats, known: Floats, missing: Floats,
) -> None:  # fmt: skip
    """`seen` has a bit per code, so that a small node pays only for the codes it holds."""
    group = 0
    for slot in range(len(nodes)):
        column, width = codes[features[slot]], signed(widths[features[slot]])
        for entry in range(starts[nodes[slot]], starts[nodes[slot] + 1]):
            row = rows[at(entry)]
            code = signed(column[row]) if column[row] == column[row] else width
            add_term(by_code, code, values, labels, row if by_row else entry)
            seen[at(code >> 5)] |= 1 << (code & 31)
        for part in range(by_code.shape[1]):
            missing[slot, part], by_code[width, part] = by_code[width, part], 0.0
        seen[width >> 5] &= ~(1 << (width & 31))
        first[slot] = group
        for word in range((width >> 5) + 1):
            bits, seen[word] = signed(seen[word]), 0
            while bits:
                lowest = bits & -bits
                bits ^= lowest
                code = 32 * word + _BIT_AT[at(((lowest * _DE_BRUIJN) >> 27) & 31)]
                keys[at(group)] = code
                for part in range(by_code.shape[1]):
                    amount, by_code[at(code), at(part)] = by_code[at(code), at(part)], 0.0
                    tallies[at(group), at(part)] = amount
                    known[at(slot), at(part)] += amount
                group += 1
        count[slot] = group - first[slot]
