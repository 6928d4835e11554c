"""Measure the characters' widths. `python -m tests.render.widths` renews the file of them."""

import json
import math
import shutil
import subprocess
import unicodedata

import pytest
from toolz import groupby

from tests.support import ROOT

FILE = ROOT / "src/treefold/render/assets/widths.json"
LAST = 0x27FF  # the alphabets, punctuation, currencies, arrows, operators and dingbats

# Hundredths of an em, for the common characters that are wider in Verdana or Arial, or when kerned.
WIDER = {
    "regular": {
        35: "j", 36: " ", 37: ",.", 43: "Ir", 46: "()-/:;[\\]|", 50: "J", 56: "?", 60: "k", 61: "F",
        64: "*_`", 67: "EPY", 69: "S", 70: "K", 73: "CR", 100: "→", 102: "@", 108: "%",
    },
    "bold": {
        34: "'", 41: "j", 48: "-", 55: "()I[]|", 56: "J", 59: '"', 60: "z", 62: "?", 67: "x",
        69: "/\\", 71: "T", 72: "$*_`0123456789", 74: "Y", 79: "R", 85: "N", 87: "#+<=>^~≤±−",
        98: "w", 100: "→", 105: "…", 106: "m", 113: "W", 128: "%",
    },
}  # fmt: skip


def dejavu(weight):
    """The file of DejaVu Sans. The test is skipped without it."""
    query = ["fc-match", "--format=%{file}", f"DejaVu Sans:{weight}"]
    path = subprocess.check_output(query, text=True) if shutil.which("fc-match") else ""
    if "DejaVuSans" not in path:
        pytest.skip("DejaVu Sans is not installed")
    return path


def measured(weight):
    """Each width in hundredths of an em, with the characters that have it."""
    font = pytest.importorskip("fontTools.ttLib").TTFont(dejavu(weight))
    widths = {
        chr(code): math.ceil(100 * font["hmtx"][glyph][0] / font["head"].unitsPerEm)
        for code, glyph in font.getBestCmap().items()
        if code <= LAST and unicodedata.category(chr(code))[0] not in "CM"
    }
    widths |= {letter: width for width, group in WIDER[weight].items() for letter in group}
    groups = groupby(widths.get, sorted(widths))
    return {str(width): "".join(groups[width]) for width in sorted(groups) if width}


if __name__ == "__main__":
    table = {weight: measured(weight) for weight in WIDER}
    FILE.write_text(json.dumps(table, ensure_ascii=False, indent=1) + "\n", encoding="utf-8")
