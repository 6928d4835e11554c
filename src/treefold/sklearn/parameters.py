"""What scikit-learn's parameter names may hold. A mistake is reported under the name used."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

import numpy as np

from treefold._checks.settings import is_number, is_whole
from treefold.errors import StrategyError
from treefold.growth.settings import FeatureCount
from treefold.learner import TreeLearner
from treefold.stopping import StoppingRule

T = TypeVar("T")

_Rule = tuple[str, Callable[[Any], object]]


def _whole(low: int) -> _Rule:
    return f"a whole number of at least {low}", lambda value: is_whole(value, low)


def _either(first: _Rule, second: _Rule) -> _Rule:
    return f"{first[0]}, or {second[0]}", lambda value: first[1](value) or second[1](value)


def _optional(rule: _Rule) -> _Rule:
    return _either(rule, ("None", lambda value: value is None))


def _is_share(value: Any) -> bool:
    return is_number(value, 0, 1) and value > 0


def _is_class_weight(value: Any) -> bool:
    if isinstance(value, str):
        return value in ("balanced", "balanced_subsample")
    return all(isinstance(own, Mapping) for own in (value if isinstance(value, list) else [value]))


_SHARE: _Rule = "a float above 0 and at most 1", lambda v: _is_share(v) and not is_whole(v, 0)
_PROPER: _Rule = "between 0 and 1", lambda value: _is_share(value) and value < 1
_AMOUNT: _Rule = "a number of at least 0", lambda value: is_number(value, 0)
_POSITIVE: _Rule = "a number above 0", lambda value: is_number(value, 0) and value > 0
_FLAG: _Rule = "True or False", lambda value: isinstance(value, bool | np.bool_)

_RULES: Mapping[str, _Rule] = {
    "alpha": _PROPER,
    "bootstrap": _FLAG,
    "ccp_alpha": _AMOUNT,
    "class_weight": _optional(
        (
            "a dict, a list of dicts, 'balanced' or 'balanced_subsample'",
            _is_class_weight,
        )
    ),
    "early_stopping": _optional(_either(_FLAG, ("'auto'", lambda value: value == "auto"))),
    "l1_regularization": _AMOUNT,
    "l2_regularization": _AMOUNT,
    "learner": _optional(("id3(), c45() or cart()", lambda v: isinstance(v, TreeLearner))),
    "learning_rate": _POSITIVE,
    "max_bins": _optional(_whole(2)),
    "max_depth": _optional(_whole(1)),
    "max_features": _optional(
        _either(_either(_whole(1), _SHARE), ("'sqrt' or 'log2'", lambda v: v in ("sqrt", "log2")))
    ),
    "max_leaf_nodes": _optional(_whole(2)),
    "max_samples": _optional(_POSITIVE),
    "min_impurity_decrease": _AMOUNT,
    "min_samples_leaf": _optional(_either(_whole(1), _SHARE)),
    "min_samples_split": _either(_whole(2), _SHARE),
    "min_weight_fraction_leaf": ("from 0 to 0.5", lambda value: is_number(value, 0, 0.5)),
    "n_estimators": _whole(1),
    "n_iter_no_change": _optional(_whole(1)),
    "n_jobs": _optional(("a count, -1 for all cores", lambda n: is_whole(n, -np.inf) and n != 0)),
    "oob_score": _either(_FLAG, ("a metric", callable)),
    "power": ("from 1 to 2", lambda value: is_number(value, 1, 2)),
    "scoring": _optional(("a scorer or its name", lambda v: isinstance(v, str) or callable(v))),
    "splitter": ("'best' or 'random'", lambda value: value in ("best", "random")),
    "random_state": _optional(
        _either(_whole(0), ("a RandomState", lambda v: isinstance(v, np.random.RandomState)))
    ),
    "stop": _optional(("a rule such as MinGain(0.1)", lambda v: isinstance(v, StoppingRule))),
    "subsample": ("above 0 and at most 1", _is_share),
    "validation_fraction": _optional(_either(_PROPER, _whole(1))),
    "verbose": _either(_FLAG, _whole(0)),
    "warm_start": _FLAG,
}


def require_valid(estimator: Any) -> None:
    """Refuse a parameter that is out of range. Those not listed have treefold's own names."""
    for name, value in estimator.get_params(deep=False).items():
        if name in _RULES and not _RULES[name][1](value):
            raise StrategyError(
                f"{type(estimator).__name__}: {name} must be {_RULES[name][0]}, not {value!r}."
            )


def named(parameter: str, value: str | T, choices: Mapping[str, T]) -> T:
    """The strategy that scikit-learn's word stands for; a strategy itself is left as it is."""
    if not isinstance(value, str):
        return value
    if value not in choices:
        raise StrategyError(
            f"{parameter} must be {', '.join(map(repr, choices))} or one of treefold's own, "
            f"not {value!r}."
        )
    return choices[value]


def features_tried(setting: FeatureCount, features: int) -> FeatureCount:
    """A share as a count, rounded down with no allowance for rounding error."""
    if setting is None or isinstance(setting, str) or is_whole(setting, 1):
        return setting
    return max(int(setting * features), 1)


def row_count(setting: float, rows: int) -> int:
    """A count as it is, or a share of `rows`, rounded up."""
    return int(setting if is_whole(setting, 1) else np.ceil(setting * rows))
