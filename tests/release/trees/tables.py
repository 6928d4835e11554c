"""The tables of the recorded trees. Generated ones use a hash and plain arithmetic, and no random
number generator, so they are the same under every NumPy."""

import hashlib
from functools import cache

import numpy as np

import treefold
from tests import support


def uniform(name, rows):
    """Numbers in [0, 1) that depend on `name` alone."""
    bits = np.frombuffer(hashlib.shake_128(name.encode()).digest(8 * rows), "<u8")
    return (bits >> np.uint64(11)) / 2.0**53


def generated(name, rows, classes=0, *, weighted=False, holes=0.0, levels=(3, 7), ties=False):
    """Five numeric columns and a category for each of `levels`. With no classes, regression."""

    def draw(part, size=rows):
        return uniform(f"{name} {part}", size)

    a, b, c, d, e = map(draw, "abcde")
    signal = 2 * a + 4 * (b - 0.5) * (c - 0.3) + (d > 0.7) + draw("noise")
    numbers = {"a": a, "b": 1000 * b * b - 200, "c": np.floor(40 * c), "d": np.floor(4 * d), "e": e}
    if ties:
        numbers = {n: np.floor(3 * x) for n, x in zip("abcde", (a, b, c, d, a), strict=True)}
    columns = {n: np.where(draw(f"holes {n}") < holes, np.nan, x) for n, x in numbers.items()}
    columns["d"] = numbers["d"]
    for count in levels:
        skewed = draw(f"codes {count}") * (0.5 + draw(f"skew {count}") / 2)
        codes = (count * skewed).astype(int)
        signal = signal + draw(f"effects {count}", count)[codes]
        absent = draw(f"holes {count}") < holes
        columns[f"of{count}"] = [
            None if gone else f"v{code:03}" for code, gone in zip(codes, absent, strict=True)
        ]
    if classes:
        ranks = signal.argsort(kind="stable").argsort(kind="stable")
        target = [f"c{label:02}" for label in ranks * ranks * classes // rows**2]
    else:
        target = np.floor(signal + 2) if ties else signal + 2
    return treefold.dataset(
        columns | {"treated": np.floor(2 * draw("treated")), "y": target},
        "y",
        weights=0.2 + 2 * draw("weights") if weighted else None,
        extra=["treated"],
        task="classification" if classes else "regression",
    )


GENERATED = {
    "two": {"rows": 300, "classes": 2},
    "two_holes": {"rows": 300, "classes": 2, "weighted": True, "holes": 0.15},
    "two_ties": {"rows": 400, "classes": 2, "ties": True},
    "two_levels": {"rows": 400, "classes": 2, "levels": (15, 70), "holes": 0.05},
    "three": {"rows": 300, "classes": 3, "holes": 0.1},
    "three_levels": {"rows": 300, "classes": 3, "weighted": True, "levels": (5, 25)},
    "seven": {"rows": 300, "classes": 7, "weighted": True, "holes": 0.1},
    "seven_ties": {"rows": 300, "classes": 7, "ties": True, "holes": 0.1},
    "thirty": {"rows": 400, "classes": 30},
    "number": {"rows": 200},
    "number_holes": {"rows": 200, "weighted": True, "holes": 0.15},
    "number_ties": {"rows": 300, "ties": True},
    "number_levels": {"rows": 250, "levels": (15, 70), "holes": 0.05},
    "two_5000": {"rows": 5000, "classes": 2, "weighted": True, "holes": 0.1, "levels": (7, 20)},
    "three_5000": {"rows": 5000, "classes": 3, "holes": 0.05},
    "thirty_5000": {"rows": 5000, "classes": 30, "levels": ()},
    "number_5000": {"rows": 5000, "weighted": True, "holes": 0.1, "levels": (7, 20)},
    "seven_10000": {"rows": 10_000, "classes": 7, "levels": (4,)},
    "ties_20000": {"rows": 20_000, "classes": 2, "ties": True, "holes": 0.05},
    "number_20000": {"rows": 20_000, "levels": (300,)},
    "two_40000": {"rows": 40_000, "classes": 2, "levels": ()},
}


@cache
def table(name):
    if name in GENERATED:
        return generated(name, **GENERATED[name])
    if name == "chem97":
        return treefold.read_csv(support.table_path(name), task="regression")
    return support.table(name)
