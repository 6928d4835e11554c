import attrs
import numpy as np
import pytest

from tests.estimators.own import columns
from tests.support import table
from treefold import (
    DataError,
    StrategyError,
    Tree,
    cart,
    cross_validate,
    dataset,
    fit,
    honest,
    leaves,
    load,
    load_sample,
    model_tree,
    out_of_bag,
    predict,
    predict_one,
    random_forest,
    save,
    to_svg,
    to_text,
    tuned_pruning,
)
from treefold.metrics import rmse
from treefold.pruning import CostComplexity, ReducedError
from treefold.stopping import MaxDepth
from treefold.targets import Linear


def crossed(rows=200, seed=0, noise=0.0, more=0):
    """The slopes change with `s`, and the mean does not."""
    random = np.random.default_rng(seed)
    s, a, b, *rest = random.uniform(-1, 1, (3 + more, rows))
    y = np.where(s > 0.25, 3 * a - b, a + 2 * b) + noise * random.normal(size=rows)
    return dataset({f"z{at}": z for at, z in enumerate(rest)} | {"s": s, "a": a, "b": b}, y)


@pytest.mark.parametrize("more", [0, 9])
def test_it_finds_pieces_that_differ_only_in_their_slopes(more):
    tree = fit(model_tree(), crossed(more=more))
    assert (tree.root.feature, tree.root.threshold) == ("s", pytest.approx(0.25, abs=0.03))
    assert [dict(leaf.value.slopes) for leaf in leaves(tree)] == [
        pytest.approx({"a": 1, "b": 2}),
        pytest.approx({"a": 3, "b": -1}),
    ]


def test_pruning_keeps_the_pieces_and_no_noise():
    assert len(leaves(fit(model_tree(), crossed(noise=0.3)))) == 2
    noise = dataset(np.random.default_rng(0).random((200, 3)), np.sin(np.arange(200.0) ** 2))
    assert (
        len(leaves(fit(model_tree(), noise))) == 1 < len(leaves(fit(model_tree(prune=None), noise)))
    )


def test_a_splits_gain_is_that_of_least_squares_in_its_branches():
    data = attrs.evolve(crossed(60, noise=0.5), weights=np.arange(60) % 3 + 1.0)
    root = fit(model_tree(stop=MaxDepth(1), prune=None), data).root

    def error(chosen):
        part = data[chosen]
        x, root = np.array([np.ones(len(part)), *part.matrix]), np.sqrt(part.weights)
        return np.linalg.lstsq((x * root).T, part.target * root)[1][0] / data.weights.sum()

    drops = [
        error(slice(None)) - error(x <= cut) - error(x > cut)
        for x in data.matrix
        for cut in np.sort(x)[9:-10]
    ]
    assert root.gain == pytest.approx(max(drops), rel=1e-5)
    plain = fit(model_tree(stop=MaxDepth(0), ridge=0, extrapolation=None), data).root
    assert plain.summary.risk == pytest.approx(error(slice(None)))


def test_awkward_features_are_safe():
    random = np.random.default_rng(0)
    x = random.random(80)
    features = {"x": x, "twin": 2 * x, "flat": x * 0 + 0.1, "none": x * np.nan, "far": x + 1e9}
    features |= {"huge": random.random(80) * 1e300, "kind": random.choice(list("pq"), 80)}
    features["holed"] = np.where(x < 0.2, np.inf, np.where(x > 0.8, np.nan, random.random(80)))
    y = 4 * x + 5 * (features["kind"] == "p")
    data = dataset(features, y)
    tree = fit(model_tree(), data)
    assert tree.root.feature == "kind" and np.allclose(predict(tree, data), y, atol=1e-5)
    assert not {"flat", "none"} & dict(leaves(tree)[0].value.slopes).keys()
    tiny = fit(model_tree(min_leaf=1, prune=None), dataset(columns(30), "y"))
    assert abs(predict(tiny, columns(seed=1))).max() < 10
    assert fit(model_tree(), data[:1]).root.value == Linear(y[0], (), y[0], y[0])


def test_predictions_keep_near_the_leafs_targets_and_fill_in_means():
    data, far = dataset({"x": range(11), "y": np.arange(11) * 2.0}, "y"), {"x": [-1e9, None, 100]}
    assert np.allclose(predict(fit(model_tree(), data), far), [-2, 10, 22])
    assert np.allclose(predict(fit(model_tree(extrapolation=0), data), far), [0, 10, 20])
    assert predict_one(fit(model_tree(extrapolation=None), data), [100]) == pytest.approx(200)


def test_more_regressors_than_rows_are_shrunk():
    x = np.random.default_rng(0).normal(size=(230, 30))
    y = x[:, 0] + np.random.default_rng(1).normal(size=230)
    tree = fit(model_tree(extrapolation=None), dataset(x[:30], y[:30]))
    assert np.std(predict(tree, x[30:]) - y[30:]) < y.std()


def test_it_beats_cart_on_a_real_table():
    ours, theirs = (cross_validate(own, table("cpu"), folds=3) for own in (model_tree(), cart()))
    assert ours.means["rmse"] < 0.7 * theirs.means["rmse"]


@pytest.mark.parametrize(
    "learner",
    [
        model_tree(prune=CostComplexity(0.05)),
        model_tree(prune=ReducedError(crossed(100, 2, 0.3))),
        model_tree(missing="blend", regressors=["a", "b"]),
        honest(model_tree()),
        tuned_pruning(model_tree(prune=None), folds=2),
        random_forest(model_tree(), trees=3, max_features=3),
    ],
)
def test_other_learners_and_files_take_it(learner, tmp_path):
    model, new = fit(learner, data := crossed(120, noise=0.3)), crossed(100, 1)
    assert rmse(new.target, predict(model, new)) < 0.5
    save(model, tmp_path / "model.json")
    assert (again := load(tmp_path / "model.json")) == model
    assert np.array_equal(predict(again, new), predict(model, new))
    assert isinstance(model, Tree) or out_of_bag(model, data).score < 0.8


def test_views_show_the_equation_with_names_as_text():
    tree = fit(model_tree(), dataset({"<a>": range(12), "y": np.arange(12) * -2.0 + 1}, "y"))
    assert "1 − 2 × <a>" in to_text(tree) and "2 × &lt;a&gt;" in to_svg(tree)


def test_bad_input_is_refused_by_name():
    data = dataset(columns(), "y")
    with pytest.raises(DataError, match="'class' is not one"):
        fit(model_tree(), load_sample("iris"))
    with pytest.raises(DataError, match="'kind' has categories"):
        fit(model_tree(regressors="kind"), data)
    with pytest.raises(DataError, match="'age'"):
        fit(model_tree(regressors=["age"]), data)
    with pytest.raises(DataError, match="1,001 regressors"):
        fit(model_tree(), dataset(np.zeros((2, 1001)), [0.5, 1.5]))
    with pytest.raises(StrategyError, match="would not keep to"):
        model_tree(interactions=[["a"], ["b"]])
    with pytest.raises(StrategyError, match="ridge must be"):
        model_tree(ridge=-1)
