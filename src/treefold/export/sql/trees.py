"""One tree as an expression."""

from collections.abc import Callable, Mapping, Sequence

import attrs

from treefold.data.schema import Value
from treefold.export.sql.columns import Input, either
from treefold.export.sql.layers import BREAK, Layers, Sql, indented
from treefold.model.nodes import Leaf, Node
from treefold.model.traversal import fold
from treefold.model.tree import Tree
from treefold.prediction.routing import branch_shares


@attrs.frozen
class _Case:
    """A CASE that can still take WHENs in front. They are listed from the last to the first."""

    otherwise: str
    whens: list[tuple[str, Sql]] = attrs.field(factory=list)
    nesting: int = 0


def case(layers: Layers, whens: Sequence[tuple[str, Sql]], otherwise: str) -> Sql:
    """`CASE WHEN test THEN result … ELSE otherwise END`, a line for each."""
    if not whens:
        return Sql(otherwise)
    lines = [*(f"WHEN {test} THEN {result.text}" for test, result in whens), f"ELSE {otherwise}"]
    text = f"CASE{indented(BREAK.join(lines))}{BREAK}END"
    return layers.around(text, [result for _, result in whens], nesting=6)


def at_leaf(
    tree: Tree[Value],
    literal: Callable[[Leaf[Value]], str],
    inputs: Mapping[str, Input],
    layers: Layers,
) -> Sql:
    """The literal of the leaf that a row reaches, or NULL if a split blends the row.

    `literal` is called once for each leaf, from the first to the last.

    At each split the child that nests most deeply carries on its parent's CASE, and the others
    nest within it. So nesting grows with the logarithm of the tree's size, not with its depth.
    """

    def closed(chain: _Case) -> Sql:
        return case(layers, chain.whens[::-1], chain.otherwise)

    def combine(node: Node[Value], below: Sequence[_Case]) -> _Case:
        if isinstance(node, Leaf):
            return _Case(literal(node))
        tests, is_missing = inputs[node.feature].tests(node)
        if node.missing == "blend":
            missing, tests, below = len(tests), [*tests, is_missing], [*below, _Case("NULL")]
        else:
            missing = node.missing
            tests[missing] = either([tests[missing], is_missing])
        reached = [branch for branch, test in enumerate(tests) if test]
        last = max(reached, key=lambda branch: (below[branch].nesting, branch == missing))
        chain, nesting = below[last], below[last].nesting
        others = [b for b in reached if b != last and (chain.whens or below[b] != chain)]
        for branch in reversed(others):
            result = closed(below[branch])
            chain.whens.append((tests[branch], result))
            nesting = max(nesting, result.nesting + 1)
        return attrs.evolve(chain, nesting=nesting)

    return closed(fold(tree, combine))


def blended(
    tree: Tree[Value],
    output: Callable[[Leaf[Value]], float],
    inputs: Mapping[str, Input],
    layers: Layers,
) -> Sql:
    """The mean of the leaves' outputs, by the share of the row that reaches each.

    A split is the sum of its children, each times its share, so every subtree is written once.
    """
    number = layers.dialect.number
    zero, one = Sql(number(0.0)), Sql(number(1.0))

    def share(test: str, is_missing: str, if_missing: float) -> str:
        whens = [f"WHEN {test} THEN {one.text}"] if test else []
        whens += [f"WHEN {is_missing} THEN {number(if_missing)}"] if if_missing else []
        return f"CASE {' '.join(whens)} ELSE {zero.text} END"

    def times(child: Sql, factor: str) -> Sql:
        text = factor if child == one else f"({child.text}) * {factor}"
        return layers.around(text, [child, Sql(factor, nesting=8)], nesting=1)

    def combine(node: Node[Value], below: Sequence[Sql]) -> Sql:
        if isinstance(node, Leaf):
            return Sql(number(output(node)))
        if all(child == below[0] for child in below[1:]):
            return below[0]
        tests, is_missing = inputs[node.feature].tests(node)
        shares = dict(branch_shares(node, None))
        terms = [
            times(child, share(test, is_missing, shares.get(branch, 0.0)))
            for branch, (test, child) in enumerate(zip(tests, below, strict=True))
            if child != zero and (test or branch in shares)
        ]
        return layers.total(sorted(terms, key=lambda term: -term.nesting) or [zero])

    return fold(tree, combine)
