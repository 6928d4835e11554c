"""`treefold fit`, and the mistakes that any command refuses."""

from pathlib import Path

import pytest

from treefold import (
    c45,
    cart,
    cross_validate,
    fit,
    gradient_boosting,
    id3,
    load,
    load_sample,
    random_forest,
    to_text,
)
from treefold.stopping import MaxDepth

LEARNERS = {
    "": cart(),
    "--algorithm id3": id3(),
    "--algorithm c45": c45(),
    "--max-depth 1": cart(stop=MaxDepth(1)),
    "--algorithm forest --trees 3 --seed 4": random_forest(trees=3, seed=4),
    "--algorithm forest --trees 2 --max-depth 1": random_forest(cart(stop=MaxDepth(1)), trees=2),
    "--algorithm boosting --trees 2 --max-depth 2": gradient_boosting(rounds=2, depth=2),
}


@pytest.mark.parametrize(("flags", "learner"), LEARNERS.items(), ids=LEARNERS)
def test_the_model_is_the_librarys(treefold, flags, learner):
    expected = fit(learner, load_sample("lenses"))
    status, out, err = treefold(f"fit --sample lenses --save m.json {flags}")
    assert (status, err) == (0, "")
    assert out.endswith(f"\n\n{to_text(expected)}\n")
    assert load("m.json") == expected


def test_the_types_that_were_found_come_first(treefold):
    Path("t.csv").write_text("Y;day;n;kind\n1,5;2024-01-31;NA;a\n2,5;2024-02-01;3;b\n")
    assert treefold("fit t.csv --target y").out.split("\n\n")[0].splitlines() == [
        "2 rows; target Y (regression)",
        "column  type          missing",
        "day     time",
        "n       number              1",
        "kind    2 categories",
    ]


def test_flags_for_columns_and_notation_reach_the_reader(treefold):
    Path("t.csv").write_bytes("1|01/02/24|1.200,5|é|2|0\n2|02/02/24|gap|è|0|1\n".encode("cp1252"))
    status, _, err = treefold(
        "fit t.csv --columns c,d,n,i,w,y --separator | --encoding cp1252 --thousands . --decimal , "
        "--date-format %d/%m/%y --missing gap --categorical c --ignore i --weights w "
        "--task regression --save m.json"
    )
    assert (status, err) == (0, "")
    tree = load("m.json")
    assert [type(c).__name__ for c in tree.schema.features] == ["Categorical", "Time", "Numeric"]
    assert (tree.classes, tree.root.value, tree.root.summary.weight) == ((), 0, 2)


def test_cross_validation_follows_the_model(treefold):
    expected = cross_validate(cart(), load_sample("lenses"), folds=3, seed=2).means["accuracy"]
    report = treefold("fit --sample lenses --cv 3 --seed 2").out.split("\n\n")[-1]
    assert ["mean", f"{expected:.4f}"] in [line.split()[:2] for line in report.splitlines()]


@pytest.mark.parametrize(
    ("content", "words"),
    [("x,y\nOslo,a\noslo,b\n", "'Oslo' and 'oslo'"), ("x,y,note\n1,a,ok\n2,b,ok\n", "--target")],
)
def test_a_warning_is_one_line_and_the_fit_goes_on(treefold, content, words):
    Path("t.csv").write_text(content)
    status, out, err = treefold("fit t.csv")
    assert (status, out.startswith("2 rows"), err.count("\n")) == (0, True, 1)
    assert err.startswith("treefold: warning: ") and words in err


@pytest.mark.parametrize(
    ("command", "status", "words"),
    [
        ("", 2, "fit,predict,show"),
        ("grow", 2, "'grow'"),
        ("fit", 2, "FILE --sample"),
        ("fit sales.csv --sample iris", 2, "not allowed"),
        ("fit sales.csv --max-depth -1", 2, "at least 0"),
        ("fit sales.csv --cv 1", 2, "at least 2"),
        ("fit sales.csv --trees 5", 2, "--algorithm forest"),
        ("fit sales.csv --save sales.csv", 2, "overwrite the input"),
        ("fit sales.csv --save absent/m.json", 2, "folder that exists"),
        ("fit sales.csv --cv 9 --save new.json", 1, "9"),
        ("fit absent.csv", 1, "'absent.csv'"),
        ("fit sales.csv --target cost", 1, "no column 'cost'"),
        ("fit sales.csv --target price --algorithm id3", 1, "regression"),
        ("fit gbk.csv", 1, "--encoding gbk"),
        ("fit stray.csv", 1, r"'a\nb' in line 4"),
        ("fit stray.csv", 1, "--categorical price"),
        ("predict absent.json sales.csv", 1, "'absent.json'"),
        ("predict sales.csv m.json", 1, "Cannot load 'sales.csv'"),
        ("predict m.json gbk.csv --encoding gbk", 1, "no column 'price'"),
        ("predict m.json stray.csv", 1, "in line 4"),
        ("predict m.json sales.csv --keep id", 1, "no column 'id'"),
        ("predict m.json sales.csv --output m.json", 2, "overwrite the input"),
        ("show m.json --format png", 2, "'png'"),
        ("show m.json --dialect duckdb", 2, "--format sql"),
        ("show m.json --max-leaves 3", 2, "--format svg"),
        ("show m.json --tree 1", 2, "from 0 to 0"),
        ("show .", 1, "'.'"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(treefold, command, status, words):
    Path("gbk.csv").write_bytes("x,y\n1,是\n".encode("gbk"))
    Path("stray.csv").write_text('price,y\n1,u\n2,v\n"a\nb",u\n')
    treefold("fit sales.csv --save m.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = treefold(command)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert result.err.startswith("treefold: error: ") and words in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize("command", ["--help", "fit -h", "predict -h", "show -h", "--version"])
def test_help_and_version(treefold, command):
    status, out, err = treefold(command)
    assert (status, err) == (0, "")
    assert out.removeprefix("usage: ").startswith("treefold ")
