import gc
import os
import subprocess
import sys
import textwrap

import numpy as np
import pytest

from tests.tracing.twins import by_numpy, splits
from treefold.criteria import gini
from treefold.criteria.layout import layout_for
from treefold.criteria.native import traced
from treefold.tracing import compiled, compiling
from treefold.tracing.loop import loop_text

TWO = layout_for(2)


def record_of(score):
    return traced(score, TWO, column=None, numeric=True, blend=False)


def run(script):
    done = subprocess.run(
        [sys.executable, "-c", textwrap.dedent(script)], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stderr


def test_equal_records_share_code_which_outlives_the_cache():
    code = compiled(record_of(gini.score))
    assert compiled(record_of(gini.score)) is code
    compiling.compiled.cache_clear()
    gc.collect()
    np.testing.assert_array_equal(code(*splits(TWO)), by_numpy(gini.score, TWO, *splits(TWO)))


def test_the_loop_has_no_dead_repeated_or_shared_arithmetic():
    def score(candidates):
        np.sqrt(candidates.children)
        first, again = (np.floor(candidates.weights[0]) for _ in range(2))
        return first + again + candidates.parent[0] / candidates.parent_weight

    before, inside = loop_text(record_of(score), 8).partition("define")[2].split("loop:")
    assert "sqrt" not in before + inside
    assert inside.count("floor") == 1
    assert (before.count("fdiv"), inside.count("fdiv")) == (1, 0)


def test_tracing_loads_no_compiler_and_compiling_loads_no_numba():
    run("""
        import sys
        from treefold.criteria import gini, layout, native
        from treefold.tracing import compiled
        record = native.traced(
            gini.score, layout.layout_for(2), column=None, numeric=True, blend=False
        )
        assert "llvmlite" not in sys.modules
        assert compiled(record).address and "numba" not in sys.modules
    """)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_compiling_is_safe_beside_numba_and_in_a_child_forked_meanwhile():
    run("""
        import itertools, os, signal, threading
        from concurrent.futures import ThreadPoolExecutor
        import numba, numpy as np
        from treefold.criteria import layout, native
        from treefold.tracing import compiled

        def ours(k):
            record = native.traced(
                lambda c: c.weights[0] * k, layout.layout_for(2),
                column=None, numeric=True, blend=False,
            )
            return compiled(record)(np.ones((3, 4)), np.ones((3, 4)), np.ones(8))[2] == k

        def theirs(k):
            return numba.njit(lambda x: x * k)(1.0) == k

        def keep_on(work):
            return all(map(work, itertools.takewhile(lambda _: not done, itertools.count())))

        done = False
        assert ours(-1) and theirs(-1)
        with ThreadPoolExecutor() as pool:
            busy = [pool.submit(keep_on, work) for work in (ours, theirs)]
            statuses = []
            for k in range(8):
                if not (child := os.fork()):
                    signal.alarm(30)
                    os._exit(0 if ours(k + 0.5) else 1)
                statuses.append(os.waitpid(child, 0)[1])
            done = True
        assert not any(statuses) and all(work.result() for work in busy)
    """)
