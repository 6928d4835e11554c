"""Record the trees of an installed treefold 1.0.0: `python -m tests.release.trees [PATTERN]`.

It records the cases that are new, and again those that match the pattern. Each is also grown with
its sums taken in other orders. If that changes the model, only the depths or trees before the
change are kept, because another correct engine could differ from there on.
"""

import json
import re
import sys
import warnings

import attrs

import treefold
from tests.release.trees.cases import CASES
from tests.release.trees.records import PATH, agreeing, difference, record_of
from tests.release.trees.tables import table, uniform


def disturbed(learner, data):
    """The same problem with other rounding errors."""
    is_boosting = isinstance(learner, treefold.Boosting)
    if isinstance(learner, treefold.Bagging):  # its draws go by the rows' positions
        yield attrs.evolve(data, weights=data.weights * (1 + 1e-11))
        return
    for turn in range(3 if is_boosting else 1):
        lots = uniform(f"turn {turn}", len(data))
        if is_boosting and learner.sample < 1:
            yield attrs.evolve(data, weights=data.weights * (1 + 1e-13 * lots))
        else:
            yield data[lots.argsort()]
    if is_boosting and learner.max_features is None:  # a tie between columns now goes the other way
        schema = attrs.evolve(data.schema, features=data.schema.features[::-1])
        yield attrs.evolve(data, schema=schema, x=data.x[::-1])


def steady_record(learner, data):
    record = record_of(treefold.fit(learner, data, progress=False))
    for other in disturbed(learner, data):
        again = record_of(treefold.fit(learner, other, progress=False))
        if difference(record, again):
            record = {"digests": record["digests"][: agreeing(record["digests"], again["digests"])]}
    return record


def main(pattern="^$"):
    warnings.simplefilter("ignore", treefold.DataWarning)
    print(f"Recording {treefold.__file__}")
    records = dict(map(json.loads, PATH.read_text(encoding="utf-8").splitlines()))
    for name, (learner, source) in CASES.items():
        if name not in records or re.search(pattern, name):
            records[name] = steady_record(learner, table(source))
            if "sums" not in records[name]:
                print(f"{name} depends on rounding after {len(records[name]['digests'])} digests")
    lines = (json.dumps([name, records[name]], separators=(",", ":")) for name in CASES)
    PATH.write_text("\n".join(lines) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main(*sys.argv[1:])
