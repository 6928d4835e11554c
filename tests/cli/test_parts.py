"""A user's own criterion or metric, as `module:name`."""

import sys
from pathlib import Path

import pytest

from tests.cli.conftest import figures
from treefold import cart, fit, leaves, load
from treefold.criteria import entropy

OWN = """
from treefold.criteria import Tsallis, impurity, split_score, xlog2

@impurity
def bits(counts):
    return -xlog2(counts / counts.sum(axis=0)).sum(axis=0)

@split_score(task="boosting")
def steps(branches):
    gradient, hessian = branches[:, 0], branches[:, 1]
    return (gradient**2 / (hessian + 1)).sum(axis=0)

@impurity
def broken(counts):
    return 1 / 0

def plain(counts):
    return 0

def last_id(actual, predicted, extra):
    return extra["id"].max()
"""


@pytest.fixture(autouse=True)
def own(treefold, monkeypatch):
    """As under the installed command, the working directory is not on the path."""
    monkeypatch.setattr(
        sys, "path", path := [place for place in sys.path if place not in ("", ".")]
    )
    before = list(path)
    Path("mine.py").write_text(OWN)
    yield
    sys.modules.pop("mine", None)
    assert sys.path == before


@pytest.mark.parametrize(
    "name", ["entropy", "treefold.criteria:entropy", "mine:bits", "mine.py:bits"]
)
def test_a_criterion_by_name(treefold, loans, name):
    treefold(f"fit loans.csv --ignore id --min-leaf 25 --save m --criterion {name}")
    cuts = [leaf.summary.rows for leaf in leaves(load("m"))]
    for criterion in (entropy, None):
        tree = fit(cart(min_leaf=25, criterion=criterion), loans)
        assert (cuts == [leaf.summary.rows for leaf in leaves(tree)]) == (criterion is entropy)


@pytest.mark.parametrize("algorithm", ["cart", "forest --trees 2", "boosting --trees 2"])
def test_a_criterion_works_with_the_algorithms_that_it_suits(treefold, algorithm):
    is_boosting = algorithm.startswith("boosting")
    command = f"fit --sample lenses --algorithm {algorithm} --criterion"
    assert treefold(command, "mine:bits").status == is_boosting
    result = treefold(command, "mine:steps")
    assert (result.status, "--algorithm boosting" in result.err) == (not is_boosting,) * 2


def test_a_metric_of_ones_own_gets_its_extra_column(treefold, loans):
    treefold("fit loans.csv --ignore id --max-depth 1 --save m")
    command = "evaluate m loans.csv --metric mine:last_id --metric sklearn.metrics:roc_auc_score"
    assert "--extra id" in treefold(command).err
    found = figures(treefold(f"{command} --extra id").out.partition("\n")[2])
    assert found["mine:last_id"] == [399, 399]
    assert found["sklearn.metrics:roc_auc_score"] == found["roc_auc"]


def test_scikit_learns_metrics_are_of_the_class_of_interest(treefold, loans):
    treefold("fit loans.csv --ignore id --max-depth 2 --class-weights balanced --save m")
    names = ["average_precision", "recall"]
    flags = [f"--metric=sklearn.metrics:{name}_score" for name in names]
    found = figures(treefold("evaluate m loans.csv", *flags).out.partition("\n")[2])
    for name in names:
        assert found[f"sklearn.metrics:{name}_score"] == found[name]


@pytest.mark.parametrize(
    ("name", "status", "words"),
    [
        ("bits", 2, "gini"),
        ("mine:", 2, "module:name"),
        ("absent.deep:bits", 2, "no module 'absent.deep'"),
        ("mine:bats", 2, "no 'bats' in <module 'mine' from"),
        ("mine:plain", 2, "@impurity"),
        ("mine:Tsallis", 2, "instance"),
        ("needy:x", 2, "ModuleNotFoundError: No module named 'absent', in line 2"),
        ("garbled:x", 2, "SyntaxError"),
        ("script:x", 2, "SystemExit"),
        ("mine:broken", 1, "broken raised ZeroDivisionError"),
    ],
)
def test_a_criterion_that_cannot_be_used_gets_one_line(treefold, name, status, words):
    Path("needy.py").write_text("\nimport absent\n")
    Path("garbled.py").write_text("def x(:\n")
    Path("script.py").write_text("raise SystemExit(0)\n")
    result = treefold(f"fit sales.csv --criterion {name}")
    assert (result.status, result.err.count("\n")) == (status, 1) and words in result.err
