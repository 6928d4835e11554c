"""`treefold fit`, and the mistakes that any command refuses."""

from pathlib import Path

import numpy as np
import pytest

from treefold import (
    Costs,
    c45,
    cart,
    fit,
    gradient_boosting,
    id3,
    load,
    load_sample,
    predict_proba,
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
    assert f"\n\n{to_text(expected).split(' not shown')[0]}" in out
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


@pytest.mark.parametrize("algorithm", ["cart", "forest --trees 2", "boosting --trees 2"])
def test_every_setting_reaches_every_algorithm(treefold, loans, algorithm):
    flags = "--min-leaf 20 --class-weights bad=8 --monotone RATE=up --positive bad --max-depth 3"
    status, out, err = treefold(
        f"fit loans.csv --ignore id --algorithm {algorithm} {flags} --categories one_hot --save m"
    )
    given = {"class_weights": {"bad": 8, "good": 1}, "monotone": {"rate": -1}}
    given |= {"min_leaf": 20, "categories": "one_hot"}
    tree = cart(stop=MaxDepth(3), **given)
    others = {"f": random_forest(tree, trees=2), "b": gradient_boosting(rounds=2, depth=3, **given)}
    assert (status, err) == (0, "")
    assert load("m") == fit(others.get(algorithm[0], tree), loans)
    assert "The probability of bad never falls as RATE grows." in out


@pytest.mark.parametrize(
    ("flags", "sign"),
    [
        ("rate=up --positive bad", 1),
        ("rate=down --positive good", 1),
        ("rate=1 --positive good", 0),
    ],
)
def test_monotone_is_about_the_class_of_interest(treefold, loans, flags, sign):
    treefold(f"fit loans.csv --ignore id --ignore grade --ignore month --save m --monotone {flags}")
    steps = np.diff(predict_proba(load("m"), {"rate": np.arange(30.0)})[:, 0])
    assert (steps.min() >= 0 < steps.max()) if sign else steps.max() <= 0


def test_a_class_is_named_as_its_cells_are(treefold):
    Path("t.csv").write_text("x,flag,pay\n1,0,<=50K\n2,1,>50K\n")
    treefold("fit t.csv --class-weights <=50K=3 --save m")
    assert load("m").costs == Costs.from_class_weights({"<=50K": 3, ">50K": 1})
    treefold("fit t.csv --target flag --class-weights 1=2 --class-weights 0=.5 --save m")
    assert load("m").costs == Costs.from_class_weights({0: 0.5, 1: 2})


@pytest.mark.parametrize(("order", "middle"), [("", "L"), ("=S,M,L,XL", "M")])
def test_an_ordered_column_is_cut_in_its_order(treefold, order, middle):
    Path("t.csv").write_text("size,y\nS,a\nM,b\nL,a\nL,a\nXL,b\nXL,b\nXL,b\n")
    out = treefold(f"fit t.csv --ordered SIZE{order} --max-depth 1").out
    assert f"from {'S' if order else middle} to XL" in out and "size = XL → b" in out
    assert "size in {M, XL} → b" in treefold("fit t.csv --max-depth 1").out


@pytest.mark.parametrize("flags", ["", "--max-depth 2", "--algorithm c45", "--tune"])
def test_only_a_fully_grown_tree_is_followed_by_how_to_prune(treefold, flags):
    assert ("Add --tune" in treefold(f"fit --sample lenses {flags}").out) == (not flags)


def test_a_shortened_view_names_the_flag_that_gives_it_whole(treefold):
    Path("t.csv").write_text(f"{'n' * 200},y\n1,a\n2,b\n")
    for flags, hidden in [
        ("", "n" * 200),
        ("--report", "n" * 200),
        ("--algorithm forest", "tree 99"),
    ]:
        short, whole = (treefold(f"fit t.csv {flags} {end}").out for end in ("", "--full"))
        assert "--full" in short and "--full" not in whole
        assert whole.count(hidden) > short.count(hidden)


def test_the_report_speaks_of_missing_values_only_where_there_were_some(treefold):
    Path("t.csv").write_text("a,b,y\n1,1,u\n1,1,u\n1,,u\n1,2,v\n2,1,v\n2,1,v\n2,1,v\n2,,v\n")
    out = treefold("fit t.csv --report").out
    assert "if  a ≤ 1.5\n  and (b ≤ 1.5 or missing)\n" in out and "times the average" in out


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
        ("fit sales.csv --algorithm forest --tune", 2, "--min-leaf"),
        ("fit sales.csv --algorithm forest --report", 2, "one tree"),
        ("fit sales.csv --algorithm boosting --criterion gini", 2, "gradients"),
        ("fit sales.csv --algorithm boosting --categories multiway", 2, "two ways"),
        ("fit sales.csv --algorithm id3 --ordered city", 2, "--categories auto"),
        ("fit sales.csv --categories subsets --ordered city", 2, "--categories auto"),
        ("fit sales.csv --ordered city=Oslo", 1, "'Bern' in line 3"),
        ("fit sales.csv --metric f1", 2, "--cv K or --tune"),
        ("fit sales.csv --group city", 2, "--cv K or --tune"),
        ("fit sales.csv --cv 2 --group city --time price", 2, "not allowed"),
        ("fit sales.csv --cv 3 --group city", 1, "3 folds needs 3 different values of 'city'"),
        ("fit --sample penguins --cv 2 --tune --time year", 1, "--tune cannot make two folds"),
        ("fit rare.csv --cv 2 --group gap", 1, "row 2 of the data"),
        ("fit --sample lenses --algorithm id3 --criterion twoing", 1, "--categories subsets"),
        ("fit sales.csv --cv 2 --time city", 1, "no order in time"),
        ("fit sales.csv --cv 2 --metric auc", 2, "roc_auc"),
        ("fit sales.csv --cv 2 --metric cost", 2, "--class-weights"),
        ("fit sales.csv --cv 2 --metric lift --target price", 1, "for classes"),
        ("fit sales.csv --class-weights yes", 2, "CLASS=WEIGHT"),
        ("fit sales.csv --class-weights yes=nan", 2, "above 0"),
        ("fit sales.csv --class-weights maybe=2", 2, "'no', 'yes'"),
        ("fit sales.csv --class-weights yes=2 --class-weights balanced", 2, "alone"),
        ("fit sales.csv --class-weights balanced --target price", 2, "--task classification"),
        ("fit sales.csv --monotone price", 2, "NAME=up"),
        ("fit sales.csv --monotone cost=up", 1, "'cost'"),
        ("fit sales.csv --monotone city=up", 1, "--ordered"),
        ("fit sales.csv --monotone price=up --monotone Price=down", 2, "twice"),
        ("fit rare.csv --monotone x=up", 2, "--positive CLASS"),
        ("fit sales.csv --criterion variance", 1, "--task regression"),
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
        ("show m.json --keep id", 2, "--format sql"),
        ("show m.json --format svg --full", 2, "--format text"),
        ("show m.json --format report --positive maybe", 2, "'no', 'yes'"),
        ("show m.json --format sql --probability yes=prediction", 1, "--probability CLASS=NAME"),
        ("evaluate m.json rare.csv", 1, "--target NAME"),
        ("evaluate m.json rare.csv --target y", 1, "'a' in line 2, which is not among the model's"),
        ("evaluate m.json rare.csv --target gap", 1, "first in line 3"),
        ("evaluate m.json empty.csv", 1, "no rows"),
        ("show .", 1, "'.'"),
    ],
)
def test_a_mistake_gets_one_line_and_writes_nothing(treefold, command, status, words):
    Path("gbk.csv").write_bytes("x,y\n1,是\n".encode("gbk"))
    Path("stray.csv").write_text('price,y\n1,u\n2,v\n"a\nb",u\n')
    Path("rare.csv").write_text("price,x,gap,y\n1,1,no,a\n2,2,,b\n3,3,no,b\n")
    Path("empty.csv").write_text("price,sold\n")
    treefold("fit sales.csv --save m.json")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    result = treefold(command)
    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert result.err.startswith("treefold: error: ") and words in result.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    "command", ["--help", "fit -h", "predict -h", "show -h", "evaluate -h", "--version"]
)
def test_help_and_version(treefold, command):
    status, out, err = treefold(command)
    assert (status, err) == (0, "")
    assert out.removeprefix("usage: ").startswith("treefold ")
