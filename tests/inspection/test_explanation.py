import math
from datetime import datetime

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.prediction import obvious
from tests.prediction.fitted import fitted, fitted_models
from tests.prediction.generated import KINDS, random_model, random_rows
from treefold import (
    Boosted,
    Branch,
    Categorical,
    DataError,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    Summary,
    ThresholdSplit,
    Time,
    Tree,
    explain,
    predict,
    predict_proba,
    shap_values,
    subtree,
    to_rules,
    walk,
)
from treefold.model.summary import empty_below
from treefold.testing.generated_trees import rows, trees

SCHEMA = Schema([Numeric("age"), Categorical("job", "pqrs"), Time("seen")], "risk", ["hi", "lo"])


def counted(hi, lo):
    value, size = "hi" if hi >= lo else "lo", hi + lo
    return Leaf(
        value,
        summary=Summary(
            value, rows=size, weight=size, classes=("hi", "lo"), class_weights=(hi, lo)
        ),
    )


EMPTY = Leaf("lo", summary=empty_below(counted(1, 5).summary))
JOBS = Split(
    "job",
    (Branch({"p"}, counted(1, 0)), Branch({"q"}, counted(0, 5)), Branch({"r"}, EMPTY)),
    missing=1,
)
TREE = Tree(ThresholdSplit("age", 30.5, counted(3, 1), JOBS, missing="blend"), SCHEMA)


def lines(model, row):
    return str(explain(model, row)).split("\n")


def test_a_path_reads_in_the_users_terms():
    assert lines(TREE, {"age": 41, "job": "q"}) == [
        "risk: lo (probability 100%)",
        "  age = 41, so age > 30.5",
        "  job = q",
        "  → lo (5 training rows: lo 100%)",
    ]


@pytest.mark.parametrize(
    ("job", "fallback", "text"),
    [
        (None, "missing", "job is missing, so it follows job = q"),
        ("new", "unseen", "job = new (never seen in training), so it follows job = q"),
        ("s", "unlisted", "job = s (no branch here lists it), so it follows job = q"),
    ],
)
def test_each_fallback_is_named(job, fallback, text):
    step = explain(TREE, {"age": 41, "job": job}).routes[0].steps[1]
    assert (step.value, step.fallback, step.blended) == (job, fallback, False)
    assert lines(TREE, {"age": 41, "job": job})[2] == f"  {text}"


def test_an_empty_branch_says_that_it_has_no_support():
    assert "no training row came here" in lines(TREE, {"age": 41, "job": "r"})[-1]


def test_a_blend_shows_each_leaf_with_its_share():
    assert lines(TREE, {"age": np.nan, "job": "p"}) == [
        "risk: hi (probability 90%)",
        "  60% of the row:",
        "    age is missing, so 60% follows age > 30.5",
        "    job = p",
        "    → hi (1 training row: hi 100%)",
        "  40% of the row:",
        "    age is missing, so 40% follows age ≤ 30.5",
        "    → hi (4 training rows: hi 75%, lo 25%)",
    ]


def test_times_and_tests_for_presence_read_as_such():
    root = ThresholdSplit("age", np.inf, ThresholdSplit("seen", 0, EMPTY, EMPTY), EMPTY, missing=1)
    tree = Tree(root, SCHEMA)
    assert lines(tree, {"age": None, "seen": None})[1] == "  age is missing"
    assert lines(tree, {"age": 1, "seen": datetime(2024, 1, 31)})[1:3] == [
        "  age = 1, so age is not missing",
        "  seen = 2024-01-31, so seen > 1970-01-01",
    ]


def test_any_form_of_row_will_do():
    row = {"age": 41, "job": "new", "seen": None}
    assert explain(TREE, row) == explain(TREE, [41, "new", None]) == explain(TREE, pd.Series(row))
    with pytest.raises(DataError, match="'new'"):
        explain(TREE, row, unseen="error")


def test_users_text_stays_text():
    name = "</pre>\n<b>"
    tree = Tree(ThresholdSplit(name, 0, Leaf(1.0), Leaf(2.0)), Schema([Numeric(name)], name))
    assert len(lines(tree, [0])) == 3
    assert explain(tree, [0])._repr_html_().count("<") == 2


