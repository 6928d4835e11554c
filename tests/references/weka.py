"""Running Weka's own J48 on data sets, and generating awkward ones to run it on."""

import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

import attrs
import numpy as np

from treefold import Categorical, Dataset, Numeric, Schema, c45
from treefold.pruning import ErrorBased

JAR = Path("/usr/share/java/weka.jar")
INSTALLED = JAR.exists() and shutil.which("javac") is not None

OPTIONS = {
    "-C 0.25 -M 2": c45(),
    "-U -M 2": c45(prune=None),
    "-C 0.1 -M 1": c45(prune=ErrorBased(0.1), min_leaf=1),
    "-S -C 0.5 -M 5": c45(prune=ErrorBased(0.5, raising=False), min_leaf=5),
}


class Answer(NamedTuple):
    leaves: int
    classes: np.ndarray
    probabilities: np.ndarray
    tree: str


def j48(cases, folder):
    """Weka's answer for each (options, training data, test data), all from one Java process."""
    for name, (_, train, test) in enumerate(cases):
        (folder / f"{name}.train.arff").write_text(arff(train))
        (folder / f"{name}.test.arff").write_text(arff(test))
    (folder / "jobs").write_text("".join(f"{n} {case[0]}\n" for n, case in enumerate(cases)))
    source = Path(__file__).with_name("RunJ48.java")
    command = ["java", "-XX:TieredStopAtLevel=1", "-cp", JAR, source, "jobs"]
    subprocess.run(command, cwd=folder, check=True)
    return [answer(folder / f"{name}.txt", len(case[2])) for name, case in enumerate(cases)]


def report(data, folder):
    """What J48 prints when it is run from the command line with its default options."""
    (path := folder / "train.arff").write_text(arff(data))
    command = ["java", "-cp", JAR, "weka.classifiers.trees.J48", "-t", path, "-no-cv"]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def answer(path, rows):
    leaves, *lines = path.read_text().splitlines()
    numbers = np.loadtxt(lines[:rows], ndmin=2)
    return Answer(int(leaves), numbers[:, 0].astype(int), numbers[:, 1:], "\n".join(lines[rows:]))


def arff(data):
    """Categories and classes are written as their positions."""

    def codes(values):
        return "{" + ",".join(str(float(code)) for code in range(len(values))) + "}"

    header = [
        f"@attribute {c.name} {codes(c.values) if isinstance(c, Categorical) else 'numeric'}"
        for c in data.schema.features
    ]
    rows = [
        ",".join(map(repr, cells)).replace("nan", "?") + f",{{{weight!r}}}"
        for *cells, weight in np.vstack([data.x, data.y, data.weights]).T.tolist()
    ]
    return "\n".join(
        ["@relation r", *header, f"@attribute y {codes(data.classes)}", "@data", *rows]
    )


NUMBERS = {
    "real": lambda random, rows: random.normal(size=rows),
    "rounded": lambda random, rows: random.normal(size=rows).round(1),
    "whole": lambda random, rows: random.integers(0, random.integers(2, 12), rows) * 1.0,
    "large": lambda random, rows: 1e9 + random.integers(0, 1000, rows),
    "close": lambda random, rows: random.integers(0, 40, rows) * 4e-6,
    "constant": lambda random, rows: np.full(rows, 3.0),
}


def awkward_table(seed, most_rows=300):
    """Training rows, and those rows followed by as many fresh ones."""
    random = np.random.default_rng(seed)
    size = int(np.exp(random.uniform(np.log(4), np.log(most_rows))))
    rows, classes = 2 * size, int(random.choice([2, 2, 3, 5]))
    features, x, merit = [], [], np.zeros((rows, classes))
    for name in (f"x{position}" for position in range(random.integers(1, 8))):
        if x and random.random() < 0.1:
            features.append(attrs.evolve(features[-1], name=name))
            x.append(x[-1])
            continue
        if random.random() < 0.5:
            count = int(random.choice([1, 2, 2, 3, 4, 8, max(2, size // 3)]))
            cells = random.choice(count, rows, p=random.dirichlet(np.ones(count))) * 1.0
            features.append(Categorical(name, [f"v{code}" for code in range(count)]))
            merit += random.normal(size=(count, classes))[cells.astype(int)]
        else:
            cells = NUMBERS[random.choice(list(NUMBERS))](random, rows)
            features.append(Numeric(name))
            bands = np.quantile(cells, [0.2, 0.5, 0.7]).searchsorted(cells)
            merit += random.normal(size=(4, classes))[bands]
        absent = random.random(rows) < random.choice([0, 0, 0, 0.05, 0.2, 0.6])
        x.append(np.where(absent, np.nan, cells))
    y = (merit + random.choice([0, 0.5, 2]) * random.normal(size=merit.shape)).argmax(axis=1)
    weights = [np.ones(rows), random.integers(1, 5, rows), random.uniform(0.1, 3, rows)]
    schema = Schema(features, "y", [f"c{code}" for code in range(classes)])
    data = Dataset(schema, np.array(x), y, weights[random.choice([0, 0, 0, 1, 2])])
    train = random.integers(0, size, size) if random.random() < 0.2 else np.arange(size)
    return data[train], data
