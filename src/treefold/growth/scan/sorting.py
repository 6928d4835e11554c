"""Sorting a node's entries, or its categories, with no jump that depends on the data."""

from treefold._basics.arrays import Ints
from treefold._native.kernel import called, signed

_FEW = 24


@called
def sort_packed(packed: Ints, size: int, low: int, high: int, counts: Ints) -> int:
    """Sort the first row's (key << 32 | position) numbers, with keys from `low` to `high`.

    The two rows take turns; the one that holds the result is returned.
    """
    if size <= _FEW:  # each goes to the place given by how many are smaller
        for position in range(size):
            smaller = 0
            for other in range(size):
                smaller += packed[0, other] < packed[0, position]
            packed[1, smaller] = packed[0, position]
        return 1
    bits, widest, passes, side = 1, 4, 1, 0
    while (high - low) >> bits:
        bits += 1
    while size >> widest and widest < 11:  # no more counts than there are numbers, or so
        widest += 1
    while passes * widest < bits:
        passes += 1
    while passes * (widest - 1) >= bits:
        widest -= 1
    mask, least = (1 << widest) - 1, low << 32
    for done in range(passes):  # a radix sort, from the lowest digit up
        source, target, shift = packed[side], packed[1 - side], 32 + done * widest
        for digit in range(mask + 1):
            counts[digit] = 0
        for position in range(size):
            counts[(source[position] - least) >> shift & mask] += 1
        total = signed(0)
        for digit in range(mask + 1):
            counts[digit], total = total, total + counts[digit]
        for position in range(size):
            own = (source[position] - least) >> shift & mask
            target[counts[own]] = source[position]
            counts[own] += 1
        side = 1 - side
    return side
