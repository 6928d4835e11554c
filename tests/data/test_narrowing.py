import pickle

import attrs
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from treefold import c45, cart, dataset, extra_trees, fit, gradient_boosting, predict, random_forest
from treefold.data import narrowing

EDGES = [
    0.0,
    -0.0,
    1.0,
    0.5,
    0.1,
    254,
    255,
    256,
    -1,
    2**15,
    -(2**15),
    2**24 + 1,
    np.nan,
    np.inf,
    1e300,
]


@pytest.fixture(autouse=True)
def every_table_is_large(monkeypatch):
    monkeypatch.setattr(narrowing, "LARGE", 0)


@given(st.lists(st.lists(st.sampled_from(EDGES), min_size=2, max_size=2), min_size=1, max_size=6))
def test_x_gives_back_every_bit_even_of_a_late_row(pairs):
    table = np.array(pairs, float).T.repeat([70, 1], axis=0)
    for form in (table, np.asfortranarray(table), dict(enumerate(table.T))):
        x = dataset(form, np.zeros(71)).x
        assert np.array_equal(x, table.T, equal_nan=True) and x.dtype == np.float64
        assert np.array_equal(np.signbit(x), np.signbit(table.T))


@pytest.mark.parametrize(
    ("column", "size"),
    [
        (np.arange(300) % 256, 1),
        (np.where(np.arange(300) > 254, np.nan, np.arange(300)), 1),
        (np.arange(300) % 2 == 0, 1),
        (np.array(["a", "b", None] * 100), 1),
        (np.where(np.arange(300) > 255, np.nan, np.arange(300)), 2),
        (np.arange(300) % 7 - 3, 2),
        (np.arange(300, dtype=np.float32) / 7, 4),
        (np.arange(300) % 9 * 100_000, 4),
        (np.arange(300) / 7, 8),
    ],
)
def test_a_column_takes_the_bytes_that_it_needs(column, size):
    assert dataset({"x": column}, np.zeros(300)).matrix.nbytes == 300 * size


@pytest.mark.parametrize(
    "learner",
    [cart(), c45(), random_forest(trees=2), extra_trees(trees=2), gradient_boosting(rounds=2)],
)
def test_no_model_depends_on_how_its_columns_are_held(learner):
    random, rows = np.random.default_rng(0), 2000
    table = {
        "double": random.normal(size=rows),
        "single": random.normal(size=rows).astype(np.float32),
        "short": np.where(random.random(rows) < 0.1, np.nan, random.integers(-400, 400, rows)),
        "octet": np.where(random.random(rows) < 0.1, np.nan, random.integers(0, 9, rows)),
        "full": random.integers(0, 256, rows),
        "kind": random.choice([f"k{n}" for n in range(40 if learner != cart() else 5)], rows),
    }
    data = dataset(
        table,
        table["single"] + (table["short"] > 0) + table["full"] / 99 + random.normal(size=rows) > 2,
    )
    model, found = fit(learner, data), predict(fit(learner, data), data)
    assert len(set(data.matrix.kinds)) == 4 and "dense" not in vars(data.matrix)
    wide = attrs.evolve(data, x=data.x)
    assert wide == data == pickle.loads(pickle.dumps(data)) and wide[::3] == data[::3]
    assert model == fit(learner, wide)
    assert np.array_equal(found, predict(model, table))
