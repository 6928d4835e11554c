"""Boosting on a Dask frame: beside XGBoost, in bytes sent, and past the workers' memory."""

import pickle
import tempfile
import time
from collections import Counter
from itertools import product
from pathlib import Path
from unittest import mock

import numpy as np
import pandas as pd

import treefold
from tests.benchmarks.contenders import peer
from tests.benchmarks.mode import QUICK, takes_part
from tests.benchmarks.timing import race

COLUMNS, WORKERS = 28, 2


def partition(seed, rows, columns=COLUMNS):
    random = np.random.default_rng(seed)
    x = random.normal(size=(rows, columns))
    score = x[:, 0] * x[:, 1] + np.sin(3 * x[:, 2]) + x[:, 3:14].sum(axis=1) / 3
    return pd.DataFrame(x).add_prefix("x").assign(y=1 * (score > random.logistic(size=rows) / 2))


def cluster_of(*arguments, **options):
    peer("distributed")
    from tests.partitions.support import cluster_of

    return cluster_of(*arguments, **options)


def lazy_frame(rows, partitions):
    return peer("dask.dataframe").from_map(
        partition, range(partitions), rows=rows // partitions, meta=partition(0, 1)[:0]
    )


def boosted(client, frame, **settings):
    learner, data = treefold.gradient_boosting(**settings), treefold.dataset(frame, "y")
    return treefold.fit(learner, data, executor=client, progress=False)


def accuracy(predict, columns=COLUMNS):
    test = partition(2**32, 20_000, columns)
    return f"accuracy {np.mean(predict(test.drop(columns='y')) == test['y']):.4f}"


def against_xgboost(rows):
    """From a persisted frame to a model of 100 rounds and depth 6, on two workers of a thread."""
    with cluster_of(WORKERS) as client, client.as_current():
        frame, rounds = client.persist(lazy_frame(rows, 8)), 20 if QUICK else 100
        peer("distributed").wait(frame)

        def ours():
            model = boosted(client, frame, rounds=rounds)
            return lambda x: treefold.predict(model, x)

        def theirs():
            xgboost, on_dask = peer("xgboost"), peer("xgboost.dask")
            matrix = on_dask.DaskQuantileDMatrix(client, frame.drop(columns="y"), frame["y"])
            settings = {"objective": "binary:logistic", "max_depth": 6, "eta": 0.1}
            loopback = xgboost.collective.Config(tracker_host_ip="127.0.0.1")
            found = on_dask.train(client, settings, matrix, rounds, coll_cfg=loopback)
            return lambda x: found["booster"].inplace_predict(x) > 0.5

        jobs = {"treefold": ours, "XGBoost": theirs}
        return race({n: jobs[n] for n in filter(takes_part, jobs)}, lambda _, f: accuracy(f))


def bytes_sent():
    """The pickled size, in MB, of all that two workers send for each level of a boosted tree.

    A tree's share is the difference between fits of one round and of three.
    """
    peer("distributed")
    from treefold.partitions import cluster

    sent = Counter()
    gathered = cluster._gathered

    def counted(*arguments):
        results = gathered(*arguments)
        sent[depth, rounds] += len(pickle.dumps(results)) / 1e6
        return results

    with cluster_of(WORKERS) as client, mock.patch.object(cluster, "_gathered", counted):
        for depth, rounds in product(range(1, 7), (1, 3)):
            boosted(client, lazy_frame(400_000, 8), rounds=rounds, depth=depth)
    each_tree = [(sent[depth, 3] - sent[depth, 1]) / 2 for depth in range(1, 7)]
    levels = np.diff(each_tree, prepend=0)
    figures = {f"level {depth}": (size, "") for depth, size in enumerate(levels)}
    return figures | {"before the first tree": (sent[1, 1] - each_tree[0], "")}


def past_memory(rows=1_500_000, columns=112, files=75, limit=10**9):
    """Parquet files that no worker could hold. The figures are in MB."""

    def peak():
        status = Path("/proc/self/status").read_text()
        return int(status.split("VmHWM:")[1].split()[0]) * 1024

    with tempfile.TemporaryDirectory() as folder:
        for seed in range(files):
            partition(seed, rows // files, columns).to_parquet(Path(folder) / f"{seed:03}.parquet")
        on_disk = sum(path.stat().st_size for path in Path(folder).iterdir())
        with cluster_of(WORKERS, memory_limit=limit) as client:
            workers, started = client.nthreads(), time.perf_counter()
            model = boosted(client, peer("dask.dataframe").read_parquet(folder), rounds=10)
            note = f"{time.perf_counter() - started:.0f} s, "
            note += accuracy(lambda x: treefold.predict(model, x), columns)
            note += "" if client.nthreads() == workers else ", and a worker was lost"
            return {
                "a worker's peak": (max(client.run(peak).values()) / 1e6, note),
                "a worker's limit": (limit / 1e6, ""),
                "the cells": (rows * (columns + 1) * 8 / 1e6, ""),
                "the files": (on_disk / 1e6, ""),
            }
