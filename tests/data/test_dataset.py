"""Making a Dataset from tables in memory."""

import enum
import pickle
import subprocess
import sys
import tracemalloc
from collections import namedtuple
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal

import attrs
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treefold import Categorical, DataError, DataWarning, Numeric, Schema, Time, dataset
from treefold.data.encoding import encode, encode_row

pytestmark = pytest.mark.filterwarnings("error")

NAN = np.nan
COLUMNS = {
    "size": [1.5, None, -2.0, 4.0],
    "count": [3, 1, None, 1],
    "colour": ["red", "blue", None, "red"],
    "ripe": [True, None, False, True],
    "picked": [datetime(1970, 1, 2), datetime(1970, 1, 1, 0, 0, 30), None, datetime(1969, 12, 31)],
    "kind": ["b", "a", "a", "b"],
}
SCHEMA = Schema(
    [
        Numeric("size"),
        Numeric("count"),
        Categorical("colour", ["blue", "red"]),
        Categorical("ripe", [False, True]),
        Time("picked"),
    ],
    "kind",
    ["a", "b"],
)
X = [[1.5, NAN, -2, 4], [3, 1, NAN, 1], [1, 0, NAN, 1], [1, NAN, 0, 1], [86400, 30, NAN, -86400]]


def rows_of(columns):
    return list(zip(*columns.values(), strict=True))


NAMED = {
    "mapping": dict,
    "dicts": lambda c: [dict(zip(c, row, strict=True)) for row in rows_of(c)],
    "named tuples": lambda c: [namedtuple("Row", c)(*row) for row in rows_of(c)],
    "structured": lambda c: np.array(rows_of(c), [(name, object) for name in c]),
    "pandas": pd.DataFrame,
    "pandas objects": lambda c: pd.DataFrame(c, dtype=object),
    "pandas nullable": lambda c: pd.DataFrame(c).convert_dtypes(),
    "pandas on arrow": lambda c: pa.table(c).to_pandas(types_mapper=pd.ArrowDtype),
    "polars": pl.DataFrame,
    "arrow": pa.table,
    "arrow in chunks": lambda c: pa.concat_tables([pa.table(c)[:1], pa.table(c)[1:]]),
    "arrow batch": pa.record_batch,
    "mapping of series": lambda c: {name: pl.Series(values) for name, values in c.items()},
}
BARE = {
    "lists": lambda c: [list(row) for row in rows_of(c)],
    "generator": lambda c: iter(rows_of(c)),
    "object array": lambda c: np.array(rows_of(c), object),
}
every_named_table = pytest.mark.parametrize("make", NAMED.values(), ids=NAMED)


def feature(values, **options):
    """The column and the encoded values that one feature gives."""
    data = dataset({"x": values}, ["a"] * len(values), **options)
    return data.schema.features[0], data.x[0]


@every_named_table
def test_every_kind_of_table_gives_the_same_dataset(make):
    data = dataset(make(COLUMNS))
    assert data.schema == SCHEMA
    np.testing.assert_array_equal(data.x, X)
    assert data.target.tolist() == COLUMNS["kind"]
    assert [type(value) for value in data.schema["ripe"].values] == [bool, bool]
    np.testing.assert_array_equal(encode(make(COLUMNS), SCHEMA), X)


@pytest.mark.parametrize("make", BARE.values(), ids=BARE)
def test_tables_without_names(make):
    assert dataset(make(COLUMNS), columns=COLUMNS) == dataset(COLUMNS)
    schema = dataset(make(COLUMNS)).schema
    assert (schema.names, schema.target) == (("x0", "x1", "x2", "x3", "x4"), "target")


@every_named_table
def test_an_all_missing_column_is_numeric_and_missing(make):
    data = dataset(make({"x": [None, None], "y": ["a", "b"]}))
    assert data.schema.features == (Numeric("x"),)
    assert np.isnan(data.x).all()


@pytest.mark.parametrize(
    "gap",
    [None, NAN, np.float32("nan"), pd.NA, pd.NaT, np.datetime64("NaT"), Decimal("NaN")],
    ids=repr,
)
@pytest.mark.parametrize("value", [2.5, 7, "text", True, date(2024, 1, 1)], ids=repr)
def test_every_kind_of_gap_is_missing(gap, value):
    column, x = feature([value, gap])
    assert np.isnan(x).tolist() == [False, True]
    assert encode_row({"x": gap}, Schema([column])) == {"x": None}


