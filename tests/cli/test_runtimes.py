"""What the command does with each kind of runtime."""

import subprocess

import pytest

from harness import ORTKIT, RUNTIMES, model, ortkit

# Neither has CUDA on any machine: the first was built without it, and the second ships without its provider.
WITHOUT_CUDA = [("default", "not enabled in this build"), ("webgpu", "libonnxruntime_providers_")]


@pytest.mark.parametrize(("runtime", "cause"), WITHOUT_CUDA)
def test_cuda_alone_exits_4_with_the_runtimes_own_words(runtime, cause):
    result = ortkit(
        "run", model("relu"), "--random", "--backend", "cuda", "--runtime", RUNTIMES[runtime], "--json"
    )
    assert (result.status, result.json["ok"]) == (4, False)
    assert "outputs" not in result.json
    assert any(cause in line for finding in result.json["findings"] for line in finding["evidence"])
    assert result.json["fallbacks"] == [{"backend": "cuda", "findings": result.json["findings"]}]


@pytest.mark.parametrize(("runtime", "cause"), WITHOUT_CUDA)
def test_cuda_then_cpu_runs_and_says_why_cuda_was_passed_over(runtime, cause):
    arguments = ["--backend", "cuda,cpu", "--runtime", RUNTIMES[runtime], "--json"]
    result = ortkit("run", model("relu"), "--random", *arguments)
    assert (result.status, result.json["backend"], result.json["findings"]) == (0, "cpu", [])
    assert [fallback["backend"] for fallback in result.json["fallbacks"]] == ["cuda"]
    assert cause in str(result.json["fallbacks"])
    assert cause in result.stderr


def test_a_runtime_that_is_too_old():
    result = ortkit("inspect", model("relu"), "--json", env={"ORT_DYLIB_PATH": RUNTIMES["too-old"]})
    assert (result.status, result.finding["code"], result.stderr) == (4, "runtime-too-old", "")


def test_a_runtime_in_the_working_directory_is_used_only_when_named(tmp_path):
    (tmp_path / "libonnxruntime.so").symlink_to(next(RUNTIMES["oldest"].glob("libonnxruntime.so*")))
    arguments = ["inspect", model("relu"), "--json"]
    assert (
        ortkit(*arguments, cwd=tmp_path, env={"LD_LIBRARY_PATH": "."}).json["runtime"]["version"] != "1.17.3"
    )
    assert (
        ortkit(*arguments, "--runtime", "libonnxruntime.so", cwd=tmp_path).json["runtime"]["version"]
        == "1.17.3"
    )


# With telemetry on, these leave a device id and a queue of events in both folders as soon as they start.
# The environment is cleared because CI=true would turn it off for us.
@pytest.mark.parametrize("runtime", ["default", "webgpu"])
def test_telemetry_is_off(tmp_path, runtime):
    command = [ORTKIT, "run", model("relu"), "--random", "--runtime", RUNTIMES[runtime]]
    subprocess.run(command, env={"HOME": tmp_path, "TMPDIR": tmp_path}, check=True, capture_output=True)
    assert list(tmp_path.iterdir()) == []
