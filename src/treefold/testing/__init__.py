"""Hypothesis strategies, and the laws that the built-in parts obey, for testing your own."""

from treefold._extras import needs_extra

with needs_extra("testing", "treefold.testing"):
    from treefold.testing.generated_data import datasets
    from treefold.testing.generated_trees import rows, trees

__all__ = ["datasets", "rows", "trees"]