def test_masked_cells_are_missing():
    data = dataset(np.ma.array([[1.0, 2.0], [3.0, 4.0]], mask=[[0, 1], [0, 0]]), [0, 1])
    np.testing.assert_array_equal(data.x, [[1, 3], [NAN, 4]])


def test_other_scalars_become_plain_values():
    colour = enum.StrEnum("Colour", ["red"])
    assert feature([Decimal("1.5"), 2, True, np.int8(3)])[1].tolist() == [1.5, 2, 1, 3]
    assert feature([timedelta(minutes=1), np.timedelta64(2, "s")])[1].tolist() == [60, 2]
    assert feature(pl.Series([timedelta(minutes=1)]))[1].tolist() == [60]
    assert repr(feature([colour.red, np.str_("blue")])[0].values) == "('blue', 'red')"


@pytest.mark.parametrize(
    "values", [np.array([2, 1]), np.array(["b", "a"]), np.array([True, False]), [np.int8(2), 1]]
)
def test_labels_are_never_numpy_scalars(values):
    data = dataset({"x": values}, values, categorical="x")
    labels = (*data.classes, *data.schema["x"].values)
    assert len(labels) == 4
    assert {type(label) for label in labels} <= {int, str, bool}


# The target


@pytest.mark.parametrize("target", ["b", "B", 1, -2])
def test_the_target_is_named_or_counted(target):
    schema = dataset({"a": [1], "b": ["u"], "c": [2]}, target).schema
    assert (schema.names, schema.target) == (("a", "c"), "b")


@pytest.mark.parametrize(
    "make",
    [list, np.array, pd.Series, pl.Series, pa.array, iter, pd.DataFrame, pl.DataFrame, pd.array],
)
def test_the_target_can_be_values(make):
    assert dataset(np.eye(3), make([5, 3, 5])).target.tolist() == [5, 3, 5]


def test_a_series_names_the_target_and_a_leak_is_noticed():
    frame = pd.DataFrame({"a": [1, 2], "y": [0, 1]})
    assert dataset(frame[["a"]], frame["y"]).schema.target == "y"
    with pytest.warns(DataWarning, match="target='y'"):
        dataset(frame, frame["y"])


def test_the_default_target_is_the_last_column_with_no_other_role():
    table = {"a": [1], "y": ["u"], "w": [2], "id": [9], "arm": ["t"]}
    data = dataset(table, weights="w", ignore="id", extra=["arm"])
    assert (data.schema.names, data.schema.target, data.weights.tolist()) == (("a",), "y", [2])


@pytest.mark.parametrize(
    ("y", "options", "classes"),
    [
        (["b", "a"], {}, ("a", "b")),
        ([True, False], {}, (False, True)),
        (list(range(20)), {}, tuple(range(20))),
        (list(range(21)), {}, ()),
        ([1.0, 2.0], {}, ()),
        ([1, 1.0], {}, ()),
        ([10, -9], {}, (-9, 10)),
        ([1.0, 2.5], {"task": "classification"}, (1.0, 2.5)),
        ([0, 1], {"task": "regression"}, ()),
        ([0, 1], {"labels": float}, ()),
        (list(range(21)), {"labels": int}, tuple(range(21))),
        (list(range(21)), {"categorical": "target"}, tuple(range(21))),
        (["lo", "hi"], {"categorical": {"target": ["lo", "mid", "hi"]}}, ("lo", "mid", "hi")),
        (pd.Categorical([1.5, 0.5], [1.5, 0.5]), {}, (1.5, 0.5)),
    ],
)
def test_the_task_and_the_order_of_classes(y, options, classes):
    data = dataset(np.zeros((len(y), 1)), y, **options)
    assert repr(data.classes) == repr(classes)
    assert data.target.tolist() == list(y)


# Categories


@pytest.mark.parametrize(
    "values",
    [
        pd.Series(pd.Categorical(["s", None, "l"], ["s", "m", "l"])),
        pl.Series(["s", None, "l"], dtype=pl.Enum(["s", "m", "l"])),
        pa.chunked_array([pa.DictionaryArray.from_arrays([0, None, 2], list("sml"), ordered=True)]),
    ],
    ids=["pandas", "polars", "arrow"],
)
def test_a_frame_declares_its_categories_order(values):
    column, x = feature(values)
    assert column.values == ("s", "m", "l")
    np.testing.assert_array_equal(x, [0, NAN, 2])


