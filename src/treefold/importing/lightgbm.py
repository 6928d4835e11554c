"""LightGBM's models, read from the text that it saves."""

import json
import math
import re
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, pairwise
from typing import Any, TypeAlias

import numpy as np

from treefold.data.schema import Label
from treefold.errors import DataError, FormatError
from treefold.importing import boosters
from treefold.importing.boosters import Booster, Categories, unsupported
from treefold.importing.records import Fork, Record, Span
from treefold.model.ensembles import Boosted, Link

_OBJECTIVES: dict[Link, str] = {
    "identity": "regression regression_l1 huber fair quantile mape lambdarank rank_xendcg custom",
    "log": "poisson gamma tweedie",
    "logit": "binary cross_entropy",
    "softmax": "multiclass",
}
_LINKS = {name: link for link, names in _OBJECTIVES.items() for name in names.split()}
_TINY = float(np.float32(1e-35))
ZERO = Span(math.nextafter(-_TINY, -1), _TINY)
"""The values that LightGBM reads as 0."""

_Section: TypeAlias = Mapping[str, str]


def from_lightgbm(
    source: object,
    *,
    target: str = "target",
    classes: Iterable[object] | None = None,
    features: Iterable[str] | None = None,
    categories: Categories | None = None,
) -> Boosted[Label]:
    """A LightGBM model, with the same predictions and SHAP values.

    Args:
        source: A `Booster`, a fitted estimator, or the name, text or bytes of a saved model.
        target: The target's name.
        classes: The labels of the classes 0, 1, … Only an estimator remembers them.
        features: The features' names, in place of the model's own, which have `_` for a space.
        categories: For any column, its categories in the order of their codes.

    >>> from lightgbm import LGBMClassifier
    >>> fitted = LGBMClassifier(verbose=-1).fit([[1.0], [2.0]], ["no", "yes"])
    >>> from_lightgbm(fitted).classes
    ('no', 'yes')
    """
    held: Any = source
    if hasattr(type(held), "booster_"):
        boosters.require_fitted(held)
        classes = getattr(held, "classes_", None) if classes is None else classes
        held = held.booster_
    if hasattr(type(held), "dump_model") and hasattr(type(held), "model_to_string"):
        held = held.model_to_string()  # up to the best round, as in `predict`
    if isinstance(held, str) and "\n" in held:
        source = held = held.encode()
    with boosters.reading(source, "LightGBM"):
        booster = _booster(boosters.contents(held, "LightGBM"), features, categories)
        return boosters.boosted(booster, target, classes)


def _booster(data: bytes, features: Iterable[str] | None, categories: Categories | None) -> Booster:
    if not re.match(rb"(\xef\xbb\xbf)?tree\s", data):
        raise FormatError(
            "It is not a model in LightGBM's text format. Write one with save_model('model.txt'); "
            "the JSON of dump_model will not do."
        )
    body, end, tail = data.decode().replace("\r\n", "\n").partition("\nend of trees\n")
    header, *sections = map(_section, body.split("\nTree="))
    if not end or (header["version"] != "v2" and "\nend of parameters" not in tail):
        raise ValueError("it ends too soon")
    if "tree_sizes" in header and len(header["tree_sizes"].split()) != len(sections):
        raise ValueError("some of its trees are absent")
    scores = int(header["num_tree_per_iteration"])
    if not 0 < scores <= (len(sections) or 1):
        raise ValueError("its trees do not suit its classes")
    link, scale = _link(header.get("objective", "custom"), scores)
    if "average_output" in header:
        scale /= len(sections) // scores
    trees = list(map(_records, sections))
    stored, ranges = header["feature_names"].split(" "), header["feature_infos"].split()
    is_named = stored != [f"Column_{position}" for position in range(len(stored))]
    names = boosters.feature_names(stored if is_named else (), len(ranges), features)
    labels = _categories(names, ranges, tail, trees, boosters.given_categories(categories, names))
    # The base score is in the first round's leaves.
    return Booster(names, labels, trees, [scale] * len(trees), [0.0] * scores, link)


def _section(text: str) -> _Section:
    return {key: value for key, _, value in (line.partition("=") for line in text.split("\n"))}


def _link(objective: str, scores: int) -> tuple[Link, float]:
    """The link, and what the scores are multiplied by before it."""
    name, *options = objective.split()
    if "sqrt" in options:
        raise unsupported("reg_sqrt=True", "Train on the target's square root instead.")
    if name not in _LINKS or (name == "custom" and scores > 1):
        usual = "multiclass" if scores > 1 else "binary or cross_entropy"
        raise unsupported(f"the objective {name}", f"Train with {usual}.")
    return _LINKS[name], float(dict(option.split(":") for option in options).get("sigmoid", 1))


