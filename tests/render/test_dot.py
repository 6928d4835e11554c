"""Graphviz accepts the DOT, and shows users' text as it was written."""

import shutil
import subprocess

import pytest

from tests.render.examples import LEARNERS, NAMES, chain, fan, grown, named
from tests.render.reading import groups, lines
from treefold import to_dot, walk

pytestmark = pytest.mark.skipif(not shutil.which("dot"), reason="Graphviz is not installed")


def graphviz(source, command=("dot", "-Tsvg")):
    done = subprocess.run(command, input=source, capture_output=True, encoding="utf-8", check=True)
    assert "Error" not in done.stderr
    assert "Warning" not in done.stderr
    return done.stdout


@pytest.mark.parametrize("name", LEARNERS)
def test_graphviz_draws_every_node(name):
    drawn = graphviz(to_dot(grown(name), gains=True, addresses=True))
    assert len(groups(drawn, "node")) == len(list(walk(grown(name))))


@pytest.mark.parametrize("name", [*NAMES, "\\N\\G", "{a|b}"])
def test_graphviz_shows_names_intact(name):
    root = groups(graphviz(to_dot(named(name))), "node")[0]
    assert lines(root)[0] == name.replace("\n", "\\n")


def test_graphviz_draws_stacks_and_a_lit_path():
    drawn = lines(graphviz(to_dot(chain(9), max_leaves=3, highlight={"x": 0})))
    assert {"+8 leaves", "x = 0", "this row → even"} <= set(drawn)


def test_graphviz_reads_very_long_text():
    tree = fan([[f"{n}{'&' * 3000}" for n in range(40)], ["short"]])
    assert "short" in graphviz(to_dot(tree), ["nop"])


def test_graphviz_reads_5000_levels():
    assert graphviz(to_dot(chain(5000)), ["nop"]).count("->") == 10_000