@pytest.mark.parametrize(
    ("values", "categories"),
    [
        (pl.Series(["s", None, "l"], dtype=pl.Categorical), ("l", "s")),
        (pa.chunked_array([["s"], [None, "l"]]).dictionary_encode(), ("l", "s")),
        (pa.chunked_array([[7, None, 3]]).dictionary_encode(), (3, 7)),
    ],
    ids=["polars", "arrow", "arrow integers"],
)
def test_categories_in_no_declared_order_are_sorted(values, categories):
    column, x = feature(values)
    assert column.values == categories
    np.testing.assert_array_equal(x, [1, NAN, 0])


def test_intervals_go_by_their_text():
    assert feature(pd.cut([1, 7], [0, 5, 10]))[0].values == ("(0, 5]", "(5, 10]")


def test_numbers_as_categories():
    column, x = feature(pd.Series([10, None, 9]), categorical=["x"])
    assert repr(column.values) == "(9, 10)"
    np.testing.assert_array_equal(x, [1, NAN, 0])
    assert feature([2, 1], categorical={"x": [2, 3, 1]})[1].tolist() == [0, 2]
    assert feature([2, "many", 1], categorical="x")[0].values == (1, 2, "many")
    data = dataset(np.array([[5.0, 0.5], [3.0, 1.5]]), [0, 1], categorical=[0])
    assert data.x.tolist() == [[1, 0], [0.5, 1.5]]


@pytest.mark.parametrize(
    ("values", "match"),
    [
        ([f"id{i}" for i in range(30)], "'x' has 30 categories in 30 rows.*ignore=\\['x'\\]"),
        ([f"c{i % 10_000}" for i in range(30_000)], "'x' has 10,000 categories"),
        (["Red", "red", "blue"], "'Red' and 'red'"),
        (["1", "2"], "numbers as text"),
    ],
)
def test_suspicious_categories_get_a_warning_at_the_callers_line(values, match):
    with pytest.warns(DataWarning, match=match) as caught:
        feature(values)
    assert [warning.filename for warning in caught] == [__file__]


# Times and large integers


@given(st.datetimes(datetime(1700, 1, 1), datetime(2250, 1, 1)))
def test_an_instant_is_the_same_number_in_every_unit_and_zone(time):
    aware = time.replace(tzinfo=UTC)
    shifted = aware.astimezone(timezone(timedelta(hours=8)))
    forms = [
        [time],
        [shifted],
        [pd.Timestamp(time)],
        [np.datetime64(time)],
        np.array([time], "M8[ns]"),
        pd.Series([shifted]),
        pl.Series([aware]).dt.convert_time_zone("America/New_York").dt.cast_time_unit("ns"),
        pa.chunked_array([pa.array([aware], pa.timestamp("us", "Asia/Tokyo"))]),
        pd.Series([aware], dtype=pd.ArrowDtype(pa.timestamp("us", "Asia/Tokyo"))),
    ]
    for form in forms:
        column, x = feature(form)
        assert (column, x.tolist()) == (Time("x"), [aware.timestamp()])


@pytest.mark.parametrize(
    "make", [list, pl.Series, pd.Series, pa.array, lambda days: np.array(days, "M8[D]")]
)
def test_dates_are_midnight(make):
    np.testing.assert_array_equal(feature(make([date(1970, 1, 3), None]))[1], [172800, NAN])


@every_named_table
@pytest.mark.parametrize("third", [0, None])
def test_integers_that_floats_would_merge_are_refused(make, third):
    if make in (NAMED["pandas"], NAMED["pandas nullable"]) and third is None:
        make = lambda c: pd.DataFrame(c, dtype="Int64")  # noqa: E731
    with pytest.raises(DataError, match=r"'x' has 9007199254740993 in row 1"):
        dataset(make({"x": [2**53, 2**53 + 1, third], "y": [0, 1, 0]}))


