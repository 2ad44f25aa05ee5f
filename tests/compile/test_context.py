"""EPContext models: on OpenVINO, which compiles without a GPU, and on TensorRT where there is one."""

import os
import shlex

import numpy as np
import onnx
import pytest

from compile.support import fail, linear_model, openvino_arguments, output_of, succeed, weights
from harness import CLS, DEPS, model, ortkit, write_model

EYE = np.eye(96, dtype=np.float32)


@pytest.fixture(scope="module")
def openvino(tmp_path_factory):
    return openvino_arguments(tmp_path_factory.mktemp("openvino"))


def test_a_real_model_becomes_one_context_node(tmp_path, openvino):
    out = tmp_path / "cls.onnx"
    record = succeed("compile", CLS, "-o", out, "--shape", "x=1x3x48x192", *openvino)["compiled"]
    assert (record["form"], record["backend"], record["verified"]) == ("context", "openvino", True)
    assert [node.op_type for node in onnx.load(out).graph.node] == ["EPContext"]
    x = np.random.default_rng(0).random((2, 3, 48, 96), np.float32)
    y, report = output_of(out, x, tmp_path, *openvino)
    assert (report["origin"], report["placement"]) == ("compiled", {"openvino": 1})
    assert np.allclose(y, output_of(CLS, x, tmp_path)[0], atol=1e-4)
    assert "--backend openvino" in fail("compiled-model-stale", "inspect", out)


def test_a_provider_that_cannot_save_its_context_gets_the_portable_form(tmp_path):
    without_ir_frontend = ["--backend", "openvino", "--runtime", DEPS / "runtimes/openvino"]
    report = succeed(
        "compile", CLS, "-o", tmp_path / "cls.onnx", "--shape", "x=1x3x48x192", *without_ir_frontend
    )
    assert (report["compiled"]["form"], report["compiled"]["verified"]) == ("portable", True)


def test_the_cache_keeps_a_context(tmp_path, openvino):
    source = linear_model(tmp_path / "m.onnx", weights())
    cache = ["--cache", tmp_path / "cache"]
    for origin in ["cache-miss", "cache-hit"]:
        y, report = output_of(source, EYE, tmp_path, *cache, *openvino)
        assert (report["origin"], report["backend"]) == (origin, "openvino")
        assert np.array_equal(y, weights())
    assert succeed("cache", "list", *cache)["entries"][0]["form"] == "context"


def test_a_context_in_a_file_of_its_own_is_replaced_with_its_model(tmp_path, openvino):
    out = tmp_path / "out/m.onnx"
    out.parent.mkdir()
    apart = ["--force", "--option", "session.raw.ep.context_embed_mode=0", *openvino]
    for seed in [1, 2]:
        source = linear_model(tmp_path / "m.onnx", weights(seed))
        [name] = succeed("compile", source, "-o", out, *apart)["compiled"]["files"]
    assert set(out.parent.iterdir()) == {out, out.parent / name}
    assert np.array_equal(output_of(out, EYE, tmp_path, *openvino)[0], weights(2))
    (out.parent / name).unlink()
    assert name in fail("model-data-missing", "inspect", out, *openvino)


def test_another_tools_context_loads_on_its_own_backend_alone(tmp_path, openvino):
    foreign = tmp_path / "foreign.onnx"
    save = [
        "--option",
        "session.raw.ep.context_enable=1",
        "--option",
        f"session.raw.ep.context_file_path={foreign}",
    ]
    succeed("inspect", linear_model(tmp_path / "m.onnx", weights()), *save, *openvino)
    y, report = output_of(foreign, EYE, tmp_path, *openvino)
    assert report["origin"] == "foreign-context" and np.array_equal(y, weights())
    assert "was not checked" in ortkit("inspect", foreign, *openvino).stdout
    fail("compiled-model-stale", "inspect", foreign)
    # The default runtime has no OpenVINO, and the CPU must not be tried in its place.
    fail("backend-not-built", "inspect", foreign, "--backend", "openvino,cpu")


@pytest.fixture
def tensorrt():
    """Set ORTKIT_TEST_ARGUMENTS to the --runtime and --search that it takes."""
    arguments = ["--backend", "tensorrt,cuda", *shlex.split(os.environ.get("ORTKIT_TEST_ARGUMENTS", ""))]
    if ortkit("inspect", model("relu"), "--json", *arguments).json.get("backend") != "tensorrt":
        pytest.skip("needs a GPU, and a runtime with TensorRT")
    return arguments


def test_tensorrt_compiles_caches_and_keeps_to_its_profile(tmp_path, tensorrt):
    source = linear_model(tmp_path / "m.onnx", weights())
    profile = tmp_path / "profile.json"
    succeed(
        "profile", source, "-o", profile, "--from=--minShapes=x:1x96 --optShapes=x:8x96 --maxShapes=x:96x96"
    )
    out = tmp_path / "compiled.onnx"
    record = succeed("compile", source, "-o", out, "--profile", profile, *tensorrt)["compiled"]
    assert record["form"] == "context" and record["verified"] and {"gpu", "tensorrt"} <= set(record["needs"])

    for file, origin in [(out, "compiled"), (source, "cache-miss"), (source, "cache-hit")]:
        y, report = output_of(file, EYE, tmp_path, "--profile", profile, *tensorrt)
        assert (report["origin"], report["backend"]) == (origin, "tensorrt")
        assert np.array_equal(y, weights())
        fail("shape-profile", "run", file, "--random", "--shape", "x=97x96", "--profile", profile, *tensorrt)
    assert {entry["form"] for entry in succeed("cache", "list")["entries"]} == {"context", "timings"}


def test_tensorrt_caches_the_engines_of_a_model_that_it_takes_in_part(tmp_path, tensorrt):
    text = "g (float[3, 3] x) => (float y) { a = Relu(x) b = Det(a) y = Neg(b) }"
    source = write_model(tmp_path / "m.onnx", text)
    arguments = ["--backend", "tensorrt,cuda,cpu", *tensorrt[2:]]
    for origin in ["cache-miss", "cache-hit"]:
        y, report = output_of(source, 2 * np.eye(3, dtype=np.float32), tmp_path, *arguments)
        assert (report["origin"], y.item()) == (origin, pytest.approx(-8))
    assert "engines" in {entry["form"] for entry in succeed("cache", "list")["entries"]}
