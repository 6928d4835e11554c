from contextlib import contextmanager

import numpy as np
import pandas as pd
import pytest

from treefold import dataset, fit
from treefold.binning import bin_edges
from treefold.model.tree import flat_form

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")

ON_THE_CLUSTER = pytest.mark.xdist_group("partitions")
TARGETS = ("two", "three", "number")


@contextmanager
def cluster_of(workers, **options):
    loopback = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0"}
    options = (
        {"threads_per_worker": 1, "scheduler_kwargs": {"dashboard": False}} | loopback | options
    )
    with (
        dask.config.set({"distributed.worker.profile.enabled": False}),
        distributed.LocalCluster(n_workers=workers, **options) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.wait_for_workers(workers)
        yield client


def mixed(rows=1500, seed=0):
    """Every kind of column, with gaps, some rows of weight 0, and three targets."""
    random = np.random.default_rng(seed)
    a, b, noise = random.normal(size=(3, rows))
    town, kind, size = (random.integers(0, count, rows) for count in (60, 5, 4))
    number = a + b * (kind % 2) + np.sin(town) + 0.3 * size + 0.5 * noise
    frame = pd.DataFrame(
        {
            "a": a,
            "b": b.astype(np.float32),
            "count": random.poisson(3, rows),
            "day": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 90, rows), "D"),
            "town": [f"town {code}" for code in town],
            "kind": np.array(list("pqrst"))[kind],
            "size": pd.Categorical.from_codes(size, ["S", "M", "L", "XL"], ordered=True),
        }
    )
    for name in "b", "town", "kind":
        frame[name] = frame[name].mask(random.random(rows) < 0.1)
    return frame.assign(
        w=random.uniform(0.5, 2, rows) * (random.random(rows) > 0.05),
        two=np.where(number > 0.5, "yes", "no"),
        three=np.digitize(number, [0, 1.5]),
        number=number + 1000,
    )


def data_of(frame, target, **options):
    ignored = [name for name in TARGETS if name != target]
    return dataset(frame, target, ignore=ignored, **{"weights": "w"} | options)


def assert_alike(ours, theirs):
    """The same splits, with sums that differ only by rounding."""
    assert ours.schema == theirs.schema
    assert getattr(ours, "intercept", 0) == pytest.approx(getattr(theirs, "intercept", 0))
    pairs = zip(getattr(ours, "trees", [ours]), getattr(theirs, "trees", [theirs]), strict=True)
    for one, other in (map(flat_form, pair) for pair in pairs):
        for found, expected in zip(
            (*one.rules, *one.summaries), (*other.rules, *other.summaries), strict=True
        ):
            np.testing.assert_allclose(found, expected, rtol=1e-7, atol=1e-9)


def both_ways(client, make, target, bins=32, **options):
    """The model of `make(bins)` on partitions, once it is found to be the local one."""
    frame = mixed()
    spread = data_of(dd.from_pandas(frame, npartitions=3), target, **options)
    there = fit(make(bins), spread, executor=client)
    edges = bin_edges(data_of(frame, target, **options), bins)  # exact, for so few rows
    assert_alike(there, here := fit(make(edges), data_of(frame, target, **options)))
    return there, here
