"""The benchmark's rows: a title, and a function that returns each contender's figure."""

from functools import partial

from tests.benchmarks import cluster, criteria, others, quantiles, survival, workloads
from tests.benchmarks.causal import CAUSAL
from tests.benchmarks.contenders import (
    boosters,
    estimator,
    forests,
    native_categories,
    only,
    ours,
    trees,
)
from tests.benchmarks.mode import QUICK, TREES
from tests.benchmarks.processes import first_and_later, memory
from tests.benchmarks.timing import fits, predictions
from tests.benchmarks.workloads import (
    classes,
    few_values,
    friedman,
    holed,
    many_levels,
    singles,
    sparse,
    whole,
)
from treefold import cart
from treefold.criteria import absolute_error, entropy, hellinger

N = 100_000
SKLEARN, BOOSTERS = ["scikit-learn"], ["XGBoost", "LightGBM"]

TABLES = ("credit_g", "lending_club", "chem97", "flights", "adult", "diamonds")
KINDS = {"tree": trees, "forest": forests, "boosting": boosters}
RIVALS = {"tree": SKLEARN, "forest": SKLEARN, "boosting": BOOSTERS}
FORMS = ("on codes", "with categories")


def real_title(kind, form, table):
    return f"real, {kind} {form}, {table}"


def _real(kind, form, table):
    work, field = workloads.real(table), KINDS[kind]()
    if form == "on codes":
        return fits(field, work.coded())
    if kind == "tree" and table in ("adult", "diamonds"):
        field = field | {"scikit-learn, native": native_categories}
    return fits(field, work)


def _criteria(**named):
    """Trees by these criteria, and scikit-learn's by its Gini."""
    field = {f"treefold, {name}": ours(cart(criterion=given)) for name, given in named.items()}
    return fits(field | {"scikit-learn": trees()["scikit-learn"]}, classes(N))


def _by_absolute_error():
    peer = estimator("sklearn.tree", "DecisionTree", criterion="absolute_error", random_state=0)
    return {"treefold": ours(cart(criterion=absolute_error)), "scikit-learn": peer}


def _plain_trees(**settings):
    return only(trees(**settings), *SKLEARN)


def _plain_forests(*count):
    return only(forests(*count), *SKLEARN)


