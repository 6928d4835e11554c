"""Cutting a list of unequal jobs into batches of about one size."""

from itertools import pairwise

from treefold._basics.arrays import Ints


def batches(sizes: Ints, limit: int) -> list[slice]:
    """Runs of jobs. One ends where the running total passes a multiple of `limit`."""
    ends = sizes.cumsum()
    if not len(sizes) or ends[-1] <= limit:
        return [slice(0, len(sizes))] if len(sizes) else []
    batch = (ends - sizes // 2) // limit
    changes = (batch[1:] != batch[:-1]).nonzero()[0] + 1
    return [slice(*bounds) for bounds in pairwise([0, *changes.tolist(), len(sizes)])]


def shares(sizes: Ints, least: int) -> list[slice]:
    """An even number of equal runs, each of `least` or more; or else one run."""
    total = int(sizes.sum())
    return batches(sizes, total // max(total // (2 * least) * 2, 1) + 1)


def joined(runs: list[slice], most: int) -> list[slice]:
    """Neighbouring runs, joined into at most so many."""
    if len(runs) <= most:
        return runs
    firsts = [len(runs) * part // most for part in range(most + 1)]
    return [slice(runs[first].start, runs[end - 1].stop) for first, end in pairwise(firsts)]
