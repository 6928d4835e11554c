"""Every release loads the files in saved/ and gives their answers. They are never rewritten."""

import json

import pytest

from tests.export.record import SAVED, answers
from treefold import load, save
from treefold.export.saved import document

CURRENT = sorted(SAVED.glob(f"v{document.VERSION}-*.model.json"))


def test_the_current_version_has_a_file_of_each_kind():
    kinds = {json.loads(path.read_bytes())["model"] for path in CURRENT}
    assert kinds == {"tree", "forest", "boosted"}


@pytest.mark.parametrize("path", sorted(SAVED.glob("*.model.json")), ids=lambda path: path.name)
def test_a_kept_file_gives_its_answers(path):
    expected = json.loads(path.with_name(path.name.replace(".model.", ".expected.")).read_bytes())
    found = answers(load(path), expected.pop("rows"))
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        is_measured = isinstance(values[0], float)
        assert found[name] == (pytest.approx(values, rel=1e-12) if is_measured else values)


@pytest.mark.parametrize("path", CURRENT, ids=lambda path: path.name)
def test_what_save_writes_changes_only_with_the_version(path, tmp_path, monkeypatch):
    kept = json.loads(path.read_bytes())
    if "columns" in kept:
        monkeypatch.setattr(document, "READABLE_NODES", 0)
    save(load(path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == kept
