"""Running each export for real. A target takes a model and rows, and gives the predictions."""

import math
import os
import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime

import numpy as np
import pytest

from treefold import Categorical, Time, to_onnx, to_python, to_sql

DIALECTS = ("sqlite", "duckdb", "postgresql", "mysql")


class MySQL:
    """PyMySQL's connection, with the `execute` that the others have."""

    def __init__(self, socket):
        connect = pytest.importorskip("pymysql").connect
        connection = connect(unix_socket=socket, user="root", database="test", autocommit=True)
        self.cursor, self.close = connection.cursor(), connection.close
        self.executemany, self.description = self.cursor.executemany, None

    def execute(self, statement):
        self.cursor.execute(statement)
        self.description = self.cursor.description
        return self

    def fetchall(self):
        return list(self.cursor.fetchall())


@contextmanager
def connected(dialect):
    """A connection whose temporary tables no other test sees."""
    if dialect == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif dialect == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif dialect == "mysql":
        connection = MySQL(server("mariadb"))
    else:
        address, psycopg = server("postgres"), pytest.importorskip("psycopg")
        connection = psycopg.connect(address, autocommit=True, options="-c jit=off")
    with closing(connection):
        yield connection


def server(name):
    address = os.environ.get(f"TREEFOLD_TEST_{name.upper()}")
    return address or pytest.skip(f"there is no server: run the tests through .ci/{name}")


def quoted(name, dialect):
    mark = "`" if dialect == "mysql" else '"'
    return mark + name.replace(mark, mark * 2) + mark


def sql_type(column, dialect):
    if isinstance(column, Categorical):
        types = {str: "TEXT", bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION"}
        return types[type(column.values[0])]
    time = "DATETIME(6)" if dialect == "mysql" else "TIMESTAMP"
    return time if isinstance(column, Time) else "DOUBLE PRECISION"


def fill(connection, dialect, features, rows):
    """Make the table `cases` afresh, with the key `id`."""

    def cell(value):
        if isinstance(value, datetime):
            return value.isoformat() if dialect == "sqlite" else value.replace(tzinfo=None)
        return None if dialect == "mysql" and value != value else value

    types = ["id INTEGER", *(f"{quoted(c.name, dialect)} {sql_type(c, dialect)}" for c in features)]
    connection.execute("DROP TABLE IF EXISTS cases")
    connection.execute(f"CREATE TEMPORARY TABLE cases ({', '.join(types)})")
    records = [[i, *(cell(row[column.name]) for column in features)] for i, row in enumerate(rows)]
    if dialect in ("sqlite", "mysql"):
        places = ", ".join(["?" if dialect == "sqlite" else "%s"] * len(types))
        connection.executemany(f"INSERT INTO cases VALUES ({places})", records)
    elif dialect == "postgresql":
        with connection.cursor().copy("COPY cases FROM STDIN") as copy:
            for record in records:
                copy.write_row(record)
    elif records:
        import pyarrow  # DuckDB's own inserts are slow, and turn NaN into NULL

        columns = {str(i): column for i, column in enumerate(zip(*records, strict=True))}
        connection.from_arrow(pyarrow.table(columns)).insert_into("cases")


def results(connection, dialect, model, rows, **options):
    """The query's columns by name, in the order of the rows."""
    fill(connection, dialect, model.schema.features, rows)
    found = connection.execute(to_sql(model, table="cases", dialect=dialect, keep="id", **options))
    names, records = [column[0] for column in found.description], sorted(found.fetchall())
    return {name: [record[i] for record in records] for i, name in enumerate(names)}


def in_database(connection, dialect, model, rows):
    return results(connection, dialect, model, rows)["prediction"]


def module_of(model):
    module = {}
    exec(compile(to_python(model), "exported.py", "exec"), module)
    return module


def in_python(model, rows):
    return list(map(module_of(model)["predict"], rows))


def onnx_outputs(model, rows):
    runtime = pytest.importorskip("onnxruntime")
    options = runtime.SessionOptions()
    options.intra_op_num_threads = 1
    session = runtime.InferenceSession(to_onnx(model).SerializeToString(), options)

    def number(value):
        if isinstance(value, datetime):
            return value.timestamp()
        return math.nan if value is None else value

    def feed(port):
        cells = [row[port.name] for row in rows]
        if port.type == "tensor(string)":
            return np.array([cell or "" for cell in cells], object)
        return np.array(list(map(number, cells)), np.float64)

    return session.run(None, {port.name: feed(port) for port in session.get_inputs()})


def in_onnx(model, rows):
    return onnx_outputs(model, rows)[0].tolist()
