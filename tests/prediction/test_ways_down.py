"""Steps, sets, forks and sweeps are ways to the same leaf."""

import math
from random import Random

import numpy as np
import pytest

from tests.prediction import obvious
from tests.prediction.generated import as_dataset, random_model, random_rows
from treefold import (
    Boosted,
    Branch,
    Categorical,
    Leaf,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Tree,
    predict,
)
from treefold._native.kernel import forced
from treefold._parallel.threads import Threads
from treefold.prediction import batch, sweep, walker

ROWS = random_rows(70, 2)
X = as_dataset(ROWS).x


def ends(trees, x, rows):
    return batch.walk_block(walker.walker_of(trees), x, rows).ends


@pytest.fixture
def always_swept(monkeypatch):
    for name in ("SPLIT_COST", "HALVING_COST"):
        monkeypatch.setattr(sweep, name, 0.0)
    for name in ("SWEPT_ROWS", "SWEPT_WALKS"):
        monkeypatch.setattr(batch, name, 0)


@pytest.mark.usefixtures("both_ways", "always_swept")
@pytest.mark.parametrize("kind", ["identity", "softmax", "average"])
def test_a_sweep_follows_the_rules(kind):
    for seed in (0, 12, 16):
        model = random_model(kind, seed)
        assert walker.walker_of(model.trees).sweep
        assert predict(model, ROWS).tolist() == pytest.approx(
            [obvious.prediction(model, row) for row in ROWS], abs=1e-12
        )


@pytest.mark.usefixtures("always_swept")
@pytest.mark.parametrize("count", [1, 2, 3, 4, 7, 8, 254, 255, 510])
def test_a_sweep_ranks_among_any_number_of_thresholds(count):
    schema = Schema([Numeric("x")])
    roots = [ThresholdSplit("x", i, Leaf(0.0), Leaf(1.0), missing=i % 2) for i in range(count)]
    model = Boosted([Tree(root, schema) for root in [Leaf(0.0), *roots]], schema)
    values = [*np.arange(-1, count + 1, 0.5), -math.inf, math.inf]
    expected = [sum(value > cut for cut in range(count)) for value in values]
    with forced(compiled=True):
        assert predict(model, {"x": [*values, None]}).tolist() == [*expected, count // 2]


@pytest.mark.usefixtures("always_swept")
@pytest.mark.parametrize(("splits", "is_swept"), [(127, True), (128, False)])
def test_a_tree_is_swept_only_if_a_byte_can_number_its_nodes(splits, is_swept):
    node = Leaf(float(splits))
    for cut in reversed(range(splits)):
        node = ThresholdSplit("x", cut, Leaf(float(cut)), node)
    tree, values = Tree(node, Schema([Numeric("x")])), list(range(splits + 1))
    assert bool(batch.tree_walker(tree).sweep) == is_swept
    assert predict(tree, {"x": values}).tolist() == values


def test_only_many_small_trees_of_thresholds_are_swept():
    numbers, categories = (random_model("identity", seed).trees for seed in (0, 1))
    assert walker.walker_of(numbers * 20).sweep
    assert not walker.walker_of(numbers[:1]).sweep
    assert not walker.walker_of(categories * 20).sweep


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(("room", "forked"), [(2**29, False), (1000, True), (0, True)])
def test_large_sets_send_each_category_down_its_branch(monkeypatch, room, forked):
    monkeypatch.setattr(walker, "SET_BITS", room)
    random, column = Random(0), Categorical("c", range(300))

    def node(depth):
        if not depth:
            return Leaf(random.random())
        listed = range(random.choice([0, 63, 64, 65, 128, 300]))
        homes = {value: random.randrange(-1, 2) for value in listed}
        groups = [{value for value in homes if homes[value] == side} for side in range(2)]
        branches = tuple(Branch(group, node(depth - 1)) for group in groups)
        return Split("c", branches, missing=random.randrange(2))

    tree, rows = Tree(node(5), Schema([column])), [{"c": c} for c in [*column.values, None]]
    made = walker.walker_of([tree])
    assert (len(made.forks) > 0) == forked
    assert (len(made.bits) - 1) * 64 <= room
    assert predict(tree, rows).tolist() == [obvious.prediction(tree, row) for row in rows]


@pytest.mark.usefixtures("both_ways")
@pytest.mark.parametrize(
    "arranged",
    [np.asfortranarray, lambda x: x.repeat(2, axis=1)[:, ::2], lambda x: x[::-1].copy()[::-1]],
)
def test_the_order_of_a_matrix_in_memory_changes_nothing(arranged):
    trees = random_model("softmax", 1).trees
    whole = ends(trees, X, slice(0, len(ROWS)))
    np.testing.assert_array_equal(ends(trees, arranged(X), slice(9, 50)), whole[:, 9:50])
    assert len(batch.leaf_indices(trees[0], arranged(X)[:, :0], Threads())) == 0
