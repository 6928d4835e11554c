"""Timing several ways to do one job, in turns, and printing how they compare."""

import gc
import statistics
import time
from functools import partial

import numpy as np

from tests.benchmarks.mode import QUICK, is_ours, takes_part
from tests.benchmarks.workloads import Absent

# Each job is run for about so long, within so many runs.
SECONDS, FEWEST, MOST = (0.5, 2, 5) if QUICK else (3.0, 3, 31)
SETTLE = 0.05  # for a peer's OpenMP threads to stop spinning

# By (contender, id of the workload). These workloads are cached, so an id is never reused.
_MODELS, _FIGURES = {}, {}


def timed(job):
    gc.collect()
    time.sleep(SETTLE)
    started = time.perf_counter()
    result = job()
    return time.perf_counter() - started, result


def _is_enough(times):
    if len(times) >= FEWEST:
        return sum(times) >= SECONDS
    return bool(times) and min(times) > 4 * SECONDS


def race(jobs, judge=lambda name, result: ""):
    """Each job's median time, and a note on its result. A first run only warms up, unless it is a
    peer's and slow."""
    times, notes = {}, {}
    for name, job in jobs.items():
        seconds, result = timed(job)
        notes[name] = judge(name, result)
        times[name] = [seconds] if seconds > SECONDS and not is_ours(name) else []
        del result
    for _ in range(MOST):
        for name in (name for name in jobs if not _is_enough(times[name])):
            times[name].append(timed(jobs[name])[0])
    return {name: (statistics.median_low(times[name]), notes[name]) for name in jobs}


def entered(field, work):
    """The contenders that are installed, each with its form of the workload and its fit."""
    entries = {}
    for name in filter(takes_part, field):
        try:
            entries[name] = field[name](work)
        except Absent as absent:
            print(f"    skipped: {absent} is not here")
    return entries


def _quality(work, predict):
    if not len(work.test_y):
        return ""
    predicted = predict(work.test_x)
    if work.is_regression:
        return f"RMSE {np.sqrt(np.mean((predicted - work.test_y) ** 2)):.4g}"
    return f"accuracy {np.mean(predicted == work.test_y):.4f}"


def fits(field, work, keep=False):
    """With `keep`, later rows reuse the models, and in quick mode the peers' figures too."""
    entries, keys = entered(field, work), {name: (field[name], id(work)) for name in field}
    known = {name: _FIGURES[keys[name]] for name in entries if keys[name] in _FIGURES}

    def judge(name, predict):
        if keep and name != "treefold, with nodes":
            _MODELS[keys[name]] = predict
        return _quality(entries[name][0], predict)

    results = race({name: fit for name, (_, fit) in entries.items() if name not in known}, judge)
    if keep and QUICK:
        _FIGURES.update({keys[name]: results[name] for name in results if not is_ours(name)})
    return results | known


def predictors(field, work):
    """Each contender's predicting function, from a model that is fitted once for all rows."""
    entries = entered(field, work)
    for name, (_, fit) in entries.items():
        if (field[name], id(work)) not in _MODELS:
            _MODELS[field[name], id(work)] = fit()
    return {name: _MODELS[field[name], id(work)] for name in entries}


def predictions(field, work):
    return race({name: partial(call, work.x) for name, call in predictors(field, work).items()})


def report(results, unit="s"):
    """The ratio is each figure over the first: above 1, treefold is ahead."""
    first = next(iter(results.values()))[0]
    for name, (amount, note) in results.items():
        print(f"    {name:<24}{amount:>10.4g} {unit:<3}{amount / first:>8.2f}×   {note}".rstrip())
