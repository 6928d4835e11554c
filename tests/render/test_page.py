"""The HTML page, as a reader uses it."""

from functools import cache

import pytest

from tests.render.browsers import DESK, PHONE, Keys, one_browser, stroke
from tests.render.examples import chain, fan, grown, named
from tests.support import table
from treefold import Numeric, Schema, ThresholdSplit, Tree, cart, fit, to_html
from treefold.render import page as page_module

# The boxes that lie wholly on the canvas with nothing over them, from its middle outward.
IN_SIGHT = """() => {
  const canvas = document.getElementById("canvas").getBoundingClientRect();
  const away = (box) => Math.hypot(
    Math.max(box.left - canvas.x - canvas.width / 2, canvas.x + canvas.width / 2 - box.right, 0),
    Math.max(box.top - canvas.y - canvas.height / 2, canvas.y + canvas.height / 2 - box.bottom, 0));
  return [...document.querySelectorAll("[data-node]")]
    .map((item) => [item, item.getBoundingClientRect()])
    .filter(([item, box]) => box.left >= canvas.left && box.right <= canvas.right
      && box.top >= canvas.top && box.bottom <= canvas.bottom
      && item.contains(document.elementFromPoint(box.x + box.width / 2, box.y + box.height / 2)))
    .sort(([, one], [, other]) => away(one) - away(other))
    .map(([item]) => Number(item.dataset.node));
}"""


@cache
def full(name):
    return to_html(fit(cart(), table(name)))


@cache
def weather():
    return to_html(grown("weather"))


@cache
def wide():
    """More boxes than the page draws at once."""
    return to_html(fan([[f"kind {n}"] for n in range(900)]), max_leaves=None)


def box(number):
    return f'[data-node="{number}"]'


def toggle(number):
    return f'[data-toggle="{number}"]'


def numbers(tab, selector):
    return tab.each(selector, "(e) => Number(e.closest('[data-node]').dataset.node)")


def focused(tab):
    return tab.run("() => Number(document.activeElement.closest('[data-node]')?.dataset.node)")


def focus(tab, selector):
    tab.each(selector, "(e) => e.focus()")


def in_sight(tab):
    return tab.run(IN_SIGHT)


def test_a_click_folds_and_unfolds(show):
    tab = show(weather())
    assert tab.count("[data-node]") == 8
    tab.click(toggle(0))
    assert "+5 leaves, 14 rows" in tab.text("#tree")
    assert tab.text("#status") == "Leaves shown: 0 of 5"
    tab.click(box(0), pointer="touch")
    assert tab.count("[data-node]") == 8


def test_the_page_zooms_and_pans(show):
    tab = show(weather())
    first = tab.place(box(0))
    tab.click("#zoom-in")
    assert tab.place(box(0))["width"] == pytest.approx(1.3 * first["width"], rel=0.02)
    tab.wheel((600, 400), 240)
    before = tab.place(box(0))
    assert before["width"] < first["width"]
    tab.click(box(0), (50, 20))
    tab.press(Keys.LEFT)
    after = tab.place(box(0))
    assert (after["x"] - before["x"], after["y"] - before["y"]) == pytest.approx((130, 20), abs=0.1)
    assert tab.text("#details") == ""
    tab.point({"touch": stroke((550, 300), [(-50, 0)]), "touch 2": stroke((650, 300), [(50, 0)])})
    assert tab.place(box(0))["width"] == pytest.approx(2 * after["width"], rel=0.02)
    tab.click("#reset")
    assert tab.place(box(0)) == pytest.approx(first)


def test_details_follow_the_focus_and_never_go_stale(show):
    tab = show(to_html(grown("weather"), at=(2,)))
    tab.click(box(1))
    for fact in ("predicts no", "size 3 rows", "address (2, 0)", "humidity = high"):
        assert fact in tab.text("#details")
    tab.press(Keys.DOWN)
    assert "address (2, 1)" in tab.text("#details")
    tab.click(toggle(0))
    assert "address (2,)" in tab.text("#details")
    tab.click("#reset")
    assert tab.text("#details") == ""
    assert tab.count('[aria-selected="true"]') == 0


