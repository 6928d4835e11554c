"""SQL, Python and ONNX give `predict`'s answer on every row."""

import math
from datetime import UTC, datetime, timedelta
from functools import partial

import pytest
from hypothesis import given, settings

from tests.export import models
from tests.export.models import AB, AWKWARD, NUMBER, counted, neighbours, staircase
from tests.export.targets import DIALECTS, connected, in_database, in_onnx, in_python
from treefold import (
    Boosted,
    Branch,
    Categorical,
    Costs,
    Forest,
    Leaf,
    Numeric,
    Schema,
    Split,
    ThresholdSplit,
    Time,
    Tree,
    predict,
)


@pytest.fixture(scope="module", params=[*DIALECTS, "python", "onnx"])
def run(request):
    if request.param in DIALECTS:
        with connected(request.param) as connection:
            yield partial(in_database, connection, request.param)
    else:
        yield {"python": in_python, "onnx": in_onnx}[request.param]


@pytest.fixture
def infinities(request):
    if request.node.callspec.params["run"] == "mysql":
        pytest.skip("MySQL has no infinity")


def xs(*values):
    return [{"x": value} for value in values]


def assert_agrees(run, model, rows):
    expected = predict(model, rows).tolist()
    rounded = pytest.approx(expected, rel=1e-12, abs=1e-13)
    assert run(model, rows) == (expected if model.classes else rounded)


@pytest.mark.parametrize("kind", models.GENERATED)
def test_generated_models_agree(run, kind):
    @settings(max_examples=15)
    @given(models.with_rows(models.GENERATED[kind]))
    def agrees(case):
        assert_agrees(run, *case)

    agrees()


@pytest.mark.parametrize(("learner", "name"), models.FITTED)
def test_fitted_models_agree_on_blanked_tables(run, learner, name):
    assert_agrees(run, models.fitted(learner, name), models.rows_of(models.blanked(name)))


@pytest.mark.parametrize("learner", ["cart", "forest", "boosting"])
def test_regressions_with_no_blend_agree_to_the_last_bit(run, learner):
    model, rows = models.fitted(learner, "cpu"), models.rows_of(models.blanked("cpu"))
    assert run(model, rows) == predict(model, rows).tolist()


def test_thresholds_and_their_neighbours_fall_on_the_right_side(run):
    thresholds = models.hard_floats(60)
    values = [value for threshold in thresholds for value in neighbours(threshold)]
    expected = [sum(threshold < value for threshold in thresholds) for value in values]
    assert run(staircase(thresholds), xs(*values)) == expected


def test_leaves_keep_every_bit(run):
    numbers = models.hard_floats(60)
    branches = [Branch({code}, Leaf(number)) for code, number in enumerate(numbers)]
    tree = Tree(Split("x", branches), Schema([Categorical("x", range(len(numbers)))]))
    assert run(tree, xs(*range(len(numbers)))) == numbers


def test_infinities_are_values_and_nan_is_missing(run, infinities):
    tree = staircase([-math.inf, 0.5, 1.7976931348623157e308])
    assert run(tree, xs(-math.inf, -1e308, 1e308, math.inf, math.nan, None)) == [0, 1, 2, 3, 0, 0]


def test_a_split_on_presence(run, infinities):
    tree = Tree(ThresholdSplit("x", math.inf, Leaf("a"), Leaf("b"), missing=1), AB)
    assert run(tree, xs(5.0, math.inf, -math.inf, math.nan, None)) == list("aaabb")


def test_times_are_compared_to_the_microsecond(run):
    instants = [
        datetime(1969, 12, 31, 23, 59, 58, 999_999, UTC),
        datetime(2024, 3, 1, 12, 0, 15, tzinfo=UTC),
        datetime(2024, 3, 1, 12, 0, 45, 999_600, UTC),
    ]
    tree = staircase([time.timestamp() for time in instants], schema=Schema([Time("x")]))
    times = [time + timedelta(microseconds=step) for time in instants for step in (-1, 0, 1)]
    assert run(tree, xs(*times, None)) == [0, 0, 1, 1, 1, 2, 2, 2, 3, 0]


def test_a_blend_pools_the_leaves_by_weight(run):
    tree = Tree(ThresholdSplit("x", 0, counted(3, 2), counted(0, 4), missing="blend"), AB)
    assert run(tree, xs(-1.0, 1.0, None, math.nan)) == ["a", "b", "b", "b"]


def test_a_whole_row_gets_its_leaf_and_a_blended_one_the_cheapest_class(run):
    costs = Costs.from_class_weights({"a": 1, "b": 10})
    root = ThresholdSplit("x", 0, counted(3, 2), counted(0, 0), missing="blend")
    assert run(Tree(root, AB, costs=costs), xs(-1.0, None)) == ["a", "b"]


def test_a_tie_within_rounding_goes_to_the_first_class(run):
    forest = Forest([Tree(counted(0.3, 0.1 + 0.2), AB)])
    assert run(forest, xs(0.0)) == ["a"]


def test_categories_match_exactly(run):
    column = Categorical("x", ["red", "Red", "red ", "1", "1.0", "unlisted"])
    branches = [Branch({value}, Leaf(float(i))) for i, value in enumerate(column.values[:5])]
    tree = Tree(Split("x", (*branches, Branch(set(), Leaf(9.0))), missing=5), Schema([column]))
    assert run(tree, xs(*column.values, "RED", None)) == [0, 1, 2, 3, 4, 9, 9, 9]


