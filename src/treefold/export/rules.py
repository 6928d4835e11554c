"""A tree as if-then rules, one for each leaf."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Generic

import attrs

from treefold._display.abridging import Abridger, short_repr
from treefold._display.table import Tabular, html_table
from treefold._display.text import short_number
from treefold.data.schema import L, L_co, Label, Schema, Value
from treefold.export.conditions import Categories, Condition, condition_text, narrowed
from treefold.model.nodes import Leaf, Node, children
from treefold.model.summary import Summary
from treefold.model.tree import Tree, require_tree
from treefold.model.wording import estimate_text, label_text
from treefold.prediction.one_row import leaf_shares

MOST_CONDITIONS = 50
_WAY_TO_ALL = "rules.to_text(full=True)"


@short_repr
@attrs.frozen
class Rule(Generic[L_co]):
    """If a row passes every condition, predict `value`.

    Attributes:
        conditions: One for each feature on the way to the leaf, in the order first asked.
        value: The leaf's class, number or estimator's value.
        support: The leaf's share of the training weight.
        confidence: The probability of `value` at the leaf; None for regression.
        summary: The leaf's training rows.

    >>> from treefold import fit, id3, load_sample
    >>> rule = to_rules(fit(id3(), load_sample("weather"))).rules[0]
    >>> rule.conditions[0].values, rule.value, rule.summary.rows, rule.confidence
    (('overcast',), 'yes', 4, 1.0)
    """

    conditions: tuple[Condition, ...]
    value: L_co
    support: float = attrs.field(kw_only=True)
    confidence: float | None = attrs.field(kw_only=True)
    summary: Summary[L_co] = attrs.field(kw_only=True)


@attrs.frozen(repr=False)
class RuleSet(Tabular, Generic[L_co]):
    """A tree's rules in the order of its leaves. `str` gives a line each, and `to_frame` a row.

    The share of a row that a rule takes is the product of its conditions' shares. For any row,
    these add up to 1 over the rules.

    >>> from treefold import fit, id3, load_sample
    >>> to_rules(fit(id3(), load_sample("weather"))).columns()["then"]
    ['yes', 'yes', 'no', 'no', 'yes']
    """

    rules: tuple[Rule[L_co], ...]
    schema: Schema[L_co]

    def __len__(self) -> int:
        return len(self.rules)

    def __iter__(self) -> Iterator[Rule[L_co]]:
        return iter(self.rules)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """if, then, rows, support, confidence (or spread), and blended if the tree blends."""
        return self._columns(Abridger(full=True))

    def to_text(self, *, full: bool = False) -> str:
        """A line for each rule. Very long names and lists are shortened unless `full`."""
        short = Abridger(full)
        lines = [self._line(rule, short) for rule in self]
        return "\n".join([*lines, *self._notes(), *short.note(_WAY_TO_ALL)])

    def _columns(self, short: Abridger) -> Mapping[str, Sequence[object]]:
        columns: dict[str, Sequence[object]] = {
            "if": [self._premise(rule, short) for rule in self],
            "then": [self._plain(rule.value, short) for rule in self],
            "rows": [rule.summary.rows for rule in self],
            "support": [rule.support for rule in self],
        }
        if self.schema.classes:
            columns["confidence"] = [rule.confidence for rule in self]
        elif self.schema.estimator is None:
            columns["spread"] = [rule.summary.spread for rule in self]
        if any(blended := [_blended_text(rule, short) for rule in self]):
            columns["blended"] = blended
        return columns

    def _plain(self, value: Value, short: Abridger) -> Label:
        """A cell that any data frame can hold."""
        if self.schema.estimator is not None and not isinstance(value, float):
            return short.passage(estimate_text(value, self.schema, 6))
        return short.name(value) if isinstance(value, str) else value

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<RuleSet: {len(self):,} rules, target {self.schema.target!r}>"

    def _repr_html_(self) -> str:
        short = Abridger()
        columns = [[name, *cells] for name, cells in self._columns(short).items()]
        return html_table(columns, [*self._notes(), *short.note(_WAY_TO_ALL)])

    def _premise(self, rule: Rule[Value], short: Abridger) -> str:
        texts = [condition_text(each, self.schema[each.feature], short) for each in rule.conditions]
        return " and ".join(short.series(texts, MOST_CONDITIONS, "conditions")) or "true"

    def _line(self, rule: Rule[Value], short: Abridger) -> str:
        figures = [f"support {rule.support:.1%}"]
        target = short.name(label_text(self.schema.target))
        if self.schema.estimator is not None:
            outcome = f"estimate {short.passage(estimate_text(rule.value, self.schema))}"
        elif rule.confidence is None:
            outcome = f"{target} = {short_number(float(rule.value))}"
        else:
            outcome = f"{target} = {short.name(label_text(rule.value))}"
            figures.append(f"confidence {rule.confidence:.1%}")
        return f"if {self._premise(rule, short)} then {outcome}  [{', '.join(figures)}]"

    def _notes(self) -> list[str]:
        notes = ['A missing or unseen value meets the conditions that say "missing".']
        if any(_blended_text(rule, Abridger()) for rule in self):
            notes.append("A row that meets no rule gets a blend of those it could meet, by weight.")
        return notes if any(rule.conditions for rule in self) else []


def _blended_text(rule: Rule[Value], short: Abridger) -> str:
    """The values of which the rule takes only a share: `outlook missing 35.7%`."""
    return short.listing(
        [
            f"{short.name(label_text(condition.feature))} {short.name(value)} {share:.1%}"
            for condition in rule.conditions
            for value, share in _shares(condition)
            if 0 < share < 1
        ]
    )


def _shares(condition: Condition) -> Iterator[tuple[str, float]]:
    yield "missing", condition.missing
    if isinstance(condition, Categories):
        yield from ((f"= {label_text(value)}", share) for value, share in condition.partial)


def to_rules(tree: Tree[L]) -> RuleSet[L]:
    """One rule for each leaf, with the splits on each feature merged into one condition.

    >>> from treefold import from_dict
    >>> older = {"age": {"<= 64": "adult", "> 64": "senior"}}
    >>> print(to_rules(from_dict({"age": {"<= 17": "minor", "> 17": older}})))
    if (age ≤ 17 or missing) then target = minor  [support 33.3%, confidence 100.0%]
    if 17 < age ≤ 64 then target = adult  [support 33.3%, confidence 100.0%]
    if age > 64 then target = senior  [support 33.3%, confidence 100.0%]
    A missing or unseen value meets the conditions that say "missing".
    """
    paths = list(_paths(require_tree(tree, "to_rules")))
    total = sum(leaf.summary.weight for _, leaf in paths) or 1.0
    rules = (
        Rule(
            conditions,
            leaf.value,
            support=leaf.summary.weight / total,
            confidence=leaf_shares(leaf).get(leaf.value, 0.0) if tree.classes else None,
            summary=leaf.summary,
        )
        for conditions, leaf in paths
    )
    return RuleSet(tuple(rules), tree.schema)


def _paths(tree: Tree[L]) -> Iterator[tuple[tuple[Condition, ...], Leaf[L]]]:
    """Each leaf, after the conditions that lead to it."""
    waiting: list[tuple[dict[str, Condition], Node[L]]] = [({}, tree.root)]
    while waiting:
        conditions, node = waiting.pop()
        if isinstance(node, Leaf):
            yield tuple(conditions.values()), node
            continue
        asked = narrowed(conditions.get(node.feature), node, tree.schema)
        for condition, child in reversed(list(zip(asked, children(node), strict=True))):
            waiting.append((conditions | {node.feature: condition}, child))
