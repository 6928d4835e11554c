"""`fit`, and the threads, executor and progress bar that it lends to a learner."""

import inspect
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import attrs

from treefold._parallel.executors import Executor, results_from
from treefold._parallel.progress import Advance, progress_bar, quiet
from treefold._parallel.threads import Threads, started
from treefold.data.dataset import Dataset
from treefold.data.schema import L
from treefold.data.spread import OnWorkers
from treefold.errors import DataError, StrategyError
from treefold.model.ensembles import Model
from treefold.model.tree import Tree

S = TypeVar("S")
T = TypeVar("T")
R = TypeVar("R")
FeatureCount: TypeAlias = int | float | Literal["sqrt", "log2"] | None

__all__ = ["Executor", "GrowsTree", "Learner", "Run", "fit", "require_learner", "running"]


@attrs.frozen
class Run:
    """The threads, executor and progress bar of one `fit`. Pass it on to any inner learner.

    Attributes:
        seed: In a forest, the tree's own. A learner that draws anything at random draws by it.
        max_features: In a random forest, how many features each node is to draw.

    >>> from treefold import cart, load_sample
    >>> def on_even_rows(data, run):
    ...     return cart()(data[::2], run)
    >>> fit(on_even_rows, load_sample("iris")).root.summary.rows
    75
    """

    threads: Threads = attrs.field(factory=Threads)
    progress: bool | None = False
    executor: Executor | None = None
    seed: int | None = attrs.field(default=None, kw_only=True)
    max_features: FeatureCount = attrs.field(default=None, kw_only=True)

    def map(
        self,
        function: Callable[[S, T, "Run"], R],
        shared: S,
        items: Sequence[T],
        *,
        label: str = "",
        side_by_side: bool = False,
    ) -> list[R]:
        """`function(shared, item, run)` for each item, on the executor if there is one.

        Otherwise the items take turns with all the threads, or run `side_by_side` with one each.
        """
        with self.reporting(len(items), label) as advance:
            if self.executor is not None:
                task = _Alone(function, self.seed, self.max_features)
                return results_from(self.executor, task, shared, items, advance)
            spread = side_by_side and len(items) >= self.threads.count
            threads = self.threads.alone() if spread else self.threads
            inner = attrs.evolve(self, threads=threads, progress=False)

            def counted(item: T) -> R:
                result = function(shared, item, inner)
                advance(1)
                return result

            return self.threads.map(counted, items) if spread else list(map(counted, items))

    @contextmanager
    def reporting(self, total: float, label: str) -> Iterator[Advance]:
        """A function to call with each amount of progress towards `total`."""
        with progress_bar(total, label, self.progress) as advance:
            yield advance


@attrs.frozen
class _Alone:
    """A task for an executor's worker, which gets one thread."""

    function: Callable[..., object]
    seed: int | None
    max_features: FeatureCount

    def __call__(self, shared: object, item: object) -> object:
        return self.function(shared, item, Run(seed=self.seed, max_features=self.max_features))


@contextmanager
def running(
    *, threads: int | None = None, progress: bool | None = None, executor: Executor | None = None
) -> Iterator[Run]:
    """The `Run` that these arguments of `fit` ask for."""
    if executor is not None and not hasattr(executor, "submit"):
        raise StrategyError(
            f"executor must be a concurrent.futures executor or a Dask client, not {executor!r}."
        )
    with quiet(progress is False), started(threads) as pool:
        yield Run(pool, progress, executor)


class Learner(Protocol):
    """Anything that turns a `Dataset` and a `Run` into a model.

    >>> from treefold import cart, random_forest
    >>> learners: list[Learner] = [cart(), random_forest()]
    """

    def __call__(self, data: Dataset[L], run: Run, /) -> Model[L]: ...


class GrowsTree(Protocol):
    """A learner whose model is one tree."""

    def __call__(self, data: Dataset[L], run: Run, /) -> Tree[L]: ...


def require_learner(learner: Any) -> None:
    """Refuse what cannot be a learner, such as a recipe that was not called."""
    try:
        inspect.signature(learner).bind("data", "run")
    except (TypeError, ValueError):
        raise StrategyError(
            f"Expected a learner such as cart(), with its brackets, not {learner!r:.80}."
        ) from None


def fit(
    learner: Callable[[Dataset[L], Run], R],
    data: Dataset[L],
    *,
    threads: int | None = None,
    progress: bool | None = None,
    executor: Executor | None = None,
) -> R:
    """Learn a model from data.

    Args:
        learner: From a recipe such as `cart()` or `random_forest()`.
        data: From `dataset` or `read_table`.
        threads: How many to use; by default one per core. The model does not depend on it.
        progress: Whether to show a bar; by default, on a long fit in a terminal or notebook.
        executor: A `concurrent.futures` executor or Dask client to grow a forest's trees on. For
            data from a Dask frame, the client whose workers hold the rows.

    >>> from treefold import id3, load_sample
    >>> fit(id3(), load_sample("weather")).root.feature
    'outlook'
    """
    if not isinstance(data, Dataset):
        raise DataError(
            f"fit(learner, data) needs a Dataset, not a {type(data).__name__}. "
            "Make one with dataset(table, target) or read_csv(path)."
        )
    require_learner(learner)
    with running(threads=threads, progress=progress, executor=executor) as run:
        return data.fitted(learner, run) if isinstance(data, OnWorkers) else learner(data, run)
