"""Checks on what the views are given."""

from treefold._checks.settings import is_whole
from treefold._display.text import counted
from treefold.data.schema import Label, Value
from treefold.errors import StrategyError
from treefold.model.ensembles import Model
from treefold.model.tree import Tree
from treefold.prediction.routing import trees_of


def chosen_tree(view: str, model: Model[Value], position: int) -> Tree[Label]:
    """The tree at a position among a model's trees."""
    trees = trees_of(model)
    check_count(view, "tree", position, 0)
    if position >= len(trees):
        raise StrategyError(
            f"{view}: there is no tree {position}. "
            f"The model has {counted(len(trees), 'tree')}, counted from 0."
        )
    return trees[position]


def check_count(view: str, name: str, value: object, low: int, *others: object) -> None:
    """Refuse a setting that is neither a whole number from `low` up nor one of `others`."""
    if not is_whole(value, low) and value not in others:
        expected = " or ".join([f"a whole number of at least {low}", *map(repr, others)])
        raise StrategyError(f"{view}: {name} must be {expected}, not {value!r}.")
