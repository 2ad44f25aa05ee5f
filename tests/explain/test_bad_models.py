"""A model that does not load or run is explained from the file, and never blamed on the install."""

import gzip
import io
import json
import pickle
import struct
import zipfile

import numpy as np
import onnx
import pytest

from harness import CLS, DET, RUNTIMES, VULKAN, WEBGPU_RUNTIME, ortkit, write_model


def zipped(name):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        archive.writestr(name, "x")
    return buffer.getvalue()


def graph(path, node, kind="float", ir=8, opsets='"": 17'):
    header = f"<ir_version: {ir}, opset_import: [{opsets}]>\n"
    return write_model(path, header + f"g ({kind}[2] x) => ({kind}[2] y) {{ {node} }}")


def check(result, code, *words):
    finding = result.finding
    assert finding["code"] == code, finding
    assert finding["subject"] and finding["fix"]
    text = json.dumps(finding)
    assert [word for word in words if word not in text] == [], finding
    assert "CUDA" not in " ".join(finding["fix"])
    return finding


HEADER = b'{"w":{"dtype":"F32","shape":[1],"data_offsets":[0,4]}}'
FILES = {
    "empty": (b"", ["is empty"]),
    "lfs": (
        b"version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 2097152\n",
        ["git lfs pull", "2.0 MiB"],
    ),
    "html": (b"\n\n<!DOCTYPE html>\n<html lang=en>", ["web page", "/resolve/"]),
    "server-error": (b'{"error":"Invalid username or password."}', ["is text"]),
    "zip": (zipped("model.onnx"), ["zip archive", "unzip"]),
    "gzip": (gzip.compress(b"x"), ["gzip", "gunzip"]),
    "torch": (zipped("archive/data.pkl"), ["PyTorch", "torch.onnx.export"]),
    "pickle": (pickle.dumps({"w": 1}, protocol=2), ["PyTorch", "torch.onnx.export"]),
    "safetensors": (struct.pack("<Q", len(HEADER)) + HEADER + bytes(4), ["safetensors", "export"]),
    "paddle": (b"\n\x0d\x08\x00\x10" + b"\xff" * 9 + b"\x01", ["Paddle", "paddle2onnx"]),
    "paddle-3": (b'{"base_code":{"magic":"pir"},"program":{}}', ["Paddle", "paddle2onnx"]),
    "tensorrt": (b"ftrt" + bytes(60), ["TensorRT engine"]),
    "tflite": (b"\x1c\0\0\0TFL3" + bytes(20), ["tf2onnx"]),
    "ort": (b"\x14\0\0\0ORTM" + bytes(20), [".ort format"]),
    "zeros": (bytes(5000), ["zeros"]),
    "noise": (bytes(range(7, 250, 3)), ["not an ONNX model"]),
}


@pytest.mark.parametrize("kind", FILES)
def test_a_file_is_told_by_its_content(kind, tmp_path):
    content, words = FILES[kind]
    (tmp_path / "m.onnx").write_bytes(content)
    result = ortkit("inspect", tmp_path / "m.onnx", "--backend", "cuda,cpu", "--json")
    assert check(result, "model-invalid", *words)["subject"] == "m.onnx"
    assert result.status == 3
    assert not result.json.get("fallbacks")


def test_a_model_cut_short(tmp_path):
    (tmp_path / "m.onnx").write_bytes(CLS.read_bytes()[:100_000])
    check(
        ortkit("inspect", tmp_path / "m.onnx", "--json"),
        "model-invalid",
        "m.onnx",
        "cut short",
        "100000 bytes",
    )

    model = onnx.load(graph(tmp_path / "m.onnx", "y = Relu(x)"))
    model.ClearField("opset_import")
    onnx.save(model, tmp_path / "m.onnx")
    check(ortkit("inspect", tmp_path / "m.onnx", "--json"), "model-invalid", "cut short")


def test_a_path_that_names_no_file(tmp_path):
    (tmp_path / "models").mkdir()
    (tmp_path / "models/detector.onnx").touch()
    (tmp_path / "ocr").mkdir()
    (tmp_path / "ocr/inference.pdmodel").touch()
    (tmp_path / "link.onnx").symlink_to("gone.onnx")
    for path, words in {
        "models/detecter.onnx": ["did you mean 'detector.onnx'", "working folder"],
        "modles/detector.onnx": ["did you mean 'models'"],
        "models": ["is a folder", "models/detector.onnx"],
        "ocr": ["is a folder", "paddle2onnx --model_dir ocr"],
        "link.onnx": ["link to 'gone.onnx'"],
    }.items():
        check(ortkit("inspect", path, "--json", cwd=tmp_path), "model-not-found", *words)


