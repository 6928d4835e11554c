import math
import pickle
from datetime import datetime

import pytest
from hypothesis import given, settings

from tests.export import models
from tests.export.models import AB, AWKWARD, NUMBER, counted, staircase
from treefold import (
    Branch,
    Categorical,
    Categories,
    DataError,
    Forest,
    Interval,
    Leaf,
    Schema,
    Split,
    ThresholdSplit,
    Time,
    Tree,
    leaves,
    predict,
    predict_proba,
    to_rules,
)
from treefold.testing import trees


def share_of(rule, row):
    cells = {k: v.timestamp() if isinstance(v, datetime) else v for k, v in row.items()}
    return math.prod(condition.share(cells[condition.feature]) for condition in rule.conditions)


def assert_rules_predict(tree, rows):
    rules = to_rules(tree)
    assert [rule.value for rule in rules] == [leaf.value for leaf in leaves(tree)]
    predictions = predict(tree, rows).tolist()
    outputs = predict_proba(tree, rows).tolist() if tree.classes else predictions
    for row, prediction, output in zip(rows, predictions, outputs, strict=True):
        met = [(rule, share) for rule in rules if (share := share_of(rule, row))]
        assert sum(share for _, share in met) == pytest.approx(1)
        if len(met) == 1:
            assert met[0][0].value == prediction
        if tree.classes:
            mixed = [sum(r.summary.shares.get(c, 0) * s for r, s in met) for c in tree.classes]
            assert mixed == pytest.approx(output)
        else:
            assert sum(rule.value * share for rule, share in met) == pytest.approx(output)


@settings(max_examples=80)
@given(models.with_rows(trees()))
def test_rules_agree_with_predict_on_generated_trees(case):
    assert_rules_predict(*case)


@pytest.mark.parametrize("learner", ["cart", "c45"])
def test_rules_agree_with_predict_on_fitted_trees(learner):
    rows = models.rows_of(models.blanked("credit_g")[450:550])
    assert_rules_predict(models.fitted(learner, "credit_g"), rows)


def premises(tree):
    return to_rules(tree).columns()["if"]


def test_thresholds_on_one_feature_merge_and_are_not_rounded():
    tree = staircase([0.0015, 0.0035, 1 / 3], missing=1)
    assert to_rules(tree).rules[1].conditions == (Interval("x", 0.0015, 0.0035),)
    assert premises(tree) == [
        "x ≤ 0.0015",
        "0.0015 < x ≤ 0.0035",
        "0.0035 < x ≤ 0.3333333333333333",
        "(x > 0.3333333333333333 or missing)",
    ]


def test_category_sets_merge_and_take_in_what_no_branch_lists():
    inner = Split("c", [Branch({"a"}, Leaf(1.0)), Branch({"b", "d"}, Leaf(2.0))])
    root = Split("c", [Branch({"a", "b", "c"}, inner), Branch({"d"}, Leaf(3.0))], missing=1)
    tree = Tree(root, Schema([Categorical("c", "abcd")]))
    assert to_rules(tree).rules[0].conditions == (Categories("c", ("a", "c")),)
    assert premises(tree) == ["c in {a, c}", "c = b", "(c = d or missing)"]


def test_a_category_that_a_blending_split_does_not_list_passes_in_part():
    root = Split("c", [Branch({"a"}, counted(1, 0)), Branch({"b"}, counted(0, 3))], missing="blend")
    rules = to_rules(Tree(root, Schema([Categorical("c", "abz")], "y", "ab")))
    assert rules.rules[0].conditions == (
        Categories("c", ("a",), missing=0.25, partial=(("z", 0.25),)),
    )
    assert rules.columns()["blended"][1] == "c missing 75.0%, c = z 75.0%"


def test_each_of_10_000_branches_names_only_its_own_category():
    root = Split("c", [Branch({code}, Leaf(1.0)) for code in range(10_000)], missing="blend")
    rules = to_rules(Tree(root, Schema([Categorical("c", range(10_000))])))
    assert rules.rules[7].conditions == (Categories("c", (7,), missing=1e-4),)


def test_presence_reads_as_missing():
    tree = Tree(ThresholdSplit("x", math.inf, Leaf("a"), Leaf("b"), missing=1), AB)
    assert premises(tree) == ["x is not missing", "x is missing"]


def test_a_leaf_that_no_row_can_reach_says_so():
    assert premises(staircase([2, 1]))[1] == "x in {}"


def test_times_print_as_times():
    assert premises(staircase([86_415], schema=Schema([Time("x")])))[1] == "x > 1970-01-02 00:00:15"


def test_support_confidence_and_blends_are_stated():
    tree = Tree(ThresholdSplit("x", 0, counted(3, 2), counted(0, 4), missing="blend"), AB)
    assert str(to_rules(tree)).splitlines() == [
        "if x ≤ 0 then y = a  [support 55.6%, confidence 60.0%]",
        "if x > 0 then y = b  [support 44.4%, confidence 100.0%]",
        'A missing or unseen value meets the conditions that say "missing".',
        "A row that meets no rule gets a blend of those it could meet, by weight.",
    ]
    frame = to_rules(tree).to_frame()
    assert list(frame.columns) == ["if", "then", "rows", "support", "confidence", "blended"]
    assert frame["support"].tolist() == [5 / 9, 4 / 9]
    assert frame["blended"].tolist() == ["x missing 55.6%", "x missing 44.4%"]


def test_a_lone_leaf_is_one_rule():
    assert str(to_rules(Tree(Leaf(2.5), NUMBER))) == "if true then y = 2.5  [support 100.0%]"


def test_awkward_text_stays_on_its_line_and_out_of_the_markup():
    rules = to_rules(models.awkward_tree())
    assert len(str(rules).splitlines()) == len(rules) + 1
    assert set(rules.columns()["then"]) == set(AWKWARD)
    assert "&lt;/script&gt;" in rules._repr_html_()
    assert "</script>" not in rules._repr_html_()


def test_depth_5000_gives_short_rules_that_are_values():
    rules = to_rules(staircase(range(5000)))
    assert rules.rules[4999].conditions == (Interval("x", 4998, 4999),)
    assert {pickle.loads(pickle.dumps(rules))} == {rules}


def test_an_ensemble_is_refused():
    with pytest.raises(DataError, match="to_rules needs a Tree, not a Forest"):
        to_rules(Forest([Tree(Leaf("a"), AB)]))
