"""scikit-learn estimators that grow treefold models, and scikit-learn's trees as treefold's."""

from treefold._extras import needs_extra

with needs_extra("sklearn", "treefold.sklearn"):
    from treefold.sklearn.conversion import from_sklearn

__all__ = ["from_sklearn"]
