import multiprocessing
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import pytest

from treefold import StrategyError, bagging, c45, cart, fit, load_sample, random_forest
from treefold.criteria import impurity


@impurity
def broken(counts):
    raise KeyError("no such thing")


def processes(count):
    return ProcessPoolExecutor(count, multiprocessing.get_context("spawn"))


@pytest.mark.parametrize("pool", [ThreadPoolExecutor, processes])
def test_an_executor_gives_the_local_forest_and_the_local_errors(pool):
    data = load_sample("iris")
    with pool(2) as executor:
        for learner in (random_forest(trees=5), bagging(c45(), trees=3)):
            assert fit(learner, data, executor=executor) == fit(learner, data)
        with pytest.raises(StrategyError, match="broken raised KeyError"):
            fit(random_forest(cart(criterion=broken), trees=2), data, executor=executor)


def test_a_dask_cluster_gives_the_local_forest_though_a_worker_dies(tmp_path):
    pytest.importorskip("distributed")
    script = Path(__file__).with_name("cluster_script.py")
    done = subprocess.run(
        [sys.executable, script, tmp_path], capture_output=True, text=True, timeout=300
    )
    assert done.stdout.splitlines() == ["same forest: True", "same scores: True"], done.stderr
    assert (tmp_path / "fired").exists()
    assert {path.read_text() for path in tmp_path.glob("arrivals-*")} == {"."}


def test_what_is_no_executor_is_refused():
    with pytest.raises(StrategyError, match="executor must be"):
        fit(random_forest(), load_sample("iris"), executor=4)
