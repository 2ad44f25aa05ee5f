"""Microsoft's own packages. `make test-doctor` runs this, on a machine without NVIDIA's libraries."""

import pytest

from binaries import macho
from harness import DEPS, RUNTIMES, model, ortkit
from loader.loading import links
from machine.installs import PROVIDER, doctor, driver, faults, library_faults

GPU = DEPS / "runtimes/gpu"
FOREIGN = DEPS / "runtimes/foreign/package/bin/napi-v3"


def test_one_call_names_all_that_the_gpu_wheel_lacks():
    names = [
        "libcublasLt.so.13",
        "libcublas.so.13",
        "libcurand.so.10",
        "libcudart.so.13",
        "libcudnn.so.9",
        "libnvrtc.so.13",
        "libcufft.so.12",
    ]
    expected = [*(("library-missing", name) for name in names), ("gpu-not-visible", "libcuda.so.1")]
    arguments = ["--backend", "cuda", "--runtime", GPU]
    assert faults(doctor(*arguments)) == expected
    assert faults(ortkit("inspect", model("relu"), "--json", *arguments)) == expected


def test_the_providers_code_is_read_from_its_fat_binary(tmp_path):
    result = doctor(
        "--backend", "cuda", "--runtime", GPU, "--search", driver(tmp_path, cuda=13000, gpus=[70])
    )
    assert (
        result.json["findings"][-1]["evidence"][0] == "it holds sm_75, sm_80, sm_86, sm_89, sm_90a, sm_120a"
    )


def test_the_provider_is_refused_beside_an_older_core(tmp_path):
    for file in RUNTIMES["oldest"].glob("lib*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    (tmp_path / PROVIDER).symlink_to(GPU / PROVIDER)
    assert library_faults(doctor("--backend", "cuda", "--runtime", tmp_path))[0] == (
        "runtime-conflict",
        PROVIDER,
    )


@pytest.mark.parametrize("cpu", ["x64", "arm64"])
@pytest.mark.parametrize(
    ("system", "core"), [("win32", "onnxruntime.dll"), ("darwin", "libonnxruntime.1.17.3.dylib")]
)
def test_libraries_for_other_systems(tmp_path, system, cpu, core):
    addon = FOREIGN / system / cpu / "onnxruntime_binding.node"
    assert faults(doctor("--library", addon)) == []
    alone = tmp_path / addon.name
    alone.write_bytes(addon.read_bytes())
    assert faults(doctor("--library", alone)) == [("library-missing", core)]
    (tmp_path / core).symlink_to(FOREIGN / system / ("x64" if cpu == "arm64" else "arm64") / core)
    assert faults(doctor("--library", alone)) == [("library-architecture", core)]


def test_the_current_dylib_needs_only_macos(tmp_path):
    (dylib,) = (DEPS / "runtimes/macos").glob("*.dylib")
    result = doctor("--library", dylib)
    assert faults(result) == []
    assert "a Mach-O file for aarch64" in result.json["notes"][0]
    needs = {name.rsplit("/")[-1]: link["status"] for name, link in links(result).items()}
    assert {"CoreML", "Foundation", "libc++.1.dylib", "libSystem.B.dylib"} <= set(needs)
    assert set(needs.values()) == {"assumed"}

    (tmp_path / dylib.name).symlink_to(dylib)
    for symbol, expected in [("_OrtGetApiBase", []), ("_OrtAbsent", [("library-mixed", dylib.name)])]:
        app = macho(
            tmp_path / "app",
            needs={f"@rpath/{dylib.name}": [symbol]},
            rpaths=["@executable_path"],
            program=True,
        )
        assert faults(doctor("--library", app)) == expected

    (tmp_path / "cut.dylib").write_bytes(dylib.read_bytes()[:20_000_000])
    assert faults(doctor("--library", tmp_path / "cut.dylib")) == [("library-invalid", "cut.dylib")]
