import pickle

import numpy as np
import pytest

from treefold import (
    DataError,
    Leaf,
    bagging,
    c45,
    cart,
    cross_validate,
    dataset,
    explain,
    extra_trees,
    fit,
    gradient_boosting,
    leaf_addresses,
    leaf_numbers,
    out_of_bag,
    predict,
    predict_one,
    random_forest,
    threshold_scores,
    walk,
)
from treefold.criteria import absolute_error, entropy, gini, impurity
from treefold.data.matrices import Sparse
from treefold.estimators import predict_estimates
from treefold.stopping import MaxDepth

sparse = pytest.importorskip("scipy.sparse")


def table(rows, columns, density, seed=0):
    """With negative, tied and missing cells, a full column and an empty one."""
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns)) * (random.random((rows, columns)) < density)
    x[:, 1::3], x[:, 2], x[:, 3] = x[:, 1::3].round(), random.normal(size=rows), 0.0
    y = x[:, :12] @ random.normal(size=12) + random.normal(0, 0.3, rows)
    x[(random.random(x.shape) < 0.02) & (np.arange(columns) % 4 == 0)] = np.nan
    return x + 0.0, y, random.uniform(0.1, 3, rows)


def targets(y):
    return {"number": y, "two": y > 0, "five": np.digitize(y, [-1, -0.3, 0.3, 1])}


def splits(model):
    return [
        (address, node.feature, node.threshold, node.missing, node.summary.rows)
        for tree in getattr(model, "trees", [model])
        for address, node in walk(tree)
        if not isinstance(node, Leaf)
    ]


def assert_alike(learner, x, y, weights=None):
    dense = fit(learner, dataset(x, y, weights=weights))
    data = dataset(sparse.csr_array(x), y, weights=weights)
    model = fit(learner, data)
    assert splits(model) == splits(dense) != []
    assert np.allclose(predict_estimates(model, sparse.coo_matrix(x)), predict_estimates(dense, x))
    assert "dense" not in vars(data.matrix)
    return model, dense


LEARNERS = [
    cart(),
    cart(min_leaf=4, bins=6),
    cart(missing="blend", stop=MaxDepth(5)),
    cart(seed=3, max_features=3),
    cart(seed=1, max_leaves=9),
    cart(interactions=[["x0", "x2"], ["x1", "x4"]]),
    random_forest(trees=2),
    extra_trees(trees=2),
    bagging(lambda data, run: cart(min_leaf=3)(data, run), trees=2, max_features=9, per="tree"),
    gradient_boosting(rounds=2, depth=3, min_leaf=3, bins=8),
    gradient_boosting(rounds=2, depth=3, sample=0.7, max_features=0.5, min_leaf=3),
]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("target", ["number", "two", "five"])
def test_a_sparse_table_gives_the_dense_tables_model(learner, target):
    x, y, weights = table(90, 24, 0.15)
    assert_alike(learner, x, targets(y)[target], weights if target != "two" else None)


@pytest.mark.parametrize(
    ("learner", "target"),
    [
        (c45(), "five"),
        (cart(criterion=entropy), "five"),
        (cart(criterion=impurity(gini.formula, native=False)), "two"),
        (cart(criterion=absolute_error, stop=MaxDepth(4)), "number"),
        (cart(monotone={"x0": 1, "x2": -1}), "number"),
    ],
)
def test_any_criterion_or_constraint_sees_the_same_candidates(learner, target):
    x, y, weights = table(70, 16, 0.2)
    assert_alike(learner, x, targets(y)[target], weights)


@pytest.mark.parametrize(
    "learner", [cart(stop=MaxDepth(12)), random_forest(trees=2), gradient_boosting(rounds=2)]
)
def test_a_table_large_enough_for_threads_and_many_blocks(learner):
    x, y, _ = table(3000, 700, 0.02)
    model, _ = assert_alike(learner, x, y > 0)
    assert model == fit(learner, dataset(sparse.csc_array(x), y > 0), threads=1)


def test_counted_classes_give_the_very_same_forest():
    x, y, _ = table(80, 30, 0.1)
    forest, dense = assert_alike(random_forest(trees=3), x, y > 0)
    data = dataset(sparse.dok_array(x), y > 0)
    assert forest == dense
    assert out_of_bag(forest, data).score == out_of_bag(dense, dataset(x, y > 0)).score
    assert np.array_equal(leaf_numbers(forest, data), leaf_numbers(dense, x))


