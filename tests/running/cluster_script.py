"""A user's script: its own criterion, a real Dask cluster, and a worker that dies midway."""

import os
import sys
from pathlib import Path

import numpy as np
from distributed import Client, LocalCluster

import treefold
from treefold import cart, compare, fit, load_sample, random_forest
from treefold.criteria import impurity

FOLDER = Path(sys.argv[1])


@impurity(concave=True)
def root_gini(counts):
    with (FOLDER / f"calls-{os.getpid()}").open("a") as calls:
        calls.write(".")
        if (FOLDER / "armed").exists() and calls.tell() > 60:
            (FOLDER / "armed").rename(FOLDER / "fired")
            os._exit(1)
    shares = counts / counts.sum(axis=0)
    return np.sqrt(1 - (shares * shares).sum(axis=0) + 1e-9)


class Counted(treefold.Dataset):
    """Notes each process that it arrives in."""

    def __reduce__(self):
        return arrived, super().__reduce__()[1]


def arrived(*fields):
    with (FOLDER / f"arrivals-{os.getpid()}").open("a") as arrivals:
        arrivals.write(".")
    return Counted(*fields)


if __name__ == "__main__":
    iris = load_sample("iris")
    data = Counted(iris.schema, iris.x, iris.y, iris.weights)
    learner = random_forest(cart(criterion=root_gini), trees=12, per="tree")
    local = fit(learner, data)
    options = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        client.wait_for_workers(2)
        (FOLDER / "armed").touch()
        print("same forest:", fit(learner, data, executor=client) == local)
        learners = {"own": cart(criterion=root_gini), "usual": cart()}
        there, here = (compare(learners, iris, folds=3, executor=e) for e in (client, None))
        print("same scores:", there.columns()["accuracy"] == here.columns()["accuracy"])
    (FOLDER / f"arrivals-{os.getpid()}").unlink(missing_ok=True)
