"""The worked examples of the textbooks and courses, figure by figure."""

import numpy as np
import pytest
from pytest import approx

from tests.support import reference, table, table_path
from treefold import cart, children, dataset, fit, gain, id3, read_csv, subtree, to_dict, walk
from treefold.criteria import class_counts, entropy, gain_ratio, gini, sample_variance, variance
from treefold.stopping import MaxDepth


def book(name):
    return reference("textbook")[name]


def scores(criterion, data, features):
    return {feature: gain(criterion, data, feature).score for feature in features}


def column(data, feature):
    position = data.schema.names.index(feature)
    return np.array(data.schema.features[position].values)[data.x[position].astype(int)]


def test_the_entropy_of_labels():
    for example in book("entropy_examples"):
        assert entropy(class_counts(example["labels"])) == approx(example["entropy"])
    with_maybe = class_counts([*table("fish").target, "maybe"])
    assert entropy(with_maybe) == approx(book("fish")["entropy_with_extra_row_0_0_maybe"])


@pytest.mark.parametrize("name", ["fish", "loan", "cats", "watermelon_2"])
def test_the_entropy_at_the_root(name):
    assert fit(id3(), table(name)).root.summary.impurity == approx(book(name)["entropy"])


@pytest.mark.parametrize("name", ["fish", "loan", "cats", "watermelon_2", "watermelon_2_alpha"])
def test_information_gains(name):
    expected = book(name)["gain"]
    assert scores(entropy, table(name), expected) == approx(expected)


@pytest.mark.parametrize(
    ("name", "feature"),
    [("loan", "收入"), ("cats", "weight"), ("watermelon_3", "密度"), ("watermelon_3", "含糖率")],
)
def test_thresholds(name, feature):
    best = gain(entropy, table(name), feature)
    assert best.score == approx(book(name)[feature]["gain"])
    assert best.threshold == book(name)[feature]["threshold"]


def test_whole_trees():
    for name in ("fish", "watermelon_2"):
        assert to_dict(fit(id3(), table(name))) == book(name)["tree"]
    cats = read_csv(table_path("cats"), ignore=["weight"])
    assert to_dict(fit(id3(), cats)) == book("cats")["tree_without_weight"]


def test_an_exact_tie_goes_to_the_first_column():
    assert fit(id3(), table("loan")).root.feature == "婚姻状况"


def test_the_watermelon_tree_has_one_empty_branch_which_can_be_left_out():
    tree = fit(id3(), table("watermelon_2"))
    (address,) = [address for address, node in walk(tree) if not node.summary.rows]
    splits = [subtree(tree, address[:step]) for step in range(len(address))]
    path = [
        f"{s.feature}={min(s.branches[b].values)}" for s, b in zip(splits, address, strict=True)
    ]
    assert [path] == book("watermelon_2")["empty_branches"]
    without = fit(id3(empty_branches=False), table("watermelon_2"))
    assert [node for _, node in walk(without) if not children(node)] == [
        node for at, node in walk(tree) if not children(node) and at != address
    ]


def test_gains_below_the_root():
    data, expected = table("watermelon_2"), book("watermelon_2")["gain_under_纹理=清晰"]
    assert scores(entropy, data[column(data, "纹理") == "清晰"], expected) == approx(expected)


def test_gain_ratios():
    expected = book("watermelon_2")["gain_ratio"]
    assert scores(gain_ratio, table("watermelon_2"), expected) == approx(expected)


@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
def test_a_row_number_has_the_most_gain_and_a_poor_gain_ratio():
    expected = book("watermelon_2")["row_number_as_column"]
    data = dataset({"n": range(17)}, table("watermelon_2").target, categorical=["n"])
    assert scores(entropy, data, "n")["n"] == approx(expected["gain"])
    assert scores(gain_ratio, data, "n")["n"] == approx(
        expected["gain"] / expected["intrinsic_value"]
    )


def test_gain_ratios_count_missing_values_as_a_branch():
    expected = book("watermelon_2_alpha")
    sizes = expected["intrinsic_value_with_missing_as_a_branch"]
    ratios = {feature: gain / sizes[feature] for feature, gain in expected["gain"].items()}
    assert scores(gain_ratio, table("watermelon_2_alpha"), ratios) == approx(ratios)


def test_rows_with_a_missing_value_are_divided_by_the_known_shares():
    shares = book("watermelon_2_alpha")["weight_of_rows_8_and_10_under_纹理"]
    root = fit(id3(), table("watermelon_2_alpha")).root
    weights = {min(branch.values): branch.node.summary.weight for branch in root.branches}
    assert weights == approx({value: 17 * share for value, share in shares.items()})


def test_gini_indices():
    data, expected = table("watermelon_2"), book("watermelon_2")
    assert (before := gini(class_counts(data.target))) == approx(expected["gini"])
    for feature, index in expected["gini_index_multiway"].items():
        alone = dataset({feature: column(data, feature)}, data.target)
        assert before - fit(cart(categories="multiway"), alone).root.gain == approx(index)
    for test, index in expected["gini_index_one_vs_rest"].items():
        feature, value = test.split("=")
        alone = dataset({test: column(data, feature) == value}, data.target)
        assert before - fit(cart(), alone).root.gain == approx(index)


def test_one_hot_takes_the_value_of_least_gini_index():
    root = fit(cart(categories="one_hot", stop=MaxDepth(1)), table("watermelon_2")).root
    indices = book("watermelon_2")["gini_index_one_vs_rest"]
    assert (root.feature, root.branches[0].values) == ("纹理", {"清晰"})
    assert root.summary.impurity - root.gain == approx(min(indices.values()))


def test_the_regression_on_cats_weights():
    data = read_csv(table_path("cats"), "weight", ignore=["cat"])
    expected = book("cats")["regression_on_weight"]
    for criterion, key in (
        (sample_variance, "sample_variance_reduction"),
        (variance, "population_variance_reduction"),
    ):
        assert scores(criterion, data, expected[key]) == approx(expected[key])
    root = fit(cart(criterion=sample_variance), data).root
    assert root.summary.impurity == approx(expected["sample_variance"])
