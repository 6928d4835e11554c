import numpy as np
import pytest

from tests.estimators.own import columns
from treefold import (
    Leaf,
    cart,
    dataset,
    fit,
    gradient_boosting,
    leaf_addresses,
    leaf_numbers,
    predict,
    random_forest,
    walk,
)
from treefold.estimators import leaf_means

DATA, NEW = dataset(columns(), "y"), columns(300, seed=1)


def obvious(tree):
    addresses = [address for address, node in walk(tree) if isinstance(node, Leaf)]
    return [-1 if own is None else addresses.index(own) for own in leaf_addresses(tree, NEW)]


@pytest.mark.parametrize(
    "learner", [cart(), cart(categories="multiway", missing="blend"), cart(max_leaves=1)]
)
def test_a_leafs_number_is_its_place_among_the_leaves(learner):
    tree = fit(learner, DATA)
    assert leaf_numbers(tree, NEW).tolist() == obvious(tree)


@pytest.mark.parametrize("learner", [random_forest(trees=3), gradient_boosting(rounds=3)])
def test_an_ensemble_has_a_column_for_each_tree(learner):
    model = fit(learner, DATA)
    assert leaf_numbers(model, NEW).T.tolist() == list(map(obvious, model.trees))


def test_the_mean_of_the_leaves_values_is_the_prediction():
    forest = fit(random_forest(cart(missing="blend"), trees=3), DATA)
    found = leaf_means(forest, NEW, lambda value: [value, 1.0])
    assert np.allclose(found, np.column_stack([predict(forest, NEW), np.ones(300)]))
