"""What holds of every grown tree."""

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pytest import approx

from tests.growth.tables import random_table, splits, tables
from treefold import (
    Leaf,
    c45,
    cart,
    children,
    dataset,
    depth,
    fit,
    id3,
    load,
    predict,
    predict_one,
    save,
    walk,
)
from treefold._native.kernel import forced
from treefold.criteria import (
    Tsallis,
    chi_square,
    entropy,
    gain_ratio,
    gini,
    hellinger,
    impurity,
    misclassification,
    poisson_deviance,
    twoing,
    variance,
)
from treefold.stopping import MaxDepth

any_target = st.builds(
    cart,
    categories=st.sampled_from(["subsets", "one_hot", "multiway"]),
    missing=st.sampled_from(["learn", "blend"]),
    require_gain=st.booleans(),
    bins=st.sampled_from([None, None, 4]),
)
seeds = st.integers(0, 1000)


def split_nodes(tree):
    return [node for _, node in walk(tree) if not isinstance(node, Leaf)]


def shuffled(data, seed):
    return data[np.random.default_rng(seed).permutation(len(data))]


@given(st.sampled_from([gini, entropy, misclassification, Tsallis(0.5), Tsallis(3)]), st.data())
def test_a_concave_impurity_never_loses(criterion, drawn):
    learner = attrs.evolve(drawn.draw(any_target), criterion=criterion)
    tree = fit(learner, drawn.draw(tables((2, 3, 5))))
    assert all(node.gain >= 0 for node in split_nodes(tree))


@given(any_target, tables((0,)), st.sampled_from([variance, poisson_deviance]))
def test_a_concave_deviance_never_loses(learner, data, criterion):
    tree = fit(attrs.evolve(learner, criterion=criterion), attrs.evolve(data, y=abs(data.y)))
    assert all(node.gain >= 0 for node in split_nodes(tree))


@given(st.lists(st.floats(0, 1e9), min_size=1, max_size=9).filter(any))
def test_entropy_is_between_zero_and_the_log_of_the_class_count(counts):
    assert 0 <= entropy(counts) <= np.log2(len(counts)) + 1e-12


@given(any_target, tables(), st.booleans())
def test_children_add_up_to_their_parent(learner, data, at_random):
    tree = fit(attrs.evolve(learner, random_cuts=at_random), data)
    assert tree.root.summary.weight == approx(data.weights.sum())
    for node in split_nodes(tree):
        whole, parts = node.summary, [child.summary for child in children(node)]
        assert sum(part.weight for part in parts) == approx(whole.weight)
        assert sum(part.rows for part in parts) == whole.rows or learner.missing == "blend"
        if data.classes:
            assert np.sum([p.class_weights for p in parts], axis=0) == approx(whole.class_weights)
        else:
            assert sum(p.weight * p.mean for p in parts) == approx(whole.weight * whole.mean)


@given(
    tables(),
    st.sampled_from(
        [
            cart(),
            cart(categories="one_hot"),
            cart(categories="multiway"),
            cart(bins=255),
            cart(max_features=1),
            cart(random_cuts=True),
            cart(random_cuts=True, max_features=1, seed=3),
        ]
    ),
)
def test_an_unpruned_cart_fits_consistent_data_exactly(data, learner):
    _, first = np.unique(np.nan_to_num(data.x, nan=99), axis=1, return_index=True)
    assert predict(fit(learner, data[first]), data[first]).tolist() == data[first].target.tolist()


@given(any_target, tables(), seeds)
def test_row_order_keeps_the_splits(learner, data, seed):
    assert splits(fit(learner, shuffled(data, seed))) == splits(fit(learner, data))


@given(any_target, tables(), st.sampled_from([0.1, 1e-12, 7.0, 1e15]))
def test_scaling_the_weights_keeps_the_splits(learner, data, factor):
    scaled = attrs.evolve(data, weights=data.weights * factor)
    assert splits(fit(learner, scaled)) == splits(fit(learner, data))


@pytest.mark.parametrize("criterion", [twoing, hellinger, chi_square, gain_ratio], ids=str)
def test_rounding_does_not_choose_among_splits_that_score_nothing(criterion):
    x = np.indices((3, 3, 3)).reshape(3, -1).T
    weights = np.array([0.1, 0.7, 0.3])[x].prod(axis=1)
    cells = np.concatenate([x, x])
    data = dataset(cells, [0] * 27 + [1] * 27, weights=np.concatenate([weights, 0.3 * weights]))
    for seed in range(5):
        root = fit(cart(criterion=criterion), shuffled(data, seed)).root
        assert (root.feature, root.threshold, root.gain) == ("x0", 0.5, 0.0)


@given(any_target, tables((0,)), st.sampled_from([(1e-9, 0), (1e12, 0), (1, 2**30), (-1, 0)]))
def test_the_unit_of_the_target_keeps_the_predictions(learner, data, unit):
    data = attrs.evolve(data, y=(data.y * 8).round() / 8)
    factor, offset = unit
    moved = predict(fit(learner, attrs.evolve(data, y=data.y * factor + offset)), data)
    assert (moved - offset) / factor == approx(predict(fit(learner, data), data), abs=1e-5)


