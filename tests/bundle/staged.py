"""Making bundles of small generated libraries. `make test-bundle` runs this."""

import json
import os
import shutil

import pytest

from binaries import elf, pe
from bundle.bundles import (
    CORE,
    MANIFEST,
    bundle,
    contents,
    core,
    left_out,
    libraries_of,
    licences_of,
    made,
    mentioning,
)
from harness import BUILD, RUNTIMES, ortkit, run
from machine.installs import CUDA_12, PROVIDER, doctor, driver, faults, libraries

SHARED = "libonnxruntime_providers_shared.so"
TENSORRT = "libonnxruntime_providers_tensorrt.so"


def snapshot(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


@pytest.fixture
def nvidia(tmp_path):
    """The arguments for a runtime with CUDA and TensorRT, whose libraries open others late."""
    runtime = core(tmp_path / "gpu")
    elf(runtime / SHARED)
    elf(runtime / PROVIDER, needs=CUDA_12, code=mentioning("libnvrtc.so.12", "cuFFT is unavailable"))
    elf(runtime / TENSORRT, needs=["libnvinfer.so.10", "libcudart.so.12"])
    cuda = driver(libraries(tmp_path / "cuda", [*CUDA_12[:3], "libcudnn_ops.so.9", "libcusparse.so.12"]))
    elf(cuda / "libcudnn.so.9", code=mentioning("libcudnn_ops.so.9"))
    elf(cuda / "libnvrtc.so.12", code=mentioning("libnvrtc-builtins.so.12.8"))
    elf(cuda / "libnvrtc-builtins.so.12.8.93", soname="libnvrtc-builtins.so.12.8")
    for link in ["libnvrtc-builtins.so", "libnvrtc-builtins.so.12.8"]:
        (cuda / link).symlink_to("libnvrtc-builtins.so.12.8.93")
    elf(cuda / "libnvinfer.so.10", code=mentioning("libnvinfer_builder_resource"), runpath="$ORIGIN")
    for suffix in ["_sm80.so.10.14.1", "_ptx.so.10.14.1", "_win_sm80.so.10.14.1", ".so.8.6.1"]:
        elf(
            cuda / f"libnvinfer_builder_resource{suffix}",
            soname="do_not_link_against_nvinfer_builder_resource",
        )
    return ["--runtime", runtime, "--search", cuda]


# What goes in.


def test_it_takes_exactly_what_is_needed_under_the_names_asked_for(tmp_path, small):
    report = made(tmp_path / "out", *small)
    assert {(file["name"], file["version"], file["needed_by"]) for file in report["files"]} == {
        (CORE, "1.30.0", ""),
        ("libdep.so.1", "1", CORE),
        ("libdeep.so.2", "2.5", "libdep.so.1"),
        ("licenses/onnxruntime/LICENSE", "", ""),
    }
    assert not (tmp_path / "out/libdeep.so.2").is_symlink()
    assert (left_out(report, "system"), report["unlicensed"]) == (
        {"libm.so.6": ""},
        ["libdep.so.1", "libdeep.so.2"],
    )
    manifest = (tmp_path / "out" / MANIFEST).read_text()
    assert json.loads(manifest)["version"] == 1
    assert str(tmp_path) not in manifest
    made(tmp_path / "again", "--runtime", tmp_path / "out")
    assert (tmp_path / "again" / MANIFEST).read_text() == manifest


def test_late_loaded_libraries_go_in_and_the_driver_does_not(tmp_path, nvidia):
    cuda = {
        CORE,
        SHARED,
        PROVIDER,
        *CUDA_12,
        "libcudnn_ops.so.9",
        "libnvrtc.so.12",
        "libnvrtc-builtins.so.12.8",
    }
    assert libraries_of(made(tmp_path / "cpu", *nvidia)) == {CORE}
    report = made(tmp_path / "out", *nvidia, "--backend", "cuda,cpu")
    assert libraries_of(report) == cuda
    assert (set(left_out(report, "driver")), set(left_out(report, "not-found"))) == (
        {"libcuda.so.1"},
        {"libcufft.so.11"},
    )
    resources = {f"libnvinfer_builder_resource_{part}.so.10.14.1" for part in ["sm80", "ptx"]}
    report = made(tmp_path / "out", *nvidia, "--backend", "tensorrt")
    assert libraries_of(report) == {*cuda, TENSORRT, "libnvinfer.so.10", *resources}
    text = ortkit("bundle", "-o", tmp_path / "out", *nvidia, "--backend", "cuda").stdout
    assert "come with the GPU's driver:\n  libcuda.so.1" in text


@pytest.mark.parametrize(
    ("lost", "fault"),
    [
        ("cuda/libcublas.so.12", ("library-missing", "libcublas.so.12")),
        ("cuda/libcudnn_ops.so.9", ("library-missing", "libcudnn_ops.so.9")),
        ("cuda/libnvrtc-builtins*", ("library-missing", "nvrtc-builtins")),
        ("cuda/libnvinfer_builder_resource_[sp]*", ("library-missing", "nvinfer_builder_resource")),
        (f"gpu/{SHARED}", ("runtime-incomplete", SHARED)),
        (f"gpu/{TENSORRT}", ("backend-not-built", "tensorrt")),
    ],
)
def test_an_incomplete_bundle_is_refused(tmp_path, nvidia, lost, fault):
    for file in tmp_path.glob(lost):
        file.unlink()
    result = bundle(tmp_path / "new/out", *nvidia, "--backend", "tensorrt,cuda")
    assert (result.status, faults(result)[0]) == (4, fault)
    assert not (tmp_path / "new").exists()


def test_a_tensorrt_that_would_not_find_its_builder_resources_is_refused(tmp_path, nvidia):
    elf(tmp_path / "cuda/libnvinfer.so.10")
    finding = bundle(tmp_path / "out", *nvidia, "--backend", "tensorrt").finding
    assert finding["code"] == "library-not-on-path"
    assert finding["fix"] == [f"patchelf --set-rpath '$ORIGIN' {tmp_path}/cuda/libnvinfer.so.10"]


def test_auto_takes_the_usual_backends_that_are_whole(tmp_path, nvidia):
    (tmp_path / "cuda/libnvinfer.so.10").unlink()
    report = made(tmp_path / "out", *nvidia, "--backend", "auto")
    assert (report["backends"], [entry["backend"] for entry in report["fallbacks"]]) == (
        ["cuda", "cpu"],
        ["tensorrt"],
    )
    assert TENSORRT not in libraries_of(report)


def test_other_providers_and_libraries_can_be_named(tmp_path, small):
    plugin = elf(tmp_path / "npu/libnpu_provider.so", needs=[tmp_path / "libs/libunused.so.1"])
    options = [
        "custom.provider=Npu",
        f"custom.library={plugin}",
        f"session.operator_libraries={elf(tmp_path / 'libops.so')}",
    ]
    arguments = [*small, "--backend", "custom", *(f"--option={option}" for option in options)]
    report = made(tmp_path / "out", *arguments, "--include", elf(tmp_path / "libextra.so"))
    assert libraries_of(report) > {plugin.name, "libunused.so.1", "libops.so", "libextra.so"}
    result = bundle(tmp_path / "out", *small, "--include", elf(tmp_path / "other/libdep.so.1"))
    assert faults(result) == [("library-mixed", "libdep.so.1")]


@pytest.mark.parametrize("by_path", [False, True])
def test_a_library_that_would_not_be_found_after_a_move_is_refused(tmp_path, by_path):
    nameless = elf(tmp_path / "libs/libnameless.so", soname=False)
    runtime = core(
        tmp_path / "ort", needs=[nameless if by_path else nameless.name], runpath=str(nameless.parent)
    )
    result = bundle(tmp_path / "out", "--runtime", runtime)
    assert faults(result) == [("library-not-on-path", nameless.name)]
    assert result.finding["fix"][0].startswith("patchelf")


def test_bad_arguments(tmp_path, small):
    out = tmp_path / "out"
    (tmp_path / "text.so").write_text("no library")
    for arguments, code in [
        (["--backend", "gpu"], "option-invalid"),
        (["--backend", "custom"], "option-invalid"),
        (["--search", out], "option-invalid"),
        (["--include", out], "option-invalid"),
        (["--runtime", out], "runtime-not-found"),
        (["--runtime", tmp_path / "libs/libdep.so.1"], "runtime-not-found"),
        (["--runtime", tmp_path / "text.so"], "library-invalid"),
        (["--runtime", RUNTIMES["too-old"]], "runtime-too-old"),
        ([*small, "--backend", "directml"], "backend-not-built"),
    ]:
        assert bundle(out, *arguments).finding["code"] == code, arguments
    assert bundle("", *small).finding["code"] == "option-invalid"
    assert bundle(tmp_path / "text.so", *small).finding["code"] == "output-failed"
    assert bundle(tmp_path / "text.so/below", *small).finding["code"] == "output-failed"
    assert not out.exists()


def test_a_windows_bundle_follows_delay_imports_in_any_case(tmp_path):
    imports = {
        "KERNEL32.dll": [],
        "MSVCP140.dll": [],
        "api-ms-win-crt-heap-l1-1-0.dll": [],
        "HELPER.dll": ["f"],
    }
    late = {"DirectML.dll": [], "d3d12.dll": [], "late.dll": []}
    runtime = tmp_path / "ort"
    pe(
        runtime / "ort.dll",
        imports=imports,
        delayed=late,
        exports=["OrtGetApiBase"],
        version=(1, 30, 0),
        linker=(14, 44),
    )
    pe(runtime / "helper.dll", exports=["f"])
    visual_cpp = pe(runtime / "msvcp140.dll", version=(14, 44, 0))
    arguments = ["--runtime", runtime / "ort.dll", "--backend", "directml"]
    assert faults(bundle(tmp_path / "out", *arguments)) == [("library-missing", "late.dll")]
    pe(runtime / "late.dll", machine="aarch64")
    assert faults(bundle(tmp_path / "out", *arguments)) == [("library-architecture", "late.dll")]
    pe(runtime / "late.dll")
    assert faults(bundle(tmp_path / "out", *arguments)) == [("library-missing", "DirectML.dll")]

    arguments += ["--search", pe(tmp_path / "nuget/DirectML.dll").parent]
    report = made(tmp_path / "out", *arguments)
    assert (report["target"], libraries_of(report)) == (
        "windows-x86_64",
        {"onnxruntime.dll", "helper.dll", "late.dll", "DirectML.dll"},
    )
    assert left_out(report, "visual-c++") == {"msvcp140.dll": "14.44"}
    assert set(left_out(report, "system")) == {"kernel32.dll", "d3d12.dll", "api-ms-win-*.dll"}
    report = made(tmp_path / "out", *arguments, "--include", visual_cpp)
    assert "msvcp140.dll" in libraries_of(report)
    assert not left_out(report, "visual-c++")


def test_cuda_for_windows_takes_the_runtime_dll_and_needs_no_zlibwapi(tmp_path):
    pe(tmp_path / "win/onnxruntime.dll", exports=["OrtGetApiBase"])
    cudnn = pe(tmp_path / "win/cudnn64_9.dll", strings=["zlibwapi.dll", "cudnn_ops64_9.dll"])
    pe(tmp_path / "win/cudnn_ops64_9.dll")
    for name in ["onnxruntime_providers_shared", "cublas64_13", "cudart64_13", "cudart64_12"]:
        pe(tmp_path / f"win/{name}.dll")
    opened = ["cudnn64_9.dll", "cudart64_12.dll", "cudart64_13.dll"]
    pe(tmp_path / "win/onnxruntime_providers_cuda.dll", imports={"cublas64_13.dll": []}, strings=opened)
    report = made(tmp_path / "out", "--runtime", cudnn.parent, "--backend", "cuda")
    assert libraries_of(report) == contents(tmp_path / "win") - {"cudart64_12.dll"}
    for lost, advice in [
        ("cublas64_13", '"nvidia-cublas==13.*", and name its folder with --search'),
        ("onnxruntime_providers_cuda", '"onnxruntime-gpu[cuda,cudnn]", and name its folder with --runtime'),
    ]:
        (tmp_path / f"win/{lost}.dll").unlink()
        result = bundle(tmp_path / "out", "--runtime", cudnn.parent, "--backend", "cuda")
        assert result.finding["fix"] == [f"unpack a build for windows-x86_64, such as the wheel {advice}"]


def test_a_wheels_record_gives_its_version_and_licence(tmp_path):
    site = tmp_path / "site"
    names = ["nvidia/cuda_runtime/lib/libcudart.so.12", "cudart-12.8.90.dist-info/licenses/License.txt"]
    (site / names[1]).parent.mkdir(parents=True)
    (site / names[1]).write_text("terms")
    (site / "cudart-12.8.90.dist-info/RECORD").write_text("".join(f"{name},,\n" for name in names))
    runtime = core(tmp_path / "ort", needs=[elf(site / names[0])])
    report = made(tmp_path / "out", "--runtime", runtime, "--search", site)
    assert (report["files"][1]["version"], licences_of(report)) == ("12.8.90", {"cudart/License.txt"})


# The folder.


def test_a_new_bundle_replaces_only_the_old_ones_files(tmp_path, small):
    app = tmp_path / "app"
    (app / "licenses").mkdir(parents=True)
    own = {app / "notes.txt": b"mine", app / "licenses/APP": b"mine"}
    for path, content in own.items():
        path.write_bytes(content)
    shutil.copy(tmp_path / "libs/libdep.so.1", app)  # the same as the bundle's, but the application's
    made(app, *small)
    (app / CORE).write_bytes(b"damaged")
    made(app, *small)
    assert doctor("--runtime", app, "--backend", "cpu").json["bundles"][0]["status"] == "ok"
    made(app, "--runtime", core(tmp_path / "newer", "libonnxruntime.so.1.31.0", "1.31.0"))
    assert contents(app) == {"notes.txt", "licenses/APP", "libdep.so.1", "libonnxruntime.so.1.31.0", MANIFEST}
    assert all(path.read_bytes() == content for path, content in own.items())
    assert not (app / "licenses/onnxruntime").exists()
    made(app, "--runtime", app)


@pytest.mark.parametrize("name", ["libdeep.so.2", "libonnxruntime.so.1.99.0", MANIFEST, "licenses"])
@pytest.mark.parametrize("kind", ["file", "folder", "link to nothing"])
def test_nothing_changes_when_something_is_in_the_way(tmp_path, small, name, kind):
    app = tmp_path / "app"
    if name == MANIFEST:
        app.mkdir()
    else:
        made(app, "--runtime", core(tmp_path / "older", release="1.20.0"))
    if kind == "link to nothing":
        (app / name).symlink_to("nothing")
    else:
        blocker = app / name / "onnxruntime" if kind == "folder" else app / name
        blocker.parent.mkdir(exist_ok=True)
        blocker.write_text("mine")
    before = snapshot(app)
    result = bundle(app, *small)
    assert (result.status, result.finding["code"]) == (2, "output-failed")
    assert snapshot(app) == before


@pytest.mark.parametrize("existing", [False, True])
def test_a_write_that_fails_leaves_all_as_it_was(tmp_path, small, existing):
    if existing:
        made(tmp_path / "app/out", *small)
    before = snapshot(tmp_path)
    limited = 'trap "" XFSZ; ulimit -f 1000; exec "$@"'
    result = run(
        "sh", "-c", limited, "sh", BUILD / "bin/ortkit", "bundle", "-o", tmp_path / "app/out", "--json"
    )
    assert result.finding["code"] == "output-failed"
    assert snapshot(tmp_path) == before


@pytest.mark.parametrize("name", ["../precious", "licenses/../../precious", "{}/precious", "..\\precious"])
def test_a_manifest_cannot_claim_files_outside_its_folder(tmp_path, small, name):
    made(tmp_path / "out", *small)
    (tmp_path / "precious").write_text("mine")
    manifest = json.loads((tmp_path / "out" / MANIFEST).read_text())
    manifest["files"][1]["name"] = name.format(tmp_path)
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(manifest))
    assert bundle(tmp_path / "out", *small).finding["code"] == "output-failed"
    assert (tmp_path / "precious").exists()


def test_a_manifest_cannot_list_a_file_twice(tmp_path, small):
    made(tmp_path / "out", *small)
    manifest = json.loads((tmp_path / "out" / MANIFEST).read_text())
    manifest["files"] *= 2
    (tmp_path / "out" / MANIFEST).write_text(json.dumps(manifest))
    assert "twice" in bundle(tmp_path / "out", *small).finding["summary"]


def test_the_folder_may_be_spelt_in_any_way(tmp_path, small):
    for spelling, folder in [("a/b/", "a/b"), ("./c/../d", "d"), (".", ".")]:
        assert bundle(spelling, *small, cwd=tmp_path).json["folder"] == str(tmp_path / folder)
        assert (tmp_path / folder / CORE).exists()
    umask = os.umask(0)
    os.umask(umask)
    assert (tmp_path / "d").stat().st_mode & 0o777 == 0o777 & ~umask
