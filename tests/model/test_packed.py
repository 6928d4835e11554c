"""A tree held as arrays cannot be told from one made of nodes."""

import pickle
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import attrs
import numpy as np
import pytest
from hypothesis import given

import treefold
from tests.support import table
from treefold import Tree, c45, cart, fit, gradient_boosting, id3, random_forest
from treefold.model.tree import flat_form, packed_tree
from treefold.prediction.routing import trees_of
from treefold.testing.generated_trees import trees


def assert_alike(tree, twin):
    assert tree == twin == tree
    assert (hash(tree), repr(tree), tree.root) == (hash(twin), repr(twin), twin.root)


@given(trees())
def test_packing_loses_nothing(tree):
    assert_alike(packed_tree(flat_form(tree), tree.schema, tree.costs), tree)


@pytest.mark.parametrize(
    ("learner", "name"),
    [
        (id3(), "lenses"),
        (c45(), "labor"),
        (cart(class_weights={"bad": 3, "good": 1}), "labor"),
        (random_forest(trees=2), "penguins"),
        (random_forest(cart(min_leaf=10), trees=2), "cpu"),
        (gradient_boosting(rounds=1), "penguins"),
    ],
)
def test_a_grown_tree_is_the_tree_of_its_nodes(learner, name):
    for tree in trees_of(fit(learner, table(name))):
        by_hand = Tree(tree.root, tree.schema, costs=tree.costs)
        assert_alike(pickle.loads(pickle.dumps(tree)), by_hand)
        assert treefold.to_text(tree) == treefold.to_text(by_hand)


@pytest.mark.parametrize(
    "look",
    [
        lambda tree: attrs.asdict(tree, recurse=False),
        attrs.evolve,
        dir,
        type,
        lambda tree: hasattr(tree, "value"),
        lambda tree: tree.root is tree.root,
    ],
)
def test_the_first_look_finds_the_nodes_there(look):
    tree = fit(cart(), table("weather"))
    assert look(packed_tree(flat_form(tree), tree.schema)) == look(Tree(tree.root, tree.schema))


def test_a_packed_tree_matches_a_pattern_and_is_frozen():
    grown = fit(cart(), table("weather"))
    tree = packed_tree(flat_form(grown), grown.schema)
    with pytest.raises(attrs.exceptions.FrozenInstanceError):
        tree.root = None
    match tree:
        case Tree(treefold.Split(feature), schema):
            assert (feature, schema) == ("outlook", grown.schema)
        case _:
            pytest.fail("no match")


@pytest.mark.parametrize("learner", [c45(), random_forest(trees=3), gradient_boosting(rounds=1)])
def test_many_threads_may_be_the_first_to_use_a_model(learner):
    data, workers = table("labor"), 6
    model, start = fit(learner, data), threading.Barrier(workers)
    row = [None] * len(data.schema.features)

    def answers(model):
        arrays = treefold.predict_proba(model, data), treefold.shap_values(model, data[:2]).values
        return [np.concatenate(arrays, axis=None).tolist(), treefold.explain(model, row)]

    def use(fresh):
        start.wait()
        return trees_of(fresh)[0].root, answers(fresh), pickle.loads(pickle.dumps(fresh))

    interval, fresh = sys.getswitchinterval(), pickle.loads(pickle.dumps(model))
    sys.setswitchinterval(1e-5)
    try:
        with ThreadPoolExecutor(workers) as pool:
            roots, found, copies = zip(*pool.map(use, [fresh] * workers), strict=True)
    finally:
        sys.setswitchinterval(interval)
    assert len(set(map(id, roots))) == 1
    assert list(found) == [answers(model)] * workers
    assert set(copies) == {model}


def test_equal_leaves_are_shared_and_nearly_equal_ones_are_not():
    values = [1.0, 0.0, 1.0, -0.0, np.nextafter(1.0, 2).item()]
    branches = [treefold.Branch({code}, treefold.Leaf(value)) for code, value in enumerate(values)]
    schema = treefold.Schema([treefold.Categorical("c", range(len(values)))])
    flat = flat_form(Tree(treefold.Split("c", branches), schema))
    leaves = treefold.children(packed_tree(flat, schema).root)
    assert [repr(leaf.value) for leaf in leaves] == list(map(repr, values))
    assert leaves[0] is leaves[2]


def test_nodes_are_built_from_arrays_that_are_not_aligned():
    tree = fit(cart(), table("iris"))
    flat = flat_form(tree)
    shifted = np.frombuffer(b"." + flat.rules.gain.tobytes(), offset=1)
    moved = attrs.evolve(flat, rules=flat.rules._replace(gain=shifted))
    assert packed_tree(moved, tree.schema).root == tree.root
