"""Parquet, workbooks and packed files, and what is said of other formats."""

import bz2
import gzip
import io
import lzma
import pickle
import sqlite3
import sys
import zipfile
from contextlib import closing
from datetime import date, datetime, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from treefold import (
    Categorical,
    DataError,
    DataWarning,
    MissingExtraError,
    Numeric,
    Schema,
    dataset,
    read_columns,
    read_csv,
    read_table,
)
from treefold.data.encoding import encode
from treefold.data.files import stored

pytestmark = pytest.mark.filterwarnings("error")

COLUMNS = {
    "size": [0.1 + 0.7, None, -1200.0],
    "day": [datetime(2024, 2, 1), datetime(2024, 1, 31, 14, 5), None],
    "city": ["São Paulo", 'Oslo,\n"N"', "Bern"],
    "sold": [1, 0, 1],
}
ROWS = [list(COLUMNS), *map(list, zip(*COLUMNS.values(), strict=True))]
EXPECTED = dataset(COLUMNS)
TEXT = pd.DataFrame(COLUMNS).to_csv(index=False).encode()


def workbook(change=lambda book: None, **sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():  # after an empty first sheet
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(file := io.BytesIO())
    return file.getvalue()


def parquet(columns):
    pq.write_table(pa.table(columns), file := io.BytesIO())
    return file.getvalue()


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()


FILES = {
    "t.csv": TEXT,
    "t.tsv": pd.DataFrame(COLUMNS).to_csv(index=False, sep="\t").encode(),
    "text.xls": TEXT,
    "t.csv.gz": gzip.compress(TEXT),
    "t.csv.bz2": bz2.compress(TEXT),
    "t.csv.xz": lzma.compress(TEXT),
    "t.csv.zst": pa.compress(TEXT, "zstd", asbytes=True),
    "t.zip": zipped({"t/": b"", "t/t.csv": TEXT, "__MACOSX/._t.csv": b"\0"}),
    "t.PARQUET": parquet(COLUMNS),
    "t.xlsx": workbook(Sales=ROWS),
}
BINARY = list(FILES)[3:]


@pytest.fixture
def saved(tmp_path):
    def save(name, content=None):
        (tmp_path / name).write_bytes(FILES[name] if content is None else content)
        return tmp_path / name

    return save


@pytest.mark.parametrize("name", FILES)
def test_every_format_gives_the_tables_result(saved, name):
    path = saved(name)
    assert read_table(path) == EXPECTED
    roles = {"weights": "sold", "ignore": "day", "labels": str}
    assert read_table(path, "CITY", **roles) == dataset(COLUMNS, "city", **roles)
    x = encode(read_columns(path, EXPECTED.schema), EXPECTED.schema)
    np.testing.assert_array_equal(x, EXPECTED.x)


@pytest.mark.parametrize("name", BINARY)
def test_a_file_that_is_cut_short_is_refused(saved, name):
    with pytest.raises(DataError, match=r"^Cannot (read|unpack)"):
        read_table(saved(name, FILES[name][:-30]))


@pytest.mark.parametrize("name", BINARY)
def test_a_format_under_the_wrong_name_gets_the_right_one(saved, name):
    with pytest.raises(DataError, match=rf"^The file is .* \.{name.lower().split('.')[-1]}\.$"):
        read_table(saved("wrong.csv", FILES[name]))


def test_a_large_packed_file_is_measured_and_then_read(saved, monkeypatch):
    monkeypatch.setattr(stored, "_UNMEASURED_BYTES", 10)
    assert read_csv(saved("t.csv.xz")) == EXPECTED


@pytest.mark.parametrize(
    ("name", "content", "match"),
    [
        ("t.xlsx", None, "an Excel workbook.*read_table"),
        ("t.PARQUET", None, "a Parquet file.*read_table"),
        ("t.arff", b"% Iris\n\n@RELATION t\n@attribute x real\n@data\n1,a\n", "ARFF.*missing="),
        ("t.json", b'[\n {"x": 1, "y": "a"},\n {"x": 2, "y": "b"}]', "JSON"),
        ("t.jsonl", b'{"x": 1, "y": "a"}\n{"x": 2, "y": "b"}', "JSON"),
        ("t.xls", b"\xef\xbb\xbf<html><table><tr><td>1,2", "HTML"),
        ("t.pkl", pickle.dumps(COLUMNS), "pickle"),
        ("t.feather", pd.DataFrame.to_feather, "Feather"),
        ("t.dta", lambda frame, file: frame[["sold"]].to_stata(file), "Stata"),
        ("two.zip", zipped({"a.csv": TEXT, "b.csv": TEXT}), r"2 files \('a.csv', 'b.csv'\)"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_another_format_is_named(saved, name, content, match):
    if callable(content):
        content(pd.DataFrame(COLUMNS), file := io.BytesIO())
        content = file.getvalue()
    with pytest.raises(DataError, match=match):
        read_csv(saved(name, content))


def test_a_database_is_named(tmp_path):
    with closing(sqlite3.connect(tmp_path / "t.db")) as connection:
        connection.execute("create table t (x)")
    with pytest.raises(DataError, match="an SQLite database"):
        read_table(tmp_path / "t.db")


@pytest.mark.parametrize("name", ["PAR1", "PK", "% done", "[kg]", "<5", "{x}", "BZh"])
def test_a_header_is_not_taken_for_a_signature(saved, name):
    assert read_table(saved("t.csv", f"{name},y\n1,a\n".encode())).schema.names == (name,)


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("t.csv", {"sheet": 0}),
        ("t.xlsx", {"separator": ";"}),
        ("t.PARQUET", {"missing": "?"}),
        ("t.PARQUET", {"columns": ["a"]}),
    ],
)
def test_an_option_of_another_format_is_refused(saved, name, options):
    with pytest.raises(DataError, match=f"^{next(iter(options))}=.* does not apply"):
        read_table(saved(name), **options)


def test_the_index_of_pandas_never_becomes_the_target(tmp_path):
    frame = pd.DataFrame(COLUMNS, index=[7, 2, 3])
    frame.to_parquet(path := tmp_path / "t.parquet")
    assert read_table(path) == EXPECTED
    frame.set_index("size").to_parquet(path)
    assert read_table(path) == EXPECTED


def test_parquet_may_be_named_for_its_own_packing(tmp_path):
    pq.write_table(pa.table(COLUMNS), path := tmp_path / "t.parquet.gz", compression="gzip")
    assert read_table(path) == EXPECTED


def test_periods_in_parquet_are_not_read_as_counts(tmp_path):
    frame = pd.DataFrame(COLUMNS).assign(year=pd.period_range("2020", periods=3, freq="Y"))
    frame.to_parquet(path := tmp_path / "t.parquet")
    with pytest.raises(DataError, match=r"'year' has periods.*to_timestamp"):
        read_table(path, "sold")
    assert read_table(path, "sold", ignore="year") == EXPECTED


def test_a_folder_of_parquet_parts_is_one_table(tmp_path, saved):
    (tmp_path / "t.parquet").mkdir()
    saved("t.parquet/_SUCCESS", b"")
    saved("t.parquet/0.parquet", parquet(pa.table(COLUMNS)[:2]))
    saved("t.parquet/1.parquet", parquet(pa.table(COLUMNS)[2:]))
    assert read_table(tmp_path / "t.parquet") == EXPECTED


def test_parquet_to_predict_follows_the_schema(saved):
    path = saved("t.parquet", parquet({"DAY": [date(2024, 1, 2), date(2024, 1, 1)]}))
    schema = dataset({"day": [date(2024, 1, 1), date(2024, 1, 2)]}, [0, 1], categorical=0).schema
    assert encode(read_columns(path, schema), schema).tolist() == [[1, 0]]
    with pytest.raises(DataError, match="column of numbers"):
        read_columns(path, Schema([Numeric("day")]))


def test_the_choice_of_sheet(saved):
    notes = [["x", "y"], [1, "a"]]
    path = saved("t.xlsx", workbook(Notes=notes, Sales=ROWS))
    assert read_table(path, sheet="sales") == read_table(path, sheet=2) == EXPECTED
    with pytest.warns(DataWarning, match="'Notes' is read.*sheet='Sales'"):
        assert read_table(path).schema.target == "y"
    for sheet in ("Costs", 3):
        with pytest.raises(DataError, match=r"no sheet .*'Notes', 'Sales'"):
            read_table(path, sheet=sheet)
    hidden = workbook(lambda b: setattr(b["Notes"], "sheet_state", "hidden"), Notes=notes, S=ROWS)
    assert read_table(saved("t.xlsx", hidden)) == EXPECTED
    with pytest.raises(DataError, match="empty"):
        read_table(saved("t.xlsx", workbook()))


def test_an_open_document_sheet(saved):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    rows = (
        f"<table:table-row>{''.join(map(cell.format, r))}</table:table-row>" for r in ("xy", "ab")
    )
    files = {
        "mimetype": "application/vnd.oasis.opendocument.spreadsheet",
        "META-INF/manifest.xml": "<manifest:manifest/>",
        "content.xml": f'<table:table table:name="S">{"".join(rows)}</table:table>',
    }
    assert read_table(saved("t.ods", zipped(files))) == dataset({"x": ["a"], "y": ["b"]})


def test_an_untidy_sheet_gives_the_clean_result(saved):
    header, first, second, third = ROWS
    rows = [[], ["Sales"], [], header, first, [], ["n/a", *second[1:]], [" -1200", *third[1:]]]
    content = workbook(lambda b: b["S"].merge_cells("B2:E2"), S=[[None, *row] for row in rows])
    assert read_table(saved("t.xlsx", content)) == EXPECTED


def test_the_cells_of_a_sheet(saved):
    rows = [["shop", "open", "took", "kg", "y"], ["a", True, timedelta(hours=25), 1.234, 1]]
    rows += [[None, False, None, "2,5", 0]]
    path = saved("t.xlsx", workbook(lambda book: book["S"].merge_cells("A2:A3"), S=rows))
    data = read_table(path, decimal=",")
    assert data.schema["open"] == Categorical("open", ["FALSE", "TRUE"])
    np.testing.assert_array_equal(data.x, [[0, 0], [1, 0], [90_000, np.nan], [1.234, 2.5]])


def test_a_message_counts_the_sheets_own_rows(saved):
    rows = [[], ["two\nlines", "y"], [1, "a"], [2, "b"], ["many", "a"]]
    with pytest.raises(DataError, match=r"'two\\nlines' has 'many' in line 5"):
        read_table(saved("t.xlsx", workbook(S=rows)))
    with pytest.warns(DataWarning, match="Line 4 starts with 'Total'"):
        read_table(saved("t.xlsx", workbook(S=[["x", "y"], ["a", 1.5], ["b", 2], ["Total", 3.5]])))


def test_a_workbook_says_which_extra_it_needs(saved, monkeypatch):
    monkeypatch.setitem(sys.modules, "python_calamine", None)
    with pytest.raises(MissingExtraError, match=r"\[excel\]"):
        read_table(saved("t.xlsx"))


@pytest.mark.parametrize("last", [b"Total,,3.5", b",Total:,3.5", b"Average,,1.75"])
def test_totals_are_pointed_out_under_any_header(saved, last):
    path = saved("t.csv", b"shop,item,Total\na,p,1.5\nb,q,2\n" + last)
    with pytest.warns(DataWarning, match="Line 4 starts with '(Total|Average)'"):
        schema = read_table(path).schema
    with pytest.warns(DataWarning, match="Line 4 starts with '(Total|Average)'"):
        read_columns(path, schema)


def test_a_row_to_predict_is_not_lost_in_silence(saved):
    path = saved("t.csv", pd.DataFrame({"x": [1, None, 3]}).to_csv(index=False).encode())
    with pytest.warns(DataWarning, match="Line 3 has no value"):
        assert read_columns(path, Schema([Numeric("x")]))["x"].tolist() == [1, 3]


def test_the_advice_on_a_bad_date_can_be_followed(saved):
    path = saved("t.csv", b"x,y\n2024-01-01,a\n0000-00-00,b\n2024-01-02,a\n")
    with pytest.raises(DataError, match=r"line 3.*missing=\['0000-00-00'\]"):
        read_table(path)
    assert np.isnan(read_table(path, missing=["0000-00-00"]).x[0, 1])
    path = saved("t.csv", b"x,y\n2024-01-01 10:00 EST,a\n")
    with pytest.raises(DataError, match="strptime format as date_format='FORMAT'"):
        read_table(path)
    assert read_table(path, date_format="%Y-%m-%d %H:%M EST").x[0, 0] == 1_704_103_200


@pytest.mark.parametrize("text", [b"2024-01-01,a\n2024-01-02,b\n", b"NA,1.5,a\n2,2.5,b\n"])
def test_a_first_row_with_a_date_or_a_gap_is_doubted_as_the_header(saved, text):
    with pytest.warns(DataWarning, match="Line 1 is taken as the header but looks like data"):
        read_table(saved("t.csv", text))
