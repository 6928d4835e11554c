"""`c45()` and `id3()` against Weka: its recorded answers, and the program itself if it is here."""

import numpy as np
import pytest

from tests.references import weka
from tests.support import reference, table_path
from treefold import Leaf, c45, fit, id3, leaves, predict, predict_proba, read_csv, walk

ALL_NOMINAL = ["watermelon_2", "fish", "lenses", "weather"]
SETS = [
    *ALL_NOMINAL,
    *["watermelon_2_alpha", "watermelon_3", "loan", "cats", "weather_numeric", "iris", "vote"],
    *["breast_cancer", "credit_g", "diabetes", "labor", "soybean", "titanic", "penguins"],
]
both_orders = pytest.mark.parametrize("order", ["declared", "sorted"])


def recorded(name, order):
    """The table with its values in that order, and Weka's answers for it."""
    answers = reference("j48")["sets"][name][order]
    target = read_csv(table_path(name)).schema.target
    categorical = {**answers["values"], target: answers["classes"]}
    return read_csv(table_path(name), categorical=categorical), answers


def assert_agrees(tree, data, expected):
    assert len(leaves(tree)) == expected["leaves"]
    classes = [data.classes[int(digit, 36)] for digit in expected["predictions"]]
    assert predict(tree, data).tolist() == classes


def test_every_recorded_set_is_compared():
    sets = reference("j48")["sets"]
    assert sorted(sets) == sorted(SETS)
    assert {name for name in sets if "id3" in sets[name]["sorted"]} == set(ALL_NOMINAL)


@both_orders
@pytest.mark.parametrize("name", SETS)
def test_c45_gives_the_recorded_leaves_and_predictions(name, order):
    data, answers = recorded(name, order)
    for run, learner in (("pruned", c45()), ("unpruned", c45(prune=None))):
        tree = fit(learner, data)
        assert_agrees(tree, data, answers[run])
        assert len(list(walk(tree))) == answers[run]["size"]


def id3_lines(node, indent=""):
    """A tree as Weka's Id3 prints it."""
    for branch in node.branches:
        (value,), child = branch.values, branch.node
        line = f"{indent}{node.feature} = {value}"
        if isinstance(child, Leaf):
            yield f"{line}: {child.value if child.summary.rows else 'null'}"
        else:
            yield line
            yield from id3_lines(child, indent + "|  ")


@both_orders
@pytest.mark.parametrize("name", ALL_NOMINAL)
def test_id3_gives_the_recorded_tree(name, order):
    data, answers = recorded(name, order)
    tree = fit(id3(), data)
    assert "\n".join(id3_lines(tree.root)) == answers["id3"]["tree"]
    assert_agrees(tree, data, answers["id3"])


@pytest.mark.skipif(not weka.INSTALLED, reason="needs Weka and a Java development kit")
def test_c45_equals_weka_on_generated_tables(tmp_path):
    options = list(weka.OPTIONS)
    cases = [(options[seed % len(options)], *weka.awkward_table(seed)) for seed in range(120)]
    for seed, answer in enumerate(weka.j48(cases, tmp_path)):
        option, train, test = cases[seed]
        tree, context = fit(weka.OPTIONS[option], train), f"seed {seed}\n{answer.tree}"
        assert len(leaves(tree)) == answer.leaves, context
        assert predict(tree, test).tolist() == [test.classes[c] for c in answer.classes], context
        assert np.allclose(predict_proba(tree, test), answer.probabilities), context


def test_an_empty_branch_of_a_raised_split_predicts_as_its_new_parent():
    root = fit(c45(), weka.awkward_table(252)[0]).root
    empty = root.branches[0].node.summary
    assert empty.rows == 0
    assert empty.shares == pytest.approx(root.summary.shares)
