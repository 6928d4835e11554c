"""What a picture shows."""

import os
import re
import subprocess
import sys

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.render.examples import chain, fan, fitted, grown, named
from tests.render.reading import groups, lines, parsed
from tests.support import ROOT, table
from treefold import (
    DataError,
    StrategyError,
    cart,
    fit,
    gradient_boosting,
    leaves,
    predict_one,
    random_forest,
    subtree,
    to_dot,
    to_html,
    to_svg,
)
from treefold.render.histograms import binned

README_PICTURE = """
import sys
from treefold import cart, fit, load_sample, to_svg
from treefold.stopping import MaxDepth
penguins = load_sample("penguins")
sys.stdout.buffer.write(to_svg(fit(cart(stop=MaxDepth(2)), penguins), data=penguins).encode())
"""


def place(element):
    moved = re.findall(r"[-\d.]+", element.get("transform", "0 0"))
    return tuple(map(float, moved))


@pytest.mark.parametrize("hash_seed", ["1", "2"])
def test_the_readme_picture_is_current_in_any_process(hash_seed):
    """To renew it, run README_PICTURE with its output sent to the file."""
    environment = {**os.environ, "PYTHONHASHSEED": hash_seed}
    made = subprocess.check_output([sys.executable, "-c", README_PICTURE], env=environment)
    assert made.decode() == (ROOT / "docs/images/penguins.svg").read_text(encoding="utf-8")


def test_a_picture_is_only_shapes_and_text():
    picture = to_svg(grown("soybean"))
    tags = {element.tag for element in parsed(picture).iter()}
    assert tags == {"svg", "defs", "pattern", "g", "rect", "path", "text", "title"}
    assert "href" not in picture


def test_a_split_shows_its_feature_in_bold_and_its_gain_on_request():
    plain, full = (groups(to_svg(grown("weather"), gains=g), "split")[0] for g in (False, True))
    assert lines(plain) == ["outlook", "14 rows"]
    assert plain.find("text").get("font-weight") == "bold"
    assert lines(full)[2:] == ["gain 0.247", "impurity 0.94"]


def test_a_bar_is_divided_as_the_classes_are():
    _, no, yes = groups(to_svg(grown("weather")), "split")[0].findall("rect")
    width = float(yes.get("x")) + float(yes.get("width")) - float(no.get("x"))
    assert float(no.get("width")) / width == pytest.approx(5 / 14, abs=0.01)


def test_ribbons_are_as_wide_as_their_rows():
    ribbons = parsed(to_svg(grown("weather"))).findall("path")
    widths = [float(ribbon.get("stroke-width")) for ribbon in ribbons]
    assert [round(4 * width / widths[0]) for width in widths] == [4, 5, 5, 3, 2, 3, 2]


def test_a_leaf_shows_its_support_and_never_rounds_to_certainty():
    assert ["Chinstrap", "98% of 59"] in map(lines, groups(to_svg(grown("penguins")), "leaf"))
    assert ">99% of 1,000" in lines(to_svg(fitted([0] * 1000, ["a"] * 999 + ["b"])))


def test_only_an_empty_leaf_is_dashed():
    found = groups(to_svg(grown("soybean"), max_leaves=None), "leaf")
    dashed = [leaf.find("rect").get("stroke-dasharray") is not None for leaf in found]
    assert any(dashed)
    assert dashed == ["no rows" in lines(leaf) for leaf in found]


def test_regression_leaves_share_one_scale():
    picture = to_svg(fitted([0, 0, 1, 1], [0.0, 2.0, 6.0, 10.0]))
    found = groups(picture, "leaf")
    assert [lines(leaf) for leaf in found] == [["1", "± 1, 2 rows"], ["8", "± 2, 2 rows"]]
    spans = []
    for leaf in found:
        scale, band = ([float(r.get(a)) for a in ("x", "width")] for r in leaf.findall("rect")[1:3])
        spans += [(band[0] - scale[0]) / scale[1], band[1] / scale[1]]
    assert spans == pytest.approx([0, 0.2, 0.6, 0.4], abs=0.01)


