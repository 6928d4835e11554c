"""Small tables that ship with the package."""

from importlib import resources
from importlib.resources.abc import Traversable
from typing import Literal, TypeAlias, get_args

from treefold.data.advice import listed
from treefold.data.dataset import Dataset
from treefold.data.reading import read_csv
from treefold.errors import DataError

Sample: TypeAlias = Literal["iris", "lenses", "penguins", "weather"]

SAMPLES: tuple[Sample, ...] = get_args(Sample)


def load_sample(name: Sample) -> Dataset[str]:
    """One of four small classification tables.

    - "iris": 150 flowers, 4 measurements (E. Anderson; R. A. Fisher, 1936).
    - "lenses": 24 patients, 4 categorical columns (J. Cendrowska, 1987).
    - "penguins": 344 birds, mixed columns with gaps (K. Gorman, Palmer Station LTER).
    - "weather": 14 days, 4 categorical columns (J. R. Quinlan, 1986).

    >>> load_sample("penguins")
    <Dataset: 344 rows, 7 features, target 'species' (3 classes)>
    """
    with resources.as_file(sample_file(name)) as path:
        return read_csv(path, labels=str)


def sample_file(name: str) -> Traversable:
    if name not in SAMPLES:
        raise DataError(f"There is no sample {name!r}. Use one of {listed(SAMPLES)}.")
    return resources.files("treefold.data") / "tables" / f"{name}.csv"
