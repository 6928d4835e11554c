"""Models made of many trees."""

import base64
import zlib
from collections.abc import Iterable
from numbers import Real
from typing import Generic, Literal, Self, TypeAlias, get_args

import attrs
import numpy as np

from treefold._basics.arrays import Ints
from treefold._basics.pickling import remade
from treefold._checks.limits import MAX_ROWS
from treefold._checks.settings import is_number, whole
from treefold._display.text import counted
from treefold.data.schema import L_co, Schema
from treefold.errors import DataError
from treefold.model.costs import Costs
from treefold.model.tree import Derived, Tree, flat_form, require_parts

Voting: TypeAlias = Literal["average", "majority"]
Link: TypeAlias = Literal["identity", "log", "logit", "softmax"]


def _freeze(owner: object, **kinds: type) -> None:
    """Make a tuple of each named field, whose items must be of its kind."""
    for name, kind in kinds.items():
        given = getattr(owner, name)
        items = tuple(given) if isinstance(given, Iterable) else None
        if items is None or not all(isinstance(item, kind) for item in items):
            raise DataError(
                f"{type(owner).__name__}: {name} must be a tuple of "
                f"{'numbers' if kind is Real else kind.__name__ + ' values'}, not {given!r:.60}."
            )
        object.__setattr__(owner, name, items)


def are_outputs(pairs: object) -> bool:
    """Whether these are two or more distinct names, each with a link that gives a number."""
    if not isinstance(pairs, tuple) or any(type(p) is not tuple or len(p) != 2 for p in pairs):
        return False
    names = {name for name, link in pairs if isinstance(name, str) and link in ("identity", "log")}
    return len(names) == len(pairs) > 1


@attrs.frozen
class Bag:
    """Enough to draw one tree's bootstrap sample again, and to recognise the data it came from.

    >>> from treefold import fit, load_sample, random_forest
    >>> fit(random_forest(trees=2), load_sample("weather")).bags[0].draws
    14
    """

    seed: int = attrs.field(validator=whole(0))
    draws: int = attrs.field(validator=whole(1, MAX_ROWS))
    checksum: int = attrs.field(validator=whole(0))


@attrs.frozen
class LittleBag(Bag):
    """A sample without replacement from half of the rows. `half` is the seed that drew that half.

    >>> from treefold import fit, load_sample, random_forest
    >>> learner = random_forest(trees=4, group=2, bootstrap=False, sample=0.5)
    >>> len({bag.half for bag in fit(learner, load_sample("weather")).bags})
    2
    """

    half: int = attrs.field(validator=whole(0))


@attrs.frozen
class ListedBag(Bag):
    """A sample that its seed alone does not give again. `times` has each row's count, packed."""

    times: str = attrs.field(repr=False)

    @classmethod
    def of(cls, seed: int, counts: Ints, checksum: int) -> Self:
        packed = zlib.compress(counts.astype("<u4").tobytes(), 1)
        return cls(seed, int(counts.sum()), checksum, base64.b64encode(packed).decode())

    def counts(self, rows: int) -> Ints:
        try:
            plain = zlib.decompressobj().decompress(base64.b64decode(self.times), 4 * rows + 1)
            return np.frombuffer(plain, "<u4").reshape(rows).astype(np.intp)
        except (ValueError, zlib.error):
            raise DataError(f"{self!r} has no counts of {rows:,} rows. Fit it again.") from None


@attrs.frozen(slots=False, repr=False)
class Forest(Derived, Generic[L_co]):
    """Trees on one schema whose predictions are averaged.

    Attributes:
        trees: The members.
        voting: "average" pools the trees' probabilities; "majority" gives each tree one vote, for
            the class it predicts. Numbers are averaged either way.
        costs: The class predicted is the one of least expected cost under the pooled shares.
        bags: Each tree's bootstrap sample or little bag, for `out_of_bag`; otherwise empty.

    >>> from treefold import fit, load_sample, random_forest
    >>> fit(random_forest(trees=3), load_sample("weather"))
    <Forest: 3 trees, target 'play'>
    """

    trees: tuple[Tree[L_co], ...]
    voting: Voting = attrs.field(default="average", kw_only=True)
    costs: Costs | None = attrs.field(default=None, kw_only=True)
    bags: tuple[Bag, ...] = attrs.field(default=(), kw_only=True)

    def __attrs_post_init__(self) -> None:
        _freeze(self, trees=Tree, bags=Bag)
        if not self.trees:
            raise DataError("A forest needs a tuple of one or more Tree values.")
        if any(
            tree.schema is not self.schema and tree.schema != self.schema for tree in self.trees
        ):
            raise DataError(
                "The trees have different columns, categories, classes or estimators. "
                "Grow them on rows of one Dataset."
            )
        if len({flat_form(tree).summaries.target.shape[1] for tree in self.trees}) > 1:
            raise DataError("The trees have unequal numbers of estimates. Grow them alike.")
        if self.voting not in get_args(Voting):
            raise DataError(f"voting must be 'average' or 'majority', not {self.voting!r}.")
        if len(self.bags) not in (0, len(self.trees)):
            raise DataError(f"{len(self.trees)} trees have {len(self.bags)} bags. Give bags=().")
        require_parts(self.schema, self.costs)

    @property
    def schema(self) -> Schema[L_co]:
        """The trees' common schema."""
        return self.trees[0].schema

    @property
    def classes(self) -> tuple[L_co, ...]:
        """The classes in order; empty for regression."""
        return self.schema.classes

    def __repr__(self) -> str:
        return f"<Forest: {counted(len(self.trees), 'tree')}, target {self.schema.target!r}>"


