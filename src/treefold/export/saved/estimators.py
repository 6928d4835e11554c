"""An estimator in a file: its name and plain settings. Only a class that is given is ever built."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn, TypeAlias

import attrs
import numpy as np

from treefold.data.estimator import Estimator
from treefold.data.schema import Label
from treefold.errors import FormatError, StrategyError
from treefold.export.saved import fields

Known: TypeAlias = Mapping[str, type[Estimator[Any]]]
_DEEPEST = 8  # lists within lists


class Stored(tuple[float, ...]):
    """A node's estimates and details. Unlike a plain tuple's, its items are not the targets'."""

    __slots__ = ()


@attrs.frozen(repr=False)
class Unknown(Estimator[tuple[float, ...]]):
    """Stands in for a class that `load` was not given. Its values are the nodes' numbers."""

    name: str
    settings: tuple[tuple[str, object], ...]
    names: tuple[str, ...]

    @property
    def columns(self) -> Sequence[str]:
        return self.names

    def value(self, estimates: tuple[float, ...], details: tuple[float, ...]) -> tuple[float, ...]:
        return Stored(estimates + details)

    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise FormatError(
            f"The model estimates {self!r}, whose code is not in its file. Load it with "
            f"estimators=[{self.name}]; or read its numbers with predict_estimates."
        )

    statistics = estimates = risk = predictions = probabilities = _refuse
    criterion = property(_refuse)

    def __repr__(self) -> str:
        return f"{self.name}({', '.join(f'{name}={value!r}' for name, value in self.settings)})"


def known_estimators(own: Iterable[type[Estimator[Any]]]) -> Known:
    """The built-in classes and the user's own, by the names that files give them."""
    from treefold import estimators, targets

    classes = [own] if isinstance(own, type) or not isinstance(own, Iterable) else list(own)
    for each in classes:
        if not (isinstance(each, type) and issubclass(each, Estimator)):
            raise StrategyError(f"load: estimators must be Estimator classes, not {each!r:.60}.")
    public = [getattr(module, name) for module in (estimators, targets) for name in module.__all__]
    built_in = [
        each
        for each in public
        if isinstance(each, type) and attrs.has(each) and issubclass(each, Estimator)
    ]
    return {_name(each): each for each in (*built_in, *classes)}


def _name(kind: type) -> str:
    """A user's class cannot be taken for a built-in one of the same name."""
    return f"treefold.{kind.__name__}" if kind.__module__.startswith("treefold.") else kind.__name__


def estimator_record(estimator: Estimator[Any]) -> dict[str, object]:
    if isinstance(estimator, Unknown):
        return {"name": estimator.name, "settings": dict(estimator.settings)}
    kind: Any = type(estimator)
    own = {f.alias: getattr(estimator, f.name) for f in attrs.fields(kind) if f.init}
    settings = {name: _plain(value, f"{estimator!r:.60}'s {name}") for name, value in own.items()}
    return {"name": _name(kind), "settings": settings}


def _plain(value: object, place: str, depth: int = 0) -> object:
    """Labels, None and lists of them, with tuples for lists."""
    value = value.item() if isinstance(value, np.generic) else value
    if isinstance(value, list | tuple) and depth < _DEEPEST:
        return tuple(_plain(item, place, depth + 1) for item in value)
    if value is not None and (not isinstance(value, Label) or value != value):
        raise fields.unexpected(value, place, "text, a number, None or a tuple of those")
    if type(value) is int:
        fields.number(value, place)
    return value


_record = fields.record({"name": fields.text, "settings": fields.unread})


def read_estimator(value: object, columns: Sequence[str], known: Known) -> Estimator[Any]:
    """Undo `estimator_record`."""
    record = _record(value, "$.estimator")
    name, given = record["name"], record["settings"]
    if not isinstance(given, dict):
        raise fields.unexpected(given, "$.estimator.settings", "an object")
    settings = {key: _plain(own, f"$.estimator.settings.{key}") for key, own in given.items()}
    if name not in known:
        return Unknown(name, tuple(settings.items()), tuple(columns))
    try:
        return known[name](**settings)
    except (TypeError, ValueError) as error:
        raise FormatError(
            f"$.estimator has settings that {name} does not take ({error})."
        ) from None