def test_float_categories_and_classes(run, infinities):
    values = [0.1, 1 / 3, math.inf]
    root = Split("x", [Branch({value}, Leaf(value)) for value in values], missing=1)
    tree = Tree(root, Schema([Categorical("x", values)], "y", values))
    assert run(tree, xs(*values, 0.2, math.nan)) == [*values, 1 / 3, 1 / 3]


def test_a_split_that_lists_no_category(run):
    root = Split("x", [Branch(set(), Leaf(1.0)), Branch(set(), Leaf(3.0))], missing="blend")
    assert run(Tree(root, Schema([Categorical("x", ["a"])])), xs("a", None)) == [2, 2]


@pytest.mark.parametrize("missing", [0, "blend"])
def test_awkward_text_stays_text(run, missing):
    tree = models.awkward_tree(missing)
    own = {name: name for name in AWKWARD}
    rows = [own | {name: text} for name in AWKWARD for text in (*AWKWARD, None)]
    assert_agrees(run, tree, rows)


@pytest.mark.parametrize(
    ("model", "expected"),
    [
        (Tree(Leaf("b"), AB), "b"),
        (Tree(Leaf(2), NUMBER), 2.0),
        (Forest([Tree(Leaf(1), NUMBER), Tree(Leaf(2), NUMBER)]), 1.5),
        (Forest([Tree(Leaf("a"), Schema([Numeric("x")], "y", ["a"]))]), "a"),
        (Boosted((), NUMBER, intercept=(0.25,)), 0.25),
        (Boosted((), AB, intercept=(0.25,), link="logit"), "b"),
    ],
)
def test_models_with_no_split(run, model, expected):
    assert run(model, xs(1.0, None)) == [expected] * 2


@pytest.mark.parametrize("voting", ["average", "majority"])
def test_no_rows_give_no_predictions(run, voting):
    assert run(Forest([staircase([1, 2], missing="blend", schema=AB)], voting=voting), []) == []


@pytest.mark.parametrize("missing", [0, 1, "blend"])
@pytest.mark.parametrize("schema", [AB, NUMBER], ids=["classes", "number"])
def test_depth_120(run, schema, missing):
    tree = staircase(range(120), missing=missing, schema=schema)
    assert_agrees(run, tree, xs(*map(float, range(-1, 122)), None))


@pytest.mark.parametrize(("depth", "missing"), [(5000, 0), (1199, "blend")])
def test_very_deep_trees(run, depth, missing):
    tree = staircase(range(depth), missing=missing)
    assert_agrees(run, tree, xs(0.0, 700.5, depth - 1.0, 1e9, None))


@pytest.mark.parametrize("missing", [1, "blend"])
def test_a_complete_tree(run, missing):
    assert_agrees(run, models.balanced(10, missing=missing), xs(0.0, 511.0, 512.0, 1023.0, None))


def stumps(below, above, schema, missing=0, count=1001):
    roots = (ThresholdSplit("x", i, below, above, missing=missing) for i in range(count))
    return [Tree(root, schema) for root in roots]


@pytest.mark.parametrize(
    "build",
    [
        lambda: Boosted(stumps(Leaf(0.1), Leaf(0.7), NUMBER), NUMBER),
        lambda: Forest(stumps(counted(2, 1), counted(1, 2), AB)),
    ],
    ids=["boosted", "forest"],
)
def test_1001_trees(run, build):
    assert_agrees(run, build(), xs(-1.0, 500.0, 501.0, 2000.0, None))


def test_more_blended_votes_than_one_layer_of_a_query_holds(run, monkeypatch):
    monkeypatch.setattr("treefold.export.sql.layers.LAYER_WIDTH", 8)
    forest = Forest(stumps(counted(2, 1), counted(1, 3), AB, "blend", 21), voting="majority")
    assert run(forest, xs(-1.0, 10.0, 11.0, None)) == list("aabb")


def test_many_classes(run):
    classes = tuple(range(130))
    root = ThresholdSplit("x", 0, Leaf(0), ThresholdSplit("x", 101, Leaf(101), Leaf(129)))
    tree = Tree(root, Schema([Numeric("x")], "y", classes))
    assert run(Forest([tree]), xs(0.0, 101.0, 200.0)) == [0, 101, 129]


def scored(*scores):
    branches = [Branch({code}, Leaf(float(score))) for code, score in enumerate(scores)]
    return Tree(Split("x", branches), Schema([Categorical("x", range(len(scores)))]))


def test_exp_may_overflow_and_underflow(run, infinities):
    tree = scored(-1e6, -746, -700, 0, 709.7, 710, 1e6)
    expected = [0, 0, math.exp(-700), 1, math.exp(709.7), math.inf, math.inf]
    found = run(Boosted([tree], tree.schema, link="log"), xs(*range(7)))
    assert found == pytest.approx(expected, rel=1e-12, abs=1e-307)


@pytest.mark.parametrize("costs", [None, Costs.from_class_weights({"a": 0.001, "b": 0.002})])
def test_extreme_scores_still_decide(run, costs):
    tree, zero = scored(-1e6, -744, 744, 1e6), scored(0, 0, 0, 0)
    schema = Schema(tree.schema.features, "y", ["a", "b"])
    logit = Boosted([tree], schema, link="logit", costs=costs)
    softmax = Boosted([zero, tree], schema, intercept=(0, 0), link="softmax", costs=costs)
    assert run(logit, xs(*range(4))) == run(softmax, xs(*range(4))) == list("aabb")
