"""treefold against its peers: `python -m tests.benchmarks [PATTERN]` runs the rows that match."""

import os
import platform
import re
import sys
from importlib import metadata

os.environ["OMP_NUM_THREADS"] = "2"

import numpy as np

from tests.benchmarks import others
from tests.benchmarks.contenders import boosters, forests, only, ours, trees, trees_of_categories
from tests.benchmarks.processes import first_and_later, memory
from tests.benchmarks.timing import fits, predictions, report
from tests.benchmarks.workloads import (
    Absent,
    adult,
    classes,
    diamonds,
    few_values,
    friedman,
    holed,
    many_levels,
)
from treefold import cart
from treefold.criteria import impurity, split_score

N = 100_000


@split_score(classes=2)
def hellinger(children):
    share = np.sqrt(children / children.sum(axis=0))
    return np.sqrt(((share[:, 0] - share[:, 1]) ** 2).sum(axis=0))


@impurity(concave=True)
def own_gini(counts):
    return 1 - ((counts / counts.sum(axis=0)) ** 2).sum(axis=0)


def first_fit(learner):
    return first_and_later(
        "import numpy as np, treefold as t; x = np.random.default_rng(0).random((100_000, 20)); "
        f"t.fit(t.{learner}, t.dataset(x, x[:, 0] + x[:, 1] > 1))"
    )


SKLEARN, BOOSTERS = ["scikit-learn"], ["XGBoost", "LightGBM", "scikit-learn"]
SHAPES = {
    "5,000 × 2,000": lambda: classes(5000, 2000),
    "five values a column": lambda: few_values(N),
    "30% missing": lambda: holed(N),
    "100 classes": lambda: classes(N // 5, 20, 100),
    "a 1,000-level category": lambda: many_levels(N),
}
ROWS = {
    "tree, 2 classes": lambda: fits(trees(), classes(N)),
    "tree, a user's Hellinger": lambda: fits(
        only(trees(cart(criterion=hellinger)), *SKLEARN), classes(N)
    ),
    "tree, a user's Gini": lambda: fits(
        {"treefold": ours(cart()), "the copy": ours(cart(criterion=own_gini))}, classes(N)
    ),
    "tree, 7 classes": lambda: fits(trees(), classes(N, 20, 7)),
    "tree, regression": lambda: fits(trees(), friedman(N)),
    "tree, adult": lambda: fits(trees_of_categories(), adult()),
    "tree, diamonds": lambda: fits(trees_of_categories(), diamonds()),
    "tree, 1,000 rows": lambda: fits(trees(), classes(1000)),
    "tree, 1,000,000 rows": lambda: fits(only(trees(), *SKLEARN), classes(10 * N)),
    "tree, depth 3 on 1,000,000 rows": lambda: fits(trees(depth=3), classes(10 * N)),
    "tree, C4.5 on adult": others.against_weka,
    "tree, cost-complexity path": others.pruning_path,
    "forest, 2 classes": lambda: fits(forests(), classes(N)),
    "forest, 7 classes": lambda: fits(only(forests(), *SKLEARN), classes(N, 20, 7)),
    "forest, binned": lambda: fits(only(forests(bins=255), "intelex"), classes(N)),
    "forest, save and load": others.saving,
    "boosting, 1,000,000 rows": lambda: fits(boosters(), classes(10 * N, 28)),
    "boosting, 100,000 rows": lambda: fits(boosters(), classes(N, 28)),
    "boosting, adult": lambda: fits(boosters(), adult()),
    "predict, tree": lambda: predictions(only(trees(), *SKLEARN), classes(N)),
    "predict, forest": lambda: predictions(only(forests(), *SKLEARN), classes(N)),
    "predict, boosting": lambda: predictions(boosters(), classes(N, 28)),
    "predict, one row of a tree": others.one_row,
    "predict, one row of boosting": others.one_row_boosted,
    "SHAP values": others.shap_values,
    "read_csv": others.reading,
    **{
        f"shape, {kind}, {shape}": lambda field=field, work=work: fits(field(), work())
        for kind, field in {
            "tree": trees,
            "forest of 20": lambda: forests(20),
            "boosting for 20 rounds": lambda: {
                name: contender
                for name, contender in boosters(20).items()
                if name != "scikit-learn"
            },
        }.items()
        for shape, work in SHAPES.items()
    },
    "memory, tree, 100,000 rows": lambda: memory("trees", (N,), SKLEARN),
    "memory, tree, 1,000,000 rows": lambda: memory("trees", (10 * N,), []),
    "memory, forest": lambda: memory("forests", (N,), SKLEARN),
    "memory, binned forest": lambda: memory("forests", (N,), ["intelex"], bins=255),
    "memory, boosting, 100,000 rows": lambda: memory("boosters", (N, 28), BOOSTERS),
    "memory, boosting, 1,000,000 rows": lambda: memory("boosters", (10 * N, 28), BOOSTERS),
    "start, a textbook table": lambda: first_and_later(
        "import treefold as t; t.to_text(t.fit(t.cart(), t.load_sample('penguins')))"
    ),
    "start, a large tree": lambda: first_fit("cart()"),
    "start, a large boosted model": lambda: first_fit("gradient_boosting()"),
}


def main(pattern=""):
    installed = {package.name: package.version for package in metadata.distributions()}
    wanted = re.compile(r"numpy|numba|pandas|scikit.learn.*|xgboost.*|lightgbm|ydf")
    print(f"Python {platform.python_version()}", end="")
    print(*(f", {n} {v}" for n, v in sorted(installed.items()) if wanted.fullmatch(n)), sep="")
    for title in filter(re.compile(pattern).search, ROWS):
        print(title, flush=True)
        try:
            report(ROWS[title](), "MB" if title.startswith("memory") else "s")
        except Absent as absent:
            print(f"    skipped: {absent} is not here")


if __name__ == "__main__":
    main(*sys.argv[1:])
