"""A Dask frame as a data set: its schema, its predictions, and what is refused."""

import numpy as np
import pandas as pd
import pytest

import treefold
from tests.partitions.support import ON_THE_CLUSTER, assert_alike, data_of, dd, mixed
from treefold import (
    DataError,
    DataWarning,
    StrategyError,
    c45,
    cart,
    dataset,
    extra_trees,
    fit,
    gradient_boosting,
    losses,
    predict,
    predict_proba,
    random_forest,
)
from treefold.criteria import Criterion, absolute_error, gini, split_score, statistics
from treefold.hooks import observed_value
from treefold.metrics import accuracy
from treefold.pruning import ErrorBased
from treefold.stopping import MaxDepth
from treefold.targets import Survival

pytestmark = ON_THE_CLUSTER
STUMP = cart(bins=255, stop=MaxDepth(1))


def frame_of(*parts):
    parts = list(map(pd.DataFrame, parts))
    return dd.from_map(
        lambda at: parts[at], range(len(parts)), meta=parts[0], enforce_metadata=False
    )


def test_partitions_may_differ_in_their_types_and_values(client):
    frame = frame_of(
        {"n": [1, 2], "t": [np.nan] * 2, "c": pd.Categorical(["z", "x"]), "k": [7, 8], "y": [0, 0]},
        {"n": [], "t": [], "c": [], "k": [], "y": []},
        {"n": [2.5, None], "t": ["b", "a"], "c": pd.Categorical(["y", "x"]), "k": [9, None],
         "y": [2, 1]},
    )  # fmt: skip
    whole = {"n": [1, 2, 2.5, None], "t": [None, None, "b", "a"], "c": list("zxyx")}
    whole |= {"k": [7, 8, 9, None], "y": [0, 0, 2, 1]}
    there = fit(cart(bins=255), data := dataset(frame, "y", categorical="k"), executor=client)
    assert there == fit(cart(bins=255), dataset(whole, "y", categorical="k"))
    assert repr(data.schema) == repr(dataset(whole, "y", categorical="k").schema)
    assert (len(data), data.classes) == (4, (0, 1, 2))


def test_integers_are_classes_only_if_they_are_few_in_the_whole_frame(client):
    frame = frame_of(*({"x": range(15), "y": range(n, n + 15)} for n in (0, 15)))
    assert not fit(STUMP, dataset(frame, "y"), executor=client).classes
    classes = dataset(frame, "y", task="classification")
    assert fit(STUMP, classes, executor=client).classes == tuple(range(30))


def test_a_partition_may_weigh_nothing(client):
    frame = mixed(300)
    frame.loc[100:199, "w"] = 0.0
    learner = gradient_boosting(rounds=1, depth=2, sample=0.5, bins=300)
    there = fit(learner, data_of(dd.from_pandas(frame, npartitions=3), "two"), executor=client)
    assert_alike(there, fit(learner, data_of(frame, "two")))


@pytest.mark.parametrize(
    ("second", "message"),
    [
        (
            {"x": ["a", "b"], "w": 1, "y": [0, 1]},
            "Column 'x' has 1 in a partition, among text",
        ),
        ({"x": [3, 4], "w": 1, "y": [0, None]}, "'y' is missing .* row 1 of partition 1"),
        ({"x": [3, 4], "w": [1, -1], "y": [0, 1]}, "'w' has -1.0 in row 1 of partition 1"),
        ({"z": [3, 4], "w": 1, "y": [0, 1]}, "Partition 1 has other columns"),
    ],
)
def test_bad_rows_are_named(client, second, message):
    frame = frame_of({"x": [1, 2], "w": 1, "y": [0, 1]}, second)
    with pytest.raises(DataError, match=message):
        fit(STUMP, dataset(frame, "y", weights="w"), executor=client)


def test_small_weights_are_warned_of(client):
    frame = dd.from_pandas(mixed(1000).assign(w=0.001), npartitions=2)
    with pytest.warns(DataWarning, match="weights average 0.001"):
        fit(gradient_boosting(rounds=1, depth=1), data_of(frame, "two"), executor=client)


@statistics(per_node=True)
def centred(rows):
    return [rows.weight, rows.target - rows.target.mean()]


def scorer(statistics):
    return split_score(statistics=statistics)(lambda children: (children[:, 1] ** 2).sum(axis=0))


def unreadable(_):
    raise AssertionError("No partition may be read")


