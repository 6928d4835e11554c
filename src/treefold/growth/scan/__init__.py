"""The scan: one kernel that finds the best split of many nodes. `driver` shows its stages."""
