import numpy as np
import pytest

from tests.prediction import obvious
from tests.prediction.generated import as_dataset, random_model, random_rows
from treefold import Leaf, children, walk
from treefold._parallel.threads import Threads
from treefold.prediction.batch import add_outputs, leaf_indices, tree_outputs
from treefold.prediction.routing import branch_shares, divide, used_features

ROWS = random_rows(70, 0)
DATA = as_dataset(ROWS)
seeds = pytest.mark.parametrize("seed", range(8))


@seeds
@pytest.mark.parametrize("kind", ["tree", "regression"])
def test_tree_outputs_follow_the_rules(kind, seed):
    tree = random_model(kind, seed)
    expected = [obvious.output(tree, row) for row in ROWS]
    np.testing.assert_allclose(tree_outputs(tree, DATA.x, Threads()), expected, atol=1e-12)


@seeds
def test_add_outputs_leaves_its_scores_alone(seed):
    model = random_model("softmax", seed)
    start = np.array(model.intercept)[:, None].repeat(len(ROWS), axis=1)
    before = start.copy()
    sums = add_outputs(model.trees, DATA.x, start, Threads())
    np.testing.assert_allclose(sums.T, [obvious.scores(model, row) for row in ROWS], atol=1e-12)
    np.testing.assert_array_equal(start, before)


@seeds
def test_leaf_indices_count_breadth_first(seed):
    tree = random_model("tree", seed)
    addresses = sorted((address for address, _ in walk(tree)), key=len)

    def index(row):
        node, address = tree.root, ()
        while not isinstance(node, Leaf):
            if (branch := obvious.branch(node, row)) == "blend":
                return -1
            node, address = children(node)[branch], (*address, branch)
        return addresses.index(address)

    assert leaf_indices(tree, DATA.x, Threads()).tolist() == list(map(index, ROWS))


@seeds
def test_divide_sends_rows_where_branch_shares_does(seed):
    rows = np.arange(len(ROWS))[::-2]
    weights = 1.0 + rows
    for _, node in walk(random_model("tree", seed, depth=3)):
        if not isinstance(node, Leaf):
            expected = [[] for _ in children(node)]
            for row, weight in zip(rows, weights, strict=True):
                for branch, share in branch_shares(node, ROWS[row][node.feature]):
                    expected[branch].append((row, weight * share))
            parts = divide(node, DATA, rows, weights)
            assert [list(zip(*part, strict=True)) for part in parts] == expected


@seeds
def test_used_features_are_those_split_on(seed):
    forest = random_model("mean", seed, depth=1)
    split_on = {tree.root.feature for tree in forest.trees if children(tree.root)}
    assert used_features(forest) == split_on
