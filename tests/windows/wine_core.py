"""The C++ tests, as a program without the command's manifest, like any that embeds the library."""

import sys

import pytest

from harness import DEPS, ROOT, run
from windows.machine import BUILD, RUNTIMES, link, wine

RESTARTING = "Process.*:ProviderBridge.*"


@pytest.fixture(scope="module")
def program(installed):
    assert run(sys.executable, ROOT / "tests/models/build.py", installed / "models").status == 0
    for name in ["default", "oldest"]:
        link(RUNTIMES / name, installed / "deps/runtimes" / name)
    link(DEPS / "models/ppocr", installed / "deps/models/ppocr")
    return link(BUILD / "bin/windows_test.exe", installed / "bin")


def check(program, installed, selection):
    result = wine(program, f"--gtest_filter={selection}", env={"ORTKIT_DEPS": installed / "deps"})
    assert result.status == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout
    assert "SKIPPED" not in result.stdout


def test_in_a_chinese_folder(program, installed):
    check(program, installed, f"-{RESTARTING}")


def test_those_that_restart_the_program(program, installed):
    """GoogleTest does that through the code page, so it needs a plain path. They also expect silence, and
    the newest runtime complains that Wine has no display."""
    link(installed / "models", installed.parent / "plain/models")
    check(link(program, installed.parent / "plain/bin"), installed, "Process.*/oldest:ProviderBridge.*")