REAL = {
    real_title(kind, form, table): partial(_real, kind, form, table)
    for kind in KINDS
    for form in FORMS
    for table in TABLES
}
FITS = {
    "tree, 1,000 rows": lambda: fits(trees(), classes(1000)),
    "tree, 10,000 rows": lambda: fits(trees(), classes(10_000)),
    "tree, 100,000 rows": lambda: fits(trees(), classes(N), keep=True),
    "tree, entropy": lambda: _criteria(entropy=entropy),
    "tree, a user's Gini": lambda: _criteria(
        builtin=None, undeclared=criteria.undeclared_gini, concave=criteria.concave_gini
    ),
    "tree, Hellinger": lambda: _criteria(
        builtin=hellinger, undeclared=criteria.undeclared_hellinger
    ),
    "tree, untraceable": lambda: _criteria(untraceable=criteria.untraceable_gini),
    "tree, 7 classes": lambda: fits(_plain_trees(), classes(N, 20, 7)),
    "tree, 100 classes": lambda: fits(_plain_trees(), classes(N // 5, 20, 100)),
    "tree, regression": lambda: fits(_plain_trees(), friedman(N)),
    "tree, absolute error": lambda: fits(_by_absolute_error(), friedman(N)),
    "tree, all of adult on codes": lambda: fits(_plain_trees(), whole("adult").coded()),
    "tree, all of diamonds on codes": lambda: fits(_plain_trees(), whole("diamonds").coded()),
    "tree, 1,000,000 rows": lambda: fits(_plain_trees(), classes(10 * N)),
    "tree, depth 3 on 1,000,000 rows": lambda: fits(_plain_trees(depth=3), classes(10 * N)),
    "tree, C4.5 on adult": others.against_weka,
    "tree, cost-complexity path": others.pruning_path,
    "forest of 100, 1,000 rows": lambda: fits(_plain_forests(100), classes(1000)),
    "forest, 100,000 rows": lambda: fits(forests(), classes(N), keep=True),
    "forest of 20, 7 classes": lambda: fits(_plain_forests(20), classes(N, 20, 7)),
    "forest of 20, all of adult on codes": lambda: fits(_plain_forests(20), whole("adult").coded()),
    "forest of 20, all of diamonds on codes": lambda: fits(
        _plain_forests(20), whole("diamonds").coded()
    ),
    "forest of 20, five values": lambda: fits(_plain_forests(20), few_values(N)),
    "forest of 20, 2,000 columns": lambda: fits(_plain_forests(20), classes(5000, 2000)),
    "forest, binned": lambda: fits(only(forests(bins=255), "intelex"), classes(N)),
    "quantile forest, fit and predict": lambda: quantiles.forests(with_fit=True),
    "quantile forest, predict": lambda: quantiles.forests(with_fit=False),
    "survival forest of 10, 5,000 rows": survival.forests,
    "survival forest of 10, 5,000 rows, 100 times": lambda: survival.forests(100),
    "forest, save and load": others.saving,
    "boosting, 1,000 rows": lambda: fits(boosters(), classes(1000)),
    "boosting, all of adult": lambda: fits(boosters(), whole("adult")),
    "boosting, 100,000 rows": lambda: fits(boosters(), classes(N, 28), keep=True),
    "boosting, 1,000,000 rows": lambda: fits(boosters(), classes(10 * N, 28)),
    "sparse, tree of depth 20": lambda: fits(_plain_trees(depth=20), sparse()),
    "sparse, full tree on 10,000 rows": lambda: fits(_plain_trees(), sparse(N // 10)),
    "sparse, forest of 4": lambda: fits(_plain_forests(4), sparse(), keep=True),
    "sparse, predict, forest of 4": lambda: predictions(_plain_forests(4), sparse()),
    "sparse, boosting for 30 rounds": lambda: fits(only(boosters(30), "LightGBM"), sparse()),
}
USES = {
    "predict, tree": lambda: predictions(_plain_trees(), classes(N)),
    "predict, forest": lambda: predictions(_plain_forests(), classes(N)),
    "predict, boosting": lambda: predictions(boosters(), classes(N, 28)),
    "predict, one row of a tree": others.one_row,
    "predict, one row of boosting": others.one_row_boosted,
    "SHAP values": others.shap_values,
    "read_csv, 1,000,000 rows, a cold process": others.reading,
}

M = N // 5 if QUICK else N
SHAPES = {
    "2,000 columns": lambda: classes(M // 20, 2000),
    "five values": lambda: few_values(M),
    "30% missing": lambda: holed(M),
    "100 classes": lambda: classes(M // 5, 20, 100),
    "a 1,000-level category": lambda: many_levels(M),
}
ROUNDS = 5 if QUICK else 20
SHAPED = {
    f"shape, {kind}, {shape}": lambda field=field, work=work: fits(field(), work())
    for kind, field in {
        "tree": lambda: only(trees(), *SKLEARN, "YDF"),
        "forest of 20": lambda: forests(20),
        f"boosting for {ROUNDS} rounds": lambda: boosters(ROUNDS),
    }.items()
    for shape, work in SHAPES.items()
    if f"{kind}, {shape}" not in FITS
}

FIRST_MODELS = """
import numpy as np, treefold as t
x = np.random.default_rng(0).random((100_000, 20))
data = t.dataset(x, x[:, 0] + x[:, 1] > 1)
for learner in t.cart(), t.random_forest(trees=4), t.gradient_boosting(rounds=20):
    t.predict(t.fit(learner, data, threads=2, progress=False), x, threads=2)
"""
PROCESSES = {
    "memory, tree, 100,000 rows": lambda: memory("trees", (N,), SKLEARN),
    "memory, tree, 1,000,000 rows": lambda: memory("trees", (10 * N,), []),
    f"memory, forest of {TREES}": lambda: memory("forests", (N,), SKLEARN),
    f"memory, binned forest of {TREES}": lambda: memory("forests", (N,), ["intelex"], bins=255),
    "memory, boosting, 100,000 rows": lambda: memory("boosters", (N, 28), BOOSTERS),
    "memory, boosting, 1,000,000 rows": lambda: memory("boosters", (10 * N, 28), BOOSTERS),
    "memory, tree, 1,000,000 × 28": lambda: memory("trees", (10 * N, 28), []),
    "memory, tree, 1,000,000 × 28, float32": lambda: memory("trees", (10 * N, 28), [], singles),
    "memory, boosting, 1,000,000 rows, float32": lambda: memory(
        "boosters", (10 * N, 28), BOOSTERS, singles
    ),
    "memory, sparse tree of depth 20": lambda: memory("trees", (N,), SKLEARN, sparse, depth=20),
    "memory, Dask, Parquet files past a worker's limit": cluster.past_memory,
    "memory, Dask, bytes sent for each level": cluster.bytes_sent,
    "Dask, boosting, 4 × 1,000,000 rows": lambda: cluster.against_xgboost(40 * N),
    "start, a textbook table": lambda: first_and_later(
        "import treefold as t; t.to_text(t.fit(t.cart(), t.load_sample('penguins')))"
    ),
    "start, a tree, a forest, boosting and their predictions": lambda: first_and_later(
        FIRST_MODELS
    ),
}
ROWS = REAL | FITS | USES | SHAPED | CAUSAL | PROCESSES