def test_a_sparse_data_set_is_a_value_like_any_other():
    x, y, _ = table(40, 12, 0.2)
    given = sparse.csc_array(np.column_stack([x, y]))
    data, dense = dataset(given), dataset(np.column_stack([x, y]))
    given.data[:] = 7.0
    assert data == dense == pickle.loads(pickle.dumps(data))
    assert data[[5, 1, 5]] == dense[[5, 1, 5]] and isinstance(data[::2].matrix, Sparse)
    assert np.array_equal(data.x, x.T, equal_nan=True)
    ours, theirs = (cross_validate(cart(min_leaf=5), each, folds=2) for each in (data, dense))
    assert ours.columns()["rmse"] == pytest.approx(theirs.columns()["rmse"])
    tree = fit(cart(), dense)
    ours, theirs = (threshold_scores(tree, cart(), each, "x1").columns() for each in (data, dense))
    assert all(np.allclose(ours[name], theirs[name]) for name in ("threshold", "score"))
    wider = dataset(
        sparse.csr_array(np.column_stack([y, x[:, ::-1]])),
        "y",
        columns=["y", *data.schema.names[::-1]],
    )
    assert np.array_equal(predict(tree, wider), predict(tree, x))


def test_repeated_and_stored_zero_cells_mean_what_they_do_in_scipy():
    given = sparse.coo_array(([1.0, 2.0, 0.0, -4.0, 4.0], ([0, 0, 1, 2, 2], [0, 0, 0, 0, 0])))
    assert dataset(given, [1, 2, 3]).x.tolist() == [[3.0, 0.0, 0.0]]


def test_what_a_sparse_table_cannot_be_is_refused():
    with pytest.raises(DataError, match=r"'x0' of a sparse table cannot be categorical"):
        dataset(sparse.eye_array(3), [1, 2, 3], categorical=0)
    with pytest.raises(DataError, match="complex"):
        dataset(sparse.eye_array(3) * 1j, [1, 2, 3])
    with pytest.raises(DataError, match=r"3 features.*got 2"):
        predict(fit(cart(), dataset(sparse.eye_array(3), [1, 2, 3])), sparse.eye_array(2))
    with pytest.raises(DataError, match="bytes of dense cells"):
        _ = dataset(sparse.eye_array(30_000), np.zeros(30_000)).x


@pytest.mark.parametrize("kind", [bool, np.int8, np.float32])
def test_a_target_within_the_table_keeps_its_type(kind):
    x = np.array([[0, 1], [1, 0], [2, 1]], kind)
    held, dense = dataset(sparse.coo_matrix(x)), dataset(x)
    assert repr(held.classes) == repr(dense.classes)
    assert held.target.tolist() == dense.target.tolist()


def test_integers_that_floats_would_merge_are_refused():
    x = sparse.csr_array([[0, 2**53], [1, 2**53 + 1]])
    with pytest.raises(DataError, match="'x1' has 9007199254740993 in row 1"):
        dataset(x, ["a", "b"])
    assert dataset(x, ["a", "b"], ignore="x1").x.tolist() == [[0, 1]]


@pytest.mark.parametrize("form", ["csr_matrix", "csr_array", "dok_matrix"])
def test_one_sparse_row_is_a_row(form):
    x = getattr(sparse, form)(np.array([[0, 2], [1, 0]]))
    tree = fit(cart(), dataset(x, ["a", "b"]))
    assert [predict_one(tree, x[[row], :]) for row in (0, 1)] == ["a", "b"]
    assert explain(tree, x[[1], :]) == explain(tree, [1, 0])
    with pytest.raises(DataError, match="is not one row"):
        predict_one(tree, x)


def test_leaf_addresses_need_no_dense_cells(monkeypatch):
    x = sparse.csr_array([[0, 2], [1, 0]])
    tree = fit(cart(), dataset(x, ["a", "b"]))
    monkeypatch.setattr("treefold.data.matrices.MAX_UNPACKED_BYTES", 0)
    assert leaf_addresses(tree, x) == [(0,), (1,)]


@pytest.mark.parametrize("rows", [slice(None), slice(3, 9), np.array([7, 2, 2]), np.zeros(0, int)])
def test_each_sparse_column_is_the_dense_one(rows):
    x = table(30, 12, 0.3)[0]
    held = Sparse.of(sparse.csr_array(x))
    for feature in range(-12, 12):
        np.testing.assert_array_equal(
            held.floats(np.array([feature]), rows), x.T[[feature]][:, rows]
        )