def test_names_stay_text(show):
    name = 'R&D <"net"> </script> <!-- <script> $title <img src=x>'
    tab = show(to_html(named(name)))
    assert tab.driver.title == f"Decision tree for {name}!"
    assert tab.find(box(0)).accessible_name.startswith(f"split on {name}, ")
    tab.click(box(1))
    assert f"{name} = {name}" in tab.text("#details")
    assert tab.count("script") == 2
    assert tab.count("img") == 0


@one_browser
def test_the_details_fold_2000_categories_and_open_to_them_all(show):
    kinds = [f"kind {n:04}" for n in range(2000)]
    tab = show(to_html(fan([kinds[:1000], kinds[1000:]])), PHONE)
    tab.click(box(1))
    assert len(tab.text("#details")) < 250
    assert len(tab.find(box(1)).accessible_name) < 150
    tab.click("summary")
    assert ", ".join(kinds[:1000]) in tab.text("#details")


@one_browser
def test_the_page_unfolds_1200_levels(show):
    tab = show(to_html(chain(1200)))
    tab.click("#unfold-all")
    assert tab.text("#status") == "Leaves shown: 1,201 of 1,201"
    assert tab.count("[data-node]") < 800
    focus(tab, box(0))
    tab.press(Keys.END)
    assert focused(tab) == 2400
    assert 2400 in in_sight(tab)


@one_browser
def test_a_page_says_what_it_left_out(show, monkeypatch):
    monkeypatch.setattr(page_module, "_LEAVES_HELD", 4)
    tab = show(to_html(chain(9), max_leaves=2))
    tab.click("#unfold-all")
    assert tab.text("#status") == "Leaves shown: 3 of 10"
    tab.click(".node.stack")
    assert "at=address" in tab.text("#details")
    assert "(1, 1, 1)" in tab.text("#details")


@pytest.mark.parametrize("size", [PHONE, DESK])
def test_the_view_follows_the_focus_the_details_and_unfolding(show, size):
    tab = show(full("cpu"), size)
    focus(tab, box(0))
    for keys in (Keys.TAB * 12, Keys.END, Keys.UP * 3, Keys.HOME + Keys.DOWN * 4, "++++"):
        tab.press(keys)
        assert focused(tab) in in_sight(tab)
    tab.click("#reset")
    before = numbers(tab, "[data-node]")
    focus(tab, "[data-node]:has(.stack)")
    tab.press(Keys.ENTER)
    new = set(numbers(tab, "[data-node]")) - set(before)
    assert len(new) == 2
    assert {focused(tab), *(new if size == DESK else ())} <= set(in_sight(tab))
    tab.press(Keys.END)
    last = focused(tab)
    x, y = tab.middle(box(last))
    tab.drag((x, y), (size[0] - 110 - x, size[1] - 80 - y))  # to where the details will be
    tab.click(box(last))
    assert tab.text("#details")
    assert last in in_sight(tab)


def test_the_focus_comes_back_from_the_details(show):
    tab = show(weather())
    focus(tab, box(1))
    for keys in (Keys.ENTER + Keys.ESCAPE, Keys.ENTER * 2 + Keys.ESCAPE, "  " + Keys.TAB + " "):
        tab.press(keys)
        assert (focused(tab), tab.text("#details")) == (1, "")


def test_focus_and_clicks_survive_redrawing_a_large_tree(show):
    tab = show(wide())
    target = in_sight(tab)[1]
    tab.click(box(target), (1, 0), (1, 1))
    assert f"kind {target - 1}" in tab.text("#details")
    tab.press(Keys.DOWN * 15, shift=True)
    assert focused(tab) == target
    assert target not in in_sight(tab)
    tab.press(Keys.TAB)
    assert focused(tab) == target + 1
    assert target + 1 in in_sight(tab)
    tab.click("#fit")
    assert tab.text("#hint") == "Zoom in to see the boxes"
    tab.press(Keys.TAB * 3)
    assert focused(tab) == 0
    assert tab.place(box(0))["height"] > 15


