"""One of each kind of public value, made by the calls that release 1.0.0 has.

With that release installed, `python -m tests.release.values` records their pickles.
"""

import lzma
import pickle
from pathlib import Path

import numpy as np

import treefold as tf
from tests.release.trees import parts
from treefold import criteria, hooks, losses, metrics, pruning, stopping

PICKLES = Path(__file__).with_name("pickles-1.0.0.xz")
COLUMNS = {
    "size": [1.0, 2.0, None, 4.0, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0, 11.0, 12.0],
    "colour": ["red", "blue", "red", None, "green", "blue"] * 2,
    "day": np.arange("2024-01-01", "2024-01-13", dtype="M8[D]"),
    "note": list(range(12)),
}
CLASSES = tf.dataset(COLUMNS | {"y": list("aababbabbbab")}, extra=["note"])
NUMBERS = tf.dataset(COLUMNS | {"y": [n * n % 7 + 0.5 for n in range(12)]}, extra=["note"])
COSTS = tf.Costs([[0, 1], [3, 0]], actual=["a", "b"], predicted=["a", "b"])
ROW = {"size": 3.0, "colour": "red", "day": "2024-01-05"}


def learners():
    """Each with data that it can learn."""
    pruners = pruning.CostComplexity(0.01), pruning.ReducedError(CLASSES), pruning.MaxLeaves(3)
    for_classes = [
        tf.id3(),
        tf.c45(),
        tf.cart(costs=COSTS, threshold=hooks.observed_value),
        tf.cart(criterion=0.5 * criteria.gini + criteria.Tsallis(1.5) + parts.balance),
        tf.cart(criterion=criteria.FeatureCost(criteria.entropy, {"size": 2})),
        tf.cart(stop=stopping.MaxDepth(2) | stopping.MinRows(3) & parts.light),
        *(tf.cart(prune=pruner) for pruner in pruners),
        tf.tuned_pruning(tf.cart(), folds=2),
        tf.random_forest(trees=3),
        tf.gradient_boosting(rounds=2, validation=CLASSES, patience=1, min_child_weight=0),
    ]
    for_numbers = [
        tf.cart(criterion=parts.median_gini, stop=stopping.MaxDepth(2)),
        tf.cart(criterion=parts.means_apart, stop=stopping.MaxDepth(1)),
        tf.extra_trees(trees=2),
        *(
            tf.gradient_boosting(rounds=2, depth=1, loss=loss)
            for loss in (losses.poisson, losses.Quantile(0.3), parts.pseudo_huber)
        ),
    ]
    return [(own, CLASSES) for own in for_classes] + [(own, NUMBERS) for own in for_numbers]


def models():
    by_hand = tf.ThresholdSplit("size", 3, tf.Leaf("a"), tf.Leaf("b"))
    fitted = [(tf.fit(learner, data), data) for learner, data in learners()]
    return [(tf.Tree(by_hand, CLASSES.schema), CLASSES), *fitted]


def results():
    learner, data = tf.id3(), CLASSES
    tree, forest = tf.fit(learner, data), tf.fit(tf.random_forest(trees=9), data)
    shares = tf.predict_proba(forest, data)
    return [
        *(data, NUMBERS, data.schema, tree.root, tf.fit(tf.cart(), NUMBERS).root),
        tf.cross_validate(learner, data, folds=2),
        tf.compare({"id3": learner}, data, folds=2),
        tf.validated_path(tf.tuned_pruning(tf.cart(), folds=2), data),
        tf.out_of_bag(forest, data),
        tf.shap_values(tree, data),
        tf.explain(tree, ROW),
        tf.explain(forest, ROW),
        tf.gain(criteria.gini, data, "size"),
        tf.gains(tree, learner, data),
        tf.arithmetic(tree, learner, data),
        tf.threshold_scores(tree, learner, data, "size"),
        tf.gain_importance(tree),
        tf.diff(tree, tf.collapse(tree, ())),
        tf.to_rules(tree),
        pruning.pruning_path(tree),
        metrics.confusion_matrix(data.target, tf.predict(tree, data)),
        metrics.roc_curve(data.target, shares[:, 1]),
    ]


def estimators():
    from treefold import sklearn

    x, y = np.nan_to_num(NUMBERS.x.T[:, :2]), CLASSES.y
    kinds = [getattr(sklearn, name) for name in sklearn.__all__ if name[0].isupper()]
    few = [{"n_estimators": 2} if "n_estimators" in kind().get_params() else {} for kind in kinds]
    return [(kind(**own).fit(x, y), x, y) for kind, own in zip(kinds, few, strict=True)]


if __name__ == "__main__":
    predicted = [(model, data, tf.predict(model, data).tolist()) for model, data in models()]
    recorded = {"learners": learners(), "models": predicted, "results": results()}
    recorded["estimators"] = pickle.dumps([(e, x, y, e.predict(x)) for e, x, y in estimators()])
    PICKLES.write_bytes(lzma.compress(pickle.dumps(recorded)))
