"""Public names are a promise: whatever a release's snapshot lists must go on working.

At a release, `python -m tests.release.test_public_api VERSION` puts its snapshot beside the others.
"""

import doctest
import importlib
import inspect
import subprocess
import sys
import typing
from pathlib import Path

import attrs
import pytest

from tests.release.compatibility import breaks

FIRST = Path(__file__).with_name("public_api.txt")  # of 1.0.0
SNAPSHOTS = [FIRST, *sorted(FIRST.parent.glob("public_api_*.txt"))]
CHANGED_DEFAULTS = {
    ("treefold.Boosting", "categories", "subsets", "auto"): (
        "Searching the subsets of many categories fits noise, and can be worse than a constant."
    ),
}
PARTS = (
    "binning",
    "constraints",
    "criteria",
    "estimators",
    "hooks",
    "importing",
    "losses",
    "metrics",
    "pruning",
    "sklearn",
    "stopping",
    "targets",
    "testing",
)


def public_names():
    for name in ("treefold", *(f"treefold.{part}" for part in PARTS)):
        module = importlib.import_module(name)
        for member in module.__all__:
            if not inspect.ismodule(value := getattr(module, member)):
                yield f"{name}.{member}", value


def is_alias(value):
    return typing.get_origin(value) is not None


def parameters(function):
    """Names, kinds and plain defaults. Annotations print differently in each Python version."""

    def bare(parameter):
        default = parameter.default
        plain = default is parameter.empty or isinstance(default, str | int | float | None)
        return parameter.replace(annotation=parameter.empty, default=default if plain else ...)

    signature = inspect.signature(function)
    listed = list(map(bare, signature.parameters.values()))
    for parameter in signature.parameters.values():
        if typing.get_origin(parameter.annotation) is typing.Unpack:
            (keywords,) = typing.get_args(parameter.annotation)
            named = keywords.__annotations__
            listed[-1:] = [inspect.Parameter(n, parameter.KEYWORD_ONLY, default=...) for n in named]
    return str(inspect.Signature(listed)).replace("Ellipsis", "...")


def own_members(cls):
    ours = [base for base in cls.__mro__ if base.__module__.startswith("treefold")]
    names = {name for base in ours for name in vars(base)}
    names |= set(attrs.fields_dict(cls)) if attrs.has(cls) else set()
    return sorted(n for n in names if not n.startswith("_") and not n.endswith("_request"))


def described(name, value):
    if is_alias(value) or not inspect.isclass(value):
        yield name + (parameters(value) if inspect.isfunction(value) else "")
        return
    yield name + (parameters(value) if inspect.isfunction(value.__init__) else "")
    for member in own_members(value):
        found = getattr(value, member, None)
        yield f"{name}.{member}" + (parameters(found) if inspect.isfunction(found) else "")


def flags():
    from treefold.cli.arguments import parser

    for command, own in parser()._subparsers._group_actions[0].choices.items():
        for action in own._actions:
            choices = f" {'|'.join(action.choices)}" if action.choices else ""
            yield f"treefold {command} {(action.option_strings or [action.metavar])[-1]}{choices}"


def snapshot():
    return [line for pair in public_names() for line in described(*pair)] + list(flags())


@pytest.mark.parametrize("path", SNAPSHOTS, ids=lambda path: path.name)
def test_the_released_names_signatures_and_flags_still_work(path):
    released = path.read_text(encoding="utf-8").splitlines()
    assert breaks(released, snapshot(), CHANGED_DEFAULTS) == []


@pytest.mark.parametrize("name", [name for name, value in public_names() if not is_alias(value)])
def test_a_public_name_has_an_example(name):
    assert doctest.DocTestParser().get_examples(dict(public_names())[name].__doc__ or "")


def test_a_small_fit_imports_neither_numba_nor_an_extra():
    code = (
        "import sys, treefold as t; data = t.load_sample('weather'); "
        "[t.predict(t.fit(learner, data), data) for learner in (t.id3(), t.c45(), t.cart())]; "
        "print(*sys.modules)"
    )
    run = subprocess.run([sys.executable, "-c", code], check=True, capture_output=True, text=True)
    imported = set(run.stdout.split())
    assert "treefold" in imported
    assert not imported & {"numba", "sklearn", "onnx", "dask", "hypothesis", "pandas", "scipy"}


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Give the version that is being released, such as 1.1.0.")
    lines = snapshot()
    with FIRST.with_stem(f"public_api_{sys.argv[1]}").open("x", encoding="utf-8") as file:
        print(*lines, sep="\n", file=file)
