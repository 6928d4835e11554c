import json
from functools import partial
from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from tests.estimators import survival_peer as peer
from tests.estimators.survival_peer import TIMES, guesses, patients, weights_of
from tests.support import table_path
from treefold import (
    DataError,
    Leaf,
    StrategyError,
    cart,
    compare,
    constant,
    cross_validate,
    dataset,
    evaluate,
    fit,
    gain,
    leaf_numbers,
    leaves,
    load,
    out_of_bag,
    permutation_importance,
    predict,
    random_forest,
    read_csv,
    save,
    tuned_pruning,
    walk,
)
from treefold.criteria import Rows, mean_shift, partition_score
from treefold.stopping import MaxDepth
from treefold.targets import Brier, LogRank, Survival, brier_scores, concordance, predict_survival

TARGET = Survival(time="days", event="died")
THEIRS = json.loads(peer.RECORD.read_text())


def censored(target):
    time, event = target.T
    return stats.CensoredData.right_censored(time, event == 0)


def chi_square(first, second):
    return stats.logrank(censored(first), censored(second)).statistic ** 2


def messy(rows=60, seed=0):
    table, random = patients(rows, seed), np.random.default_rng(seed)
    kind = np.array(list("pqrs"))[
        (table["days"] // 6 + random.integers(3, size=rows)).astype(int) % 4
    ]
    return table | {"b": np.where(table["b"] > 1, np.nan, table["b"]), "kind": kind}


def test_every_cut_of_every_run_has_scipys_statistic_with_weights_as_copies():
    data, starts = dataset(patients(60), TARGET), np.array([0, 16, 17, 26, 60])
    counts = np.arange(60) % 3 + 1
    found = LogRank().of_runs(Rows(data, np.arange(60), 1.0 * counts), starts)
    for start, end in [(0, 16), (17, 26), (26, 60)]:
        for cut in range(start + 1, end):
            sides = (
                data.target[s].repeat(counts[s], 0) for s in (slice(start, cut), slice(cut, end))
            )
            assert found[cut - 1] == pytest.approx(chi_square(*sides))


def test_the_best_subset_of_categories_is_scipys():
    table = messy(80)
    data = dataset(table, TARGET)
    sides = [np.isin(table["kind"], own) for size in (1, 2) for own in combinations("pqrs", size)]
    best = max(chi_square(data.target[side], data.target[~side]) for side in sides)
    assert gain(LogRank(), data, "kind", categories="subsets").score == pytest.approx(best)


def test_three_branches_have_the_statistic_of_three_samples():
    # For p and q, O − E is (2/3, 1/6) and V is [[2/9, −1/9], [−1/9, 17/36]].
    data = dataset({"kind": list("pqr"), "days": [1, 2, 3], "died": [1, 1, 1]}, TARGET)
    assert gain(LogRank(), data, "kind").score == pytest.approx(78 / 30)


@pytest.mark.parametrize(
    "settings", [{}, {"missing": "blend"}, {"categories": "multiway"}, {"categories": "one_hot"}]
)
def test_the_tree_is_that_of_scoring_each_candidate_alone(settings):
    data = dataset(messy(), TARGET, weights=np.arange(60) % 4 + 0.5)
    slow = partition_score(lambda branches: LogRank().formula(branches))
    trees = [fit(cart(criterion=c, stop=MaxDepth(3), **settings), data) for c in (None, slow)]
    gains = [[n.gain for _, n in walk(tree) if not isinstance(n, Leaf)] for tree in trees]
    assert len(gains[0]) > 2
    assert gains[0] == pytest.approx(gains[1])
    assert predict(trees[0], data) == pytest.approx(predict(trees[1], data))


def test_the_tree_and_its_curves_are_scikit_survivals():
    table = patients()
    data = dataset(table, TARGET, weights=weights_of(table))
    tree = fit(cart(stop=MaxDepth(peer.DEPTH), min_leaf=peer.MIN_LEAF), data)
    thresholds = [node.threshold for _, node in walk(tree) if not isinstance(node, Leaf)]
    assert thresholds == pytest.approx(THEIRS["thresholds"], abs=1e-6)
    assert np.allclose(predict_survival(tree, data[:8], TIMES), THEIRS["curves"])


def test_each_leaf_has_scipys_curve():
    data, times = dataset(patients(), TARGET), np.arange(0, 60, 0.5)
    tree = fit(cart(min_leaf=20), data)
    numbers, found = leaf_numbers(tree, data), predict_survival(tree, data, times)
    for number, leaf in enumerate(leaves(tree)):
        theirs = stats.ecdf(censored(data.target[numbers == number])).sf.evaluate(times)
        assert np.allclose(leaf.value(times), theirs)
        assert np.allclose(found[numbers == number], theirs)
        assert leaf.value.median == min(times[theirs < 0.5 + 1e-9], default=np.inf)
        assert leaf.value.risk == predict(tree, data[numbers == number])[0]


def test_weights_are_copies_and_small_ones_still_split():
    table, learner = patients(80), cart(min_leaf=1, stop=MaxDepth(2))
    counts, data = weights_of(table).astype(int), dataset(table, TARGET)
    weighted = fit(learner, dataset(table, TARGET, weights=counts))
    copied = fit(learner, dataset({k: v.repeat(counts) for k, v in table.items()}, TARGET))
    assert predict(weighted, data) == pytest.approx(predict(copied, data))
    light = fit(learner, dataset(table, TARGET, weights=np.full(80, 1e-6)))
    assert concordance(data.target, predict(light, data)) > 0.7


def test_rows_without_events_are_a_leaf_with_a_finite_risk():
    data = dataset({"x": range(6), "days": [0, 0, 0, 7, 8, 9], "died": [1, 1, 1, 0, 0, 0]}, TARGET)
    tree = fit(cart(min_leaf=1), data)
    soon, never = (leaf.value for leaf in leaves(tree))
    assert (soon(0), soon.median, never(99), never.median) == (0, 0, 1, np.inf)
    assert (soon.risk, never.risk) == pytest.approx((4 / 2.5, 1 / 2.5))
    assert f"{never:.1f}" == "risk 0.4, median not reached"


def test_tuning_keeps_the_signal_and_prunes_the_noise():
    table = patients(300)
    table["a"] = np.exp(table["a"]).clip(0.5, 1.5).round()
    signal, noise = (
        fit(tuned_pruning(cart(stop=MaxDepth(4)), folds=3), dataset(own, TARGET))
        for own in (table, table | {"a": table["a"][::-1], "b": table["b"][::-1]})
    )
    assert signal.root.feature == "a"
    assert len(leaves(noise)) == 1 < len(leaves(signal)) < 6


def test_a_forest_is_scored_saved_and_the_same_on_any_threads(tmp_path):
    data = dataset(messy(150) | {"kind": np.arange(150) % 2}, TARGET)
    forest = fit(learner := random_forest(trees=6), data, threads=1)
    assert forest == fit(learner, data, threads=3)
    save(forest, tmp_path / "forest.json")
    curves = predict_survival(load(tmp_path / "forest.json"), data, TIMES)
    assert np.allclose(curves, np.mean([predict_survival(t, data, TIMES) for t in forest.trees], 0))
    seen = evaluate(forest, data, metrics=[concordance, Brier(9)]).scores
    assert seen["Brier(9)"] == pytest.approx(brier_scores(data.target, curves, TIMES)[2])
    assert 0.6 < out_of_bag(forest, data).score < seen["concordance"]
    assert seen["Brier(9)"] < out_of_bag(forest, data, metric=Brier(9)).score < 0.25
    for metric in (None, Brier()):
        ranked = permutation_importance(forest, data, metric=metric, repeats=1).columns()
        assert ranked["feature"][0] == "a"


def test_learners_are_compared_by_either_metric():
    learners = {"constant": constant(), "scores": cart(criterion=mean_shift, stop=MaxDepth(2))}
    found = compare(learners, dataset(patients(), TARGET), folds=3, metrics=[concordance, Brier()])
    means = found.columns()
    plain, tree = map(list(means["learner"]).index, learners)
    assert means["concordance"][plain] == 0.5 < 0.65 < means["concordance"][tree]
    assert means["Brier()"][tree] < means["Brier()"][plain]


def test_a_forest_ranks_gbsg_as_well_as_scikit_survivals():
    data = read_csv(table_path("gbsg"), Survival("rfstime", "status"))
    fold = np.arange(len(data)) % peer.FOLDS
    folds = [(np.flatnonzero(fold != k), np.flatnonzero(fold == k)) for k in range(peer.FOLDS)]
    found = cross_validate(random_forest(trees=25), data, folds=folds)
    assert np.mean(found.columns()["concordance"]) > THEIRS["gbsg concordance"] - 0.01


def test_the_metrics_are_scikit_survivals():
    actual, earlier = (dataset(own, TARGET).target for own in (patients(), patients(400, seed=1)))
    risk, chances = guesses(patients())
    scores = partial(brier_scores, actual, chances, TIMES)
    assert concordance(actual, risk) == pytest.approx(THEIRS["concordance"])
    assert scores() == pytest.approx(THEIRS["brier"])
    assert scores(training=earlier) == pytest.approx(THEIRS["brier, other censoring"])
    assert Brier(TIMES)(actual, lambda _: chances) == pytest.approx(THEIRS["integrated brier"])


def test_the_metrics_take_weights_as_copies():
    actual, counts = dataset(patients(), TARGET).target, np.arange(200) % 3
    risk, chances = guesses(patients())
    time, event = (copies := actual.repeat(counts, 0)).T
    outlived = event[:, None] * ((time[:, None] < time) | (time[:, None] == time) * (event == 0))
    signs = np.sign(risk.repeat(counts)[:, None] - risk.repeat(counts))
    assert concordance(actual, risk, counts) == pytest.approx(
        np.average(signs / 2 + 0.5, None, outlived)
    )
    assert brier_scores(actual, chances, TIMES, counts) == pytest.approx(
        brier_scores(copies, chances.repeat(counts, 0), TIMES)
    )


@pytest.mark.parametrize(
    ("died", "occurred"),
    [
        ([1.0, 0.0, 1.0], None),
        ([True, False, True], None),
        (["TRUE", "FALSE", "true"], None),
        (["Yes", "no", "y"], None),
        ([2, 1, 2], 2),
        ([0, 1, 0], False),
        (["dead", "lost", "Dead "], "dead"),
    ],
)
@pytest.mark.filterwarnings("ignore::treefold.DataWarning")
def test_events_are_read_as_people_write_them(died, occurred, tmp_path):
    table, target = (
        {"x": [1, 2, 3], "days": [4, 5, 6], "died": died},
        Survival("days", "died", occurred),
    )
    lines = [table, *zip(*table.values(), strict=True)]
    (path := tmp_path / "t.csv").write_text("\n".join(",".join(map(str, own)) for own in lines))
    for data in (dataset(table, target), read_csv(path, target)):
        assert data.target.tolist() == [[4, 1], [5, 0], [6, 1]]


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"days": [4, -1]}, "'days' is -1"),
        ({"days": [4, None]}, "'days' is missing"),
        ({"days": [4, np.inf]}, "'days'.*finite"),
        ({"days": np.array(["2020-01-01", "2021-01-01"], "M8[D]")}, "'days' holds times"),
        ({"died": [1, None]}, "'died' is missing"),
        ({"died": [0, 0]}, "'died' has no events"),
        ({"died": [1, 2]}, "'died' has the values 1, 2.*occurred=2"),
        ({"died": ["alive", "dead"]}, "'died' has the values 'alive', 'dead'.*occurred="),
    ],
)
def test_a_bad_outcome_is_refused_by_name(change, words):
    with pytest.raises(DataError, match=words):
        dataset({"x": [1, 2], "days": [4, 5], "died": [1, 0]} | change, TARGET)


