"""The aarch64 build under QEMU, on Microsoft's aarch64 runtime. `make test-aarch64` runs this."""

import json
import os
import shutil

import numpy as np
import pytest
from PIL import Image

from bundle.bundles import at_the_customers, made
from harness import CLS, DEPS, DET, REC, ROOT, model, ortkit, run

BUILD = ROOT / "build/linux-aarch64"
TARGET = DEPS / "linux-aarch64"
TOOLCHAIN = DEPS / "toolchains/linux-aarch64"
GLIBC = {"2.28": TARGET / "glibc", "2.17": TOOLCHAIN / "aarch64-conda-linux-gnu/sysroot/lib64"}
SUITES = os.environ.get("AARCH64_SUITES", "").split()

# These need runtimes that are installed only for x64.
LEFT_OUT = ["OnWebGpu.*", "*TooOld*", "*ThatShipsTheBackend*", "Diagnose.LoadsNothing"]
# This would count QEMU's own thread.
LEFT_OUT += ["*StayWithinTheAffinityMask*"]

CORE = {
    "Features": "fp asimd",
    "CPU implementer": "0x41",
    "CPU architecture": 8,
    "CPU variant": "0x1",
    "CPU part": "0xd07",
    "CPU revision": 0,
}


class Board:
    """The Jetson Nano's cores. QEMU takes each file from this root if it is there, and else from ours."""

    def __init__(self, root, glibc="2.28"):
        self.root = root
        (root / "lib64").mkdir(parents=True)
        (root / "lib").symlink_to("lib64")
        cxx = TOOLCHAIN / "lib/gcc/aarch64-conda-linux-gnu"
        for library in [
            *GLIBC[glibc].glob("*.so.?"),
            *cxx.glob("*/libstdc++.so.6"),
            *cxx.glob("*/libgcc_s.so.1"),
        ]:
            shutil.copy(library, root / "lib64")
        # ONNX Runtime crashes on the description of an x64 processor.
        fields = "".join(f"{name}\t: {value}\n" for name, value in CORE.items())
        cores = (f"processor\t: {core}\n{fields}\n" for core in range(os.cpu_count()))
        self.write("proc/cpuinfo", "".join(cores))
        (root / "deps").mkdir()
        (root / "deps/models").symlink_to(DEPS / "models")
        (root / "deps/runtimes").symlink_to(TARGET / "runtimes")

    def write(self, path, text):
        (self.root / path).parent.mkdir(parents=True, exist_ok=True)
        (self.root / path).write_text(text)

    def run(self, program, *arguments):
        emulator = shutil.which("qemu-aarch64")
        assert emulator, "install qemu-user"
        environment = {
            "QEMU_CPU": "cortex-a57",
            "QEMU_LD_PREFIX": self.root,
            "QEMU_SET_ENV": f"LD_PRELOAD={BUILD}/fixtures/libemulated_exec.so",
            "ORTKIT_EMULATOR": emulator,
            "ORTKIT_DEPS": self.root / "deps",
        }
        return run(emulator, BUILD / "bin" / program, *arguments, env=environment)


def jetson(root, release, chip, name, glibc="2.28"):
    board = Board(root, glibc)
    board.write("etc/nv_tegra_release", f"# {release}, GCID: 1, BOARD: generic, EABI: aarch64\n")
    board.write("proc/device-tree/compatible", f"nvidia,{chip}\0")
    board.write("proc/device-tree/model", f"{name}\0")
    return board


@pytest.mark.parametrize("suite", SUITES)
def test_the_core_tests_pass(tmp_path, suite):
    report = tmp_path / "report.json"
    result = Board(tmp_path / "root").run(
        f"{suite}_test", f"--gtest_filter=-{':'.join(LEFT_OUT)}", f"--gtest_output=json:{report}"
    )
    assert result.status == 0, result.stdout + result.stderr
    cases = [case for group in json.loads(report.read_text())["testsuites"] for case in group["testsuite"]]
    assert {case["result"] for case in cases} == {"COMPLETED"}


