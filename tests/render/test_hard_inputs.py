"""Inputs that break other libraries' views, through each of ours."""

import math
import re

import numpy as np
import pytest

from tests.render.examples import NAMES, chain, fan, fitted, named
from tests.render.reading import VIEWS, boxes, dot_labels, follow, groups, lines, parsed, words
from treefold import (
    Importances,
    chart,
    depth,
    gradient_boosting,
    predict_one,
    random_forest,
    to_dot,
    to_svg,
    to_text,
)
from treefold.losses import normal

every_view = pytest.mark.parametrize("view", VIEWS)


@every_view
def test_a_threshold_and_its_neighbours_go_where_predict_sends_them(view):
    tree = fitted([0.1, 0.2], ["a", "b"])
    reading = boxes(view, tree)
    assert [reading[0,].label, reading[1,].label] == ["≤ 0.15", "> 0.15"]
    near = [{"x": math.nextafter(0.15, towards)} for towards in (0, 0.15, 1)]
    assert [follow(reading, row) for row in near] == ["a", "a", "b"]
    assert [predict_one(tree, row) for row in near] == ["a", "a", "b"]


@every_view
def test_small_thresholds_are_not_rounded(view):
    said = words(view, fitted([0.001, 0.002, 0.003, 0.004], list("abba")))
    assert set(re.findall(r"≤ (\S+)", said)) == {"0.0015", "0.0035"}


@every_view
def test_times_print_as_times(view):
    times = np.datetime64("2024-03-01T12:00:00") + np.arange(4) * np.timedelta64(30, "s")
    assert "≤ 2024-03-01 12:00:45" in words(view, fitted(times, list("aabb")))


@every_view
def test_a_split_on_presence_reads_is_missing(view):
    tree = fitted([5, 5, math.nan, math.nan], list("aabb"))
    reading = boxes(view, tree)
    assert (reading[0,].label, reading[1,].label) == ("is not missing", "is missing")
    assert "inf" not in words(view, tree)


@pytest.fixture(scope="module")
def alternating():
    return fitted(list(range(1200)), [n % 2 for n in range(1200)])


@every_view
def test_a_grown_tree_of_1199_levels_is_drawn_whole(view, alternating):
    assert depth(alternating) == 1199
    options = {} if view is to_text else {"max_leaves": None}
    assert words(view, alternating, **options).count("≤") == 1199


@every_view
def test_the_foot_of_5000_levels_is_reached(view):
    options = {} if view is to_text else {"highlight": {"x": 9999}}
    assert "> 4999" in words(view, chain(5000), **options)


def test_a_notebook_shows_little_of_5000_levels():
    assert len(chain(5000)._repr_html_()) < 60_000


@every_view
@pytest.mark.parametrize("name", NAMES)
def test_names_are_intact_and_only_text(view, name):
    shown = name.replace("\n", "\\n")
    said = words(view, named(name))
    assert f"{shown}!" in said
    assert said.count(shown) >= 4


@pytest.mark.parametrize("name", NAMES)
def test_names_are_only_text_in_charts_and_summaries(name):
    assert name.replace("\n", "\\n") in lines(chart(Importances((name,), (1.0,))).svg)
    forest = fitted([0, 1], [name, "rest"], random_forest(trees=1))
    assert name.replace("\n", "\\n") in "".join(
        parsed(forest._repr_html_().replace("<br>", " ")).itertext()
    )


def test_characters_that_xml_forbids_are_written_as_escapes():
    assert "a\\x00\\ufffe" in lines(to_svg(named("a\x00\ufffe")))


@every_view
@pytest.mark.parametrize("x", [0, 1])
def test_a_boosted_models_intercept_and_leaves_add_up(view, x):
    model = fitted([0, 1], [10.0, 20.0], gradient_boosting(rounds=3))
    if view is to_text:
        terms, tolerance = re.findall(r"→ (\S+)", to_text(model))[x::2], 1e-12
    else:
        terms, tolerance = [boxes(view, model, tree=n)[x,].heading for n in range(3)], 1e-3
    intercept = re.search(r"intercept: (\S+)", words(view, model))[1]
    total = sum(map(float, [intercept, *terms]))
    assert total == pytest.approx(predict_one(model, {"x": x}), abs=tolerance)
    assert total != pytest.approx(15, abs=0.1)


def test_a_boosted_model_of_several_outputs_names_each():
    model = fitted([0, 1, 2, 3], [1.0, 2.0, 5.0, 9.0], gradient_boosting(loss=normal, rounds=1))
    assert re.search(r"intercept: mean 4.25, log of spread \d", to_text(model))
    assert "log of spread: the intercept plus one leaf" in words(to_svg, model, tree=1)


def test_a_split_on_2000_categories_floods_no_picture():
    kinds = [f"a rather long name for kind {n:04}" for n in range(2000)]
    tree = fan([kinds[:1000], kinds[1000:]])
    label = groups(to_svg(tree), "label")[0]
    assert lines(label)[-1] == "+998 more"
    assert next(label.iter("title")).text == (
        ", ".join(kinds[:29]) + " +971 more, which to_html lists"
    )
    assert " ".join(map(str.strip, dot_labels(to_dot(tree))[3])) == (
        ", ".join(kinds[:7]) + " +993 more"
    )


def test_a_huge_name_floods_no_label_and_no_tooltip():
    tree = named(f"start{'x' * 9000}end")
    cut = [line.strip() for label in dot_labels(to_dot(tree)) for line in label if "…" in line]
    assert len(cut) == 6
    assert all(len(line) < 125 and re.search(r"startx+…x+end", line) for line in cut)
    assert 1000 < max(len(title.text) for title in parsed(to_svg(tree)).iter("title")) < 1250
