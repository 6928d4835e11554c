"""Which learners are recorded on which tables. A case's name is "table/learner"."""

from functools import partial

import treefold
from tests.release.trees import parts
from tests.release.trees.tables import generated
from treefold import Costs, bagging, c45, cart, criteria, extra_trees, hooks, id3, losses
from treefold.criteria import FeatureCost, GainRatio, Tsallis, entropy, gini, variance
from treefold.stopping import MaxDepth, MinGain, MinRows, NotSignificant

RECIPES = {"id3": id3(), "c45": c45(), "cart": cart()}
SETTINGS = {
    "multiway": cart(categories="multiway"),
    "no_empty_branches": cart(
        categories="multiway", missing="blend", empty_branches=False, stop=MaxDepth(5)
    ),
    "one_hot": cart(categories="one_hot"),
    "blend": cart(missing="blend", stop=MaxDepth(6)),
    "min_leaf": cart(min_leaf=7),
    "min_weight": cart(min_weight=6.3),
    "require_gain": cart(require_gain=True, min_leaf=3),
    "bins": cart(bins=8),
    "bins_blend": cart(bins=32, missing="blend", min_leaf=5, categories="one_hot"),
    "max_features": cart(max_features=2, seed=3),
    "seed": cart(seed=1),
    "random_cuts": cart(random_cuts=True, seed=2, min_leaf=3),
    "tolerance": cart(tolerance=0.00137, min_leaf=3),
    "min_gap": cart(min_gap=0.013),
    "observed_value": cart(threshold=hooks.observed_value, min_leaf=5),
    "own_threshold": cart(threshold=parts.lower_value, stop=MaxDepth(3)),
    "own_allow": cart(allow=parts.a_fifth_each, stop=MaxDepth(5)),
    "own_choose": cart(choose=parts.charged_for_cuts, stop=MaxDepth(5)),
    "rules": cart(stop=MaxDepth(6) | MinRows(40) & MinGain(0.0713)),
    "own_rules": cart(stop=parts.light | parts.lopsided),
}


def each_criterion(stop=None, **named):
    return {name: cart(criterion=criterion, stop=stop) for name, criterion in named.items()}


FOR_CLASSES = each_criterion(
    MaxDepth(7),
    entropy=entropy,
    gain_ratio=criteria.gain_ratio,
    misclassification=criteria.misclassification,
    twoing=criteria.twoing,
    chi_square=criteria.chi_square,
    tsallis=Tsallis(1.5),
    gini_ratio=GainRatio(gini),
    sum=0.7 * gini + 0.3 * entropy,
    sum_with_score=gini + 0.01 * parts.balance,
    feature_cost=FeatureCost(entropy, {"a": 3, "d": 0.5}),
    undeclared_gini=parts.undeclared_gini,
    root_gini=parts.root_gini,
    runner_up=parts.runner_up,
    first_branch=parts.first_branch_purity,
) | {
    "everything": cart(criterion=parts.asks_for_everything, missing="blend", stop=MaxDepth(4)),
    "id3_gain_ratio": id3(criterion=criteria.gain_ratio, stop=MaxDepth(5)),
    "c45_unpruned": c45(prune=None, min_leaf=5),
    "not_significant": cart(stop=NotSignificant(0.01)),
}
CLASSES = ["c00", "c01", "c02"]
FOR_TWO_CLASSES = {
    "hellinger": cart(criterion=criteria.hellinger),
    "class_weights": cart(class_weights={"c00": 1.0, "c01": 3.7}),
    "c45_class_weights": c45(class_weights={"c00": 1.0, "c01": 3.7}),
}
COSTS = Costs([[0, 1, 4.3], [2.1, 0, 1], [7.7, 1.3, 0]], actual=CLASSES, predicted=CLASSES)
FOR_THREE_CLASSES = {
    "costs": cart(costs=COSTS),
    "costs_bins": cart(costs=COSTS, criterion=entropy, bins=16),
}
FOR_NUMBERS = each_criterion(
    MaxDepth(4),
    sample_variance=criteria.sample_variance,
    poisson=criteria.poisson_deviance,
    absolute_error=criteria.absolute_error,
    variance_ratio=GainRatio(variance),
    sum_with_score=variance + 0.01 * parts.balance,
    feature_cost=FeatureCost(variance, {"a": 0.05}, how="subtract"),
    own_order=parts.own_variance,
    per_node=parts.median_gini,
    uplift=parts.uplift,
) | {
    "partitions": cart(criterion=parts.means_apart, bins=8, categories="one_hot", stop=MaxDepth(2)),
    "leaf_value": cart(leaf_value=criteria.median, min_leaf=10),
}


def subsets(**settings):
    return cart(categories="subsets", **settings)


