from dataclasses import dataclass

import attrs
import numpy as np
import pytest

from tests.estimators.own import Remembering, columns
from treefold import dataset
from treefold.estimators import Classes, Numbers
from treefold.targets import Effect, LeastSquares, Several, Survival
from treefold.testing import check_estimator

TABLE = columns(40) | {"days": np.arange(40) % 7 + 1.0, "flag": np.arange(40) % 3 > 0}
DATA = dataset(TABLE, "y", extra=["days", "flag"], weights=np.arange(40) % 3 / 2 + 1)


@pytest.mark.parametrize(
    "estimator",
    [
        Numbers("y"),
        Classes("flag"),
        Several(["y", "days"], "regression"),
        Several(["flag", "days"], "classification"),
        Survival("days", "flag"),
        Effect("y", "flag"),
        LeastSquares("y"),
    ],
    ids=repr,
)
def test_the_built_in_estimators_obey(estimator):
    check_estimator(estimator, DATA, examples=15)


def test_one_that_counts_rows_may_say_so():
    check_estimator(Remembering("y", least=3), DATA, counts_rows=True, examples=10)


@dataclass(unsafe_hash=True)
class Box:
    mean: float


def _centred_on_the_batch(self, rows):
    return [rows.weight * (rows.target - np.average(rows.target, weights=rows.weight))]


@pytest.mark.parametrize(
    ("method", "faulty", "words"),
    [
        ("estimates", lambda self, rows: rows.target, "must return the .* estimates"),
        ("estimates", lambda self, rows: [rows.means(rows.target) * np.inf], "may be infinite"),
        ("details", lambda self, rows: [], "details for each"),
        ("statistics", _centred_on_the_batch, "batch must not .* statistics"),
        ("estimates", lambda self, rows: [rows.target[rows.starts[:-1]]], "order .* estimates"),
        ("statistics", lambda self, rows: [rows.target], "weight of 2 .* statistics"),
        ("risk", lambda self, rows, own: np.log(rows.target), "risk must be finite"),
        ("risk", lambda self, rows, own: rows.weight * own[0] ** 2, "risk must owe nothing"),
        ("predictions", lambda self, own, x: own[0].cumsum(), "prediction must owe nothing"),
        ("predictions", lambda self, own, x: np.tile(own, (2, 1)), "rows first"),
        ("value", lambda self, own, details: list(own), "hashable"),
        ("value", lambda self, own, details: object(), "equal values"),
        ("value", lambda self, own, details: Box(own[0]), "frozen"),
        ("is_pure", lambda self, rows: rows.means(rows.target) > 0, "parts of a pure node"),
    ],
)
def test_a_faulty_estimator_breaks_its_law(method, faulty, words):
    kind = attrs.frozen(type("Faulty", (Numbers,), {method: faulty}))
    with pytest.raises(AssertionError, match=words):
        check_estimator(kind("y"), DATA[:4], examples=20)


@attrs.frozen
class Listing(Numbers):
    notes: object = attrs.field(default=None, hash=False)


@pytest.mark.parametrize(
    ("notes", "words"), [([1], "after save and load"), ({}, "notes"), (lambda: 0, "must pickle")]
)
def test_settings_must_survive_a_file(notes, words):
    with pytest.raises(AssertionError, match=words):
        check_estimator(Listing("y", notes), DATA, examples=1)
