"""A reader who follows a view by its words arrives where `predict` does."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.render.reading import VIEWS, boxes, follow, groups, lines
from treefold import Leaf, predict, to_svg, walk
from treefold.data.encoding import encode_row
from treefold.prediction.one_row import descend, leaves_reached
from treefold.testing import rows, trees


def says(words, prediction):
    if isinstance(prediction, float):
        return float(words.replace(",", "")) == pytest.approx(prediction, rel=1e-3)
    return words == str(prediction)


def predicted(tree, row):
    return predict(tree, [row]).tolist()[0]


@given(trees(), st.data())
def test_following_the_labels_gives_the_prediction(tree, data):
    readings = [boxes(view, tree) for view in VIEWS]
    for row in data.draw(st.lists(rows(tree), min_size=5, max_size=5)):
        is_whole = isinstance(descend(tree.root, encode_row(row, tree.schema)), Leaf)
        for reading in readings:
            assert set(reading) == {address for address, _ in walk(tree)}
            words = follow(reading, row)
            assert says(words, predicted(tree, row)) if is_whole else words is None


@given(trees(), st.data())
def test_a_row_lights_the_leaves_that_predict_it_however_much_is_folded(tree, data):
    row = data.draw(rows(tree))
    picture = to_svg(tree, highlight=row, addresses=True, max_leaves=2)
    nodes = {str(address): node for address, node in walk(tree)}
    lit = [nodes[lines(leaf)[-1]] for leaf in groups(picture, "leaf", "lit")]
    reached = [leaf for leaf, _ in leaves_reached(tree.root, encode_row(row, tree.schema))]
    assert sorted(map(id, lit)) == sorted(map(id, reached))
    (verdict,) = [line for line in lines(picture) if line.startswith("this row → ")]
    assert says(verdict.removeprefix("this row → "), predicted(tree, row))
