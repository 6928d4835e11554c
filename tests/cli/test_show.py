"""`treefold show`."""

import io
import sqlite3
from contextlib import closing
from pathlib import Path

import pandas as pd
import pytest

from treefold import (
    load,
    rule_report,
    to_dot,
    to_html,
    to_onnx,
    to_python,
    to_rules,
    to_sql,
    to_svg,
    to_text,
)

VIEWS = {
    "": to_text,
    "--max-depth 1": lambda tree: to_text(tree, max_depth=1),
    "--format svg": to_svg,
    "--format svg --max-leaves 2": lambda tree: to_svg(tree, max_leaves=2),
    "--format html": to_html,
    "--format dot": to_dot,
    "--format rules": to_rules,
    "--format sql": lambda tree: to_sql(tree, table="data", dialect="sqlite"),
    "--format sql --dialect duckdb --table t": lambda m: to_sql(m, table="t", dialect="duckdb"),
    "--format sql --schema s --keep a --probability no=risk": lambda m: to_sql(
        m, table=("s", "data"), dialect="sqlite", keep="a", probabilities={"no": "risk"}
    ),
    "--format python": to_python,
}


@pytest.mark.parametrize(("flags", "view"), VIEWS.items(), ids=VIEWS)
def test_each_format_is_the_librarys_on_standard_output_or_in_a_file(treefold, flags, view):
    treefold("fit --sample weather --save m.json")
    expected = str(view(load("m.json"))).removesuffix("\n") + "\n"
    assert treefold(f"show m.json {flags}") == (0, expected, "")
    assert treefold(f"show m.json {flags} --output view") == (0, "", "")
    assert Path("view").read_bytes() == expected.encode()


def test_onnx_is_written_as_bytes(treefold):
    treefold("fit sales.csv --save m.json")
    treefold("show m.json --format onnx --output m.onnx")
    assert Path("m.onnx").read_bytes() == to_onnx(load("m.json")).SerializeToString()


@pytest.mark.parametrize("algorithm", ["forest", "boosting"])
def test_an_ensemble_is_exported_whole_and_drawn_a_tree_at_a_time(treefold, algorithm):
    treefold(f"fit --sample weather --algorithm {algorithm} --trees 2 --save m.json")
    model = load("m.json")
    assert treefold("show m.json --format python").out.strip() == to_python(model).strip()
    assert (
        treefold("show m.json --format dot --tree 1").out.strip() == to_dot(model.trees[1]).strip()
    )
    refusal = treefold("show m.json --format svg")
    assert refusal.status == 2 and "--tree 0" in refusal.err
    assert treefold("show m.json --trees 1").out == to_text(model, trees=1) + "\n"
    assert treefold("show m.json --full").out == to_text(model, trees="all") + "\n"


@pytest.mark.parametrize("algorithm", ["cart", "forest --trees 2", "boosting --trees 2"])
def test_the_query_gives_what_predict_writes(treefold, loans, algorithm):
    treefold(f"fit loans.csv --ignore id --max-depth 3 --algorithm {algorithm} --save m")
    flags = "--keep id --probabilities --leaf"
    written = pd.read_csv(io.StringIO(treefold(f"predict m loans.csv {flags}").out))
    with closing(sqlite3.connect(":memory:")) as database:
        pd.read_csv("loans.csv").to_sql("data", database)
        found = pd.read_sql(treefold(f"show m --format sql {flags}").out, database)
    pd.testing.assert_frame_equal(found, written, rtol=1e-12)
    assert found.columns[-1] == ("leaf" if algorithm == "cart" else "leaf_1")


def test_a_query_that_always_gives_one_class_says_how_to_get_probabilities(treefold, loans):
    treefold("fit loans.csv --ignore id --max-depth 1 --save m")
    assert "predicts good, so the query does too. Add --probabilities" in (
        treefold("show m --format sql").err
    )
    assert treefold("show m --format sql --probabilities").err == ""


def test_the_report_ranks_by_the_class_of_interest_and_leaves_missing_values_out(treefold, loans):
    treefold("fit loans.csv --ignore id --max-depth 2 --save m")
    for flags, about in [("", "bad"), ("--positive good", "good")]:
        expected = rule_report(load("m"), loans, about=about)
        assert treefold(f"show m --format report {flags}").out.startswith(str(expected))
