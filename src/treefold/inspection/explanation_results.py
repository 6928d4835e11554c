"""What `explain` returns, and how it reads."""

import html
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from typing import Generic, Literal

import attrs

from treefold._basics.pickling import remade
from treefold._display.abridging import Abridger, short_repr
from treefold._display.table import aligned
from treefold._display.text import counted, percent, short_number
from treefold.data.schema import Categorical, L_co, Label, Schema, Value
from treefold.model.nodes import Leaf
from treefold.model.traversal import Address
from treefold.model.wording import category_condition, estimate_text, label_text, value_text

MOST_ROUTES = 5
MOST_CONTRIBUTIONS = 10
MOST_CLASSES = 3
MOST_STEPS = 100


@remade
@attrs.frozen
class Step:
    """A row passing one split.

    Attributes:
        feature: The feature that the split asks about.
        value: The row's own value (POSIX seconds for a time); None if it is missing.
        condition: The words on the branch taken, such as `≤ 2.45`.
        branch: That branch's position.
        fallback: None if the value meets the condition. Otherwise the row went the way of missing
            values, because the value is "missing", is a category "unseen" in training, or is
            "unlisted" on the branches because no training row with it came to this split.
        blended: Whether the fallback sent the row down every branch.
        share: The part of the row at this split that took this branch.
        categories: Those that the condition lists, if any.

    >>> Step("age", 31.0, "> 17", 1).fallback is None
    True
    """

    feature: str
    value: Label | None
    condition: str
    branch: int
    fallback: Literal["missing", "unseen", "unlisted"] | None = None
    blended: bool = False
    share: float = 1.0
    categories: tuple[Label, ...] = attrs.field(default=(), kw_only=True, eq=False, repr=False)


@attrs.frozen
class Route(Generic[L_co]):
    """The steps from the root to a leaf, and the `share` of the row that went that way.

    >>> Route((Step("age", 31.0, "> 17", 1),), Leaf("adult"), 1.0).address
    (1,)
    """

    steps: tuple[Step, ...]
    leaf: Leaf[L_co]
    share: float

    @property
    def address(self) -> Address:
        """Where the leaf is in its tree."""
        return tuple(step.branch for step in self.steps)


@attrs.frozen
class Contribution:
    """A feature, the row's value of it (None if missing), and its SHAP value.

    >>> Contribution("age", 31.0, 0.25).amount
    0.25
    """

    feature: str
    value: Label | None
    amount: float


class _Printed(ABC):
    __slots__ = ()

    @abstractmethod
    def _lines(self, short: Abridger) -> Iterator[str]: ...

    def to_text(self, *, full: bool = False) -> str:
        """What `print` shows, or with `full` every route, step, feature and category."""
        lines = list(self._lines(short := Abridger(full)))
        return "\n".join([*lines, *short.note("explain(…).to_text(full=True)")])

    def __str__(self) -> str:
        return self.to_text()

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"


@short_repr
@attrs.frozen
class TreeExplanation(_Printed, Generic[L_co]):
    """A tree's prediction for a row, and the way there.

    Attributes:
        prediction: What `predict_one` gives.
        probabilities: Each class's, in the order of `schema.classes`; empty for regression.
        routes: One, unless a missing value was blended; then one for each leaf, in branch order.
        schema: The tree's schema.

    >>> from treefold import explain, fit, id3, load_sample
    >>> why = explain(fit(id3(), load_sample("weather")), [None, "hot", "high", "FALSE"])
    >>> why.prediction, [route.leaf.value for route in why.routes]
    ('yes', ['yes', 'yes', 'no'])
    """

    prediction: L_co
    probabilities: tuple[float, ...]
    routes: tuple[Route[L_co], ...]
    schema: Schema[L_co] = attrs.field(repr=False)

    def _lines(self, short: Abridger) -> Iterator[str]:
        yield _headline(self.prediction, self.probabilities, self.schema, short)
        yield from _routes_lines(self.routes, self.schema, short)


@short_repr
@attrs.frozen
class EnsembleExplanation(_Printed, Generic[L_co]):
    """An ensemble's prediction for a row, and how far each feature moved it.

    Attributes:
        prediction: What `predict_one` gives.
        probabilities: Each class's, in the order of `schema.classes`; empty for regression.
        output: Words for the number that `base` and the contributions add up to.
        base: That number's mean over the training rows, plus this row's offset.
        contributions: The features that moved it, by most first.
        schema: The model's schema.

    >>> from treefold import explain, fit, load_sample, random_forest
    >>> why = explain(fit(random_forest(trees=9), load_sample("iris")), [5.0, 3.5, 1.4, 0.2])
    >>> round(why.base + sum(part.amount for part in why.contributions), 9)
    1.0
    """

    prediction: L_co
    probabilities: tuple[float, ...]
    output: str
    base: float
    contributions: tuple[Contribution, ...]
    schema: Schema[L_co] = attrs.field(repr=False)

    def _lines(self, short: Abridger) -> Iterator[str]:
        shown = self.contributions[: None if short.full else MOST_CONTRIBUTIONS]
        rest = [part.amount for part in self.contributions[len(shown) :]]
        lines = [
            ("on average", self.base),
            *((_cell_text(p.feature, p.value, self.schema, short), p.amount) for p in shown),
            *([(f"{len(rest):,} more", math.fsum(rest))] if rest else []),
        ]
        lines.append(("this row", math.fsum(amount for _, amount in lines)))
        reasons, amounts = zip(*lines, strict=True)
        table = aligned({"": reasons, short.name(self.output): _sum_texts(amounts)})
        yield _headline(self.prediction, self.probabilities, self.schema, short)
        yield from (f"  {line}" for line in table.split("\n"))


