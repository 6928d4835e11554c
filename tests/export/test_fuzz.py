"""Only a `FormatError` comes out of a damaged file, and whatever loads is a sound model."""

import math
import os
import random

import numpy as np
import pytest

from tests.export.damage import changed_bytes, changed_column, changed_value
from tests.export.record import SAVED
from treefold import Categorical, FormatError, load, predict, predict_one
from treefold.export.saved.estimators import Unknown
from treefold.model.flattening import breadth_first, packed
from treefold.model.tree import flat_form
from treefold.prediction.offsets import offset_of
from treefold.prediction.predict import predict_estimates
from treefold.prediction.routing import trees_of

ROUNDS = int(os.environ.get("TREEFOLD_FUZZ_ROUNDS", 400))


def assert_sound(model, chance):
    """The checks on arrays let through only what those on nodes would, and the kernels agree."""
    for tree in trees_of(model):
        assert packed(breadth_first(tree.root), tree.schema).same_as(flat_form(tree))

    def cell(column):
        values = column.values if isinstance(column, Categorical) else (-math.inf, 17, 45, 210, 4e9)
        return chance.choice([*values, None])

    rows = [{column.name: cell(column) for column in model.schema.features} for _ in range(4)]
    if (offset := offset_of(model)) is not None:
        rows = [{offset: 0.5} | row for row in rows]
    with np.errstate(all="ignore"):
        if isinstance(model.schema.estimator, Unknown):  # a changed name: it has only its numbers
            assert len(predict_estimates(model, rows)) == len(rows)
            return
        singly = [predict_one(model, row) for row in rows]
        together = predict(model, rows).ravel().tolist()
        assert together == pytest.approx(np.array(singly, object).ravel().tolist(), nan_ok=True)


@pytest.mark.parametrize("damage", [changed_value, changed_column, changed_bytes])
def test_a_damaged_file_is_refused_or_sound(damage, tmp_path):
    originals = [path.read_bytes() for path in sorted(SAVED.glob("*.model.json"))]
    path, refused = tmp_path / "model.json", 0
    for seed in range(ROUNDS):
        chance = random.Random(seed)
        path.write_bytes(damage(chance.choice(originals), chance))
        try:
            model = load(path)
        except FormatError:
            refused += 1
        else:
            assert_sound(model, chance)
    assert ROUNDS / 10 < refused < ROUNDS * 9 / 10
