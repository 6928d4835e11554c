"""The columns and classes that flags name."""

from contextlib import suppress

import numpy as np

from treefold.cli.output import UsageError
from treefold.data.advice import listed
from treefold.data.dataset import Dataset
from treefold.data.matching import Misfit
from treefold.data.schema import Categorical, Label, Schema, Value
from treefold.data.values import fitted


def feature_named(text: str, schema: Schema[Value]) -> str:
    """As for any other flag, a name in another letter case will do."""
    alike = [name for name in schema.names if name.casefold() == text.strip().casefold()]
    return alike[0] if len(alike) == 1 else schema[text].name


def require_classes(flag: str, schema: Schema[Value]) -> None:
    if not schema.classes:
        raise UsageError(
            f"{flag} is for classes, which the target {schema.target!r} was not read as. Leave it "
            "out, or fit with --task classification."
        )


def class_named(flag: str, text: str, schema: Schema[Value]) -> Label:
    """The class that a cell of this text would be."""
    require_classes(flag, schema)
    with suppress(Misfit):
        label = fitted(Categorical(schema.target, schema.classes), text, "missing")
        if label is not None:
            return label
    raise UsageError(f"{flag}: there is no class {text!r}. Use one of {listed(schema.classes)}.")


def positive_class(text: str | None, data: Dataset[Value]) -> Label | None:
    """The class of interest: the one that --positive names, or else the rarer of two."""
    if text is not None:
        return class_named("--positive", text, data.schema)
    if len(data.classes) != 2:
        return None
    first, second = np.bincount(data.y, data.weights, 2)
    rarer: Label = data.classes[int(second <= first)]
    return rarer
