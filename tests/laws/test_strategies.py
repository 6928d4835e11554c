import math

import numpy as np
import pytest
from hypothesis import Phase, find, given, settings

from treefold import Leaf, Split, ThresholdSplit, children, walk
from treefold.model.wording import is_presence_test
from treefold.testing import datasets, rows, trees

SEARCH = settings(max_examples=500, phases=[Phase.generate])


@pytest.mark.parametrize(
    "holds",
    [
        lambda tree, node: isinstance(node, Leaf) and node.summary.weight == 0,
        lambda tree, node: isinstance(node, Split) and len(node.branches) > 2,
        lambda tree, node: isinstance(node, ThresholdSplit) and node.missing == "blend",
        lambda tree, node: isinstance(node, Split) and is_presence_test(node, tree.schema),
        lambda tree, node: getattr(node, "threshold", 0) == math.inf,
        lambda tree, node: tree.costs is not None,
    ],
)
def test_trees_come_in_every_kind(holds):
    assert find(trees(), lambda t: any(holds(t, node) for _, node in walk(t)), settings=SEARCH)


@given(trees())
def test_generated_summaries_add_up(tree):
    for _, node in walk(tree):
        if below := children(node):
            assert sum(child.summary.weight for child in below) == node.summary.weight


def test_rows_reach_a_thresholds_neighbours():
    def splits_on_size(tree):
        return getattr(tree.root, "feature", "") == "size" and tree.root.threshold < math.inf

    tree = find(trees(), splits_on_size, settings=SEARCH)
    for value in (None, tree.root.threshold, math.nextafter(tree.root.threshold, math.inf)):
        assert find(rows(tree), lambda row, value=value: row["size"] == value, settings=SEARCH)


@given(datasets(classes=3, max_rows=9, categorical=False, missing=False))
def test_data_sets_keep_to_their_options(data):
    assert (len(data.classes), np.isnan(data.x).any()) == (3, False)
    assert 1 <= len(data) <= 9
    assert not any(hasattr(column, "values") for column in data.schema.features)
