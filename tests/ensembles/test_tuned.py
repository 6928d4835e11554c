"""Boosting that chooses its own settings."""

import attrs
import numpy as np
import pytest

from tests.categories.tables import shops
from treefold import DataError, fit, gradient_boosting, predict, predict_scores, tuned_boosting
from treefold.ensembles.tuned import _dealt, _mean


@pytest.mark.parametrize("classes", [0, 2, 5])
def test_the_mean_of_models_has_their_mean_score(classes):
    data = shops(classes, 200)
    models = [fit(gradient_boosting(rounds=n, depth=2), data[n * 20 :]) for n in (1, 3, 2)]
    expected = np.mean([predict_scores(model, data) for model in models], axis=0)
    assert predict_scores(_mean(models), data) == pytest.approx(expected)


def test_each_fold_has_its_share_of_each_class():
    data = shops(5)
    counts = np.array([np.bincount(data.y[test], minlength=5) for _, test in _dealt(data, 0)]).T
    assert np.ptp(counts, axis=1).max() <= 1


def test_noise_is_not_learned():
    data = attrs.evolve(shops(0, 100), y=np.random.default_rng(5).normal(size=100))
    new = shops(0, seed=1)
    tuned, plain = (
        predict(fit(each, data), new) for each in (tuned_boosting(), gradient_boosting())
    )
    assert tuned.std() < plain.std() / 3


def test_too_few_rows_are_refused():
    with pytest.raises(DataError, match=r"needs 5 rows.*has 4"):
        fit(tuned_boosting(), shops(0, 4))
