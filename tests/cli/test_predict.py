"""`treefold predict`."""

import csv
import io
from pathlib import Path

import pandas as pd
import pytest

from tests import support
from treefold import load, load_sample, predict, predict_proba


def rows(text):
    return list(csv.reader(io.StringIO(text, newline="")))


def write_rows(path, table):
    with Path(path).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows(table)


@pytest.mark.parametrize(
    "flags", ["", "--algorithm forest --trees 2", "--algorithm boosting --trees 2"]
)
def test_predictions_and_probabilities_are_the_librarys(treefold, flags):
    treefold(f"fit --sample penguins --max-depth 2 --save m.json {flags}")
    model, data = load("m.json"), load_sample("penguins")
    result = treefold("predict m.json --probabilities", str(support.table_path("penguins")))
    header, *found = rows(result.out)
    assert header == ["prediction", *(f"probability_{label}" for label in model.classes)]
    assert [row[0] for row in found] == predict(model, data).tolist()
    assert [list(map(float, row[1:])) for row in found] == predict_proba(model, data).tolist()


def test_numbers_are_written_in_full(treefold):
    Path("t.csv").write_text("x,y\n1,0.30000000000000004\n2,-1e-300\n")
    treefold("fit t.csv --save m.json")
    assert treefold("predict m.json t.csv --output p.csv") == (0, "", "")
    found = [float(cell) for (cell,) in rows(Path("p.csv").read_text())[1:]]
    assert found == predict(load("m.json"), {"x": [1, 2]}).tolist()
    assert "Leave --probabilities out" in treefold("predict m.json t.csv --probabilities").err


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("note;PRICE\n$1;8,5\nx;1\n", "prediction\nyes\nno\n"),
        ("price\n8\n1\n\n\n", "prediction\nyes\nno\n"),
        ("price,city\n", "prediction\n"),
        ('price,note\n8,"a\n\nb"\n1,c\n', "prediction\nyes\nno\n"),
    ],
)
def test_only_the_columns_that_are_split_on_are_needed(treefold, content, expected):
    treefold("fit sales.csv --save m.json")
    Path("new.csv").write_text(content)
    assert treefold("predict m.json new.csv") == (0, expected, "")


def test_categories_keep_the_type_that_training_gave_them(treefold):
    Path("t.csv").write_text("grade,y\n01,a\n1,b\n1,b\n")
    Path("new.csv").write_text("grade\n1\n01\n7\n")
    treefold("fit t.csv --categorical grade --save m.json")
    assert treefold("predict m.json new.csv").out == "prediction\nb\na\nb\n"
    assert "'7' in line 4" in treefold("predict m.json new.csv --unseen error").err


def test_a_blank_row_never_shifts_the_predictions_silently(treefold):
    treefold("fit sales.csv --save m.json")
    Path("new.csv").write_text("id,price\n007,1.50\n,\n,8\n")
    assert "Line 3 is blank" in treefold("predict m.json new.csv").err
    kept = treefold("predict m.json new.csv --keep id --keep price")
    assert kept == (0, "id,price,prediction\n007,1.50,no\n,8,yes\n", "")


def test_a_row_of_totals_gets_a_warning(treefold):
    treefold("fit sales.csv --save m.json")
    Path("new.csv").write_text("city,price\nOslo,1\nBern,8\nTotal,9\n")
    assert "Line 4 starts with 'Total'" in treefold("predict m.json new.csv").err


def test_users_text_is_intact_and_only_ever_text(treefold):
    texts = ['R&D <"net">', "C:\\New\\", "it's", "a,b", "a;=b", "年齢", "two\nlines", "-1", "-"]
    formulas = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "＝1"]
    write_rows("t.csv", [["=id", "x", "y"], *([t, x, t] for x, t in enumerate(texts + formulas))])
    treefold("fit t.csv --ignore =id --save m.json")
    header, *found = rows(treefold("predict m.json t.csv --keep =id --probabilities").out)
    expected = [*texts, *(f"'{formula}" for formula in formulas)]
    assert [row[:2] for row in found] == [[text, text] for text in expected]
    assert header[0] == "'=id"
    assert header[2:] == [f"probability_{text}" for text in sorted(texts + formulas)]


@pytest.mark.parametrize(("name", "flags"), [("t.parquet", ""), ("t.xlsx", "--sheet Sheet1")])
def test_other_formats_give_the_csv_files_output(treefold, name, flags):
    frame = pd.read_csv("sales.csv")
    (frame.to_excel if flags else frame.to_parquet)(name, index=False)
    assert treefold(f"fit {name} {flags} --save m.json") == treefold("fit sales.csv")
    expected = treefold("predict m.json sales.csv --keep city")
    assert expected.out.startswith("city,prediction\nOslo,no\n")
    assert treefold(f"predict m.json {name} {flags} --keep city") == expected
