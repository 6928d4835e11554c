import pickle

import attrs
import numpy as np
import pandas as pd
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from sklearn import model_selection as theirs

from treefold import (
    ByGroup,
    ByTime,
    DataError,
    StrategyError,
    cart,
    cross_validate,
    dataset,
    fit,
    k_fold,
    read_csv,
    tuned_boosting,
    tuned_pruning,
    validated_path,
)


def keyed(keys, y=None):
    y = np.arange(len(keys)) % 2 if y is None else y
    return dataset({"x": np.arange(len(keys)) % 3 / 2, "key": keys, "y": y}, extra="key")


def as_lists(folds):
    return [(list(train), list(test)) for train, test in folds]


keys = st.lists(st.integers(0, 9), min_size=3, max_size=40).map(np.array)


@settings(max_examples=25)
@given(keys, st.integers(2, 5), st.integers(0, 9))
def test_groups_stay_whole_and_every_row_is_tested_once(groups, count, seed):
    assume(len(set(groups)) >= count)
    folds = k_fold(keyed(groups), folds=ByGroup("key", count), seed=seed)
    assert len(folds) == count
    assert sorted(np.concatenate([test for _, test in folds])) == list(range(len(groups)))
    for train, test in folds:
        assert len(train) + len(test) == len(groups)
        assert not set(groups[train]) & set(groups[test])


def test_the_groups_that_hold_a_rare_class_are_spread_over_the_folds():
    data = keyed([f"g{row // 2}" for row in range(200)], y=np.arange(200) % 40 == 7)
    assert [data.y[test].sum() for _, test in k_fold(data, folds=ByGroup("key"))] == [1] * 5


@settings(max_examples=25)
@given(keys, st.integers(2, 5))
def test_times_train_on_all_the_past_and_on_nothing_else(times, count):
    assume(len(set(times)) > count)
    folds = k_fold(keyed(times), folds=ByTime("key", count))
    assert len(folds) == count
    for train, test in folds:
        assert list(train) == list(np.flatnonzero(times < times[test].min()))
    assert sum(len(test) for _, test in folds) == len(times) - len(folds[0][0])


def test_dates_are_in_the_order_of_time_in_frames_and_files(tmp_path):
    days = pd.date_range("2024-01-25", periods=12)[::-1]
    frame = pd.DataFrame({"x": np.arange(12) % 3, "day": days, "y": np.arange(12) % 2})
    frame.to_csv(tmp_path / "days.csv", index=False, date_format="%d/%m/%Y")
    expected = [([8, 9, 10, 11], [4, 5, 6, 7]), (list(range(4, 12)), [0, 1, 2, 3])]
    for extra in ((), "day"):
        for data in (dataset(frame, extra=extra), read_csv(tmp_path / "days.csv", extra=extra)):
            assert as_lists(k_fold(data, folds=ByTime("day", 2))) == expected


def test_splitters_give_their_own_folds():
    groups, times = np.arange(30) % 7, np.arange(30)
    data = keyed(groups)
    for splitter in (theirs.StratifiedKFold(3), theirs.ShuffleSplit(2, random_state=0)):
        assert as_lists(k_fold(data, folds=splitter)) == as_lists(splitter.split(times, data.y))
    splitter = theirs.LeaveOneGroupOut()
    expected = as_lists(splitter.split(times, groups=groups))
    assert as_lists(k_fold(data, folds=ByGroup("key", splitter))) == expected
    splitter = theirs.TimeSeriesSplit(3, gap=2)
    expected = as_lists(splitter.split(times))
    assert as_lists(k_fold(keyed(times * 10), folds=ByTime("key", splitter))) == expected


@pytest.mark.filterwarnings("ignore:The groups parameter is ignored")
@pytest.mark.parametrize(
    ("values", "folds", "message"),
    [
        ([1, 2, 1, 2], theirs.GroupKFold(2), r"ByGroup\('name', GroupKFold"),
        ([1, 2, 1, 2], ByGroup("key", theirs.KFold(2)), "on both sides"),
        ([1, 2, 3, 4], ByTime("key", theirs.KFold(2)), "not earlier"),
        ([1, 2, 1, 2], ByGroup("key"), "needs 5 different values of 'key', but there are 2"),
        ([1, 2, 1, 2], ByTime("key", 2), "needs 3 different values"),
        (["a", None, "b", "c"], ByGroup("key", 2), "missing in row 1"),
        ([1.0, 2.0, np.nan, 3.0], ByTime("key", 2), "missing in row 2"),
        (["spring", "summer", "autumn", "winter"], ByTime("key", 2), "no order in time"),
        ([1, 2, 3, 4], ByGroup("other"), r"extra=\['other'\]"),
        ([1, 2, 3, 4], "key", r"ByGroup\(column\)"),
        ([1, 2, 3, 4], theirs.KFold, "folds must be"),
    ],
)
def test_folds_that_would_leak_or_cannot_be_made_are_refused(values, folds, message):
    with pytest.raises((DataError, StrategyError), match=message):
        k_fold(keyed(values), folds=folds)


def test_repeats_draw_with_the_next_seeds_and_never_copy_fixed_folds():
    data = keyed(np.arange(30) % 11, y=np.arange(30) % 4 == 0)
    for folds in (2, ByGroup("key", 2)):
        once, twice = (cross_validate(cart(), data, folds=folds, seed=s).values[0] for s in (3, 4))
        assert cross_validate(cart(), data, folds=folds, repeats=2, seed=3).values == (
            once + twice,
        )
    with pytest.raises(StrategyError, match="same folds"):
        cross_validate(cart(), data, folds=ByTime("key"), repeats=2)


def test_tuning_keeps_given_folds_and_averages_over_the_rows_that_they_test():
    data = keyed(np.arange(30), y=np.arange(30.0) % 4)
    folds = k_fold(data, folds=ByTime("key", 2))
    learner = tuned_pruning(cart(), folds=iter(folds))
    assert pickle.loads(pickle.dumps(learner)) == learner
    path = validated_path(learner, data)
    assert path == validated_path(attrs.evolve(learner, folds=ByTime("key", 2)), data)
    errors = np.concatenate([data.y[test] - data.y[train].mean() for train, test in folds]) ** 2
    assert path.errors[-1] == pytest.approx(errors.mean())
    assert path.standard_errors[-1] == pytest.approx(errors.std() / np.sqrt(20))


def test_tuned_boosting_learns_only_from_the_training_rows_of_its_folds():
    data = keyed(np.arange(30), y=np.repeat([1.0, 3.0, 100.0], 10))
    model = fit(tuned_boosting(folds=ByTime("key", 2)), data)
    assert model.intercept == pytest.approx((np.mean([1, 2]),))
