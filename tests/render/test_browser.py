"""The pictures and the page, as browsers lay them out."""

from functools import cache
from pathlib import Path

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from tests.render.browsers import one_browser
from tests.render.examples import LEARNERS, NAMES, chain, fan, fitted, grown, named
from tests.support import table
from treefold import History, Importances, cart, chart, leaves, to_html, to_svg, validated_path
from treefold.metrics import roc_curve

COLLISIONS = (Path(__file__).parent / "collisions.js").read_text(encoding="utf-8")
OTHER_FONT = "<style>text { font-family: 'DejaVu Serif', monospace }</style>"
PENGUIN = {
    "island": "Dream",
    "bill_length_mm": 45,
    "bill_depth_mm": None,
    "flipper_length_mm": 190,
}


def collisions(tab, selector="svg"):
    found = tab.each(selector, COLLISIONS)
    assert found
    return [fault for faults in found for fault in faults]


@cache
def pictures():
    full = {"gains": True, "addresses": True, "direction": "down"}
    return "".join(to_svg(grown(n)) + to_svg(grown(n), data=table(n), **full) for n in LEARNERS)


def test_nothing_overlaps_in_a_picture(show):
    assert collisions(show(pictures())) == []


def test_nothing_overlaps_in_awkward_pictures(show):
    pictures = [
        to_svg(grown("penguins"), highlight=PENGUIN),
        to_svg(chain(80), max_leaves=None, direction="down"),
        to_svg(fan([[f"kind {n}"] for n in range(300)])),
        to_svg(fitted([1e-300, 1 / 3], [1e100, -1e-100])),
        to_svg(fitted([1], ["only"])),
        *(to_svg(named(name)) for name in [*NAMES, "W" * 300, "年齢" * 90, "😀 שלום é"]),
    ]
    assert collisions(show(OTHER_FONT + "".join(pictures))) == []


def test_nothing_overlaps_in_a_chart(show):
    results = [
        Importances(("W" * 80, "年齢", "c"), (0.5, -0.2, 0.0), (0.1, 0.1, 0.0)),
        validated_path(cart(), table("iris")),
        History("squared", training=(4e9, 2e9, 1e9), validation=(5e9, 3e9, 4e9)),
        roc_curve(["a", "b", "a", "b"], [0.1, 0.4, 0.5, 0.9]),
    ]
    assert collisions(show(OTHER_FONT + "".join(chart(result).svg for result in results))) == []


def test_the_check_sees_text_that_outgrows_its_box(show):
    picture = to_svg(grown("weather")).replace('font-size="13"', 'font-size="60"')
    faults = " ".join(collisions(show(picture)))
    assert "overlaps" in faults
    assert "leaves its box" in faults


@one_browser
def test_a_notebook_picture_is_bounded_and_brings_its_own_paper(show):
    cell = f'<div id="cell" style="width:700px">{grown("credit_g")._repr_html_()}</div>'
    tab = show(f'<body style="background:#111;color:#eee">{cell}')
    assert tab.each("#cell", "(cell) => cell.scrollWidth") == [700]
    assert tab.place("#cell")["height"] < 1000
    assert tab.find("svg > rect").get_attribute("fill") == "#ffffff"


@one_browser
def test_nothing_overlaps_on_a_page(show):
    tree = grown("credit_g")
    tab = show(to_html(tree))
    assert collisions(tab, "#tree") == []
    tab.click("#unfold-all")
    assert tab.count(".node.leaf") == len(leaves(tree))
    assert collisions(tab, "#tree") == []
    tab.click("#reset")
    assert tab.count(".node.leaf, .node.stack") == 25


@one_browser
@pytest.mark.parametrize("direction", ["down", "right"])
def test_the_page_places_boxes_and_labels_where_the_picture_does(show, direction):
    corners = """() => [...document.querySelectorAll(".node > rect:first-of-type, .label > rect")]
        .map((rect) => rect.getScreenCTM())
        .map((place, _, [root]) => [(place.e - root.e) / root.a, (place.f - root.f) / root.a])"""
    picture, page = (
        np.array(show(view(grown("soybean"), direction=direction, max_leaves=None)).run(corners))
        for view in (to_svg, to_html)
    )
    assert picture.shape == page.shape
    assert cdist(picture, page).min(axis=1).max() < 1.5
