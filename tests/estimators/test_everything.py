"""Whatever takes a model either works on each kind of estimator, or refuses it by name."""

import csv
import sqlite3
from contextlib import closing, contextmanager
from functools import cache
from html import unescape
from pathlib import Path
from xml.etree import ElementTree

import attrs
import numpy as np
import pytest

import treefold as tf
from tests.estimators.kinds import FEATURES, ROWS, TARGETS, data_of, table_of
from treefold import pruning, stopping, testing
from treefold.cli import main
from treefold.estimators import predict_estimates

TREE = tf.cart(min_leaf=5, stop=stopping.MaxDepth(3))
LEARNERS = {
    "tree": TREE,
    "blending": attrs.evolve(TREE, missing="blend", categories="multiway"),
    "forest": tf.random_forest(TREE, trees=3),
}


class Case:
    def __init__(self, kind, form):
        self.kind, self.form, self.learner = kind, form, LEARNERS[form]
        self.data, self.held = data_of(kind), data_of(kind, 1)
        self.model = tf.fit(self.learner, self.data, threads=1)
        self.predictions = tf.predict(self.model, self.held)
        self.cells = {name: table_of(1)[name] for name in FEATURES}
        columns = ([None if v != v else v for v in own.tolist()] for own in self.cells.values())
        self.rows = [dict(zip(FEATURES, row, strict=True)) for row in zip(*columns, strict=True)]
        self.name = type(self.data.schema.estimator).__name__

    @contextmanager
    def refused(self, when=True, way_out=""):
        if when:
            with pytest.raises(tf.TreefoldError, match=f"{self.name}.*{way_out}"):
                yield
        else:
            yield

    def risk(self, model, data=None):
        found = tf.evaluate(model, data or self.data, metrics=tf.metrics.mean_risk)
        return found.scores["mean_risk"]

    @property
    def is_unexportable(self):
        one_number = {"survival", "own"} | ({"effect"} if self.form == "tree" else set())
        return self.kind not in one_number


case_of = cache(Case)
CHECKS = []


def on(*forms):
    def listed(check):
        CHECKS.extend(pytest.param(check, form, id=f"{check.__name__}-{form}") for form in forms)

    return listed


def words(case, value):
    """How a leaf reads, for values that are short."""
    if isinstance(value, tuple):
        items = (f"{v:.3g}" if isinstance(v, float) else v for v in value)
        return ", ".join(map("{} {}".format, TARGETS[case.kind], items))
    return str(value)[:18] if case.kind in ("own", "one_class") else f"{value:.3g}"


@on(*LEARNERS)
def views(case):
    model, lit = case.model, {"highlight": case.rows[0], "gains": True, "addresses": True}
    picture = tf.to_svg(model, data=case.data, **lit)
    shown = " ".join(e.text for e in ElementTree.fromstring(picture).findall(".//{*}text"))
    texts = [
        tf.to_text(model, trees=1),
        tf.to_dot(model, **lit),
        unescape(tf.to_html(model, **lit)),
    ]
    tree = getattr(model, "trees", [model])[0]
    for leaf in tf.leaves(tree):
        assert all(words(case, leaf.value) in text for text in texts)
        assert words(case, leaf.value)[:10] in shown
    assert "nan" not in shown + texts[0] + texts[1] + tf.to_svg(model, max_leaves=2)
    predicted = case.predictions[0].tolist() if case.kind != "one_class" else case.predictions[0]
    if isinstance(predicted, float):
        assert f"this row → {predicted:.3g}" in shown
    assert picture.count('class="curve"') == len(tf.leaves(tree)) * (case.kind == "survival")
    assert case.name in model._repr_html_()


@on("tree")
def rules_and_dicts(case):
    rules, values = tf.to_rules(case.model), [leaf.value for leaf in tf.leaves(case.model)]
    assert [rule.value for rule in rules] == values
    assert all(f"then estimate {words(case, value)}" in str(rules) for value in values)
    assert len(rules.to_frame("pyarrow")) == len(values)
    nested = tf.to_dict(case.model)
    assert all(repr(value) in repr(nested) for value in values)
    with case.refused(case.kind != "numbers", "fitted tree"):
        assert [leaf.value for leaf in tf.leaves(tf.from_dict(nested, case.data.schema))] == values
    with case.refused(way_out="to_rules"):
        tf.rule_report(case.model)


