"""What boosting starts from: its rows, their weights, and perhaps an earlier model."""

from collections.abc import Iterator, Mapping

import attrs
import numpy as np
from toolz import partition_all

from treefold._checks.parts import name_of
from treefold._checks.settings import is_number
from treefold._parallel.threads import Threads
from treefold.categories.encoding import Encoder, Encoding
from treefold.data.advice import listed, warn
from treefold.data.dataset import Dataset
from treefold.data.encoding import conform
from treefold.data.schema import L, Schema, Value
from treefold.data.splitting import train_test_split
from treefold.ensembles.rounds import Round
from treefold.ensembles.scores import Scored
from treefold.errors import DataError, StrategyError
from treefold.growth.suiting import weighted_rows
from treefold.losses import Loss
from treefold.model.ensembles import Boosted


def divided(
    data: Dataset[L], validation: Dataset[Value] | float | None, seed: int
) -> tuple[Dataset[L], Dataset[L] | None]:
    """The rows to learn from and those to judge by, in one schema and with none of weight 0."""
    data = weighted_rows(data)
    if validation is None:
        return data, None
    if not isinstance(validation, Dataset):
        if not 0 < round(validation * len(data)) < len(data):
            raise DataError(
                f"validation={validation!r} of {len(data):,} rows leaves no rows to judge by, or "
                "none to learn from. Give more rows, or another share."
            )
        return train_test_split(data, test=validation, seed=seed)
    if (validation.offset is None) != (data.offset is None):
        raise DataError(
            f"The training data has the offset {data.offset!r}, but the validation set has "
            f"{validation.offset!r}. Make both with offset=, or neither."
        )
    return data, weighted_rows(conform(validation, data.schema, "validation set", "training"))


def reweighted(data: Dataset[L], factors: Mapping[Value, float] | None) -> Dataset[L]:
    """The rows, each with its weight multiplied by its class's factor."""
    if factors is None:
        return data
    if set(factors) != set(data.classes) or not all(
        is_number(factor) and factor > 0 for factor in factors.values()
    ):
        raise StrategyError(
            f"reweight is {factors!r:.60}. Give a number above 0 for each class of target "
            f"{data.schema.target!r}, which has {listed(data.classes) or 'none'}."
        )
    each = np.array([factors[label] for label in data.classes], np.float64)
    return attrs.evolve(data, weights=data.weights * each[data.y])


def continuing(start: Boosted[L], data: Dataset[Value], loss: Loss, stated: bool) -> Dataset[L]:
    """The data in an earlier model's schema, once the two are found to go together."""
    if (start.offset is None) != (data.offset is None):
        raise DataError(
            f"The start model has the offset {start.offset!r}, but the data has {data.offset!r}. "
            "Make the data as it was for that model."
        )
    if start.outputs != tuple(dict(loss.outputs).items()):
        raise StrategyError(
            f"The start model has the outputs {dict(start.outputs)}, but {loss!r} has "
            f"{dict(loss.outputs)}. Give the loss= that the model was fitted with."
        )
    earlier = start.history.loss
    if loss.link != start.link or not (stated or not earlier or earlier.endswith(name_of(loss))):
        raise StrategyError(
            f"The start model has the {start.link} link and records {earlier or 'no'} loss, but "
            f"the rounds to come would use {loss!r}. Give loss=, with that link."
        )
    return in_terms_of(start.schema, data)


def in_terms_of(schema: Schema[L], data: Dataset[Value]) -> Dataset[L]:
    """New training rows in the schema of an earlier model."""
    if set(data.schema.names) != set(schema.names):
        odd = sorted(set(data.schema.names) ^ set(schema.names))
        raise DataError(
            f"The data and the earlier model do not share the features {listed(odd)}. Give the "
            "model's own features, or start afresh."
        )
    rows = conform(data, schema, "data", "the earlier model")
    if rows.matrix is not data.matrix:
        for at, name in enumerate(schema.names):
            known = ~np.isnan(data.matrix[data.schema.position(name)])
            if lost := np.count_nonzero(known & np.isnan(rows.matrix[at])):
                warn(
                    f"Column {name!r} has categories that the earlier model lacks, so they count "
                    f"as missing in {lost:,} rows. List them in categorical= for the first fit."
                )
    return rows


def encodings_for(encoder: Encoder[L], scored: Scored, seed: int) -> list[Encoding]:
    """The orders of categories. Each of several outputs goes by its own first gradients."""
    if not (scored.loss.outputs and encoder.codes):
        return encoder.net_of_offset(scored.loss.link).for_scores(seed, len(scored.scores))
    each = (attrs.evolve(encoder.data, y=descent) for descent in scored.descents())
    return [attrs.evolve(encoder, data=data).encoding(seed) for data in each]


def replayed(start: Boosted[Value], scored: Scored, threads: Threads) -> Iterator[Round]:
    """An earlier model's rounds, as if they had been grown on these rows."""
    for trees in partition_all(len(start.intercept), start.trees):
        scored = scored.plus(trees, threads)
        yield Round(trees, scored)
