"""The package as users get it: built, installed with no extras, and run outside the checkout."""

import os
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from tests.support import ROOT

TYPED = Path(__file__).with_name("typed_script.py").read_text(encoding="utf-8")
OURS = ("PYTHON", "NUMBA_", "PYTEST_", "VIRTUAL_ENV")
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(OURS)}
UV = shutil.which("uv", path=Path(sys.executable).parent)

pytestmark = pytest.mark.xdist_group("install")


def run(*command, cwd, check=True, **environment):
    done = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT | environment, capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 0 or not check, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """A wheel, and a repository of today's source."""
    folder = tmp_path_factory.mktemp("install")
    source = folder / "source"
    shutil.copytree(ROOT / "src", source / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, source)
    run(sys.executable, "-m", "build", "--wheel", "--no-isolation", "-o", folder, cwd=source)
    if shutil.which("git"):
        git = ("git", "-c", "user.name=test", "-c", "user.email=test@example.invalid")
        for step in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "source"]):
            run(*git, *step, cwd=source)
    return folder


@pytest.fixture(scope="module", params=["3.11", "3.13"])
def python(request, folder):
    """An interpreter with the wheel installed."""
    found = shutil.which(f"python{request.param}")
    if not found or run(found, "-V", cwd=folder, check=False).returncode:
        pytest.skip(f"Python {request.param} is not here")
    run(found, "-m", "venv", *["--without-pip"] * bool(UV), request.param, cwd=folder)
    python = folder / request.param / "bin/python"
    install(python, *folder.glob("*.whl"), folder)
    return python


def install(python, source, cwd):
    """uv, where it is here, takes seconds where pip takes half a minute."""
    if UV:
        run(
            UV,
            "pip",
            "install",
            "--python",
            python,
            "--reinstall-package",
            "treefold",
            source,
            cwd=cwd,
        )
    else:
        run(python, "-m", "pip", "uninstall", "--yes", "treefold", cwd=cwd)
        run(python, "-m", "pip", "install", "--no-compile", source, cwd=cwd)


def assert_runs_the_readme(python, cwd):
    shutil.copy(ROOT / "README.md", cwd)
    assert "Trying:" in run(python, "-m", "doctest", "-v", "README.md", cwd=cwd).stdout
    tree = run(python.with_name("treefold"), "fit", "--sample", "penguins", cwd=cwd).stdout
    assert "Gentoo" in tree


def test_the_wheel_has_its_type_marker_samples_and_page(folder):
    names = zipfile.ZipFile(*folder.glob("*.whl")).namelist()
    tables = [f"data/tables/{name}.csv" for name in ("iris", "lenses", "penguins", "weather")]
    wanted = ["py.typed", "data/tables/CREDITS.md", "render/assets/page.js", *tables]
    assert {f"treefold/{name}" for name in wanted} <= set(names)


def test_the_wheel_runs_the_readme(python, tmp_path):
    assert_runs_the_readme(python, tmp_path)


@pytest.mark.parametrize(
    ("extra", "code"),
    [
        ("sklearn", "import treefold.sklearn"),
        ("testing", "import treefold.testing"),
        ("onnx", "from treefold import *; to_onnx(fit(cart(), load_sample('iris')))"),
    ],
)
def test_a_missing_extra_is_named(python, tmp_path, extra, code):
    assert f"[{extra}]" in run(python, "-c", code, cwd=tmp_path, check=False).stderr


def test_a_typed_script_passes_mypy_unless_it_forgets_a_kind_of_node(python, tmp_path):
    forgetful = [line for line in TYPED.splitlines() if not line.endswith(("forget", "its body"))]
    (tmp_path / "whole.py").write_text(TYPED, encoding="utf-8")
    (tmp_path / "forgetful.py").write_text("\n".join(forgetful), encoding="utf-8")
    assert run(python, "whole.py", cwd=tmp_path).stdout == "no yes\n"
    mypy = (sys.executable, "-m", "mypy", "--strict", "--python-executable", python)
    said = run(*mypy, "whole.py", "forgetful.py", cwd=tmp_path, check=False).stdout
    (error,) = [line for line in said.splitlines() if ": error:" in line]
    assert error.startswith("forgetful.py") and '"assert_never"' in error and "Split[str]" in error


@pytest.mark.parametrize("python", ["3.11"], indirect=True)
def test_kernels_compile_where_no_cache_can_be_written(python, tmp_path):
    """A file in place of each cache folder stops even root from writing there."""
    (installed,) = python.parent.parent.glob("lib/*/site-packages/treefold")
    shutil.copytree(installed, tmp_path / "treefold", ignore=shutil.ignore_patterns("__pycache__"))
    for marker in (tmp_path / "treefold").rglob("__init__.py"):
        marker.with_name("__pycache__").touch()
    (home := tmp_path / "home").touch()
    code = (
        "import sys, numpy as np, treefold as t; x = np.arange(70_000.0)[:, None]; "
        "tree = t.fit(t.cart(), t.dataset(x[:20], x[:20, 0] > 9)); "
        "print(t.predict(tree, x).sum(), 'numba' in sys.modules)"
    )
    done = run(python, "-c", code, cwd=tmp_path, HOME=str(home), XDG_CACHE_HOME=str(home))
    assert done.stdout == "69990 True\n"
    assert not list(tmp_path.rglob("*.nbc"))


@pytest.mark.skipif(not shutil.which("git"), reason="git is not here")
def test_an_install_from_git_runs_the_readme(python, folder, tmp_path):
    install(python, f"git+{(folder / 'source').as_uri()}", folder)
    assert_runs_the_readme(python, tmp_path)
