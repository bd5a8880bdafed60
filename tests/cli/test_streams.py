"""Commands whose output is cut short, closed or full."""

import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

import pytest

from tests.support import build, needs

MAIN = "import sys; from ttviz_core import cli; sys.exit(cli.main())"
needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


def ttviz(*words, **streams):
    command = [sys.executable, "-c", MAIN, *map(str, words)]
    return subprocess.run(command, cwd=needs.ROOT, text=True, check=False, **{"stderr": subprocess.PIPE} | streams)


@pytest.fixture
def regression(tmp_path):
    before, after = (build.trace(tmp_path / f"{ns}.csv", [build.row(ns=ns)]) for ns in (1_000_000, 2_000_000))
    return "check", after, "--baseline", before, "--json"


def test_a_regression_keeps_its_status_when_the_reader_has_gone(regression):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as pipe:
        assert ttviz(*regression, "--markdown", "/dev/stdout", stdout=pipe, stderr=pipe).returncode == 3


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_a_regression_keeps_its_status_when_a_stream_is_closed(regression, cli, monkeypatch, stream):
    with monkeypatch.context() as closed:
        closed.setattr(sys, stream, None)
        assert cli(*regression).status == 3


@needs_full_device
@pytest.mark.parametrize("words", [("list", "--json"), ("views",)], ids=["short", "longer than the buffer"])
def test_a_full_stream_gets_one_line(words):
    with Path("/dev/full").open("w") as full:
        result = ttviz(*words, stdout=full)
    line = "ttviz: The output could not be written: No space left on device. Send it somewhere else.\n"
    assert (result.returncode, result.stderr) == (1, line)


def test_a_stream_that_takes_only_ascii_gets_the_rest_replaced(monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    result = ttviz("sql", "SELECT chr(181) || 's' AS unit", stdout=subprocess.PIPE)
    assert (result.returncode, result.stdout.split()[-1]) == (0, "?s")


def test_the_version_is_that_of_the_installed_package(cli):
    assert cli("--version").out == f"ttviz {version('ttviz')}\n"
