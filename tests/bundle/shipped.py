"""Bundles on the customer's machine: found, and checked. `make test-bundle` runs this."""

import ctypes
import os
import shutil

import pytest

from binaries import elf
from bundle.bundles import (
    CORE,
    MANIFEST,
    at_the_customers,
    made,
    mentioning,
    with_command,
    with_library,
)
from harness import BUILD, CLS, REC, ROOT, model, run
from machine.installs import CUDA_12, doctor, faults, gpu_runtime, on_load


def test_doctor_names_each_damaged_file(tmp_path, small):
    out = tmp_path / "out"
    made(out, *small, "--include", tmp_path / "libs/libunused.so.1")
    (out / "libdep.so.1").unlink()
    (out / "licenses/onnxruntime/LICENSE").unlink()
    os.truncate(out / "libdeep.so.2", 100)
    (out / "libunused.so.1").write_bytes((out / "libunused.so.1").read_bytes()[:-1] + b"x")
    result = doctor("--runtime", out, "--backend", "cpu")
    [health] = result.json["bundles"]
    said = [(finding["code"], finding["summary"].split(":")[0]) for finding in health["findings"]]
    assert said == [
        ("library-missing", "the bundle's libdep.so.1 is missing"),
        ("library-invalid", "the bundle's libdeep.so.2 is cut short"),
        ("library-invalid", "the bundle's libunused.so.1 has changed"),
    ]
    assert (result.status, result.json["findings"]) == (4, health["findings"])
    assert health["notes"] == ["the bundle's licenses/onnxruntime/LICENSE is missing"]
    (out / CORE).unlink()
    assert faults(doctor("--runtime", out, "--backend", "cpu"))[0] == ("runtime-incomplete", CORE)


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "is damaged"),
        ("[]", "is damaged"),
        ('{"version": 1}', "is damaged"),
        ('{"version": 2}', "version 2"),
    ],
)
def test_doctor_reports_a_manifest_that_it_cannot_read(tmp_path, text, problem):
    (tmp_path / MANIFEST).write_text(text)
    result = doctor("--search", tmp_path, "--backend", "cpu")
    assert faults(result) == [("runtime-incomplete", MANIFEST)]
    assert problem in result.finding["summary"]


@pytest.mark.parametrize("folder", [".", "bin", ".hidden"])
def test_the_command_finds_a_bundle_beside_it_or_around_it(tmp_path, folder):
    app = with_command(tmp_path / "bin")
    made(app / folder)
    (tmp_path / "link").symlink_to(app / "ortkit")
    result = at_the_customers(tmp_path / "link", "inspect", model("relu"), "--json")
    assert result.json["runtime"]["path"].startswith(f"{app / folder}/libonnxruntime")


@pytest.mark.parametrize(
    ("library", "folder"), [("lib", "bin/runtime"), ("lib", "lib"), ("lib", "lib/runtime"), ("bin", "bin")]
)
def test_a_program_on_the_shared_library_finds_it(tmp_path, library, folder):
    (tmp_path / "bin").mkdir()
    with_library(tmp_path / library)
    made(tmp_path / folder)
    source = ROOT / "examples/c/main.c"
    link = [f"-I{ROOT}/include", f"-L{BUILD}/lib", "-lortkit", f"-Wl,-rpath,$ORIGIN/../{library}"]
    assert run("cc", source, *link, "-o", tmp_path / "bin/app").status == 0
    assert (
        f"on cpu with {tmp_path / folder}/libonnxruntime"
        in at_the_customers(tmp_path / "bin/app", REC).stdout
    )


def test_no_bundle_is_taken_from_a_folder_that_everyone_may_write_in(tmp_path):
    app = with_command(tmp_path / "app")
    made(app / "planted")
    app.chmod(0o1777)
    assert at_the_customers(app / "ortkit", "inspect", CLS, "--json").finding["code"] == "runtime-not-found"


def test_its_libraries_win_over_the_machines_and_a_lost_one_is_blamed_on_it(tmp_path):
    runtime = gpu_runtime(tmp_path / "gpu", code=mentioning("libnvrtc.so.12"))
    for place in ["bundled", "installed"]:
        for name in [*CUDA_12, "libnvrtc.so.12", "libnvrtc-builtins.so.12.8"]:
            elf(tmp_path / place / name, code=on_load(f'fputs("{place} {name}\\n", stderr)'))
    app = with_command(tmp_path / "app")
    made(app / "a-cpu")
    made(app / "gpu", "--backend", "cuda", "--runtime", runtime, "--search", tmp_path / "bundled")
    for used in ["gpu", "bundled"]:
        shutil.rmtree(tmp_path / used)

    command = [app / "ortkit", "inspect", model("relu"), "--backend", "cuda", "--json"]
    loaded = at_the_customers(*command, LD_LIBRARY_PATH=tmp_path / "installed").stderr.splitlines()
    assert set(loaded) >= {f"bundled {file.name}" for file in (tmp_path / "installed").iterdir()}
    assert [line for line in loaded if line.startswith("installed")] == []

    result = at_the_customers(*command[:-2], "tensorrt", "--runtime", app / "gpu", "--json")
    assert faults(result) == [("backend-not-built", "tensorrt")]
    assert result.finding["summary"].endswith("was made for cuda, and not for tensorrt")

    (app / "gpu/libcudnn.so.9").unlink()
    finding = at_the_customers(*command).finding
    assert (finding["code"], finding["summary"]) == (
        "library-missing",
        "the bundle's libcudnn.so.9 is missing",
    )
    assert finding["fix"][0].startswith("reinstall the application")


def test_an_application_checks_its_bundle_through_the_library(tmp_path, small):
    made(tmp_path / "out", *small)
    os.truncate(tmp_path / "out/libdep.so.1", 0)
    library, options, report = (
        ctypes.CDLL(str(BUILD / "lib/libortkit.so")),
        ctypes.c_void_p(),
        ctypes.c_void_p(),
    )
    library.ortkit_report_text.restype = ctypes.c_char_p
    assert library.ortkit_options_create(b"cpu", ctypes.byref(options), None) == 0
    assert library.ortkit_options_set(options, b"session.runtime", bytes(tmp_path / "out"), None) == 0
    assert library.ortkit_diagnose(options, ctypes.byref(report), None) == 0
    assert library.ortkit_report_text(report).count(b"the bundle's libdep.so.1 is cut short") == 1
