"""The stated limits. Input past one is refused before any long work starts."""

from treefold.errors import DataError

MAX_ROWS = 2**30 - 1  # a sorted entry keeps two flag bits beside its 30-bit index
MAX_COLUMNS = 100_000
MAX_CLASSES = 10_000
MAX_CATEGORIES = 1_000_000
MAX_DEPTH = 100_000
MAX_MODEL_BYTES = 4 * 2**30
MAX_UNPACKED_BYTES = 4 * 2**30


def require_depth(depth: int) -> None:
    if depth > MAX_DEPTH:
        raise DataError(
            f"The tree is more than {MAX_DEPTH:,} levels deep, the limit. Prune it, or grow it "
            "with a limit on its depth."
        )
