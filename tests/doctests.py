"""A pytest plug-in that runs each documented example in an empty folder of its own."""

import pytest


@pytest.fixture(autouse=True)
def _examples_leave_no_files(request):
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
