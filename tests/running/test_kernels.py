"""When kernels are compiled, and their cache. Each `load()` stands for a new process."""

import errno
import importlib
import io
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from treefold import fit, load_sample
from treefold._native import compiler
from treefold._native.kernel import LARGE, Kernel, forced, prepare

FILES = {
    "__init__": "",
    "constants": "STEP = 1\nUNUSED = 1",
    "shapes": """
from typing import NamedTuple
class Pair(NamedTuple):
    first: int
    second: int
""",
    "helpers": """
from treefold._native.kernel import called, inline
from loops import constants
def native(x):
    return 0
@called
def scaled(x, by=2):
    return x * by + constants.STEP + native(x)
@inline
def both(x):
    return scaled(x) + scaled(by=3, x=x)
@inline
def unused(x):
    return x - 5
""",
    "lowering": """
from treefold._native.kernel import lowered
from loops.helpers import native
def define():
    from numba import types
    from numba.extending import lower_builtin, type_callable
    type_callable(native)(lambda _: lambda x: types.int64)
    lower_builtin(native, types.Any)(lambda context, *_: context.get_constant(types.int64, 0))
lowered(define)
""",
    "kernels": """
from treefold._native.kernel import at, kernel
from loops import lowering, shapes
from loops.helpers import both
@kernel
def total(values):
    return both(values[at(0)])
@kernel
def first(pair):
    return pair.first
""",
}
SMALL, BIG = np.ones(3), np.ones(LARGE)


@pytest.fixture
def load(tmp_path, monkeypatch):
    """Imports a small package of kernels afresh, after an edit if one is given."""
    (tmp_path / "loops").mkdir()
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "cache"))

    def forget():
        for name in [name for name in sys.modules if name.partition(".")[0] == "loops"]:
            del sys.modules[name]

    def load(old="", new=""):
        forget()
        for name, text in FILES.items():
            (tmp_path / "loops" / f"{name}.py").write_text(text.replace(old, new))
        importlib.invalidate_caches()
        return importlib.import_module("loops.kernels")

    yield load
    forget()


def compiles(kernel):
    return sum(kernel.compiled.stats.cache_misses.values())


def test_helpers_take_keywords_and_defaults_both_ways(load):
    total = load().total
    assert (total(SMALL), total.compiled) == (7, None)
    assert (total(BIG), compiles(total)) == (7, 1)


@pytest.mark.parametrize(
    ("old", "new", "expected", "compiled"),
    [
        ("x * by", "x * by * by", 15, 1),
        ("by=2", "by=4", 9, 1),
        ("STEP = 1", "STEP = 2", 9, 1),
        ("types.int64, 0", "types.int64, 5", 17, 1),
        ("x - 5", "x - 6", 7, 0),
        ("UNUSED = 1", "UNUSED = 2", 7, 0),
    ],
)
def test_the_cache_goes_stale_with_what_the_kernel_reaches(load, old, new, expected, compiled):
    assert load().total(BIG) == 7
    total = load(old, new).total
    assert (total(BIG), compiles(total)) == (expected, compiled)


def test_the_cache_tells_named_tuples_apart_by_their_fields(load):
    swap = ("first: int\n    second: int", "second: int\n    first: int")
    with forced(compiled=True):
        for edit in [(), swap]:
            loops = load(*edit)
            assert loops.first(loops.shapes.Pair(first=1, second=2)) == 1


def flipped(content):
    return content[:900] + bytes(255 - byte for byte in content[900:910]) + content[910:]


