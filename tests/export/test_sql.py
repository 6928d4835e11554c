"""What is particular to SQL: column types, names, and refusals."""

import math
import sqlite3
from datetime import UTC, datetime

import pytest

from tests.export.models import AB, AWKWARD, hard_floats, staircase
from tests.export.targets import DIALECTS, connected, quoted
from treefold import (
    Branch,
    Categorical,
    DataError,
    Forest,
    FormatError,
    Leaf,
    Numeric,
    Schema,
    Split,
    StrategyError,
    ThresholdSplit,
    Time,
    Tree,
    from_dict,
    to_sql,
)
from treefold.export.sql import dialects

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()
AROUND_NOON = staircase([NOON - 0.5, NOON, NOON + 0.25], missing=1, schema=Schema([Time("x")]))
COLOURS = from_dict({"x": {(): 0.0, "red": 1.0, "blue": 2.0}})


def predictions(dialect, model, column_type, cells, setup=()):
    """Predictions for a column `x` of this type, in the table's order."""
    with connected(dialect) as connection:
        for statement in setup:
            connection.execute(statement)
        connection.execute(f"CREATE TEMPORARY TABLE cases (x {column_type})")
        for cell in cells:
            connection.execute(f"INSERT INTO cases VALUES ({cell})")
        result = connection.execute(to_sql(model, table="cases", dialect=dialect))
        assert [column[0] for column in result.description] == ["prediction"]
        return [prediction for (prediction,) in result.fetchall()]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("column_type", ["INTEGER", "BIGINT", "DECIMAL(9, 2)", "REAL"])
def test_any_type_of_number_is_compared_as_a_double(dialect, column_type):
    tree = staircase([math.nextafter(1, 0), 1.5, 2])
    assert predictions(dialect, tree, column_type, [0, 1, 2, 3, "NULL"]) == [0, 1, 2, 3, 0]


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql", "mysql"])
def test_a_single_precision_cell_is_widened_not_the_threshold_narrowed(dialect):
    assert predictions(dialect, staircase([0.1]), "FLOAT4", [0.1]) == [1]


def test_sqlite_reads_numbers_that_were_imported_as_text():
    cells = ["'9'", "'10.5'", "'1e2'", "''", "'n/a'"]
    assert predictions("sqlite", staircase([9, 11], missing=1), "TEXT", cells) == [0, 1, 2, 2, 2]


@pytest.mark.parametrize(
    ("no", "yes", "cells"),
    [(0, 1, "0 1 1.0 maybe"), (False, True, "0 1 1.0 maybe"), (False, True, "False true TRUE 2")],
)
def test_sqlite_reads_categories_that_were_imported_as_text(no, yes, cells):
    tree = from_dict({"x": {(): 9.0, no: 0.0, yes: 1.0}})
    texts = [f"'{cell}'" for cell in [*cells.split(), ""]]
    assert predictions("sqlite", tree, "TEXT", texts) == [0, 1, 1, 9, 9]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_whole_categories_may_be_stored_as_floats(dialect):
    tree = from_dict({"x": {(): 9.0, 0: 0.0, (1, 2, 3, 4, 5): 1.0}})
    assert predictions(dialect, tree, "DOUBLE PRECISION", [0, 5, 1.25, "NULL"]) == [0, 1, 9, 9]


def test_sqlite_reads_every_number_exactly():
    numbers = hard_floats(3000)
    with connected("sqlite") as connection:
        spelled = map(dialects.DIALECTS["sqlite"].number, numbers)
        assert [connection.execute(f"SELECT {n}").fetchone()[0] for n in spelled] == numbers


def test_sqlite_reads_times_as_iso_text_or_seconds():
    cells = [
        "'2024-03-01'",
        "'2024-03-01 12:00'",
        "'2024-03-01T13:00:00+01:00'",
        "'2024-03-01 11:59:59.9999Z'",
        "'2024-03-01 06:30:00.25-05:30'",
        "'2024-03-01 12:00:00.250001'",
        int(NOON),
        NOON + 0.125,
    ]
    assert predictions("sqlite", AROUND_NOON, "", cells) == [0, 1, 1, 1, 2, 3, 1, 2]


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql"])
@pytest.mark.parametrize(
    ("column_type", "cells", "expected"),
    [
        ("TIMESTAMP", ["'2024-03-01 12:00'", "'2024-03-01 12:00:00.25'"], [1, 2]),
        ("TIMESTAMPTZ", ["'2024-03-01 13:00:00+01'", "'2024-03-01 12:00:00.25+00'"], [1, 2]),
        ("DATE", ["'2024-03-01'", "'2024-03-02'"], [0, 3]),
    ],
)
def test_times_do_not_depend_on_the_connections_zone(dialect, column_type, cells, expected):
    setup = ["SET TimeZone = 'Asia/Tokyo'"]
    assert predictions(dialect, AROUND_NOON, column_type, cells, setup) == expected


