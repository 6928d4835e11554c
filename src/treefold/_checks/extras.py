"""Importing optional packages."""

from collections.abc import Iterator
from contextlib import contextmanager

from treefold.errors import MissingExtraError


@contextmanager
def needs_extra(extra: str, feature: str) -> Iterator[None]:
    """Wrap the import of an optional package, so that its absence says what to install."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise MissingExtraError(
            f"{feature} needs the package {error.name!r}. Install treefold with its {extra!r} "
            f"extra: pip install '.[{extra}]' in the project's folder."
        ) from error
