"""Running each export for real. A target takes a model and rows, and gives the predictions."""

import math
import os
import sqlite3
from contextlib import closing, contextmanager
from datetime import datetime

import numpy as np
import pytest

from treefold import Categorical, Time, to_onnx, to_python, to_sql

DIALECTS = ("sqlite", "duckdb", "postgresql")


@contextmanager
def connected(dialect):
    """A connection whose temporary tables no other test sees."""
    if dialect == "sqlite":
        connection = sqlite3.connect(":memory:")
    elif dialect == "duckdb":
        connection = pytest.importorskip("duckdb").connect(config={"threads": 1})
    elif address := os.environ.get("TREEFOLD_TEST_POSTGRES"):
        psycopg = pytest.importorskip("psycopg")
        connection = psycopg.connect(address, autocommit=True, options="-c jit=off")
    else:
        pytest.skip("there is no PostgreSQL server: run the tests through .ci/postgres")
    with closing(connection):
        yield connection


def quoted(name):
    return '"' + name.replace('"', '""') + '"'


def sql_type(column):
    if isinstance(column, Categorical):
        types = {str: "TEXT", bool: "BOOLEAN", int: "BIGINT", float: "DOUBLE PRECISION"}
        return types[type(column.values[0])]
    return "TIMESTAMP" if isinstance(column, Time) else "DOUBLE PRECISION"


def fill(connection, dialect, features, rows):
    """Make the table `cases` afresh, with the key `id`."""

    def cell(value):
        if isinstance(value, datetime):
            return value.isoformat() if dialect == "sqlite" else value.replace(tzinfo=None)
        return value

    types = ["id INTEGER", *(f"{quoted(column.name)} {sql_type(column)}" for column in features)]
    connection.execute("DROP TABLE IF EXISTS cases")
    connection.execute(f"CREATE TEMPORARY TABLE cases ({', '.join(types)})")
    records = [[i, *(cell(row[column.name]) for column in features)] for i, row in enumerate(rows)]
    if dialect == "sqlite":
        connection.executemany(f"INSERT INTO cases VALUES ({', '.join('?' * len(types))})", records)
    elif dialect == "postgresql":
        with connection.cursor().copy("COPY cases FROM STDIN") as copy:
            for record in records:
                copy.write_row(record)
    elif records:
        import pyarrow  # DuckDB's own inserts are slow, and turn NaN into NULL

        columns = {str(i): column for i, column in enumerate(zip(*records, strict=True))}
        connection.from_arrow(pyarrow.table(columns)).insert_into("cases")


def in_database(connection, dialect, model, rows):
    fill(connection, dialect, model.schema.features, rows)
    found = connection.execute(to_sql(model, table="cases", dialect=dialect, keep="id")).fetchall()
    return [prediction for _, prediction in sorted(found)]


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