@pytest.mark.parametrize(
    ("dialect", "column_type", "setup"),
    [
        ("sqlite", "TEXT COLLATE NOCASE", []),
        ("duckdb", "TEXT COLLATE NOCASE", []),
        ("duckdb", "ENUM ('red', 'RED')", []),
        ("postgresql", "pg_temp.colour", ["CREATE TYPE pg_temp.colour AS ENUM ('red', 'RED')"]),
        ("postgresql", "CHAR(8)", []),
        ("mysql", "VARCHAR(8) COLLATE utf8mb4_general_ci", []),
        ("mysql", "CHAR(8) CHARACTER SET latin1", ["SET sql_mode = 'PAD_CHAR_TO_FULL_LENGTH'"]),
        ("mysql", "VARBINARY(8)", []),
    ],
)
def test_categories_are_compared_as_exact_text(dialect, column_type, setup):
    assert predictions(dialect, COLOURS, column_type, ["'red'", "'RED'"], setup) == [1, 0]


@pytest.mark.parametrize("dialect", DIALECTS)
@pytest.mark.parametrize("name", [*AWKWARD[:9], "source", "inputs", "_step0"])
def test_any_name_does_for_the_table_or_a_kept_column(dialect, name):
    forest = Forest([staircase([1], schema=AB)])
    with connected(dialect) as connection:
        columns = f"2 AS x, 7 AS {quoted(name, dialect)}, 'old' AS prediction"
        connection.execute(f"CREATE TEMPORARY TABLE {quoted(name, dialect)} AS SELECT {columns}")
        table = ({"postgresql": "pg_temp", "mysql": "test"}.get(dialect, "temp"), name)
        for spelling in (name, table):
            query = to_sql(forest, table=spelling, dialect=dialect, keep=[name, "x"])
            result = connection.execute(query)
            assert [column[0] for column in result.description] == [name, "x", "prediction"]
            assert result.fetchall() == [(7, 2, "b")]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_feature_may_be_called_prediction(dialect):
    tree = from_dict({"prediction": {"<= 1": "a", "> 1": "b"}})
    with connected(dialect) as connection:
        connection.execute("CREATE TEMPORARY TABLE cases AS SELECT 2 AS prediction")
        query = to_sql(tree, table="cases", dialect=dialect)
        assert connection.execute(query).fetchall() == [("b",)]


def test_an_absent_column_is_an_error_in_sqlite_too():
    with connected("sqlite") as connection, pytest.raises(sqlite3.Error, match="no such column"):
        connection.execute("CREATE TABLE cases (other)")
        connection.execute(to_sql(COLOURS, table="cases", dialect="sqlite"))


def on_first_of(*columns):
    return Tree(ThresholdSplit(columns[0], 0, Leaf(1), Leaf(2)), Schema(map(Numeric, columns)))


def wide(count):
    names = [f"x{i}" for i in range(count)]
    node = Leaf(0.0)
    for name in names:
        node = ThresholdSplit(name, 0, Leaf(1.0), node)
    return Tree(node, Schema(map(Numeric, names)))


def with_categories(*values):
    return Tree(Split("x", [Branch(values, Leaf(1))]), Schema([Categorical("x", values)]))


@pytest.mark.parametrize(
    ("dialect", "model", "message"),
    [
        ("sqlite", on_first_of("age", "Age"), "cannot tell the columns 'age' and 'Age' apart"),
        ("duckdb", on_first_of("age", "Age"), "cannot tell the columns 'age' and 'Age' apart"),
        ("postgresql", on_first_of("x" * 63 + "a", "x" * 63 + "b"), "cannot tell the columns"),
        ("sqlite", on_first_of(""), "empty name"),
        ("sqlite", on_first_of("a\0b"), "NUL"),
        ("duckdb", with_categories("a\0b"), "NUL"),
        ("duckdb", with_categories("a", 1), "'x' mixes text with numbers"),
        ("sqlite", with_categories(2**63), "integers too large"),
        ("sqlite", from_dict({"x": {0: "a", 1: 1}}), "'target' mixes text with numbers"),
        ("postgresql", wide(1665), "needs 1,665 columns at once"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_sql_cannot_say_is_refused(dialect, model, message):
    with pytest.raises(FormatError, match=message):
        to_sql(model, table="cases", dialect=dialect)


def test_wrong_arguments_are_refused():
    with pytest.raises(StrategyError, match="'mariadb', not 'oracle'"):
        to_sql(COLOURS, table="cases", dialect="oracle")
    with pytest.raises(StrategyError, match="table must be a name"):
        to_sql(COLOURS, table=None, dialect="sqlite")
    with pytest.raises(FormatError, match="'Prediction' and 'prediction'"):
        to_sql(COLOURS, table="cases", dialect="sqlite", keep="Prediction")
    with pytest.raises(DataError, match="not a Leaf"):
        to_sql(Leaf("a"), table="cases", dialect="sqlite")
