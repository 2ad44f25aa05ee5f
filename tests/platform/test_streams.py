"""Standard streams and output files that are not what a terminal or a folder would give."""

import fcntl
import json
import os
import subprocess

from binaries import elf
from harness import ORTKIT, model, ortkit, run
from machine.installs import on_load


def test_a_pipe_is_not_replaced_by_an_output_file(tmp_path):
    os.mkfifo(tmp_path / "y.npy")
    result = ortkit("run", model("relu"), "--random", "--output", tmp_path, "--json")
    assert (result.status, result.finding["code"]) == (2, "output-failed")
    assert (tmp_path / "y.npy").is_fifo()


def test_a_long_report_waits_for_a_pipe_that_does_not_block():
    reader, writer = os.pipe()
    fcntl.fcntl(writer, fcntl.F_SETPIPE_SZ, 4096)
    os.set_blocking(writer, False)
    arguments = [ORTKIT, "doctor", "--json", "--library", "x" * 100_000]
    with subprocess.Popen(arguments, stdout=writer) as process, os.fdopen(reader) as pipe:
        os.close(writer)
        assert json.load(pipe)["findings"][0]["code"] == "library-missing"
    assert process.returncode == 4


def test_without_standard_error_native_code_still_stays_off_the_report(tmp_path):
    noisy = elf(tmp_path / "libonnxruntime.so", code=on_load('puts("noise"); fflush(stdout)'))
    result = run(
        "sh", "-c", 'exec "$@" 2>&-', "sh", ORTKIT, "inspect", model("relu"), "--runtime", noisy, "--json"
    )
    assert result.finding["code"] == "runtime-not-found"