@on(*LEARNERS)
def exports(case):
    approx = pytest.approx
    with case.refused(case.is_unexportable, "save"):
        exec(tf.to_python(case.model), module := {})
        assert list(map(module["predict"], case.rows)) == approx(case.predictions)
    with case.refused(case.is_unexportable, "save"), closing(sqlite3.connect(":memory:")) as db:
        db.execute("CREATE TABLE t (a REAL, b REAL, kind TEXT)")
        db.executemany("INSERT INTO t VALUES (:a, :b, :kind)", case.rows)
        found = db.execute(tf.to_sql(case.model, table="t", dialect="sqlite")).fetchall()
        assert [own for (own,) in found] == approx(case.predictions)
    with case.refused():
        tf.to_sql(case.model, table="t", dialect="sqlite", probabilities=True)
    with case.refused(case.is_unexportable, "save"):
        graph = tf.to_onnx(case.model).SerializeToString()
        session = pytest.importorskip("onnxruntime").InferenceSession(graph)
        inputs = {each.name: case.cells[each.name] for each in session.get_inputs()}
        assert session.run(["prediction"], inputs)[0] == approx(case.predictions)


@on(*LEARNERS)
def explanations(case):
    is_sum = case.form != "forest" or case.kind in ("survival", "own")
    for row, predicted in zip(case.rows[:2], case.predictions.tolist(), strict=False):
        assert tf.predict_one(case.model, row) == predicted
        with case.refused(not is_sum, "Use"):
            why = tf.explain(case.model, row)
            assert why.prediction == predicted
            assert str(why).startswith("prediction: ")
            if case.form == "forest":
                assert why.base + sum(p.amount for p in why.contributions) == pytest.approx(
                    predicted
                )


@on("tree", "forest")
def importances(case):
    assert sum(tf.gain_importance(case.model).values) == pytest.approx(1)
    assert max(tf.permutation_importance(case.model, case.data, repeats=1).values) > 0


@on("tree")
def the_path_has_the_risks_of_its_subtrees(case):
    path = pruning.pruning_path(case.model)
    subtrees = [tf.prune(case.model, pruning.CostComplexity(alpha)) for alpha in path.alphas]
    assert [len(tf.leaves(tree)) for tree in subtrees] == list(path.leaves)
    assert list(map(case.risk, subtrees)) == pytest.approx(path.risks)
    assert tf.fit(tf.tuned_pruning(case.learner, folds=2), case.data) in subtrees


@on("tree", "blending")
def pruners(case):
    tree = case.model
    before = case.risk(tree, case.held)
    assert case.risk(tf.prune(tree, pruning.ReducedError(case.held)), case.held) <= before + 1e-9
    early, root = (tf.prune(tree, p) for p in (pruning.PrePruning(case.held), pruning.MaxLeaves(1)))
    assert case.risk(early, case.held) <= case.risk(root, case.held)
    assert tf.prune(tree, pruning.prune_where(lambda node: True)) == root == tf.collapse(tree, ())
    assert tf.prune(tree, pruning.CollapseUnhelpful(1e9)) == root
    whole = case.held[tf.leaf_numbers(tree, case.held) >= 0]
    assert not tf.changed_rows(tree, tf.prune(tree, pruning.MergeAlike()), whole)
    with case.refused(way_out="CostComplexity"):
        tf.prune(tree, pruning.ErrorBased(), case.learner, case.data)


@on("tree")
def stopping_rules_and_laws(case):
    for rule in stopping.MinRows(99), stopping.MinGain(1e9), stopping.stopping_rule(lambda n: True):
        assert tf.fit(tf.cart(stop=rule), case.data) == tf.collapse(case.model, ())
    if case.kind != "one_class":
        with pytest.raises(tf.StrategyError, match="needs class counts"):
            tf.fit(tf.cart(stop=stopping.NotSignificant()), case.data)
    testing.check_pruner(pruning.CostComplexity(0.01), data=case.data, examples=3)
    with case.refused(way_out="fit"):
        testing.trees(schema=case.data.schema)
    with case.refused(way_out="check_estimator"):
        testing.check_criterion(case.data.schema.estimator.criterion, data=case.data)