def test_large_integers_that_stay_apart_are_kept():
    assert feature([2**60, 2**70])[1].tolist() == [2.0**60, 2.0**70]
    assert feature(pl.Series([1, 2**70], dtype=pl.Int128))[1].tolist() == [1, 2.0**70]
    beside = dataset({"x": [1, 2], "e": [10**400, None], "y": [0, 1]}, extra="e")
    assert beside.extra["e"].tolist() == [10**400, None]
    assert feature([2**53 + 1, None, 2**53], categorical="x")[0].values == (2**53, 2**53 + 1)
    with pytest.raises(DataError, match="'x1' has 9007199254740993"):
        dataset(np.array([[0, 2**53], [1, 2**53 + 1]]), [0, 1])


# Weights, extra columns, copying


def test_weights_and_extra_columns():
    table = {"x": [1, 2], "arm": ["t", None], "dose": [1, 2], "y": [0, 1]}
    data = dataset(table, weights=[0, 2.5], extra=["arm", "dose"])
    assert (data.schema.names, data.weights.tolist()) == (("x",), [0, 2.5])
    assert repr({name: c.tolist() for name, c in data.extra.items()}) == repr(
        {"arm": ["t", None], "dose": [1, 2]}
    )
    assert pickle.loads(pickle.dumps(data)) == data
    assert data[[1]].extra["dose"].tolist() == [2]


@pytest.mark.parametrize("order", "CF")
def test_the_input_is_neither_kept_nor_changed(order):
    table, y, weights = np.ones((3, 2), order=order), np.ones(3), np.ones(3)
    data = dataset(table, y, weights=weights, extra=[1])
    for theirs in (table, y, weights):
        assert theirs.flags.writeable
        theirs[:] = 7
    for ours in (data.x, data.y, data.weights, data.extra["x1"]):
        assert (ours == 1).all()


@pytest.mark.parametrize("order", "CF")
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.int16])
@pytest.mark.parametrize("target", [0, 150, -1])
def test_a_matrix_gives_what_its_columns_give(order, dtype, target):
    matrix = (np.random.default_rng(0).normal(size=(333, 300)) * 99).astype(dtype, order=order)
    names = [f"c{i}" for i in range(300)]
    by_column = dataset(dict(zip(names, matrix.T, strict=True)), target)
    assert dataset(matrix, target, columns=names) == by_column


