"""The benchmark's rows that are not a plain fit or prediction."""

import re
import statistics
import tempfile
from pathlib import Path

import pandas as pd

import treefold
from tests.benchmarks import workloads
from tests.benchmarks.contenders import THREADS, as_dataset, peer
from tests.benchmarks.timing import race
from tests.references import weka
from treefold import pruning


def fitted(learner, data):
    return treefold.fit(learner, data, threads=THREADS, progress=False)


def against_weka():
    """Neither time includes reading the file. Weka's is the build time that it reports."""
    data = treefold.read_csv(workloads.shared_path("adult"))
    if not weka.JAR.exists():
        raise workloads.Absent("Weka")
    ours = race({"treefold": lambda: fitted(treefold.c45(), data)})
    with tempfile.TemporaryDirectory() as folder:
        reports = [weka.report(data, Path(folder)) for _ in range(3)]
    seconds = [float(re.search(r"build model: ([\d.]+)", text)[1]) for text in reports]
    return ours | {"Weka J48": (statistics.median(seconds), "")}


def pruning_path():
    data = as_dataset(workloads.classes(100_000))
    tree = fitted(treefold.cart(), data)
    return race(
        {
            "the path": lambda: pruning.pruning_path(tree),
            "growing": lambda: fitted(treefold.cart(), data),
        }
    )


def saving():
    data, learner = as_dataset(workloads.classes(100_000)), treefold.random_forest()
    forest = fitted(learner, data)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "forest.json"

        def both():
            treefold.save(forest, path)
            return treefold.load(path)

        return race({"save and load": both, "growing": lambda: fitted(learner, data)})


def shap_values():
    xgboost, work = peer("xgboost"), workloads.classes(100_000, 28)
    ours, rows = fitted(treefold.gradient_boosting(), as_dataset(work)), work.test_x[:5000]
    settings = {"objective": "binary:logistic", "eta": 0.1, "max_depth": 6, "nthread": THREADS}
    theirs = xgboost.train(settings, xgboost.DMatrix(work.x, work.y), 100)
    return race(
        {
            "treefold": lambda: treefold.shap_values(ours, rows, threads=THREADS),
            "XGBoost": lambda: theirs.predict(xgboost.DMatrix(rows), pred_contribs=True),
        }
    )


def one_row():
    """A thousand calls."""
    work = workloads.classes(100_000)
    ours, rows = fitted(treefold.cart(), as_dataset(work)), work.test_x[:1000]
    theirs = peer("sklearn.tree").DecisionTreeClassifier().fit(work.x, work.y)
    return race(
        {
            "treefold": lambda: [treefold.predict_one(ours, row) for row in rows],
            "scikit-learn": lambda: [theirs.predict(row[None]) for row in rows],
        }
    )


def one_row_boosted():
    """A thousand calls."""
    work = workloads.classes(100_000, 28)
    ours, rows = fitted(treefold.gradient_boosting(), as_dataset(work)), work.test_x[:1000]
    theirs = peer("xgboost").XGBClassifier(learning_rate=0.1, n_jobs=1).fit(work.x, work.y)
    return race(
        {
            "treefold": lambda: [treefold.predict_one(ours, row) for row in rows],
            "XGBoost": lambda: [theirs.predict(row[None]) for row in rows],
        }
    )


def reading():
    work = workloads.classes(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(work.x[:, :19]).add_prefix("x").assign(y=work.y).to_csv(path, index=False)
        return race(
            {"treefold": lambda: treefold.read_csv(path), "pandas": lambda: pd.read_csv(path)}
        )
