"""ortkit and Python's onnxruntime, each with its own copy of ONNX Runtime, in one process."""

import sys

import pytest

import harness

GPU = harness.DEPS / "runtimes/gpu"
ATTEMPT = """
def attempt(backend, **options):
    try:
        session = ortkit.Session(model("relu"), backends=backend, **options)
        assert (session.run({"x": X})["y"] == X.clip(0)).all()
        return session.backend
    except ortkit.Error as error:
        return error.code

def theirs(provider="CPU"):
    import onnxruntime
    session = onnxruntime.InferenceSession(model("relu"), providers=[provider + "ExecutionProvider"])
    assert (session.run(None, {"x": X})[0] == X.clip(0)).all()
    return session
"""


@pytest.mark.parametrize("first", ["", "import onnxruntime\n"], ids=["ortkit first", "onnxruntime first"])
def test_both_work_on_the_cpu(script, first):
    assert script(ATTEMPT + "print(attempt('cpu'), theirs() and attempt('cpu'))", first) == "cpu cpu"


def test_the_installed_runtime_is_used_without_importing_it(script):
    printed = script("print(ortkit.Session(model('relu')).runtime.path, 'onnxruntime' in sys.modules)")
    path, imported = printed.rsplit(maxsplit=1)
    assert "site-packages/onnxruntime/capi/libonnxruntime" in path
    assert imported == "False"


def test_cuda_is_a_conflict_behind_another_packages_bridge(script):
    code = f"theirs()\nprint(*(attempt(b, runtime={str(GPU)!r}) for b in ['cuda', 'tensorrt', 'cuda,cpu']))"
    assert script(ATTEMPT + code) == "runtime-conflict runtime-conflict cpu"


def test_an_import_after_ours_took_the_bridge_changes_nothing(script):
    code = f"print(attempt('cuda', runtime={str(GPU)!r}), theirs() and attempt('cuda', runtime={str(GPU)!r}))"
    before, after = script(ATTEMPT + code, quiet=False).split()
    assert before == after != "runtime-conflict"


def test_a_provider_goes_to_the_copy_that_loads_it_first(script, tmp_path):
    """OpenVINO's provider comes through the same bridge as CUDA's, and needs no GPU."""
    site = tmp_path / "site"
    pip = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-compile", "--target", site]
    assert harness.run(*pip, "onnxruntime-openvino==1.24.1").status == 0
    first = f"import sys\nsys.path.insert(0, {str(site)!r})\n"
    for steps, expected in {
        "theirs() and attempt('openvino')": "openvino",
        "attempt('openvino') and theirs() and attempt('openvino')": "openvino",
        "theirs('OpenVINO') and attempt('openvino')": "runtime-conflict",
    }.items():
        assert script(f"{ATTEMPT}print({steps})", first, quiet=False) == expected
