import json

import attrs
import numpy as np
import pytest

from tests.estimators.own import Remembering, columns, remembered
from treefold import FormatError, cart, dataset, fit, leaves, load, predict, random_forest, save
from treefold.estimators import predict_estimates

LEARNERS = [cart(min_leaf=5, categories="multiway"), random_forest(cart(min_leaf=5), trees=2)]


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize("target", [["y", "a"], ["kind", "sign"]])
def test_a_built_in_estimator_loads_by_itself(learner, target, tmp_path):
    model = fit(learner, dataset(columns() | {"sign": columns()["y"] > 0}, target))
    save(model, path := tmp_path / "m.json")
    assert json.loads(path.read_text())["version"] == 2
    assert load(path) == model


@pytest.mark.parametrize("learner", LEARNERS)
def test_a_users_estimator_is_plain_data_until_its_class_is_given(learner, tmp_path):
    model = fit(learner, data := remembered(least=2))
    save(model, path := tmp_path / "m.json")
    assert load(path, estimators=[Remembering]) == model
    plain = load(path)
    assert np.array_equal(predict_estimates(plain, data), predict_estimates(model, data))
    tree = getattr(plain, "trees", [plain])[0]
    assert all(
        len(leaf.value) == 1 + leaf.summary.rows for leaf in leaves(tree) if leaf.summary.rows
    )
    with pytest.raises(FormatError, match=r"estimators=\[Remembering\]"):
        predict(plain, data)
    save(plain, again := tmp_path / "again.json")
    assert again.read_bytes() == path.read_bytes()


def test_a_setting_that_is_not_plain_is_refused(tmp_path):
    kind = attrs.make_class(
        "Hooked", {"hook": attrs.field(default=len)}, (Remembering,), frozen=True
    )
    with pytest.raises(FormatError, match="hook"):
        save(fit(cart(), dataset(columns(), kind("y"))), tmp_path / "m.json")


@pytest.mark.parametrize("learner", LEARNERS)
@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d.update(version=1),
        lambda d: d.pop("estimator"),
        lambda d: d.pop("outcomes"),
        lambda d: d.update(classes=["a"]),
        lambda d: d["estimator"].update(settings=[]),
        lambda d: d["estimator"]["settings"].update(task="other"),
        lambda d: d["estimator"]["settings"].update(names=["y"]),
        lambda d: d["estimator"]["settings"].update(more={}),
    ],
)
def test_a_damaged_file_is_a_format_error(learner, damage, tmp_path):
    save(fit(learner, dataset(columns(), ["y", "a"])), path := tmp_path / "m.json")
    damage(document := json.loads(path.read_text()))
    path.write_text(json.dumps(document))
    with pytest.raises(FormatError):
        load(path)
