"""The ranked rules that a manager reads."""

import numpy as np
import pytest

from tests.export.models import AB, counted
from treefold import (
    Costs,
    DataError,
    ThresholdSplit,
    Tree,
    c45,
    cart,
    dataset,
    fit,
    load_sample,
    predict,
    rule_report,
)
from treefold.criteria import absolute_error
from treefold.stopping import MaxDepth

# One in 20 cheap loans goes bad, and two in five dear ones.
LOANS = {"rate": [5.0] * 20 + [15.0] * 5, "loan": ["bad"] + ["good"] * 22 + ["bad"] * 2}


def loans(**options):
    data = dataset(LOANS, "loan")
    return fit(cart(**options), data), data


def test_rules_are_ranked_by_the_rarer_class_and_a_minority_prediction_is_explained():
    assert str(rule_report(*loans(class_weights={"bad": 4, "good": 1}))).splitlines() == [
        "loan is bad in 12.0% of the 25 training rows.",
        "",
        "Rule 1: 40.0% bad, 3.33 times the average",
        "  if  rate > 10",
        "  5 rows, 20.0% of all, 66.7% of the bad ones; predicts bad *",
        "",
        "Rule 2: 5.0% bad, 0.42 times the average",
        "  if  rate ≤ 10",
        "  20 rows, 80.0% of all, 33.3% of the bad ones; predicts good",
        "",
        "* Most of these rows are not bad. But the tree was told that each bad row it overlooks "
        "costs as much as",
        "  4 false alarms, so it predicts bad wherever more than 20.0% are.",
    ]


@pytest.mark.parametrize(("bad", "expected"), [(24, "good"), (26, "bad")])
def test_the_share_quoted_is_where_the_prediction_changes(bad, expected):
    costs = Costs([[1, 7], [2, 0]], actual=["bad", "good"], predicted=["bad", "good"])
    assert "more than 25.0% are" in str(rule_report(*loans(costs=costs)))
    data = dataset({"x": [0] * 100}, ["bad"] * bad + ["good"] * (100 - bad))
    assert predict(fit(cart(costs=costs), data), data[:1]).tolist() == [expected]


def test_a_tree_that_predicts_one_class_says_so():
    assert "Every rule predicts good" in str(rule_report(*loans()))


def test_another_class_can_be_chosen():
    columns = rule_report(*loans(), about="good").columns()
    assert columns["share"] == [0.95, 0.6]
    assert columns["lift"] == pytest.approx([0.95 / 0.88, 0.6 / 0.88])


def test_or_missing_stays_where_training_had_gaps_or_is_not_given():
    data = load_sample("penguins")
    tree = fit(cart(stop=MaxDepth(2)), data)
    assert "(island = Biscoe or missing)" in str(rule_report(tree))
    assert "and island = Biscoe\n" in str(rule_report(tree, data))
    assert "(flipper_length_mm ≤ 206.5 or missing)" in str(rule_report(tree, data))
    assert "missing" not in str(rule_report(tree, missing=False))


def test_with_three_classes_each_rule_gives_its_own():
    data = load_sample("penguins")
    columns = rule_report(fit(cart(stop=MaxDepth(2)), data)).columns()
    assert columns["then"] == ["Adelie", "Chinstrap", "Chinstrap", "Gentoo"]
    assert columns["lift"][-1] == pytest.approx(1 / np.mean(data.y == 2))


@pytest.mark.parametrize(("y", "lifts"), [([1.0, 3.0], [1.5, 0.5]), ([-1.0, 1.0], [None, None])])
def test_a_number_is_ranked_by_its_mean(y, lifts):
    report = rule_report(fit(cart(), dataset({"x": [0, 1]}, y)))
    assert (report.columns()["mean"], report.columns()["lift"]) == (y[::-1], lifts)
    assert f"Rule 1: average {y[1]:g}" in str(report)


def test_an_average_is_a_mean_though_the_tree_predicts_medians():
    data = dataset({"x": [0, 0, 0, 1]}, [1.0, 1.0, 7.0, 11.0])
    report = rule_report(fit(cart(criterion=absolute_error), data))
    assert report.columns()["mean"] == [11, 3]
    assert "averages 5 over" in str(report)
    assert "1 row, 25.0% of all\n" in str(report)
    assert "3 rows, 75.0% of all; predicts 1" in str(report)


def test_shares_that_a_constraint_clipped_are_noted():
    cells = [(0, 0, 0), (0, 1, 8), (1, 0, 6), (1, 1, 10), (2, 0, 10), (2, 1, 10)]
    rows = [(x, z, "yes" if row < count else "no") for x, z, count in cells for row in range(10)]
    data = dataset(dict(zip("xzy", zip(*rows, strict=True), strict=True)), "y")
    assert "set by a constraint" in str(rule_report(fit(cart(monotone={"x": 1}), data)))
    assert "set by a constraint" not in str(rule_report(fit(cart(), data)))


def test_weighted_rows_and_blends_are_noted():
    data = dataset(LOANS, "loan", weights=[1.0] * 23 + [9.0] * 2)
    assert "every share and average is by weight" in str(rule_report(fit(cart(), data)))
    assert "is shared among" in str(rule_report(fit(c45(), load_sample("weather"))))


def test_a_rule_that_no_row_met_is_left_out():
    tree = Tree(ThresholdSplit("x", 0, counted(3, 2), counted(0, 0)), AB)
    assert len(rule_report(tree).rules) == 1


def test_wrong_arguments_are_refused():
    tree, _ = loans()
    with pytest.raises(DataError, match="no class 'late'"):
        rule_report(tree, about="late")
    with pytest.raises(DataError, match="must be a Dataset, not a dict"):
        rule_report(tree, LOANS)
