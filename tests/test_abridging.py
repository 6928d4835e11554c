"""No text view floods the screen, and each has a way to see everything."""

import pytest

from tests.render.examples import chain
from treefold import (
    Branch,
    Categorical,
    DataError,
    Leaf,
    Schema,
    Split,
    Tree,
    arithmetic,
    cart,
    collapse,
    dataset,
    diff,
    explain,
    fit,
    from_dict,
    gains,
    gradient_boosting,
    id3,
    to_rules,
    to_text,
)
from treefold.metrics import confusion_matrix

pytestmark = pytest.mark.filterwarnings("ignore::treefold.DataWarning")

SHOPS = [f"shop {number}" for number in range(2000)]
LONG = "start " + "and so on " * 500 + "end"

VIEWS = {
    "outline": lambda tree, row, **options: to_text(tree, **options),
    "rules": lambda tree, row, **options: to_rules(tree).to_text(**options),
    "explanation": lambda tree, row, **options: explain(tree, row).to_text(**options),
}
every_view = pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)


def widest(text):
    return max(map(len, str(text).splitlines()))


def halves():
    sides = [Branch(SHOPS[:1000], Leaf("a")), Branch(SHOPS[1000:], Leaf("b"))]
    return Tree(Split("shop", sides), Schema([Categorical("shop", SHOPS)], "y", "ab"))


@every_view
def test_a_long_set_of_categories_gives_its_first_few_and_a_count(view):
    short = view(halves(), ["shop 500"])
    assert "{shop 0, shop 1, shop 2, shop 3, shop 4, shop 5, shop 6, … 993 more}" in short
    assert widest(short) < 160
    assert "full=True" in short.splitlines()[-1]
    whole = view(halves(), ["shop 500"], full=True)
    assert ", ".join(SHOPS[:1000]) in whole
    assert "…" not in whole


@every_view
def test_long_names_keep_both_ends(view):
    columns = {f"{LONG} x": [f"{LONG} 1", f"{LONG} 2"], f"{LONG} y": [f"{LONG} a", f"{LONG} b"]}
    tree, row = fit(id3(), dataset(columns, f"{LONG} y")), [f"{LONG} 1"]
    assert widest(view(tree, row)) < 350
    for ending in "x1ya":
        assert f"on end {ending}" in view(tree, row)
        assert f"{LONG} {ending}" in view(tree, row, full=True)


@every_view
def test_an_ordinary_tree_is_not_shortened(view):
    tree = from_dict({"shop": {tuple(SHOPS[:20]): "a", tuple(SHOPS[20:40]): "b"}})
    assert view(tree, ["shop 3"]) == view(tree, ["shop 3"], full=True)


def test_a_wide_split_shows_its_heaviest_branches():
    shops = SHOPS[:300] + ["shop 250"] * 5
    tree = fit(id3(), dataset({"shop": shops}, [len(shop) % 2 == 0 for shop in shops]))
    lines = to_text(tree, addresses=True).splitlines()
    assert sum("shop = " in line for line in lines) == 40
    assert any("shop = shop 250 " in line for line in lines)
    assert lines[41].strip() == "└─ … 260 more branches"
    assert to_text(tree, full=True).count("shop = ") == 300


def test_a_long_route_keeps_its_first_and_last_steps():
    why = explain(chain(500), {"x": 9999})
    assert "  … 460 more steps …" in str(why).splitlines()
    assert "x > 499" in str(why)
    assert why.to_text(full=True).count(", so x > ") == 500


def test_an_ensemble_of_many_long_classes_is_summarised():
    data = dataset({"x": range(60)}, [f"{LONG} {number}" for number in range(60)])
    model = fit(gradient_boosting(rounds=1, depth=1), data)
    assert max(widest(to_text(model)), widest(explain(model, [3]))) < 200
    assert all(label in to_text(model, full=True) for label in model.classes)


def test_tables_are_shortened_and_their_columns_are_whole():
    data = dataset({"shop": SHOPS[:400] * 2}, (["a"] * 200 + ["b"] * 200) * 2)
    tree = fit(cart(), data)
    for table in (
        diff(tree, collapse(tree, ())),
        gains(tree, cart(), data),
        arithmetic(tree, cart(), data),
    ):
        assert widest(table) < 260
        assert "to_frame() gives everything" in str(table)
        assert "shop 150," not in table._repr_html_()
        assert "shop 150," in str(table.columns())


def test_a_table_of_very_many_classes_counts_what_it_leaves_out():
    lines = str(confusion_matrix(SHOPS[:600], SHOPS[:600])).splitlines()
    assert lines[101:103] == ["… 500 more rows", "… 591 more columns"]


def test_a_notebook_shows_short_rules_and_a_frame_has_whole_ones():
    rules = to_rules(halves())
    assert len(rules._repr_html_()) < 1000
    assert ", ".join(SHOPS[1000:]) in rules.columns()["if"][1]


def test_the_repr_of_a_large_result_keeps_both_ends():
    tree = halves()
    for result in (
        to_rules(tree).rules[0],
        explain(tree, ["shop 1"]),
        diff(tree, collapse(tree, ())),
    ):
        assert repr(result).startswith(type(result).__name__)
        assert len(repr(result)) < 1300


def test_a_long_message_keeps_its_culprit_and_its_way_out():
    with pytest.raises(DataError, match="has no class 'z'") as caught:
        Tree(Leaf("z"), Schema([], "y", SHOPS))
    assert widest(caught.value) < 1300
    assert str(caught.value).endswith("error.args[0] gives everything.")
    assert all(repr(shop) in caught.value.args[0] for shop in SHOPS)
