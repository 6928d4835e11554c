"""The `treefold` command."""

import os
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from functools import cache, partial

from treefold.cli.arguments import parser
from treefold.cli.output import UsageError, complain
from treefold.data.advice import options_as_flags
from treefold.errors import DataWarning, TreefoldError

# What a shell reports for a program that SIGINT or SIGPIPE ended.
_INTERRUPTED, _PIPE_CLOSED = 130, 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command line, and return its exit status.

    >>> main(["fit", "--sample", "weather", "--max-depth", "0"])
    14 rows...
    0
    """
    warn_once = cache(partial(complain, "warning"))  # though each fold's fit may say the same
    try:
        with options_as_flags(), warnings.catch_warnings():
            warnings.simplefilter("always", DataWarning)
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            _run(arguments)
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        return _PIPE_CLOSED
    except UsageError as error:
        complain("error", error)
        return 2
    except (TreefoldError, OSError, MemoryError) as error:
        complain("error", _reason(error))
        return 1
    return 0


def _run(arguments: Sequence[str] | None) -> None:
    try:
        with suppress(SystemExit):  # how --help and --version end; a mistake is a UsageError
            options = parser().parse_args(arguments)
            options.run(options)
    finally:
        _flush()


def _reason(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "There is not enough memory. Use fewer rows, columns or trees."
    if isinstance(error, OSError) and error.filename:
        return f"Cannot use {error.filename!r}: {error.strerror}."
    if isinstance(error, OSError) and error.strerror:
        return f"Cannot write the output: {error.strerror}."
    return str(error)


def _flush() -> None:
    """Output that cannot be written is dropped, or Python would fail on it again as it exits."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        raise
