"""Disturbs the first use of numba in a process, then uses it again.

python disturbed_script.py interrupt|fork import|compile main|worker
"""

import os
import signal
import sys
import threading

import numpy as np

from treefold._native.kernel import LARGE, inline, kernel, lowered
from treefold._parallel.threads import started

how, when, who = sys.argv[1:]
reached, may_go_on, together = threading.Event(), threading.Event(), threading.Barrier(2)


def hold():
    """Keep numba at this point until the main thread has dealt with the disturbance."""
    if not reached.is_set():
        reached.set()
        if how == "interrupt":
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
        if not may_go_on.wait(60):
            os._exit(3)


class Finder:
    def find_spec(self, name, path, target):
        if name == "numba.core.typing" and when == "import":
            hold()
        if how == "fork" and threading.current_thread().name != "treefold_compiler":
            print(f"{name} is imported where a fork would not wait for it", file=sys.stderr)


def same(x):
    return x


def define():
    from numba import types
    from numba.extending import lower_builtin, type_callable

    type_callable(same)(lambda _: lambda x: hold() or x)
    lower_builtin(same, types.Any)(lambda context, builder, signature, args: args[0])


@inline
def twice(x):
    return 2 * same(x)


@kernel
def doubled(values):
    return twice(values[0])


def on_the_worker(_):
    together.wait()
    if threading.current_thread() is not threading.main_thread():
        doubled(np.ones(LARGE))


lowered(define)
sys.meta_path.insert(0, Finder())
signal.signal(signal.SIGINT, signal.default_int_handler)
if how == "interrupt":
    try:
        with started(2) as threads:
            threads.map(on_the_worker, range(2)) if who == "worker" else doubled(np.ones(LARGE))
    except KeyboardInterrupt:
        print("stopped")
    may_go_on.set()
else:
    threading.Thread(target=doubled, args=[np.ones(LARGE)]).start()
    reached.wait()
    os.register_at_fork(before=may_go_on.set)
    if (child := os.fork()) == 0:
        signal.alarm(100)
        os._exit(int(doubled(np.ones(LARGE, int))))
    print("child", os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
print(doubled(np.ones(LARGE)))