UNREAD = dd.from_map(unreadable, [0, 1], meta={"x": float, "y": float})
REFUSED = {
    "bins=None": cart(),
    "bins=None sorts": random_forest(),
    "bins=None sorts all": gradient_boosting(bins=None),
    "absolute_error reads raw rows": cart(bins=9, criterion=absolute_error),
    "centred is per_node": cart(bins=9, criterion=scorer(centred)),
    "leaf_value": cart(bins=9, leaf_value=np.median),
    "observed_value": cart(bins=9, threshold=observed_value),
    "choose.*blend.*multiway.*ErrorBased": c45(bins=9),
    "ErrorBased.* needs the training rows": cart(bins=9, prune=ErrorBased()),
    "lambda.* needs the training rows": cart(bins=9, prune=lambda tree, training: training.data),
    "random_cuts": extra_trees(cart(bins=9)),
    "sampler": random_forest(bins=9, sampler=lambda data, seed: data.weights),
    "needs a learner of one tree": treefold.bagging(gradient_boosting()),
    "absolute has best_shift": gradient_boosting(loss=losses.absolute),
    "share as validation": gradient_boosting(validation=0.2),
    "metric": gradient_boosting(metric=accuracy, history=True),
    "needs the rows; use cart": treefold.tuned_boosting(),
}


@pytest.mark.parametrize("message", REFUSED)
def test_what_cannot_work_is_refused_before_any_row_is_read(message):
    with pytest.raises(StrategyError, match=message):
        fit(REFUSED[message], dataset(UNREAD, "y"))


@pytest.mark.parametrize(
    "options",
    [{"target": ["x", "y"]}, {"target": UNREAD["y"]}, {"offset": "x"}, {"weights": [1, 2]}],
)
def test_roles_must_be_single_columns(options):
    with pytest.raises(DataError, match="a Dask frame"):
        dataset(UNREAD, **options)


def test_other_targets_are_sent_to_local_rows():
    with pytest.raises(DataError, match=r"not be a Survival.* need local rows"):
        dataset(UNREAD, Survival("x", "y"))
    tree = fit(cart(), dataset({"x": [0, 1], "a": ["p", "q"], "b": ["r", "s"]}, ["a", "b"]))
    assert list(predict(tree, UNREAD).columns) == ["a", "b"]
    with pytest.raises(DataError, match=r"answers with a list.* local rows"):
        predict_proba(tree, UNREAD)


def test_a_client_is_needed():
    with pytest.raises(StrategyError, match="pass it as executor="):
        fit(STUMP, dataset(UNREAD, "y"))


class Peeking(Criterion):
    def score(self, candidates):
        return np.array([len(branches[0]) for branches in candidates.partitions])


@pytest.mark.parametrize(
    ("learner", "message"),
    [
        (cart(bins=9, criterion=scorer(statistics(centred.function))), "among other rows"),
        (cart(bins=9, criterion=scorer(statistics(lambda r: r.features[:2] > 0))), "extra="),
        (cart(bins=9, criterion=Peeking()), "reads raw rows"),
        (gradient_boosting(loss=losses.loss(lambda y, s: (y - y.max(), 1.0))), "among other rows"),
    ],
)
def test_a_part_that_does_not_add_up_is_found_out(client, learner, message):
    frame = dd.from_pandas(pd.DataFrame({"x": range(40), "y": np.arange(40.0)}), npartitions=2)
    with pytest.raises(treefold.TreefoldError, match=message):
        fit(learner, dataset(frame, "y"), executor=client)


@pytest.mark.parametrize(
    "use",
    [
        lambda model, data: data.x,
        lambda model, data: data[:5],
        lambda model, data: treefold.train_test_split(data),
        lambda model, data: treefold.cross_validate(STUMP, data),
        lambda model, data: treefold.gain(gini, data, "a"),
        lambda model, data: treefold.shap_values(model, data),
        lambda model, data: treefold.shap_values(model, data.frame),
        lambda model, data: treefold.permutation_importance(model, data),
    ],
)
def test_other_functions_say_that_they_need_local_rows(use):
    frame = mixed(100).drop(columns="town")
    model = fit(STUMP, data_of(frame, "two"))
    with pytest.raises(DataError, match="stay on their workers"):
        use(model, data_of(dd.from_pandas(frame, npartitions=2), "two"))


def test_predictions_are_lazy_and_keep_the_index(client):
    frame = mixed(200).set_axis(range(1000, 1200))
    model = fit(gradient_boosting(rounds=2, depth=2), data_of(frame, "two"))
    spread = dd.from_pandas(frame, npartitions=3)
    labels, shares = client.compute(
        [predict(model, spread), predict_proba(model, data_of(spread, "two"))], sync=True
    )
    assert labels.to_dict() == dict(zip(frame.index, predict(model, frame), strict=True))
    assert list(shares.columns) == ["no", "yes"]
    np.testing.assert_array_equal(shares, predict_proba(model, frame))
    with pytest.raises(DataError, match="no column 'a'"):
        predict(model, spread.drop(columns="a"))
    numbers = fit(STUMP, dataset({"x": [1, 2], "y": [1.0, 2.0]}))
    assert predict(numbers, UNREAD).dtype == float
