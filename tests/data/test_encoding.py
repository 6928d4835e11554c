"""New rows in a known schema's terms."""

import ast
import warnings
from datetime import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.data.test_dataset import COLUMNS, NAN, SCHEMA, X, every_named_table, rows_of
from treefold import (
    Categorical,
    DataError,
    Numeric,
    Schema,
    StrategyError,
    Time,
    cart,
    dataset,
    fit,
    gradient_boosting,
)
from treefold.data.encoding import conform, encode, encode_row
from treefold.pruning import PrePruning, ReducedError

pytestmark = pytest.mark.filterwarnings("error")

TEXT, INTEGERS = Categorical("x", ["1", "a"]), Categorical("x", [1, 5])
BOOLEANS = Categorical("x", [False, True])


def by_table(column, value, **options):
    return encode({"x": [value]}, Schema([column]), **options)[0, 0]


def by_row(column, value, **options):
    label = encode_row({"x": value}, Schema([column]), **options)["x"]
    if label is None:
        return NAN
    return column.values.index(label) if isinstance(column, Categorical) else label


both_ways = pytest.mark.parametrize("encoded", [by_table, by_row])


@every_named_table
def test_columns_match_by_name(make):
    shuffled = {"more": [[]] * 4, **dict(reversed(COLUMNS.items()))}
    np.testing.assert_array_equal(encode(make(shuffled), SCHEMA), X)


def test_a_frames_own_codes_do_not_matter():
    frame = pd.DataFrame({"x": pd.Categorical(["a", "1"], ["unused", "a", "1"])})
    assert encode(frame, Schema([TEXT]), unseen="error").tolist() == [[1, 0]]


def test_only_needed_columns_are_read():
    table = {"colour": ["red"], "size": ["not a number"]}
    assert encode(table, SCHEMA, needed={"colour"})[2].tolist() == [1]
    assert encode_row({"colour": "red"}, SCHEMA, needed={"colour"}) == {"colour": "red"}
    with pytest.raises(DataError, match="no column 'count'"):
        encode(table, SCHEMA, needed={"count"})
    with pytest.raises(DataError, match="no column 'size'"):
        encode_row({"colour": "red"}, SCHEMA)
    with pytest.raises(DataError, match="two columns named 'x'"):
        encode(pd.DataFrame([[1, 2]], columns=["x", "x"]), Schema([Numeric("x")]))


def test_values_with_no_names_must_be_exactly_the_features():
    rows = rows_of(COLUMNS)
    np.testing.assert_array_equal(encode([row[:-1] for row in rows], SCHEMA), X)
    assert encode_row(rows[0][:-1], SCHEMA)["colour"] == "red"
    with pytest.raises(DataError, match=r"5 features .* 6 values"):
        encode(rows, SCHEMA)
    with pytest.raises(DataError, match=r"5 features .* 6 values"):
        encode_row(rows[0], SCHEMA)


def test_a_float_matrix_is_not_copied():
    matrix = np.arange(6.0).reshape(3, 2)
    x = encode(matrix, Schema([Numeric("a"), Numeric("b")]))
    assert np.shares_memory(x, matrix)
    assert x.tolist() == matrix.T.tolist()


@pytest.mark.parametrize(
    "table",
    [[], np.empty((0, 5)), pd.DataFrame(COLUMNS)[:0], pl.DataFrame(COLUMNS)[:0]],
    ids=["list", "array", "pandas", "polars"],
)
def test_no_rows_give_no_rows(table):
    assert encode(table, SCHEMA).shape == (5, 0)


@both_ways
@pytest.mark.parametrize(
    ("column", "value", "expected"),
    [
        (INTEGERS, 5.0, 1),
        (INTEGERS, np.uint8(5), 1),
        (INTEGERS, True, 0),
        (INTEGERS, 5.5, NAN),
        (BOOLEANS, 1, 1),
        (BOOLEANS, np.False_, 0),
        (TEXT, "new", NAN),
        (Numeric("x"), True, 1),
        (Numeric("x"), -np.inf, -np.inf),
        (Time("x"), "1970-01-01T01:00:30+01:00", 30),
        (Time("x"), np.datetime64(30 * 10**9, "ns"), 30),
        (Time("x"), pd.Timestamp(1_500, unit="ns"), 1e-6 + 500 / 1e9),
        (Time("x"), 30.5, 30.5),
    ],
)
def test_a_value_in_another_type(encoded, column, value, expected):
    np.testing.assert_equal(encoded(column, value), expected)


