"""Training rows of every awkward kind, and rows that stand on each of a source's thresholds."""

import numpy as np
import pandas as pd

from treefold import predict, predict_proba, shap_values

random = np.random.default_rng(0)
ROWS = 400
X = random.normal(size=(ROWS, 4)) * [1, 1e-3, 1e6, 3]
X[:, 3] = X[:, 3].round()
X[random.random(ROWS) < 0.3, 0] = 0
SCORE = X[:, 0] + 2 * (X[:, 0] == 0) + X[:, 1] * 1e3 + np.sin(X[:, 2] / 1e6) + X[:, 3] % 2
SCORE += (X[:, 3] < 0) + random.normal(size=ROWS) / 2
X[(random.random(ROWS) < 0.3) & (SCORE > 1), 1] = np.nan
AMOUNT = np.exp(SCORE / 3)
TWO, THREE = (SCORE > 2).astype(int), np.digitize(SCORE, [1, 2.5])

FRAME = pd.DataFrame(
    {
        "size": X[:, 0],
        "colour": pd.Categorical(
            random.choice(["red", "it's", "blue", "a,b", "green", None], ROWS),
            ["red", "unused", "it's", "blue", "a,b", "green"],
        ),
        "owner": random.random(ROWS) < 0.5,
        "shop": pd.Categorical(random.choice([300, 10, 20], ROWS)),
    }
)
SALES = SCORE + 3 * FRAME.colour.isin(["red", "green", None]) + 2 * (FRAME.shop == 20)
SALES = (SALES + 2 * FRAME.owner).to_numpy()

CODES = np.column_stack([X[:, 0], random.integers(0, 9, ROWS), random.integers(0, 3, ROWS)])
BY_CODE = SCORE + 3 * (CODES[:, 1] % 3 == 1) + 3 * (CODES[:, 2] == 0)
CODES[(BY_CODE > 5) & (random.random(ROWS) < 0.4), 1] = np.nan
NEW_CODES = np.array([[0.5, a, b] for a in (*range(12), 200, np.nan) for b in (0, 1, 2, 7, np.nan)])


def on_boundaries(thresholds):
    """Rows with one value on or beside a (feature, threshold), in float32 and in float64."""
    moved = []
    extra = [(feature, value) for feature in range(4) for value in (0, 1e-35, -1e-35, np.nan)]
    for place, (feature, cut) in enumerate([*sorted(set(thresholds)), *extra]):
        if abs(cut) > 1e38:
            continue
        single = np.float32(cut)
        down, up = (float(np.nextafter(single, end)) for end in np.float32([-np.inf, np.inf]))
        marks = [float(cut), float(single), (down + float(single)) / 2, (up + float(single)) / 2]
        for value in {
            down,
            up,
            *marks,
            *np.nextafter(marks, -np.inf),
            *np.nextafter(marks, np.inf),
        }:
            moved.append(np.where(np.arange(4) == feature, value, X[place % 80 :: 80]))
    return np.vstack([X, *moved])


def outputs(model, rows):
    """What the sources' boosters predict: numbers, or probabilities less the first of two."""
    if not model.classes:
        return predict(model, rows)
    shares = predict_proba(model, rows)
    return shares[:, 1] if model.link == "logit" else shares


def contributions(model, rows):
    """SHAP values as the sources lay them out: (row, score, features and then the base)."""
    result = shap_values(model, rows)
    values = np.concatenate([result.values, result.base_values[:, None]], axis=1)
    return values.transpose(0, 2, 1) if values.ndim == 3 else values
