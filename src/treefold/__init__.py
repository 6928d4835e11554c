"""Decision trees as immutable, typed values."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from treefold.data.building import dataset
    from treefold.data.csv import read_csv
    from treefold.data.dataset import Dataset
    from treefold.data.samples import load_sample
    from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Time
    from treefold.ensembles.bagging import Bagging, bagging, extra_trees, random_forest
    from treefold.ensembles.boosting import Boosting, gradient_boosting
    from treefold.ensembles.forests import OutOfBag, join_forests, out_of_bag
    from treefold.inspection.working import gain, gains
    from treefold.inspection.working_results import Gain, Gains, NodeGains
    from treefold.inspection.arithmetic import Arithmetic, arithmetic
    from treefold.inspection.thresholds import ThresholdScores, threshold_scores
    from treefold.errors import (
        DataError,
        DataWarning,
        FormatError,
        MissingExtraError,
        StrategyError,
        TreefoldError,
    )
    from treefold.fitting import Run, fit
    from treefold.learner import TreeLearner
    from treefold.model.costs import Costs
    from treefold.model.ensembles import Bag, Boosted, Forest, History, Model
    from treefold.model.nodes import (
        Branch,
        Leaf,
        Node,
        Split,
        ThresholdSplit,
        as_leaf,
        children,
        with_children,
    )
    from treefold.model.summary import Summary
    from treefold.model.traversal import Address, depth, fold, leaves, subtree, walk
    from treefold.model.tree import Tree
    from treefold.recipes import c45, cart, id3
    from treefold.render.text import to_text
    from treefold.prediction.predict import predict, predict_by_round, predict_one, predict_proba, predict_scores
    from treefold.export.nested import from_dict, to_dict
    from treefold.inspection.explanation import explain
    from treefold.inspection.explanation_results import Contribution, EnsembleExplanation, Route, Step, TreeExplanation
    from treefold.inspection.shap import ShapValues, shap_values
    from treefold.inspection.importance import Importances, gain_importance, permutation_importance
    from treefold.export.files import load, save
    from treefold.export.conditions import Categories, Condition, Interval
    from treefold.export.rules import Rule, RuleSet, to_rules
    from treefold.evaluation.cross_validation import compare, cross_validate
    from treefold.evaluation.results import Comparison, CrossValidation
    from treefold.evaluation.splitting import k_fold, train_test_split
    from treefold.evaluation.tuned_pruning import TunedPruning, ValidatedPath, tuned_pruning, validated_path
    from treefold.inspection.difference import Change, ChangedRows, Diff, changed_rows, diff, leaf_addresses
    from treefold.inspection.editing import collapse, replace
    from treefold.inspection.editing_by_rows import prune, refit
    from treefold.inspection.editing_splits import force_split
    from treefold.data.csv import read_columns
    from treefold.data.encoding import Row, Table
    from treefold.export.onnx.entry import to_onnx
    from treefold.export.python.source import to_python
    from treefold.export.sql.query import to_sql
    from treefold.render.charts import Chart, chart
    from treefold.render.dot import to_dot
    from treefold.render.page import to_html
    from treefold.render.svg import to_svg
    # more:


def __getattr__(name):  # type: ignore  # TEMPORARY: keeps one unfinished module from breaking all
    import ast, importlib, pathlib

    for node in ast.walk(ast.parse(pathlib.Path(__file__).read_text())):
        if isinstance(node, ast.ImportFrom) and name in [a.name for a in node.names]:
            return getattr(importlib.import_module(node.module), name)
    raise AttributeError(name)
