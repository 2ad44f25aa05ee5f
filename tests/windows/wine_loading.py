"""Which DLLs are loaded, and what is said of those that cannot be, by the real loader."""

import pytest

from binaries import pe
from harness import CLS
from windows.machine import RUNTIMES, SYSTEM32, dll, link, unix

RUN = ["run", CLS, "--shape", "x=1x3x48x192", "--random"]
PROVIDER = "onnxruntime_providers_cuda.dll"


def subjects(findings):
    return {finding["subject"]: finding["code"] for finding in findings}


@pytest.fixture
def plant(installed):
    """Puts DLLs in System32 for the length of a test."""
    planted = []

    def put(name, **options):
        assert not (SYSTEM32 / name).exists()
        planted.append(dll(SYSTEM32 / name, **options))

    yield put
    for file in planted:
        file.unlink()


@pytest.fixture
def chain(folder):
    """Microsoft's GPU runtime, with a provider that needs first.dll, which needs second.dll."""
    runtime = folder / "runtime"
    for name in ["onnxruntime.dll", "onnxruntime_providers_shared.dll"]:
        link(RUNTIMES / "gpu" / name, runtime)
    first = dll(runtime / "first.dll", needs=[dll(runtime / "second.dll")])
    dll(runtime / PROVIDER, needs=[first])
    return runtime


@pytest.mark.parametrize(
    ("runtime", "expected"),
    [("default", {"cuda": "backend-not-built"}), ("gpu", {"cublasLt64_13.dll": "library-missing"})],
)
def test_cuda_gives_findings_and_never_a_cpu_run(ortkit, folder, runtime, expected):
    result = ortkit(*RUN, "--backend", "cuda", "--runtime", link(RUNTIMES / runtime, folder / "runtime"))
    assert result.status == 4
    assert "outputs" not in result.json
    assert expected.items() <= subjects(result.json["findings"]).items()


@pytest.mark.parametrize("command", [RUN, ["doctor"]], ids=["run", "doctor"])
def test_a_providers_dependencys_absent_dependency_is_named(ortkit, chain, command):
    (chain / "second.dll").unlink()
    result = ortkit(*command, "--backend", "cuda", "--runtime", chain)
    assert (result.status, result.finding["code"], result.finding["subject"]) == (
        4,
        "library-missing",
        "second.dll",
    )
    assert f"needed by first.dll <- {PROVIDER}" in result.finding["evidence"]
    assert any("126" in line for line in result.finding["evidence"])


def test_a_providers_dependency_that_fails_to_start_is_named(ortkit, chain, folder):
    (chain / "second.dll").unlink()
    dll(folder / "sdk/second.dll", on_load="return 0;")
    result = ortkit(*RUN, "--backend", "cuda", "--runtime", chain, "--search", folder / "sdk")
    assert (result.status, result.finding["subject"]) == (4, "second.dll")
    assert "error 1114" in result.finding["evidence"][0]


def test_the_working_directory_never_supplies_a_provider(ortkit, chain, folder):
    (chain / "second.dll").unlink()
    dll(folder / "working/second.dll")
    dll(folder / "sdk/second.dll")
    arguments = [*RUN, "--backend", "cuda", "--runtime", chain]

    alone = ortkit(*arguments, cwd=folder / "working")
    assert subjects(alone.json["findings"])["second.dll"] == "library-not-on-path"
    assert "second.dll;" not in alone.stderr

    against_path = ortkit(*arguments, cwd=folder / "working", env={"WINEPATH": folder / "sdk"})
    assert "loaded sdk/second.dll;" in against_path.stderr
    assert "loaded working/" not in against_path.stderr


def test_a_planted_runtime_never_wins(ortkit, installed, folder, plant):
    plant("onnxruntime.dll", offers="OrtGetApiBase")
    dll(folder / "onnxruntime.dll", offers="OrtGetApiBase")
    dll(folder / "msvcp140.dll")
    result = ortkit(*RUN)
    assert unix(result.json["runtime"]["path"]) == installed / "lib/ortkit/onnxruntime.dll"
    assert "loaded" not in result.stderr

    (installed / "lib").rename(installed / "away")
    try:
        result = ortkit(*RUN, env={"WINEPATH": "."})
    finally:
        (installed / "away").rename(installed / "lib")
    assert result.finding["code"] == "runtime-not-found"
    assert "loaded" not in result.stderr


