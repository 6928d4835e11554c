"""One rule says when two cells are the same, in a table, in a row and in exported Python."""

import sqlite3
import uuid
from contextlib import closing
from datetime import UTC, date, datetime, time, timedelta
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from tests.data.test_dataset import feature
from tests.export.models import staircase
from tests.export.targets import module_of
from treefold import (
    DataError,
    DataWarning,
    Schema,
    Time,
    cart,
    dataset,
    explain,
    fit,
    from_dict,
    predict,
    predict_one,
)
from treefold.data.encoding import conform

pytestmark = pytest.mark.filterwarnings("error")

MISSING = -1
JUNE = datetime(2024, 6, 1, tzinfo=UTC)
WAYS = {
    "table": lambda model, cell: predict(model, {"x": [cell]})[0],
    "row": lambda model, cell: predict_one(model, {"x": cell}),
    "explain": lambda model, cell: explain(model, {"x": cell}).prediction,
    "python": lambda model, cell: module_of(model)["predict"]({"x": cell}),
}
every_way = pytest.mark.parametrize("way", WAYS.values(), ids=WAYS)
CLOCK = staircase([JUNE.timestamp() - 1, JUNE.timestamp()], schema=Schema([Time("x")]))


def positions(categories):
    """A tree that predicts a category's position."""
    branches = {value: float(at) for at, value in enumerate(categories)}
    return from_dict({"x": {(): float(MISSING), **branches}})


@every_way
@pytest.mark.parametrize(
    ("categories", "cells"),
    [
        (["2", "1"], ["1.0", "01", " 1 ", "+1", "1e0", "1.00"]),
        (["2.0", "1.0"], ["1"]),
        ([2, 1], ["1", "1.0", "01", "true", 1.0, True, Decimal("1.00"), pa.scalar(1), np.array(1)]),
        ([False, True], ["true", "TRUE", "1", "yes", "t", 1, 1.0, np.True_]),
        (["FALSE", "TRUE"], [True, np.True_, 1, 1.0, "true", "1"]),
        (["no", "yes"], [True, "yes\u00a0"]),
        (["b", "caf\u00e9"], ["cafe\u0301", " caf\u00e9  "]),
        (["b", "cafe\u0301 "], ["caf\u00e9"]),
        (["a ", "a"], [" a"]),
        ([0.2, 0.1], [np.float32(0.1), "0.10", Decimal("0.1"), "0.10000000149011612"]),
        ([0.2, float(np.float32(0.1))], [0.1, "0.1"]),
        ([2**53, 2**53 + 1], [str(2**53 + 1), Decimal(2**53 + 1), np.uint64(2**53 + 1)]),
        ([0, 2**60 + 1], [float(2**60 + 1)]),
        (["b", "2024-06-01"], [JUNE, JUNE.date(), "2024-06-01 00:00:00", "2024-06-01T02:00+02"]),
        (["b", "2024-06-01T00:00:00Z"], [np.datetime64("2024-06-01", "ns"), pd.Timestamp(JUNE)]),
        (["b", "9:30"], [time(9, 30), "09:30:00"]),
        (["b", "(0, 5]"], [pd.Interval(0, 5), pd.Interval(0.0, 5.0), "(0,5]"]),
        (["b", "2024Q2"], [pd.Period("2024Q2")]),
        (["b", str(uuid.UUID(int=7))], [uuid.UUID(int=7)]),
        ([0, 60], [timedelta(minutes=1), pd.Timedelta(60, "s")]),
    ],
)
def test_other_spellings_of_a_category(way, categories, cells):
    model = positions(categories)
    assert [way(model, cell) for cell in cells] == [1] * len(cells)


@every_way
@pytest.mark.parametrize(
    ("categories", "cell", "expected"),
    [
        (["01", "1"], "01", 0),
        (["01", "1"], "1", 1),
        (["0e12", "a"], "0e34", MISSING),
        (["(0, 5]"], "[0, 5)", MISSING),
        (["2024-06-01"], "2024-06-01T00:00+02:00", MISSING),
        ([2**53 + 1], str(2**53), MISSING),
        ([1, 2], "NA", MISSING),
        (["y", "n"], "yes", MISSING),
    ],
)
def test_what_differs_stays_apart(way, categories, cell, expected):
    assert way(positions(categories), cell) == expected


@every_way
@pytest.mark.parametrize(
    ("categories", "cell", "alike"),
    [
        (["red", "blue"], "Red", "red"),
        (["New York"], "New\u200bYork", "New York"),
        (["3.1", "3.10", "4.1"], "4.10", "4.1"),
    ],
)
def test_a_look_alike_is_missing_with_a_warning(way, categories, cell, alike):
    with pytest.warns(UserWarning, match=f"'x' has .*not its category '{alike}'"):
        assert way(positions(categories), cell) == MISSING


