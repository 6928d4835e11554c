"""Adds a file of each kind of model to saved/, with its answers: `python -m tests.export.record`.

Run it when the format gets a new version. A file that is there already is never written again.
"""

import json
import math
from pathlib import Path
from unittest.mock import patch

import treefold as tf
from tests.estimators.kinds import FEATURES, TARGETS, data_of
from tests.export.models import rows_of
from treefold.export.saved import document
from treefold.losses import poisson
from treefold.stopping import MaxDepth
from treefold.targets import Survival, predict_survival

SAVED = Path(__file__).parent / "saved"
PENGUINS = tf.load_sample("penguins")

ISLANDS = {  # no small bird lives on c, which makes an empty branch
    "size": ["large"] * 5 + ["small"] * 3,
    "island": list("aabbcaab"),
    "bird": ["gull"] * 5 + ["tern", "tern", "gull"],
}


def penguins(target):
    """The penguins that have a value of `target`, to predict it from the other columns."""
    rows = zip(rows_of(PENGUINS), PENGUINS.target.tolist(), strict=True)
    whole = [row | {"species": species} for row, species in rows]
    return tf.dataset([row for row in whole if row[target] is not None], target)


def by_hand():
    """A time, booleans, an infinity and Chinese, in a forest whose trees only nodes can hold."""
    flag = tf.Split("flag", [tf.Branch({True}, tf.Leaf(2)), tf.Branch({False}, tf.Leaf(1))])
    age = tf.ThresholdSplit("年齢", math.inf, flag, tf.Leaf(3), missing=1)
    root = tf.ThresholdSplit("sold", 1_709_294_400.5, tf.Leaf(1), age, missing="blend")
    features = [tf.Time("sold"), tf.Numeric("年齢"), tf.Categorical("flag", [False, True])]
    rows = [
        {"sold": sold, "年齢": years, "flag": flagged}
        for sold in ("2024-03-01 12:00:00.5", "2024-03-01 12:00:01", None)
        for years, flagged in ((30, True), (30, False), (None, None))
    ]
    return tf.Forest([tf.Tree(root, tf.Schema(features, "grade", [1, 2, 3]))]), rows


def cases():
    mass, sex = penguins("body_mass_g"), penguins("sex")
    costs = tf.Costs.from_class_weights(dict(zip(PENGUINS.classes, (1, 5, 2), strict=True)))
    small = {"stop": MaxDepth(3)}
    rounds = {"rounds": 2, "depth": 2, "rate": 0.5}
    voters = tf.c45(costs=costs, **small)
    learners = {
        "tree-id3": (tf.id3(stop=MaxDepth(2)), tf.dataset(ISLANDS, "bird")),
        "tree-c45": (voters, PENGUINS),
        "tree-regression": (tf.cart(**small), mass),
        "tree-columns": (tf.cart(**small), PENGUINS),
        "forest-average": (tf.random_forest(tf.cart(**small), trees=2), PENGUINS),
        "forest-majority": (tf.bagging(voters, trees=3, voting="majority"), PENGUINS),
        "forest-regression": (tf.random_forest(tf.cart(**small), trees=2), mass),
        "boosted-identity": (tf.gradient_boosting(**rounds, validation=mass[::5]), mass),
        "boosted-log": (tf.gradient_boosting(**rounds, loss=poisson), mass),
        "boosted-logit": (tf.gradient_boosting(**rounds), sex),
        "boosted-softmax": (tf.gradient_boosting(**rounds, costs=costs), PENGUINS),
    }
    for name, (learner, data) in learners.items():
        rows = [*rows_of(data[:: len(data) // 12 + 1]), dict.fromkeys(data.schema.names)]
        yield name, tf.fit(learner, data), rows
    yield from estimated()
    yield "forest-nodes", *by_hand()
    yield "boosted-offset", *with_offset(tf.gradient_boosting(**rounds, loss=poisson))


def estimated():
    """A tree and a forest of each built-in estimator."""
    small = tf.cart(min_leaf=10, stop=MaxDepth(2), missing="blend")
    forests = {"effect": tf.causal_forest(small, trees=4)}
    for kind in sorted(TARGETS.keys() - {"own"}):
        rows = [*rows_of(data_of(kind)[::8]), dict.fromkeys(FEATURES)]
        yield f"tree-{kind}", tf.fit(small, data_of(kind)), rows
        forest = forests.get(kind, tf.random_forest(small, trees=2))
        yield f"forest-{kind}", tf.fit(forest, data_of(kind)), rows


def with_offset(learner):
    policies = [(20, 0.0, 2.0), (20, 1.0, 6.0), (60, 0.5, 1.0), (60, 2.0, 4.0)]
    rows = [dict(zip(("age", "log_years", "claims"), row, strict=True)) for row in policies]
    return tf.fit(learner, tf.dataset(rows, "claims", offset="log_years")), rows


def answers(model, rows):
    """What a later release must also find, with `rows` as its input."""
    found = {"predictions": tf.predict(model, rows).ravel().tolist()}
    if isinstance(model.schema.estimator, Survival):
        found["survival"] = predict_survival(model, rows, [2, 5]).ravel().tolist()
    if model.classes:
        found["probabilities"] = tf.predict_proba(model, rows).ravel().tolist()
    if getattr(model, "bags", ()) and model.classes == PENGUINS.classes:
        found["out_of_bag"] = [tf.out_of_bag(model, PENGUINS).score]
    return found


def record():
    for name, model, rows in cases():
        path = SAVED / f"v{document.version_of(model)}-{name}.model.json"
        if not path.exists():
            with patch.object(document, "READABLE_NODES", 0 if "columns" in name else math.inf):
                tf.save(model, path)
            expected = json.dumps({"rows": rows, **answers(model, rows)})
            path.with_name(path.name.replace(".model.", ".expected.")).write_text(expected + "\n")


if __name__ == "__main__":
    record()