def test_directml_comes_from_beside_the_runtime(ortkit, folder, plant):
    link(RUNTIMES / "oldest/onnxruntime.dll", folder / "runtime")
    dll(folder / "runtime/DirectML.dll", offers="DMLCreateDevice1")
    plant("DirectML.dll", offers="DMLCreateDevice1")
    result = ortkit(*RUN, "--backend", "directml", "--runtime", folder / "runtime")
    assert result.status == 4, result.stdout
    assert "loaded runtime/DirectML.dll;" in result.stderr
    assert "loaded system32/" not in result.stderr


@pytest.mark.parametrize("layout", ["VIRTUAL_ENV", "WINEPATH"])
def test_pips_runtime_is_found(ortkit, folder, layout):
    python = folder / "venv"
    package = link(RUNTIMES / "gpu", python / "Lib/site-packages/onnxruntime/capi")
    dll(python / "Scripts/python.exe")
    dll(python / "Lib/site-packages/nvidia/cu13/bin/x86_64/cublasLt64_13.dll")
    named = python if layout == "VIRTUAL_ENV" else python / "Scripts"
    result = ortkit(*RUN, "--backend", "cuda", env={layout: named})
    assert "loaded x86_64/cublasLt64_13.dll;" in result.stderr
    assert package.name in result.stdout


FAULTS = {
    "126": (lambda file: file.unlink(), "library-missing", "needed.dll"),
    "127": (lambda file: dll(file, offers="another"), "library-mixed", "needed.dll"),
    "193 damaged": (lambda file: file.write_text("<html>" * 100), "library-invalid", "needed.dll"),
    "193 for x86": (lambda file: pe(file, machine="x86"), "library-architecture", "needed.dll"),
    "1114": (lambda file: dll(file, on_load="return 0;"), "library-invalid", "onnxruntime.dll"),
}


@pytest.mark.parametrize("command", [RUN, ["doctor", "--backend", "cpu"]], ids=["run", "doctor"])
@pytest.mark.parametrize("error", FAULTS)
def test_the_loaders_errors(ortkit, folder, error, command):
    damage, code, subject = FAULTS[error]
    needed = dll(folder / "runtime/needed.dll")
    # Wine binds an absent function to a stub and loads on, so here the runtime calls it as it starts.
    dll(needed.with_name("onnxruntime.dll"), needs=[needed], offers="OrtGetApiBase", on_load="in_needed();")
    damage(needed)
    result = ortkit(*command, "--runtime", needed.parent)
    assert (result.status, result.finding["code"], result.finding["subject"]) == (4, code, subject)


@pytest.mark.parametrize("command", [RUN, ["doctor", "--backend", "cpu"]], ids=["run", "doctor"])
def test_an_old_visual_cpp_runtime_is_not_loaded(ortkit, folder, command):
    runtime = link(RUNTIMES / "default", folder / "runtime")
    pe(runtime / "msvcp140.dll", version=(14, 29, 30133))
    result = ortkit(*command, "--runtime", runtime)
    assert (result.status, result.finding["code"]) == (4, "system-runtime")
    assert "14.29" in result.stdout
    assert "winget install Microsoft.VCRedist.2015+.x64" in result.finding["fix"]


def test_an_absent_visual_cpp_runtime(ortkit, folder):
    part = dll(folder / "runtime/vcruntime140_threads.dll")  # the one that Wine lacks
    dll(part.with_name("onnxruntime.dll"), needs=[part], offers="OrtGetApiBase")
    part.unlink()
    finding = ortkit(*RUN, "--runtime", part.parent).finding
    assert (finding["code"], finding["subject"]) == ("system-runtime", part.name)
    assert finding["fix"] == ["winget install Microsoft.VCRedist.2015+.x64"]


def test_doctor_on_a_healthy_machine(ortkit):
    result = ortkit("doctor")
    assert result.status == 0, result.stdout
    assert {entry["backend"]: entry["status"] for entry in result.json["backends"]}["cpu"] == "ok"
    assert "Windows 10" in result.stdout
