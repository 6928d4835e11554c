"""A tree's rules for a reader who has to act on them: ranked, and each beside the average."""

import html
import math
from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence

import attrs

from treefold._display.abridging import Abridger
from treefold._display.table import Tabular
from treefold._display.text import short_number
from treefold.data.advice import listed, worded
from treefold.data.dataset import Dataset
from treefold.data.schema import Label, Value
from treefold.errors import DataError
from treefold.export.conditions import condition_text
from treefold.export.rules import MOST_CONDITIONS, Rule, to_rules
from treefold.model.costs import cost_matrix
from treefold.model.summary import Summary
from treefold.model.tree import Tree, require_tree
from treefold.model.wording import label_text


@attrs.frozen(repr=False)
class RuleReport(Tabular):
    """What `rule_report` gives. `str` is the text, and `to_frame` has a row for each rule.

    Attributes:
        tree: The tree.
        rules: Those that training rows reached, in the order printed.
        about: The class whose share is given; None if each rule gives that of its own prediction.
        complete: The features whose conditions do not say "or missing".

    >>> from treefold import fit, id3, load_sample
    >>> rule_report(fit(id3(), load_sample("weather"))).columns()["lift"]
    [2.8, 2.8, 0.0, 0.0, 0.0]
    """

    tree: Tree[Value]
    rules: tuple[Rule[Label], ...]
    about: Label | None
    complete: frozenset[str]

    def columns(self) -> Mapping[str, Sequence[object]]:
        """if, then, rows, support, share (or mean) and lift."""
        whole = Abridger(full=True)
        return {
            "if": [" and ".join(self._conditions(rule, whole)) for rule in self.rules],
            "then": [rule.value for rule in self.rules],
            "rows": [rule.summary.rows for rule in self.rules],
            "support": [rule.support for rule in self.rules],
            "share" if self.tree.classes else "mean": [_level(r, self.about) for r in self.rules],
            "lift": [self._lift(rule) for rule in self.rules],
        }

    def to_text(self, *, full: bool = False) -> str:
        """What `print` shows. Very long names and lists are shortened unless `full`."""
        short = Abridger(full)
        blocks = ["\n".join(self._lines(i, rule, short)) for i, rule in enumerate(self.rules, 1)]
        heading, notes = self._heading(short), list(self._notes(short))
        notes += short.note(worded("report.to_text(full=True)", "--full"))
        return "\n\n".join(filter(None, [heading, *blocks, "\n".join(notes)]))

    def __str__(self) -> str:
        return self.to_text()

    def __repr__(self) -> str:
        return f"<RuleReport: {len(self.rules):,} rules, target {self.tree.schema.target!r}>"

    def _repr_html_(self) -> str:
        return f"<pre>{html.escape(str(self))}</pre>"

    def _average(self, label: Label | None) -> float:
        """A class's share of all the rows, or with no class their mean."""
        root = self.tree.root.summary
        return _mean(root, root.value) if label is None else root.shares.get(label, 0.0)

    def _lift(self, rule: Rule[Label]) -> float | None:
        """A ratio of means says nothing unless both are on the same side of zero."""
        own = rule.value if self.tree.classes and self.about is None else self.about
        level, average = _level(rule, self.about), self._average(own)
        return level / average if average > 0 and level >= 0 else None

    def _heading(self, short: Abridger) -> str:
        target, count = _name(self.tree.schema.target, short), self.tree.root.summary.rows
        rows = f"the {count:,} training rows" if count else "all rows"
        if not self.tree.classes:
            return f"{target} averages {short_number(self._average(None))} over {rows}."
        labels = self.tree.classes if self.about is None else [self.about]
        shares = [f"{_name(label, short)} in {self._average(label):.1%}" for label in labels]
        return f"{target} is {short.listing(shares)} of {rows}."

    def _lines(self, number: int, rule: Rule[Label], short: Abridger) -> Iterator[str]:
        level, lift, rows = _level(rule, self.about), self._lift(rule), rule.summary.rows
        label = _name(rule.value if self.about is None else self.about, short)
        finding = f"{level:.1%} {label}" if self.tree.classes else f"average {short_number(level)}"
        yield f"Rule {number}: {finding}" + (f", {lift:.2f} times the average" if lift else "")
        for position, text in enumerate(self._conditions(rule, short)):
            yield f"  {'and' if position else 'if '} {text}"
        facts = [f"{rows:,} row{'s' * (rows > 1)}"] * (rows > 0) + [f"{rule.support:.1%} of all"]
        if self.tree.classes and lift:
            facts.append(f"{rule.support * lift:.1%} of the {label} ones")
        value = _name(rule.value, short) if self.tree.classes else short_number(float(rule.value))
        verdict = f"; predicts {value}" if self.tree.classes or value != short_number(level) else ""
        yield f"  {', '.join(facts)}{verdict}{' *' * _is_minority(rule)}"

    def _conditions(self, rule: Rule[Label], short: Abridger) -> list[str]:
        schema = self.tree.schema
        texts = [
            condition_text(c, schema[c.feature], short, missing=c.feature not in self.complete)
            for c in rule.conditions
        ]
        return short.series(texts, MOST_CONDITIONS, "conditions") or ["true"]

    def _adds_up(self) -> bool:
        """Whether the rules' shares of each class make up the root's, as their rows' own would."""
        totals, root = defaultdict[Label, float](float), self.tree.root.summary.shares
        for rule in self.rules:
            for label, share in rule.summary.shares.items():
                totals[label] += rule.support * share
        return all(
            math.isclose(totals[label], root.get(label, 0.0), abs_tol=1e-9)
            for label in self.tree.classes
        )

    def _notes(self, short: Abridger) -> Iterator[str]:
        tree, root = self.tree, self.tree.root.summary
        minorities = {rule.value for rule in self.rules if _is_minority(rule)}
        if minorities:
            yield f"* {_minority_reason(tree, minorities, short)}"
        elif tree.classes and len(self.rules) > 1 and len({r.value for r in self.rules}) == 1:
            only = _name(self.rules[0].value, short)
            yield f"Every rule predicts {only}, its commonest class, so go by the shares."
        if tree.classes and not self._adds_up():
            yield "Some shares were set by a constraint or an edit, and are not their rows' own."
        if root.rows and not math.isclose(root.weight, root.rows):
            yield "The training rows have weights, so every share and average is by weight."
        if any(0 < c.missing < 1 for rule in self.rules for c in rule.conditions):
            yield "A row that meets no rule is shared among those that it could meet."


