"""The errors and warnings that treefold raises."""

from treefold._display.abridging import short_message


class TreefoldError(Exception):
    """The base of every error that treefold raises on purpose.

    >>> issubclass(DataError, TreefoldError)
    True
    """

    def __str__(self) -> str:
        return short_message(super().__str__(), "error.args[0]")


class DataError(TreefoldError, ValueError):
    """A table, row, file of data or hand-written tree cannot be used as given.

    >>> from treefold import dataset
    >>> try:
    ...     dataset({"x": [1, 2]}, "y")
    ... except DataError as error:
    ...     print("'y'" in str(error))
    True
    """


class StrategyError(TreefoldError, ValueError):
    """A criterion, rule, pruner, loss or setting is faulty, or does not suit the data.

    >>> from treefold.stopping import MaxDepth
    >>> MaxDepth(-1)
    Traceback (most recent call last):
    treefold.errors.StrategyError: MaxDepth: depth must be a whole number of at least 0, not -1.
    """


class FormatError(TreefoldError):
    """A model file cannot be read, or a model cannot be written in the format asked for.

    >>> issubclass(FormatError, TreefoldError)
    True
    """


class MissingExtraError(TreefoldError, ImportError):
    """A feature needs an optional package; the message says which extra to install.

    >>> issubclass(MissingExtraError, ImportError)
    True
    """


class DataWarning(UserWarning):
    """The data can be used, but is probably not what was meant.

    >>> issubclass(DataWarning, UserWarning)
    True
    """

    def __str__(self) -> str:
        return short_message(super().__str__(), "warning.args[0]")
