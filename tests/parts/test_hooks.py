"""The hooks of a learner, and its rules for categories."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.growth.tables import random_table, splits
from treefold import Leaf, c45, cart, children, dataset, fit, id3, leaves, load_sample, predict
from treefold.criteria import gain_ratio, median
from treefold.hooks import midpoint, observed_value

two_floats = st.lists(st.floats(allow_nan=False), min_size=2, max_size=2, unique=True).map(sorted)


@given(two_floats)
def test_a_threshold_lies_in_its_gap(ends):
    low, high = np.array(ends)[:, None]
    assert low <= midpoint(low, high) < high
    assert observed_value(low, high, values=np.array(ends)) == low


@given(st.integers(-(10**6), 10**6), st.integers(1, 99), st.integers(-12, 12))
def test_the_midpoint_of_short_numbers_is_short(start, gap, power):
    low, high, middle = (float(f"{n}e{power}") for n in (start, start + gap, start + gap / 2))
    assert midpoint(np.array([low]), np.array([high])) == middle


@pytest.mark.parametrize("bins", [None, 16])
def test_the_threshold_hook_places_the_cut(bins):
    data = dataset({"x": [1, 4, 16, 64]}, list("aabb"))
    geometric = cart(threshold=lambda low, high: np.sqrt(low * high), bins=bins)
    assert fit(geometric, data).root.threshold == 8


def test_c45_cuts_at_a_value_from_the_whole_training_set():
    columns = {"c": list("uuuuvvvvvv"), "x": [1, 2, 9, 10, 0, 3, 5, 6, 11, 12]}
    root = fit(c45(prune=None), dataset(columns, list("aabbcccccc"))).root
    assert root.branches[0].node.threshold == 5


def test_the_allow_hook_can_force_a_cut_inside_a_run_of_one_class():
    def halves(candidates, min_leaf):
        return candidates.rows[0] == candidates.rows[1]

    data = dataset({"x": range(10)}, list("abbbbbbbbb"))
    assert fit(cart(allow=halves), data).root.threshold == 4.5


def test_the_choose_hook_is_offered_each_features_best():
    shown = []

    def veto(offers):
        shown.append(offers)
        return np.full(offers.score.shape, -np.inf)

    columns = {"x": [1, 2, 3, 4, None], "same": [0] * 5, "c": list("uvwww")}
    assert isinstance(fit(id3(choose=veto), dataset(columns, list("aabbb"))).root, Leaf)
    (offers,) = shown
    assert [column.name for column in offers.columns] == list(columns)
    assert offers.score[:, 0].tolist() == approx([0.8, -np.inf, 0.97095], abs=1e-5)
    assert offers.cuts[:, 0].tolist() == [3, 0, 1]
    assert offers.children[:, :, 0, 0].tolist() == [[2, 0], [0, 2], [0, 0]]
    assert offers.weights[:, 2, 0].tolist() == [1, 1, 3]
    assert (offers.missing_weight[:, 0].tolist(), offers.training_rows) == ([1, 0, 0], 5)


def test_choosing_by_score_is_the_default():
    data = random_table(0, 150, ["real", "abcd", 6], 3, 0.1, "real")
    by_score = cart(choose=lambda offers: offers.score.round(12))
    assert splits(fit(by_score, data)) == splits(fit(cart(), data))


def test_a_choose_hook_cannot_pick_a_feature_with_no_split():
    data = dataset({"same": [0, 0], "x": [1, 2]}, list("ab"))
    assert fit(cart(choose=lambda offers: np.ones(offers.score.shape)), data).root.feature == "x"


def test_the_leaf_hook_changes_values_and_no_split():
    data = random_table(1, 60, ["real", 6], 0)
    plain, medians = (fit(cart(min_leaf=5, leaf_value=hook), data) for hook in (None, median))
    assert splits(medians) == splits(plain)
    means = predict(plain, data)
    assert predict(medians, data) == approx([np.median(data.y[means == mean]) for mean in means])


def test_the_leaf_hook_may_name_any_class():
    data = dataset({"x": [0, 0, 0, 1]}, list("aaba"))
    tree = fit(cart(leaf_value=lambda rows: max(rows.target)), data)
    assert predict(tree, data).tolist() == list("bbba")


@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
def test_gain_ratio_as_a_criterion_passes_over_a_column_of_identifiers():
    weather = load_sample("weather")
    columns = {"id": list("abcdefghijklmn"), "play": weather.target}
    data = dataset(columns, weather.target.tolist(), categorical=["id"])
    assert fit(id3(), data).root.feature == "id"
    assert fit(id3(criterion=gain_ratio), data).root.feature == "play"


@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({"categories": "subsets"}, ["u", "vw"]),
        ({"categories": "one_hot"}, ["u", "vwz"]),
        ({"categories": "multiway"}, ["u", "v", "w", "z"]),
        ({"categories": "multiway", "empty_branches": False}, ["u", "v", "w"]),
    ],
)
def test_where_a_category_with_no_rows_is_listed(settings, expected):
    data = dataset({"c": list("uuvww")}, list("aabbb"), categorical={"c": list("uvwz")})
    tree = fit(cart(**settings), data)
    assert ["".join(sorted(branch.values)) for branch in tree.root.branches] == expected
    assert list(children(tree.root)) == list(leaves(tree))
    assert predict(tree, {"c": ["z"]}).tolist() == ["a" if expected[-1] == "w" else "b"]


@pytest.mark.parametrize("count", [12, 13, 60])
def test_subsets_of_many_categories_part_many_classes(count):
    labels = np.random.default_rng(0).permutation(np.arange(count) % 3)
    data = dataset({"c": [f"c{n:02}" for n in range(count)] * 2}, np.tile(labels, 2))
    assert len(leaves(fit(cart(), data))) == 3
