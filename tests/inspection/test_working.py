import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from wcwidth import wcswidth

from tests.support import reference, table
from treefold import (
    DataError,
    Leaf,
    StrategyError,
    ThresholdSplit,
    Tree,
    arithmetic,
    c45,
    cart,
    dataset,
    fit,
    gain,
    gains,
    id3,
    load_sample,
    random_forest,
    threshold_scores,
    walk,
)
from treefold.criteria import absolute_error, entropy, gain_ratio, gini, twoing
from treefold.pruning import MaxLeaves
from treefold.stopping import MaxDepth, MinGain
from treefold.testing import datasets

LEARNERS = [
    cart(),
    id3(),
    c45(prune=None),
    cart(bins=3, min_leaf=2),
    cart(criterion=twoing, categories="one_hot"),
    id3(criterion=gain_ratio),
]


def working(learner, data):
    return gains(fit(learner, data), learner, data)


def test_the_watermelon_gain_tables_and_ties():
    book, found = reference("textbook")["watermelon_2"], working(id3(), table("watermelon_2"))
    by_path = {tuple(step.replace(" ", "") for step in node.path): node for node in found}
    assert {g.feature: g.score for g in found[()].gains} == pytest.approx(book["gain"])
    for feature, score in book["gain_under_纹理=清晰"].items():
        assert by_path["纹理=清晰",][feature].score == pytest.approx(score)
    ties = {path: list(node.best) for path, node in by_path.items() if len(node.best) > 1}
    assert ties == {tuple(tie["path"]): tie["tied"] for tie in book["ties"]}
    assert all(by_path[tuple(tie["path"])].chosen == tie["book_takes"] for tie in book["ties"])
    empty = [list(path) for path, node in by_path.items() if node.stopped == "no rows"]
    assert empty == book["empty_branches"]


def test_chinese_tables_line_up():
    data = dataset({"色泽": ["青", "乌黑", "青"], "x": [1, 2, 3], "好瓜": ["是", "否", "否"]})
    rows = str(working(id3(), data)[()]).splitlines()[2:]
    assert len({wcswidth(row[: row.index("0.")]) for row in rows}) == 1


@given(datasets(task="classification"), st.sampled_from(LEARNERS))
def test_the_working_agrees_with_the_tree(data, learner):
    tree = fit(learner, data)
    found = gains(tree, learner, data)
    assert [node.address for node in found] == [address for address, _ in walk(tree)]
    for address, node in walk(tree):
        here = found[address]
        assert (here.rows, here.weight) == (node.summary.rows, pytest.approx(node.summary.weight))
        if isinstance(node, Leaf):
            assert here.chosen is None
            assert here.stopped != "pruned or edited" or learner.tidy
            continue
        assert here.chosen == node.feature == here.best[0]
        assert here[node.feature].score == pytest.approx(node.gain, abs=1e-9)
        worked = arithmetic(tree, learner, data, at=address)
        assert worked.score == pytest.approx(node.gain, abs=1e-9)
        if isinstance(node, ThresholdSplit):
            cuts = threshold_scores(tree, learner, data, node.feature, at=address)
            assert max(cuts.scores) == pytest.approx(node.gain, abs=1e-6)
            assert here[node.feature].threshold == node.threshold in cuts.thresholds


@pytest.mark.parametrize(
    ("learner", "reason"),
    [
        (id3(stop=MaxDepth(1) | MinGain(0.1)), "MaxDepth(depth=1)"),
        (id3(stop=MaxDepth(1) | MinGain(0.5)), "MinGain(gain=0.5)"),
        (id3(min_leaf=8), "no split is allowed"),
        (id3(prune=MaxLeaves(3)), "pruned or edited"),
    ],
)
def test_a_leaf_says_why_growth_stopped(learner, reason):
    found = working(learner, load_sample("weather"))
    assert {node.stopped for node in found} - {None, "pure"} == {reason}
    assert f"a leaf: {reason}" in str(found)


def test_exclusive_or_stops_id3_for_want_of_gain():
    data = dataset({"a": list("xxyy"), "b": list("xyxy"), "y": list("pqqp")})
    root = working(id3(), data)[()]
    assert (root.stopped, root.best) == ("no gain", ("a", "b"))


