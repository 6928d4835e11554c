"""A tree together with what it needs to read a table."""

from collections.abc import Callable
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import attrs

from treefold.data.schema import L, L_co, Schema, Value
from treefold.errors import DataError
from treefold.model.assembly import root_of
from treefold.model.costs import Costs, cost_matrix
from treefold.model.flat import Flat
from treefold.model.flattening import breadth_first, packed
from treefold.model.nodes import Node
from treefold.model.repooling import is_mispooled, repooled

T = TypeVar("T")


class Derived:
    """What models share: forms worked out from them once, which are no part of their value."""

    def __copy__(self) -> Self:
        return self

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __getstate__(self) -> dict[str, object]:
        return {name: part for name, part in vars(self).copy().items() if name != "_derived"}

    def _repr_html_(self) -> str:
        from treefold.render.notebook import notebook_html

        return notebook_html(self)


M = TypeVar("M", bound=Derived)


def derived(model: M, derive: Callable[[M], T]) -> T:
    """`derive(model)`, computed once for each model. `derive` is a pure, module-level function."""
    # With `setdefault`, threads that come at the same time all keep the first one's result.
    known: dict[object, Any] = vars(model).setdefault("_derived", {})
    result: T = known[derive] if derive in known else known.setdefault(derive, derive(model))
    return result


def require_parts(schema: Schema[Value], costs: Costs | None) -> None:
    """Refuse a model's schema that is none, or costs that are for other classes."""
    if not isinstance(schema, Schema):
        raise DataError(
            f"A model needs a Schema, such as a Dataset's `schema`, not {schema!r:.60}."
        )
    if costs is not None:
        cost_matrix(costs, schema.classes)


@attrs.frozen(slots=False, eq=False)
class Tree(Derived, Generic[L_co]):
    """A root node, the schema of the tables it reads, and optionally the costs it decides by.

    A root that does not fit the schema is refused with a `DataError`.

    >>> from treefold import Leaf, Numeric, ThresholdSplit, predict_one
    >>> root = ThresholdSplit("age", 17, Leaf("minor"), Leaf("adult"))
    >>> tree = Tree(root, Schema([Numeric("age")], "group", ["minor", "adult"]))
    >>> predict_one(tree, {"age": 30})
    'adult'
    """

    root: Node[L_co]
    schema: Schema[L_co]
    costs: Costs | None = attrs.field(default=None, kw_only=True)

    def __attrs_post_init__(self) -> None:
        require_parts(self.schema, self.costs)
        nodes = breadth_first(self.root)
        if any(is_mispooled(node, self.schema) for node in nodes):
            nodes = breadth_first(repooled(nodes, self.schema))
        vars(self).update(root=nodes[0], _flat=packed(nodes, self.schema), _packed=False)

    @property
    def classes(self) -> tuple[L_co, ...]:
        """The classes in order; empty for regression."""
        return self.schema.classes

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Tree):
            return NotImplemented
        return (
            (self.schema, self.costs) == (other.schema, other.costs)
            and flat_form(self).same_as(flat_form(other))
            and ((is_packed(self) and is_packed(other)) or self.root == other.root)
        )

    def __hash__(self) -> int:
        return hash((self.schema, self.costs, flat_form(self).rules.feature.tobytes()))

    def __reduce__(self) -> tuple[object, ...]:
        if is_packed(self):
            return packed_tree, (flat_form(self), self.schema, self.costs)
        return _unpickled, (self.root, self.schema, self.costs)

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """A notebook stores this beside the picture, and the whole `repr` can be megabytes."""
        from treefold.render.text import to_text

        printer.text(to_text(self, max_depth=3))

    def __dir__(self) -> list[str]:
        return sorted({*object.__dir__(self), "root"})

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> object:
            """A packed tree builds its nodes when first asked for them."""
            if name != "root":
                raise AttributeError(f"'Tree' object has no attribute {name!r}")
            return vars(self).setdefault("root", root_of(self._flat, self.schema))


def _unpickled(root: Node[L], schema: Schema[L], costs: Costs | None) -> Tree[L]:
    return Tree(root, schema, costs=costs)


def packed_tree(
    flat: Flat, schema: Schema[L], costs: Costs | None = None, root: Node[L] | None = None
) -> Tree[L]:
    """The tree that a trusted flat form stands for. `root`, if given, is its nodes."""
    tree: Tree[L] = object.__new__(Tree)
    vars(tree).update(schema=schema, costs=costs, _flat=flat, _packed=True)
    if root is not None:
        vars(tree).update(root=root)
    return tree


def require_tree(tree: Tree[L], verb: str = "") -> Tree[L]:
    """Refuse an ensemble, a learner or a bare node given in a tree's place."""
    if not isinstance(tree, Tree):
        raise DataError(
            f"{f'{verb} needs' if verb else 'Expected'} a Tree, not a {type(tree).__name__}. Fit a "
            "tree learner, take one of an ensemble's `trees`, or wrap a node in Tree(root, schema)."
        )
    return tree


def flat_form(tree: Tree[Value]) -> Flat:
    """The tree as arrays."""
    flat: Flat = vars(tree)["_flat"]
    return flat


def is_packed(tree: Tree[Value]) -> bool:
    """Whether the nodes follow from the flat form alone, which hand-written ones may not."""
    return bool(vars(tree)["_packed"])