def _sum_texts(amounts: Sequence[float]) -> list[str]:
    """A start, signed changes and their total, all to the same place: the largest's fifth digit."""
    scale = math.floor(math.log10(max(map(abs, amounts)) or 1.0))
    form = f".{max(4 - scale, 0)}f" if -6 < scale < 12 else ".4e"
    start, *changes, total = amounts
    texts = [
        format(start, form),
        *(format(each, f"+{form}") for each in changes),
        format(total, form),
    ]
    return [text.rjust(max(map(len, texts))) for text in texts]


def _headline(
    prediction: Value, probabilities: Sequence[float], schema: Schema[Value], short: Abridger
) -> str:
    subject = schema.target if schema.estimator is None else "prediction"
    line = f"{short.name(label_text(subject))}: {_outcome_text(prediction, schema, short)}"
    if not schema.classes:
        return line
    return f"{line} (probability {percent(probabilities[schema.classes.index(prediction)])})"


def _routes_lines(
    routes: Sequence[Route[Value]], schema: Schema[Value], short: Abridger
) -> Iterator[str]:
    if len(routes) == 1:
        yield from (f"  {line}" for line in _route_lines(routes[0], schema, short))
        return
    ranked = sorted(routes, key=lambda route: -route.share)
    shown = ranked[: None if short.full else MOST_ROUTES]
    for route in shown:
        yield f"  {percent(route.share)} of the row:"
        yield from (f"    {line}" for line in _route_lines(route, schema, short))
    if rest := [route.share for route in ranked[len(shown) :]]:
        yield f"  {percent(math.fsum(rest))} of the row: {len(rest):,} more of the leaves"


def _route_lines(route: Route[Value], schema: Schema[Value], short: Abridger) -> Iterator[str]:
    steps = [_step_text(step, schema, short) for step in route.steps]
    yield from short.series(steps, MOST_STEPS, "steps")
    yield f"→ {_outcome_text(route.leaf.value, schema, short)}{_support_text(route.leaf, short)}"


def _step_text(step: Step, schema: Schema[Value], short: Abridger) -> str:
    cell = _cell_text(step.feature, step.value, schema, short)
    condition = category_condition(step.categories, short) if step.categories else step.condition
    asked = f"{short.name(label_text(step.feature))} {condition}"
    if asked == cell:
        return cell
    if step.fallback is None:
        return f"{cell}, so {asked}"
    if step.fallback == "unlisted":
        cell += " (no branch here lists it)"
    if step.blended:
        return f"{cell}, so {percent(step.share)} follows {asked}"
    return f"{cell}, so it follows {asked}"


def _cell_text(feature: str, value: Label | None, schema: Schema[Value], short: Abridger) -> str:
    name = short.name(label_text(feature))
    if value is None:
        return f"{name} is missing"
    column = schema[feature]
    is_new = isinstance(column, Categorical) and value not in column.codes
    note = " (never seen in training)" if is_new else ""
    return f"{name} = {short.name(value_text(column, value))}{note}"


def _support_text(leaf: Leaf[Value], short: Abridger) -> str:
    summary = leaf.summary
    if summary.weight <= 0:
        return " (no training row came here, so it predicts as its parent does)"
    if not summary.rows:
        return ""
    size = counted(summary.rows, "training row")
    if not math.isclose(summary.weight, summary.rows):
        size += f", weight {short_number(summary.weight)}"
    if summary.classes:
        ranked = sorted(summary.shares.items(), key=lambda item: -item[1])
        mix = [f"{short.name(label_text(c))} {percent(share)}" for c, share in ranked if share]
        shown = mix[: None if short.full else MOST_CLASSES]
        return f" ({size}: {', '.join(shown + ['…'] * (len(mix) > len(shown)))})"
    return f" ({size}, spread {short_number(summary.spread)})" if summary.spread else f" ({size})"


def _outcome_text(value: Label, schema: Schema[Value], short: Abridger) -> str:
    if schema.estimator is not None:
        return short.passage(estimate_text(value, schema, 6))
    return short.name(label_text(value)) if schema.classes else f"{float(value):.12g}"
