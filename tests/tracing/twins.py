"""A score run as native code, and its obvious twin: the same score run by NumPy."""

import numpy as np

from treefold.criteria.candidates import Candidates
from treefold.criteria.native import traced
from treefold.tracing import compiled


def by_numpy(score, layout, below, above, shared, *, column=None, numeric=True, blend=False):
    known, left_out = (layout.sums(tally[:, None]) for tally in shared.reshape(2, -1))
    branches = layout.sums(np.stack([below.T, above.T]).copy())
    runs = np.array([len(below)])
    with np.errstate(all="ignore"):
        return score(
            Candidates(branches, runs, known, left_out if blend else None, column, None, numeric)
        ).astype(float)


def natively(score, layout, below, above, shared, *, column=None, numeric=True, blend=False):
    record = traced(score, layout, column=column, numeric=numeric, blend=blend)
    return compiled(record)(below, above, shared)


def splits(layout, count=37, seed=0):
    """Tallies of two branches that add up to one parent, some statistics being 0."""
    random = np.random.default_rng(seed)
    whole = np.zeros((2, layout.width))
    used = layout.first + layout.count
    whole[:, :used] = random.integers(5, 40, (2, used))
    share = random.choice([0, 0.25, 0.3, 0.5, 0.9, 1], (count, layout.width))
    share[:, :3] = random.uniform(0.1, 0.9, (count, 3))
    below = whole[0] * share
    return below, whole[0] - below, whole.ravel()


def assert_same_bits(found, expected):
    np.testing.assert_array_equal(found, expected)
    numbers = ~np.isnan(expected)
    np.testing.assert_array_equal(np.signbit(found[numbers]), np.signbit(expected[numbers]))
