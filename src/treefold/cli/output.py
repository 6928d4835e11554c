"""Writing to terminals, pipes and files."""

import sys
from pathlib import Path
from typing import TextIO

from treefold._display.text import one_line

_IN_ASCII = str.maketrans("├│└─•", "||`-*") | str.maketrans({"→": "->", "≤": "<=", "…": "..."})


class UsageError(Exception):
    """The flags do not make sense together."""


def say(text: str) -> None:
    """Print text for a person, in whatever characters the terminal has."""
    print(_printable(text, sys.stdout))


def complain(kind: str, message: object) -> None:
    print(_printable(f"treefold: {kind}: {one_line(str(message))}", sys.stderr), file=sys.stderr)


def write(content: str | bytes, path: str | None) -> None:
    """Write for a program, to a file or else standard output. Text is UTF-8 in any locale."""
    if isinstance(content, str):
        content = (content.removesuffix("\n") + "\n").encode(errors="backslashreplace")
    if path is not None:
        Path(path).write_bytes(content)
    elif sys.stdout.isatty():
        say(content.decode().removesuffix("\n"))
    else:
        sys.stdout.flush()
        sys.stdout.buffer.write(content)


def check_destination(flag: str, path: str | None, *inputs: str | None) -> None:
    """Refuse, before the work starts, a file that cannot be made or that is an input."""
    if path is None:
        return
    file = Path(path)
    if file.is_dir() or not file.parent.is_dir():
        raise UsageError(f"{flag} needs a file in a folder that exists, not {path!r}.")
    if file.is_file() and any(i and Path(i).exists() and file.samefile(i) for i in inputs):
        raise UsageError(f"{flag} would overwrite the input {path!r}. Name another file.")


def _printable(text: str, stream: TextIO) -> str:
    encoding = stream.encoding or "utf-8"
    try:
        text.encode(encoding)
    except UnicodeEncodeError:
        return text.translate(_IN_ASCII).encode(encoding, "backslashreplace").decode(encoding)
    return text