@every_way
@pytest.mark.parametrize(
    ("model", "cell", "match"),
    [
        (positions(["1", "2"]), 1.0, "categories are text.*dtype=str"),
        (positions([1, 2]), JUNE, "categories are not text"),
        (positions(["true", "TRUE"]), True, "could be its category 'TRUE' or 'true'"),
        (positions([2**53, 2**53 + 1]), 2.0**53, "could be its category"),
        (CLOCK, 20240601, "looks like a date"),
        (CLOCK, 20240601.0, "looks like a date"),
        (CLOCK, 202406010930, "looks like a date"),
        (CLOCK, 20240601093000, "column of times"),
        (CLOCK, "13-Jan-55", "column of times"),
        (CLOCK, True, "column of times"),
    ],
)
def test_a_guess_is_refused(way, model, cell, match):
    with pytest.raises((DataError, TypeError, ValueError), match=f"'x' has .*{match}"):
        way(model, cell)


@every_way
def test_other_spellings_of_a_time(way):
    cells = ["2024-06-01", " 2024-06-01 00:00:00 UTC", "2024-05-31T20:00-04", "20240601"]
    cells += [date(2024, 6, 1), pa.scalar(JUNE), pd.Period("2024-06-01"), JUNE.timestamp()]
    assert {way(CLOCK, cell) for cell in cells} == {1}
    assert way(CLOCK, "n/a") == way(CLOCK, None)


@every_way
@pytest.mark.parametrize("number", [2024, 45444, 45444.5, 202406])
def test_a_year_or_a_spreadsheets_day_is_doubted_as_a_time(way, number):
    with pytest.warns(UserWarning, match="'x' has .*January 1970"):
        assert way(CLOCK, number) == 0


def test_a_column_of_times_is_judged_by_most_of_its_numbers():
    assert len(predict(CLOCK, {"x": np.array([-5e8, 20240601, 9e8, np.inf])})) == 4
    for numbers in ([0, 20240601, 20240602], [np.inf, 1.7e12]):
        with pytest.raises(DataError, match="in row 1, but it is a column of times"):
            predict(CLOCK, {"x": np.array(numbers)})


@pytest.mark.parametrize("make", [dict, pd.DataFrame, pl.DataFrame, pa.table])
def test_a_column_that_is_unseen_gets_one_warning(make):
    model = positions(["north", "south"])
    for cells in (["N", "S", None], ["N"] * 20 + ["north"]):
        with pytest.warns(DataWarning, match="'x' has .*never saw.*'N'.*had 'north'") as caught:
            predict(model, make({"x": cells}))
        assert [warning.filename for warning in caught] == [__file__]
    for cells in (["east"], ["east", "west", "north"], ["", " "], [None, None]):
        assert predict(model, make({"x": cells}))[0] == MISSING


def test_a_category_that_a_reader_made_missing_is_pointed_out():
    model = positions(["NA", "EU"])
    with pytest.warns(DataWarning, match="never its category 'NA'.*keep_default_na"):
        predict(model, pd.DataFrame({"x": ["EU", None]}))
    assert predict(model, {"x": ["NA", None]}).tolist() == [0, MISSING]


def test_a_gap_is_not_an_unseen_category():
    assert set(predict(positions([1, 2]), {"x": ["", "NA"]}, unseen="error")) == {MISSING}


@pytest.mark.parametrize(
    ("classes", "given"),
    [((1, 2), ["2.0", "1.0"]), (("FALSE", "TRUE"), [True, False]), (("a", "b"), ["b ", " a"])],
)
def test_classes_match_as_categories_do(classes, given):
    schema = dataset({"x": [1, 2], "y": classes}).schema
    assert conform(dataset({"x": [1, 2], "y": given}, categorical="y"), schema).y.tolist() == [1, 0]


COLUMNS = {
    "cut": pd.cut([1, 1, 7, 7], [0, 5, 10]),
    "qcut": pd.qcut([1, 2, 7, 8], 2),
    "cut times": pd.cut(pd.date_range("2024", periods=4, tz="Asia/Tokyo"), 2),
    "periods": pd.Categorical(pd.PeriodIndex(["2024Q1"] * 2 + ["2024Q2"] * 2, freq="Q")),
    "tuples": pd.Categorical(pd.Series([(1, 2), (1, 2), (3, 4), (3, 4)])),
    "days": pd.Categorical(pd.to_datetime(["2024-01-01"] * 2 + ["2024-01-02"] * 2)),
    "float32": pd.Categorical(np.float32([0.1, 0.1, 0.2, 0.2])),
    "large": pd.Categorical([2**60 + 1] * 2 + [2**61 + 1] * 2),
    "nanoseconds": pd.to_timedelta([1, 1, 3, 3], "ns"),
    "decimals": pd.array([Decimal(1)] * 2 + [Decimal(2)] * 2, pd.ArrowDtype(pa.decimal128(3, 1))),
}


