"""Opening the pickles of earlier releases."""

from typing import Any, TypeVar

import attrs

C = TypeVar("C", bound=type)


def remade(cls: C) -> C:
    """Have an attrs class unpickled by its constructor.

    A field that was added since the pickle was made takes its default, and arrays are frozen again.
    """
    target: Any = cls
    aliases = {field.name: field.alias for field in attrs.fields(target)}

    def restore(self: object, state: dict[str, object]) -> None:
        target.__init__(self, **{aliases[name]: value for name, value in state.items()})

    target.__setstate__ = restore
    return cls
