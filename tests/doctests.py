"""A pytest plug-in that runs each documented example in a folder of its own.

The folder is empty, but for the tables that the page names as `tests/tables/<name>.csv`.
"""

import re
import shutil

import pytest


@pytest.fixture(autouse=True)
def _examples_leave_no_files(request):
    if isinstance(request.node, pytest.DoctestItem):
        folder = request.getfixturevalue("tmp_path")
        for table in set(re.findall(r"tests/tables/\w+\.csv", request.node.dtest.docstring)):
            shutil.copy(request.config.rootpath / table, folder)
        request.getfixturevalue("monkeypatch").chdir(folder)
