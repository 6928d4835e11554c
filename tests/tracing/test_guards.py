"""Whatever needs real numbers must end as `Untraceable`, so that NumPy runs it."""

import contextlib
import copy
import inspect
import itertools
import math
import pickle

import numpy as np
import pytest
import scipy.special
import scipy.stats

from treefold import StrategyError, dataset, load_sample
from treefold.criteria import absolute_error, entropy, gini, how_it_runs, impurity, split_score
from treefold.criteria.layout import layout_for
from treefold.criteria.native import traced
from treefold.tracing import Untraceable


def record_of(score, classes=3):
    return traced(score, layout_for(classes), column=None, numeric=True, blend=False)


def written(x, key, values):
    x[key] = values
    return x


def raising(x):
    with np.errstate(divide="raise"):
        return 1 / x


# Each takes (statistic, candidate). The words are those of the refusal.
REFUSED = {
    "x[0] if x[0] > 0 else x[1]": "`if`",
    "max(x[0], x[1])": "`if`",
    "0 in x": "`if`",
    "float(x[0])": "Python number",
    "math.log(x[0])": "Python number",
    "round(x[0])": "Python number",
    "print(x)": "printing",
    "repr(x)": "printing",
    "f'{x}'": "printing",
    "f'{x.shape}'": "number of candidates",
    "np.asarray(x)": "real array",
    "np.array([x[0], x[1]])": "real array",
    "np.sum([x[0], x[1]], axis=0)": "real array",
    "pickle.dumps(x)": "real array",
    "copy.copy(x)": "real array",
    "hash(x)": "real array",
    "x.tolist()": "tolist",
    "len(x[0])": "number of candidates",
    "list(x[0])": "number of candidates",
    "x / x.shape[-1]": "number of candidates",
    "x.shape[1] > 100": "number of candidates",
    "x.shape[1] == 1": "number of candidates",
    "np.zeros(x.shape[1])": "number of candidates",
    "x.size": "size",
    "np.size(x)": "size",
    "scipy.special.xlogy(x, x)": "xlogy",
    "scipy.stats.entropy(x)": "",
    "np.sort(x, axis=0)": "sort",
    "x.sum()": "no axis=",
    "np.max(x)": "no axis=",
    "x.mean(axis=1)": "candidate axis",
    "x.sum(axis=(0, -1))": "candidate axis",
    "x.T.sum(axis=0)": "candidate axis",
    "np.add.reduce(x[0])": "candidate axis",
    "x.cumsum(axis=1)": "candidate axis",
    "x[:, 0]": "candidate axis",
    "x[:, ::-1]": "candidate axis",
    "x[..., :1000]": "candidate axis",
    "x[None, :, 1:]": "candidate axis",
    "x[:, [0]]": "candidate axis",
    "np.flip(x, axis=1)": "candidate axis",
    "np.concatenate([x[0], x[1]])": "candidate axis",
    "x.reshape(-1)": "reshape",
    "x.reshape(-1, 3)": "candidate axis",
    "x.T.reshape(3, -1)": "candidate axis",
    "x[0][:, None] * x[0]": "candidate axis",
    "x * np.array([1.0, 2.0, 3.0])": "candidate axis",
    "x[0] * np.array([1.0, 2.0])": "candidate axis",
    "x @ x.T": "number of candidates",
    "written(x.copy(), (0, 0), 1)": "candidate axis",
    "written(x.copy(), 0, [1, 2])": "candidate axis",
    "x[x > 0]": "depends on an array's values",
    "np.where(x > 0)": "where",
    "written(x.copy(), x > 0, [1, 2])": "depends on the numbers",
    "written(x, 0, 1)": "read-only",
    "written(x.T, ..., 1)": "read-only",
    "x[0].__imul__(2)": "read-only",
    "np.sqrt(x, out=x)": "read-only",
    "written((x + 1).reshape(3, 1, -1), 0, 1)": "reshaped",
    "np.zeros((3, 1)).__iadd__(x)": "real array",
    "(x > 0).__iadd__(x)": "does not fit",
    "(x > 0) - (x > 1)": "subtract",
    "np.log(x > 0)": "float16",
    "x.astype(np.float32)": "float32",
    "x.astype(int)": "integers",
    "x.sum(axis=0, dtype=np.float32)": "dtype",
    "x * np.ma.array([[1.0], [2.0], [3.0]])": "",
    "x[7]": "out of bounds",
    "raising(x)": "errstate",
}
NAMES = {"copy": copy, "math": math, "pickle": pickle, "scipy": scipy} | globals()


