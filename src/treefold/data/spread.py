"""What the rest of the package knows of rows that stay in a Dask frame's partitions."""

import sys
from abc import abstractmethod
from collections.abc import Callable
from functools import partial
from typing import Any, TypeVar

import attrs

from treefold.data.dataset import Dataset
from treefold.data.schema import Label
from treefold.errors import DataError

R = TypeVar("R")


def is_dask_frame(table: object) -> bool:
    module = sys.modules.get("dask.dataframe")
    return module is not None and isinstance(table, module.DataFrame)


class Incomplete(Dataset[Label]):
    """A data set that has only some of its fields here. To read another is an error."""

    fields: dict[str, Any]
    lack = "The rows are elsewhere."

    def __init__(self, **fields: Any) -> None:
        vars(self)["fields"] = fields

    def __getattr__(self, name: str) -> Any:
        if name in vars(self).get("fields", ()):
            return self.fields[name]
        if name in attrs.fields_dict(Dataset):
            raise DataError(self.lack)
        raise AttributeError(name)

    def __reduce__(self) -> tuple[object, ...]:
        return partial(type(self), **self.fields), ()


class OnWorkers(Incomplete):
    """What `dataset` makes of a Dask frame."""

    lack = (
        "The rows of a Dask frame stay on their workers, so only the functions fit, predict, "
        "predict_proba and bin_edges take one. For anything else, bring some rows here, as with "
        "frame.sample(frac=0.01).compute()."
    )

    @abstractmethod
    def fitted(self, learner: Callable[..., R], run: Any) -> R: ...