@given(any_target, tables(weights=("whole",)))
def test_a_weight_is_a_number_of_copies(learner, data):
    data = attrs.evolve(data, weights=np.append(1, data.weights[1:] - 1))
    copies = data[np.arange(len(data)).repeat(data.weights.astype(int))]
    copies = attrs.evolve(copies, weights=np.ones(len(copies)))
    assert splits(fit(learner, data)) == splits(fit(learner, copies))


@given(any_target, tables(), st.integers(0, 3))
def test_a_depth_limit_gives_the_top_of_the_full_tree(learner, data, limit):
    top = [split for split in splits(fit(learner, data)) if len(split[0]) < limit]
    assert splits(fit(attrs.evolve(learner, stop=MaxDepth(limit)), data)) == top


def rows_of(data):
    def cell(column, x):
        return None if np.isnan(x) else column.values[int(x)] if hasattr(column, "values") else x

    return [list(map(cell, data.schema.features, row)) for row in data.x.T.tolist()]


@given(any_target, tables())
def test_predict_equals_predict_one(learner, data):
    tree = fit(learner, data[::2])
    assert predict(tree, data).tolist() == approx([predict_one(tree, r) for r in rows_of(data)])


@given(learner=any_target | st.just(c45()), data=tables((2, 3)) | tables((0,)))
def test_load_undoes_save(tmp_path, learner, data):
    tree = fit(learner if data.classes else cart(missing=learner.missing), data)
    save(tree, tmp_path / "tree.json")
    assert load(tmp_path / "tree.json") == tree


@impurity(task="classification")
def undeclared_gini(counts):
    return gini.formula(counts)


LARGE_KINDS = ["real", "abcdefg", 300, "real", 5, "real"]


@pytest.mark.parametrize(
    ("learner", "classes"),
    [
        (cart(stop=MaxDepth(7)), 2),
        (cart(stop=MaxDepth(6)), 0),
        (cart(stop=MaxDepth(6), bins=255), 5),
        (cart(stop=MaxDepth(6), random_cuts=True, max_features=3, seed=1), 2),
        (id3(stop=MaxDepth(4)), 3),
    ],
)
def test_thread_count_changes_no_bit_and_row_order_no_split_of_a_large_tree(learner, classes):
    data = random_table(1, 70_000, LARGE_KINDS, classes, 0.05, "real")
    alone = fit(learner, data, threads=1)
    assert depth(alone) == learner.stop.depth
    assert fit(learner, data, threads=3) == alone
    assert splits(fit(learner, shuffled(data, 0), threads=2)) == splits(alone)


@pytest.mark.parametrize("missing", ["learn", "blend"])
def test_shortcuts_change_no_split_of_a_large_tree(missing):
    data = random_table(2, 40_000, LARGE_KINDS, 2, 0.05, noise=0.3)
    learner = cart(stop=MaxDepth(5), missing=missing)
    slow = attrs.evolve(learner, criterion=undeclared_gini)
    assert splits(fit(learner, data)) == splits(fit(slow, data))


@pytest.mark.parametrize("share", [0.001, 0.2, 0.5, 0.83, 0.999])
@pytest.mark.parametrize("classes", [(0, 1), (0.0, 1.0)])
def test_the_best_cut_is_found_in_any_block_of_a_long_column(share, classes):
    x = np.random.default_rng(0).permutation(100_000)
    data = dataset({"x": x}, np.where(x < (edge := int(share * len(x))), *classes))
    root = fit(cart(criterion=undeclared_gini if data.classes else None), data).root
    assert (root.threshold, depth(root)) == (edge - 0.5, 1)


@pytest.mark.parametrize("classes", [0, 2, 4])
def test_a_subtree_of_a_large_tree_is_the_tree_of_its_own_rows(classes):
    data = random_table(3, 66_000, ["real", 40, "real"], classes)
    node, rows = fit(cart(min_leaf=20), data).root, np.ones(len(data), bool)
    while node.summary.rows > 400:
        above = data.x[data.schema.names.index(node.feature)] > node.threshold
        side = int(node.above.summary.rows >= node.below.summary.rows)
        node, rows = children(node)[side], rows & (above == side)
    assert splits(node) == splits(fit(cart(min_leaf=20), data[rows])) != []


def small_trees():
    learners = [
        cart(),
        cart(categories="one_hot", min_leaf=2),
        cart(bins=5),
        cart(random_cuts=True),
    ]
    learners += [cart(missing="blend", categories="multiway"), cart(missing="blend", bins=5)]
    return [
        fit(learner, random_table(classes, 30, ["real", "abcd", 4], classes, 0.1, "real"))
        for classes in (0, 2, 3)
        for learner in learners + [c45()] * bool(classes)
    ]


def test_compiled_equals_uncompiled():
    with forced(compiled=False):
        interpreted = small_trees()
    with forced(compiled=True):
        assert small_trees() == interpreted
