"""How two trees differ, in their rules and in what they predict."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any, assert_never

import attrs
import numpy as np

from treefold._basics.arrays import Array
from treefold._display.abridging import short_repr
from treefold._display.table import Tabular
from treefold._display.text import exact_number
from treefold._parallel.threads import started
from treefold.data.encoding import Table, Unseen, encode_as_held
from treefold.data.schema import Label, Schema, Value
from treefold.errors import DataError
from treefold.metrics.applying import is_of_classes
from treefold.model.ensembles import Model
from treefold.model.nodes import Leaf, Node, Split, ThresholdSplit, children
from treefold.model.traversal import Address
from treefold.model.tree import Tree, flat_form, require_tree
from treefold.model.wording import branch_conditions, estimate_text, label_text
from treefold.prediction.batch import leaf_indices
from treefold.prediction.predict import predict
from treefold.prediction.routing import used_features


@attrs.frozen
class Change:
    """A place where two trees part: its address, the conditions that lead there, and both subtrees.

    >>> from treefold import collapse, fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> change = diff(tree, collapse(tree, (2,))).changes[0]
    >>> change.address, change.where, change.after
    ((2,), ('outlook = sunny',), Leaf('no'))
    """

    address: Address
    where: tuple[str, ...]
    before: Node[Value]
    after: Node[Value]


@short_repr
@attrs.frozen
class Diff(Tabular):
    """The `changes` between two trees, in branch order. It is false if there are none.

    >>> from treefold import fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> bool(diff(tree, tree))
    False
    """

    changes: tuple[Change, ...]
    _schemas: tuple[Schema[Value], Schema[Value]] = attrs.field(repr=False)

    def __len__(self) -> int:
        return len(self.changes)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row of text for each change."""
        before, after = self._schemas
        return {
            "address": [str(change.address) for change in self.changes],
            "where": [" and ".join(change.where) or "root" for change in self.changes],
            "before": [_described(change.before, before) for change in self.changes],
            "after": [_described(change.after, after) for change in self.changes],
        }


def diff(before: Tree[Value], after: Tree[Value]) -> Diff:
    """The highest nodes at which two trees ask different questions or predict different values.

    Where missing values go counts as part of a question. Summaries and gains do not count.

    >>> from treefold import collapse, fit, id3, load_sample
    >>> tree = fit(id3(), load_sample("weather"))
    >>> print(diff(tree, collapse(tree, (2,))))
    address  where            before                                        after
    (2,)     outlook = sunny  humidity = high | = normal (missing: blended)  no
    """
    require_tree(before)
    require_tree(after)
    return Diff(tuple(_changes(before, after)), (before.schema, after.schema))


def _changes(before: Tree[Value], after: Tree[Value]) -> Iterator[Change]:
    waiting = [Change((), (), before.root, after.root)]
    while waiting:
        place = waiting.pop()
        old, new = place.before, place.after
        if _rule(old) != _rule(new):
            yield place
        elif old is not new and not isinstance(old, Leaf):
            conditions = [
                f"{label_text(old.feature)} {text}"
                for text in branch_conditions(old, before.schema)
            ]
            waiting += [
                Change((*place.address, i), (*place.where, conditions[i]), *pair)
                for i, pair in enumerate(zip(children(old), children(new), strict=True))
            ][::-1]


def _rule(node: Node[Value]) -> tuple[object, ...]:
    match node:
        case Leaf(value):
            return (value,)
        case ThresholdSplit(feature, threshold):
            return feature, threshold, node.missing
        case Split(feature, branches):
            return feature, [branch.values for branch in branches], node.missing
        case _:
            assert_never(node)


def _described(node: Node[Value], schema: Schema[Value]) -> str:
    if isinstance(node, Leaf):
        if schema.estimator is not None:
            return estimate_text(node.value, schema, 6)
        return label_text(node.value) if schema.classes else exact_number(float(node.value))
    conditions = branch_conditions(node, schema)
    missing = "blended" if node.missing == "blend" else conditions[node.missing]
    note = "" if missing == "is missing" else f" (missing: {missing})"
    return f"{label_text(node.feature)} {' | '.join(conditions)}{note}"


@attrs.frozen
class ChangedRows(Tabular):
    """The positions of the rows on which two models disagree, and what each predicts.

    A prediction of several outputs is a tuple.

    >>> print(ChangedRows((3,), ("yes",), ("no",)))
    row  before  after
      3  yes     no
    """

    rows: tuple[int, ...]
    before: tuple[Label, ...]
    after: tuple[Label, ...]

    def __len__(self) -> int:
        return len(self.rows)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each changed row."""
        return {"row": self.rows, "before": self.before, "after": self.after}


def changed_rows(
    before: Model[Value],
    after: Model[Value],
    table: Table,
    *,
    unseen: Unseen = "missing",
    threads: int | None = None,
) -> ChangedRows:
    """The rows of a table for which two models of any kind predict differently.

    >>> from treefold import collapse, fit, id3, load_sample
    >>> weather = load_sample("weather")
    >>> tree = fit(id3(), weather)
    >>> changed_rows(tree, collapse(tree, (2,)), weather)
    ChangedRows(rows=(8, 10), before=('yes', 'yes'), after=('no', 'no'))
    """
    old, new = (predict(model, table, unseen=unseen, threads=threads) for model in (before, after))
    if is_of_classes(before.schema) != is_of_classes(after.schema):
        raise DataError("One model predicts classes and the other numbers. Compare two of a kind.")
    if old.shape != new.shape:
        raise DataError("The models have different outputs. Compare two of a kind.")
    rows = np.flatnonzero((old != new).any(axis=tuple(range(1, old.ndim))))
    return ChangedRows(*map(_frozen, (rows, old[rows], new[rows])))


def _frozen(array: Array) -> tuple[Any, ...]:
    return tuple(map(_frozen, array) if array.ndim > 1 else array.tolist())


def leaf_addresses(
    tree: Tree[Value], table: Table, *, unseen: Unseen = "missing", threads: int | None = None
) -> list[Address | None]:
    """The address of the leaf that each row reaches; None for a row that is blended.

    >>> from treefold import fit, id3, load_sample
    >>> weather = load_sample("weather")
    >>> leaf_addresses(fit(id3(), weather), weather[:3])
    [(2, 0), (2, 0), (0,)]
    """
    require_tree(tree)
    x = encode_as_held(table, tree.schema, needed=used_features(tree), unseen=unseen)
    with started(threads) as pool:
        reached = leaf_indices(tree, x, pool).tolist()
    flat = flat_form(tree)
    first, parents = (
        flat.first_child.tolist(),
        [0, *np.arange(len(flat)).repeat(flat.rules.branches).tolist()],
    )

    def address(node: int) -> Address:
        branches = []
        while node:
            branches.append(node - first[parents[node]])
            node = parents[node]
        return tuple(reversed(branches))

    addresses = {node: address(node) for node in set(reached) - {-1}}
    return list(map(addresses.get, reached))
