"""Settings that meet only rarely."""

import numpy as np
import pandas as pd
import pytest

from treefold import c45, cart, dataset, extra_trees, fit, load_sample, predict, random_forest
from treefold.hooks import observed_value


def test_min_gap_is_not_about_categories():
    size = pd.Categorical(["lo", "lo", "hi", "hi"], ["lo", "hi"], ordered=True)
    data = dataset({"size": size}, list("aabb"))
    assert predict(fit(cart(categories="auto", min_gap=5), data), data).tolist() == list("aabb")


def test_a_tree_with_its_own_order_of_categories_does_not_depend_on_its_batch():
    random, sizes = np.random.default_rng(0), set()
    shops = [f"shop {number}" for number in random.integers(40, size=200)]
    data = dataset({"shop": shops, "x": random.random(200)}, random.random(200))

    def noting(offers):
        sizes.add(offers.training_rows)
        return offers.score

    learner = cart(threshold=observed_value, choose=noting)
    alone, among = (fit(random_forest(learner, trees=n), data).trees[0] for n in (1, 8))
    assert alone == among and sizes == {200}


def test_a_random_cut_needs_no_placing():
    data = load_sample("iris")[::4]
    assert np.mean(predict(fit(extra_trees(c45(), trees=5), data), data) == data.target) > 0.8


def test_no_part_of_a_blended_row_weighs_nothing():
    x, weights = [1, 2, 3, 4, None, None], [1e-200, 1e-200, 1, 1, 1e-200, 1e-200]
    data = dataset({"x": x, "z": range(6)}, [0.0, 1.0, 5.0, 9.0, 2.0, 3.0], weights=weights)
    assert predict(fit(cart(missing="blend"), data), data)[2:4] == pytest.approx([5.0, 9.0])
