"""Ways to damage a model file. The random ones take its bytes and a `random.Random`."""

import base64
import json
import math

import numpy as np
from toolz import groupby

ODD_NUMBERS = [-2, -1, 0, 1, 2, 3, 100, 2**31 - 1, -(2**31), 0.5, 1e308, -1e308, 5e-324]
ODD_VALUES = [*ODD_NUMBERS, 2**63, 10**400, None, True, "", "blend", "\udc80", [], [[]], {}]
ODD_VALUES += [{"float": text} for text in ("nan", "inf", "-inf")]


def holder(document, place):
    for step in place[:-1]:
        document = document[step]
    return document


def put(document, place, value):
    holder(document, place)[place[-1]] = value


def column_of(values):
    is_whole = all(type(value) is int for value in values)
    array = np.array(values, "<i4" if is_whole else "<f8")
    return {"type": array.dtype.name, "data": base64.b64encode(array.tobytes()).decode()}


def places(value, place=()):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield (*place, key), item
        if isinstance(item, dict | list):
            yield from places(item, (*place, key))


def changed_value(contents, chance):
    """Each role, such as a node's threshold, is as likely as any other, however many fill it."""
    document = json.loads(contents)
    known = list(places(document))
    roles = groupby(lambda pair: tuple(step for step in pair[0] if type(step) is str), known)
    alike = chance.choice(list(roles.values()))
    place, _ = chance.choice(alike)
    if chance.random() < 0.2:
        del holder(document, place)[place[-1]]
    else:
        others = [item for _, item in chance.choice([alike, known])]
        value = chance.choice(chance.choice([ODD_VALUES, others]))
        put(document, place, json.loads(json.dumps(value)))
    return json.dumps(document).encode()


def changed_column(contents, chance):
    document = json.loads(contents)
    columns = [(place, item) for place, item in places(document) if place[-2:-1] == ("columns",)]
    if not columns:
        return changed_value(contents, chance)
    place, column = chance.choice([pair for pair in columns if pair[1]["data"]])
    values = np.frombuffer(base64.b64decode(column["data"]), column["type"]).tolist()
    i, j = chance.choices(range(len(values)), k=2)
    if chance.random() < 0.5:
        values[i], values[j] = values[j], values[i]
    else:
        values[i] = chance.choice([*ODD_NUMBERS, math.nan, math.inf])
    put(document, place, column_of(values))
    return json.dumps(document).encode()


def changed_bytes(contents, chance):
    start, cut = chance.randrange(len(contents)), chance.randrange(3)
    pasted = chance.choice([chance.randbytes(cut), bytes(chance.choices(contents, k=cut))])
    return contents[:start] + pasted + contents[start + cut :]
