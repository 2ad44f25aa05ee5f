"""A closed pipe, or a file that may not grow, is output-failed, and leaves no part of a file."""

import os
import subprocess

import pytest

from harness import ORTKIT, model, run

RELU = model("relu")
WRITERS = [
    ["run", RELU, "--random", "-o", "out"],
    ["run", RELU, "--random", "-o", "out", "--format", "npz"],
    ["run", RELU, "--random", "--option", "session.profiling=trace"],
    ["compile", RELU, "-o", "out.onnx"],
    ["profile", RELU, "--random", "-o", "out.json"],
    ["bench", RELU, "--runs", 2, "--by-operator"],
]


@pytest.mark.parametrize(
    "arguments",
    [["inspect", RELU], ["run", RELU, "--random", "--json"], ["cache", "list", "--json"], ["--help"]],
    ids=lambda arguments: arguments[0],
)
def test_a_closed_pipe(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([ORTKIT, *arguments], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert done.returncode == 2
    assert b"output-failed" in done.stderr


@pytest.mark.parametrize(("closed", "status"), [("<&-", 0), (">&-", 2), ("2>&-", 0), ("<&- >&- 2>&-", 2)])
def test_a_stream_that_is_closed_from_the_start(closed, status):
    result = run("sh", "-c", f'"$@" {closed}', "sh", ORTKIT, "run", RELU, "--random", "--json", "--verbose")
    assert result.status == status
    assert status != 0 or result.json["ok"]


@pytest.mark.parametrize("arguments", WRITERS, ids=lambda arguments: f"{arguments[0]} {arguments[-1]}")
def test_a_limit_on_the_size_of_files(arguments, tmp_path):
    result = run(
        "prlimit", "--fsize=16", ORTKIT, *arguments, "--json", cwd=tmp_path, env={"TMPDIR": tmp_path}
    )
    assert (result.status, result.finding["code"]) == (2, "output-failed")
    assert [file for file in tmp_path.rglob("*") if file.is_file()] == []