@pytest.mark.parametrize("learner", [cart(), cart(bins=2)])
def test_a_hand_written_tree_is_followed_through_bins_and_pure_nodes(learner):
    data = dataset({"x": [1, 2, 3, 4, 5, 6], "y": list("aaabab")})
    pure = ThresholdSplit("x", 1.5, Leaf("a"), ThresholdSplit("x", 0, Leaf("a"), Leaf("a")))
    found = gains(Tree(ThresholdSplit("x", 2.5, pure, Leaf("b")), data.schema), learner, data)
    assert [node.rows for node in found] == [6, 2, 1, 1, 0, 1, 4]


def test_c45_shows_the_merit_that_decided():
    root = working(c45(), load_sample("weather"))[()]
    assert root["outlook"].merit == pytest.approx(gain_ratio([[0, 4], [2, 3], [3, 2]]))
    assert root["windy"].merit == -np.inf


def test_the_working_converts_to_a_frame():
    pytest.importorskip("pandas")
    frame = working(id3(), load_sample("weather")).to_frame()
    assert frame[frame.note == "chosen"].feature.tolist() == ["outlook", "windy", "humidity"]
    assert (frame.stopped == "pure").sum() == 5


def test_arithmetic_with_missing_values_and_a_ratio():
    data = dataset({"x": ["p", "p", "q", "q", None], "y": list("aabba")})
    learner = id3(criterion=gain_ratio)
    assert arithmetic(fit(learner, data), learner, data).steps == (
        "entropy(known) = −2/4 log₂(2/4) − 2/4 log₂(2/4) = 1",
        "entropy(x = p) = −2/2 log₂(2/2) = 0",
        "entropy(x = q) = −2/2 log₂(2/2) = 0",
        "gain = 4/5 × (1 − (2/4 × 0 + 2/4 × 0)) = 0.8",
        "split information = −2/5 log₂(2/5) − 2/5 log₂(2/5) − 1/5 log₂(1/5) = 1.522",
        "gain ratio = 0.8 / 1.522 = 0.5256",
    )


def test_arithmetic_of_a_score_on_raw_rows():
    data = dataset({"x": [1, 2, 3, 4], "y": [0.0, 0.0, 6.0, 6.0]})
    learner = cart(criterion=absolute_error)
    assert arithmetic(fit(learner, data), learner, data).steps == ("absolute_error = 3",)


def test_every_threshold_scores_what_the_formula_gives():
    data = load_sample("iris")
    cuts = threshold_scores(fit(cart(), data), cart(), data, "sepalwidth")
    column = data.x[data.schema.position("sepalwidth")]
    assert len(cuts.thresholds) == len(set(column)) - 1
    for threshold, score in zip(cuts.thresholds, cuts.scores, strict=True):
        sides = [np.bincount(data.y[side]) for side in (column <= threshold, column > threshold)]
        inside = sum(side.sum() / 150 * gini(side) for side in sides)
        assert score == pytest.approx(gini([50, 50, 50]) - inside)


def test_missing_values_are_tried_on_both_sides():
    data = dataset({"x": [1, 2, None], "y": list("abb")})
    cuts = threshold_scores(fit(cart(), data), cart(), data, "x")
    assert (cuts.thresholds, cuts.missing) == ((1.5, 1.5, np.inf), ("below", "above", "above"))


def test_a_feature_that_divides_nothing_gains_nothing():
    data = dataset({"x": [1, 1], "y": list("ab")})
    assert attrs.astuple(gain(entropy, data, "x"))[:3] == ("x", 0.0, None)


def test_mistakes_are_named():
    data = load_sample("weather")
    tree = fit(id3(), data)
    with pytest.raises(StrategyError, match="learner"):
        gains(tree, random_forest(), data)
    with pytest.raises(DataError, match="no node"):
        gains(tree, id3(), data)[(7,)]
    with pytest.raises(DataError, match="is a leaf"):
        arithmetic(tree, id3(), data, at=(0,))
    with pytest.raises(DataError, match="categories"):
        threshold_scores(tree, id3(), data, "windy")
    with pytest.raises(DataError, match="no feature 'wind'"):
        gain(entropy, data, "wind")
