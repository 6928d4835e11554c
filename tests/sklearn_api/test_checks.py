"""scikit-learn's own checks of an estimator."""

from pathlib import Path

import pytest
from sklearn.utils.estimator_checks import check_estimator

from treefold.sklearn import (
    BoostingClassifier,
    BoostingRegressor,
    ForestClassifier,
    ForestRegressor,
    TreeClassifier,
    TreeRegressor,
)

# A bootstrap sample of repeated rows is not that of weighted rows. scikit-learn excuses its own
# forests from this check too.
NOT_UNDER_BOOTSTRAP = {f"check_sample_weight_equivalence_on_{x}_data" for x in ("dense", "sparse")}


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    "estimator",
    [
        TreeClassifier(),
        TreeRegressor(),
        ForestClassifier(4),
        ForestRegressor(4),
        ForestClassifier(2, bootstrap=False),
        BoostingClassifier(n_estimators=3, learning_rate=0.5, max_depth=3),
        BoostingRegressor(n_estimators=3, learning_rate=0.5, max_depth=3),
    ],
    ids=repr,
)
def test_the_estimator_checks_pass(estimator):
    results = check_estimator(estimator, on_fail=None, on_skip=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    excused = NOT_UNDER_BOOTSTRAP if getattr(estimator, "bootstrap", False) else set()
    assert failed.keys() <= excused, failed
    assert sum(result["status"] == "passed" for result in results) > 40


@pytest.mark.parametrize(
    "kind", [TreeClassifier, ForestClassifier, BoostingClassifier, BoostingRegressor]
)
def test_the_manual_names_every_parameter_and_attribute(kind):
    manual = (Path(__file__).parents[2] / "docs/scikit-learn.md").read_text(encoding="utf-8")
    few = {} if kind is TreeClassifier else {"n_estimators": 1}
    fitted = kind(**few).fit([[0], [1]], [0, 1])
    names = {*fitted.get_params(), *(n for n in dir(fitted) if n.endswith("_") and n[0] != "_")}
    assert {name for name in names if f"`{name}`" not in manual} == set()
