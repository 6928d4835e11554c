"""A saved table gets the same predictions whoever reads it, or a message that names the cause."""

import csv
import re
import sqlite3
import warnings
from contextlib import closing

import duckdb
import pandas as pd
import polars as pl
import pyarrow.csv
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.export.targets import module_of
from treefold import DataError, cart, dataset, fit, predict, predict_one, read_columns, read_csv

# Each family lists some values, and each value its spellings: a file keeps to one of them.
PORTABLE = [
    [("a", " a", "a "), ("caf\u00e9", "cafe\u0301", "caf\u00e9 "), ("b c", "b c", " b c ")],
    [("true", "TRUE", "True"), ("false", "FALSE", "False")],
    [("2024-06-01", "2024-06-01 00:00:00", "2024-06-01T02:00:00+02:00"),
     ("1999-12-31", "1999-12-31 00:00:00", "1999-12-31T02:00:00+02:00")],
]  # fmt: skip
FRAGILE = [
    [("1", "1.0", "01"), ("2", "2.0", "02"), ("30", "30.0", "030")],
    [("1", "1.0", "1"), ("2", "2.0", "2"), ("3+", "3+", "3+")],
    [("0.1", "0.10", "1e-1"), ("-2.5", "-2.50", "-2.5e0")],
    [("true", "1", "t"), ("false", "0", "f")],
    [("yes", "yes", "Yes"), ("no", "no", "No")],
    [("NA",) * 3, ("None",) * 3, ("EU",) * 3],
    [("09:30", "09:30:00", "9:30"), ("14:00", "14:00:00", "14:00")],
    [("31/01/2024", "2024-01-31", "20240131"), ("29/02/2024", "2024-02-29", "20240229")],
    [(str(2**53 + 1),) * 3, (str(2**60 + 1),) * 3],
]
CAUSES = re.compile(
    r"'x' .*(categories are (not )?text|column of (numbers|times)|training never saw|"
    r"not its category|never its category|too large|not a date|among numbers)"
)


def by_duckdb(path):
    return pyarrow.table(DUCKDB.read_csv(str(path), header=True, sep=","))


def by_sqlite(path, affinity):
    with closing(sqlite3.connect(":memory:")) as database, path.open(encoding="utf-8") as file:
        database.row_factory = sqlite3.Row
        database.execute(f"CREATE TABLE t (x {affinity}, y TEXT)")
        database.executemany("INSERT INTO t VALUES (NULLIF(:x, ''), :y)", csv.DictReader(file))
        return list(map(dict, database.execute("SELECT * FROM t")))


DUCKDB = duckdb.connect(config={"threads": 1})
READERS = {
    "pandas": pd.read_csv,
    "pandas nullable": lambda path: pd.read_csv(path, dtype_backend="numpy_nullable"),
    "pandas on arrow": lambda path: pd.read_csv(path, dtype_backend="pyarrow"),
    "polars": lambda path: pl.read_csv(path, try_parse_dates=True),
    "arrow": pyarrow.csv.read_csv,
    "duckdb": by_duckdb,
    "sqlite": lambda path: by_sqlite(path, "NUMERIC"),
    "sqlite text": lambda path: by_sqlite(path, "TEXT"),
}


def rows_of(table):
    if isinstance(table, pd.DataFrame):
        return [table.iloc[at] for at in range(len(table))]
    if isinstance(table, dict):
        return [{"x": cell} for cell in table["x"]]
    return table if isinstance(table, list) else pyarrow.table(table).to_pylist()


def saved(path, values, spelling, rows):
    """A file of these values, whose target is their position; a row of None has a blank cell."""
    lines = [",gap" if at is None else f"{values[at][spelling]},v{at}" for at in rows]
    path.write_text("\n".join(["x,y", *lines, ""]), encoding="utf-8")
    return path


def outcome(compute, *arguments):
    """A result, or None after an error, and the messages."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            return compute(*arguments), [str(warning.message) for warning in caught]
        except DataError as error:
            return None, [str(error)]


@pytest.mark.parametrize("values", PORTABLE + FRAGILE, ids=lambda values: "|".join(values[0]))
def test_every_reader_gives_the_same_predictions_or_names_the_cause(values, tmp_path):
    every = list(range(len(values)))

    @settings(max_examples=5)
    @given(
        trainer=st.sampled_from(["treefold", *READERS]),
        categorical=st.sampled_from([(), "x"]),
        spellings=st.tuples(st.integers(0, 2), st.integers(0, 2)),
        rows=st.lists(st.sampled_from(every), min_size=2, max_size=4),
        gaps=st.sampled_from([[], [None]]),
    )
    def agrees(trainer, categorical, spellings, rows, gaps):
        old = saved(tmp_path / "old.csv", values, spellings[0], every * 2 + gaps)
        new = saved(tmp_path / "new.csv", values, spellings[1], rows + gaps)

        def learn():
            if trainer == "treefold":
                return fit(cart(), read_csv(old, categorical=categorical))
            return fit(cart(), dataset(READERS[trainer](old), categorical=categorical))

        model, at_training = outcome(learn)
        if model is None:
            assert "among numbers" in at_training[0]
            return
        # A reader that makes a value missing has lost it before training sees the table.
        expected = [f"v{at}" for at in rows]
        if trainer.startswith("pandas") and values[0][0] == "NA":
            expected = [predict_one(model, {"x": values[at][0]}) for at in rows]
        readers = {"treefold": lambda path: read_columns(path, model.schema), **READERS}
        exported = module_of(model)["predict"]
        for name, read in readers.items():
            found, messages = outcome(lambda r: predict(model, r(new)).tolist(), read)
            if found is None or found[: len(rows)] != expected:
                assert values in FRAGILE, (name, found, messages)
                assert any(map(CAUSES.search, messages + at_training)), (name, found, messages)
            if found is not None:
                with warnings.catch_warnings(action="ignore"):
                    each = rows_of(read(new))
                    assert [predict_one(model, row) for row in each] == found, name
                    assert list(map(exported, each)) == found, name

    agrees()