@pytest.mark.parametrize(
    ("path", "size"), [(DET, (160, 96)), (CLS, (192, 48)), (REC, (192, 48))], ids=["det", "cls", "rec"]
)
def test_pp_ocr_gives_what_it_gives_on_x64(tmp_path, path, size):
    """Each reads a piece of a real page, from a PNG file."""
    page = Image.open(ROOT / "docs/ocr.png").convert("RGB")
    page.crop((30, 20, 30 + size[0], 20 + size[1])).save(tmp_path / "piece.png")
    arguments = [
        "run",
        path,
        "--input",
        tmp_path / "piece.png",
        "--mean",
        0.5,
        "--std",
        0.5,
        "--threads",
        1,
        "--json",
        "--output",
    ]
    results = [
        ortkit(*arguments, tmp_path / "x64"),
        Board(tmp_path / "root").run("ortkit", *arguments, tmp_path / "arm"),
    ]
    for result in results:
        assert result.status == 0, result.stdout + result.stderr
    assert results[1].json["runtime"]["path"].startswith(str(BUILD))
    assert results[1].json["runtime"]["version"] == results[0].json["runtime"]["version"]
    x64, arm = (np.load(result.json["outputs"][0]["file"]) for result in results)
    print(f"the greatest difference is {np.abs(arm - x64).max():.1e}")
    assert np.ptp(x64) > 0.5
    np.testing.assert_allclose(arm, x64, rtol=0, atol=1e-3, strict=True)
    if path != DET:
        np.testing.assert_array_equal(arm.argmax(-1), x64.argmax(-1))


def test_the_c_api_passes_its_checks_on_a_moved_bundle_with_an_empty_environment(tmp_path):
    app = tmp_path / "first"
    made(app / "runtime", "--runtime", TARGET / "runtimes/default")
    library = shutil.copy(BUILD / "lib/libortkit.so.0", app)
    compiler = [TOOLCHAIN / "bin/aarch64-conda-linux-gnu-gcc", "-std=c99", f"-I{ROOT}/include"]
    link = [library, "-Wl,-rpath,$ORIGIN,--allow-shlib-undefined", "-o", app / "check"]
    built = run(*compiler, *ROOT.glob("tests/c_api/*.c"), *link)
    assert built.status == 0, built.stderr

    app = app.rename(tmp_path / "中文 目录")
    emulator = [shutil.which("qemu-aarch64"), "-cpu", "cortex-a57", "-L", Board(tmp_path / "root").root]
    result = at_the_customers(*emulator, app / "check", model("relu").parent, CLS)
    assert (result.status, "checks passed" in result.stdout) == (0, True), result.stdout + result.stderr


def test_an_orin_is_given_advice_for_its_jetpack(tmp_path):
    board = jetson(tmp_path, "R36 (release), REVISION: 4.3", "tegra234", "NVIDIA Jetson Orin Nano")
    doctor = board.run("ortkit", "doctor", "--backend", "cuda,cpu", "--json")
    assert [backend["status"] for backend in doctor.json["backends"]] == ["failed", "ok"]
    assert "aarch64, NVIDIA Jetson Orin Nano, L4T 36.4.3, JetPack 6.2" in doctor.stdout
    fix = board.run("ortkit", "doctor", "--backend", "cuda", "--fix", "--yes", "--json")
    load = board.run("ortkit", "run", model("relu"), "--random", "--backend", "cuda", "--json")
    assert (fix.status, load.status) == (2, 4)
    for findings in [doctor.json["backends"][0]["findings"], fix.json["findings"], load.json["findings"]]:
        steps = "\n".join(step for finding in findings for step in finding["fix"])
        assert "JetPack 6.2, which ships CUDA 12.6, cuDNN 9.3 and TensorRT 10.3" in steps
        assert "CMAKE_CUDA_ARCHITECTURES=87" in steps
        assert [
            word for word in ["pip", "--fix", "nvidia-smi", "--gpus", "ubuntu-drivers"] if word in steps
        ] == []


def test_on_an_old_glibc_the_doctor_starts_and_names_a_runtime_that_loads(tmp_path):
    board = jetson(tmp_path, "R32 (release), REVISION: 7.1", "tegra210", "NVIDIA Jetson Nano", glibc="2.17")
    result = board.run("ortkit", "doctor", "--backend", "cpu", "--json")
    assert (result.status, result.finding["code"]) == (4, "system-runtime"), result.stdout + result.stderr
    assert "but this one ends at GLIBC_2.1" in result.finding["summary"]
    assert "1.27 or earlier" in result.finding["fix"][-1]