def test_unfolding_all_keeps_the_box_in_the_middle_still(show):
    tab = show(full("cpu"))
    tab.drag((900, 600), (-500, -200))
    middle = in_sight(tab)[0]
    assert middle != 0
    before = tab.place(box(middle))["x"], tab.middle(box(middle))[1]
    tab.click("#unfold-all")
    after = tab.place(box(middle))["x"], tab.middle(box(middle))[1]
    assert after == pytest.approx(before, abs=1)


def test_some_of_the_tree_is_always_in_sight(show):
    tab = show(full("cpu"))
    for start, step in [
        ((20, 99), (1200, 0)),
        ((20, 99), (1200, 650)),
        ((1220, 749), (-1200, -650)),
    ]:
        for _ in range(3):
            tab.drag(start, step)
        assert in_sight(tab)
    tab.resize(PHONE)
    places = tab.each("[data-node]", "(e) => e.getBoundingClientRect().toJSON()")
    assert any(-p["width"] < p["x"] < PHONE[0] and 100 < p["y"] < PHONE[1] for p in places)


@one_browser
def test_a_long_ribbon_can_be_followed_to_its_end(show):
    kinds = fan([[n] for n in map(str, range(50))])
    root = ThresholdSplit("x", 0, kinds.root, kinds.root)
    tree = Tree(root, Schema([Numeric("x"), kinds.schema["kind"]], "y", ["a", "b"]))
    tab = show(to_html(tree, max_leaves=None), PHONE)
    distance = tab.middle(box(0))[1] - tab.middle(box(1))[1]
    assert distance > 1.3 * PHONE[1]
    tab.drag((30, 150), *[(0, 50)] * 10)
    tab.press(Keys.UP * round((distance - 500) / 80))
    assert 1 in in_sight(tab)


def test_the_first_view_is_fitted_or_says_to_drag(show):
    tab = show(full("penguins"))
    assert len(in_sight(tab)) == tab.count("[data-node]")
    assert tab.text("#hint") == ""
    tab.resize(PHONE)
    assert tab.text("#hint") == "Drag to see more"
    assert 0 in in_sight(tab)
    assert tab.run("() => document.documentElement.scrollWidth") == PHONE[0]
    tab.drag((300, 600), (-100, 0), pointer="touch")
    assert tab.text("#hint") == ""
    tab.click("#fit")
    assert len(in_sight(tab)) == tab.count("[data-node]")


def test_a_long_legend_leaves_room_for_the_tree(show):
    tab = show(to_html(grown("soybean")), PHONE)
    assert tab.place("#canvas")["height"] > 0.65 * PHONE[1]


def test_the_browser_knows_the_controls_roles_and_names(show):
    tab = show(weather())
    sunny = "split on humidity, where outlook = sunny, 5 rows, no 60%, yes 40%"
    known = [(e.aria_role, e.accessible_name) for e in map(tab.find, ["#tree", box(3), toggle(3)])]
    assert known == [
        ("tree", "Decision tree for play"),
        ("treeitem", sunny),
        ("button", f"Fold {sunny}"),
    ]
    state = "(e) => [e.ariaLevel, e.ariaPosInSet, e.ariaSetSize, e.ariaExpanded]"
    assert tab.each(box(3), state) == [["2", "3", "3", "true"]]
    focus(tab, toggle(3))
    tab.press(" ")
    assert tab.each(box(3), state) == [["2", "3", "3", "false"]]
    assert tab.driver.switch_to.active_element.accessible_name == f"Unfold {sunny}"
    tab.press(Keys.ENTER)
    assert tab.count("[data-node]") == 8


def test_the_arrow_keys_are_those_of_a_tree_view(show):
    tab = show(weather())
    focus(tab, box(0))
    for key, reached, drawn in [
        (Keys.RIGHT, 1, 8),
        (Keys.DOWN, 2, 8),
        (Keys.DOWN, 4, 8),
        (Keys.LEFT, 2, 8),
        (Keys.LEFT, 2, 6),
        (Keys.DOWN, 3, 6),
        (Keys.UP + Keys.RIGHT, 2, 8),
        (Keys.END, 7, 8),
        (Keys.HOME, 0, 8),
    ]:
        tab.press(key)
        assert (focused(tab), tab.count("[data-node]")) == (reached, drawn)
