"""The benchmark's rows that are not a plain fit or prediction."""

import copy
import re
import statistics
import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import pandas as pd

import treefold
from tests.benchmarks import workloads
from tests.benchmarks.contenders import THREADS, boosters, forests, only, peer, trees
from tests.benchmarks.mode import ALONE, QUICK, takes_part
from tests.benchmarks.timing import predictors, race
from tests.references import weka
from treefold import pruning


def fitted(learner, data):
    return treefold.fit(learner, data, threads=THREADS, progress=False)


def models(field, work, *peers):
    """The models behind the contenders' predicting functions."""
    return {
        name: predict.args[0] if name == "treefold" else predict.__self__
        for name, predict in predictors(only(field, *peers), work).items()
    }


def against_weka():
    """Neither time includes reading the file. Weka's is the build time that it reports."""
    data = treefold.read_csv(workloads.shared_path("adult"))
    ours = race({"treefold": lambda: fitted(treefold.c45(), data)})
    if ALONE:
        return ours
    if not weka.JAR.exists():
        print("    skipped: Weka is not here")
        return ours
    with tempfile.TemporaryDirectory() as folder:
        reports = [weka.report(data, Path(folder)) for _ in range(1 if QUICK else 3)]
    seconds = [float(re.search(r"build model: ([\d.]+)", text)[1]) for text in reports]
    return ours | {"Weka J48": (statistics.median(seconds), "")}


def pruning_path():
    tree = models(trees(), workloads.classes(100_000))["treefold"]
    return race({"treefold": lambda: pruning.pruning_path(tree)})


def saving():
    forest = models(forests(), workloads.classes(100_000))["treefold"]
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "forest.json"

        def both():
            treefold.save(forest, path)
            return treefold.load(path)

        return race({"treefold": both})


def shap_values():
    work = workloads.classes(100_000, 28)
    found, rows = models(boosters(), work, "XGBoost"), work.x[:5000]
    jobs = {
        "treefold": lambda: treefold.shap_values(found["treefold"], rows, threads=THREADS),
        "XGBoost": lambda: (
            found["XGBoost"]
            .get_booster()
            .predict(peer("xgboost").DMatrix(rows), pred_contribs=True)
        ),
    }
    return race({name: jobs[name] for name in found})


def _row_by_row(found, rows):
    def job(name):
        if name == "treefold":
            return [treefold.predict_one(found[name], row) for row in rows]
        return [found[name].predict(row[None]) for row in rows]

    return race({name: partial(job, name) for name in found})


def one_row():
    """A thousand calls."""
    work = workloads.classes(100_000)
    return _row_by_row(models(trees(), work, "scikit-learn"), work.x[:1000])


def one_row_boosted():
    """A thousand calls, with XGBoost on one thread."""
    work = workloads.classes(100_000, 28)
    found = models(boosters(), work, "XGBoost")
    if "XGBoost" in found:
        found["XGBoost"] = copy.deepcopy(found["XGBoost"]).set_params(n_jobs=1)
    return _row_by_row(found, work.x[:1000])


def reading():
    """Each run is a new process, and its time includes the import."""
    work = workloads.classes(1_000_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        pd.DataFrame(work.x[:, :19]).add_prefix("x").assign(y=work.y).to_csv(path, index=False)

        def read(library):
            code = f"import {library}; {library}.read_csv({str(path)!r})"
            subprocess.run([sys.executable, "-c", code], check=True)

        libraries = filter(takes_part, ["treefold", "pandas"])
        return race({name: partial(read, name) for name in libraries})
