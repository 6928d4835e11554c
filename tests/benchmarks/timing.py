"""Timing several ways to do one job, in turns, and printing how they compare."""

import gc
import statistics
import time

import numpy as np

from tests.benchmarks.workloads import Absent

SECONDS, FEWEST, MOST = 3.0, 3, 31  # each is run for about so long, within so many runs
SETTLE = 0.05  # for a peer's OpenMP threads to stop spinning


def timed(job):
    gc.collect()
    time.sleep(SETTLE)
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def race(jobs, judge=lambda name, result: ""):
    """Each job's median time, and a note on its result. A quick first run only warms up."""
    times, notes, runs = {}, {}, {}
    for name, job in jobs.items():
        seconds, result = timed(job)
        notes[name] = judge(name, result)
        times[name] = [seconds] if seconds > SECONDS and name != "treefold" else []
        runs[name] = 1 if seconds > 4 * SECONDS else int(np.clip(SECONDS / seconds, FEWEST, MOST))
        del result
    for _ in range(MOST):
        for name in (name for name in jobs if len(times[name]) < runs[name]):
            times[name].append(timed(jobs[name])[0])
    return {name: (statistics.median(times[name]), notes[name]) for name in jobs}


def entered(field, work):
    """The contenders that are installed, each with its form of the workload and its fit."""
    entries = {}
    for name, contender in field.items():
        try:
            entries[name] = contender(work)
        except Absent as absent:
            print(f"    skipped: {absent} is not here")
    return entries


def fits(field, work):
    entries = entered(field, work)

    def quality(name, predict):
        own = entries[name][0]
        predicted = predict(own.test_x)
        if own.is_regression:
            return f"RMSE {np.sqrt(np.mean((predicted - own.test_y) ** 2)):.4g}"
        return f"accuracy {np.mean(predicted == own.test_y):.4f}"

    return race({name: fit for name, (_, fit) in entries.items()}, quality)


def predictions(field, work):
    models = {name: (own.x, fit()) for name, (own, fit) in entered(field, work).items()}
    return race({name: lambda x=x, predict=p: predict(x) for name, (x, p) in models.items()})


def report(results, unit="s"):
    """The ratio is each figure over the first: above 1, treefold is ahead."""
    first = next(iter(results.values()))[0]
    for name, (amount, note) in results.items():
        print(f"    {name:<22}{amount:>10.4g} {unit:<3}{amount / first:>8.2f}×   {note}".rstrip())
