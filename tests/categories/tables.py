"""Generated tables with a column of many categories."""

import attrs
import numpy as np

from treefold import Categorical, Dataset, Numeric, Schema

TASKS = {"numbers": 0, "two classes": 2, "five classes": 5}


def shops(classes=2, rows=600, count=120, *, effect=1.5, holes=0.05, seed=0):
    """`shop` has that `effect`, `size` a steady one and `day` none. The last shop has no rows."""
    random = np.random.default_rng(seed)
    effects = effect * np.random.default_rng(99).normal(size=(count, classes or 1))
    shop, size = random.integers(count - 1, size=rows), random.normal(size=rows)
    scores = effects[shop] + random.normal(size=(rows, classes or 1))
    scores[:, 0] += size
    x = np.array([shop, size, random.integers(3, size=rows)], float)
    x[0, random.random(rows) < holes] = np.nan
    features = [
        Categorical("shop", [f"s{code}" for code in range(count)]),
        Numeric("size"),
        Categorical("day", ["mon", "tue", "wed"]),
    ]
    y = scores.argmax(axis=1) if classes else scores[:, 0]
    return Dataset(Schema(features, "y", range(classes)), x, y, np.ones(rows))


def with_numbers(data, encoding):
    """New rows as a tree on the encoded columns must read them."""
    x = data.x.copy()
    for feature, numbers in encoding.numbers.items():
        x[feature] = [code if np.isnan(code) else numbers[int(code)] for code in x[feature]]
    features = [
        Numeric(column.name) if position in encoding.numbers else column
        for position, column in enumerate(data.schema.features)
    ]
    return attrs.evolve(data, schema=Schema(features, "y", data.classes), x=x)