@on("tree", "blending")
def edits(case):
    tree, learner, data = case.model, case.learner, case.data
    estimates = predict_estimates(tree, case.held)
    again = tf.refit(tree, learner, data)
    assert predict_estimates(again, case.held) == pytest.approx(estimates)
    at = next(a for a, node in tf.walk(tree) if a and tf.children(node))
    collapsed = tf.collapse(tree, at)
    assert collapsed.root.summary == tree.root.summary
    assert tf.replace(collapsed, at, tf.subtree(tree, at)) == tree
    assert [change.address for change in tf.diff(tree, collapsed).changes] == [at]
    assert str(at) in str(tf.diff(tree, collapsed))
    other = tf.leaves(tree)[-1]
    moved = tf.replace(tree, (0,), other)
    there = np.array([a is not None and a[0] == 0 for a in tf.leaf_addresses(tree, case.held)])
    assert np.allclose(predict_estimates(moved, case.held)[there], other.summary.estimates)
    changed, new = tf.changed_rows(tree, moved, case.held), tf.predict(moved, case.held)
    differs = (new != case.predictions).reshape(ROWS, -1).any(axis=1)
    assert changed.rows == tuple(np.flatnonzero(differs))
    assert np.array(changed.after, object).tolist() == new[differs].tolist()
    assert hash(changed) and str(changed)


@on("tree", "blending")
def forced_splits(case):
    tree, learner, data = case.model, case.learner, case.data
    same = tf.force_split(tree, learner, data, tree.root.feature)
    assert predict_estimates(same, case.held) == pytest.approx(predict_estimates(tree, case.held))
    lone_rows = data.matrix[0].min(), data.matrix[0][~table_of(0)["died"]].min()
    for threshold in (-99, *lone_rows):
        forced = tf.force_split(tree, learner, data, "a", threshold=threshold)
        expected = predict_estimates(tf.refit(forced, learner, data), case.held)
        assert predict_estimates(forced, case.held) == pytest.approx(expected)


@on("tree", "blending")
def working(case):
    tree, learner, data = case.model, case.learner, case.data
    table = tf.gains(tree, learner, data)
    for at, node in tf.walk(tree):
        if tf.children(node):
            assert table[at][node.feature].score == pytest.approx(node.gain)
            worked = tf.arithmetic(tree, learner, data, at=at)
            assert worked.score == pytest.approx(node.gain)
            assert "statistic 0" in str(worked)
    assert "nan" not in str(table)
    scores = tf.threshold_scores(tree, learner, data, "a").scores
    assert max(scores) == pytest.approx(table[()]["a"].score)
    assert tf.gain(data.schema.estimator.criterion, data, "a").score >= max(scores) * (1 - 1e-9)


@on("forest")
def forests(case):
    other = tf.fit(attrs.evolve(case.learner, seed=1), case.data)
    joined = tf.join_forests(case.model, other)
    halves = [predict_estimates(each, case.held) for each in (case.model, other)]
    assert predict_estimates(joined, case.held) == pytest.approx(np.mean(halves, axis=0))
    assert np.isfinite(tf.out_of_bag(joined, case.data).score)
    majority = attrs.evolve(case.model, voting="majority")
    assert predict_estimates(majority, case.held) == pytest.approx(halves[0])
    for learner in tf.adaboost(), tf.gradient_boosting():
        with case.refused(way_out="random_forest"):
            tf.fit(learner, case.data)


@on("tree", "forest")
def command_line(case):
    tf.save(case.model, "m.json")
    with Path("rows.csv").open("w", newline="") as file:
        csv.writer(file).writerows([FEATURES, *(row.values() for row in case.rows)])
    for view in "text", "svg", "rules":
        assert main(["show", "m.json", "--format", view, "--tree", "0", "--output", view]) == 0
    has_classes = "class" in case.kind
    arguments = ["predict", "m.json", "rows.csv", "--output", "out.csv"]
    assert bool(main([*arguments, "--probabilities"])) != has_classes
    assert bool(has_classes or main(arguments) == 0) == (case.kind != "own")
    if case.kind != "own":
        with Path("out.csv").open(newline="") as file:
            header, *lines = csv.reader(file)
        expected = case.predictions.reshape(ROWS, -1).astype(str)
        names = TARGETS[case.kind] if expected.shape[1] > 1 else ()
        assert header[: expected.shape[1]] == ([f"prediction_{n}" for n in names] or ["prediction"])
        found = np.array(lines)
        assert (np.char.lstrip(found[:, : expected.shape[1]], "'") == expected).all()
        shares = found[:, expected.shape[1] :].astype(float)
        assert np.allclose(shares, predict_estimates(case.model, case.held) if has_classes else 0)


@pytest.mark.parametrize("kind", TARGETS)
@pytest.mark.parametrize(("check", "form"), CHECKS)
def test_it_works_or_is_refused_by_name(check, form, kind, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    check(case_of(kind, form))
