"""Models that several of the views' tests draw."""

from functools import cache

from tests.support import table
from treefold import (
    Branch,
    Categorical,
    Leaf,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Tree,
    c45,
    cart,
    dataset,
    fit,
    id3,
)
from treefold.stopping import MaxDepth

NAMES = ['R&D <"net">', "C:\\New\\", "it's", "a,b", "order", "年齢", "</script>", "=1+1", "a\nb"]
NAMES += ["&amp;", "<!--", "$title", "<img src=x>"]

LEARNERS = {
    "watermelon_2": id3(),
    "weather": id3(),
    "penguins": cart(stop=MaxDepth(3)),
    "titanic": cart(stop=MaxDepth(4)),
    "soybean": c45(),
    "cpu": cart(stop=MaxDepth(4)),
    "credit_g": cart(),
}


@cache
def grown(name):
    return fit(LEARNERS[name], table(name))


def fitted(x, y, learner=None):
    return fit(learner or cart(), dataset({"x": x, "y": y}, "y"))


def named(name):
    """A tree whose feature, one category, one class and target all carry a name."""
    columns = {name: [name, name, "other", "other"], f"{name}!": [name, name, "rest", "rest"]}
    return fit(id3(), dataset(columns, f"{name}!"))


@cache
def chain(levels):
    """x ≤ 0 is even, else x ≤ 1 is odd, and so on."""
    classes = ["even", "odd"]
    node = Leaf(classes[levels % 2])
    for level in reversed(range(levels)):
        node = ThresholdSplit("x", level, Leaf(classes[level % 2]), node)
    return Tree(node, Schema([Numeric("x")], "parity", classes))


def fan(groups):
    """One split with a branch for each group of categories."""
    branches = [Branch(group, Leaf("ab"[place % 2])) for place, group in enumerate(groups)]
    column = Categorical("kind", [value for group in groups for value in group])
    return Tree(Split("kind", tuple(branches)), Schema([column], "y", ["a", "b"]))