@pytest.mark.parametrize(
    ("suffix", "damage"),
    [
        ("nbi", lambda content: b""),
        ("nbi", lambda content: content[::-1]),
        ("nbc", lambda content: b""),
        ("nbc", lambda content: content[: len(content) // 2]),
        ("nbc", flipped),
    ],
)
def test_a_damaged_cache_heals(load, tmp_path, suffix, damage):
    load().total(BIG)
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    total = load().total
    assert (total(BIG), compiles(total)) == (7, suffix == "nbc")
    total = load().total
    assert total.cache.is_warm()
    assert (total(BIG), compiles(total)) == (7, 0)


def test_code_for_other_types_is_never_taken(load, tmp_path):
    total = load().total
    total(BIG), total(BIG.astype(int))
    one, other = tmp_path.rglob("*.nbc")
    one.write_bytes(other.read_bytes())
    total = load().total
    assert (total(BIG), total(BIG.astype(int)), compiles(total)) == (7, 7, 1)


def test_a_full_disk_costs_a_compile_and_leaves_no_file(load, tmp_path, monkeypatch):
    def write_bytes(path, content):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", write_bytes)
    assert load().total(BIG) == 7
    (folder,) = (tmp_path / "cache").iterdir()
    assert not list(folder.iterdir())


def test_the_users_cache_serves_a_package_that_cannot_be_written(load, tmp_path, monkeypatch):
    monkeypatch.delenv("NUMBA_CACHE_DIR")
    for name in ("XDG_CACHE_HOME", "LOCALAPPDATA"):
        monkeypatch.setenv(name, str(tmp_path / "user"))
    (tmp_path / "loops" / "__pycache__").touch()
    load().total(BIG)
    total = load().total
    assert (total(BIG), compiles(total)) == (7, 0)
    assert list((tmp_path / "user").rglob("*.nbc"))


def fits_before_compiling(seconds, *kernels):
    return next(count for count in range(10_000) if prepare(seconds, *kernels))


def test_small_fits_wait_for_a_compile_longer_than_for_the_cache(load):
    loops = load()
    assert 50 < fits_before_compiling(0.01, loops.total, loops.first) < 100
    assert (loops.total(SMALL), compiles(loops.total)) == (7, 1)
    assert prepare(0, loops.total, loops.first)
    assert fits_before_compiling(0.01, load().total) == 0


def test_small_fits_pay_for_starting_numba(load, monkeypatch):
    load().total(BIG)
    monkeypatch.setattr(Kernel, "all_spent", 0.0)
    monkeypatch.delitem(sys.modules, compiler.__name__)
    assert fits_before_compiling(0.03, load().total) == 16


def test_a_fit_decides_whatever_the_size_of_the_arguments(load):
    total = load().total
    assert not prepare(0.001, total)
    assert (total(BIG), total.compiled) == (7, None)
    assert prepare(1, total)
    assert (total(SMALL), compiles(total)) == (7, 1)


def test_small_calls_move_to_cached_code(load):
    load().total(BIG)
    total = load().total
    assert any(total(SMALL) == 7 and total.compiled for _ in range(20_000))


def test_forcing_overrides_every_decision_for_a_while(load):
    total = load().total
    with forced(compiled=True):
        assert prepare(0, total)
        assert type(total(SMALL)) is float
        with forced(compiled=False):
            assert not prepare(100, total)
            assert type(total(BIG)) is np.float64
        assert type(total(SMALL)) is float


def test_a_compiled_kernel_costs_no_python_call(load):
    total, calls = load().total, []
    total(BIG)
    sys.setprofile(lambda frame, event, _: event == "call" and calls.append(frame.f_code.co_name))
    total(BIG)
    sys.setprofile(None)
    assert [name for name in calls if name != "total"] == []  # numba reports its own


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "progress", "lines"),
    [(Terminal, None, 1), (Terminal, False, 0), (io.StringIO, None, 0)],
)
def test_one_line_explains_a_compile(load, monkeypatch, stream, progress, lines):
    def said(*arrays):
        monkeypatch.setattr(compiler._Overloads, "has_notified", False)
        monkeypatch.setattr(sys, "stderr", stream())
        total, data = load().total, load_sample("weather")
        fit(lambda _, run: run.threads.map(total, arrays), data, threads=2, progress=progress)
        return sys.stderr.getvalue()

    assert said(BIG, BIG.astype(int)).count("compiling") == lines
    assert said(BIG) == ""


def test_two_processes_fill_one_cache_at_once(load, tmp_path):
    total = load().total
    code = "import numpy, loops.kernels as k; assert k.total(numpy.ones({}, {})) == 7"
    path = [str(tmp_path), *sys.path]
    commands = [f"import sys; sys.path = {path}; {code.format(LARGE, t)}" for t in ("int", "float")]
    processes = [subprocess.Popen([sys.executable, "-c", command]) for command in commands]
    assert [process.wait() for process in processes] == [0, 0]
    assert (total(BIG), total(BIG.astype(int)), compiles(total)) == (7, 7, 0)
