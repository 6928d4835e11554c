"""Released settings grow the trees that they grew in 1.0.0."""

import json

import attrs
import pytest

from tests.release.trees.cases import CASES
from tests.release.trees.records import PATH, difference, record_of
from tests.release.trees.tables import table
from treefold import Tree, as_leaf, cart, fit

RECORDS = dict(map(json.loads, PATH.read_text(encoding="utf-8").splitlines()))


@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
@pytest.mark.parametrize("name", CASES)
def test_a_model_is_the_one_that_was_released(name):
    learner, source = CASES[name]
    assert RECORDS[name]["digests"], "The record is empty, so choose a steadier case."
    assert difference(RECORDS[name], record_of(fit(learner, table(source)))) is None


@pytest.mark.parametrize(
    ("change", "said"),
    [
        (lambda node: attrs.evolve(node, threshold=node.threshold + 1e-12), "at depth 1"),
        (lambda node: attrs.evolve(node, feature="sepallength"), "at depth 1"),
        (lambda node: attrs.evolve(node, missing=1 - node.missing), "at depth 1"),
        (lambda node: attrs.evolve(node, below=as_leaf(node.below)), "at depth 2"),
        (lambda node: attrs.evolve(node, gain=node.gain + 1e-6), "the gains"),
    ],
)
def test_a_small_change_to_one_node_is_noticed(change, said):
    tree = fit(cart(), table("iris"))
    changed = Tree(attrs.evolve(tree.root, above=change(tree.root.above)), tree.schema)
    assert said in difference(RECORDS["iris/cart"], record_of(changed))
