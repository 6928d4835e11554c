"""Checks on what the views are given."""

from treefold._settings import is_whole
from treefold.data.schema import Label
from treefold.errors import DataError, StrategyError
from treefold.model.ensembles import Boosted, Forest
from treefold.model.nodes import Leaf, Split, ThresholdSplit
from treefold.model.tree import Tree


def one_tree(view: str, model: object) -> Tree[Label]:
    """`model` if it is a tree; otherwise an error that says how to get one."""
    match model:
        case Tree():
            return model
        case Forest() | Boosted():
            way_out = f"Pick one of `model.trees`, as in `{view}(model.trees[0])`."
        case Leaf() | ThresholdSplit() | Split():
            way_out = f"Wrap it in `Tree(node, schema)`, or call `{view}(tree, at=address)`."
        case _:
            way_out = "`fit(learner, data)` makes one."
    raise DataError(f"{view} needs a Tree here, not a {type(model).__name__}. {way_out}")


def check_count(view: str, name: str, value: object, low: int, *others: object) -> None:
    """Refuse a setting that is neither a whole number from `low` up nor one of `others`."""
    if not is_whole(value, low) and value not in others:
        expected = " or ".join([f"a whole number of at least {low}", *map(repr, others)])
        raise StrategyError(f"{view}: {name} must be {expected}, not {value!r}.")
