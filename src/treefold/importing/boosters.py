"""What is common to the boosted models of other libraries: reading them, and naming their parts."""

import os
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any, TypeAlias

import attrs

from treefold._checks.limits import MAX_MODEL_BYTES
from treefold.data.advice import listed
from treefold.data.matching import Misfit
from treefold.data.schema import Categorical, Column, Label, Numeric, Schema, Value
from treefold.data.values import as_label, plain
from treefold.errors import DataError, FormatError, TreefoldError
from treefold.importing.records import Record, root_of
from treefold.model.ensembles import Boosted, Link
from treefold.model.flattening import flatten
from treefold.model.tree import packed_tree

Categories: TypeAlias = Mapping[str, Iterable[object]]


@attrs.frozen
class Booster:
    """`trees` take the scores in turn. Each has a factor for its leaves in `scales`."""

    names: Sequence[str]
    categories: Mapping[int, Mapping[int, Label]]  # the label of each code, by feature
    trees: Sequence[Sequence[Record]]
    scales: Sequence[float]
    intercept: Sequence[float]
    link: Link


def boosted(booster: Booster, target: str, classes: Iterable[object] | None) -> Boosted[Label]:
    """The model that a booster stands for. Its classes are 0, 1, … unless they are given.

    Several numbers are the outputs `target_0`, `target_1`, …
    """
    count = {"logit": 2, "softmax": len(booster.intercept)}.get(booster.link, 0)
    labels = tuple(range(count)) if classes is None else labels_of(classes, "classes")
    if len(labels) != count:
        raise DataError(
            f"The model's objective predicts {f'{count} classes' if count else 'a number'}, but "
            f"it comes with {len(labels)} classes. Give the booster itself, with no `classes`."
        )
    columns: list[Column] = list(map(Numeric, booster.names))
    for feature, known in booster.categories.items():
        columns[feature] = Categorical(booster.names[feature], known.values())
    schema: Schema[Value] = Schema(columns, target, labels)
    scores: Schema[float] = Schema(schema.features, target)
    roots = (
        root_of(records, booster.names, booster.categories, scale)
        for records, scale in zip(booster.trees, booster.scales, strict=True)
    )
    trees = []
    for root in roots:
        with _as_damage():
            trees.append(packed_tree(flatten(root, scores), scores))
    intercept, link = tuple(booster.intercept), booster.link
    with _as_damage():
        if labels or len(intercept) == 1:
            return Boosted(tuple(trees), schema, intercept=intercept, link=link)
        outputs = tuple((f"{target}_{score}", link) for score in range(len(intercept)))
        return Boosted(tuple(trees), schema, intercept=intercept, outputs=outputs)


@contextmanager
def _as_damage() -> Iterator[None]:
    """Advice on writing a tree by hand is no use to someone with a damaged file."""
    try:
        yield
    except DataError as error:
        raise ValueError(str(error).partition(". ")[0]) from None


def labels_of(values: Iterable[object], owner: str) -> tuple[Label, ...]:
    """Classes or categories as a table's reader would hold them."""
    if isinstance(values, str | set | frozenset) or not isinstance(values, Iterable):
        raise DataError(f"Give {owner} as a list, in the model's order, not {values!r:.60}.")

    def label(value: object) -> Label:
        try:
            cell = plain(value)
        except Misfit:
            return str(value)
        if cell is None:
            raise DataError(f"{value!r} is among {owner}. Train with NaN for it, or with a word.")
        return as_label(cell)

    return tuple(map(label, values))


def feature_names(stored: Sequence[str], count: int, given: Iterable[str] | None) -> list[str]:
    """The names given, or else those stored, or else x0, x1, …"""
    if stored and len(stored) != count:
        raise ValueError(f"it has {count} features and {len(stored)} names")
    if given is None:
        return list(map(str, stored)) or [f"x{position}" for position in range(count)]
    names = list(map(str, labels_of(given, "features")))
    if len(names) != count:
        raise DataError(
            f"The model has {count:,} features, but `features` has {len(names):,}. "
            "Name each column that it was trained on, in order."
        )
    return names


def given_categories(given: Categories | None, names: Sequence[str]) -> dict[int, dict[int, Label]]:
    """The label of each code, by the feature's position."""
    if not isinstance(given, Mapping | None):
        raise DataError(f"Give categories as {{column: its categories}}, not {given!r:.60}.")
    for name in set(given or ()).difference(names):
        raise DataError(f"`categories` names {name!r}, but the features are {listed(names)}.")
    return {
        names.index(name): dict(enumerate(labels_of(values, f"the categories of {name!r}")))
        for name, values in (given or {}).items()
    }


def require_codes(name: str, labels: Collection[int], used: Collection[int]) -> None:
    """Refuse a list of categories that lacks some that the trees use."""
    if (highest := max(used, default=-1)) >= len(labels):
        raise DataError(
            f"Column {name!r} has {len(labels):,} categories, but the model uses the code "
            f"{highest:,}. Give all that training had in `categories`, in the order of their codes."
        )


def require_agreement(name: str, stored: Sequence[Label], given: Mapping[int, Label]) -> None:
    """Given categories may rename a model's own, but not move them to other codes."""
    codes = {label: code for code, label in enumerate(stored)}
    for label in (label for code, label in given.items() if codes.get(label, code) != code):
        raise DataError(
            f"The model has the categories of {name!r} in another order ({listed(stored)}), so "
            f"{label!r} would change its meaning. Leave that column out of `categories`."
        )


def unsupported(what: str, way_out: str) -> DataError:
    return DataError(f"The model has {what}, which a Boosted model cannot express. {way_out}")


def require_fitted(estimator: Any) -> None:
    if not estimator.__sklearn_is_fitted__():
        raise DataError(f"This {type(estimator).__name__} is not fitted. Call its fit first.")


def contents(source: object, library: str) -> bytes:
    """The bytes of a saved model, given them or a file's name."""
    if isinstance(source, bytes | bytearray):
        data = bytes(source)
    elif isinstance(source, str | os.PathLike):
        size = Path(source).stat().st_size
        if not Path(source).is_file() or size > MAX_MODEL_BYTES:
            raise FormatError(f"It is a folder, a device, or over {MAX_MODEL_BYTES:,} bytes long.")
        data = Path(source).read_bytes()
    else:
        raise DataError(
            f"from_{library.lower()} takes {library}'s Booster, one of its estimators or a file's "
            f"name, not a {type(source).__name__} of {type(source).__module__.split('.')[0]}. "
            "Of a pipeline, give the last step."
        )
    if data.startswith(b"\x80"):
        raise FormatError(
            "It is a pickle, and opening one can run any code. If you trust it, unpickle it "
            "yourself and give the object."
        )
    return data


@contextmanager
def reading(source: object, library: str) -> Iterator[None]:
    """Turns whatever a damaged model raises into a `FormatError` that names the file."""
    name = repr(os.fspath(source)) if isinstance(source, str | os.PathLike) else "the model"
    try:
        yield
    except FormatError as error:
        raise FormatError(f"Cannot import {name}. {error}") from None
    except TreefoldError:
        raise
    except _DAMAGE as error:
        cause = f"{error} is absent" if isinstance(error, KeyError) else str(error)
        raise FormatError(
            f"Cannot import {name}. It is damaged or cut short ({cause:.200}). "
            f"Save it again with {library}'s save_model."
        ) from None


_DAMAGE = ValueError, LookupError, TypeError, AttributeError, ArithmeticError, RecursionError