@pytest.mark.parametrize(("source", "words"), REFUSED.items(), ids=list(REFUSED))
def test_what_needs_real_numbers_is_refused_even_if_the_formula_catches_it(source, words):
    def score(candidates):
        with contextlib.suppress(Exception):
            eval(source, NAMES, {"x": candidates.children[0]})
        return candidates.parent_weight

    with pytest.raises(Untraceable) as caught:
        record_of(score)
    assert words in caught.value.operation


@pytest.mark.parametrize(
    "score",
    [
        lambda candidates: np.zeros(len(candidates)),
        lambda candidates: candidates.weights,
        lambda candidates: candidates.weights[:1],
        lambda candidates: 1.0,
        lambda candidates: np.zeros(1),
        lambda candidates: None,
        lambda candidates: 1 / 0,
        lambda candidates: candidates.feature,
        absolute_error.score,
    ],
)
def test_any_fault_is_left_for_numpy_to_report(score):
    with pytest.raises(Untraceable):
        record_of(score)


@pytest.mark.parametrize("draw", [np.random.default_rng(0).random, itertools.count().__next__])
def test_a_formula_that_changes_between_calls_is_refused(draw):
    with pytest.raises(Untraceable, match="differs from one call"):
        record_of(lambda candidates: candidates.parent_weight * draw())


def test_an_array_kept_from_an_earlier_call_is_refused_with_a_way_out():
    kept = []

    def score(candidates):
        kept.append(candidates.parent_weight)
        return kept[0] + kept[-1]

    with pytest.raises(Untraceable, match="earlier call"):
        record_of(score)
    with pytest.raises(Untraceable, match="native=False"):
        kept[0] + np.ones(3)
    assert "stand-in" in repr(kept)


@pytest.mark.parametrize(("criterion", "classes"), [(gini, 5000), (gini, 10**6), (entropy, 500)])
def test_a_record_too_large_to_be_worth_compiling_is_refused(criterion, classes):
    with pytest.raises(Untraceable, match="worth compiling"):
        record_of(criterion.score, classes)


def test_records_are_equal_just_when_arithmetic_and_constants_are():
    def scaled(factor):
        return record_of(lambda candidates: candidates.parent_weight * factor)

    assert scaled(math.nan) == scaled(math.nan)
    assert len({scaled(2.0), scaled(np.float64(2)), scaled(0.0), scaled(-0.0)}) == 3
    assert record_of(impurity(gini.formula).score) == record_of(gini.score)


def test_a_constant_counts_as_it_was_when_it_was_used():
    def score(candidates, later):
        factor = np.ones(1)
        scores = candidates.parent_weight * factor
        factor[0] = later
        return scores

    assert record_of(lambda c: score(c, 1)) == record_of(lambda c: score(c, 2))


def test_the_users_own_line_is_named():
    def helper(counts):
        return scipy.stats.entropy(counts)

    def faulty(counts):
        return {}["absent"]

    for function, called in (helper, lambda counts: helper(counts)), (faulty, faulty):
        line = inspect.getsourcelines(function)[1] + 1
        said = how_it_runs(0.5 * impurity(called) + gini, load_sample("iris"))
        assert said.startswith("NumPy: ")
        assert said.endswith(f"at {__file__}:{line}")


def test_how_it_runs_tries_each_feature_that_a_criterion_may_ask_about():
    @split_score
    def choosy(children, *, feature):
        return (np.sort(children, axis=0) if feature == "b" else children)[0, 0]

    assert how_it_runs(choosy, dataset({"a": [1, 2], "y": ["p", "q"]})) == "native"
    assert "sort" in how_it_runs(choosy, dataset({"a": [1, 2], "b": [1, 2], "y": ["p", "q"]}))
    assert "raw rows" in how_it_runs(absolute_error, dataset({"a": [1, 2], "y": [0.5, 1.5]}))
    with pytest.raises(StrategyError, match="a criterion and a data set"):
        how_it_runs(gini.formula, load_sample("iris"))
