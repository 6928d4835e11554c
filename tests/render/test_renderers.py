"""Text stays in its room in renderers that ignore `textLength`.

The browser's tests show that the rooms do not overlap.
"""

import io
import json
import math
import shutil
import string
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from tests.render import widths
from tests.render.examples import NAMES, fitted, grown, named
from tests.render.reading import parsed
from tests.support import table
from treefold import Importances, chart, to_svg
from treefold.render.drawing import LARGE, SMALL, TEXT_STYLE, column, document, text

PITCH, INDENT, SHEET = 30, 10, 700
STYLES = [(SMALL, False), (SMALL, True), (LARGE, True)]
WORDS = ["Щёлково ЖЮФ", "ΩΨΦ ωψφ", "Œuvre Æß", "مرحبا بالعالم", "שלום", "€‰™©", "😀😀😀", "年齢"]


def rsvg(picture):
    if not shutil.which("rsvg-convert"):
        pytest.skip("librsvg is not installed")
    return subprocess.check_output(["rsvg-convert"], input=picture)


def cairosvg(picture):
    return pytest.importorskip("cairosvg").svg2png(picture)


def overflowing(render, texts):
    """The lines whose ink goes past their stated width, when each is drawn on a row of its own."""
    widths.dejavu("regular")
    rooms = [float(line.attrib.pop("textLength")) for line in texts]
    for row, line in enumerate(texts):
        line.attrib.update(x=str(INDENT), y=str(PITCH * row + 20), fill="black")
    size = f'width="{SHEET}" height="{PITCH * len(texts)}"'
    body = "".join(ElementTree.tostring(line, "unicode") for line in texts)
    png = render(
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} {TEXT_STYLE}>{body}</svg>'.encode()
    )
    alpha = np.array(pytest.importorskip("PIL.Image").open(io.BytesIO(png)).getchannel("A"))
    inked = (alpha > 64).reshape(len(texts), PITCH, SHEET).any(axis=1)
    assert inked.any(axis=1).all()
    return [
        line.text
        for line, room, ink in zip(texts, rooms, inked, strict=True)
        if ink[INDENT + math.ceil(room) + 1 :].any()
    ]


def distinct_lines(*pictures):
    found = (line for picture in pictures for line in parsed(picture).iter("text"))
    return list({(line.text, line.get("textLength")): line for line in found}.values())


@pytest.mark.parametrize("render", [rsvg, cairosvg])
def test_every_line_fits_its_room(render):
    runs = [character * 12 for character in string.printable[:94]]
    texts = distinct_lines(
        to_svg(grown("penguins"), data=table("penguins"), gains=True, addresses=True),
        to_svg(grown("cpu")),
        to_svg(grown("watermelon_2")),
        to_svg(fitted([1e-300, 1 / 3], [1e100, -1e-100])),
        chart(Importances(("W" * 80, "c"), (0.5, -0.2))).svg,
        *(to_svg(named(name)) for name in [*NAMES, *WORDS]),
        document(column(*(text(run, size, bold=b) for run in runs for size, b in STYLES)), ""),
    )
    assert overflowing(render, texts) == []


@pytest.mark.parametrize("render", [rsvg, cairosvg])
def test_the_check_sees_a_line_that_is_too_long(render):
    (line,) = [t for t in distinct_lines(to_svg(grown("weather"))) if t.text == "14 rows"]
    line.text = "140 rows"
    assert overflowing(render, [line]) == ["140 rows"]


def test_the_file_of_widths_is_current():
    stored = json.loads(widths.FILE.read_bytes())
    assert stored == {weight: widths.measured(weight) for weight in ("regular", "bold")}
