"""How a view shows where missing values go: a mark on some branches and one note."""

from collections.abc import Sequence

import attrs

from treefold.data.schema import Schema, Value
from treefold.model.nodes import Split
from treefold.model.wording import is_presence_test
from treefold.prediction.routing import AnySplit
from treefold.render.figures import has_unlisted


@attrs.frozen
class MissingKey:
    """Whether branches carry a mark, and the words that explain the mark or stand in for it."""

    marks: bool = False
    note: str = ""

    def is_marked(self, node: AnySplit, branch: int, schema: Schema[Value]) -> bool:
        return self.marks and node.missing in (branch, "blend") and not _says_so(node, schema)


def missing_key(splits: Sequence[AnySplit], schema: Schema[Value]) -> MissingKey:
    """The least that a view of these splits must say. A hand-written default goes unsaid."""
    silent = [node for node in splits if not _says_so(node, schema)]
    if all(node.missing == 0 and not (node.summary.rows or node.gain) for node in silent):
        return MissingKey()
    unlisted = any(has_unlisted(node, schema) for node in silent)
    subject = "missing values and unlisted categories" if unlisted else "missing values"
    if all(node.missing == "blend" for node in silent):
        return MissingKey(note=f"{subject} go down every branch, by weight")
    return MissingKey(marks=True, note=f"{subject} go this way")


def _says_so(node: AnySplit, schema: Schema[Value]) -> bool:
    """Whether the branch for missing values already reads "is missing"."""
    if isinstance(node, Split) and node.missing != "blend":
        return not node.branches[node.missing].values
    return is_presence_test(node, schema)
