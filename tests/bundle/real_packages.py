"""Bundles of Microsoft's and Intel's own packages. `make test-bundle` runs this."""

import pytest

from bundle.bundles import at_the_customers, bundle, left_out, libraries_of, licences_of, made, with_command
from harness import CLS, DEPS, RUNTIMES, VULKAN
from machine.installs import PROVIDER, doctor, faults, libraries

FOREIGN = DEPS / "runtimes/foreign/package/bin/napi-v3"
SHARED = "libonnxruntime_providers_shared.so"


def run_moved(tmp_path, backend, **variables):
    app = with_command(tmp_path / "app").rename(tmp_path / "moved")
    arguments = [
        "verify",
        CLS,
        "--shape",
        "x=1x3x48x192",
        "--random",
        "--backend",
        f"{backend},cpu",
        "--json",
    ]
    result = at_the_customers(app / "ortkit", *arguments, **variables)
    assert result.status == 0, result.stdout
    assert result.json["runtime"]["path"].startswith(str(app))
    return result


def test_the_gpu_wheel_is_refused_until_every_library_is_there(tmp_path):
    arguments = ["--backend", "cuda", "--runtime", DEPS / "runtimes/gpu"]
    result = bundle(tmp_path / "out", *arguments)
    needed = ["libcublasLt.so.13", "libcublas.so.13", "libcurand.so.10", "libcudart.so.13", "libcudnn.so.9"]
    needed += ["libnvrtc.so.13", "libcufft.so.12"]
    assert faults(result) == [("library-missing", name) for name in needed]
    assert not (tmp_path / "out").exists()

    # Empty stand-ins lack the symbols that the provider takes from them.
    result = bundle(tmp_path / "out", *arguments, "--search", libraries(tmp_path / "cuda", needed))
    assert {code for code, _ in faults(result)} == {"library-mixed"}
    assert PROVIDER not in libraries_of(made(tmp_path / "out", *arguments[2:]))


def test_the_webgpu_plugin_runs_from_a_bundle(tmp_path):
    report = made(tmp_path / "app/runtime", "--backend", "webgpu", "--search", DEPS / "plugins")
    assert libraries_of(report) == {"libonnxruntime.so.1.32.0", SHARED, "libonnxruntime_providers_webgpu.so"}
    assert set(left_out(report, "driver")) == {"libvulkan.so.1"}
    assert run_moved(tmp_path, "webgpu", **VULKAN).json["backend"] == "webgpu"


def test_the_openvino_runtime_runs_from_a_bundle(tmp_path):
    report = made(tmp_path / "app/runtime", "--backend", "openvino", "--runtime", DEPS / "runtimes/openvino")
    assert libraries_of(report) > {"libopenvino_intel_cpu_plugin.so", "libtbb.so.12"}
    assert "libtbb.so" not in libraries_of(report)
    assert run_moved(tmp_path, "openvino").json["backend"] == "openvino"


def test_the_openvino_plugin_loads_from_a_bundle(tmp_path):
    site = DEPS / "bundle/openvino"
    report = made(tmp_path / "app", "--backend", "openvino", "--search", site)
    spare = {file.name for file in (site / "onnxruntime_ep_openvino").iterdir()} - libraries_of(report)
    plugin = "libonnxruntime_providers_openvino_plugin.so"
    assert spare == {f"{plugin}.1", f"{plugin}.1.8.1", "libtbbmalloc_proxy.so.2", "third-party-programs.txt"}
    assert "onnxruntime_ep_openvino/third-party-programs.txt" in licences_of(report)
    assert set(left_out(report, "driver")) == {"libOpenCL.so.1"}
    # It offers a device only on Intel's processors.
    result = at_the_customers(
        with_command(tmp_path / "app") / "ortkit", "doctor", "--backend", "openvino", "--json"
    )
    assert result.status == 0 or result.finding["summary"].startswith("the openvino plugin loaded")


@pytest.mark.parametrize(("cpu", "target"), [("x64", "windows-x86_64"), ("arm64", "windows-aarch64")])
def test_directml_for_windows(tmp_path, cpu, target):
    report = made(tmp_path / "out", "--backend", "directml", "--runtime", FOREIGN / "win32" / cpu)
    assert (report["target"], libraries_of(report)) == (target, {"onnxruntime.dll", "DirectML.dll"})
    assert report["runtime"]["version"].startswith("1.17.")
    assert "vcruntime140.dll" in left_out(report, "visual-c++")
    assert doctor("--runtime", tmp_path / "out", "--backend", "cpu").json["bundles"][0]["status"] == "ok"


def test_webgpu_for_windows_takes_its_shader_compiler(tmp_path):
    arguments = ["--backend", "webgpu", "--search", DEPS / "bundle/webgpu-windows", "--runtime"]
    assert bundle(tmp_path / "out", *arguments, FOREIGN / "win32/x64").finding["code"] == "runtime-too-old"
    report = made(tmp_path / "out", *arguments, DEPS / "bundle/windows")
    providers = {f"onnxruntime_providers_{name}.dll" for name in ["shared", "webgpu"]}
    assert libraries_of(report) == {"onnxruntime.dll", *providers, "dxcompiler.dll", "dxil.dll"}


def test_aarch64(tmp_path):
    runtime = DEPS / "linux-aarch64/runtimes/default"
    report = made(tmp_path / "out", "--runtime", runtime)
    assert (report["target"], libraries_of(report)) == ("linux-aarch64", {"libonnxruntime.so.1.32.0"})
    assert left_out(report, "system")["libc.so.6"].startswith("GLIBC_2.")
    result = bundle(
        tmp_path / "out", "--runtime", runtime, "--backend", "webgpu", "--search", DEPS / "plugins"
    )
    assert result.finding["code"] == "library-architecture"
    result = bundle(tmp_path / "out", "--runtime", runtime, "--backend", "cuda")
    assert (result.finding["code"], "linux-aarch64" in result.finding["fix"][0]) == (
        "backend-not-built",
        True,
    )


def test_macos(tmp_path):
    report = made(tmp_path / "out", "--backend", "coreml", "--runtime", FOREIGN / "darwin/arm64")
    assert (report["target"], libraries_of(report)) == ("macos-aarch64", {"libonnxruntime.1.17.3.dylib"})


def test_a_runtime_with_webgpu_inside_needs_no_plugin(tmp_path):
    report = made(
        tmp_path / "out", "--backend", "webgpu", "--runtime", RUNTIMES["webgpu"], "--search", DEPS / "plugins"
    )
    assert libraries_of(report) == {"libonnxruntime.so.1"}
