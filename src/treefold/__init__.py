"""Decision trees as immutable, typed values."""

from treefold import constraints, criteria, hooks, losses, metrics, pruning, stopping
from treefold.data.building import dataset
from treefold.data.dataset import Dataset
from treefold.data.encoding import Row, Table
from treefold.data.folds import ByGroup, ByTime
from treefold.data.reading import read_columns, read_csv, read_table
from treefold.data.samples import load_sample
from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Time
from treefold.data.splitting import k_fold, train_test_split
from treefold.ensembles.bagging import Bagging, bagging, extra_trees, random_forest
from treefold.ensembles.boosting import Boosting, gradient_boosting
from treefold.ensembles.forests import OutOfBag, join_forests, out_of_bag
from treefold.ensembles.membership import in_bag
from treefold.ensembles.neighbours import forest_weights
from treefold.ensembles.quantiles import predict_quantiles
from treefold.ensembles.tuned import TunedBoosting, tuned_boosting
from treefold.errors import (
    DataError,
    DataWarning,
    FormatError,
    MissingExtraError,
    StrategyError,
    TreefoldError,
)
from treefold.evaluation.cross_validation import compare, cross_validate
from treefold.evaluation.quality import Evaluation, constant, evaluate
from treefold.evaluation.results import Benchmark, Comparison, CrossValidation
from treefold.evaluation.significance import Significance
from treefold.evaluation.tuned_pruning import (
    TunedPruning,
    ValidatedPath,
    tuned_pruning,
    validated_path,
)
from treefold.export.conditions import Categories, Condition, Interval
from treefold.export.files import load, save
from treefold.export.nested import from_dict, to_dict
from treefold.export.onnx.entry import to_onnx
from treefold.export.python.source import to_python
from treefold.export.report import RuleReport, rule_report
from treefold.export.rules import Rule, RuleSet, to_rules
from treefold.export.sql.query import to_sql
from treefold.fitting import Learner, Run, fit
from treefold.inspection.arithmetic import Arithmetic, arithmetic
from treefold.inspection.dependence import PartialDependence, partial_dependence
from treefold.inspection.difference import (
    Change,
    ChangedRows,
    Diff,
    changed_rows,
    diff,
    leaf_addresses,
)
from treefold.inspection.editing import collapse, replace
from treefold.inspection.editing_by_rows import prune, refit
from treefold.inspection.editing_splits import force_split
from treefold.inspection.explanation import explain
from treefold.inspection.explanation_results import (
    Contribution,
    EnsembleExplanation,
    Route,
    Step,
    TreeExplanation,
)
from treefold.inspection.importance import Importances, gain_importance, permutation_importance
from treefold.inspection.shap import ShapValues, shap_values
from treefold.inspection.thresholds import ThresholdScores, threshold_scores
from treefold.inspection.working import gain, gains
from treefold.inspection.working_results import Gain, Gains, NodeGains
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
from treefold.prediction.leafwise import leaf_numbers
from treefold.prediction.predict import (
    predict,
    predict_by_round,
    predict_one,
    predict_proba,
    predict_scores,
)
from treefold.recipes import c45, cart, id3
from treefold.render.charts import Chart, chart
from treefold.render.dot import to_dot
from treefold.render.page import to_html
from treefold.render.svg import to_svg
from treefold.render.text import to_text

# isort: split
# Methods are made of the names above.
from treefold.methods.adaboost import AdaBoost, adaboost
from treefold.methods.causal import causal_forest
from treefold.methods.conditional import ctree
from treefold.methods.effect_intervals import effect_intervals
from treefold.methods.honest import honest
from treefold.methods.model_trees import ModelTree, model_tree

__all__ = [
    "AdaBoost",
    "Address",
    "Arithmetic",
    "Bag",
    "Bagging",
    "Benchmark",
    "Boosted",
    "Boosting",
    "Branch",
    "ByGroup",
    "ByTime",
    "Categorical",
    "Categories",
    "Change",
    "ChangedRows",
    "Chart",
    "Column",
    "Comparison",
    "Condition",
    "Contribution",
    "Costs",
    "CrossValidation",
    "DataError",
    "DataWarning",
    "Dataset",
    "Diff",
    "EnsembleExplanation",
    "Evaluation",
    "Forest",
    "FormatError",
    "Gain",
    "Gains",
    "History",
    "Importances",
    "Interval",
    "Label",
    "Leaf",
    "Learner",
    "MissingExtraError",
    "Model",
    "ModelTree",
    "Node",
    "NodeGains",
    "Numeric",
    "OutOfBag",
    "PartialDependence",
    "Route",
    "Row",
    "Rule",
    "RuleReport",
    "RuleSet",
    "Run",
    "Schema",
    "ShapValues",
    "Significance",
    "Split",
    "Step",
    "StrategyError",
    "Summary",
    "Table",
    "ThresholdScores",
    "ThresholdSplit",
    "Time",
    "Tree",
    "TreeExplanation",
    "TreeLearner",
    "TreefoldError",
    "TunedBoosting",
    "TunedPruning",
    "ValidatedPath",
    "adaboost",
    "arithmetic",
    "as_leaf",
    "bagging",
    "c45",
    "cart",
    "causal_forest",
    "changed_rows",
    "chart",
    "children",
    "collapse",
    "compare",
    "constant",
    "constraints",
    "criteria",
    "cross_validate",
    "ctree",
    "dataset",
    "depth",
    "diff",
    "effect_intervals",
    "evaluate",
    "explain",
    "extra_trees",
    "fit",
    "fold",
    "force_split",
    "forest_weights",
    "from_dict",
    "gain",
    "gain_importance",
    "gains",
    "gradient_boosting",
    "honest",
    "hooks",
    "id3",
    "in_bag",
    "join_forests",
    "k_fold",
    "leaf_addresses",
    "leaf_numbers",
    "leaves",
    "load",
    "load_sample",
    "losses",
    "metrics",
    "model_tree",
    "out_of_bag",
    "partial_dependence",
    "permutation_importance",
    "predict",
    "predict_by_round",
    "predict_one",
    "predict_proba",
    "predict_quantiles",
    "predict_scores",
    "prune",
    "pruning",
    "random_forest",
    "read_columns",
    "read_csv",
    "read_table",
    "refit",
    "replace",
    "rule_report",
    "save",
    "shap_values",
    "stopping",
    "subtree",
    "threshold_scores",
    "to_dict",
    "to_dot",
    "to_html",
    "to_onnx",
    "to_python",
    "to_rules",
    "to_sql",
    "to_svg",
    "to_text",
    "train_test_split",
    "tuned_boosting",
    "tuned_pruning",
    "validated_path",
    "walk",
    "with_children",
]
