"""Helpers for tests that pass values through the command in files."""

import numpy as np
import onnx
from onnx import helper

from harness import ortkit


def graph_model(path, nodes, inputs, outputs, weights=(), opset=21):
    graph = helper.make_graph(nodes, "test", inputs, outputs, weights)
    opsets = [helper.make_opsetid("", opset), helper.make_opsetid("ai.onnx.ml", 3)]
    onnx.save(helper.make_model(graph, ir_version=10, opset_imports=opsets), path)
    return path


def identity(folder, dtype, shape=None):
    """A model whose output y is its input x."""
    element = helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
    x, y = (helper.make_tensor_value_info(name, element, shape) for name in "xy")
    return graph_model(folder / "identity.onnx", [helper.make_node("Identity", ["x"], ["y"])], [x], [y])


def saved(path, content):
    """Writes an array as .npy, a message as .pb, and text or bytes as they are."""
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(content, np.ndarray):
        with path.open("wb") as file:
            np.save(file, content)
    elif isinstance(content, str | bytes):
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    else:
        path.write_bytes(content.SerializeToString())
    return path


def through(model, file, *arguments):
    """The model's first output for this input file, by way of .npy."""
    result = ortkit("run", model, "--input", file, "--output", model.parent / "out", "--json", *arguments)
    assert result.status == 0, result.stdout
    return np.load(result.json["outputs"][0]["file"])


def values(model, *arguments):
    """The model's outputs by name, by way of JSON."""
    result = ortkit("run", model, *arguments, "--format", "json")
    assert result.status == 0, result.stderr
    return result.json


def refusal(*arguments):
    """The code and the whole text of the first finding of a run that is the caller's fault."""
    result = ortkit("run", *arguments, "--json")
    assert result.status == 2, result.stdout
    finding = result.finding
    return finding["code"], " ".join([finding["summary"], *finding["evidence"], *finding["fix"]])