@given(trees(), st.data())
def test_the_routes_make_up_the_prediction(tree, data):
    row = data.draw(rows(tree))
    why = explain(tree, row)
    assert [why.prediction] == predict(tree, [row]).tolist()
    assert all(subtree(tree, route.address) is route.leaf for route in why.routes)
    mixed = sum(route.share * obvious.leaf_output(route.leaf, tree.classes) for route in why.routes)
    expected = predict_proba(tree, [row])[0] if tree.classes else [why.prediction]
    np.testing.assert_allclose(mixed, expected)
    assert str(why).count("→") >= min(len(why.routes), 5)


def assert_rules_meet_routes(tree, row):
    cells = {name: v.timestamp() if isinstance(v, datetime) else v for name, v in row.items()}
    addresses = [address for address, node in walk(tree) if isinstance(node, Leaf)]
    shares = [math.prod(c.share(cells[c.feature]) for c in r.conditions) for r in to_rules(tree)]
    met = {address: share for address, share in zip(addresses, shares, strict=True) if share}
    assert {route.address: route.share for route in explain(tree, row).routes} == pytest.approx(met)


@given(trees(), st.data())
def test_a_row_meets_the_rules_of_its_routes(tree, data):
    assert_rules_meet_routes(tree, data.draw(rows(tree)))


@fitted_models
def test_fitted_models_are_explained_as_they_predict(name):
    model, _, table = fitted(name)
    amounts = shap_values(model, table).values
    for row, prediction, expected in zip(table, predict(model, table), amounts, strict=True):
        why = explain(model, row)
        assert why.prediction == prediction
        if isinstance(model, Tree):
            assert_rules_meet_routes(model, row)
            continue
        expected = expected[:, model.classes.index(prediction)] if model.classes else expected
        found = {part.feature: part.amount for part in why.contributions}
        assert [found.get(name, 0) for name in model.schema.names] == pytest.approx(expected)


def test_a_path_5000_splits_long():
    node = Leaf(1.0)
    for level in reversed(range(5000)):
        node = ThresholdSplit("x", level, Leaf(0.0), node)
    why = explain(Tree(node, Schema([Numeric("x")])), [1e9])
    assert len(why.to_text(full=True).splitlines()) == 5002


@pytest.mark.parametrize("kind", KINDS[2:])
def test_contributions_add_up_to_the_predicted_output(kind):
    model = random_model(kind, 1)
    for row in random_rows(10, 0):
        why = explain(model, row)
        assert [why.prediction] == predict(model, [row]).tolist()
        chosen = model.classes.index(why.prediction) if model.classes else 0
        expected = obvious.output(model, row)[chosen]
        if kind == "logit":
            expected = np.log(expected / (1 - expected))
        elif isinstance(model, Boosted):
            expected = obvious.scores(model, row)[chosen]
        amounts = [part.amount for part in why.contributions]
        assert why.base + sum(amounts) == pytest.approx(expected)
        assert amounts == sorted(amounts, key=abs, reverse=True)
        assert all(part.value == row[part.feature] for part in why.contributions)


def test_an_ensemble_prints_its_largest_contributions():
    schema = Schema([Numeric(f"x{i}") for i in range(12)], "price")
    stumps = [ThresholdSplit(f"x{i}", 0, Leaf(0.0), Leaf(2.0 * (i + 1))) for i in range(12)]
    printed = lines(Boosted([Tree(stump, schema) for stump in stumps], schema), [1] * 12)
    assert [line.split() for line in printed[:4] + printed[-2:]] == [
        ["price:", "156"],
        ["price"],
        ["on", "average", "78.00"],
        ["x11", "=", "1", "+12.00"],
        ["2", "more", "+3.00"],
        ["this", "row", "156.00"],
    ]


def test_a_blended_vote_is_explained_by_probabilities():
    forest, row = Forest([TREE], voting="majority"), {"age": None, "job": "p"}
    assert explain(forest, row | {"age": 1}).output == "share of votes for hi"
    averaged = explain(attrs.evolve(forest, voting="average"), row)
    why = explain(forest, row)
    assert (why.output, why.contributions) == ("mean probability of hi", averaged.contributions)


@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
def test_an_unseen_date_is_shown_as_a_date():
    root = Split("day", [Branch({"2023-01-01"}, Leaf(1.0))])
    tree = Tree(root, Schema([Categorical("day", ["2023-01-01"])]))
    assert "day = 2024-01-01 (never seen" in str(explain(tree, [datetime(2024, 1, 1)]))
