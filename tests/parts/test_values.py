"""Parts and learners are values: they compare, hash, print and pickle."""

import copy
import pickle
import subprocess
import sys

import attrs
import pytest

from tests.growth.tables import random_table
from treefold import c45, cart, criteria, fit, id3
from treefold.criteria import Criterion, FeatureCost, Tsallis, entropy, gini, impurity, twoing
from treefold.stopping import MaxDepth, MinGain, NotSignificant

BUILT_IN = [part for part in vars(criteria).values() if isinstance(part, Criterion)]


@pytest.mark.parametrize(
    "part",
    [
        *BUILT_IN,
        Tsallis(0.5),
        0.7 * gini + 0.3 * entropy,
        gini - twoing,
        FeatureCost(gini, {"x": 2}),
        MaxDepth(3) | MinGain(0.1) & ~NotSignificant(),
        cart(class_weights={"a": 1, "b": 2}),
        id3(),
        c45(),
    ],
    ids=lambda part: str(part)[:40],
)
def test_a_copy_is_equal(part):
    for twin in (pickle.loads(pickle.dumps(part)), copy.deepcopy(part)):
        assert (twin, hash(twin), repr(twin)) == (part, hash(part), repr(part))
    assert "0x" not in repr(part)


def test_different_parts_differ():
    first, second = MaxDepth(3), MinGain(0.1)
    parts = [first | second, first & second, ~first, gini + entropy, gini - entropy, *BUILT_IN]
    assert len(set(parts)) == len(parts)
    assert impurity(gini.formula) != gini


def test_parts_are_frozen():
    for part, field in ((gini, "concave"), (MaxDepth(1), "depth"), (cart(), "min_leaf")):
        with pytest.raises(attrs.exceptions.FrozenInstanceError):
            setattr(part, field, 2)


MODULE = """
from treefold import cart
from treefold.criteria import impurity, statistics
from treefold.stopping import stopping_rule

@statistics
def counts(rows):
    return rows.class_weights

@impurity(statistics=counts, concave=True)
def minority(counts):
    return 1 - counts.max(axis=0) / counts.sum(axis=0)

@stopping_rule
def small(node):
    return node.rows < 9

learner = cart(criterion=minority, stop=small)
"""


def test_decorated_parts_pickle_by_name_to_another_process(tmp_path, monkeypatch):
    (tmp_path / "own_parts.py").write_text(MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    learner, data = __import__("own_parts").learner, random_table(0, 30, ["real"], 2)
    assert pickle.loads(pickle.dumps(learner.criterion)) is learner.criterion
    script = (
        "import pickle, sys, treefold;"
        "pickle.dump(treefold.fit(*pickle.load(sys.stdin.buffer)), sys.stdout.buffer)"
    )
    answer = subprocess.check_output(
        [sys.executable, "-c", script], input=pickle.dumps((learner, data)), cwd=tmp_path
    )
    assert pickle.loads(answer) == fit(learner, data)
