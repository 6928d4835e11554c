"""The benchmark's two switches. They are in the environment, where child processes see them."""

import os

QUICK = os.environ.get("BENCHMARK_QUICK", "0") not in ("", "0")
ALONE = os.environ.get("BENCHMARK_ALONE", "0") not in ("", "0")

TREES = 20 if QUICK else 100  # in a forest, unless a row says otherwise


def is_ours(name):
    return name.startswith("treefold")


def takes_part(name):
    return is_ours(name) or not (ALONE or (QUICK and name == "YDF"))
