"""Checks on what the exports are given."""

from treefold.data.schema import L
from treefold.errors import DataError
from treefold.model.tree import Tree


def one_tree(export: str, tree: Tree[L]) -> Tree[L]:
    """Refuse an ensemble, a bare node or a learner in a tree's place."""
    if not isinstance(tree, Tree):
        raise DataError(
            f"{export} needs a Tree, not a {type(tree).__name__}. Fit a learner first, take one "
            "of an ensemble's `trees`, or wrap a node in Tree(root, schema)."
        )
    return tree