def _records(tree: _Section) -> list[Record]:
    """The splits, then the leaves. A child ~i is leaf i."""

    def numbers(key: str, kind: type = int) -> list[Any]:
        return list(map(kind, tree[key].split()))

    if tree.get("is_linear") == "1":
        raise unsupported("linear_tree=True", "Train with constant leaves.")
    values = numbers("leaf_value", float)
    if len(values) != int(tree["num_leaves"]):
        raise ValueError("a tree lacks some of its leaves")
    if len(values) == 1:
        rows = int(tree.get("leaf_count") or 0)
        return [Record(values[0], rows, rows or 1.0)]
    sets = []
    if int(tree["num_cat"]):
        words = np.array(numbers("cat_threshold"), "<u4")
        for start, end in pairwise(numbers("cat_boundaries")):
            bits = np.unpackbits(words[start:end].view(np.uint8), bitorder="little")
            sets.append(frozenset(np.flatnonzero(bits).tolist()))
    left, right = (
        [child if child >= 0 else len(values) - 1 + ~child for child in numbers(key)]
        for key in ("left_child", "right_child")
    )
    fields = zip(
        numbers("split_feature"),
        numbers("threshold", float),
        zip(left, right, strict=True),
        numbers("decision_type"),
        numbers("split_gain", float),
        strict=True,
    )
    forks = [*(_fork(*field, sets) for field in fields), *[None] * len(values)]
    counts = numbers("internal_count") + numbers("leaf_count")
    nodes = zip([0.0] * (len(values) - 1) + values, counts, forks, strict=True)
    return [Record(value, rows, float(rows), fork) for value, rows, fork in nodes]


def _fork(
    feature: int,
    threshold: float,
    children: tuple[int, int],
    decision: int,
    gain: float,
    sets: Sequence[frozenset[int]],
) -> Fork:
    """`decision` has a bit for categories, one for a default to the left, and a missing type."""
    if decision & 1:
        return Fork(feature, sets[int(threshold)], children, 1, gain)
    if ZERO.low < threshold <= ZERO.high:
        threshold = ZERO.low if threshold < 0 else ZERO.high
    default = 0 if decision & 2 else 1
    match decision >> 2:
        case 0:  # training had no missing values, and one is read as 0
            return Fork(feature, threshold, children, int(threshold < 0), gain)
        case 1:
            return Fork(feature, threshold, children, default, gain, ZERO)
        case 2:
            return Fork(feature, threshold, children, default, gain)
    raise ValueError(f"a split has the decision type {decision}")


def _categories(
    names: Sequence[str],
    ranges: Sequence[str],
    tail: str,
    trees: Sequence[Sequence[Record]],
    given: dict[int, dict[int, Label]],
) -> dict[int, dict[int, Label]]:
    """The label of each code: given, or from pandas, or else the code itself."""
    codes = {
        feature: {code for code in map(int, own.split(":")) if code >= 0}
        for feature, own in enumerate(ranges)
        if own != "none" and not own.startswith("[")
    }
    forks = [record.fork for record in chain(*trees) if record.fork]
    for fork in forks:
        if isinstance(fork.test, frozenset):
            codes.setdefault(fork.feature, set()).update(fork.test)
    last = tail.strip().rpartition("\n")[2]
    lists = (last.startswith("pandas_") and json.loads(last.partition(":")[2])) or []
    line = re.search(r"^\[categorical_feature: ([\d,]+)\]", tail, re.MULTILINE)
    declared = {*codes, *(map(int, line[1].split(",")) if line else ())}
    fits = [
        [
            8.0
            if i in given and [*given[i].values()] == own
            else _fit(len(own), known, i in declared)
            for i, known in enumerate(ranges)
        ]
        for own in lists
    ]
    labels, used = {}, {fork.feature for fork in forks}
    for own, owners in zip(lists, _owners(fits), strict=True):
        if len(owners) > 1 and used.intersection(owners):
            raise DataError(
                f"LightGBM does not save which column has the categories {own!r:.80}, and it "
                f"could be {names[owners[0]]!r} or {names[owners[1]]!r}. Give them in `categories`."
            )
        boosters.require_agreement(names[owners[0]], own, given.get(owners[0], {}))
        labels[owners[0]] = dict(enumerate(boosters.labels_of(own, "the categories")))
    labels |= given
    for feature in codes.keys() & labels.keys():
        boosters.require_codes(names[feature], labels[feature], codes[feature])
    for feature in codes.keys() - labels.keys():
        labels[feature] = {code: code for code in sorted(codes[feature])}
    return labels


def _fit(count: int, known: str, is_categorical: bool) -> float:
    """How well a column's saved range suits the codes of `count` categories."""
    seen = [] if known == "none" else list(map(float, known.strip("[]").split(":")))
    if not all(code.is_integer() and -is_categorical <= code < count for code in seen):
        return -math.inf
    return 4.0 if is_categorical else 2.0 if seen == [0, count - 1] else 1.0


def _owners(fits: Sequence[Sequence[float]]) -> list[list[int]]:
    """For each list of categories, the columns that it has in the best matches that keep order.

    The lists are saved without their columns, and an ordered column passes for one of numbers.
    """
    if not fits:
        return []

    def totals(table: Any) -> Any:
        """The best sum over the lists so far, with the last of them in each column."""
        rows = [table[0]]
        for row in table[1:]:
            rows.append(row + np.append(-np.inf, np.maximum.accumulate(rows[-1])[:-1]))
        return np.array(rows)

    table = np.array(fits)
    through = totals(table) + totals(table[::-1, ::-1])[::-1, ::-1] - np.maximum(table, 0)
    if (best := through.max()) < 0:
        raise ValueError("its categories from pandas suit none of its columns")
    return [np.flatnonzero(row == best).tolist() for row in through]
