"""However a database holds a cell, SQL gives `predict`'s answer or stops and names the column."""

import math
from datetime import UTC, datetime

import pytest

from tests.export.models import staircase
from tests.export.targets import DIALECTS, connected, results
from treefold import (
    Boosted,
    Branch,
    Categorical,
    FormatError,
    Leaf,
    Schema,
    Split,
    Time,
    Tree,
    predict_one,
    to_sql,
)

pytestmark = pytest.mark.filterwarnings("ignore::treefold.DataWarning")

NOON = datetime(2024, 3, 1, 12, tzinfo=UTC).timestamp()
AROUND_NOON = staircase([NOON - 0.5, NOON, NOON + 0.25], missing=1, schema=Schema([Time("x")]))
REFUSED = "refused"


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with connected(request.param) as connection:
        yield connection, request.param


def positions(*categories):
    """A tree that predicts a category's position, or -1."""
    branches = [Branch({value}, Leaf(float(i))) for i, value in enumerate(categories)]
    root = Split("x", [Branch(set(), Leaf(-1.0)), *branches])
    return Tree(root, Schema([Categorical("x", categories)]))


def answer(database, model, column_type, literal):
    connection, dialect = database
    connection.execute("DROP TABLE IF EXISTS cases")
    connection.execute(f"CREATE TEMPORARY TABLE cases (x {column_type})")
    connection.execute(f"INSERT INTO cases VALUES ({literal})")
    try:
        return connection.execute(to_sql(model, table="cases", dialect=dialect)).fetchall()[0][0]
    except Exception as error:
        if "Cannot read column x: " not in str(error):
            raise
        return REFUSED


@pytest.mark.parametrize(
    ("categories", "texts"),
    [
        (["ab   ", "cd", "Cd"], ["ab", "ab ", " cd\t", "cd\xa0", "Cd", "CD", ""]),
        (["ab ", " ab"], ["ab ", " ab", "ab"]),
        (["é", "E\u0301", "e"], ["e\u0301", "É", "e", "E"]),
        (["01", "2.5", "3+"], ["1", "1.0", "+1", "25e-1", "2.5e0", "3+", "3", "TRUE", "1e999"]),
        (["1", "1.0", "2"], ["1", "1.0", "1.00", "2.0"]),
        ([0, 1, 2], ["1", "2.0", " 2", "False", "3", ""]),
        ([False, True], ["0", "1.0", "TRUE", "f", "Yes", "2"]),
        ([2**53 + 1, 2**53 + 3, 5], [str(2**53 + 1), str(2**53), "5.0"]),
        (["9:30", "10:00:15"], ["09:30:00", "9:30", "10:00", "10:00:15.000000"]),
        (["(0, 5]", "(5.0, 9.5]"], ["(0.0, 5.0]", "(5, 9.5]", "(0, 5)"]),
        (["2024-03-01", "2024-03-02 09:30:00"], ["2024-03-01T00:00", "2024-03-02 09:30", "soon"]),
    ],
    ids=repr,
)
def test_text_is_the_category_that_predict_takes_it_for(database, categories, texts):
    tree = positions(*categories)
    found = [answer(database, tree, "TEXT", f"'{text}'") for text in texts]
    assert found == [predict_one(tree, [text]) for text in texts]


@pytest.mark.parametrize(
    ("categories", "column_type", "literal", "expected"),
    [
        (["ab   ", "abcde"], "CHAR(5)", "'ab'", 0),
        (["2024-03-01", "2024-03-02"], "TIMESTAMP", "'2024-03-02 00:00:00'", 1),
        (["2024-03-01 00:00:00", "2024-03-02 00:00:00"], "DATE", "'2024-03-02'", 1),
        (["2024-03-01", "2024-03-02"], "TIMESTAMP", "'2024-03-02 00:00:01'", -1),
        ([False, True], "SMALLINT", "1", 1),
        ([False, True], "BIGINT", "0", 0),
        ([False, True], "INTEGER", "2", -1),
        (["Yes", "yes"], "BOOLEAN", "TRUE", REFUSED),
        (["9:30", "12:00"], "TIME", "'12:00:00'", 1),
        ([0, 1], "BOOLEAN", "TRUE", 1),
        (["no", "yes"], "BOOLEAN", "TRUE", 1),
        (["False", "True"], "BOOLEAN", "FALSE", 0),
        (["no", "yes"], "TEXT", "'true'", -1),
        (["1", "2"], "DOUBLE PRECISION", "2", 1),
        ([1, 2], "DECIMAL(5, 2)", "2", 1),
        ([0.1, 0.2], "FLOAT4", "0.2", 1),
        ([2**60, 2**60 + 1], "BIGINT", 2**60 + 1, 1),
        ([7, 10**18], "DOUBLE PRECISION", "1e18", 1),
    ],
    ids=repr,
)
def test_a_category_may_be_stored_in_another_type(
    database, categories, column_type, literal, expected
):
    assert answer(database, positions(*categories), column_type, literal) == expected


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql"])
def test_a_time_is_its_category_in_any_zone(dialect):
    with connected(dialect) as connection:
        connection.execute("SET TimeZone = 'Asia/Kolkata'")
        tree, midnight = positions("2024-03-01", "2024-03-02"), "'2024-03-02 00:00:00+00'"
        assert answer((connection, dialect), tree, "TIMESTAMPTZ", midnight) == 1


