"""Deciding what kind of column some cells make, and in what order its categories stand."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from itertools import compress

import numpy as np
from toolz import groupby

from treefold._basics.arrays import Array
from treefold._checks.limits import MAX_CATEGORIES
from treefold.data.advice import Origin, option, shown, warn
from treefold.data.cells import (
    Cells,
    Coded,
    Numbers,
    Times,
    as_coded,
    has_huge_integers,
    may_be_rounded,
)
from treefold.data.encoding import encode_cells
from treefold.data.forms import warn_if_measured
from treefold.data.identifiers import warn_of_categories
from treefold.data.matching import EXACT_INTEGERS, NUMERAL, clean, folded, meaning
from treefold.data.schema import Categorical, Column, Label, Numeric, Time
from treefold.data.values import Instant, as_label
from treefold.errors import DataError

_KINDS = {str: "text", Instant: "times", int: "numbers", float: "numbers", bool: "booleans"}


def inferred_column(cells: Cells, origin: Origin) -> Column:
    """The column that cells make when the user says nothing about them."""
    if isinstance(cells, Coded) and cells.declared:
        return Categorical(origin.name, categories(cells), ordered=cells.ordered)
    match kind_of(cells, origin):
        case "numbers":
            _require_apart(cells, origin)
            return Numeric(origin.name)
        case "times":
            return Time(origin.name)
    assert isinstance(cells, Coded)
    column = Categorical(origin.name, categories(cells))  # first, to refuse too many at once
    check_text(cells, origin)
    return column


def declared_column(cells: Cells, origin: Origin, order: Sequence[Label] | None) -> Categorical:
    """The column that cells make when the user calls them categorical, perhaps in an order."""
    ordered = isinstance(cells, Coded) and cells.ordered
    if order is not None:
        return Categorical(origin.name, order, ordered=ordered)
    # A missing value makes a column of integers float, which must not change its categories.
    values = categories(as_coded(cells))
    column = Categorical(origin.name, values, ordered=ordered)
    _warn_of_twins((value for value in values if isinstance(value, str)), origin.name, _as_code)
    if isinstance(cells, Numbers) and may_be_rounded(cells.values[np.isfinite(cells.values)]):
        warn(
            f"Column {origin.name!r} holds floats too large to keep all their digits, so its "
            "categories may not be the ones written. Read it as integers or as text."
        )
    if all(isinstance(value, float) and value.is_integer() for value in values):
        return Categorical(origin.name, map(int, values), ordered=ordered)
    return column


def encode_training(cells: Cells, column: Column, origin: Origin) -> Array:
    """A column's own cells as floats, with a warning if its categories look like a mistake."""
    values = encode_cells(cells, column, origin, "error")
    if isinstance(column, Categorical):
        warn_of_categories(column, values)
    return values


def kind_of(cells: Cells, origin: Origin) -> str:
    """Whether cells hold "numbers", "times", "text" or "booleans". A mixture is an error."""
    if not isinstance(cells, Coded):
        return "times" if isinstance(cells, Times) else "numbers"
    kinds = {_KINDS[kind] for kind in set(map(type, cells.values))}
    if kinds in (set(), {"numbers", "booleans"}):
        return "numbers"
    if len(kinds) == 1:
        return kinds.pop()
    per_value = np.array([_KINDS[type(value)] for value in cells.values])
    counts = cells.counts()
    usual = max(sorted(kinds), key=lambda kind: counts[per_value == kind].sum())
    raise stray(cells, int(np.argmax(per_value != usual)), usual, origin)


def stray(cells: Coded, code: int, usual: str, origin: Origin) -> DataError:
    return origin.fault(
        cells.first_row(code),
        cells.values[code],
        f", among {usual}. Correct it, use None for a missing value, or pass "
        f"{option('categorical', origin.name)} if the values are categories.",
    )


def categories(cells: Coded, most: int = MAX_CATEGORIES) -> list[Label]:
    """The distinct values: as declared, or else those in use, sorted unless they are too many."""
    if cells.declared:
        return list(dict.fromkeys(map(as_label, cells.values)))
    used = dict.fromkeys(map(as_label, compress(cells.values, cells.counts().tolist())))
    if len(used) > most:
        return list(used)
    return sorted(used, key=lambda value: (isinstance(value, str), value))


def check_text(cells: Coded, origin: Origin, most: int = MAX_CATEGORIES) -> None:
    """Speak up about text that was probably meant as numbers, or as one category."""
    texts = [value for value in cells.values if isinstance(value, str)]
    if not texts:
        return
    is_numeral = np.array([NUMERAL.fullmatch(text.strip()) is not None for text in texts])
    if is_numeral.all():
        warn(
            f"Column {origin.name!r} holds numbers as text, such as {shown(texts[0])}, so they are "
            f"categories. Convert them, or pass {option('categorical', origin.name)} to confirm."
        )
    elif is_numeral.mean() > 0.5 and np.average(is_numeral, weights=cells.counts()) > 0.5:
        raise stray(cells, int(np.argmin(is_numeral)), "numbers written as text", origin)
    elif len(texts) > most:
        return  # they are about to be refused
    else:
        warn_if_measured(cells, origin)
    _warn_of_twins(texts, origin.name, _likeness)


def _warn_of_twins(texts: Iterable[str], name: str, key: Callable[[str], Hashable]) -> None:
    groups = groupby(key, dict.fromkeys(texts)).values()
    if alike := next((group for group in groups if len(group) > 1), None):
        warn(
            f"Column {name!r} has {shown(alike[0])} and {shown(alike[1])}, which differ only by "
            "case or form and count as two categories. Spell them alike if they mean the same."
        )


def _likeness(text: str) -> Hashable:
    """What two texts share if they mean the same or look the same."""
    key = meaning(text)
    return folded(key) if isinstance(key, str) else key


def _as_code(text: str) -> str:
    """Declared codes such as 01 and 1 may differ on purpose, but 1.0 is how a program writes 1."""
    return clean(text).removesuffix(".0")


def _require_apart(cells: Cells, origin: Origin) -> None:
    """Refuse integers that differ but would become the same float."""
    if isinstance(cells, Numbers) and not has_huge_integers(cells.values):
        return
    distinct = as_coded(cells)
    seen: dict[float, float] = {}
    for code, value in enumerate(distinct.values):
        if not isinstance(value, int | float) or not EXACT_INTEGERS <= abs(value) < 1e308:
            continue
        if (twin := seen.setdefault(float(value), value)) != value:
            raise origin.fault(
                distinct.first_row(code),
                value,
                f", which a 64-bit float cannot tell from {twin}. Subtract a constant from the "
                f"column, or pass {option('ignore', origin.name)} if it is an identifier.",
            )
