"""The command as a process, with pipes and consoles that are not what it would like."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from treefold import load


def run(command, *, encoding="utf-8", stdout=subprocess.PIPE):
    return subprocess.run(
        [sys.executable, "-m", "treefold", *command.split()],
        env=os.environ | {"PYTHONIOENCODING": encoding},
        stdout=stdout,
        stderr=subprocess.PIPE,
    )


@pytest.mark.skipif(os.name != "posix", reason="a closed pipe is another error on Windows")
def test_a_closed_pipe_ends_quietly_and_the_model_is_still_saved(treefold):
    reading, writing = os.pipe()
    os.close(reading)
    result = run("fit sales.csv --save m.json", stdout=writing)
    os.close(writing)
    assert (result.returncode, result.stderr) == (141, b"")
    assert load("m.json").classes == ("no", "yes")


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no always-full device")
def test_a_full_disk_is_one_line(treefold):
    with Path("/dev/full").open("wb") as full:
        result = run("fit sales.csv", stdout=full)
    assert result.returncode == 1
    assert result.stderr.startswith(b"treefold: error: Cannot write the output")
    assert result.stderr.count(b"\n") == 1


def test_a_narrow_encoding_gets_plain_text_for_people_and_utf8_for_programs(treefold):
    Path("t.csv").write_text("größe,y\n1,是\n2,否\n,否\n", encoding="utf-8")
    printed = run("fit t.csv --save m.json", encoding="cp1252").stdout.decode("cp1252")
    assert r"|- größe <= 1.5 -> \u662f" in printed
    assert set(re.findall(r"\\u....", printed)) == {r"\u662f", r"\u5426"}
    assert (
        run("predict m.json t.csv", encoding="cp1252").stdout == "prediction\n是\n否\n否\n".encode()
    )


def test_ctrl_c_ends_quietly(treefold, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("treefold.cli.fit.fit", interrupt)
    assert treefold("fit sales.csv") == (130, "", "")
