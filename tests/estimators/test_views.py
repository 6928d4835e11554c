"""How values are worded and drawn."""

import re
from collections import namedtuple
from datetime import date
from fractions import Fraction
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest

import treefold as tf
from tests.estimators.kinds import data_of
from tests.estimators.own import Remembering, columns
from treefold.estimators import Numbers
from treefold.losses import normal
from treefold.model.wording import estimate_text
from treefold.pruning import MergeAlike
from treefold.render.figures import opening
from treefold.targets import Curve, Survival

HOSTILE = '<b>&"\\</script>\n'


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1 / 3, "0.333"),
        (12345.6, "12,346"),
        (123456, "123456"),
        (True, "True"),
        ((1 / 3, "no"), "y 0.333, days no"),
        ((1 / 3, 2.0, (1.0, 2 / 3)), "(0.333, 2, (1, 0.667))"),
        (namedtuple("Normal", "mean spread")(1 / 3, 2.0), "mean 0.333, spread 2"),
        (Curve((2.0,), (0.5,), 1 / 3), "risk 0.333, median 2"),
        (date(2024, 3, 1), "2024-03-01"),
        (frozenset([Fraction(1, 2)]), "frozenset({Fraction(1, 2)})"),
        ("two\nlines", "two\\nlines"),
    ],
)
def test_a_value_is_worded(value, text):
    assert estimate_text(value, data_of("numbers").schema) == text


def test_a_values_text_stays_text_and_is_shortened():
    @attrs.frozen
    class Wordy(Remembering):
        def value(self, estimates, details):
            return HOSTILE + "w" * 9999

    tree = tf.fit(tf.cart(max_leaves=2), tf.dataset(columns(), Wordy("y")))
    picture, page = tf.to_svg(tree), tf.to_html(tree)
    assert "<b>&" in "".join(ElementTree.fromstring(picture).itertext())
    assert "<b>" not in picture + page
    assert '<b>&amp;\\"\\\\</script>' in tf.to_dot(tree)
    views = tf.to_text(tree), tf.to_dot(tree), tf.to_rules(tree), tf.explain(tree, [0, 0, "p"])
    assert all("w" * 300 not in str(view) for view in views)
    assert "w" * 9999 in tf.to_text(tree, full=True)


def test_a_long_sum_is_cut_between_its_terms():
    assert opening("1.5 + 0.25 × age − 0.67 × debt", 24) == "1.5 + 0.25 × age …"
    assert opening("1.5 + 0.25 × age", 24) == "1.5 + 0.25 × age"


def test_curves_share_their_axes():
    table = {"x": [0, 0, 1, 1, 2, 2], "t": [1, 2, 4, 9, 9, 9], "e": [1, 1, 1, 0, 0, 0]}
    tree = tf.fit(tf.cart(min_leaf=2), tf.dataset(table, Survival("t", "e")))
    plots = ElementTree.fromstring(tf.to_svg(tree)).findall(".//*[@class='curve']/{*}path")
    points = {tuple(map(float, re.findall(r"[\d.]+", plot.get("d")))) for plot in plots}
    assert points == {
        (0, 0, 24, 0, 24, 20, 48, 20, 48, 40, 96, 40),
        (0, 0, 96, 0, 96, 20, 96, 20),
        (0, 0, 96, 0),
    }
    assert tf.to_html(tree).count('class=\\"curve\\"') == 3


def test_leaves_are_coloured_by_their_predictions():
    own, plain = (
        tf.fit(tf.cart(max_leaves=4), tf.dataset(columns(), target))
        for target in (Remembering("y"), "y")
    )
    means = [leaf.value for leaf in tf.leaves(plain)]
    colours = re.findall(r'"([^"]*)", style="rounded,filled".* color="#(\w+)"', tf.to_dot(own))
    ranked = sorted((float(re.search(r"=([-\d.]+)", label)[1]), rgb) for label, rgb in colours)
    assert [mean for mean, _ in ranked] == pytest.approx(sorted(means))
    reds = [rgb[:2] for _, rgb in ranked]
    assert reds == sorted(set(reds), reverse=True)


def test_branches_that_are_folded_together_claim_no_estimate():
    table = {"c": list("abcdefgh") * 2, "t": range(1, 17), "e": [1] * 16}
    learner = tf.cart(min_leaf=1, categories="multiway")
    tree = tf.fit(learner, tf.dataset(table, Survival("t", "e")))
    assert 'label="+5 leaves\\n10 rows"' in tf.to_dot(tree, max_leaves=4)
    assert tf.to_svg(tree, max_leaves=4).count('class="curve"') == 3


def test_a_model_loaded_without_its_class_is_drawn_but_not_exported(tmp_path):
    @attrs.frozen
    class Pair(Numbers):
        columns = ("y", "a")

        def estimates(self, rows):
            return rows.means(rows.outcomes * [[1], [0]])

    tf.save(tf.fit(tf.cart(max_leaves=2), tf.dataset(columns(), Pair("y"))), tmp_path / "m.json")
    tree = tf.load(tmp_path / "m.json")
    assert f"→ ({tree.root.below.value[0]:.3g}, 0)" in tf.to_text(tree)
    with pytest.raises(tf.FormatError, match=r"estimators=\[Pair\]"):
        tf.to_python(tree)


def test_leaves_are_alike_by_their_values_and_not_their_details():
    @attrs.frozen
    class Bare(Remembering):
        def details(self, rows):
            return [[1.0] for _ in rows.by_node()]

    tree = tf.fit(tf.cart(max_leaves=3), tf.dataset(columns(), Bare("y")))
    assert tf.prune(tree, MergeAlike()) == tree
    table = {"x": range(6), "a": list("pppqpp"), "b": list("rrrrrr")}
    tree = tf.fit(tf.cart(min_leaf=3), tf.dataset(table, ["a", "b"]))
    assert (len(tf.leaves(tree)), tf.prune(tree, MergeAlike()).root.value) == (2, ("p", "r"))


def test_a_hand_written_leaf_takes_a_subtrees_place():
    data = data_of("numbers")
    tree = tf.replace(tf.fit(tf.cart(max_leaves=3), data), (0,), tf.Leaf((1.0, 2.0)))
    assert [1.0, 2.0] in tf.predict(tree, data).tolist()
    with pytest.raises(tf.DataError, match="does not tell the estimates of Survival"):
        tf.replace(tf.fit(tf.cart(max_leaves=3), data_of("survival")), (0,), tf.Leaf(1.0))
    tree, other = (tf.fit(tf.cart(max_leaves=2), data_of(kind)) for kind in ("survival", "own"))
    with pytest.raises(tf.DataError, match="does not estimate Survival"):
        tf.replace(tree, (0,), other.root)


@pytest.mark.filterwarnings("ignore:normal needs early stopping")
def test_changed_rows_takes_boosted_models_of_several_outputs():
    data = tf.dataset(columns(), "y")
    models = [tf.fit(tf.gradient_boosting(loss=normal, rounds=n), data) for n in (1, 2)]
    changed = tf.changed_rows(*models, data)
    assert np.array_equal(changed.after, tf.predict(models[1], data))
    with pytest.raises(tf.DataError, match="classes and the other numbers"):
        tf.changed_rows(models[0], tf.fit(tf.cart(max_leaves=2), data_of("classes")), data)
