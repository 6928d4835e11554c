"""A kernel's compiled code on disk. Any trouble with it only costs a compile.

There is one `.nbc` file for each list of argument types. It is replaced whole, and starts with a
checksum of its content, the types and the kernel's fingerprint, so a file that is damaged, stale
or misplaced is simply not found. The `.nbi` file holds the fingerprint alone. It tells what a
kernel will cost before numba is imported, and is never trusted for more.
"""

import hashlib
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import attrs

_CHECKSUM_BYTES = 32


@attrs.frozen
class Cache:
    """The files of one kernel. They are read from any of the folders, and written to the first
    that takes them."""

    folders: tuple[Path, ...]
    name: str
    digest: bytes

    def is_warm(self) -> bool:
        """Whether this version of the kernel has been saved, for some types."""
        return self.digest in self._read(self._index)

    def load(self, key: str) -> bytes | None:
        for content in self._read(self._file(key)):
            checksum, code = content[:_CHECKSUM_BYTES], content[_CHECKSUM_BYTES:]
            if checksum == self._checksum(key, code):
                self._mark_warm()
                return code
        return None

    def save(self, key: str, code: bytes) -> None:
        if self._write(self._file(key), self._checksum(key, code) + code):
            self._mark_warm()

    @property
    def _index(self) -> str:
        return f"{self.name}.nbi"

    def _file(self, key: str) -> str:
        return f"{self.name}.{hashlib.sha256(key.encode()).hexdigest()[:12]}.nbc"

    def _checksum(self, key: str, code: bytes) -> bytes:
        return hashlib.sha256(self.digest + key.encode() + code).digest()

    def _mark_warm(self) -> None:
        if not self.is_warm():
            self._write(self._index, self.digest)

    def _read(self, file: str) -> Iterator[bytes]:
        for folder in self.folders:
            with suppress(OSError):
                yield (folder / file).read_bytes()

    def _write(self, file: str, content: bytes) -> bool:
        for folder in self.folders:
            draft = folder / f"{file}.{os.urandom(6).hex()}"
            try:
                folder.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(content)
                draft.replace(folder / file)
                return True
            except OSError:
                with suppress(OSError):
                    draft.unlink()
        return False


def cache_for(source: Callable[..., Any], digest: bytes) -> Cache:
    """In `NUMBA_CACHE_DIR` if that is set; otherwise beside the source, or in the user's cache."""
    file = Path(source.__code__.co_filename).absolute()
    own = f"{file.parent.name}_{hashlib.sha256(os.fsencode(file.parent)).hexdigest()[:16]}"
    if chosen := os.environ.get("NUMBA_CACHE_DIR"):
        folders = [Path(chosen).absolute() / own]
    else:
        folders = [file.parent / "__pycache__"] if file.is_file() else []
        with suppress(RuntimeError):  # the user has no home
            folders.append(_user_cache() / "treefold" / own)
    name = f"{file.stem}.{source.__name__}.{sys.implementation.cache_tag}"
    return Cache(tuple(folders), name, digest)


def _user_cache() -> Path:
    chosen = os.environ.get("LOCALAPPDATA" if os.name == "nt" else "XDG_CACHE_HOME")
    usual = "Library/Caches" if sys.platform == "darwin" else ".cache"
    return Path(chosen) if chosen else Path.home() / usual
