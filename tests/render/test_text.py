"""Models as plain text, and ensembles in a notebook."""

import pytest

from tests.render.examples import chain, fitted, grown
from tests.support import table
from treefold import DataError, dataset, fit, gradient_boosting, id3, random_forest, to_text
from treefold._display.text import text_width


def test_an_outline_has_rows_shares_and_the_way_of_missing_values():
    assert to_text(fitted([1, 2, 3, 3, 3], list("aabba"))).splitlines() == [
        "y               5 rows  a 60%, b 40%",
        "├─ x ≤ 2.5 → a  2 rows  a 100%",
        "└• x > 2.5 → b  3 rows  b 67%, a 33%",
        "• missing values go this way",
    ]


def test_columns_line_up_in_chinese():
    tree = fit(id3(), dataset({"色": ["青", "青", "乌黑", "乌黑"], "好": list("是是否否")}, "好"))
    outline = to_text(tree).splitlines()[:3]
    assert len({text_width(line.partition("rows")[0]) for line in outline}) == 1


def test_deeper_levels_fold_on_request():
    assert to_text(chain(5), max_depth=1).splitlines()[1:] == [
        "├─ x ≤ 0 → even",
        "└─ x > 0 … 5 leaves",
    ]


def test_a_subtree_keeps_the_whole_trees_addresses():
    outline = to_text(grown("weather"), at=(2,), addresses=True).splitlines()
    assert [line.split("  ")[0] for line in outline[:3]] == ["(2,)", "(2, 0)", "(2, 1)"]


def test_lines_stop_growing_with_depth():
    assert max(map(len, to_text(chain(5000)).splitlines())) < 130


@pytest.mark.parametrize(("trees", "printed"), [(None, 0), (2, 2), ("all", 3), (9, 3)])
def test_a_forest_prints_the_trees_asked_for(trees, printed):
    outline = to_text(fit(random_forest(trees=3), table("weather")), trees=trees)
    assert outline.startswith("Forest of 3 trees for play (no, yes)")
    assert outline.count("\ntree ") == printed
    assert ("not shown" in outline) == (printed < 3)


def test_an_address_needs_one_tree():
    with pytest.raises(DataError, match=r"model.trees\[0\]"):
        to_text(fit(random_forest(trees=2), table("weather")), at=(0,))


def test_a_notebook_shows_an_ensemble_in_a_few_lines():
    summary = fit(gradient_boosting(rounds=5), table("iris"))._repr_html_()
    assert "Boosted model of 15 trees in 5 rounds" in summary
    assert len(summary) < 1000
    assert "color:" not in summary
