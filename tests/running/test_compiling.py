"""Ctrl-C and forks while numba starts or compiles."""

import os
import subprocess
import sys
import threading
from concurrent.futures import CancelledError
from pathlib import Path

import pytest

from treefold._native import background
from treefold._native.background import checkpoint, in_background

SCRIPT = Path(__file__).with_name("disturbed_script.py")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="there are no forks or thread signals here")
@pytest.mark.parametrize(
    ("case", "expected"),
    [
        ("interrupt import main", "stopped"),
        ("interrupt compile main", "stopped"),
        ("interrupt compile worker", "stopped"),
        ("fork import worker", "child 2"),
        ("fork compile worker", "child 2"),
    ],
)
def test_kernels_work_after_a_disturbance(case, expected, tmp_path):
    command = [sys.executable, "-W", "ignore::DeprecationWarning", SCRIPT, *case.split()]
    environment = {**os.environ, "NUMBA_CACHE_DIR": str(tmp_path)}
    done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=200)
    assert (done.stdout, done.stderr, done.returncode) == (f"{expected}\n2.0\n", "", 0)


def test_a_job_that_nobody_waits_for_ends_at_its_next_checkpoint(monkeypatch):
    steps, left = [], threading.Event()

    def job():
        steps.append("first")
        left.wait(60)
        checkpoint()
        steps.append("second")

    with monkeypatch.context() as patch, pytest.raises(CancelledError):
        patch.setattr(background, "is_abandoned", lambda: bool(steps))
        in_background(job)
    left.set()
    assert in_background(steps.copy) == ["first"]


def test_a_job_raises_in_its_caller_and_may_start_another():
    with pytest.raises(ZeroDivisionError):
        in_background(lambda: in_background(lambda: 1 / 0))
