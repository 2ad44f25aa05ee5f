"""The command on real disks that are full or read-only. `make test-faults` gives it mounts of its own."""

import json
import subprocess

import pytest

from harness import CLS, ortkit

INPUT = ["--random", "--shape", "x=1x3x48x192"]


@pytest.fixture
def disk(tmp_path):
    """Mounts a file system in memory, with these options."""

    def mount(options):
        subprocess.run(["mount", "-t", "tmpfs", "-o", options, "none", tmp_path], check=True)
        return tmp_path

    yield mount
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def files_in(folder):
    return sorted(file.name for file in folder.rglob("*") if file.is_file())


@pytest.mark.parametrize("options", ["size=4k", "ro"])
@pytest.mark.parametrize(
    "arguments",
    [
        ["run", "-o", "out"],
        ["run", "--option", "session.profiling=trace"],
        ["compile", "-o", "out.onnx"],
        ["profile", "-o", "out.json"],
        ["bench", "--runs", 2, "--by-operator"],
    ],
    ids=lambda arguments: f"{arguments[0]} {arguments[-1]}",
)
def test_nothing_can_be_written(disk, options, arguments):
    folder = disk(options)
    if options != "ro":
        (folder / "filler").write_bytes(bytes(4096))
    before = files_in(folder)
    result = ortkit(arguments[0], CLS, *INPUT, *arguments[1:], "--json", cwd=folder, env={"TMPDIR": folder})
    assert (result.status, result.finding["code"]) == (2, "output-failed")
    assert files_in(folder) == before


# The model is written five times on the way, at 0.55 MB each, so these run out at every step.
SIZES = range(300, 3000, 440)


@pytest.mark.parametrize("kilobytes", SIZES)
def test_compiling_gives_the_whole_result_or_keeps_the_old_one(disk, kilobytes):
    folder = disk(f"size={kilobytes}k")
    output = folder / "out.onnx"
    output.write_text("old")
    result = ortkit("compile", CLS, *INPUT, "-o", output, "--force", "--json", env={"TMPDIR": folder})
    assert files_in(folder) == ["out.onnx"]
    if kilobytes == SIZES[-1] or result.status == 0:
        record = result.json["compiled"]
        assert (record["verified"], record["notes"]) == (True, [])
        assert ortkit("verify", output, "--reference", CLS, *INPUT).status == 0
    else:
        assert result.finding["code"] == "output-failed"
        assert output.read_text() == "old"


@pytest.mark.parametrize("kilobytes", SIZES)
def test_a_cache_without_room_does_not_stop_a_run(disk, kilobytes):
    folder = disk(f"size={kilobytes}k")
    result = ortkit("run", CLS, *INPUT, "--cache", folder, "--json")
    assert result.status == 0
    kept = result.json["origin"] == "cache-miss"
    assert kept != ("was not kept" in result.stderr)
    assert bool(files_in(folder)) == kept
    if kept:
        assert json.loads(next(folder.rglob("entry.json")).read_text())["form"] == "optimized"
