"""Targets other than one column's classes or mean, and what is asked of their models."""

from treefold.methods.effect import Effect
from treefold.methods.several import Several

__all__ = ["Effect", "Several"]
