import attrs
import numpy as np
import pandas as pd
import pytest
from sklearn import inspection
from sklearn.tree import DecisionTreeRegressor

from tests.support import table, table_path
from treefold import (
    DataError,
    StrategyError,
    c45,
    cart,
    dataset,
    fit,
    gradient_boosting,
    losses,
    partial_dependence,
    predict,
    predict_proba,
    shap_values,
)
from treefold.stopping import MaxDepth


def test_it_equals_scikit_learns_with_weights():
    random = np.random.default_rng(0)
    x, weights = random.integers(0, 9, (80, 2)) * 1.0, random.random(80)
    y = x[:, 0] * x[:, 1] + random.random(80)
    data = dataset(x, y, weights=weights)
    theirs = DecisionTreeRegressor(max_depth=2).fit(x, y, sample_weight=weights)
    expected = inspection.partial_dependence(theirs, x, [1], sample_weight=weights, method="brute")
    found = partial_dependence(fit(cart(stop=MaxDepth(2)), data), data, "x1")
    assert found.values == tuple(expected["grid_values"][0])
    assert np.allclose(found.means, expected["average"])


@pytest.mark.parametrize("feature", ["island", "flipper_length_mm", "sex"])
def test_it_is_the_mean_probability_of_a_frame_with_that_value(feature):
    data = table("penguins")
    tree = fit(c45(stop=MaxDepth(2)), data)
    frame = pd.read_csv(table_path("penguins"))[::9]
    found = partial_dependence(tree, frame, feature, values=3)
    expected = [predict_proba(tree, frame.assign(**{feature: v})).mean(0) for v in found.values]
    assert np.allclose(np.transpose(found.means), expected)
    assert found == partial_dependence(tree, data[::9], feature, values=found.values)


def test_offsets_count_and_times_show_as_times():
    days = pd.date_range("2024-03-01", periods=40)
    frame = pd.DataFrame({"day": days, "log": np.arange(40) / 9, "y": np.arange(40.0)})
    model = fit(gradient_boosting(rounds=2), dataset(frame, "y", offset="log"))
    found = partial_dependence(model, frame, "day", values=[days[3]])
    assert found.means[0] == pytest.approx([predict(model, frame.assign(day=days[3])).mean()])
    assert found.columns()["day"] == ("2024-03-04",)


def test_mistakes_are_named():
    data = table("weather")
    tree = fit(cart(), data)
    for feature, values, message in [
        ("rain", 3, "no feature 'rain'"),
        ("outlook", ["foggy"], "foggy"),
        ("outlook", [None], "none of them missing"),
        ("outlook", 0, "whole number"),
    ]:
        with pytest.raises((DataError, StrategyError), match=message):
            partial_dependence(tree, data, feature, values=values)
    with pytest.raises(DataError, match="no rows"):
        partial_dependence(tree, attrs.evolve(data, weights=np.zeros(14)), "outlook")


def test_several_outputs_of_boosting_keep_their_names():
    data = table("cpu")[:40]
    model = fit(gradient_boosting(rounds=2, loss=losses.normal), data)
    assert partial_dependence(model, data, "MMAX", values=2).outputs == ("mean", "spread")
    assert shap_values(model, data).output_names == ("mean", "log of spread")
