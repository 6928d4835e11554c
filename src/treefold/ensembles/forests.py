"""What can be done with grown forests: joining them, and scoring them out of bag."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial

import attrs
import numpy as np
from toolz import concat

from treefold._basics.arrays import Array, Bools, Floats, Ints, frozen
from treefold._basics.pickling import remade
from treefold._display.table import Tabular
from treefold.data.dataset import Dataset, label_array
from treefold.data.encoding import conform
from treefold.data.schema import L, Value
from treefold.ensembles.bags import checksum, times_in
from treefold.errors import DataError
from treefold.estimation.plain import estimator_of
from treefold.metrics import accuracy, mean_risk, r2
from treefold.metrics.applying import Metric, measure, metric_name
from treefold.model.costs import cheapest
from treefold.model.ensembles import Forest
from treefold.prediction.leafwise import leaf_means
from treefold.prediction.predict import predict_estimates, predictions_from
from treefold.prediction.predictor import costs_of


def join_forests(first: Forest[L], /, *others: Forest[L]) -> Forest[L]:
    """One forest of all the trees of several on the same schema. Grow them with different seeds.

    >>> from treefold import fit, load_sample, random_forest
    >>> data = load_sample("iris")
    >>> join_forests(*(fit(random_forest(trees=3, seed=seed), data) for seed in (0, 1)))
    <Forest: 6 trees, target 'class'>
    """
    forests = (first, *others)
    for forest in forests:
        _require_forest(forest)
        if (forest.voting, forest.costs) != (first.voting, first.costs):
            raise DataError(
                "The forests differ in voting or costs. Make them alike with attrs.evolve first."
            )
    bags = concat(f.bags for f in forests) if all(f.bags for f in forests) else ()
    return attrs.evolve(first, trees=tuple(concat(f.trees for f in forests)), bags=tuple(bags))


@remade
@attrs.frozen(eq=False, repr=False)
class OutOfBag(Tabular):
    """Each training row as predicted by the trees that did not see it.

    Attributes:
        rows: Positions in the data. A row that every tree saw, or that weighs 0, is left out.
        predictions: Their classes or numbers.
        probabilities: (row, class); it has no columns for regression.
        score: The `metric`: by default accuracy, R², or the estimator's first or its mean risk.
        estimates: (row, number), as from `predict_estimates`.

    >>> from treefold import fit, load_sample, random_forest
    >>> data = load_sample("iris")
    >>> list(out_of_bag(fit(random_forest(trees=5), data), data).columns())
    ['row', 'prediction']
    """

    rows: Ints = attrs.field(converter=frozen)
    predictions: Array = attrs.field(converter=frozen)
    probabilities: Floats = attrs.field(converter=frozen)
    score: float
    estimates: Floats = attrs.field(default=np.zeros((0, 0)), converter=frozen, kw_only=True)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The columns row and prediction."""
        return {"row": self.rows.tolist(), "prediction": self.predictions.tolist()}

    def __repr__(self) -> str:
        return f"<OutOfBag: {len(self.rows):,} rows, score {self.score:.4f}>"


def out_of_bag(
    forest: Forest[Value], data: Dataset[Value], *, metric: Metric | None = None
) -> OutOfBag:
    """Estimate a forest's quality from the very `data` that it was grown on.

    >>> from treefold import fit, load_sample, random_forest
    >>> data = load_sample("iris")
    >>> 0.9 < out_of_bag(fit(random_forest(trees=30), data), data).score < 1
    True
    """
    positions, training = training_rows(forest, data)
    voters = sum(_unseen(forest, training), np.zeros(len(training)))
    if not (kept := voters > 0).any():
        raise DataError("Every tree saw every row, so none is out of bag. Grow more trees.")
    judged, mean_of = training[kept], partial(_unseen_mean, forest, training, voters)
    outputs = mean_of(predict_estimates)
    if forest.classes:
        predictions = label_array(forest.classes)[cheapest(outputs, costs_of(forest))]
    else:
        predictions = predictions_from(forest.schema, outputs, judged.matrix)
    estimator = forest.schema.estimator
    usual = [accuracy if forest.classes else r2] if estimator is None else estimator.metrics
    metric = [*usual, mean_risk][0] if metric is None else metric
    judge = measure(metric_name(metric), metric, judged)
    judge.warn_of_leaves(forest.schema)
    given: object = predictions if judge.takes == "predictions" else outputs
    if judge.wants_probabilities:
        given = estimator_of(forest.schema).probabilities(outputs.T)
    elif judge.takes == "leaf_means":
        given = partial(mean_of, leaf_means)
    score = judge.of(judged, given)
    probabilities = outputs if forest.classes else outputs[:, :0]
    return OutOfBag(positions[kept], predictions, probabilities, score, estimates=outputs)


def _unseen(forest: Forest[Value], training: Dataset[Value]) -> Iterator[Bools]:
    return (times_in(bag, len(training)) == 0 for bag in forest.bags)


def _unseen_mean(
    forest: Forest[Value],
    data: Dataset[Value],
    voters: Array,
    ask: Callable[..., Floats],
    *more: object,
) -> Floats:
    """For each row that has `voters`, their mean of `ask(tree, rows, *more)`."""
    sums = np.zeros((len(data), *ask(forest.trees[0], data[:1], *more).shape[1:]))
    for tree, unseen in zip(forest.trees, _unseen(forest, data), strict=True):
        sums[unseen] += ask(Forest((tree,), voting=forest.voting), data[unseen], *more)
    return np.asarray(sums[voters > 0].T / voters[voters > 0]).T


def training_rows(forest: Forest[L], data: Dataset[Value]) -> tuple[Ints, Dataset[L]]:
    _require_forest(forest)
    if not forest.bags:
        raise DataError(
            "The forest has no record of bootstrap samples. Grow it on local rows, with "
            "bootstrap=True and no sampler."
        )
    if not isinstance(data, Dataset):
        raise DataError(f"out_of_bag needs the training Dataset, not a {type(data).__name__}.")
    positions = data.weights.nonzero()[0]
    training = conform(data, forest.schema)[positions]
    if {bag.checksum for bag in forest.bags} != {checksum(training)}:
        raise DataError(
            "These are not the rows that every tree was grown on, in their order. Give the "
            "training data itself, or score other rows with predict."
        )
    return positions, training


def _require_forest(forest: object) -> None:
    if not isinstance(forest, Forest):
        raise DataError(f"Expected a Forest, not a {type(forest).__name__}. Fit random_forest().")