def _name(label: Label, short: Abridger) -> str:
    return short.name(label_text(label))


def _level(rule: Rule[Label], about: Label | None) -> float:
    """The share of a class among a rule's rows, or their mean."""
    if rule.confidence is None:
        return _mean(rule.summary, rule.value)
    return rule.confidence if about in (None, rule.value) else rule.summary.shares.get(about, 0.0)


def _mean(summary: Summary[Value], value: Label) -> float:
    """A node's value may be a median, or clipped. It stands in only if the rows are not known."""
    return float(value) if summary.mean is None else summary.mean


def _is_minority(rule: Rule[Label]) -> bool:
    if rule.confidence is None:
        return False
    most = max(rule.summary.shares.values())
    return rule.confidence < most and not math.isclose(rule.confidence, most)


def _minority_reason(tree: Tree[Value], minorities: Collection[Label], short: Abridger) -> str:
    if tree.costs is None:
        return "The prediction was set by an edit or a constraint, and not by these rows."
    if len(tree.classes) == 2 and len(minorities) == 1:
        rare, common = sorted(tree.classes, key=lambda label: label not in minorities)
        (hit, miss), (alarm, quiet) = cost_matrix(tree.costs, [rare, common]).tolist()
        if miss > hit and alarm > quiet:
            ratio, name = (miss - hit) / (alarm - quiet), _name(rare, short)
            return (
                f"Most of these rows are not {name}. But the tree was told that each {name} row it "
                f"overlooks costs as much as\n  {ratio:.3g} false alarms, so it predicts {name} "
                f"wherever more than {1 / (1 + ratio):.1%} are."
            )
    return "Another class is commoner here, but the tree was told that it costs less to overlook."


def rule_report(
    tree: Tree[Value],
    training: Dataset[Value] | None = None,
    *,
    about: Label | None = None,
    missing: bool = True,
) -> RuleReport:
    """A tree's rules in plain words, from the highest share of a class, or mean, to the lowest.

    Args:
        tree: A tree.
        training: Its training data. A column with no missing value there never says "or missing".
        about: The class of interest. By default it is the rarer of two, and with more classes each
            rule gives the share of the one that it predicts.
        missing: False leaves out every "or missing". `to_rules` always says where such rows go.

    >>> from treefold import fit, id3, load_sample
    >>> data = load_sample("weather")
    >>> print(*str(rule_report(fit(id3(), data), data)).splitlines()[2:6], sep="\\n")
    Rule 1: 100.0% no, 2.80 times the average
      if  outlook = rainy
      and windy = TRUE
      2 rows, 14.3% of all, 40.0% of the no ones; predicts no
    """
    tree = require_tree(tree, "rule_report")
    if (estimator := tree.schema.estimator) is not None:
        raise DataError(
            f"rule_report ranks by one column's shares or mean, not by {estimator!r}. Use to_rules."
        )
    if about is not None and about not in tree.classes:
        known = f"Use one of {listed(tree.classes, 6)}." if tree.classes else "Leave it out."
        raise DataError(f"rule_report: {tree.schema.target!r} has no class {about!r}. {known}")
    if about is None and len(tree.classes) == 2:
        about = min(tree.classes[::-1], key=lambda label: tree.root.summary.shares.get(label, 0.0))
    grouped = bool(tree.classes) and about is None
    rules = sorted(
        (rule for rule in to_rules(tree) if rule.support > 0),
        key=lambda rule: (grouped and tree.classes.index(rule.value), -_level(rule, about)),
    )
    complete = _complete_features(training) if missing else tree.schema.names
    return RuleReport(tree, tuple(rules), about, frozenset(complete))


def _complete_features(training: Dataset[Value] | None) -> list[str]:
    if training is None:
        return []
    if not isinstance(training, Dataset):
        raise DataError(
            f"rule_report: training must be a Dataset, not a {type(training).__name__}. Give the "
            "one that the tree was fitted to, or missing=False."
        )
    columns = zip(training.schema.names, training.matrix.gaps(), strict=True)
    return [name for name, gaps in columns if not gaps]
