"""A model in one short line: digests of its structure, and sums of its numbers."""

import hashlib
import math
from pathlib import Path

from treefold import Leaf, ThresholdSplit, Tree, children

PATH = Path(__file__).with_name("1.0.0.jsonl")
TOLERANCE = 1e-8  # of the sum of a quantity's sizes


def levels(tree):
    level = [tree.root]
    while level:
        yield level
        level = [child for node in level for child in children(node)]


def _structure(node):
    summary = node.summary
    common = f"{summary.rows} {summary.value if summary.classes else ''}"
    if isinstance(node, Leaf):
        return common
    if isinstance(node, ThresholdSplit):
        test = node.threshold
    else:
        test = [sorted(map(str, branch.values)) for branch in node.branches]
    return f"{common} {node.feature} {test} {node.missing}"


def _digest(nodes):
    return hashlib.sha256("\n".join(map(_structure, nodes)).encode()).hexdigest()[:6]


def _sums(numbers):
    """The sum of the sizes, and a sum that also depends on each number's sign and place."""
    numbers = [number for number in numbers if number is not None and math.isfinite(number)]
    mixed = (number * (1 + place * 37 % 101) / 101 for place, number in enumerate(numbers))
    return [float(f"{math.fsum(terms):.11g}") for terms in (map(abs, numbers), mixed)]


def record_of(model):
    """A digest for each depth of a tree, or for each tree of an ensemble, and the sums."""
    if isinstance(model, Tree):
        groups = list(levels(model))
    else:
        groups = [[node for level in levels(tree) for node in level] for tree in model.trees]
    nodes = [node for group in groups for node in group]
    summaries = [node.summary for node in nodes]
    quantities = {
        "gains": [node.gain for node in nodes if not isinstance(node, Leaf)],
        "weights": [summary.weight for summary in summaries],
        "values": [number for s in summaries for number in s.class_weights or [s.value]],
        "impurities": [summary.impurity for summary in summaries],
        "means": [number for s in summaries for number in (s.mean, s.spread)],
    }
    if hasattr(model, "history"):
        quantities["intercept"] = model.intercept
        quantities["losses"] = [*model.history.training, *model.history.validation]
    sums = {name: _sums(numbers) for name, numbers in quantities.items()}
    return {"digests": list(map(_digest, groups)), "sums": sums}


def agreeing(digests, others):
    """How many digests are the same before the first that differs."""
    pairs = zip(digests, others, strict=False)
    return next((i for i, (a, b) in enumerate(pairs) if a != b), min(len(digests), len(others)))


def difference(recorded, found):
    """Where `found` first departs from the record, or None. A record without sums is a prefix."""
    digests, is_whole = recorded["digests"], "sums" in recorded
    same = agreeing(digests, found["digests"])
    if same < len(digests) or (is_whole and same < len(found["digests"])):
        return f"The structure first differs at depth {same} (in an ensemble, at tree {same})."
    for name, sums in recorded.get("sums", {}).items():
        margin = TOLERANCE * sums[0] + 1e-10
        now = found["sums"][name]
        if any(abs(a - b) > margin for a, b in zip(sums, now, strict=True)):
            return f"The structure is the same, but the {name} sum to {now}, not {sums}."
    return None
