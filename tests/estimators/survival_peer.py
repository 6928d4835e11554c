"""scikit-survival's results, which `python -m tests.estimators.survival_peer` records."""

import json
from pathlib import Path

import numpy as np

from tests.support import table_path

RECORD = Path(__file__).with_suffix(".json")
TIMES = [2, 5.5, 9, 14]
DEPTH, MIN_LEAF, FOLDS, TREES = 3, 15, 5, 100


def patients(rows=200, seed=0):
    """Whole days, so that events and censorings tie. Features are exact in 32 bits."""
    random = np.random.default_rng(seed)
    a, b = random.normal(size=(2, rows)).astype(np.float32).astype(float)
    death, loss = np.floor(random.exponential([10 * np.exp(-a + (b > 0) / 2), np.full(rows, 20)]))
    return {"a": a, "b": b, "days": np.minimum(death, loss), "died": 1 * (death <= loss)}


def guesses(table):
    """Risks with many ties, and chances of survival at `TIMES`."""
    return table["a"].round(1), np.exp(-np.outer(np.exp(table["a"]) / 10, TIMES))


def weights_of(table):
    return np.arange(len(table["a"])) % 3 + 1.0


def recorded():
    import sksurv
    from sksurv import metrics
    from sksurv.ensemble import RandomSurvivalForest
    from sksurv.tree import SurvivalTree
    from sksurv.util import Surv

    table, other = patients(), patients(400, seed=1)
    y, earlier = (Surv.from_arrays(own["died"], own["days"]) for own in (table, other))
    x, (risk, chances) = np.column_stack([table["a"], table["b"]]), guesses(table)
    tree = SurvivalTree(max_depth=DEPTH, min_samples_leaf=MIN_LEAF).fit(x, y, weights_of(table))
    gbsg = np.loadtxt(table_path("gbsg"), delimiter=",", skiprows=1)
    outcome, fold = Surv.from_arrays(gbsg[:, -1], gbsg[:, -2]), np.arange(len(gbsg)) % FOLDS
    forests = [
        RandomSurvivalForest(TREES, random_state=seed)
        .fit(gbsg[fold != k, :-2], outcome[fold != k])
        .score(gbsg[fold == k, :-2], outcome[fold == k])
        for seed in range(5)
        for k in range(FOLDS)
    ]
    return {
        "version": sksurv.__version__,
        "thresholds": tree.tree_.threshold[tree.tree_.feature >= 0].tolist(),
        "curves": [curve(TIMES).tolist() for curve in tree.predict_survival_function(x[:8])],
        "concordance": metrics.concordance_index_censored(y["event"], y["time"], risk)[0],
        "brier": metrics.brier_score(y, y, chances, TIMES)[1].tolist(),
        "brier, other censoring": metrics.brier_score(earlier, y, chances, TIMES)[1].tolist(),
        "integrated brier": metrics.integrated_brier_score(y, y, chances, TIMES),
        "gbsg concordance": np.mean(forests),
    }


if __name__ == "__main__":
    lines = (f"{json.dumps(name)}: {json.dumps(value)}" for name, value in recorded().items())
    RECORD.write_text("{\n" + ",\n".join(lines) + "\n}\n")