def test_what_has_no_answer_is_refused():
    data, plain = dataset(patients(30), TARGET), dataset(patients(30), "a")
    tree, pairs = fit(cart(), data), [[1, 1], [2, 0]]
    for call, words in [
        (lambda: fit(cart(), data[data.target[:, 1] == 0]), "'died' has no events"),
        (lambda: predict_survival(fit(constant(), plain), plain, 1), "has no curves"),
        (lambda: predict_survival(tree, data, [1, np.nan]), "times must be numbers"),
        (lambda: evaluate(tree, data, metrics=Brier(999)), "no Brier score at 999"),
        (lambda: evaluate(fit(constant(), plain), plain, metrics=concordance), "Survival"),
        (lambda: concordance([[1, 0], [2, 1]], [1, 2]), "No row outlives an event"),
        (lambda: concordance([[1, 2], [2, 1]], [1, 2]), "1 for an event"),
        (lambda: concordance(pairs, [1, np.nan]), "predicted must be finite"),
        (lambda: concordance(pairs, [1, 2], [1, -1]), "weights must be 0 or more"),
        (lambda: brier_scores(pairs, [[2], [1]], 1), "chances from 0 to 1"),
    ]:
        with pytest.raises(DataError, match=words):
            call()
    with pytest.raises(StrategyError, match="needs a Survival target"):
        fit(cart(criterion=LogRank()), plain)
