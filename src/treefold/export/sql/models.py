"""A model's prediction as an expression: its trees added up, its link, and its decision."""

import math
import sys
from collections.abc import Callable, Mapping, Sequence
from itertools import count
from typing import assert_never

import attrs

from treefold.data.schema import Label, Value
from treefold.export.members import common_type, merits, slack, summands
from treefold.export.sql.columns import Input
from treefold.export.sql.layers import Layers, Sql
from treefold.export.sql.trees import at_leaf, blended, case
from treefold.model.ensembles import Boosted, Forest, Model
from treefold.model.nodes import Leaf
from treefold.model.tree import Tree
from treefold.prediction.offsets import offset_of
from treefold.prediction.one_row import leaf_shares
from treefold.prediction.predictor import can_blend

# PostgreSQL raises an error where `exp` would overflow or underflow.
_EXP_OVERFLOWS = math.log(sys.float_info.max)
_EXP_UNDERFLOWS = -745.1332191019411
_NEGLIGIBLE = -690.0  # odds below 1e-299 count as 0, since they could underflow later


@attrs.frozen
class Translator:
    """Writes expressions over one query's inputs."""

    inputs: Mapping[str, Input]
    layers: Layers

    def outputs(self, model: Model[Value], probable: Sequence[Label]) -> list[Sql]:
        """The prediction, and then the probability of each of these classes."""
        if not model.classes:
            return [self._number(model)]
        layers = self.layers
        kind = common_type(model.schema.target, model.classes, layers.dialect.title)
        literals = {label: layers.dialect.literal(label, kind) for label in model.classes}
        match model:
            case Tree():
                shares = [self._output(model, _share_of(label)) for label in probable]
                return [self._tree_class(model, literals), *shares]
            case Forest():
                shares = list(map(layers.named, self._forest_shares(model)))
            case Boosted():
                shares = list(map(layers.named, self._boosted_shares(model)))
            case _:
                assert_never(model)
        decided = self._cheapest(model, shares, literals)
        for offset in self._offset(model):
            decided = layers.formed("CASE WHEN {} IS NOT NULL THEN {} END", offset, decided)
        return [decided, *(shares[model.classes.index(label)] for label in probable)]

    def leaf_number(self, tree: Tree[Value]) -> Sql:
        """The position of a row's leaf in `leaves(tree)`, or -1 if the row is blended."""
        numbers = count()
        whole = at_leaf(tree, lambda _: str(next(numbers)), self.inputs, self.layers)
        return self.layers.formed("COALESCE({}, -1)", whole) if can_blend(tree) else whole

    def _number(self, model: Model[Value]) -> Sql:
        total = self._score(model, summands(model))
        if isinstance(model, Forest):
            return self.layers.formed("({}) / {}", total, self._constant(len(model.trees)))
        if isinstance(model, Boosted) and model.link == "log":
            score = self.layers.named(total)
            total = self._exp(score, _EXP_UNDERFLOWS)
            if self.layers.dialect.has_infinity:
                limits = map(self._constant, (_EXP_OVERFLOWS, math.inf))
                return self.layers.formed(
                    "CASE WHEN {} > {} THEN {} ELSE {} END", score, *limits, total
                )
        return total

    def _exp(self, power: Sql, floor: float) -> Sql:
        guarded = "CASE WHEN {0} < {1} THEN {2} ELSE exp({0}) END"
        return self.layers.formed(guarded, power, self._constant(floor), self._constant(0))

    def _tree_class(self, tree: Tree[Value], literals: Mapping[Label, str]) -> Sql:
        layers = self.layers
        whole = at_leaf(tree, lambda leaf: literals[leaf.value], self.inputs, layers)
        if not can_blend(tree):
            return whole
        whole = layers.named(whole)
        blends = (blended(tree, _share_of(label), self.inputs, layers) for label in tree.classes)
        shares = [layers.formed("CASE WHEN {} IS NULL THEN {} END", whole, b) for b in blends]
        return layers.formed("COALESCE({}, {})", whole, self._cheapest(tree, shares, literals))

    def _forest_shares(self, forest: Forest[Value]) -> list[Sql]:
        if forest.voting == "average":
            totals = [self._sum(forest.trees, _share_of(label)) for label in forest.classes]
        else:
            votes = zip(*map(self._votes, forest.trees), strict=True)
            totals = list(map(self.layers.total, votes))
        size = self._constant(len(forest.trees))
        return [self.layers.formed("({}) / {}", total, size) for total in totals]

    def _votes(self, tree: Tree[Value]) -> list[Sql]:
        """For each class, 1 if the tree predicts it and 0 if not."""
        if not can_blend(tree):
            return [self._output(tree, _vote_for(label)) for label in tree.classes]
        codes = {label: str(code) for code, label in enumerate(tree.classes)}
        vote = self.layers.named(self._tree_class(tree, codes))
        template = "CASE {} WHEN {} THEN 1 ELSE 0 END"
        return [self.layers.formed(template, vote, Sql(code)) for code in codes.values()]

    def _boosted_shares(self, model: Boosted[Value]) -> list[Sql]:
        layers, trees, step = self.layers, summands(model), len(model.intercept)
        scores = [layers.named(self._score(model, trees[first::step])) for first in range(step)]
        if model.link == "logit":
            scores = [self._constant(0), *scores]  # the logistic is a softmax with one score fixed
        top = layers.named(layers.greatest(scores))
        powers = (layers.formed("{} - {}", score, top) for score in scores)
        odds = [layers.named(self._exp(power, _NEGLIGIBLE)) for power in powers]
        total = layers.named(layers.total(odds))
        return [layers.formed("{} / {}", each, total) for each in odds]

    def _cheapest(
        self, model: Model[Value], shares: Sequence[Sql], literals: Mapping[Label, str]
    ) -> Sql:
        """The first class of least expected cost."""
        layers = self.layers
        worth = list(map(layers.named, shares))
        if model.costs is not None:
            worth = [layers.named(self._dot(worth, column)) for column in merits(model).T.tolist()]
        best, allowance = layers.greatest(worth), self._constant(slack(model))
        *earlier, last = literals.values()
        tests = [layers.formed("{} >= {} - {}", each, best, allowance) for each in worth]
        whens = [
            (test.text, Sql(literal, uses=test.uses))
            for test, literal in zip(tests[:-1], earlier, strict=True)
        ]
        return case(layers, whens, last)

    def _dot(self, terms: Sequence[Sql], factors: Sequence[float]) -> Sql:
        pairs = zip(terms, map(self._constant, factors), strict=True)
        return self.layers.total([self.layers.formed("{} * {}", *pair) for pair in pairs])

    def _score(self, model: Model[Value], trees: Sequence[Tree[Value]]) -> Sql:
        leaves = [self._output(tree, _value) for tree in trees]
        return self.layers.total([*leaves, *self._offset(model)])

    def _offset(self, model: Model[Value]) -> list[Sql]:
        """The model's offset, if it has one. Where it is NULL, so is the prediction."""
        name = offset_of(model)
        return [] if name is None else [Sql(self.inputs[name].name)]

    def _sum(self, trees: Sequence[Tree[Value]], output: Callable[[Leaf[Value]], float]) -> Sql:
        return self.layers.total([self._output(tree, output) for tree in trees])

    def _output(self, tree: Tree[Value], output: Callable[[Leaf[Value]], float]) -> Sql:
        """A leaf's output. Only the rows that are blended pay for visiting every leaf."""
        layers = self.layers
        whole = at_leaf(tree, lambda leaf: layers.dialect.number(output(leaf)), self.inputs, layers)
        if not can_blend(tree):
            return whole
        return layers.formed("COALESCE({}, {})", whole, blended(tree, output, self.inputs, layers))

    def _constant(self, number: float) -> Sql:
        return Sql(self.layers.dialect.number(float(number)))


def _value(leaf: Leaf[Value]) -> float:
    return float(leaf.value)


def _share_of(label: Label) -> Callable[[Leaf[Label]], float]:
    return lambda leaf: float(leaf_shares(leaf).get(label, 0.0))


def _vote_for(label: Label) -> Callable[[Leaf[Label]], float]:
    return lambda leaf: float(leaf.value == label)
