"""Measurements that need a process of their own: peak memory, and the first run after install."""

import ctypes
import gc
import multiprocessing
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from tests.benchmarks import contenders, workloads
from tests.benchmarks.mode import QUICK
from tests.benchmarks.timing import entered

STATUS = Path("/proc/self/status")


def _megabytes(field):
    return int(re.search(rf"{field}:\s*(\d+)", STATUS.read_text())[1]) / 1024


def _peak(kind, settings, table, shape, name):
    contender = getattr(contenders, kind)(**settings)[name]
    contender(table(30_000, *shape[1:]))[1]()  # loads the library and its compiled code
    work, fit = contender(table(*shape))
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
    Path("/proc/self/clear_refs").write_text("5")  # restarts the high-water mark
    before = _megabytes("VmRSS")
    fit()
    parts = (work.x.data, work.x.indices) if hasattr(work.x, "indices") else (work.x,)
    size = sum(part.nbytes for part in parts)
    return _megabytes("VmHWM") - before, f"input {size / 2**20:.0f} MB"


def memory(kind, shape, names, table=workloads.classes, **settings):
    """Peak resident memory beyond the input, the model included."""
    if not STATUS.exists():
        raise workloads.Absent("Linux")
    field = contenders.only(getattr(contenders, kind)(**settings), *([] if QUICK else names))
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        present = entered(field, workloads.classes(100))
        return {name: pool.apply(_peak, (kind, settings, table, shape, name)) for name in present}


def first_and_later(code):
    """The whole process's time with an empty cache of compiled code, and then with that cache."""
    with tempfile.TemporaryDirectory() as cache:
        folders = {"NUMBA_CACHE_DIR": cache, "XDG_CACHE_HOME": cache}

        def seconds():
            started, environment = time.perf_counter(), os.environ | folders
            subprocess.run([sys.executable, "-c", code], env=environment, check=True)
            return time.perf_counter() - started

        first, later = seconds(), seconds()
        kernels = len(list(Path(cache).rglob("*.nbc")))
    compiled = {"the difference": (first - later, f"{kernels} kernels compiled")}
    return {"later runs": (later, ""), "first run": (first, "")} | compiled
