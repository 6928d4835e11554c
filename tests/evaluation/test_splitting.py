import attrs
import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from tests.support import table
from treefold import DataError, StrategyError, k_fold, train_test_split
from treefold.testing import datasets


def counts(data):
    return np.bincount(data.y, minlength=len(data.classes))


@given(datasets(task="classification"), st.integers(2, 6), st.integers(0, 9))
def test_folds_test_every_row_once_and_spread_every_class(data, count, seed):
    assume(len(data) >= count)
    folds = k_fold(data, folds=count, seed=seed)
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(data)))
    assert all(sorted([*train, *test]) == list(range(len(data))) for train, test in folds)
    assert np.ptp([counts(data[test]) for _, test in folds], axis=0).max() <= 1
    assert np.ptp([len(test) for _, test in folds]) <= 1


@given(datasets(task="classification"), st.data())
def test_a_split_keeps_each_class_in_proportion(data, more):
    assume(len(data) > 1)
    size = more.draw(st.integers(1, len(data) - 1))
    train, test = train_test_split(
        attrs.evolve(data, extra={"id": np.arange(len(data))}), test=size
    )
    assert len(test) == size
    assert sorted([*train.extra["id"], *test.extra["id"]]) == list(range(len(data)))
    assert (abs(counts(test) - counts(data) * size / len(data)) < 1).all()


@pytest.mark.parametrize("name", ["iris", "cpu"])
def test_the_seed_decides(name):
    data = table(name)
    assert (
        train_test_split(data, seed=1) == train_test_split(data, seed=1) != train_test_split(data)
    )
    first = [k_fold(data, seed=seed)[0][1].tolist() for seed in (1, 1, 2)]
    assert first[0] == first[1] != first[2]


def test_every_fold_gets_a_row_that_weighs_something():
    data = attrs.evolve(table("iris"), weights=(np.arange(150) % 30 == 0) * 1.0)
    assert [data.weights[test].sum() for _, test in k_fold(data)] == [1] * 5
    with pytest.raises(DataError, match="there are 5"):
        k_fold(data, folds=6)


@pytest.mark.parametrize("test", [0, 1.0, -0.2, 2.5, "half", True])
def test_a_bad_test_size_is_refused(test):
    with pytest.raises(StrategyError, match="test must be"):
        train_test_split(table("iris"), test=test)


def test_other_mistakes_are_named():
    with pytest.raises(DataError, match="empty"):
        train_test_split(table("iris"), test=150)
    with pytest.raises(StrategyError, match="folds must be"):
        k_fold(table("iris"), folds=1)
    with pytest.raises(StrategyError, match="seed must be"):
        k_fold(table("iris"), seed=None)
    with pytest.raises(DataError, match="Expected a Dataset"):
        k_fold({"x": [1, 2]})
