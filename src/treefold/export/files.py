"""Saving a model to a file, and loading it."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeAlias, overload

from treefold._checks.limits import MAX_MODEL_BYTES
from treefold.data.estimator import Estimator
from treefold.data.schema import AnyLabel, Label, Value
from treefold.errors import FormatError, StrategyError, TreefoldError
from treefold.export.saved.document import document_of, model_of
from treefold.export.saved.estimators import known_estimators
from treefold.export.saved.text import json_pieces, parsed
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.tree import Tree
from treefold.prediction.routing import require_model

File: TypeAlias = str | os.PathLike[str]
Estimators: TypeAlias = Iterable[type[Estimator[Any]]]


def save(model: Model[Value], path: File) -> None:
    """Write a model as JSON. If that fails, a file that was already there is left whole.

    >>> from treefold import fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> save(tree, "weather.json")
    >>> load("weather.json") == tree
    True
    """
    require_model(model)
    # One character beyond ASCII would double the memory that an ensemble's long text takes to read.
    pieces = json_pieces(document_of(model), escaped=not isinstance(model, Tree))
    with _replacing(path) as file:
        size = 0
        for piece in pieces:
            size += file.write(piece)
            if size > MAX_MODEL_BYTES:
                raise FormatError(
                    f"The model takes more than {MAX_MODEL_BYTES:,} bytes, the limit for a file. "
                    "Use fewer or smaller trees."
                )


@contextmanager
def _replacing(path: File) -> Iterator[BinaryIO]:
    """A new file that takes the place of `path`, and its permissions, once it is complete."""
    target = Path(os.path.realpath(path))
    if target.exists() and not target.is_file():
        raise FormatError(f"{os.fspath(path)!r} is a folder or a device. Give a file's name.")
    # Not `tempfile`, whose files only their owner may read.
    draft = target.with_name(f".treefold-{os.urandom(8).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    except OSError as error:
        raise OSError(error.errno, error.strerror, os.fspath(path)) from None
    finally:
        if draft.exists():
            draft.unlink()


@overload
def load(
    path: File, labels: None = None, *, kind: None = None, estimators: Estimators = ()
) -> Model[Label]: ...
@overload
def load(
    path: File, labels: None = None, *, kind: type[Tree[Label]], estimators: Estimators = ()
) -> Tree[Label]: ...
@overload
def load(
    path: File, labels: None = None, *, kind: type[Forest[Label]], estimators: Estimators = ()
) -> Forest[Label]: ...
@overload
def load(
    path: File, labels: None = None, *, kind: type[Boosted[Label]], estimators: Estimators = ()
) -> Boosted[Label]: ...
@overload
def load(
    path: File, labels: type[AnyLabel], *, kind: None = None, estimators: Estimators = ()
) -> Model[AnyLabel]: ...
@overload
def load(
    path: File, labels: type[AnyLabel], *, kind: type[Tree[Label]], estimators: Estimators = ()
) -> Tree[AnyLabel]: ...
@overload
def load(
    path: File, labels: type[AnyLabel], *, kind: type[Forest[Label]], estimators: Estimators = ()
) -> Forest[AnyLabel]: ...
@overload
def load(
    path: File, labels: type[AnyLabel], *, kind: type[Boosted[Label]], estimators: Estimators = ()
) -> Boosted[AnyLabel]: ...
def load(
    path: File, labels: type | None = None, *, kind: type | None = None, estimators: Estimators = ()
) -> Model[Label]:
    """Read a model that `save` wrote. No code runs, and a faulty file is a `FormatError`.

    `labels` (`str`, `int`, `float` or `bool`) and `kind` (`Tree`, `Forest` or `Boosted`) say what
    the file must hold, and so narrow the type: the result here is a `Tree[str]`.

    `estimators` are your own `Estimator` classes. A model of one that is not given opens as plain
    numbers, which can be read and saved again, but makes no predictions.

    >>> from treefold import fit, id3, load_sample
    >>> save(fit(id3(), load_sample("weather")), "weather.json")
    >>> load("weather.json", labels=str, kind=Tree).classes
    ('no', 'yes')
    """
    if labels not in (None, str, int, float, bool):
        raise StrategyError(f"load: labels must be str, int, float or bool, not {labels!r}.")
    if kind not in (None, Tree, Forest, Boosted):
        raise StrategyError(f"load: kind must be Tree, Forest or Boosted, not {kind!r}.")
    known = known_estimators(estimators)
    try:
        model = model_of(parsed(_contents(Path(path))), known)
        _require_types(model, labels, kind)
    except TreefoldError as error:
        raise FormatError(f"Cannot load {os.fspath(path)!r}. {error}") from None
    return model


def _contents(path: Path) -> bytes:
    size = path.stat().st_size
    if not path.is_file():  # a device has no size to check, and may never end
        raise FormatError("It is a folder or a device. Give a file's name.")
    if size > MAX_MODEL_BYTES:
        raise FormatError(f"It has {size:,} bytes, and the limit is {MAX_MODEL_BYTES:,}.")
    return path.read_bytes()


def _require_types(model: Model[Value], labels: type | None, kind: type | None) -> None:
    if kind and not isinstance(model, kind):
        raise FormatError(
            f"It holds a {type(model).__name__}, not a {kind.__name__}. Change or omit `kind`."
        )
    found = set(map(type, model.classes)) or {type(model.schema.estimator or 0.0)}
    if labels and found != {labels}:
        names = " and ".join(sorted(each.__name__ for each in found))
        raise FormatError(f"It predicts {names}, not {labels.__name__}. Change or omit `labels`.")
