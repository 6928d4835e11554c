"""Which features a model relies on."""

import math
from collections.abc import Callable, Mapping, Sequence

import attrs
import numpy as np

from treefold._basics.arrays import Floats
from treefold._checks.settings import is_whole
from treefold._display.table import Tabular
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform, encode
from treefold.data.schema import Value
from treefold.errors import DataError, StrategyError
from treefold.evaluation.scoring import figures_of, one_measure
from treefold.metrics.applying import Metric
from treefold.metrics.direction import as_losses, ideal_figure
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.tree import Tree, flat_form
from treefold.prediction.routing import trees_of, used_features


@attrs.frozen
class Importances(Tabular):
    """A number for each feature. It prints with the most important first.

    Attributes:
        features: In the model's order.
        values: Each feature's importance.
        spreads: Its standard deviation over the repeats; empty where nothing is repeated.

    >>> print(Importances(("age", "income"), (0.25, 0.75)))
    feature  importance
    income       0.7500
    age          0.2500
    """

    features: tuple[str, ...]
    values: tuple[float, ...]
    spreads: tuple[float, ...] = ()

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The columns feature, importance and, if there is one, spread."""
        order = sorted(range(len(self.values)), key=lambda position: -self.values[position])
        named: dict[str, Sequence[object]]
        named = {"feature": self.features, "importance": self.values, "spread": self.spreads}
        return {name: [column[i] for i in order] for name, column in named.items() if column}


def gain_importance(model: Model[Value]) -> Importances:
    """Each feature's share of the gain of all splits, each split counting for its node's weight.

    A forest's trees count alike. Boosting's gains are totals already, and are added as they are.
    This is measured on the training rows, and flatters features with many values;
    `permutation_importance` on other rows does not.

    >>> from treefold import fit, id3, load_sample
    >>> print(gain_importance(fit(id3(), load_sample("weather"))))
    feature      importance
    humidity         0.3688
    windy            0.3688
    outlook          0.2624
    temperature      0.0000
    """
    gains = (_total_gains(tree, isinstance(model, Boosted)) for tree in trees_of(model))
    parts = map(_as_shares, gains) if isinstance(model, Forest) else gains
    total = sum(parts, np.zeros(len(model.schema.features)))
    return Importances(model.schema.names, tuple(_as_shares(total).tolist()))


def _total_gains(tree: Tree[Value], are_totals: bool) -> Floats:
    flat = flat_form(tree)
    totals = flat.rules.gain if are_totals else flat.rules.gain * flat.summaries.weight
    by_feature = np.bincount(flat.rules.feature + 1, totals, len(tree.schema.features) + 1)
    return by_feature[1:].astype(np.float64)


def _as_shares(gains: Floats) -> Floats:
    return gains / (float(abs(gains).sum()) or 1.0)  # a criterion may score below zero


def permutation_importance(
    model: Model[Value],
    data: Dataset[Value],
    *,
    metric: Metric | None = None,
    maximize: bool | None = None,
    repeats: int = 5,
    seed: int = 0,
    threads: int | None = None,
) -> Importances:
    """How much worse the model does on `data` when one feature's values are shuffled.

    Args:
        model: Any model.
        data: Rows with their targets, best not those it was fitted on. Their weights count.
        metric: One of `treefold.metrics` or your own; `accuracy` or `rmse` by default. Worse
            means further from what perfect predictions score, so a loss serves as well as a score.
        maximize: Whether more of the metric is better, to state it instead.
        repeats: How many shuffles of each feature are averaged.
        seed: Decides the shuffles.
        threads: As for `predict`.

    >>> from treefold import cart, fit, load_sample
    >>> data = load_sample("iris")
    >>> found = permutation_importance(fit(cart(), data[::2]), data[1::2])
    >>> max(found.values) > 0.3
    True
    """
    used = used_features(model)
    _require_arguments(data, repeats, seed)
    data = conform(data, model.schema)
    judge = one_measure(metric, data)

    def score(x: Floats) -> float:
        return figures_of(model, attrs.evolve(data, x=x), [judge], threads)[0]

    x = np.array(encode(data, data.schema), order="C")
    intact = score(x)
    if not math.isfinite(intact):
        raise StrategyError(f"{judge.name} is {intact} before any shuffle. Use another metric.")
    ideal = ideal_figure(judge, data, maximize)
    figures = np.full((len(x) + 1, repeats), intact)  # the last row stays intact
    for feature in sorted(map(model.schema.position, used)):
        figures[feature] = _shuffled_scores(score, x, feature, repeats, seed)
    losses = as_losses(figures, ideal)
    harm = losses[:-1] - losses[-1]
    with np.errstate(invalid="ignore"):  # a shuffle can make a loss infinite
        means, spreads = harm.mean(axis=1).tolist(), harm.std(axis=1).tolist()
    return Importances(model.schema.names, tuple(means), tuple(spreads))


def _shuffled_scores(
    score: Callable[[Floats], float], x: Floats, feature: int, repeats: int, seed: int
) -> Floats:
    """`x` is borrowed: one copy of a large table serves every feature."""
    random, intact = np.random.default_rng([seed, feature]), x[feature].copy()
    scores = np.empty(repeats)
    for repeat in range(repeats):
        random.shuffle(x[feature])
        scores[repeat] = score(x)
    x[feature] = intact
    return scores


def _require_arguments(data: object, repeats: object, seed: object) -> None:
    if not isinstance(data, Dataset) or not len(data):
        raise DataError(
            f"permutation_importance needs a Dataset with rows in it, not {data!r:.60}. "
            "Make one with dataset(table, target)."
        )
    for name, value, least in (("repeats", repeats, 1), ("seed", seed, 0)):
        if not is_whole(value, least):
            raise StrategyError(
                f"{name} must be a whole number of at least {least}, not {value!r}."
            )
