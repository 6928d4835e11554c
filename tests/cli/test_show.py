"""`treefold show`."""

from pathlib import Path

import pytest

from treefold import load, to_dot, to_html, to_onnx, to_python, to_rules, to_sql, to_svg, to_text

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
