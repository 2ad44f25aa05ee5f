"""The command on Windows does what it does on Linux."""

import os
import pty
import re
import shlex
import subprocess

import numpy as np
import onnx
import onnxruntime
import pytest
from PIL import Image

from cli.test_real_models import CASES
from cli.test_supervisor import ONE_LONG_KERNEL
from harness import CLS, REC, ROOT, run, write_model
from windows.machine import RUNTIMES, dos, link, unix, wine


def on_linux(model, inputs):
    return onnxruntime.InferenceSession(model, providers=["CPUExecutionProvider"]).run(None, inputs)[0]


def output_of(result):
    assert result.status == 0, result.stdout + result.stderr
    return np.load(unix(result.json["outputs"][0]["file"]))


@pytest.mark.parametrize("name", ["det", "cls", "rec"])
def test_pp_ocr_gives_the_outputs_of_linux(ortkit, installed, folder, name):
    model, inputs = CASES[name]
    np.savez_compressed(folder / "输入.npz", **inputs)
    copy = link(model, folder).rename(folder / "模型 😀.onnx")
    result = ortkit("run", copy.name, "--input", "输入.npz", "--output", folder / "输出")
    np.testing.assert_allclose(output_of(result), on_linux(model, inputs), 1e-4, 1e-5, strict=True)
    assert unix(result.json["runtime"]["path"]) == installed / "lib/ortkit/onnxruntime.dll"
    assert "\r" not in result.stdout


@pytest.mark.parametrize("kind", ["png", "jpg"])
def test_image_files_are_read_and_a_cut_one_refused(ortkit, folder, kind):
    write_model(folder / "m.onnx", "g (uint8[1,8,12,3] x) => (uint8[1,8,12,3] y) { y = Identity(x) }")
    picture = folder / f"图.{kind}"
    Image.fromarray(np.random.default_rng(1).integers(0, 256, (8, 12, 3), np.uint8)).save(picture)
    arguments = ["run", "m.onnx", "--input", picture, "--output", folder, "--format", "png"]
    assert ortkit(*arguments).status == 0
    np.testing.assert_array_equal(Image.open(folder / "y.png"), Image.open(picture))
    picture.write_bytes(picture.read_bytes()[:100])
    assert ortkit(*arguments).finding["code"] == "file-invalid"


@pytest.mark.parametrize("depth", [[], ["d" * 150, "e" * 150]], ids=["plain", "beyond 260 characters"])
def test_compiling_and_the_cache(ortkit, folder, depth):
    place = folder.joinpath(*depth)
    runtime = link(RUNTIMES / "default", place / "运行时")
    model = place / "模型.onnx"
    onnx.save(onnx.load(CLS), model, save_as_external_data=True, location="权重.bin", convert_attribute=True)
    inputs = CASES["cls"][1]
    np.save(place / "x.npy", inputs["x"])
    shared = ["--input", place / "x.npy", "--runtime", runtime]

    def check(path, *more):
        result = ortkit("run", path, *shared, "--output", place / "out", *more)
        np.testing.assert_allclose(output_of(result), on_linux(CLS, inputs), 1e-4, 1e-5)
        return result.json["origin"]

    cache = ["--cache", place / "缓存"]
    assert [check(model, *cache) for _ in range(2)] == ["cache-miss", "cache-hit"]
    assert len(ortkit("cache", "list", *cache).json["entries"]) == 1
    assert ortkit("cache", "clear", *cache).status == 0
    assert list((place / "缓存").iterdir()) == []

    (place / "快.onnx").write_text("an earlier result")
    compiled = ortkit("compile", model, "-o", place / "快.onnx", "--force", *shared)
    assert compiled.status == 0, compiled.stdout
    assert check(place / "快.onnx") == "compiled"
    assert list(place.glob(".*")) == []


def test_a_crash_becomes_a_finding(ortkit, folder):
    write_model(folder / "m.onnx", "g (int32[1] a, int32[1] b) => (int32[1] y) { y = Div(a, b) }")
    result = ortkit("run", "m.onnx", "--random", "--runtime", RUNTIMES / "oldest")
    assert (result.status, result.finding["code"]) == (5, "runtime-crashed")
    assert "0xC0000094 (integer division by zero)" in result.finding["evidence"][0]


def test_a_timeout_holds_inside_one_kernel(ortkit, folder):
    write_model(folder / "slow.onnx", ONE_LONG_KERNEL)
    result = ortkit("run", "slow.onnx", "--random", "--threads", 1, "--timeout", 2, timeout=60)
    assert (result.status, result.finding["code"]) == (5, "timeout")


def test_a_log_is_piped_as_bytes(ortkit):
    log = "\x1a\r\nLoadLibrary failed with error 126 when trying to load onnxruntime_providers_cuda.dll\r\n"
    assert ortkit("explain", stdin=log.encode("utf-16")).finding["code"] == "library-missing"


def test_a_console_shows_chinese_in_colour(installed, folder):
    ours, theirs = pty.openpty()
    command = [ROOT / "scripts/wine", installed / "bin/ortkit.exe", "inspect", "没有.onnx"]
    environment = {**os.environ, "NO_COLOR": "", "TERM": "xterm"}
    done = subprocess.run(command, stdin=theirs, stdout=theirs, stderr=theirs, cwd=folder, env=environment)
    shown = os.read(ours, 1 << 16).decode()
    assert done.returncode == 3
    assert "没有.onnx" in shown


def test_the_binaries_need_only_windows(installed):
    binaries = [installed / "bin/ortkit.exe", *installed.glob("bin/ortkit-*.dll")]
    assert len(binaries) == 2
    for binary in binaries:
        tables = run("x86_64-w64-mingw32-objdump", "-p", binary).stdout
        assert set(re.findall(r"DLL Name: (\S+)", tables)) == {"KERNEL32.dll", "msvcrt.dll"}
    assert (installed / "lib/ortkit/LICENSE").exists()


def test_the_commands_in_the_docs(installed, folder):
    link(REC, folder / "models").rename(folder / "models/rec.onnx")
    lines = re.search(r"```bat\n(.*?)```", (ROOT / "docs/windows.md").read_text(), re.DOTALL)[1].splitlines()
    for line in lines:
        name, *words = shlex.split(line, posix=False)
        result = wine(dos(installed / f"bin/{name}.exe"), *words, cwd=folder)
        assert result.status == 0, line + result.stdout + result.stderr
