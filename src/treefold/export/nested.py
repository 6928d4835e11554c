"""The textbook's form of a tree: `{feature: {value: subtree}}`."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from fractions import Fraction
from typing import TypeAlias, assert_never, cast, overload

import numpy as np

from treefold._basics.recursion import Recursion, each, run
from treefold.data.schema import Categorical, Column, L, Label, Numeric, Schema, Time, Value
from treefold.errors import DataError
from treefold.model.nodes import Branch, Leaf, Node, Split, ThresholdSplit
from treefold.model.traversal import fold, leaves
from treefold.model.tree import Tree, require_tree
from treefold.model.wording import in_order, is_presence_test, value_text

Key: TypeAlias = Label | tuple[Label, ...]
Nested: TypeAlias = L | dict[str, dict[Key, "Nested[L]"]]

_PRESENCE = ("is not missing", "is missing")
_TIME = re.compile(r"(\d{4}-\d\d-\d\d(?: \d\d:\d\d:\d\d)?)(\.\d+)?")
_FAR_TIME = " s after 1970"


def to_dict(tree: Tree[L]) -> Nested[L]:
    """A tree as nested dicts, `{feature: {key: subtree}}`, with each leaf as its bare value.

    A key is a category, a tuple of categories, `"<= 2.45"` and `"> 2.45"`, or `"is not missing"`
    and `"is missing"`. Summaries, costs and the other ways of missing values are left out; `save`
    keeps everything.

    >>> from treefold import fit, id3, load_sample
    >>> to_dict(fit(id3(), load_sample("weather")))["outlook"]["sunny"]
    {'humidity': {'high': 'no', 'normal': 'yes'}}
    """

    def nest(node: Node[L], below: Sequence[Nested[L]]) -> Nested[L]:
        if isinstance(node, Leaf):
            return node.value
        # Of branches that list no category, only the one that takes missing values is reached.
        keyed = list(enumerate(zip(_keys(node, tree.schema), below, strict=True)))
        return {node.feature: {k: sub for i, (k, sub) in keyed if k != () or i == node.missing}}

    return fold(require_tree(tree, "to_dict"), nest)


def _keys(node: ThresholdSplit[L] | Split[L], schema: Schema[L]) -> Sequence[Key]:
    column = schema[node.feature]
    match node:
        case ThresholdSplit():
            threshold = value_text(column, node.threshold)
            sides = (f"<= {threshold}", f"> {threshold}")
            return _PRESENCE if is_presence_test(node, schema) else sides
        case Split():
            groups = [tuple(in_order(column, branch.values)) for branch in node.branches]
            keys = [group[0] if len(group) == 1 else group for group in groups]
            # Categories that would read back as a threshold stay in their tuples.
            return groups if _cut(keys) else keys
        case _:
            assert_never(node)


@overload
def from_dict(nested: Label | Mapping[str, object], schema: Schema[L]) -> Tree[L]: ...
@overload
def from_dict(nested: Label | Mapping[str, object], schema: None = None) -> Tree[Label]: ...
def from_dict(
    nested: Label | Mapping[str, object], schema: Schema[Value] | None = None
) -> Tree[Value]:
    """The tree that nested dicts describe, in the form that `to_dict` gives.

    With no `schema`, features stand in order of appearance, categories and classes are sorted,
    and a float among the leaves means regression. A missing value takes the branch with the key
    `"is missing"` or `()`, or else the first.

    >>> from_dict({"age": {"<= 17": "minor", "> 17": "adult"}}).root
    ThresholdSplit('age', 17.0, Leaf('minor'), Leaf('adult'))
    """
    known = schema.features if schema else ()
    categorical = {column.name for column in known if isinstance(column, Categorical)}
    seen: defaultdict[str, list[Column]] = defaultdict(list)
    enclosing: set[int] = set()

    def read(item: object) -> Recursion[Node[Label]]:
        if not isinstance(item, Mapping):
            return Leaf(cast(Label, item) if schema and schema.outcomes else _label(item))
        feature, branches = _only_entry(item)
        if id(item) in enclosing:
            raise DataError(f"The dict for {feature!r} holds itself. End each branch in a leaf.")
        enclosing.add(id(item))
        node = yield from split(feature, branches)
        enclosing.remove(id(item))
        return node

    def split(feature: str, branches: Mapping[object, object]) -> Recursion[Node[Label]]:
        if feature not in categorical and (cut := _cut(list(branches))):
            kind, threshold, sides = cut
            seen[feature] += [] if sides == _PRESENCE else [kind(feature)]
            below, above = yield from each(read(branches[side]) for side in sides)
            return ThresholdSplit(feature, threshold, below, above, missing=int(sides == _PRESENCE))
        groups = [_categories(key) for key in branches]
        seen[feature].append(Categorical(feature, frozenset().union(*groups)))
        nodes = yield from each(map(read, branches.values()))
        missing = groups.index(frozenset()) if frozenset() in groups else 0
        return Split(feature, tuple(map(Branch, groups, nodes)), missing=missing)

    root = run(read(nested))
    return Tree(root, schema or Schema(map(_merged, seen, seen.values()), classes=_classes(root)))


def _only_entry(item: Mapping[object, object]) -> tuple[str, Mapping[object, object]]:
    match list(item.items()):
        case [(str(feature), Mapping() as branches)] if branches:
            return feature, branches
    raise DataError(
        f"A dict with the keys {list(item)!r} is no split. Write {{feature: {{value: subtree}}}}, "
        "with one feature's name and at least one value."
    )


def _label(value: object) -> Label:
    plain = value.item() if isinstance(value, np.generic) else value
    if not isinstance(plain, Label) or plain != plain:
        raise DataError(f"A leaf or category is {value!r}. Give text, a number or a boolean.")
    return plain


def _categories(key: object) -> frozenset[Label]:
    return frozenset(map(_label, key if isinstance(key, tuple | frozenset) else [key]))


def _cut(keys: Sequence[object]) -> tuple[type[Numeric | Time], float, tuple[str, str]] | None:
    """The kind of column, the threshold, and the keys below and above, if the keys spell those."""
    if set(keys) == set(_PRESENCE):
        return Numeric, math.inf, _PRESENCE
    for key in keys if len(keys) == 2 else ():
        if isinstance(key, str) and key.startswith("<= ") and (above := f"> {key[3:]}") in keys:
            try:
                return *_threshold(key[3:]), (key, above)
            except ValueError:
                return None
    return None


def _threshold(text: str) -> tuple[type[Numeric | Time], float]:
    if stamp := _TIME.fullmatch(text):
        whole = datetime.fromisoformat(stamp[1]).replace(tzinfo=UTC).timestamp()
        return Time, float(int(whole) + Fraction(stamp[2] or 0))
    return Time if text.endswith(_FAR_TIME) else Numeric, float(text.removesuffix(_FAR_TIME))


def _merged(feature: str, uses: Sequence[Column]) -> Column:
    """The column that suits every split on a feature."""
    if len(set(map(type, uses))) > 1:
        raise DataError(
            f"The keys under {feature!r} mix categories, numbers or times. Use one kind. "
            "A threshold's keys are written '<= 2.5' and '> 2.5'."
        )
    if values := [value for use in uses if isinstance(use, Categorical) for value in use.values]:
        return Categorical(feature, _sorted(values))
    return uses[0] if uses else Numeric(feature)


def _classes(root: Node[Value]) -> list[Label]:
    values = [leaf.value for leaf in leaves(root)]
    kinds = set(map(type, values))
    return [] if float in kinds and kinds <= {int, float} else _sorted(values)


def _sorted(labels: Iterable[Label]) -> list[Label]:
    return sorted(set(labels), key=lambda label: (isinstance(label, str), label))
