"""No shortcut changes a tree: its twin is the same learner with every candidate scored."""

import attrs
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.growth.tables import WEIGHTS, random_table, splits
from treefold import c45, cart, dataset, fit, gradient_boosting, random_forest, threshold_scores
from treefold._parallel.threads import Threads
from treefold.criteria import (
    entropy,
    gini,
    hellinger,
    impurity,
    misclassification,
    split_score,
    twoing,
    variance,
)
from treefold.growth.columns import ascending
from treefold.growth.planning import plan_for
from treefold.growth.scan.arrays import CLASS_RUNS, LOGS, NO_SKIP, SQUARES
from treefold.model.flat import Flat
from treefold.model.tree import flat_form
from treefold.stopping import MaxDepth

KINDS = ["real", "real", 3, 40, 400, "abc", "abcdefghijklmnopqrst"]


def every_cut(candidates, min_leaf):
    """The default rule, but as a hook of one's own, which turns every shortcut off."""
    return candidates.rows.min(axis=0) >= min_leaf


def skipped(learner, data):
    return plan_for(learner, data, Threads()).skip


def long_tables(classes):
    return st.builds(
        random_table,
        seed=st.integers(0, 10**6),
        rows=st.sampled_from([70, 300, 1500, 7000]),
        kinds=st.lists(st.sampled_from(KINDS), min_size=1, max_size=4),
        classes=st.just(classes),
        absent=st.sampled_from([0.0, 0.0, 0.1, 0.6]),
        weights=st.sampled_from(tuple(WEIGHTS)),
        noise=st.sampled_from([0.0, 0.2, 3.0]),
    )


@pytest.mark.parametrize("criterion", [gini, entropy, misclassification, hellinger], ids=str)
@settings(max_examples=20)
@given(drawn=st.data())
def test_a_tree_of_two_classes_is_the_tree_of_all_the_candidates(criterion, drawn):
    data = drawn.draw(long_tables(2))
    learner = cart(
        criterion=criterion,
        stop=MaxDepth(6),
        min_leaf=drawn.draw(st.sampled_from([1, 1, 3, 30])),
        missing=drawn.draw(st.sampled_from(["learn", "blend"])),
        bins=drawn.draw(st.sampled_from([None, None, 255])),
    )
    twin = attrs.evolve(learner, allow=every_cut)
    assert skipped(twin, data) == NO_SKIP
    assert splits(fit(learner, data)) == splits(fit(twin, data))


@impurity(concave=True, running_sum="squares")
def thrice_gini(counts):
    return 3 - 3 * ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


@impurity(concave=True)
def gini_but_for_one_class(counts):
    shares = counts / counts.sum(axis=0)
    return gini.formula(counts) + 1e-3 * shares[-1] * (1 - shares[-1])


@pytest.mark.parametrize(
    ("criterion", "skip"),
    [
        (thrice_gini, SQUARES),
        (entropy, LOGS),
        (gini_but_for_one_class, CLASS_RUNS),
        (twoing, CLASS_RUNS),
    ],
    ids=str,
)
@settings(max_examples=15)
@given(drawn=st.data())
def test_a_tree_of_many_classes_is_the_tree_of_all_the_candidates(criterion, skip, drawn):
    data = drawn.draw(long_tables(drawn.draw(st.sampled_from([3, 7]))))[:1500]
    learner = cart(
        criterion=criterion,
        stop=MaxDepth(7),
        categories="one_hot",
        min_leaf=drawn.draw(st.sampled_from([1, 1, 3, 30])),
        missing=drawn.draw(st.sampled_from(["learn", "blend"])),
    )
    assert skipped(learner, data) == skip
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_wide_tolerance_reads_every_candidate_in_order(classes):
    data, learner = (
        random_table(1, 2000, KINDS[:4], classes),
        cart(stop=MaxDepth(3), tolerance=0.01),
    )
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


@impurity(task="regression", concave=True)
def capped_variance(sums):
    return np.minimum(sums[2] / sums[0] - (sums[1] / sums[0]) ** 2, 10)


def test_nothing_is_guessed_of_an_honest_criterion():
    data = dataset({"x": range(5)}, [5.0, 10.0, 5.0, 0.0, 15.0])
    root = fit(cart(criterion=capped_variance), data).root
    assert (root.threshold, root.gain) == (2.5, pytest.approx(8 / 3))


