"""Reading delimited text files."""

import csv
import gzip

from treefold.data.building import dataset


def read_csv(path, target=None, *, categorical=(), **options):
    """A first, plain reader."""
    with (gzip.open if str(path).endswith(".gz") else open)(path, "rt", encoding="utf-8") as file:
        header, *rows = csv.reader(file)

    def typed(name, cells):
        for kind in () if name in categorical else (int, float):
            try:
                return [kind(cell) if cell else None for cell in cells]
            except ValueError:
                pass
        return [cell or None for cell in cells]

    table = {name: typed(name, cells) for name, cells in zip(header, zip(*rows))}
    return dataset(table, target, categorical=categorical, **options)
