"""The tables that show the working behind a tree."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property

import attrs
from toolz import concat, merge_with

from treefold._display.abridging import Abridger
from treefold._display.table import Tabular
from treefold._display.text import counted, short_number
from treefold.errors import DataError
from treefold.model.traversal import Address

_STEPS_SHOWN = 8


@attrs.frozen
class Gain:
    """One feature's best split at a node.

    Attributes:
        feature: Its name.
        score: The criterion's; 0 if the feature cannot divide the rows.
        threshold: For a number or a time. It is inf for a split on presence alone.
        branches: The condition of each branch; none if the feature cannot divide the rows.
        merit: What the learner's `choose` hook made of it, if it has one; -inf is a veto.

    >>> from treefold import gain, load_sample
    >>> from treefold.criteria import gini
    >>> gain(gini, load_sample("iris"), "petallength").branches
    ('≤ 2.45', '> 2.45')
    """

    feature: str
    score: float
    threshold: float | None = None
    branches: tuple[str, ...] = ()
    merit: float | None = None


@attrs.frozen
class NodeGains(Tabular):
    """The choice at one node. Index it by a feature's name for that feature's `Gain`.

    Attributes:
        address: Where the node is.
        path: The conditions that lead to it.
        rows: How many rows reach it.
        weight: Their weight.
        impurity: Theirs, if the criterion has one.
        gains: Every feature's; none if the node is pure or empty.
        chosen: The feature that the tree splits on; None for a leaf.
        best: The features that the learner rates highest. More than one is a tie.
        stopped: For a leaf, why it is one.

    >>> from treefold import fit, gains, id3, load_sample
    >>> data = load_sample("weather")
    >>> root = gains(fit(id3(), data), id3(), data)[()]
    >>> root.chosen, round(root["windy"].score, 3)
    ('outlook', 0.048)
    """

    address: Address
    path: tuple[str, ...]
    rows: int
    weight: float
    impurity: float | None
    gains: tuple[Gain, ...]
    chosen: str | None
    best: tuple[str, ...]
    stopped: str | None

    def __getitem__(self, feature: str) -> Gain:
        for gain in self.gains:
            if gain.feature == feature:
                return gain
        known = [gain.feature for gain in self.gains]
        raise DataError(f"There is no gain for {feature!r} at {self.address}. It has {known}.")

    def columns(self) -> Mapping[str, Sequence[object]]:
        """The columns feature, score, merit (if there is a `choose` hook), note and split."""
        merits = [gain.merit for gain in self.gains]
        return {
            "feature": [gain.feature for gain in self.gains],
            "score": [gain.score for gain in self.gains],
            **({"merit": merits} if any(merit is not None for merit in merits) else {}),
            "note": list(map(self._note, self.gains)),
            "split": [" | ".join(gain.branches) for gain in self.gains],
        }

    def _note(self, gain: Gain) -> str:
        standing = "tied" if len(self.best) > 1 else "" if gain.feature == self.chosen else "best"
        notes = ["chosen" * (gain.feature == self.chosen), standing * (gain.feature in self.best)]
        return ", ".join(filter(None, notes)) if gain.branches else "no split"

    def __str__(self) -> str:
        steps = ("…",) * (len(self.path) > _STEPS_SHOWN) + self.path[-_STEPS_SHOWN:]
        facts = [
            counted(self.rows, "row"),
            f"weight {short_number(self.weight)}" * (self.weight != self.rows),
            f"impurity {short_number(self.impurity or 0)}" * (self.impurity is not None),
            f"a leaf: {self.stopped}" * (self.stopped is not None),
        ]
        path = " and ".join(map((short := Abridger()).name, steps))
        title = f"{path or 'all rows'}  ({', '.join(filter(None, facts))})"
        table = Tabular.__str__(self).splitlines() if self.best else []
        return "\n  ".join([title, *table, *short.note("the field path")])


@attrs.frozen(repr=False)
class Gains(Tabular):
    """The `NodeGains` of every node, each before its children. Index it by address.

    >>> from treefold import fit, gains, id3, load_sample
    >>> data = load_sample("weather")
    >>> gains(fit(id3(), data), id3(), data)[(0,)].stopped
    'pure'
    """

    nodes: tuple[NodeGains, ...]

    @cached_property
    def _by_address(self) -> Mapping[Address, NodeGains]:
        return {node.address: node for node in self.nodes}

    def __getitem__(self, address: Sequence[int]) -> NodeGains:
        if not isinstance(address, Sequence) or tuple(address) not in self._by_address:
            raise DataError(f"There is no node at {address!r}. The root's address is ().")
        return self._by_address[tuple(address)]

    def __iter__(self) -> Iterator[NodeGains]:
        return iter(self.nodes)

    def __len__(self) -> int:
        return len(self.nodes)

    def columns(self) -> Mapping[str, Sequence[object]]:
        """A row for each feature at each node; a pure or empty leaf has one with no feature."""
        names = max((list(node.columns()) for node in self.nodes), key=len)

        def of_node(node: NodeGains) -> Mapping[str, Sequence[object]]:
            own, count = node.columns(), max(len(node.gains), 1)
            return {
                "address": [str(node.address)] * count,
                "path": [" and ".join(node.path)] * count,
                "rows": [node.rows] * count,
                **{name: own.get(name) or [None] * count for name in names},
                "stopped": [node.stopped] * count,
            }

        return merge_with(lambda parts: list(concat(parts)), *map(of_node, self.nodes))

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.nodes))

    def __repr__(self) -> str:
        return f"<Gains: {len(self.nodes):,} nodes>"
