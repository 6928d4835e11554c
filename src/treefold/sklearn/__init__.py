"""scikit-learn estimators that grow treefold models, and scikit-learn's trees as treefold's."""

from treefold._checks.extras import needs_extra

with needs_extra("sklearn", "treefold.sklearn"):
    from treefold.sklearn.boosting import BoostingClassifier, BoostingRegressor
    from treefold.sklearn.conversion import from_sklearn
    from treefold.sklearn.forests import ForestClassifier, ForestRegressor
    from treefold.sklearn.trees import TreeClassifier, TreeRegressor

__all__ = [
    "BoostingClassifier",
    "BoostingRegressor",
    "ForestClassifier",
    "ForestRegressor",
    "TreeClassifier",
    "TreeRegressor",
    "from_sklearn",
]
