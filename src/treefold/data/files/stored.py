"""A file's bytes, unpacked if its extension says that they are packed."""

import gzip
import io
import lzma
import mmap
import os
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeAlias

from treefold._checks.limits import MAX_UNPACKED_BYTES
from treefold.data.advice import listed, shown
from treefold.data.files.foreign import PARQUET
from treefold.data.files.text import Bytes
from treefold.errors import DataError

FilePath: TypeAlias = str | os.PathLike[str]

_MAPPED_BYTES = 2**25  # a smaller file is quick to copy, and Windows locks one that is mapped
_UNMEASURED_BYTES = 2**28  # past this, a file is held in memory only once its size is known


def as_path(path: FilePath) -> Path:
    if not isinstance(path, str | os.PathLike):
        raise DataError(f"{shown(path)} is not a file's path. For a table in memory, use dataset.")
    return Path(path)


def extension(path: Path) -> str:
    """The extension that names the format, which is the one before any for packing."""
    return (path.with_suffix("") if path.suffix.lower() in _UNPACKERS else path).suffix.lower()


def read_bytes(path: Path) -> Bytes:
    try:
        stored = _contents(path)
    except (OSError, ValueError) as error:
        reason = getattr(error, "strerror", None) or error
        raise DataError(f"Cannot read {str(path)!r}: {reason}. Check the path.") from None
    unpack = _UNPACKERS.get(path.suffix.lower())
    # t.parquet.gz is most often packed inside.
    if unpack is None or stored[: len(PARQUET)] == PARQUET:
        return stored
    try:
        kept, size = [], 0
        for piece in _pieces(unpack, stored):
            if (size := size + len(piece)) <= _UNMEASURED_BYTES:
                kept.append(piece)
        return b"".join(kept if size <= _UNMEASURED_BYTES else _pieces(unpack, stored))
    except DataError:
        raise
    except _DAMAGE as error:
        raise DataError(
            f"Cannot unpack {str(path)!r}: {error}. Get a whole {path.suffix} file."
        ) from None


def _contents(path: Path) -> Bytes:
    with path.open("rb") as file:
        if os.fstat(file.fileno()).st_size >= _MAPPED_BYTES:
            with suppress(OSError):  # not every file system can map
                return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)
        return file.read()


def _pieces(unpack: Callable[[io.BytesIO], Any], packed: Bytes) -> Iterator[bytes]:
    size = 0
    with unpack(io.BytesIO(packed)) as file:
        while piece := file.read(2**20):
            if (size := size + len(piece)) > MAX_UNPACKED_BYTES:
                raise DataError(
                    f"The file unpacks to more than the limit of {MAX_UNPACKED_BYTES:,} bytes. "
                    "Unpack it yourself, or use fewer rows."
                )
            yield piece


def _only_member(packed: io.BytesIO) -> Any:
    archive = zipfile.ZipFile(packed)
    # A Mac adds hidden files of its own to every archive.
    names = [n for n in archive.namelist() if n[-1:] != "/" and not Path(n).name.startswith(".")]
    if len(names) != 1:
        raise DataError(
            f"The archive holds {len(names):,} files ({listed(names, 4)}), not one. Unpack it, "
            "and name the file that has the table."
        )
    return archive.open(names[0])


def _by_arrow(codec: str) -> Callable[[io.BytesIO], Any]:
    def unpack(packed: io.BytesIO) -> Any:
        import pyarrow as pa

        return pa.input_stream(pa.py_buffer(packed.getvalue()), compression=codec)

    return unpack


_UNPACKERS: dict[str, Callable[[io.BytesIO], Any]] = {
    ".gz": gzip.open,
    ".bz2": _by_arrow("bz2"),
    ".xz": lzma.open,
    ".zst": _by_arrow("zstd"),
    ".zip": _only_member,
}
_DAMAGE = (
    *(OSError, EOFError, ValueError, RuntimeError),
    *(zlib.error, lzma.LZMAError, zipfile.BadZipFile),
)
