"""Every release loads the files in saved/ and gives their answers. They are never rewritten."""

import json

import pytest

from tests.export.record import SAVED, answers
from treefold import FormatError, load, save
from treefold.export.saved import document

KEPT = sorted(SAVED.glob("*.model.json"))


def test_every_kind_of_model_and_every_version_has_a_file():
    kept = [json.loads(path.read_bytes()) for path in KEPT]
    assert {own["model"] for own in kept} == {"tree", "forest", "boosted"}
    assert {own["version"] for own in kept} == set(range(1, document.VERSION + 1))


def test_version_1_has_no_offset(tmp_path):
    kept = json.loads((SAVED / "v2-boosted-offset.model.json").read_bytes())
    (tmp_path / "model.json").write_text(json.dumps(kept | {"version": 1}))
    with pytest.raises(FormatError, match="offset"):
        load(tmp_path / "model.json")


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
def test_a_kept_file_gives_its_answers(path):
    expected = json.loads(path.with_name(path.name.replace(".model.", ".expected.")).read_bytes())
    found = answers(load(path), expected.pop("rows"))
    assert found.keys() == expected.keys()
    for name, values in expected.items():
        is_measured = isinstance(values[0], float)
        assert found[name] == (pytest.approx(values, rel=1e-12) if is_measured else values)


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.name)
def test_what_save_writes_changes_only_with_the_version(path, tmp_path, monkeypatch):
    kept = json.loads(path.read_bytes())
    if "columns" in kept:
        monkeypatch.setattr(document, "READABLE_NODES", 0)
    save(load(path), tmp_path / "again.json")
    assert json.loads((tmp_path / "again.json").read_bytes()) == kept
