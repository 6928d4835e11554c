"""The criteria and metrics that flags name: our own by name, and a user's as `module:name`."""

import importlib
import sys
import traceback
from collections.abc import Mapping
from pathlib import Path
from types import ModuleType

from treefold import criteria, metrics
from treefold.cli.output import UsageError
from treefold.criteria import Criterion
from treefold.metrics import Metric

CRITERIA: Mapping[str, Criterion] = {
    name: part for name in criteria.__all__ if isinstance(part := vars(criteria)[name], Criterion)
}
METRICS: Mapping[str, Metric] = {
    metric.__name__: metric
    for metric in (
        *(metrics.accuracy, metrics.precision, metrics.recall, metrics.f1, metrics.cost),
        *(metrics.log_loss, metrics.brier_score),
        *(metrics.roc_auc, metrics.average_precision, metrics.lift),
        *(metrics.rmse, metrics.mae, metrics.r2),
    )
}


def criterion_named(text: str) -> Criterion:
    if isinstance(part := _part("--criterion", text, CRITERIA), Criterion):
        return part
    raise UsageError(
        f"--criterion {text} is no criterion. Put @impurity or @split_score, from "
        "treefold.criteria, above a function, or give an instance of a criterion a name."
    )


def metric_named(text: str) -> Metric:
    if callable(part := _part("--metric", text, METRICS)):
        return part
    raise UsageError(f"--metric {text} is no function. Name one that takes (actual, predicted).")


def _part(flag: str, text: str, built_in: Mapping[str, object]) -> object:
    if text in built_in:
        return built_in[text]
    source, _, name = text.rpartition(":")
    if not (source and name):
        raise UsageError(
            f"{flag} {text} is not known. Use one of {', '.join(built_in)}, or your own as "
            "module:name."
        )
    module = _imported(f"{flag} {text}", source)
    if not hasattr(module, name):
        raise UsageError(f"{flag} {text}: there is no {name!r} in {module!r}.")
    return getattr(module, name)


def _imported(given: str, source: str) -> ModuleType:
    """A module that is in the working directory or installed, or the file of one."""
    file = Path(source)
    folder, name = (file.parent, file.stem) if file.suffix == ".py" else (Path(), source)
    # Only for this import, so that a user's file cannot stand in for a library that we load later.
    sys.path.insert(0, place := str(folder.resolve()))
    try:
        importlib.invalidate_caches()
        return importlib.import_module(name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{name}.".startswith(f"{error.name}."):
            raise UsageError(
                f"{given}: there is no module {name!r}, in {place!r} or installed."
            ) from None
        steps = traceback.extract_tb(error.__traceback__)
        own = [f", in line {step.lineno}" for step in steps if step.name == "<module>"]
        raise UsageError(
            f"{given}: importing {name} raised {type(error).__name__}: {error}{''.join(own[:1])}."
        ) from None
    finally:
        sys.path.remove(place)
