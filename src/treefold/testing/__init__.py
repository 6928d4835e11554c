"""Hypothesis strategies, and the laws that the built-in parts obey, for testing your own."""

from treefold._checks.extras import needs_extra

with needs_extra("testing", "treefold.testing"):
    from treefold.testing.criterion_laws import check_criterion
    from treefold.testing.estimator_laws import check_estimator
    from treefold.testing.generated_data import datasets
    from treefold.testing.generated_trees import rows, trees
    from treefold.testing.pruner_laws import check_pruner

__all__ = ["check_criterion", "check_estimator", "check_pruner", "datasets", "rows", "trees"]
