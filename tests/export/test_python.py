"""What is particular to the Python export: probabilities, kinds of row, and standing alone."""

import subprocess
import sys
from datetime import UTC, date, datetime, timedelta, timezone
from decimal import Decimal
from enum import Enum

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings

from tests.export import models
from tests.export.models import staircase
from tests.export.targets import in_python, module_of
from treefold import Schema, Time, from_dict, predict_one, predict_proba, to_python


@pytest.mark.parametrize("kind", models.GENERATED)
def test_probabilities_agree(kind):
    @settings(max_examples=15)
    @given(models.with_rows(models.GENERATED[kind].filter(lambda model: model.classes)))
    def agrees(case):
        model, rows = case
        found = list(map(module_of(model)["predict_proba"], rows))
        np.testing.assert_allclose(found, predict_proba(model, rows), rtol=1e-12)

    agrees()


def test_the_module_runs_with_no_package_installed(tmp_path):
    source = to_python(models.awkward_tree()) + "print(ascii(predict(FEATURES)))"
    (script := tmp_path / "model.py").write_text(source, encoding="utf-8")
    printed = subprocess.check_output([sys.executable, "-I", "-S", script], text=True)
    assert printed == ascii(models.AWKWARD[0]) + "\n"


def assert_reads_like_predict_one(model, cells):
    rows = [[cell] for cell in cells]
    assert in_python(model, rows) == [predict_one(model, row) for row in rows]


def test_numbers_of_any_type():
    cells = [1, True, np.float32(0.1), np.int8(2), Decimal("0.1"), timedelta(seconds=1)]
    missing = [None, np.nan, pd.NA, pd.NaT, Decimal("NaN"), np.ma.masked]
    assert_reads_like_predict_one(staircase([0.1, 1, 5], missing=1), cells + missing)


def test_categories_of_any_type():
    tree = from_dict({"x": {(): 0.0, 0.1: 1.0, 1: 2.0, 2**53 + 1: 3.0}})
    cells = [Decimal("0.1"), np.True_, Enum("Size", "SMALL").SMALL, np.int64(2**53 + 1), 2**53]
    assert in_python(tree, [[cell] for cell in cells]) == [1, 2, 2, 3, 0]
    assert_reads_like_predict_one(tree, cells)


def test_times_of_any_type():
    noon = datetime(2024, 3, 1, 12, tzinfo=UTC)
    tree = staircase([noon.timestamp() + step for step in (-1, 0, 1)], schema=Schema([Time("x")]))
    cells = [
        noon.astimezone(timezone(timedelta(hours=9))),
        noon.replace(tzinfo=None),
        noon.timestamp() + 1,
        date(2024, 3, 2),
        "2024-03-01 12:00:00.5",
        pd.Timestamp("2024-03-01 12:00:00.000000500"),
        np.datetime64("2024-03-01T12:00:00.5"),
        np.datetime64("NaT", "s"),
    ]
    assert_reads_like_predict_one(tree, cells)


def test_a_series_is_read_by_name():
    assert in_python(staircase([1]), [pd.Series({"other": 0, "x": 2})]) == [1]


def test_mixed_labels_keep_their_types():
    tree = from_dict({"x": {"1": "one", 1: 1, 2.5: False}})
    assert repr(in_python(tree, [["1"], [1], [2.5]])) == "['one', 1, False]"


@pytest.mark.parametrize(
    ("model", "row", "error"),
    [
        (staircase([1]), {"x": "2"}, TypeError),
        (from_dict({"x": {"1": "a", "2": "b"}}), {"x": 2}, TypeError),
        (from_dict({"x": {1: "a", 2: "b"}}), {"x": "two"}, TypeError),
        (staircase([1]), {"x": np.timedelta64(2, "ns")}, TypeError),
        (staircase([1], schema=Schema([Time("x")])), {"x": 1_700_000_000_000}, ValueError),
        (staircase([1]), {"y": 2}, KeyError),
        (staircase([1]), [1, 2], ValueError),
    ],
)
def test_a_faulty_row_is_an_error_not_a_guess(model, row, error):
    with pytest.raises(error):
        in_python(model, [row])


def test_a_regression_has_no_probabilities():
    with pytest.raises(TypeError, match="predicts a number"):
        module_of(staircase([1]))["predict_proba"]([0])
