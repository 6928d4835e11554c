"""What release 1.0.0 pickled still opens and works. `values.py` recorded it."""

import lzma
import pickle

import attrs
import numpy as np
import pytest

import treefold as tf
from tests.release import values


@pytest.fixture(scope="module")
def recorded():
    return pickle.loads(lzma.decompress(values.PICKLES.read_bytes()))


def test_models_predict_as_they_did_and_save(recorded, tmp_path):
    for model, data, predicted in recorded["models"]:
        assert data in (values.CLASSES, values.NUMBERS)
        assert tf.predict(model, data).tolist() == pytest.approx(predicted)
        assert tf.predict_one(model, values.ROW) == tf.predict(model, [values.ROW])[0]
        tf.save(model, tmp_path / "model.json")
        assert tf.load(tmp_path / "model.json") == model


def test_learners_gain_the_new_settings_and_fit(recorded):
    for (old, data), (new, own) in zip(recorded["learners"], values.learners(), strict=True):
        if getattr(old, "categories", None) == "subsets":  # the default of ensembles in 1.0.0
            new = attrs.evolve(new, categories="subsets")
        if isinstance(old, tf.Bagging):
            new = attrs.evolve(new, learner=attrs.evolve(new.learner, categories="subsets"))
        assert (old, repr(old)) == (new, repr(new))
        assert tf.fit(old, data) == tf.fit(new, own)


def test_results_have_every_field_and_print(recorded):
    for old, new in zip(recorded["results"], values.results(), strict=True):
        assert type(old) is type(new)
        assert attrs.asdict(old).keys() == attrs.asdict(new).keys()
        assert str(old).split()[0] == str(new).split()[0]


@pytest.mark.filterwarnings("ignore:Trying to unpickle estimator")
def test_estimators_predict_and_fit_again(recorded):
    base = pytest.importorskip("sklearn.base")
    for estimator, x, y, predicted in pickle.loads(recorded["estimators"]):
        assert np.allclose(estimator.predict(x), predicted)
        assert base.clone(estimator).fit(x, y).predict(x).shape == predicted.shape
