"""Models and rows for the tests of every export."""

import math
import random
from functools import cache
from itertools import product

import attrs
import numpy as np
from hypothesis import strategies as st

import treefold
from tests.support import table
from treefold import (
    Boosted,
    Branch,
    Categorical,
    Costs,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    Summary,
    ThresholdSplit,
    Tree,
)
from treefold.losses import poisson, softmax
from treefold.model.tree import flat_form, packed_tree
from treefold.testing import rows, trees

AWKWARD = (
    'R&D <"net">',
    "C:\\New\\",
    "it's",
    "a,b",
    "order",
    "年齢",
    "</script>",
    "=1+1",
    "two\n  lines",
    "{0} %s :name ?",
    "_0",
    "'); DROP TABLE cases; --",
    '"""\r\nraise SystemExit',
)
AB = Schema([Numeric("x")], "y", ["a", "b"])
NUMBER = Schema([Numeric("x")], "y")


def counted(*weights, classes=("a", "b")):
    """A leaf that holds these weights of the classes."""
    value = classes[weights.index(max(weights))]
    summary = Summary(value, weight=float(sum(weights)), classes=classes, class_weights=weights)
    return Leaf(value, summary=summary)


def staircase(thresholds, *, missing=0, schema=NUMBER):
    """A tree as deep as the ascending thresholds are many, with a different leaf on each step."""

    def leaf(step):
        return Leaf(schema.classes[step % len(schema.classes)] if schema.classes else float(step))

    node = leaf(len(thresholds))
    for step, threshold in reversed(list(enumerate(thresholds))):
        node = ThresholdSplit("x", threshold, leaf(step), node, missing=missing)
    return Tree(node, schema)


def balanced(depth, *, missing=0):
    """A complete tree that gives each whole x below 2 ** depth as its own prediction."""
    level = [Leaf(float(x)) for x in range(2**depth)]
    for span in (2**power for power in range(depth)):
        level = [
            ThresholdSplit("x", (i + 1) * span - 0.5, *level[i : i + 2], missing=missing)
            for i in range(0, len(level), 2)
        ]
    return Tree(level[0], NUMBER)


def awkward_tree(missing=0):
    """Every awkward text as a column, as a category and as a class."""
    node = Leaf(AWKWARD[0])
    for name in AWKWARD:
        others = [Branch({text}, Leaf(text)) for text in AWKWARD if text != name]
        node = Split(name, (Branch({name}, node), *others), missing=missing)
    return Tree(node, Schema([Categorical(name, AWKWARD) for name in AWKWARD], "it's", AWKWARD))


def neighbours(number):
    return [math.nextafter(number, -math.inf), number, math.nextafter(number, math.inf)]


def costs_for(classes):
    row = st.tuples(*[st.sampled_from([0.0, 1.0, 2.5, 5.0])] * len(classes))
    matrices = st.tuples(*[row] * len(classes))
    named = st.builds(Costs, matrices, actual=st.just(classes), predicted=st.permutations(classes))
    return st.none() | named if classes else st.none()


@st.composite
def forests(draw):
    first = draw(trees(max_depth=3))
    others = draw(st.lists(trees(schema=first.schema, max_depth=3), min_size=1, max_size=3))
    voting = draw(st.sampled_from(["average", "majority"]))
    return Forest((first, *others), voting=voting, costs=draw(costs_for(first.classes)))


@st.composite
def boosted_models(draw):
    link = draw(st.sampled_from(["softmax", "logit", "log", "identity"]))
    classes = {"softmax": (3, 1, 2), "logit": (False, True)}.get(link, ())
    scores = 3 if link == "softmax" else 1
    plain = draw(trees(task="regression", max_depth=1)).schema
    size = scores * draw(st.integers(1, 2))
    members = draw(st.lists(trees(schema=plain, max_depth=2), min_size=size, max_size=size))
    intercept = draw(st.tuples(*[st.sampled_from([0.0, -0.1, 1 / 3])] * scores))
    schema = attrs.evolve(plain, classes=classes)
    return Boosted(members, schema, intercept=intercept, link=link, costs=draw(costs_for(classes)))


GENERATED = {"tree": trees(), "forest": forests(), "boosted": boosted_models()}


def with_rows(models):
    return models.flatmap(
        lambda model: st.tuples(st.just(model), st.lists(rows(model), min_size=12, max_size=12))
    )


@cache
def blanked(name, size=1000):
    """The first rows of a table, with a tenth of the cells missing."""
    data = table(name)[:size]
    blank = np.random.default_rng(0).random(data.x.shape) < 0.1
    return attrs.evolve(data, x=np.where(blank, np.nan, data.x))


def rows_of(data):
    """A data set's rows as the user would write them."""

    def cell(column, value):
        if math.isnan(value):
            return None
        return column.values[int(value)] if isinstance(column, Categorical) else value

    features = data.schema.features
    return [
        {column.name: cell(column, value) for column, value in zip(features, row, strict=True)}
        for row in data.x.T.tolist()
    ]


LEARNERS = {
    "cart": lambda costs: treefold.cart(),
    "c45": lambda costs: treefold.c45(costs=costs),
    "forest": lambda costs: treefold.random_forest(trees=4, seed=0),
    "voting c45": lambda costs: treefold.random_forest(
        treefold.c45(costs=costs), trees=3, voting="majority", seed=0
    ),
    "boosting": lambda costs: treefold.gradient_boosting(rounds=8, rate=0.3, depth=4, costs=costs),
    "softmax": lambda costs: treefold.gradient_boosting(rounds=4, rate=0.5, depth=3, loss=softmax),
    "poisson": lambda costs: treefold.gradient_boosting(rounds=8, depth=3, loss=poisson),
}
FITTED = [
    *product(["cart", "c45", "forest", "voting c45", "boosting"], ["credit_g", "adult"]),
    ("softmax", "credit_g"),
    ("poisson", "cpu"),
]


@cache
def fitted(learner, name):
    """A model of the first 500 blanked rows, so that the others hold unseen cases."""
    data = blanked(name)
    costs = None
    if data.classes:
        rarity = (np.bincount(data.y) / len(data)) ** -0.5
        costs = Costs.from_class_weights(dict(zip(data.classes, rarity.tolist(), strict=True)))
    model = treefold.fit(LEARNERS[learner](costs), data[:500], threads=1)
    assert len(set(treefold.predict(model, data).tolist())) > 1
    return model


def hard_floats(count):
    """Ascending floats: extremes, decimals that SQLite 3.40 misreads, and random ones."""
    chance = random.Random(0)
    extremes = [5e-324, 2.2250738585072014e-308, 1e-300, 1e-9, 0.15, 1e22, 1e23, 2.0**53, 1.7e308]
    scattered = [chance.random() * 10.0 ** chance.randint(-300, 300) for _ in range(count)]
    short = [round(chance.random() * 100, chance.randint(1, 12)) for _ in range(count)]
    positive = {*extremes, *scattered, *short}
    return sorted({0.0, *positive, *(-number for number in positive)})


def packed(model):
    """The model with each tree held as its flat form alone, as the engine leaves it."""
    if isinstance(model, Tree):
        return packed_tree(flat_form(model), model.schema, model.costs)
    return attrs.evolve(model, trees=tuple(map(packed, model.trees)))
