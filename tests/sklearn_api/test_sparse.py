import numpy as np
import pytest

from tests.growth.test_sparse import sparse, table

estimators = pytest.importorskip("treefold.sklearn")


@pytest.mark.parametrize("family", ["Tree", "Forest", "Boosting"])
@pytest.mark.parametrize("task", ["Classifier", "Regressor"])
def test_sparse_input_gives_what_dense_input_does(family, task):
    x, y, _ = table(80, 14, 0.2)
    y, settings = (
        y > 0 if task == "Classifier" else y,
        {"n_estimators": 2} if family != "Tree" else {},
    )
    kind = getattr(estimators, family + task)
    ours, theirs = (
        kind(random_state=0, **settings).fit(own, y) for own in (sparse.coo_matrix(x), x)
    )
    assert np.allclose(ours.predict(sparse.csr_array(x)), theirs.predict(x))
    assert np.allclose(ours.feature_importances_, theirs.feature_importances_)
