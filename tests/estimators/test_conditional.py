"""The figures are those of R's partykit 1.2-16, with its defaults."""

import math
import pickle
from collections import Counter

import attrs
import numpy as np
import pandas as pd
import pytest
from scipy import stats

from tests.estimators.own import columns
from tests.support import table, table_path
from treefold import (
    DataWarning,
    Leaf,
    StrategyError,
    ctree,
    dataset,
    fit,
    leaves,
    load_sample,
    predict,
    random_forest,
    walk,
)
from treefold.criteria import log_chi_square_tail
from treefold.data.rows import every_row
from treefold.methods.conditional import log_p_value
from treefold.testing import check_criterion


def splits(tree):
    return [node.feature for _, node in walk(tree) if not isinstance(node, Leaf)]


def cpu():
    data = table("cpu")
    numbers = {name: data.matrix[at] for at, name in enumerate(data.schema.names) if at}
    return dataset(numbers, data.target, task="regression")


def penguins(target):
    frame = pd.read_csv(table_path("penguins")).dropna()
    return dataset(frame, target)


PARTYKIT = [
    (lambda: table("iris"), "petallength petalwidth petallength", [8, 46, 46, 50]),
    (lambda: table("diabetes"), "plas age mass preg plas mass", [7, 53, 108, 120, 122, 144, 214]),
    (
        lambda: table("credit_g"),
        "checking_status duration credit_history savings_status checking_status "
        "other_payment_plans",
        [17, 24, 28, 76, 196, 278, 381],
    ),
    (
        cpu,
        "MMAX MMAX CACH MMAX MMAX MMAX CACH CACH MMAX MYCT CACH CACH MMIN",
        [7, 8, 9, 10, 12, 12, 14, 16, 16, 19, 19, 19, 19, 29],
    ),
    (
        lambda: penguins("body_mass_g"),
        "flipper_length_mm sex species bill_depth_mm flipper_length_mm flipper_length_mm sex "
        "bill_length_mm",
        [9, 18, 19, 35, 39, 49, 49, 51, 64],
    ),
]


@pytest.mark.parametrize(("data", "features", "sizes"), PARTYKIT)
def test_the_trees_are_partykits(data, features, sizes):
    tree = fit(ctree(), data())
    assert splits(tree) == features.split()
    assert sorted(leaf.summary.rows for leaf in leaves(tree)) == sizes


@pytest.mark.parametrize(
    ("data", "feature", "corrected"),
    [
        (lambda: load_sample("penguins"), "island", 1.461280327e-62),
        (lambda: load_sample("penguins"), "bill_depth_mm", 3.242120193e-50),  # some are missing
        (lambda: penguins("body_mass_g"), "species", 1.656762011e-48),
        (lambda: penguins("body_mass_g"), "year", 0.9997271916),
    ],
)
def test_the_p_values_are_partykits(data, feature, corrected):
    p = math.exp(log_p_value(every_row(data()), feature))
    assert -math.expm1(7 * math.log1p(-p)) == pytest.approx(corrected, rel=1e-8, abs=0)


@pytest.mark.parametrize("freedom", [1, 2, 3, 8, 51])
def test_the_tail_is_scipys_and_goes_on_where_that_ends(freedom):
    for statistic in (0, 1e-3, 2, 60, 1399, 1401):
        expected = stats.chi2.logsf(statistic, freedom)
        assert log_chi_square_tail(statistic, freedom) == pytest.approx(expected, abs=1e-7)
    assert -math.inf < log_chi_square_tail(1e6, freedom) < log_chi_square_tail(9e5, freedom)


def test_noise_features_are_chosen_equally_often_and_seldom_split():
    random, chosen, significant = np.random.default_rng(0), Counter(), 0
    for _ in range(300):
        noise = {
            "binary": random.integers(2, size=120),
            "continuous": random.random(120),
            "holed": np.where(random.random(120) < 0.4, np.nan, random.random(120)),
            "three": random.choice(list("abc"), 120),
            "twelve": random.choice(list("abcdefghijkl"), 120),
        }
        rows = every_row(dataset(noise, random.normal(size=120)))
        chosen.update(ctree(alpha=1).select(rows, list(noise)))
        significant += len(ctree(alpha=0.1).select(rows, list(noise)))
    assert len(chosen) == 5 and stats.chisquare(list(chosen.values())).pvalue > 0.05
    assert 15 <= significant <= 45


def test_a_weight_counts_as_so_many_rows():
    data, times = dataset(columns(), "y"), np.arange(60) % 4
    weighted = fit(ctree(), attrs.evolve(data, weights=times))
    repeated = fit(ctree(), data[np.arange(60).repeat(times)])
    assert len(splits(weighted)) > 2 and splits(weighted) == splits(repeated)
    assert np.allclose(predict(weighted, data), predict(repeated, data))
    with pytest.warns(DataWarning, match="min_weight=7"):
        fit(ctree(), attrs.evolve(data, weights=data.weights / 60))


def test_the_next_feature_is_tried_if_the_best_has_no_cut():
    x = np.arange(100.0)
    y = (x > 50) * 8 + (x % 33 == 1) * 30
    data = dataset({"rare": x % 33 == 1, "x": x, "flat": 0 * x, "none": x * np.nan}, y * 1.0)
    assert fit(ctree(), data).root.feature == "x"
    assert fit(ctree(min_leaf=3), data).root.feature == "rare"
    assert splits(fit(ctree(min_split=101), data)) == []


def test_it_is_an_ordinary_learner():
    data = dataset(columns(), "y")
    assert pickle.loads(pickle.dumps(ctree())) == ctree()
    forest = fit(random_forest(ctree(alpha=1), trees=4), data)
    assert len({feature for tree in forest.trees for feature in splits(tree)}) == 3
    check_criterion(ctree().criterion, examples=5)


def test_bad_settings_and_targets_are_refused():
    for settings in ({"alpha": 0}, {"alpha": 5}, {"alpha": "0.05"}, {"min_split": -1}):
        with pytest.raises(StrategyError, match=f"{next(iter(settings))} must be"):
            ctree(**settings)
    with pytest.raises(StrategyError, match="ctree learns one column"):
        fit(ctree(), dataset(columns(), ["a", "y"]))
