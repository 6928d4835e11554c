"""Fitting on a Dask frame, whose rows stay on their workers."""

from treefold._checks.extras import needs_extra

with needs_extra("dask", "Fitting on a Dask frame"):
    import distributed  # noqa: F401
