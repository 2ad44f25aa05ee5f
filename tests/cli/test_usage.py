"""What every command shares: arguments, streams and colour."""

import contextlib
import os
import pty
import subprocess
from pathlib import Path

import pytest

from harness import ORTKIT, model, ortkit

RELU = model("relu")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "no command"),
        (["inspcet"], "'inspect'"),
        (["inspect"], "required"),
        (["inspect", RELU, RELU], "relu.onnx"),
        (["inspect", RELU, "--bakend", "cpu"], "'--backend'"),
        (["inspect", RELU, "--backend", "gpu"], "'cuda'"),
        (["inspect", RELU, "--backend", ""], "no backend"),
        (["inspect", RELU, "--backend", "cpu,cuda"], "last"),
        (["inspect", RELU, "--threads", "two"], "two"),
        (["inspect", RELU, "--threads", "-1"], "-1"),
        (["inspect", RELU, "--threads", "99999999999"], "99999999999"),
        (["inspect", RELU, "--timeout", "0"], "above 0"),
        (["inspect", RELU, "--timeout", "nan"], "nan"),
        (["inspect", RELU, "--option", "arena"], "BACKEND.KEY=VALUE"),
        (["inspect", RELU, "--option", "cpu.arenna=1"], "'arena'"),
        (["inspect", RELU, "--option", "cuda.device=1"], "--backend cuda"),
        (["inspect", RELU, "--backend", "cuda,cpu", "--option", "cuda.device=-1"], "-1"),
        (["inspect", RELU, "--option", "session.optimization=most"], "extended"),
        (["inspect", RELU, "--search", "/no/such/folder"], "/no/such/folder"),
    ],
)
def test_a_mistake_is_one_json_object_and_exits_2(arguments, words):
    result = ortkit(*arguments, "--json")
    assert (result.status, result.json["ok"], result.stderr) == (2, False, "")
    assert set(result.finding) == {"code", "subject", "summary", "evidence", "fix"}
    assert result.finding["code"] == "option-invalid"
    assert words in " ".join([result.finding["summary"], *result.finding["fix"]])


def test_without_json_a_failure_goes_to_standard_error():
    result = ortkit("inspect", "absent.onnx")
    assert (result.status, result.stdout) == (3, "")
    assert "model-not-found" in result.stderr


def test_a_name_that_is_not_utf8_still_gives_json():
    result = ortkit("inspect", os.fsdecode(b"\xff.onnx"), "--json")
    assert (result.status, result.finding["code"]) == (3, "model-not-found")


def test_help_and_version():
    for arguments, words in [
        (["--help"], "inspect"),
        (["inspect", "--help"], "Examples:"),
        (["--version"], "0."),
    ]:
        result = ortkit(*arguments)
        assert (result.status, result.stderr) == (0, "")
        assert words in result.stdout
        assert ortkit(*arguments, "--json").json["ok"]


def test_the_runtimes_log_stays_out_of_the_result():
    result = ortkit("inspect", RELU, "--json", "--verbose", "--option", "session.log_level=verbose")
    assert result.json["ok"]
    assert "All nodes placed on" in result.stderr


def test_a_result_that_cannot_be_written_is_a_failure():
    with Path("/dev/full").open("wb") as full:
        done = subprocess.run([ORTKIT, "inspect", RELU], stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert b"output-failed" in done.stderr


def on_a_terminal(stream, *arguments, **env):
    """What the command writes to a terminal that is its `stream`, and to its other stream."""
    ours, theirs = pty.openpty()
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, stream: theirs}
    done = subprocess.run([ORTKIT, *arguments], env={"TERM": "xterm", **env}, **streams)
    os.close(theirs)
    shown = b""
    with contextlib.suppress(OSError):  # a terminal ends with an error
        while chunk := os.read(ours, 4096):
            shown += chunk
    os.close(ours)
    return shown, done.stdout or done.stderr or b""


@pytest.mark.parametrize("stream", ["stdout", "stderr"])
def test_colour_goes_only_to_the_stream_that_is_a_terminal(stream):
    shown, piped = on_a_terminal(stream, "inspect", RELU, "--backend", "coreml,cpu")
    assert b"\x1b[" in shown
    assert piped
    assert b"\x1b" not in piped


@pytest.mark.parametrize(
    ("flags", "env"), [(["--json"], {}), ([], {"NO_COLOR": "1"}), ([], {"TERM": "dumb"})]
)
def test_no_colour_where_it_is_not_wanted(flags, env):
    shown, _ = on_a_terminal("stdout", "inspect", RELU, *flags, **env)
    assert b"float32[16]" in shown
    assert b"\x1b" not in shown