@pytest.mark.parametrize("run", [1, 5, 12, 33])
@pytest.mark.parametrize("criterion", [gini, misclassification], ids=str)
def test_the_first_of_many_equal_cuts_wins(criterion, run):
    x = np.arange(run * 40)
    data, learner = dataset({"up": x, "down": -x}, x // run % 2), cart(criterion=criterion)
    assert splits(fit(learner, data)) == splits(fit(attrs.evolve(learner, allow=every_cut), data))


def test_there_is_room_even_if_every_cut_survives():
    x = np.arange(20_000.0)
    assert fit(cart(stop=MaxDepth(1)), dataset({"x": x, "y": x})).root.threshold == 9999.5


@pytest.mark.parametrize("classes", [2, 4])
@pytest.mark.parametrize("scale", [1e-200, 1e200])
def test_extreme_weights_keep_the_splits(scale, classes):
    data, learner = random_table(5, 3000, KINDS[:6], classes, 0.1, "real"), cart(stop=MaxDepth(4))
    scaled = attrs.evolve(data, weights=data.weights * scale)
    assert splits(fit(learner, scaled)) == splits(fit(learner, data))


@impurity(task="regression", concave=True)
def deviation(sums):
    return np.sqrt(variance.formula(sums).clip(0))


@split_score(classes=2, concave=True)
def rising(children, *, parent):
    """Convex, but it minds which branch is which."""
    return children[0, 0] / parent[0] - children[0, 1] / parent[1]


@pytest.mark.parametrize(("criterion", "classes"), [(deviation, 0), (rising, 2)], ids=str)
def test_a_criterion_that_heeds_more_than_two_sums_sees_every_cut(criterion, classes):
    data, learner = random_table(1, 900, ["real"], classes), cart(criterion=criterion)
    tree = fit(attrs.evolve(learner, stop=MaxDepth(1)), data)
    assert tree.root.gain == pytest.approx(max(threshold_scores(tree, learner, data, "x0").scores))


@split_score(classes=2, concave=True)
def even_gini(children, *, weights):
    """It claims to be concave, and then vetoes."""
    even = weights.min(axis=0) > 0.3 * weights.sum(axis=0)
    return np.where(even, -gini.total(children, weights), -np.inf)


def test_a_vetoed_candidate_hides_no_other():
    x = np.arange(2000)
    assert fit(cart(criterion=even_gini), dataset({"x": x}, x < 100)).root.threshold == 600.5


@pytest.mark.parametrize("classes", [0, 2, 4])
@pytest.mark.parametrize("table", [4, 2**16])
def test_tables_and_both_kinds_of_list_grow_one_tree(classes, table, monkeypatch):
    data, learner = random_table(4, 2000, KINDS, classes, 0.1, "real"), cart(min_leaf=3)
    presorted = fit(learner, data)
    monkeypatch.setattr("treefold.growth.columns._MOST_CODED", 10**9)
    monkeypatch.setattr("treefold.growth.scan.arrays._TABLE_NUMBERS", table)
    assert splits(fit(learner, data)) == splits(presorted)


@pytest.mark.parametrize("classes", [0, 2, 3])
def test_kept_histograms_grow_the_trees_that_fresh_sums_do(classes, monkeypatch):
    data = random_table(6, 30_000, KINDS, classes, 0.1, "real")
    learner = gradient_boosting(rounds=2, depth=4, min_leaf=50, categories="subsets")
    kept = fit(learner, data, threads=2)
    monkeypatch.setattr("treefold.growth.histograms._MOST_BINS", 0)
    assert list(map(splits, fit(learner, data).trees)) == list(map(splits, kept.trees))


@pytest.mark.parametrize("size", [1, 2, 255, 256, 70_000])
def test_values_packed_with_their_rows_come_out_in_order(size):
    random = np.random.default_rng(size)
    real, odd = random.normal(size=size), [0.0, -0.0, np.inf, -np.inf, np.nan, -np.nan, 1.0, -1.0]
    close = 1 + random.integers(4, size=size) * 2.0**-52
    holed = np.where(random.random(size) < 0.2, np.nan, real)
    columns = [real.round(), real.astype(np.float32), random.choice(odd, size), close, holed, real]
    for values in np.array(columns), np.array(columns[-1:]):
        order = ascending(values)
        assert (np.sort(order) == np.arange(size)).all()
        np.testing.assert_array_equal(np.take_along_axis(values, order, axis=1), np.sort(values))


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize(
    "learner",
    [cart(), c45(), random_forest(trees=3), gradient_boosting(rounds=3, categories="one_hot")],
)
def test_levels_that_are_finished_at_once_give_the_same_model(learner, batch, monkeypatch):
    def flat():
        model = fit(learner, random_table(8, 1000, KINDS, 2, 0.1, "real"))
        return Flat.joined(list(map(flat_form, getattr(model, "trees", [model]))))

    at_the_end = flat()
    monkeypatch.setattr("treefold.growth.level.BATCH", batch)
    assert flat().same_as(at_the_end)


def test_a_light_branch_is_not_lost_beside_a_heavy_one():
    data = dataset({"x": [1, 2, 3]}, [0.0, 0.0, 1.0], weights=[1e30, 1e30, 1.0])
    assert fit(cart(), data).root.threshold == 2.5
