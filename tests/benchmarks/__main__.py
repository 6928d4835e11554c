"""treefold against its peers: `python -m tests.benchmarks [PATTERN]` runs the rows that match.

BENCHMARK_ALONE=1 leaves out the peers. BENCHMARK_QUICK=1 repeats less, grows forests of 20 trees,
shrinks the "shape" rows, and leaves out YDF, the peers' memory, and the rows of 1,000,000 unless
the pattern has that number. To time another release, put it on PYTHONPATH.
"""

import os
import platform
import re
import sys
import warnings
from functools import cache
from importlib import metadata
from itertools import product
from pathlib import Path
from statistics import geometric_mean

os.environ["OMP_NUM_THREADS"] = "2"

import treefold
from tests.benchmarks.contenders import ours
from tests.benchmarks.mode import QUICK, TREES, is_ours
from tests.benchmarks.rows import FORMS, KINDS, PROCESSES, RIVALS, ROWS, TABLES, real_title
from tests.benchmarks.timing import report
from tests.benchmarks.workloads import Absent, many_levels

MILLION = "1,000,000"


def print_setting():
    installed = {package.name: package.version for package in metadata.distributions()}
    wanted = re.compile(r"numpy|numba|pandas|scikit.*|xgboost.*|lightgbm|ydf")
    print(f"Python {platform.python_version()}", end="")
    print(*(f", {n} {v}" for n, v in sorted(installed.items()) if wanted.fullmatch(n)), sep="")
    print(f"treefold from {Path(treefold.__file__).parent}")
    print(f"{'Quick' if QUICK else 'Full'} mode; a forest has {TREES} trees unless its row says.")


@cache
def warm_up():
    """Small fits run as Python until compiling would pay. Large ones first put an end to that."""
    work = many_levels(70_000)
    x = work.x.iloc[:, :4].assign(few=work.x["x1"].round(), kind=work.x["x2"] > 0)
    tree = treefold.cart(min_leaf=20)
    for learner in (
        tree,
        treefold.random_forest(tree, trees=2),
        treefold.gradient_boosting(rounds=3),
    ):
        for y in work.y, work.x["x3"].to_numpy() + work.y:
            _, fit = ours(learner)(work._replace(x=x, y=y))
            fit()(x)


def print_means(results):
    """Over the real tables that were run: treefold's time, and the fastest rival's over it."""
    for kind, form in product(KINDS, FORMS):
        titles = (real_title(kind, form, table) for table in TABLES)
        if not (rows := [results[title] for title in titles if title in results]):
            continue
        print(f"geometric mean, {kind} {form}, {len(rows)} of {len(TABLES)} tables")
        means = {
            name: (geometric_mean(row[name][0] for row in rows), "")
            for name in filter(is_ours, rows[0])
        }
        if rivals := [name for name in RIVALS[kind] if name in rows[0]]:
            fastest = (min(row[name][0] for name in rivals) for row in rows)
            note = "the faster on each table" if rivals[1:] else ""
            means[" or ".join(rivals)] = geometric_mean(fastest), note
        report(means)


def main(pattern=""):
    print_setting()
    warnings.simplefilter("ignore", treefold.DataWarning)
    results = {}
    for title in filter(re.compile(pattern).search, ROWS):
        if QUICK and MILLION in title and MILLION not in pattern:
            continue
        if title not in PROCESSES:
            warm_up()
        print(title, flush=True)
        try:
            results[title] = ROWS[title]()
            report(results[title], "MB" if title.startswith("memory") else "s")
        except Absent as absent:
            print(f"    skipped: {absent} is not here")
    print_means(results)


if __name__ == "__main__":
    main(*sys.argv[1:])
