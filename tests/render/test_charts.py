"""The small charts put their marks where the figures say."""

import math
import re

import pytest

from tests.render.reading import groups, lines, parsed
from tests.support import table
from treefold import (
    Boosted,
    DataError,
    History,
    Importances,
    Schema,
    ValidatedPath,
    chart,
    fit,
    gradient_boosting,
)
from treefold.metrics import roc_curve
from treefold.pruning import PruningPath

BLUE, RED = "#0072b2", "#d55e00"


def curve(drawn, colour):
    """The pixels of a line's points, across and down by turns."""
    (line,) = [p for p in groups(drawn.svg, "marks")[0].iter("path") if p.get("stroke") == colour]
    return list(map(float, re.findall(r"[-\d.]+", line.get("d"))))


def test_importances_are_ranked_bars_in_proportion():
    drawn = chart(Importances(("age", "income"), (0.25, 0.75)))
    bars = [float(r.get("width")) for r in parsed(drawn.svg).iter("rect") if r.get("fill") == BLUE]
    assert lines(drawn.svg)[1:5] == ["income", "0.750", "age", "0.250"]
    assert bars[0] == pytest.approx(3 * bars[1])
    assert drawn._repr_svg_() == drawn.svg


def test_features_left_out_are_counted():
    many = Importances(tuple(map(str, range(50))), tuple(range(50)))
    assert "30 more not shown" in lines(chart(many).svg)


def test_a_validated_path_shows_both_errors_and_the_choice():
    path = ValidatedPath((0.0, 0.1, 0.3), (4, 2, 1), (0.0, 0.2, 0.5), (0.3, 0.25, 0.5), (0,) * 3, 1)
    drawn = chart(path)
    assert curve(drawn, BLUE)[1::2] == [220, 132, 0]
    assert curve(drawn, RED)[1::2] == [88, 110, 0]
    assert "chosen: 2 leaves" in lines(drawn.svg)


def test_a_history_marks_the_rounds_kept():
    model = fit(gradient_boosting(rounds=2, depth=1, history=True), table("cpu"))
    history = History("squared", training=(4.0, 2.0, 0.0), validation=(4.0, 3.0, 4.0))
    drawn = chart(Boosted(model.trees, model.schema, history=history))
    assert curve(drawn, RED) == [140, 0, 280, 55, 420, 0]
    assert "kept: 2 rounds" in lines(drawn.svg)
    assert len(curve(chart(model), BLUE)) == 4


def test_a_roc_curve_is_drawn_with_its_area():
    drawn = chart(roc_curve(["a", "b", "a", "b"], [0.1, 0.4, 0.5, 0.9]))
    assert curve(drawn, BLUE) == [0, 280, 0, 140, 140, 140, 140, 0, 280, 0]
    assert "area under the curve 0.750" in lines(drawn.svg)


@pytest.mark.parametrize(
    "result",
    [
        Importances((), ()),
        Importances(("a", "b"), (0.0, 0.0)),
        Importances(("a", "b"), (math.nan, math.inf), (math.nan, math.nan)),
        Importances(("a", "b"), (1e-200, 1e200)),
        PruningPath((0.0,), (1,), (0.0,)),
        History(training=(0.0,)),
        History(training=(1.0, math.inf, math.nan)),
        History(training=(1e9, 1e9 + 1e-3)),
    ],
)
def test_degenerate_results_leave_every_coordinate_a_number(result):
    assert not re.search(r'="[^"]*(nan|inf)', chart(result).svg)


def test_what_cannot_be_drawn_is_refused():
    with pytest.raises(DataError, match="cannot draw a Schema"):
        chart(Schema([]))
    with pytest.raises(DataError, match="no history"):
        chart(History())
