"""Models that other libraries grew, as treefold's own values. Neither library need be installed."""

from treefold.importing.lightgbm import from_lightgbm
from treefold.importing.xgboost import from_xgboost

__all__ = ["from_lightgbm", "from_xgboost"]