def test_a_matrix_is_copied_once():
    matrix, y = np.zeros((50_000, 20)), np.zeros(50_000)
    tracemalloc.start()
    dataset(matrix, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert matrix.nbytes < peak < 1.3 * matrix.nbytes


def test_labels_that_are_not_text():
    frame = pd.DataFrame({5: [1.0], 0: [2.0], ("a", "b"): [3.0]})
    schema = dataset(frame, 0).schema
    assert (schema.names, schema.target) == (("5", "('a', 'b')"), "0")
    assert encode(frame, schema).tolist() == [[1], [3]]
    assert encode_row(frame.iloc[0], schema) == {"5": 1, "('a', 'b')": 3}


@pytest.mark.parametrize("library", ["pandas", "polars"])
def test_frames_need_no_pyarrow(library):
    script = (
        f"import sys; sys.modules['pyarrow'] = None; import {library} as lib, treefold, datetime\n"
        "frame = lib.DataFrame({'a': ['u', None], 't': [datetime.date.today()] * 2, 'y': [0, 1]})\n"
        "assert treefold.dataset(frame).schema['a'].values == ('u',)"
    )
    subprocess.run([sys.executable, "-c", script], check=True)


# Refusals

TWO = {"x": [1, 2], "y": ["a", "b"]}


@pytest.mark.parametrize(
    ("table", "options", "match"),
    [
        ({"x": [], "y": []}, {}, "no rows"),
        ([], {}, "no rows"),
        ({"y": [1]}, {}, "no feature"),
        ({"x": [1, 2, 3], "y": ["a", None, NAN]}, {}, "'y' is missing.* 2 rows, first in row 1"),
        ({"x": [1, 2], "y": [1.0, np.inf]}, {}, "'y' has inf in row 1"),
        ({"x": [1], "y": [date(2024, 1, 1)]}, {}, "'y' holds times"),
        ({"x": [1, 2.5, "n/a"], "y": [0, 1, 0]}, {}, "'x' has 'n/a' in row 2.*categorical="),
        ({"x": ["1", "2.5", "oops"], "y": [0, 1, 0]}, {}, "'x' has 'oops' in row 2"),
        ({"x": ["a", 1, "b"], "y": [0, 1, 0]}, {}, "'x' has 1 in row 1, among text"),
        ({"x": [1, 2, 3], "y": [1, "1", 2]}, {}, "'y' has '1' in row 1"),
        ({"x": [[1], [2]], "y": [0, 1]}, {}, r"'x' has \[1\] in row 0, a list"),
        (pl.DataFrame({"x": [[1], [2]], "y": [0, 1]}), {}, "'x' has .* in row 0, a list"),
        ({"x": np.array([1j]), "y": [0]}, {}, "'x' has 1j in row 0"),
        ({"x": [10**400], "y": [0]}, {}, "too large"),
        ({"x": [1, 2], "y": [0]}, {}, "'y' has 1 values but 'x' has 2"),
        ({"x": 1, "y": 0}, {}, "'x' is 1"),
        ({"x": np.eye(2), "y": [0, 1]}, {}, "'x' has shape"),
        ([[1, 2], [1]], {}, "Row 1 has 1 values"),
        ([1, 2], {}, "Row 0 is 1"),
        (np.zeros(3), {}, "reshape"),
        ("data.csv", {}, "read_csv"),
        (pl.LazyFrame(TWO), {}, "collect"),
        (pd.DataFrame([[1, 2, 3]], columns=["a", "a", "y"]), {}, "two columns named 'a'"),
        (pa.table([[1], [2], [3]], ["a", "a", "y"]), {}, "'a'"),
        (TWO, {"target": "z"}, "no column 'z'. Use one of 'x', 'y'"),
        (TWO, {"target": 2}, "no column 2"),
        (TWO, {"target": [1, 2, 3]}, "2 rows but 'target' has 3"),
        (TWO, {"ignore": ["z"]}, "no column 'z'"),
        (TWO, {"columns": ["a", "b"]}, "names its own"),
        ([[1, 2]], {"columns": ["a"]}, "1 names"),
        (TWO, {"categorical": {"x": [1]}}, "'x' has 2 in row 1, which is not among"),
        (TWO, {"categorical": {"x": [1, 2, 1]}}, "1 twice"),
        (TWO, {"categorical": {"y": "ab"}}, "must be a list"),
        (TWO, {"task": "regression"}, "'y' holds text"),
        (TWO, {"task": "ranking"}, "task must be"),
        (TWO, {"labels": int}, "class 'a', but labels=int"),
        (TWO, {"labels": ["a", "b"]}, "labels must be"),
        (TWO, {"weights": [1, -1]}, "-1.0 in row 1"),
        (TWO, {"weights": [NAN, 1]}, "nan in row 0"),
        (TWO, {"weights": [1, np.inf]}, "inf in row 1"),
        (TWO, {"weights": [0, 0]}, "is zero"),
        (TWO, {"weights": [1e308, 1e308]}, "overflows"),
        (TWO, {"weights": ["a", "b"]}, "'weights' has 'a' in row 0"),
        (np.zeros((1, 100_002)), {}, "limit is 100,000"),
        (np.arange(20_002).reshape(-1, 2), {"task": "classification"}, "limit is 10,000"),
    ],
)
def test_refusals_name_the_fault(table, options, match):
    with pytest.raises(DataError, match=match):
        dataset(table, **options)


@pytest.mark.parametrize(
    "change", [{"y": [0, 2]}, {"y": [-1, 0]}, {"x": [[0, 2]]}, {"x": [[-1, 0]]}]
)
def test_a_hand_made_code_out_of_range_never_reaches_a_kernel(change):
    with pytest.raises(DataError, match="code outside its 2 values"):
        attrs.evolve(dataset({"c": ["p", "q"], "y": ["a", "b"]}), **change)


def test_rows_are_taken_by_position_slice_or_mask():
    data = dataset(COLUMNS, weights=[1, 2, 3, 4])
    for rows in ([1, 3], slice(1, None, 2), data.weights % 2 == 0, np.array([-3, -1])):
        assert (data[rows].schema, data[rows].weights.tolist()) == (SCHEMA, [2, 4])
        np.testing.assert_array_equal(data[rows].x, np.array(X)[:, 1::2])
    assert len(data[[]]) == 0
    for rows in (0, [4], [True], [0.5], "size"):
        with pytest.raises(DataError, match="Cannot take"):
            data[rows]


def test_one_row_and_one_class_are_allowed():
    assert dataset({"x": [1], "y": ["a"]}).classes == ("a",)