def test_weights_that_are_absent_or_short(tmp_path):
    model = onnx.load(graph(tmp_path / "m.onnx", "y = Add(x, w)"))
    model.graph.initializer.append(onnx.numpy_helper.from_array(np.ones(2, np.float32), "w"))
    onnx.save(model, tmp_path / "m.onnx", save_as_external_data=True, location="w.bin", size_threshold=0)
    (tmp_path / "w.bin").write_bytes(b"short")
    check(ortkit("inspect", tmp_path / "m.onnx", "--json"), "model-data-missing", "w.bin")
    (tmp_path / "w.bin").unlink()
    check(ortkit("inspect", tmp_path / "m.onnx", "--json"), "model-data-missing", "w.bin")


RELU = "y = Relu(x)"
BROKEN = {
    "ir": ({"node": RELU, "ir": 99}, "model-version", ["IR version 99", "newer than"]),
    "opset": ({"node": RELU, "opsets": '"": 99'}, "model-version", ["opset 99"]),
    "no-kernel": ({"node": RELU, "kind": "int16"}, "operator-unsupported", ["Relu", "int16", "no kernel"]),
    "too-early": ({"node": "y = Gelu(x)"}, "operator-unsupported", ["Gelu", "opset 20"]),
    "unknown": ({"node": "y = Rleu(x)"}, "operator-unsupported", ["Rleu"]),
    "contrib": (
        {"node": "y = com.microsoft.Later(x)", "opsets": '"": 17, "com.microsoft": 1'},
        "operator-unsupported",
        ["Later"],
    ),
    "custom": (
        {"node": "t = my.ops.Warp(x) y = my.ops.Blend(t)", "opsets": '"": 17, "my.ops": 1'},
        "custom-operator-missing",
        ["my.ops:Warp", "my.ops:Blend", "operator_libraries"],
    ),
    "wrong-type": ({"node": RELU, "kind": "bool"}, "model-invalid", ["tensor(bool)"]),
    "dangling": ({"node": "y = Relu(cudaErrorNoDevice)"}, "model-invalid", ["not a graph input"]),
}


@pytest.mark.parametrize("kind", BROKEN)
@pytest.mark.parametrize(
    "setup",
    [[], ["--runtime", RUNTIMES["oldest"]], [*WEBGPU_RUNTIME, "--backend", "webgpu,cpu"]],
    ids=["cpu", "oldest", "webgpu"],
)
def test_a_model_that_the_runtime_refuses(kind, setup, tmp_path):
    shape, code, words = BROKEN[kind]
    result = ortkit("inspect", graph(tmp_path / "m.onnx", **shape), *setup, "--json", env=VULKAN)
    check(result, code, *words)
    assert not result.json.get("fallbacks")


def test_the_release_that_is_named_meets_both_limits(tmp_path):
    model = graph(tmp_path / "m.onnx", RELU, ir=10, opsets='"": 22')
    result = ortkit("inspect", model, "--runtime", RUNTIMES["oldest"], "--json")
    check(result, "model-version", "1.17.3", "ONNX Runtime 1.21 or later")


def test_a_failed_run_quotes_its_inputs():
    result = ortkit("run", DET, "--shape", "x=1x3x50x70", "--random", "--json")
    finding = check(result, "run-failed", "multiple of 32", "Attempting to broadcast")
    assert "float32[1, 3, 50, 70]" in finding["summary"]


def test_a_failed_run_names_a_dimension_with_two_sizes(tmp_path):
    model = write_model(tmp_path / "m.onnx", "g (float[n] a, float[n] b) => (float[n] y) { y = Add(a, b) }")
    for name, size in [("a", 2), ("b", 3)]:
        np.save(tmp_path / f"{name}.npy", np.ones(size, np.float32))
    result = ortkit("run", model, "--input", "a=a.npy", "--input", "b=b.npy", "--json", cwd=tmp_path)
    check(result, "run-failed", "'n' was 2 in 'a', but 3 in 'b'")


@pytest.mark.parametrize(
    ("arguments", "code", "meant"),
    [
        (["--shape", "X=1x3x48x192"], "input-mismatch", "x"),
        (["--backend", "cudaa"], "option-invalid", "cuda"),
        (["--option", "cpu.arnea=false"], "option-invalid", "arena"),
    ],
)
def test_a_misspelt_name(arguments, code, meant):
    finding = ortkit("run", CLS, "--random", *arguments, "--json").finding
    assert finding["code"] == code
    assert f"did you mean '{meant}'?" in finding["fix"]