@pytest.mark.parametrize("dialect", ["duckdb", "postgresql"])
def test_an_infinite_time_is_not_missing(dialect):
    with connected(dialect) as connection:
        for kind in ("DATE", "TIMESTAMP", "TIMESTAMPTZ"):
            for literal, near in (("'-infinity'", 0.0), ("'infinity'", 1e10)):
                found = answer((connection, dialect), AROUND_NOON, kind, literal)
                assert found == predict_one(AROUND_NOON, [near])


@pytest.mark.parametrize(
    "text",
    [
        "2024-03-01T13:00:00+0100",
        "2024-03-01 11:00:00.25-01",
        "2024-03-01 12:00:00,25",
        "2024-03-01 12:00:00.3 UTC",
        " 2024-03-01 12:00 ",
        "2024-03-01",
        "NA",
    ],
)
def test_sqlite_reads_times_that_its_own_functions_do_not(text):
    with connected("sqlite") as connection:
        found = answer((connection, "sqlite"), AROUND_NOON, "", f"'{text}'")
    assert found == predict_one(AROUND_NOON, [text])


@pytest.mark.parametrize("dialect", ["sqlite", "mysql"])
@pytest.mark.parametrize(
    ("model", "column_type", "literals"),
    [
        (AROUND_NOON, "TEXT", ["'20240301T120000'", "'2024-W09-5'", "'1/3/2024'", "'12:00'"]),
        (AROUND_NOON, "BIGINT", [20240301, 1709294400000]),
        (staircase([5]), "TEXT", ["'1,234'", "'$5'", "'12 kg'"]),
        (positions("2024-03-01"), "TEXT", ["'2024-03-01T00'"]),
    ],
    ids=["text times", "number times", "numbers", "categories"],
)
def test_a_cell_that_cannot_be_read_stops_the_query(dialect, model, column_type, literals):
    with connected(dialect) as connection:
        for literal in literals:
            assert answer((connection, dialect), model, column_type, literal) == REFUSED


@pytest.mark.parametrize(
    ("model", "column_type", "literal", "expected"),
    [
        (staircase([1.5]), "ENUM ('5', '1')", "'1'", 0),
        (staircase([-1, 1], missing=1), "TEXT", "'n/a'", 2),
        (staircase([-math.inf, 1]), "DOUBLE", "-1e308", 1),
        (staircase([0.1]), "DECIMAL(30, 25)", "0.1000000000000000000000001", 0),
        (staircase([math.inf], missing=1), "DOUBLE", "NULL", 1),
        (positions(False, True), "BIT(1)", "1", 1),
        (positions("é", "e"), "TEXT CHARACTER SET latin1", "'é'", 0),
        (AROUND_NOON, "DATE", "'2024-03-01'", 0),
        (AROUND_NOON, "TIMESTAMP(6)", "'2024-03-01 12:00:00.25'", 2),
        (AROUND_NOON, "TEXT", "'2024-03-01T13:00:00+01:00'", REFUSED),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_mysql_columns(model, column_type, literal, expected):
    with connected("mysql") as connection:
        assert answer((connection, "mysql"), model, column_type, literal) == expected


@pytest.mark.parametrize("mode", ["", "NO_BACKSLASH_ESCAPES,ANSI_QUOTES"])
def test_mysql_text_means_the_same_in_any_mode(mode):
    texts = ["a\\", "a\\\\", "\\'", "a\r\nb", "😀", "😁"]
    with connected("mysql") as connection:
        connection.execute(f"SET sql_mode = '{mode}'")
        found = results(connection, "mysql", positions(*texts), [{"x": text} for text in texts])
    assert found["prediction"] == [0, 1, 2, 3, 4, 5]


@pytest.mark.parametrize(
    ("model", "message"),
    [
        (positions(1.0, math.inf), "MySQL has no infinity"),
        (staircase(range(4000), missing="blend"), "layers of subqueries, and MySQL allows 64"),
    ],
    ids=["infinity", "depth"],
)
def test_what_mysql_cannot_say_is_refused(model, message):
    with pytest.raises(FormatError, match=message):
        to_sql(model, table="cases", dialect="mariadb")


def test_mysql_raises_its_own_error_where_a_prediction_would_be_infinite():
    tree = staircase([0])
    model = Boosted([tree], tree.schema, intercept=(709.0,), link="log")
    with connected("mysql") as connection:
        assert answer((connection, "mysql"), model, "DOUBLE", -1) == pytest.approx(math.exp(709))
        with pytest.raises(Exception, match="out of range"):
            answer((connection, "mysql"), model, "DOUBLE", 1)
