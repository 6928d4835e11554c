"""The credit tutorial's shell session, which doctest does not see."""

import doctest
import re
import shlex
import shutil
import subprocess

import pytest

from tests.support import ROOT, table_path


@pytest.mark.skipif(not all(map(shutil.which, ["awk", "sqlite3"])), reason="needs awk and sqlite3")
def test_each_command_prints_what_the_tutorial_shows(treefold):
    shutil.copy(table_path("credit_g"), ".")
    page = (ROOT / "docs/tutorial-credit.md").read_text(encoding="utf-8").replace("\\\n", "")
    session = "".join(re.findall(r"```console\n(.*?)```", page, re.DOTALL))
    steps = [step.split("\n", 1) for step in re.split(r"(?m)^\$ ", session)[1:]]
    assert len(steps) > 5
    for command, expected in steps:
        if command.startswith("treefold "):
            status, out, err = treefold("", *shlex.split(command)[1:])
        else:
            done = subprocess.run(command, shell=True, capture_output=True, text=True)
            status, out, err = done.returncode, done.stdout, done.stderr
        assert (status, err) == (0, ""), command
        assert doctest.OutputChecker().check_output(expected, out, doctest.ELLIPSIS), out
