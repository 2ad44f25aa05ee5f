"""The C++ tests, as a program without the command's manifest, like any that embeds the library."""

import sys

import pytest

from harness import ROOT, run
from windows.machine import BUILD, RUNTIMES, link, wine


@pytest.fixture(scope="module")
def program(installed):
    assert run(sys.executable, ROOT / "tests/models/build.py", installed / "models").status == 0
    for name in ["default", "oldest"]:
        link(RUNTIMES / name, installed / "deps/runtimes" / name)
    return link(BUILD / "bin/windows_test.exe", installed / "bin")


# A process holds one runtime, as a Windows program does: their DLLs have the same names.
@pytest.mark.parametrize("selection", ["-*/oldest", "*/oldest"])
def test_native(program, installed, selection):
    result = wine(program, f"--gtest_filter={selection}", env={"ORTKIT_DEPS": installed / "deps"})
    assert result.status == 0, result.stdout + result.stderr
    assert "[       OK ]" in result.stdout
    assert "SKIPPED" not in result.stdout