forest = partial(treefold.random_forest, trees=2)
FORESTS = {
    "forest": forest(subsets()),
    "forest_bins": forest(subsets(bins=16, min_leaf=3), seed=5),
    "forest_share": forest(subsets(min_leaf=5), max_features=0.6, sample=0.5),
    "forest_pasted": forest(subsets(stop=MaxDepth(6)), bootstrap=False, sample=0.7),
    "extra_trees": extra_trees(subsets(min_leaf=2), trees=2),
    "bagging": bagging(subsets(min_leaf=3), trees=2),
    "bagging_per_tree": bagging(subsets(min_leaf=3), trees=3, max_features="log2", per="tree"),
    "bagging_blend": bagging(
        cart(categories="multiway", missing="blend", stop=MaxDepth(3)), trees=2, max_features=3
    ),
}

# In a small node two columns often part the rows alike, and rounding settles which one wins.
boosting = partial(
    treefold.gradient_boosting, categories="subsets", rounds=3, depth=3, rate=0.3, min_leaf=20
)
BOOSTING = {
    "boosting": boosting(rounds=8),
    "boosting_l1": boosting(l1=5.0),
    "boosting_l2": boosting(l2=50.0),
    "boosting_no_l2": boosting(l2=0.0),
    "boosting_min_gain": boosting(min_gain=40.0),
    "boosting_min_child_weight": boosting(min_child_weight=120.3, min_leaf=1),
    "boosting_per_tree": boosting(max_features=0.5),
    "boosting_per_node": boosting(max_features=3, per="node"),
    "boosting_exact": boosting(bins=None),
    "boosting_16_bins": boosting(bins=16),
    "boosting_1000_bins": boosting(bins=1000),
    "boosting_one_hot": boosting(categories="one_hot"),
    "boosting_criterion": boosting(criterion=parts.damped_newton),
}
HELD_OUT = generated("number_5000", 300, levels=(7, 20))
BOOSTING_NUMBERS = {
    "boosting_absolute": boosting(loss=losses.absolute),
    "boosting_quantile": boosting(loss=losses.Quantile(0.8)),
    "boosting_poisson": boosting(loss=losses.poisson),
    "boosting_own_loss": boosting(loss=parts.pseudo_huber),
    "boosting_validation": boosting(validation=HELD_OUT, patience=2, rate=1.0, rounds=30),
}

LARGE = {
    "cart": cart(min_leaf=5),
    "bins": cart(bins=255, stop=MaxDepth(8)),
    "forest": forest(subsets(min_leaf=10)),
}
LARGE_BOOSTING = {"boosting": boosting(min_leaf=100, rounds=2)}
# For tables with a category that restates a numeric column, so that a subset ties with a threshold.
ONE_HOT_BOOSTING = {"boosting_one_hot": boosting(min_leaf=100, rounds=2, categories="one_hot")}
LARGE_CLASSES = {"c45": c45(min_leaf=10)} | each_criterion(
    MaxDepth(6), entropy=entropy, undeclared_gini=parts.undeclared_gini, twoing=criteria.twoing
)
LARGE_TWO_CLASSES = {
    "full": cart(),
    "hellinger": cart(criterion=criteria.hellinger, stop=MaxDepth(8)),
    "extra_trees": extra_trees(subsets(min_leaf=20), trees=2),
}

CROSSINGS = [
    (RECIPES, "weather weather_numeric lenses iris penguins cats fish loan labor vote"),
    (RECIPES, "breast_cancer credit_g diabetes soybean"),
    (RECIPES, "two two_holes two_ties two_levels three three_levels seven seven_ties thirty"),
    ({"cart": cart()}, "cpu number number_holes number_ties number_levels"),
    (SETTINGS, "two_holes two_ties three_levels seven_ties number_holes number_levels labor"),
    (FOR_CLASSES, "two_levels three seven"),
    (FOR_TWO_CLASSES, "two two_holes two_ties two_levels"),
    (FOR_THREE_CLASSES, "three three_levels"),
    (FOR_NUMBERS, "number number_holes number_ties"),
    (FORESTS, "two_holes two_levels seven_ties number_holes penguins"),
    (BOOSTING, "two_5000 three_5000 number_5000"),
    ({"boosting_sample": boosting(sample=0.6, seed=4)}, "two_5000 number_5000"),
    (BOOSTING_NUMBERS, "number_5000"),
    ({"boosting_softmax": boosting(loss=losses.softmax)}, "two_5000"),
    (LARGE | LARGE_BOOSTING, "seven_10000 ties_20000 number_20000 two_40000"),
    (LARGE | LARGE_BOOSTING, "diamonds flights chem97"),
    (LARGE | ONE_HOT_BOOSTING, "adult lending_club"),
    (LARGE_CLASSES, "two_5000 thirty_5000 seven_10000 adult"),
    (LARGE_TWO_CLASSES, "two_40000 lending_club"),
]
CASES = {
    f"{table}/{name}": (learner, table)
    for learners, tables in CROSSINGS
    for table in tables.split()
    for name, learner in learners.items()
}
