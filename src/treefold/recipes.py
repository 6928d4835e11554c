"""The textbook algorithms, each a few settings of `TreeLearner`. Copy one and vary it."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Any, Literal, TypedDict, Unpack

import attrs

from treefold._basics.arrays import Bools, Floats
from treefold.constraints import Constraint, constraints_from
from treefold.criteria import Candidates, Criterion, Rows, entropy
from treefold.data.schema import Label
from treefold.errors import StrategyError
from treefold.growth.edges import Edges
from treefold.growth.settings import Categories, FeatureCount, MissingRule
from treefold.hooks import WEKA_SMALL, Offers, c45_choice, c45_sizes, observed_value
from treefold.learner import TreeLearner
from treefold.model.costs import Costs
from treefold.pruning import CollapseUnhelpful, ErrorBased
from treefold.pruning.training import Pruners
from treefold.stopping import StoppingRule

ClassWeights = (
    Mapping[str, float]
    | Mapping[int, float]
    | Mapping[bool, float]
    | Mapping[Label, float]
    | Literal["balanced"]
)


class Settings(TypedDict, total=False):
    """The fields of `TreeLearner`, and short ways to write `costs` and `constraints`.

    A recipe of your own takes them as `**settings: Unpack[Settings]`.

    >>> shallow: Settings = {"max_leaves": 4}
    >>> cart(**shallow)
    TreeLearner(max_leaves=4)
    """

    criterion: Criterion | None
    stop: StoppingRule | None
    prune: Pruners
    tidy: Pruners
    min_leaf: int
    min_weight: float
    require_gain: bool
    categories: Categories
    empty_branches: bool
    missing: MissingRule
    costs: Costs | None
    class_weights: ClassWeights | None
    bins: int | Edges | None
    max_features: FeatureCount
    random_cuts: bool
    seed: int | None
    leaf_value: Callable[[Rows], Label] | None
    threshold: Callable[..., Floats]
    allow: Callable[[Candidates, int], Bools]
    choose: Callable[[Offers], Floats] | None
    select: Callable[[Rows, Sequence[str]], Iterable[str]] | None
    min_gap: float
    tolerance: float | None
    max_leaves: int | None
    constraints: Iterable[Constraint]
    monotone: Mapping[str, int] | None
    interactions: Iterable[Iterable[str]] | None


def cart(**settings: Unpack[Settings]) -> TreeLearner:
    """CART (Breiman et al., 1984): Gini or variance, binary splits, grown until pure.

    The keywords are the fields of `TreeLearner`, `class_weights`, `monotone` and `interactions`.

    >>> from treefold import fit, leaves, load_sample
    >>> len(leaves(fit(cart(), load_sample("iris"))))
    9
    """
    return _varied(TreeLearner(), settings)


def id3(**settings: Unpack[Settings]) -> TreeLearner:
    """ID3 (Quinlan, 1986): information gain, a branch per category, no split without gain.

    >>> from treefold import fit, load_sample, to_dict
    >>> to_dict(fit(id3(), load_sample("weather")))["outlook"]["sunny"]
    {'humidity': {'high': 'no', 'normal': 'yes'}}
    """
    recipe = TreeLearner(
        criterion=entropy, categories="multiway", missing="blend", require_gain=True
    )
    return _varied(recipe, settings)


def c45(**settings: Unpack[Settings]) -> TreeLearner:
    """C4.5 (Quinlan, 1993) exactly as Weka's J48 has it.

    `min_leaf` is J48's `-M`, `prune=ErrorBased(confidence)` its `-C`, and `prune=None` its `-U`.

    >>> from treefold import fit, leaves, load_sample
    >>> len(leaves(fit(c45(), load_sample("iris"))))
    5
    """
    recipe = TreeLearner(
        criterion=entropy,
        categories="multiway",
        missing="blend",
        min_leaf=2,
        allow=c45_sizes,
        choose=c45_choice,
        threshold=observed_value,
        min_gap=1e-5,
        tolerance=WEKA_SMALL,
        tidy=CollapseUnhelpful(),
        prune=ErrorBased(0.25),
    )
    return _varied(recipe, settings)


def costs_from(
    costs: Costs | None, class_weights: ClassWeights | None
) -> Costs | Literal["balanced"] | None:
    """Class weights are costs in which any mistake on a row costs its class's weight."""
    if class_weights is None:
        return costs
    if costs is not None:
        raise StrategyError("Give costs or class_weights, not both.")
    weights = checked_weights("class_weights", class_weights)
    return weights if isinstance(weights, str) else Costs.from_class_weights(weights)


def checked_weights(
    setting: str, weights: ClassWeights
) -> dict[Label, float] | Literal["balanced"]:
    """Refuse what is neither a mapping nor "balanced"."""
    if isinstance(weights, Mapping):
        return dict[Label, float](weights.items())
    if str(weights) != "balanced":
        raise StrategyError(
            f"{setting} is {weights!r:.60}. Give 'balanced', or {{class: weight}} for every class."
        )
    return weights


_OURS = {
    "max_depth": "stop=MaxDepth(n) on a tree's learner, or depth in boosting",
    "min_samples_split": "stop=MinRows(n)",
    "min_impurity_decrease": "stop=MinGain(gain)",
    "min_samples_leaf": "min_leaf",
    "max_leaf_nodes": "max_leaves",
    "monotonic_cst": "monotone",
    "interaction_cst": "interactions",
    "ccp_alpha": "prune=CostComplexity(alpha)",
    "n_estimators": "trees in a forest, or rounds in boosting",
    "learning_rate": "rate",
    "random_state": "seed",
}


def require_known(settings: Mapping[str, object], known: Collection[str]) -> None:
    """Refuse a misspelt setting, or one of scikit-learn's, and say what to write."""
    for name in (name for name in settings if name not in known):
        close = _OURS.get(name) or " or ".join(get_close_matches(name, known))
        raise StrategyError(
            f"There is no setting {name!r}. Use {close or 'one of ' + ', '.join(known)}."
        )


def fields_from(settings: Mapping[str, Any]) -> dict[str, Any]:
    """A recipe's keywords, with the short ways of writing a field written out."""
    fields = dict(settings)
    fields["costs"] = costs_from(fields.get("costs"), fields.pop("class_weights", None))
    short = fields.pop("monotone", None), fields.pop("interactions", None)
    fields["constraints"] = constraints_from(fields.get("constraints", ()), *short)
    return fields


def _varied(recipe: TreeLearner, settings: Settings) -> TreeLearner:
    require_known(settings, Settings.__annotations__)
    return attrs.evolve(recipe, **fields_from(settings))
