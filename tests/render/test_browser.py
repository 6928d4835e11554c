"""The pictures and the page, as Chromium lays them out."""

from pathlib import Path

import pytest

from tests.render.examples import LEARNERS, NAMES, chain, fan, fitted, grown, named
from tests.support import table
from treefold import History, Importances, cart, chart, leaves, to_html, to_svg, validated_path
from treefold.metrics import roc_curve
from treefold.render import page as page_module

COLLISIONS = (Path(__file__).parent / "collisions.js").read_text(encoding="utf-8")
WIDE_FONT = "<style>text { font-family: 'DejaVu Sans', Verdana, monospace }</style>"
PENGUIN = {
    "island": "Dream",
    "bill_length_mm": 45,
    "bill_depth_mm": None,
    "flipper_length_mm": 190,
}


def collisions(tab, selector="svg"):
    options = {"clipped": selector == "svg"}
    found = [svg.evaluate(COLLISIONS, options) for svg in tab.locator(selector).all()]
    assert found
    return [fault for faults in found for fault in faults]


@pytest.mark.parametrize("name", LEARNERS)
def test_nothing_overlaps_in_a_picture(show, name):
    tree = grown(name)
    full = {"data": table(name), "gains": True, "addresses": True}
    pictures = to_svg(tree) + to_svg(tree, direction="down", **full) + to_svg(tree, **full)
    assert collisions(show(pictures)) == []
    assert collisions(show(WIDE_FONT + pictures)) == []


def test_nothing_overlaps_in_awkward_pictures(show):
    pictures = [
        to_svg(grown("credit_g"), max_leaves=None),
        to_svg(grown("penguins"), highlight=PENGUIN),
        to_svg(chain(80), max_leaves=None, direction="down"),
        to_svg(fan([[f"kind {n}"] for n in range(300)])),
        to_svg(fitted([1e-300, 1 / 3], [1e100, -1e-100])),
        to_svg(fitted([1], ["only"])),
        *(to_svg(named(name)) for name in [*NAMES, "W" * 300, "年齢" * 90, "😀 שלום é"]),
    ]
    assert collisions(show(WIDE_FONT + "".join(pictures))) == []


def test_nothing_overlaps_in_a_chart(show):
    results = [
        Importances(("W" * 80, "年齢", "c"), (0.5, -0.2, 0.0), (0.1, 0.1, 0.0)),
        validated_path(cart(), table("iris")),
        History("squared", training=(4e9, 2e9, 1e9), validation=(5e9, 3e9, 4e9)),
        roc_curve(["a", "b", "a", "b"], [0.1, 0.4, 0.5, 0.9]),
    ]
    assert collisions(show(WIDE_FONT + "".join(chart(result).svg for result in results))) == []


def test_the_check_sees_text_that_outgrows_its_box(show):
    picture = to_svg(grown("weather")).replace('font-size="13"', 'font-size="60"')
    faults = " ".join(collisions(show(picture)))
    assert "overlaps" in faults
    assert "leaves its box" in faults


def test_a_notebook_picture_is_bounded_and_brings_its_own_paper(show):
    cell = f'<div id="cell" style="width:700px">{grown("credit_g")._repr_html_()}</div>'
    tab = show(f'<body style="background:#111;color:#eee">{cell}')
    assert tab.locator("#cell").evaluate("cell => cell.scrollWidth") == 700
    assert tab.locator("#cell").bounding_box()["height"] < 1000
    assert tab.locator("svg > rect").first.get_attribute("fill") == "#ffffff"


def test_the_page_folds_and_unfolds(show):
    tab = show(to_html(grown("weather")))
    nodes = tab.locator("[data-node]")
    assert nodes.count() == 8
    tab.click('[data-toggle="0"]')
    assert nodes.count() == 1
    assert "+5 leaves, 14 rows" in nodes.text_content()
    assert tab.inner_text("#status") == "Leaves shown: 0 of 5"
    nodes.click()
    assert nodes.count() == 8
    tab.focus('[data-toggle="2"]')
    tab.keyboard.press("Enter")
    assert nodes.count() == 6


def test_the_page_unfolds_a_large_tree_with_no_overlap(show):
    tree = grown("credit_g")
    tab = show(to_html(tree))
    assert collisions(tab, "#canvas") == []
    tab.click("#unfold-all")
    assert tab.locator(".node.leaf").count() == len(leaves(tree))
    assert collisions(tab, "#canvas") == []
    tab.click("#reset")
    assert tab.locator(".node.leaf, .node.stack").count() == 25


@pytest.mark.parametrize("direction", ["down", "right"])
def test_the_page_places_boxes_where_the_picture_does(show, direction):
    corners = """nodes => nodes.map(node => node.getBoundingClientRect())
        .flatMap((box, _, [root]) => [box.x - root.x, box.y - root.y])"""
    picture, page = (
        show(view(grown("soybean"), direction=direction, max_leaves=None))
        .locator(".node")
        .evaluate_all(corners)
        for view in (to_svg, to_html)
    )
    assert page == pytest.approx(picture, abs=0.3)


def test_the_page_zooms_and_pans(show):
    tab = show(to_html(grown("weather")))
    place = tab.locator('[data-node="0"]').bounding_box
    first = place()
    tab.click("#zoom-in")
    assert place()["width"] == pytest.approx(1.3 * first["width"], rel=0.02)
    tab.mouse.move(100, 700)
    tab.mouse.wheel(0, 240)
    tab.wait_for_function("view.scale < 1")
    before = place()
    assert before["width"] < first["width"]
    tab.mouse.down()
    tab.mouse.move(150, 680)
    tab.mouse.up()
    assert (place()["x"] - before["x"], place()["y"] - before["y"]) == pytest.approx((50, -20))
    tab.click("#reset")
    assert place() == pytest.approx(first)


def test_a_click_shows_a_nodes_details(show):
    tab = show(to_html(grown("weather"), at=(2,)))
    tab.click('[data-node="1"]')
    details = " ".join(tab.inner_text("#details").split())
    for fact in ("predicts no", "size 3 rows", "address (2, 0)", "humidity = high"):
        assert fact in details
    tab.keyboard.press("Escape")
    assert tab.is_hidden("#details")


@pytest.mark.parametrize("name", ['R&D <"net">', "</script>", "<!--", "$title", "<img src=x>"])
def test_names_stay_text_on_the_page(show, name):
    tab = show(to_html(named(name)))
    tab.click('[data-node="1"]')
    assert tab.title() == f"Decision tree for {name}!"
    assert f"{name} = {name}" in tab.inner_text("#details")
    assert tab.locator("script").count() == 2
    assert tab.locator("img").count() == 0


def test_the_page_unfolds_5000_levels(show):
    tab = show(to_html(chain(5000)))
    tab.click("#unfold-all")
    assert tab.inner_text("#status") == "Leaves shown: 5,001 of 5,001"
    assert 0 < tab.locator("[data-node]").count() < 800


def test_a_page_says_what_it_left_out(show, monkeypatch):
    monkeypatch.setattr(page_module, "_LEAVES_HELD", 4)
    tab = show(to_html(chain(9), max_leaves=2))
    tab.click("#unfold-all")
    assert tab.inner_text("#status") == "Leaves shown: 3 of 10"
    tab.click(".node.stack")
    assert "at=address" in tab.inner_text("#details")
    assert "(1, 1, 1)" in tab.inner_text("#details")