@attrs.frozen
class History:
    """A boosted model's mean loss or metric after each round that ran, even if it was cut.

    >>> History("squared", training=(4.0, 2.0), validation=(5.0, 3.0)).validation[-1]
    3.0
    """

    loss: str = ""
    training: tuple[float, ...] = attrs.field(default=(), kw_only=True)
    validation: tuple[float, ...] = attrs.field(default=(), kw_only=True)

    def __attrs_post_init__(self) -> None:
        _freeze(self, training=Real, validation=Real)


@remade
@attrs.frozen(slots=False, repr=False)
class Boosted(Derived, Generic[L_co]):
    """Regression trees whose leaves, learning rate included, add up to a score.

    There is one score for each number in `intercept`, and tree `i` adds to score
    `i % len(intercept)`. The link turns scores into a prediction: "identity" and "log" (exp of
    the score) into a number, "logit" into the second of two classes' probability, and "softmax"
    one score per class into probabilities. `offset` names a column, not a feature, whose value is
    added to a row's score first. A model that predicts several numbers has a name and a link for
    each score in `outputs`, and its own link is "identity".

    >>> from treefold import fit, gradient_boosting, load_sample
    >>> fit(gradient_boosting(rounds=4), load_sample("iris"))
    <Boosted: 4 rounds, 12 trees, softmax link, target 'class'>
    """

    trees: tuple[Tree[float], ...]
    schema: Schema[L_co]
    intercept: tuple[float, ...] = attrs.field(default=(0.0,), kw_only=True)
    link: Link = attrs.field(default="identity", kw_only=True)
    costs: Costs | None = attrs.field(default=None, kw_only=True)
    history: History = attrs.field(default=History(), kw_only=True)
    offset: str | None = attrs.field(default=None, kw_only=True)
    outputs: tuple[tuple[str, Link], ...] = attrs.field(default=(), kw_only=True)

    def __attrs_post_init__(self) -> None:
        _freeze(self, trees=Tree, intercept=Real, outputs=tuple)
        require_parts(self.schema, self.costs)
        count = len(self.classes)
        scores = {"logit": count == 2, "softmax": count} if count else {"identity": 1, "log": 1}
        if self.outputs:
            scores = {"identity": len(self.outputs)}
            if count or not are_outputs(self.outputs):
                raise DataError(
                    "outputs must be two or more (name, 'identity' or 'log') pairs in a model of "
                    f"numbers, not {self.outputs!r:.60}."
                )
        if not self.intercept or scores.get(str(self.link)) != len(self.intercept):
            raise DataError(
                f"Link {self.link!r} with {len(self.intercept)} intercepts does not suit a target "
                f"with {count} classes. See Boosted for the links."
            )
        if not all(map(is_number, self.intercept)):
            raise DataError(f"The intercept must be finite numbers, not {self.intercept!r}.")
        if len(self.trees) % len(self.intercept):
            raise DataError(f"Each round needs {len(self.intercept)} trees. Keep whole rounds.")
        for tree in self.trees:
            if tree.classes or tree.schema.outcomes or tree.schema.features != self.schema.features:
                raise DataError("Each tree must be a regression tree on the model's own features.")
        if not isinstance(self.history, History):
            raise DataError(f"history must be a History, not {self.history!r:.60}. Leave it out.")
        is_apart = isinstance(self.offset, str) and self.offset not in self.schema.names
        if self.offset is not None and (self.link == "softmax" or self.outputs or not is_apart):
            raise DataError(
                f"offset must be None, or name a column that is no feature in a model of one "
                f"score, not {self.offset!r:.60}."
            )

    @property
    def classes(self) -> tuple[L_co, ...]:
        """The classes in order; empty for regression."""
        return self.schema.classes

    @property
    def rounds(self) -> int:
        """How many rounds of trees the model holds."""
        return len(self.trees) // len(self.intercept)

    def __repr__(self) -> str:
        size = f"{counted(self.rounds, 'round')}, {counted(len(self.trees), 'tree')}"
        offset = "" if self.offset is None else f", offset {self.offset!r}"
        gives = f"outputs {tuple(dict(self.outputs))}" if self.outputs else f"{self.link} link"
        return f"<Boosted: {size}, {gives}, target {self.schema.target!r}{offset}>"


Model: TypeAlias = Tree[L_co] | Forest[L_co] | Boosted[L_co]
"""Anything that `fit` returns."""