def test_leaves_far_from_zero_are_told_apart():
    picture = to_svg(fitted([0, 1], [1e9, 1e9 + 1]))
    assert [lines(leaf)[0] for leaf in groups(picture, "leaf")] == ["1000000000", "1000000001"]


def test_nineteen_classes_look_different_and_keep_their_looks_in_a_subtree():
    def looks(picture):
        found, paints = {}, []
        for element in list(groups(picture, "legend")[0])[1:]:
            if element.tag == "rect":
                paints.append(element.get("fill"))
            else:
                found[element.text], paints = tuple(paints), []
        return found

    whole, part = (looks(to_svg(grown("soybean"), at=at)) for at in [(), (2,)])
    assert len(set(whole.values())) == 19
    assert part.items() < whole.items()


def test_long_text_is_cut_short_with_the_whole_in_a_tooltip():
    name = "the length of the left flipper, measured in the field, 2024"
    root = groups(to_svg(named(name)), "split")[0]
    assert re.fullmatch("the length.*….*2024", lines(root)[0])
    assert name in [title.text for title in root.iter("title")]


def test_many_categories_are_counted_and_listed_in_a_tooltip():
    kinds = [f"kind {n:02}" for n in range(20)]
    label = groups(to_svg(fan([kinds, ["other"]])), "label")[0]
    assert lines(label) == ["kind 00, kind 01,", "kind 02, kind 03,", "+16 more"]
    assert next(label.iter("title")).text == ", ".join(kinds)


def test_an_empty_class_name_is_visible():
    assert '" "' in lines(to_svg(fitted([0, 1], [" ", "b"])))


def test_small_trees_run_down_and_large_ones_to_the_right():
    for name, axis in [("weather", 1), ("credit_g", 0)]:
        root, *rest = map(place, groups(to_svg(grown(name)), "node"))
        assert all(corner[axis] > root[axis] + 50 for corner in rest)
        assert any(corner[1 - axis] < root[1 - axis] for corner in rest)


def test_stacks_account_for_every_folded_leaf_and_row():
    tree = grown("credit_g")
    picture, total = to_svg(tree), len(leaves(tree))
    stacks = [list(map(int, re.findall(r"\d+", lines(s)[0]))) for s in groups(picture, "stack")]
    shown = [int(lines(leaf)[1].split()[-1]) for leaf in groups(picture, "leaf")]
    assert len(stacks) + len(shown) == 25
    assert sum(count for count, _ in stacks) + len(shown) == total
    assert sum(rows for _, rows in stacks) + sum(shown) == 1000
    assert f"{total - len(shown)} of {total} leaves are folded" in lines(picture)
    assert len(groups(to_svg(tree, max_leaves=None), "leaf")) == total


def test_a_wide_split_folds_its_lightest_branches_but_not_the_rows_own():
    picture = to_svg(fan([[n] for n in range(300)]), highlight={"kind": 299})
    assert len(groups(picture, "leaf")) == 24
    assert {"276 other branches", "+276 leaves", "299"} <= set(lines(picture))


def test_a_subtree_keeps_the_whole_trees_addresses():
    tree = grown("weather")
    picture = to_svg(tree, at=(2,), addresses=True)
    assert [lines(node)[-1] for node in groups(picture, "node")] == ["(2,)", "(2, 0)", "(2, 1)"]
    assert lines(groups(picture, "node")[0])[0] == subtree(tree, (2,)).feature


@pytest.mark.parametrize(
    ("outlook", "badge", "lit"),
    [("sunny", "= sunny", 1), (None, "missing", 3), ("foggy", "unseen category", 3)],
)
def test_a_highlighted_row_shows_its_values(outlook, badge, lit):
    row = {
        "outlook": outlook,
        "humidity": "high",
        "windy": table("weather").schema["windy"].values[0],
    }
    picture = to_svg(grown("weather"), highlight=row)
    assert lines(groups(picture, "split", "lit")[0])[:2] == ["outlook", badge]
    assert len(groups(picture, "leaf", "lit")) == lit


