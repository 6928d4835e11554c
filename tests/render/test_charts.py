"""The small charts put their marks where the figures say."""

import math
import re

import numpy as np
import pytest

from tests.render.reading import groups, lines, parsed
from tests.support import table
from treefold import (
    Boosted,
    Categorical,
    DataError,
    History,
    Importances,
    Numeric,
    PartialDependence,
    Schema,
    ShapValues,
    Time,
    ValidatedPath,
    chart,
    dataset,
    explain,
    fit,
    gradient_boosting,
    partial_dependence,
    predict_proba,
    random_forest,
    shap_values,
)
from treefold.metrics import CalibrationCurve, calibration_curve, lift_curve, roc_curve
from treefold.pruning import PruningPath
from treefold.render.palette import ramp_colour

BLUE, ORANGE, RED = "#0072b2", "#e69f00", "#d55e00"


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
        ValidatedPath((0.0,), (1,), (0.0,), (0.5,), (math.nan,), 0, metric="roc_auc"),
        CalibrationCurve((0.0,), (0.0,), (1.0,), "a"),
        PartialDependence(Time("day"), (0.5,), "y", ("y",), ((0.0,),)),
        ShapValues(np.zeros((1, 1, 1)), np.ones((1, 1)), np.full((1, 1), np.nan), ("a",)),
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


def test_curves_are_drawn_together_each_with_its_figure():
    actual = ["a", "b", "a", "b"]
    drawn = chart(
        {"fair": roc_curve(actual, [1, 2, 3, 4]), "best": roc_curve(actual, [1, 2, 1, 2])}
    )
    assert curve(drawn, ORANGE) == [0, 280, 0, 0, 280, 0]
    assert lines(drawn.svg)[1:5] == [
        "fair",
        "area under the curve 0.750",
        "best",
        "area under the curve 1.000",
    ]
    with pytest.raises(DataError, match="one kind and for one class"):
        chart({name: lift_curve(actual, [1, 2, 3, 4], positive=name) for name in "ab"})


def test_calibration_of_a_rare_class_fills_the_plot():
    drawn = chart(CalibrationCurve((0.02, 0.08), (0.04, 0.1), (5.0, 5.0), "bad"))
    assert curve(drawn, BLUE) == [56, 168, 224, 0]
    assert "predicted probability of bad" in lines(drawn.svg)


def test_dependence_counts_the_categories_that_were_not_tried():
    result = PartialDependence(Categorical("x", [*"abcde"]), ("a", "c"), "y", ("y",), ((1.0, 2.0),))
    assert "3 more not shown" in lines(chart(result).svg)


def test_dependence_is_of_the_second_of_two_classes_unless_one_is_named():
    result = PartialDependence(Numeric("x"), (0.0, 1.0), "p", (0, 1), ((1.0, 0.0), (0.0, 1.0)))
    assert curve(chart(result), BLUE) == [0, 220, 420, 0]
    assert curve(chart(result, output=0), BLUE) == [0, 0, 420, 220]
    with pytest.raises(DataError, match="no output 2"):
        chart(result, output=2)


SHAP = ShapValues(
    np.array([[1.0, -4.0], [-1.0, 1.0]]),
    np.full(2, 4.0),
    np.array([[9.0, np.nan], [2.0, 5.0]]),
    ("a", "b"),
    "y",
)


def test_a_waterfall_runs_from_the_mean_to_the_rows_output():
    drawn = chart(SHAP, row=0)
    assert lines(drawn.svg)[1:9] == [
        "on average",
        "4",
        "b is missing",
        "-4",
        "a = 9",
        "+1",
        "this row",
        "1",
    ]
    bars = [marks.find("rect") for marks in groups(drawn.svg, "marks")][1:3]
    assert [(bar.get("x"), bar.get("width"), bar.get("fill")) for bar in bars] == [
        ("0", "360", BLUE),
        ("0", "90", RED),
    ]
    with pytest.raises(DataError, match="not among 2 rows"):
        chart(SHAP, row=2)


def test_a_summary_ranks_features_and_colours_dots_by_value():
    drawn = chart(SHAP)
    assert lines(drawn.svg)[1:3] == ["b", "a"]
    dots = groups(drawn.svg, "marks")[1].iter("path")
    places = {dot.get("stroke"): float(dot.get("d")[1:].split()[0]) for dot in dots}
    assert places == {ramp_colour(0): 216, ramp_colour(1): 360}  # on an axis from -4 to 1


@pytest.mark.parametrize("name", ['<script>&"]]>', "W" * 300, "年齢\n" * 50])
def test_names_stay_text_and_inside_the_picture(name):
    columns = {name: [name, "b", "c"] * 4, "big": np.arange(-6, 6) * 1e9}
    data = dataset(columns, [name, "b", "c", "c"] * 3)
    forest = fit(random_forest(trees=2), data)
    charts = [
        *(chart(partial_dependence(forest, data, feature)) for feature in columns),
        *(chart(shap_values(forest, data), row=row, output=name) for row in (None, 0)),
        chart(explain(forest, [name, 0])),
        chart({name: calibration_curve(data.target, predict_proba(forest, data), positive=name)}),
    ]
    for drawn in charts:
        picture = parsed(drawn.svg)
        assert {element.tag for element in picture.iter()} <= {
            "svg",
            "g",
            "rect",
            "path",
            "text",
            "title",
        }
        assert float(picture.get("width")) < 750
        assert all(float(line.get("x")) >= 0 for line in picture.findall("text"))
