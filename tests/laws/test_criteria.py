import attrs
import numpy as np
import pytest
from hypothesis import strategies as st

from tests.support import table
from treefold import StrategyError, criteria, dataset
from treefold.criteria import (
    Criterion,
    FeatureCost,
    GainRatio,
    NewtonGain,
    Tsallis,
    divide,
    entropy,
    gini,
    impurity,
    split_score,
    statistics,
)
from treefold.testing import check_criterion, datasets

NAMED = [getattr(criteria, name) for name in criteria.__all__]
BUILT_IN = [part for part in NAMED if isinstance(part, Criterion)]
COMPOSED = [
    Tsallis(0.5),
    GainRatio(gini),
    0.7 * gini + 0.3 * entropy,
    FeatureCost(gini, {"blood test": 4}),
    FeatureCost(entropy, {"x0": 0.2}, how="subtract"),
]


@impurity(task="classification", concave=True)
def root_gini(counts):
    shares = counts / counts.sum(axis=0)
    return np.sqrt(shares * (1 - shares)).sum(axis=0)


@attrs.frozen
class SquaredLossGain(NewtonGain):
    task = "regression"
    statistics = statistics(lambda rows: [-rows.target * rows.weight, rows.weight])


def arms(rows):
    treated = rows.extra["treated"]
    return rows.weight * [treated, treated * rows.target, ~treated, ~treated * rows.target]


@split_score(task="regression", statistics=arms)
def uplift(children, *, weights):
    effect = divide(children[:, 1], children[:, 0]) - divide(children[:, 3], children[:, 2])
    score = (weights * effect**2).sum(axis=0) / weights.sum(axis=0)
    return np.where(children[:, [0, 2]].min(axis=(0, 1)) > 0, score, -np.inf)


@pytest.mark.parametrize(
    "criterion", [*BUILT_IN, *COMPOSED, root_gini, SquaredLossGain()], ids=repr
)
def test_criteria_obey_the_laws(criterion):
    check_criterion(criterion, examples=25)


def test_a_criterion_with_extra_columns_obeys_the_laws():
    data = datasets(task="regression", extra={"treated": st.booleans()}, max_rows=12)
    check_criterion(uplift, data=data, examples=25)


def test_rows_can_come_from_a_real_table():
    check_criterion(gini, data=table("penguins"), examples=5)


@impurity
def logs_zero(counts):
    shares = counts / counts.sum(axis=0)
    return -(shares * np.log2(shares)).sum(axis=0)


@impurity
def forgets_an_axis(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum(axis=0)


@impurity
def forgets_every_axis(counts):
    return 1 - ((counts / counts.sum()) ** 2).sum()


@impurity
def divides_in_place(counts):
    counts /= counts.sum(axis=0)
    return 1 - (counts**2).sum(axis=0)


@impurity(concave=True)
def convex(counts):
    return ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


@split_score(concave=True)
def prefers_balance(children, *, weights):
    return weights.min(axis=0)


@pytest.mark.parametrize(
    ("criterion", "law", "rows"),
    [
        (logs_zero, "must be a number", 2),
        (forgets_an_axis, "in one batch and", 2),
        (forgets_every_axis, "axis=", 2),
        (divides_in_place, "read-only", 2),
        (convex, "no negative gain", 2),
    ],
    ids=repr,
)
def test_a_faulty_criterion_fails_on_a_few_rows(criterion, law, rows):
    with pytest.raises(AssertionError, match=f"{criterion!r} breaks a law.*{law}") as caught:
        check_criterion(criterion)
    shown = str(caught.value).partition("The smallest data found")[2]
    assert len(shown.splitlines()) - 2 <= rows


def test_a_false_claim_of_concavity_is_found_by_brute_force():
    data = dataset({"x": range(6), "y": list("aaaaab")})
    with pytest.raises(AssertionError, match="must find the best split"):
        check_criterion(prefers_balance, data=st.just(data))


def test_a_users_exception_keeps_its_traceback():
    with pytest.raises(AssertionError, match="raised IndexError") as caught:
        check_criterion(impurity(lambda counts: counts[2]))
    assert isinstance(caught.value.__cause__, IndexError)


def test_mistakes_are_named():
    with pytest.raises(StrategyError, match="Decorate it"):
        check_criterion(lambda counts: 0)
    with pytest.raises(StrategyError, match="gradient and hessian"):
        check_criterion(NewtonGain())
    with pytest.raises(StrategyError, match="data must be"):
        check_criterion(gini, data=[1, 2])
    with pytest.raises(StrategyError, match="describes no target"):
        datasets(task="regression", classes=2)