def test_a_row_outside_the_subtree_lights_nothing():
    picture = to_svg(chain(3), at=(1,), highlight={"x": 0})
    assert groups(picture, "lit") == []
    assert "this row → even, outside this subtree" in lines(picture)


def test_histograms_count_only_the_rows_that_reach_a_numeric_split():
    picture = to_svg(grown("penguins"), data=table("penguins"))
    ends = {tuple(lines(s)[:2]): lines(s)[2:] for s in groups(picture, "split")}
    assert ends["flipper_length_mm", "344 rows"] == ["172", "231"]
    assert ends["bill_length_mm", "7 rows"] == ["40.8", "55.8"]
    assert ends["island", "129 rows"] == []


@given(st.lists(st.floats(allow_nan=False, allow_infinity=False), min_size=1), st.data())
def test_no_bin_mixes_the_two_sides_of_the_cut(numbers, data):
    values, cut = np.array(numbers), data.draw(st.sampled_from(numbers))
    counts = binned(values, (values > cut).astype(int), np.ones(len(values)), cut)
    if counts is None:
        assert np.ptp(values) < 1e-300
    else:
        assert counts.weights[: counts.below, 0].sum() == (values <= cut).sum()
        assert counts.weights[counts.below :, 1:].sum() == (values > cut).sum()


def test_a_forests_tree_says_which_it_is_and_what_the_forest_predicts():
    forest = fit(random_forest(trees=3), table("iris"))
    row = [5.0, 3.0, 4.8, 1.7]
    picture = to_svg(forest, tree=2, highlight=row, max_leaves=None)
    assert len(groups(picture, "leaf")) == len(leaves(forest.trees[2]))
    assert "tree 2 of a forest of 3 trees" in lines(picture)
    assert f"by all the trees, this row → {predict_one(forest, row)}" in lines(picture)


def test_a_boosted_classifiers_tree_names_its_score():
    iris = table("iris")
    model = fit(gradient_boosting(rounds=2, depth=1), iris)
    picture = to_svg(model, tree=4, data=iris)
    assert any(line.startswith(f"softmax score of {iris.classes[1]}") for line in lines(picture))
    assert all(lines(leaf)[0][0] in "+-" for leaf in groups(picture, "leaf"))
    assert len(groups(picture, "histogram")) == 1


@pytest.mark.parametrize("view", [to_svg, to_html, to_dot])
@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"max_leaves": 1}, StrategyError, "max_leaves must be .* at least 2"),
        ({"direction": "up"}, StrategyError, "'auto', 'down' or 'right'"),
        ({"tree": 1}, StrategyError, "no tree 1. The model has 1 tree"),
        ({"at": (7,)}, DataError, r"no node at \(7,\)"),
        ({"highlight": {"z": 1}}, DataError, "no column 'x'"),
    ],
)
def test_bad_options_are_refused(view, options, error, message):
    with pytest.raises(error, match=message):
        view(chain(3), **options)


def test_a_learner_or_a_bare_table_is_refused():
    with pytest.raises(DataError, match=r"fit\(learner, data\)"):
        to_svg(cart())
    with pytest.raises(DataError, match=r"dataset\(table, 'parity'\)"):
        to_svg(chain(3), data={"x": [1]})


def test_a_boosted_tree_drawn_alone_has_short_figures_and_claims_no_spread():
    model = fit(gradient_boosting(rounds=1, depth=1), table("cpu"))
    picture = to_svg(model.trees[0])
    assert [lines(leaf)[0] for leaf in groups(picture, "leaf")] == ["-4.415", "28.86"]
    assert "mean" not in " ".join(lines(picture))


def test_a_hand_written_tree_claims_no_figures():
    assert lines(groups(to_svg(chain(1), gains=True), "split")[0]) == ["x"]
