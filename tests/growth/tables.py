"""Generated tables, and a way to compare the trees grown on them."""

import numpy as np
from hypothesis import strategies as st

from treefold import Categorical, Dataset, Leaf, Numeric, Schema, ThresholdSplit, walk

WEIGHTS = {
    "equal": lambda random, rows: np.ones(rows),
    "whole": lambda random, rows: random.integers(1, 4, rows),
    "tenths": lambda random, rows: random.integers(1, 4, rows) / 10,
    "real": lambda random, rows: random.uniform(0.2, 3, rows),
}


def random_table(seed, rows, kinds, classes, absent=0.0, weights="equal", noise=1.0):
    """A kind is "real", a count of whole numbers, or a string of categories. 0 classes: numbers."""
    random = np.random.default_rng(seed)
    features, x, merit = [], [], random.normal(0, noise, (rows, classes or 1))
    for position, kind in enumerate(kinds):
        if kind == "real":
            cells = random.normal(size=rows)
        else:
            cells = random.integers(0, kind if isinstance(kind, int) else len(kind), rows)
        is_number = kind == "real" or isinstance(kind, int)
        name = f"x{position}"
        features.append(Numeric(name) if is_number else Categorical(name, list(kind)))
        merit += np.sin(cells[:, None] * random.normal(0, 2, merit.shape[1]))
        x.append(np.where(random.random(rows) < absent * (position % 3 < 2), np.nan, cells))
    y = merit.argmax(axis=1) if classes else merit[:, 0].round(seed % 2 * 3)
    schema = Schema(features, "y", list("pqrstuv"[:classes]))
    return Dataset(schema, np.array(x), y, WEIGHTS[weights](random, rows))


def tables(classes=(0, 2, 3), absent=(0.0, 0.15, 0.5), weights=tuple(WEIGHTS), most_rows=30):
    return st.builds(
        random_table,
        seed=st.integers(0, 10**6),
        rows=st.sampled_from([2, 5, 9, 14, 20, most_rows, most_rows]),
        kinds=st.lists(
            st.sampled_from(["real", 1, 3, 8, "ab", "abc", "abcde"]), min_size=1, max_size=4
        ),
        classes=st.sampled_from(classes),
        absent=st.sampled_from(absent),
        weights=st.sampled_from(weights),
    )


def splits(tree):
    """All that a tree asks of a row, with none of the numbers that rounding could change."""
    return [
        (address, node.feature, node.missing, _test(node))
        for address, node in walk(tree)
        if not isinstance(node, Leaf)
    ]


def _test(node):
    if isinstance(node, ThresholdSplit):
        return node.threshold
    return [branch.values for branch in node.branches]
