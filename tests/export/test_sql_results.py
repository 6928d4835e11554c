"""The probabilities and leaves that a query returns, and their columns' names."""

import numpy as np
import pytest
from hypothesis import Phase, given, settings

from tests.export import models
from tests.export.models import AB, AWKWARD, counted, staircase
from tests.export.targets import DIALECTS, connected, results
from treefold import (
    Boosted,
    DataError,
    Forest,
    FormatError,
    Leaf,
    Numeric,
    Schema,
    StrategyError,
    ThresholdSplit,
    Tree,
    leaf_numbers,
    predict,
    predict_proba,
    to_sql,
)

STUMP = Tree(ThresholdSplit("x", 0, counted(3, 1), counted(9, 1)), AB)


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    with connected(request.param) as connection:
        yield connection, request.param


def assert_agrees(database, model, rows):
    found = results(*database, model, rows, probabilities=bool(model.classes), leaf=True)
    assert found.pop("id") == list(range(len(rows)))
    decided = predict(model, rows).tolist()
    assert found.pop("prediction") == (decided if model.classes else pytest.approx(decided))
    if model.classes:
        shares = [found.pop(f"probability_{label}") for label in model.classes]
        np.testing.assert_allclose(np.transpose(shares), predict_proba(model, rows), rtol=1e-12)
    expected = leaf_numbers(model, rows).T.tolist()
    if isinstance(model, Tree):
        assert found == {"leaf": expected}
    else:
        assert found == {f"leaf_{i}": numbers for i, numbers in enumerate(expected)}


@pytest.mark.parametrize("kind", models.GENERATED)
def test_generated_models_agree(database, kind):
    @settings(max_examples=8, phases=[Phase.generate])
    @given(models.with_rows(models.GENERATED[kind]))
    def agrees(case):
        assert_agrees(database, *case)

    agrees()


@pytest.mark.parametrize("learner", ["c45", "forest", "voting c45", "boosting"])
def test_fitted_models_agree(database, learner):
    rows = models.rows_of(models.blanked("credit_g"))[450:550]
    assert_agrees(database, models.fitted(learner, "credit_g"), rows)


def test_a_leaf_that_occurs_twice_has_two_numbers(database):
    leaf = counted(3, 1)
    tree = Tree(ThresholdSplit("x", 0, leaf, leaf, missing="blend"), AB)
    found = results(*database, tree, [{"x": -1.0}, {"x": 1.0}, {"x": None}], leaf=True)
    assert found["leaf"] == [0, 1, -1]


def test_a_tiny_probability_keeps_its_digits(database):
    model = Boosted([staircase([0])], AB, intercept=(-600.0,), link="logit")
    assert_agrees(database, model, [{"x": -1.0}, {"x": 1.0}])


def test_any_class_names_a_column(database):
    tree = Tree(Leaf(AWKWARD[0]), Schema([Numeric("x")], "y", AWKWARD))
    assert_agrees(database, tree, [{"x": 0.0}])


@pytest.mark.parametrize("name", ["leaf", "probability_a", " x"])
def test_a_feature_may_have_the_name_of_a_result(database, name):
    root = ThresholdSplit(name, 0, counted(3, 1), counted(1, 9))
    tree = Tree(root, Schema([Numeric(name)], "y", AB.classes))
    assert_agrees(database, tree, [{name: -1.0}, {name: 1.0}])


def test_columns_can_be_chosen_and_named(database):
    options = {"probabilities": {"b": "risk"}, "leaf": "segment"}
    found = results(*database, Forest([STUMP]), [{"x": 1.0}], **options)
    assert found == {"id": [0], "prediction": ["a"], "risk": [0.1], "segment_0": [1]}


def of_classes(*classes):
    return Tree(Leaf(classes[0]), Schema([Numeric("x")], "y", classes))


@pytest.mark.parametrize(
    ("dialect", "model", "keep", "message"),
    [
        ("sqlite", of_classes("a", "A"), (), "'probability_a' and 'probability_A' apart"),
        ("mysql", of_classes("é", "É"), (), "'probability_é' and 'probability_É' apart"),
        ("duckdb", STUMP, "Leaf", "'Leaf' and 'leaf' apart"),
        ("postgresql", of_classes("a", "é" * 26), (), "at most 63 bytes"),
        ("mysql", of_classes("a", "b" * 53), (), "at most 64 characters"),
        ("mysql", of_classes("a", "😀"), (), "no emoji"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_name_that_will_not_do_is_refused_with_a_way_out(dialect, model, keep, message):
    options = {"table": "cases", "dialect": dialect, "keep": keep}
    with pytest.raises(FormatError, match=f"{message}.* Give other names"):
        to_sql(model, probabilities=True, leaf=True, **options)
    names = dict(zip(model.classes, "pq", strict=True))
    assert "segment" in to_sql(model, probabilities=names, leaf="segment", **options)


def test_wrong_options_are_refused():
    options = {"table": "cases", "dialect": "postgresql"}
    with pytest.raises(DataError, match="no probabilities"):
        to_sql(staircase([0]), probabilities=True, **options)
    with pytest.raises(StrategyError, match="some of the classes 'a', 'b'"):
        to_sql(STUMP, probabilities={"c": "risk"}, **options)
    with pytest.raises(StrategyError, match="leaf must be"):
        to_sql(STUMP, leaf=1, **options)
    with pytest.raises(FormatError, match="1,701 columns at once"):
        to_sql(Forest([STUMP] * 1700), leaf=True, **options)