@both_ways
@pytest.mark.parametrize(
    ("column", "value", "match"),
    [
        (TEXT, 1, "categories are text"),
        (TEXT, True, "categories are text"),
        (INTEGERS, "one", "categories are not text"),
        (BOOLEANS, "maybe", "categories are not text"),
        (Numeric("x"), "1.5", "column of numbers"),
        (Numeric("x"), datetime(2024, 1, 1), "column of numbers"),
        (Time("x"), "01/02/2024", "column of times"),
        (Time("x"), 1_700_000_000_000, "column of times"),
        (Time("x"), -(2**63), "column of times"),
        (Numeric("x"), {}, "a dict"),
    ],
)
def test_a_value_of_the_wrong_type_is_refused(encoded, column, value, match):
    with pytest.raises(DataError, match=f"Column 'x' has .*{match}"):
        encoded(column, value)


@both_ways
def test_an_unseen_category_can_be_an_error(encoded):
    assert np.isnan(encoded(TEXT, None, unseen="error"))
    with pytest.raises(DataError, match="'x' has 'new'"):
        encoded(TEXT, "new", unseen="error")
    with pytest.raises(StrategyError, match="unseen must be"):
        encoded(TEXT, "a", unseen="raise")


def test_a_row_gives_the_schemas_own_value():
    assert repr(encode_row([5.0], Schema([INTEGERS]))) == "{'x': 5}"


@pytest.mark.parametrize("row", ["ab", 3, np.zeros((1, 1)), pd.DataFrame({"x": [1]})], ids=type)
def test_what_is_not_one_row_is_refused(row):
    with pytest.raises(DataError, match="not one row"):
        encode_row(row, Schema([Numeric("x")]))


@given(
    st.sampled_from([Numeric("x"), INTEGERS, BOOLEANS]),
    st.lists(
        st.none() | st.booleans() | st.floats() | st.integers() | st.integers(0, 5), min_size=1
    ),
)
def test_a_column_encodes_as_its_rows_do(column, values):
    expected = [by_row(column, value) for value in values]
    with warnings.catch_warnings(action="ignore"):  # of a column that is all unseen
        np.testing.assert_array_equal(encode({"x": values}, Schema([column]))[0], expected)


def test_conform_recodes_features_and_classes():
    schema = dataset({"c": ["p", "q", "r"], "n": [1, 2, 3], "y": ["a", "b", "c"]}).schema
    data = conform(dataset({"n": [4, 5], "c": ["r", "z"], "y": ["c", "b"]}, weights=[1, 2]), schema)
    assert (data.schema, data.y.tolist(), data.weights.tolist()) == (schema, [2, 1], [1, 2])
    np.testing.assert_array_equal(data.x, [[2, NAN], [4, 5]])
    with pytest.raises(DataError, match=r"data set does not match training.*no column 'n'"):
        conform(dataset({"c": ["r"], "y": ["a"]}), schema)


@pytest.mark.parametrize(
    "learner",
    [
        lambda validation: cart(prune=ReducedError(validation)),
        lambda validation: cart(prune=PrePruning(validation)),
        lambda validation: gradient_boosting(rounds=2, validation=validation),
    ],
)
@pytest.mark.parametrize(("a", "b", "new"), ["abc", (1, 2, 3), (1, 2, 2.5)])
def test_the_ways_out_of_a_class_that_training_lacks_work(learner, a, b, new):
    table = {"x": [1, 2, 3, 4], "y": [a, a, b, b]}
    validation = dataset({"x": [1, 4, 5], "y": [a, b, new]})
    with pytest.raises(DataError, match=f"classes {new!r}, which training lacks") as caught:
        fit(learner(validation), dataset(table))
    assert str(caught.value).startswith("The validation set has")
    advice = ast.literal_eval(str(caught.value).partition("categorical=")[2].rstrip("."))
    assert fit(learner(validation), dataset(table, categorical=advice)).classes == (a, b, new)
    assert fit(learner(validation[:2]), dataset(table)).classes == (a, b)


def test_conform_turns_integer_classes_into_a_regressions_numbers():
    data = conform(dataset({"x": [1, 2], "y": [30, 10]}), Schema([Numeric("x")], "y"))
    assert data.y.tolist() == [30, 10]
