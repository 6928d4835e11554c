"""The order of categories, and the way back from cuts to sets."""

import attrs
import numpy as np
import pytest

from tests.categories.tables import TASKS, shops, with_numbers
from treefold import (
    Split,
    Tree,
    cart,
    fit,
    load,
    predict,
    predict_proba,
    save,
    to_text,
)
from treefold.categories.encoding import Encoder
from treefold.categories.orders import FOLDS, target_order
from treefold.categories.sets import with_sets
from treefold.data.levels import NO_LEVEL
from treefold.model.flattening import breadth_first
from treefold.model.tree import flat_form
from treefold.stopping import MaxDepth

LEARNERS = {
    "exact": cart(),
    "binned": cart(bins=8),
    "random": cart(random_cuts=True),
    "blending": cart(missing="blend", stop=MaxDepth(5)),
}


def outputs(model, data):
    return predict_proba(model, data) if data.classes else predict(model, data)


def grown(data, *learners):
    encoding = Encoder.of(data, "auto").encoding(0)
    cut = [fit(learner, encoding.training(data)) for learner in learners]
    return encoding, cut, with_sets(cut, encoding, data.schema)


@pytest.mark.parametrize("count", [40, 300])
@pytest.mark.parametrize("classes", TASKS.values(), ids=TASKS)
def test_sets_predict_as_the_cuts_did(classes, count, tmp_path):
    data, new = shops(classes, count=count), shops(classes, 2_000, count, seed=1)
    new = attrs.evolve(new, x=np.vstack([(new.x[:1] + 1) % count, new.x[1:]]))  # the last shop too
    encoding, cut, translated = grown(data, *LEARNERS.values())
    for before, after in zip(cut, translated, strict=True):
        assert after.schema == data.schema
        assert (flat_form(after).rules.feature == 0).any()
        assert outputs(after, new) == pytest.approx(outputs(before, with_numbers(new, encoding)))
        assert Tree(after.root, data.schema) == after
        save(after, tmp_path / "tree.json")
        assert load(tmp_path / "tree.json") == after


@pytest.mark.parametrize("learner", LEARNERS.values(), ids=LEARNERS)
def test_only_the_branch_of_missing_values_can_list_nothing(learner):
    _, _, (tree,) = grown(shops(0, count=300), learner)
    splits = [node for node in breadth_first(tree.root) if isinstance(node, Split)]
    assert len(splits) > 3
    for split in splits:
        assert all(b.values or at == split.missing for at, b in enumerate(split.branches))


def test_a_split_lists_only_what_can_reach_it():
    _, _, (tree,) = grown(shops(0, count=40, effect=5), cart(stop=MaxDepth(2)))
    for branch in tree.root.branches:
        assert frozenset().union(*(b.values for b in branch.node.branches)) == branch.values


def test_a_long_split_lists_one_side_and_says_so():
    _, _, (tree,) = grown(shops(0, effect=5), cart(stop=MaxDepth(1)))
    assert not tree.root.branches[tree.root.missing].values
    assert "shop is anything else" in to_text(tree)


def test_a_rows_level_comes_from_the_other_folds():
    codes, folds = np.arange(40).repeat(FOLDS), np.tile(np.arange(FOLDS), 40)
    target = codes + 0.0
    changed = np.where(np.arange(len(codes)) == 0, 39.0, target)
    before, after = (target_order(codes, 40, y, np.ones(len(y)), folds) for y in (target, changed))
    assert before.of_categories.tolist() == list(range(40))
    assert after.of_rows[0] == 0
    assert (after.of_rows[1:FOLDS] > 3).all()


def test_a_common_category_has_one_level_and_a_lone_row_none():
    codes = np.array([0] * 200 + [1] * 200 + [2])
    target = codes + np.random.default_rng(0).normal(size=401) / 9
    order = target_order(codes, 4, target, np.ones(401), np.arange(401) % FOLDS)
    assert order.of_categories.tolist() == [0, 1, 2, NO_LEVEL]
    assert order.of_rows[:400].tolist() == order.of_categories[codes[:400]].tolist()
    assert order.of_rows[400] == NO_LEVEL


@pytest.mark.parametrize("scale", [2.0**-300, 2.0**300])
def test_the_scale_of_weights_and_targets_changes_nothing(scale):
    data = attrs.evolve(shops(0), weights=np.random.default_rng(0).uniform(0.5, 2, 600))
    scaled = attrs.evolve(data, weights=data.weights * scale, y=data.y * scale)
    first, second = (Encoder.of(rows, "auto").encoding(0) for rows in (data, scaled))
    assert np.array_equal(first.levels[0], second.levels[0])


@pytest.mark.parametrize("link", ["identity", "log"])
def test_the_order_is_by_what_an_offset_leaves(link):
    data = shops(0, count=40, holes=0)
    offset = -data.x[0] / 4
    y = data.x[0] / 9 + offset if link == "identity" else (data.x[0] + 20) * np.exp(offset)
    data = attrs.evolve(data, y=y, extra={"offset": offset}, offset="offset")
    encoder = Encoder.of(data, "auto")
    gross, net = (e.encoding(0).numbers[0][:4] for e in (encoder, encoder.net_of_offset(link)))
    assert gross[0] > gross[3]
    assert net[0] < net[3]


def test_weights_count_in_the_order():
    codes, target = np.repeat([0, 1], 400), np.tile([0.0, 1.0], 400)
    weights = np.where(codes == target, 1.0, 2.0)
    order = target_order(codes, 2, target, weights, np.arange(800) % FOLDS)
    assert order.of_categories.tolist() == [1, 0]


@pytest.mark.parametrize("classes", TASKS.values(), ids=TASKS)
def test_rows_outside_a_sample_have_no_say(classes):
    data, weights = shops(classes), np.arange(600.0) % 3
    other = attrs.evolve(data, y=np.where(weights > 0, data.y, data.y[::-1]))
    first, second = (Encoder.of(rows, "auto").encoding(0, weights) for rows in (data, other))
    assert np.array_equal(first.numbers[0], second.numbers[0], equal_nan=True)
    assert np.array_equal(first.levels[0], second.levels[0])
