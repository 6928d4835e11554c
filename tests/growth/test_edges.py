import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.support import table
from treefold import StrategyError, cart, dataset, fit, gradient_boosting, predict, random_forest
from treefold.binning import Edges, bin_edges


@pytest.mark.parametrize(
    "make",
    [
        cart,
        lambda bins: gradient_boosting(bins=bins, rounds=2),
        lambda bins: random_forest(bins=bins, trees=2),
    ],
)
def test_the_edges_of_local_rows_give_the_model_of_their_count(make):
    data = table("penguins")
    assert fit(make(bins=bin_edges(data, 7)), data) == fit(make(bins=7), data)


def test_rows_in_one_stated_bin_are_never_parted():
    x = np.array([-np.inf, 0, 1, 1.5, 2, 2.5, 7, np.nan])
    tree = fit(cart(bins=Edges({"x": [1, 2, 2.2]})), dataset({"x": x, "y": np.arange(8.0)}))
    assert predict(tree, {"x": x}).tolist() == [1, 1, 1, 3.5, 3.5, 5.5, 5.5, 7]


@pytest.mark.parametrize("edges", [[2, 1], [1, 1], [np.nan], ["a"], 3])
def test_edges_must_ascend(edges):
    with pytest.raises(StrategyError, match="The edges of 'x'"):
        Edges({"x": edges})


def test_edges_must_suit_the_data():
    with pytest.raises(StrategyError, match="differ in 'x', 'z'"):
        fit(cart(bins=Edges({"z": [1]})), dataset({"x": [1, 2], "y": [1, 2]}))
    with pytest.raises(StrategyError, match="sparse"):
        fit(cart(bins=Edges({"x0": [1]})), dataset(csr_array([[1], [0]]), [1, 2]))
