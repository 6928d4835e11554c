"""Seeded hand-written models with every kind of split, and rows that meet their edge cases."""

import math
from random import Random

import attrs
import numpy as np
import pytest

from treefold import (
    Boosted,
    Branch,
    Categorical,
    Costs,
    Dataset,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    Summary,
    ThresholdSplit,
    Tree,
)
from treefold._native.kernel import forced
from treefold.model.summary import empty_below

FEATURES = (
    Numeric("a"),
    Numeric("b"),
    Categorical("few", ["p", "q", "r", "s"]),
    Categorical("edge", range(63)),  # the most whose set is always one word
    Categorical("many", range(64)),
)
CUTS = (-math.inf, -1.5, 0.0, 0.15, 2.0, math.inf)
NUMBERS = (*CUTS, -0.0, math.nan, math.nan, math.nextafter(0.15, 0), math.nextafter(0.15, 1))
KINDS = ("tree", "regression", "average", "majority", "mean", "identity", "log", "logit", "softmax")


@pytest.fixture(params=["interpreted", "compiled"])
def both_ways(request):
    """Run a test with the kernels as plain Python, and again compiled."""
    with forced(compiled=request.param == "compiled"):
        yield


def random_leaf(random, classes):
    if not classes:
        value = random.uniform(-2, 2)
        return Leaf(value, summary=Summary(value, weight=random.uniform(0.5, 9)))
    weights = (random.uniform(0.5, 3), *(float(random.randrange(4)) for _ in classes[1:]))
    value = random.choice(classes)
    summary = Summary(value, weight=sum(weights), classes=classes, class_weights=weights)
    return Leaf(value, summary=summary)


def random_node(random, features, classes, depth, plain):
    if depth == 0 or random.random() < 0.15:
        return random_leaf(random, classes)
    column = random.choice(features)
    count = 2 if plain or isinstance(column, Numeric) else random.choice([1, 2, 2, 3, 4])
    below = [random_node(random, features, classes, depth - 1, plain) for _ in range(count)]
    if count > 1 and random.random() < 0.2:
        empty = random.randrange(count)
        below[empty] = Leaf(below[empty].summary.value, summary=empty_below(below[empty].summary))
    missing = random.choice([*range(count), *([] if plain else ["blend"])])
    gain = random.random()
    if isinstance(column, Numeric):
        return ThresholdSplit(column.name, random.choice(CUTS), *below, missing=missing, gain=gain)
    homes = {value: random.randrange(-1, count) for value in column.values}
    groups = [{value for value in homes if homes[value] == branch} for branch in range(count)]
    return Split(column.name, tuple(map(Branch, groups, below)), missing=missing, gain=gain)


def random_model(kind, seed, depth=4):
    """In turn by seed: steps on numbers, steps with sets too, and any split at all."""
    random = Random(seed)
    features, plain = [(FEATURES[:2], True), (FEATURES[:4], True), (FEATURES, False)][
        min(seed % 4, 2)
    ]
    numeric = kind in ("regression", "mean", "identity", "log")
    classes = () if numeric else ("no", "yes") if kind == "logit" else ("x", "y", "z")
    schema = Schema(FEATURES, "target", classes)

    def costs(classes):
        matrix = [[random.randrange(1, 5) * (a != b) for a in classes] for b in classes]
        wanted = classes and random.random() < 0.5
        return Costs(matrix, actual=classes, predicted=classes) if wanted else None

    def tree(classes):
        root = random_node(random, features, classes, depth, plain)
        return Tree(root, attrs.evolve(schema, classes=classes), costs=costs(classes))

    if kind in ("tree", "regression"):
        return tree(classes)
    if kind in ("average", "majority", "mean"):
        voting = "average" if kind == "average" else "majority"
        return Forest([tree(classes) for _ in range(4)], voting=voting, costs=costs(classes))
    intercept = [random.random() for _ in range(3 if kind == "softmax" else 1)]
    trees = [tree(()) for _ in range(2 * len(intercept))]
    return Boosted(trees, schema, intercept=intercept, link=kind, costs=costs(classes))


def random_rows(count, seed):
    """Rows as mappings, with None for a missing value."""
    random = Random(seed)

    def cell(column):
        if isinstance(column, Numeric):
            return None if math.isnan(number := random.choice(NUMBERS)) else number
        return random.choice([None, column.values[-1], *random.sample(column.values, 3)])

    return [{column.name: cell(column) for column in FEATURES} for _ in range(count)]


def as_dataset(rows):
    def code(column, value):
        return value if value is None or isinstance(column, Numeric) else column.codes[value]

    x = np.array([[code(c, row[c.name]) for row in rows] for c in FEATURES], float)
    return Dataset(Schema(FEATURES), x, np.zeros(len(rows)), np.ones(len(rows)))