@pytest.mark.parametrize("column", COLUMNS.values(), ids=COLUMNS)
def test_each_row_of_a_frame_gets_the_frames_answer(column):
    frame, y = pd.DataFrame({"x": column, "other": 0.5}), list("aabb")
    model = fit(cart(), dataset(frame, y))
    exported = module_of(model)["predict"]
    assert predict(model, frame).tolist() == y
    for rows in ([frame.iloc[at] for at in range(4)], frame.to_dict("records")):
        assert [predict_one(model, row) for row in rows] == list(map(exported, rows)) == y
        assert [explain(model, row).prediction for row in rows] == y


def test_a_databases_rows_are_read_by_name():
    model = fit(cart(), dataset({"a": [1, 2], "b": [0, 0], "y": ["low", "high"]}))
    with closing(sqlite3.connect(":memory:")) as database:
        database.row_factory = sqlite3.Row
        rows = database.execute("SELECT 0 AS b, 2 AS a").fetchall()
        assert predict(model, database.execute("SELECT 0 AS b, 2 AS a")).tolist() == ["high"]
    assert predict(model, tuple(rows)).tolist() == ["high"]
    assert predict(model, rows).tolist() == [predict_one(model, rows[0])] == ["high"]


def dictionary(codes, values, kind, **options):
    return pa.DictionaryArray.from_arrays(
        pa.array(codes, "uint8"), pa.array(values, kind), **options
    )


def layouts(kind):
    cells = pa.array(["s", "s", None, "l"], kind)
    return [
        cells,
        pa.chunked_array([cells[:1], cells[:0], cells[1:]]),
        dictionary([2, 2, 1, 0], ["l", None, "s", "unused"], kind),
        pa.chunked_array(
            [dictionary([0, 0], ["s"], kind), dictionary([None, 0], list("ls"), kind)]
        ),
        pa.RunEndEncodedArray.from_arrays([3, 4, 5], cells[1:])[1:],
    ]


ARROW_FORMS = [
    lambda column: {"x": column},
    lambda column: pa.table({"x": column}),
    lambda column: pa.table({"x": column}).to_reader(),
    lambda column: pd.DataFrame({"x": pd.arrays.ArrowExtensionArray(column)}),
]
every_text = pytest.mark.parametrize("kind", [pa.string(), pa.large_string(), pa.string_view()])


@every_text
@pytest.mark.parametrize("form", ARROW_FORMS)
def test_every_arrow_layout_of_text(kind, form):
    y = list("aabb")
    for column in layouts(kind):
        assert dataset(form(column), y) == dataset({"x": ["s", "s", None, "l"]}, y)
        assert predict(positions("ls"), form(column)).tolist() == [1, 1, MISSING, 0]
        assert predict(positions("ls"), form(column[:0])).tolist() == []


@every_text
@pytest.mark.parametrize("form", ARROW_FORMS)
def test_an_ordered_dictionary_keeps_its_order(kind, form):
    chunk = dictionary([2, 0], list("sml"), kind, ordered=True)
    data = dataset(form(pa.chunked_array([chunk, chunk[1:]])), list("abb"))
    assert (data.schema["x"].values, data.schema["x"].ordered) == (("s", "m", "l"), True)
    assert data.x.tolist() == [[2, 0, 0]]


def test_one_librarys_frame_in_anothers_form():
    size = pl.Series(["l", "s"], dtype=pl.Enum(["s", "m", "l"]))
    frame = pl.DataFrame({"x": ["a", "b"], "size": size, "y": [1, 2]})
    assert dataset(pa.table(frame)) == dataset(frame)
    assert dataset(duckdb.sql("SELECT x, y FROM frame")) == dataset(frame.drop("size"))
    runs = pa.RunEndEncodedArray.from_arrays([2, 3], [1.5, None])
    np.testing.assert_array_equal(feature(runs)[1], [1.5, 1.5, np.nan])


@pytest.mark.parametrize("make", [list, np.array, pd.Series, pl.Series, pa.array])
@pytest.mark.parametrize(
    ("texts", "match"),
    [
        (["Jan-24", "Feb-24", "Mar-24"], "times in an unknown form"),
        (["2024-01-31", "2024-02-29"], "dates as text"),
        (["$1,200.50", "$15.00"], "formatted numbers"),
        (["5 kg", "7 kg", "9 kg"], "the unit 'kg'"),
    ],
)
def test_dates_and_numbers_as_text_get_a_warning(make, texts, match):
    with pytest.warns(DataWarning, match=f"'x' has {match}.*categorical="):
        feature(make(texts))
    assert set(feature(make(texts), categorical="x")[0].values) == set(texts)


@pytest.mark.parametrize(
    ("values", "options", "match"),
    [
        (["1", "1.0", "a", "b", "c"], {}, "'1' and '1.0'"),
        (["it's", "it’s"], {}, "differ only by case or form"),
        (["1", "1.0"], {"categorical": "x"}, "'1' and '1.0'"),
        (["a", "a "], {"categorical": "x"}, "'a' and 'a '"),
        (pd.Series([2**60 + 1, None]), {"categorical": "x"}, "too large to keep all their digits"),
    ],
)
def test_training_points_out_categories_that_may_be_misspelled(values, options, match):
    with pytest.warns(DataWarning, match=match):
        feature(values, **options)
