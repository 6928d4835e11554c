"""The plain estimators, and parts for others."""
